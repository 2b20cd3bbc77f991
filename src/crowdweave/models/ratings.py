"""The plain models of numeric ratings: the mean, the median and naive transfer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import Estimates, Fit, TaskFit
from crowdweave.core.votes import Ratings, crowd_size
from crowdweave.engine.run import Run
from crowdweave.engine.shards import on_gold, uncut
from crowdweave.models.base import NumberModel
from crowdweave.models.numbers import shared_error
from crowdweave.models.numbers.units import Units
from crowdweave.numerics.arrays import Bools, Floats, ratio
from crowdweave.numerics.intervals import t_width

# Each worker's record starts with this many ratings at the crowd's distance.
_PSEUDO_RATINGS = 3


@dataclass(frozen=True, kw_only=True)
class Mean(NumberModel):
    """The mean rating.

    With `transfer` each worker is weighted by their closeness to the mean on the other tasks.
    """

    name = "mean"
    method = "the mean"

    transfer: bool = False

    @property
    def shares_workers(self) -> bool:
        return self.transfer

    def fit_ratings(self, tasks: Sequence[Ratings], run: Run) -> Fit[Estimates]:
        if not self.transfer:
            return Fit(
                _fits(tasks, [partial(_weighted_mean, weights=np.ones(t.n_workers)) for t in tasks], run)
            )
        weights = _weights_from_other_tasks(tasks, run)
        fits = _fits(tasks, [partial(_weighted_mean, weights=own) for own in weights], run)
        return Fit(tuple(replace(fit, ability=own) for fit, own in zip(fits, weights, strict=True)))


@dataclass(frozen=True, kw_only=True)
class Median(NumberModel):
    """The median rating."""

    name = "median"
    method = "the median"
    estimates_skill = False

    def fit_ratings(self, tasks: Sequence[Ratings], run: Run) -> Fit[Estimates]:
        return Fit(_fits(tasks, [_median] * len(tasks), run))


def means(task: Ratings) -> Floats:
    return ratio(task.by_item(task.value), task.per_item)


def medians(task: Ratings) -> Floats:
    ordered = np.append(task.value[np.lexsort((task.value, task.item))], np.nan)
    low, high = (task.offsets[:-1] + middle for middle in ((task.per_item - 1) // 2, task.per_item // 2))
    return np.where(task.per_item > 0, ordered[low] / 2 + ordered[high] / 2, np.nan)


class Scatter(NamedTuple):
    """Of the ratings about their items' means."""

    squares: float
    freedom: int

    @property
    def deviation(self) -> float:
        """Of one rating. It is unknown unless some item has two."""
        return float(np.sqrt(self.squares / self.freedom)) if self.freedom else np.nan


def scatter_of(task: Ratings) -> Scatter:
    squares = ((task.value - means(task)[task.item]) ** 2).sum()
    return Scatter(squares, task.n_labels - int(np.count_nonzero(task.per_item)))


def plain_mean(shard: Ratings, scatter: Scatter) -> Estimates:
    """Give each item's mean and interval, for a task with no gold. `scatter` is the whole task's."""
    centres = _weighted_mean(shard, np.ones(shard.n_workers))
    return _with_interval(centres, _shared_multiple(shared_error.usual_belief(), 1.0), scatter)


class _Centres(NamedTuple):
    value: Floats
    spread: Floats
    """Each one's variance if the raters were independent, as a multiple of one rating's."""


def _weighted_mean(task: Ratings, weights: Floats) -> _Centres:
    weight = weights[task.worker]
    total = task.by_item(weight)
    return _Centres(ratio(task.by_item(weight * task.value), total), ratio(task.by_item(weight**2), total**2))


def _median(task: Ratings) -> _Centres:
    # Under normal noise a median varies pi / 2 times as much as a mean.
    return _Centres(medians(task), ratio(np.where(task.per_item > 2, np.pi / 2, 1), task.per_item))


_Centring = Callable[[Ratings], _Centres]


def _fits(
    tasks: Sequence[Ratings], centrings: Sequence[_Centring], run: Run
) -> tuple[TaskFit[Estimates], ...]:
    """Gold moves no answer here. It only measures the error that the raters share."""
    scatters = [uncut(task, run).total(scatter_of) for task in tasks]
    evidence = [
        on_gold(task, run, _evidence, *own) for task, *own in zip(tasks, centrings, scatters, strict=True)
    ]
    beliefs = map(shared_error.believed, shared_error.beliefs(evidence), evidence)
    return tuple(map(partial(_fit, run), tasks, centrings, scatters, beliefs))


