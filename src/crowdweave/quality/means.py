"""Each group's true mean score, from predictions for every item and gold for a few.

A class's share is the mean of a score that is 0 or 1. A judge may flatter one group, so each group's bias is
measured on its own gold alone. Groups lend each other only the slope, which sets how wide an interval is and
not whether it holds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdweave.numerics.arrays import Bools, Floats, Ints, column_sums, ratio, row_sums, sum_by

# For how many of a group's own gold rows the other groups' gold counts, in its slope.
_LENT_ROWS = 10


@dataclass(frozen=True, eq=False)
class Scores:
    """One question's scores, as items by columns. Several columns are shares that sum to 1."""

    predicted: Floats
    """From a fit that saw no gold."""
    truth: Floats
    """NaN for an item without gold."""
    stratum: Ints
    """The gold is a random sample of each."""
    error_size: float = 1
    """Of an error that the gold may have missed."""
    bounds: tuple[float, float] = (0, 1)

    @cached_property
    def known(self) -> Bools:
        return np.asarray(~np.isnan(self.truth[:, 0]))


@dataclass(frozen=True, eq=False)
class Estimate:
    """A group's means, and how far each unit moves them. A unit is a prompt, or else an item."""

    value: Floats
    by_predictions: Floats
    """Units by columns."""
    by_gold: Floats
    """Units by columns: the pull of the errors that the gold shows."""
    gold_variance: Floats
    """What those errors would add to the variance if no two shared a unit."""
    gold_units: float
    """How many units of equal weight the gold is worth."""
    checked: float
    """The share of the items that have gold."""


class Estimator:
    """Prediction-powered inference for each of some groups, which are given as their items."""

    def __init__(self, scores: Scores, groups: Sequence[Ints]) -> None:
        self.scores = scores
        own = np.array([_slope_sums(scores, items[scores.known[items]]) for items in groups])
        others = own.sum(axis=0) - own
        self._lent = others[:, :2] * _LENT_ROWS / others[:, 2:].clip(_LENT_ROWS)
        # One imagined row that shows no slope steadies it where the gold's predictions hardly differ.
        self._lent[:, 1] += scores.predicted.var(axis=0).sum()

    def estimate(self, group: int, items: Ints, prompt: Ints | None = None) -> Estimate | None:
        """Estimate the means of these items of a group. None if a stratum of them has no gold.

        `prompt` numbers each item's prompt from 0, with no gaps. Each prompt then counts once.
        """
        scores, unit = self.scores, np.arange(len(items)) if prompt is None else prompt
        known, sizes = scores.known[items], np.bincount(unit)
        weight = 1 / (sizes[unit] * len(sizes))
        if (gold_weight := _gold_weights(weight, scores.stratum[items], known)) is None:
            return None
        predicted, truth = scores.predicted[items], scores.truth[items[known]]
        overall, on_gold = _mean(predicted, weight), _mean(predicted[known], gold_weight)
        level = _mean(truth, gold_weight)
        slope, misses = _regress(predicted[known] - on_gold, truth - level, gold_weight, *self._lent[group])
        value = (level + slope * (overall - on_gold)).clip(*scores.bounds)
        pulls = misses * gold_weight[:, None]
        return Estimate(
            value / value.sum() if len(value) > 1 else value,
            sum_by(unit, slope * (predicted - overall) * weight[:, None], len(sizes)),
            sum_by(unit[known], pulls, len(sizes)),
            column_sums(pulls**2),
            1 / (np.bincount(unit[known], gold_weight) ** 2).sum(),
            known.mean(),
        )


def unseen_error(values: Floats) -> float:
    """Size an error that the gold may have missed, from the scores that were seen. NaN if none differ.

    A judge may take one group's worst replies for usual ones, so it reaches from the mean to the farthest
    score. It is never under the root mean square of the gap between two scores that differ.
    """
    return unseen_error_among(spread_of(*np.unique(values, return_counts=True)))


def spread_of(values: Floats, times: Ints) -> list[tuple[float, ...]]:
    """Sum up distinct scores in one row, if there are any. Rows may be joined if they share no score."""
    if not len(values):
        return []
    mean = (values * times).sum() / (n := times.sum())
    return [(n, mean, (times * (values - mean) ** 2).sum(), (times**2.0).sum(), values.min(), values.max())]


def unseen_error_among(spreads: Sequence[tuple[float, ...]]) -> float:
    sizes, means, squares, ties, lows, highs = np.reshape(spreads, (-1, 6)).T
    if not len(sizes) or lows.min() == highs.max():
        return np.nan
    mean = (sizes * means).sum() / (n := sizes.sum())
    variance = (squares + sizes * (means - mean) ** 2).sum() / n
    gap = np.sqrt(2 * variance / (1 - ties.sum() / n**2))
    return float(max(gap, mean - lows.min(), highs.max() - mean))


def _mean(table: Floats, weight: Floats) -> Floats:
    return column_sums(table * weight[:, None])


def _gold_weights(weight: Floats, stratum: Ints, known: Bools) -> Floats | None:
    """Share each stratum's weight among its gold rows."""
    whole = np.bincount(stratum, weight)
    checked = np.bincount(stratum[known], weight[known], len(whole))
    if not known.any() or ((whole > 0) & (checked == 0)).any():
        return None
    return np.asarray(weight[known] * ratio(whole, checked)[stratum[known]])


def _slope_sums(scores: Scores, gold_items: Ints) -> tuple[float, float, int]:
    """Give the top and bottom of the slope of truth on prediction, and the rows that they are worth."""
    if not len(gold_items):
        return 0, 0, 0
    seen, truth = (own[gold_items] - own[gold_items].mean(axis=0) for own in (scores.predicted, scores.truth))
    return (seen * truth).sum(), (seen**2).sum(), len(gold_items) - 1


def _regress(seen: Floats, truth: Floats, weight: Floats, top: float, bottom: float) -> tuple[float, Floats]:
    """Fit one slope to all the centred columns, which keeps shares' sum at 1. Also gives each row's miss."""
    rows = weight * len(weight)
    spread = rows * row_sums(seen**2)
    bottom = (bottom + spread.sum()) or np.inf
    slope = (top + (rows * row_sums(seen * truth)).sum()) / bottom
    # A row draws the line towards itself, so its miss looks smaller than a fresh row's would.
    leverage = weight + spread / bottom
    return slope, (truth - slope * seen) / np.sqrt((1 - leverage).clip(1e-9))[:, None]