def _evidence(task: Ratings, centring: _Centring, scatter: Scatter) -> Floats:
    centres = centring(task)
    known = ~np.isnan(task.gold - centres.value)
    if not known.any() or not scatter.squares:
        return np.zeros(len(shared_error.MULTIPLES))
    gaps = Units(0, scatter.deviation).standard((task.gold - centres.value)[known])
    own = centres.spread[known].mean()
    weights = shared_error.gold_weights(gaps, own + shared_error.USUAL)
    return shared_error.evidence_of(gaps, weights, own + shared_error.MULTIPLES)


def _fit(
    run: Run, task: Ratings, centring: _Centring, scatter: Scatter, belief: Floats
) -> TaskFit[Estimates]:
    centred = uncut(task, run).map(lambda shard: (centring(shard), shard.gold))
    spread, n_items = centred.total(lambda own: (np.nansum(own[0].spread), np.isfinite(own[0].spread).sum()))
    multiple = _shared_multiple(belief, float(spread / n_items))
    answers = centred.gather(lambda own: _with_interval(own[0], multiple, scatter).with_gold_fixed(own[1]))
    return TaskFit(answers, facts={"shared_error": scatter.deviation * multiple**0.5})


def _shared_multiple(belief: Floats, spread: float) -> float:
    return max(shared_error.covering(belief, spread + shared_error.MULTIPLES) - spread, 0)


def _with_interval(centres: _Centres, multiple: float, scatter: Scatter) -> Estimates:
    width = t_width(scatter.freedom) * scatter.deviation * np.sqrt(centres.spread + multiple)
    return Estimates(centres.value, centres.value - width, centres.value + width)


def _weights_from_other_tasks(tasks: Sequence[Ratings], run: Run) -> list[Floats]:
    """The inverse of each worker's mean squared distance from the truth, with each task's scaled to 1."""
    records = [_distances(task, run) for task in tasks]
    overall = np.zeros((2, crowd_size(tasks)))
    for task, record in zip(tasks, records, strict=True):
        overall[:, task.members] += record
    elsewhere = [overall[:, task.members] - record for task, record in zip(tasks, records, strict=True)]
    return [(seen + _PSEUDO_RATINGS) / (distance + _PSEUDO_RATINGS) for distance, seen in elsewhere]


def _distances(task: Ratings, run: Run) -> Floats:
    """Each worker's total squared distance, and the number of ratings that had something to differ from."""
    shards = uncut(task, run)
    by_item = np.concatenate(shards.total(lambda shard: [_squares(shard)[2]]))
    if not by_item.any():
        return np.zeros((2, task.n_workers))
    usual = np.median(by_item[by_item > 0])
    total, n = shards.total(_all_squares, usual)
    return shards.total(_squares_by_worker, usual, total / n)


def _squares(task: Ratings) -> tuple[Bools, Floats, Floats]:
    """Mark the ratings that can be compared. Also gives their squared distances, and each item's mean."""
    comparable = ((task.workers_per_item > 1) | task.has_gold)[task.item]
    squares = comparable * (task.value - np.where(task.has_gold, task.gold, means(task))[task.item]) ** 2
    return comparable, squares, ratio(task.by_item(squares), task.per_item, empty=0)


def _tempered(task: Ratings, usual: float) -> tuple[Bools, Floats]:
    comparable, squares, by_item = _squares(task)
    # Gold that the whole crowd misses is one event, and counts for no more than a usual item.
    return comparable, squares / np.where(task.has_gold, (by_item / usual).clip(1), 1)[task.item]


def _all_squares(task: Ratings, usual: float) -> tuple[float, int]:
    comparable, squares = _tempered(task, usual)
    return squares[comparable].sum(), int(comparable.sum())


def _squares_by_worker(task: Ratings, usual: float, mean: float) -> Floats:
    comparable, squares = _tempered(task, usual)
    return np.stack([task.by_worker(squares / mean), task.by_worker(comparable)])
