"""With gold: recalibrate, and score the result beside the vote and the best single worker.

Each fold's gold is taken back out of the workers' statistics before it is predicted.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.votes import Votes
from crowdweave.models.auto.pool import Calibration, Pool, Standing, before_slips, blend
from crowdweave.models.shared.start import score_on_gold
from crowdweave.numerics.arrays import Bools, Floats, Ints, column_sums, folds_of, row_maxima, shares, winners
from crowdweave.numerics.groups import ONE_GROUP
from crowdweave.numerics.intervals import CLEARLY, wilson
from crowdweave.numerics.logspace import sigmoid

FEWEST_GOLD = 10
# Prior spreads: of the slip's log odds, and of the log warmth and each class's offset.
_SLIP_SPREAD, _SPREAD = 1.5, 0.35


class Checked(NamedTuple):
    """Of one task."""

    calibration: Calibration
    facts: dict[str, float]
    probabilities: Floats
    """Of each gold item, from the other folds."""


class VoteSums(NamedTuple):
    """Sums over labelled items of each class's share of the vote, and last of the largest share."""

    n_items: Floats
    total: Floats
    squares: Floats


class GoldPicking(NamedTuple):
    """How the gold seems to have been picked."""

    is_hard: bool = False
    is_easy: bool = False
    is_by_class: bool = False


def count_votes(votes: Votes) -> VoteSums:
    voted = shares(replace(votes, weight=None).tally()[votes.per_item > 0])
    voted = np.column_stack([voted, row_maxima(voted)])
    tasks = votes.item_tasks.of(votes.per_item > 0)
    return VoteSums(*map(tasks.sums, (np.ones((len(voted), 1)), voted, voted**2)))


def check(
    known: Votes, pool: Pool, everything: VoteSums, crowds: list[slice]
) -> tuple[Standing, list[Checked]]:
    """`known` holds a batch's labelled gold items, and `crowds` says which workers are each task's."""
    task = known.item_tasks.codes(known.n_items)
    tasks = np.split(np.argsort(task, kind="stable"), np.bincount(task).cumsum()[:-1])
    fold, scores = _folds(known, pool, tasks), np.empty((known.n_items, known.n_classes))
    for number in np.unique(fold):
        items = known.only(held := fold == number)
        scores[held] = pool._replace(members=[own.without(items) for own in pool.members]).scores_of(items)

    usual, doubt, found = pool.usual_calibration, np.array(pool.standing.doubt), []
    sums = zip(*(np.reshape(own, (len(tasks), -1)) for own in everything), strict=True)
    for place, (rows, crowd, voted) in enumerate(zip(tasks, crowds, sums, strict=True)):
        own = _alone(known.only(task == place), crowd)
        picking = _picking(own, blend(scores[rows], usual), VoteSums(*voted))
        if np.ptp(own.gold) and not picking.is_hard and _loses_to_the_vote(own, scores[rows]):
            doubt.flat[place] = max(doubt.flat[place], 1)
        found.append((own, scores[rows], fold[rows], picking))
    if (doubt > pool.standing.doubt).any():
        return check(known, pool._replace(standing=pool.standing._replace(doubt=doubt)), everything, crowds)
    return pool.standing, [_scored(usual, *own) for own in found]


def _alone(known: Votes, crowd: slice) -> Votes:
    """Take one task's items out of their batch."""
    own: dict[str, Any] = {"worker": known.worker - crowd.start, "members": known.members[crowd]}
    return replace(known, shared_pairs=None, item_tasks=ONE_GROUP, worker_tasks=ONE_GROUP, **own)


def _scored(usual: Calibration, known: Votes, scores: Floats, fold: Ints, picking: GoldPicking) -> Checked:
    probabilities, single = np.empty(scores.shape), np.zeros(2)
    for held in fold == np.unique(fold)[:, None]:
        own = recalibrate(scores[~held], known.gold[~held], usual, picking)
        probabilities[held] = blend(scores[held], own)
        single += _best_worker(known, held)
    facts = {
        "gold_accuracy": _accuracy(probabilities, known.gold),
        "gold_confidence": float(row_maxima(probabilities).mean()),
        "vote_accuracy": _accuracy(replace(known, weight=None).tally(), known.gold),
        "best_worker_accuracy": float(single[0] / single[1]) if single[1] else np.nan,
    }
    return Checked(recalibrate(scores, known.gold, usual, picking), facts, probabilities)


def _loses_to_the_vote(known: Votes, scores: Floats) -> bool:
    """Whether the members overturn lone labels, which only gold can check, and are clearly wrong to."""
    lone = np.flatnonzero(known.per_item == 1)
    gaps = (winners(known.tally()) - winners(scores))[lone, known.gold[lone]]
    return bool(gaps.sum() > 2 * np.sqrt((gaps**2).sum()))


def _picking(known: Votes, blind: Floats, everything: VoteSums) -> GoldPicking:
    """Hard gold is right under half as often as expected. The other sorts show in the gold items' votes."""
    n_items, total, squares = everything
    mean = total / n_items
    luck = np.sqrt((squares / n_items - mean**2).clip(1e-9) / known.n_items)
    *by_class, by_agreement = (count_votes(known).total / known.n_items - mean) / luck
    return GoldPicking(
        is_hard=_accuracy(blind, known.gold) < row_maxima(blind).mean() / 2,
        is_easy=bool(by_agreement > CLEARLY),
        is_by_class=bool(np.abs(by_class).max() > CLEARLY or (known.gold == known.gold[0]).all()),
    )


def recalibrate(scores: Floats, truth: Ints, usual: Calibration, picking: GoldPicking) -> Calibration:
    """The most probable calibration, under a prior centred on the usual one.

    Hard gold may lower the confidence, but changes no answer. Easy gold changes nothing. Picking gold by
    class adds an offset of any size to each class, which is fitted and then left out.
    """
    from scipy.optimize import minimize

    if picking.is_easy:
        return usual._replace(offsets=np.zeros(scores.shape[1]))
    n_classes, hit = scores.shape[1], (np.arange(len(truth)), truth)
    spreads = np.array([_SLIP_SPREAD, _SPREAD, *[_SPREAD * (10 if picking.is_by_class else 1)] * n_classes])
    spreads[1:] *= not picking.is_hard

    def calibration_at(point: Floats) -> Calibration:
        moved = point * spreads
        slip = sigmoid(np.log(usual.slip / (1 - usual.slip)) + moved[0])
        return Calibration(float(slip), float(np.exp(moved[1])), moved[2:])

    def loss_and_slope(point: Floats) -> tuple[float, Floats]:
        slip, warmth, _ = calibration = calibration_at(point)
        table = before_slips(scores, calibration)
        chance = (1 - slip) * table[hit] + slip / n_classes
        by_slip = ((1 / n_classes - table[hit]) / chance).sum() * slip * (1 - slip)
        sound = (1 - slip) * table[hit] / chance
        by_score = -table * sound[:, None]
        by_score[hit] += sound
        slope = np.array([by_slip, warmth * (scores * by_score).sum(), *column_sums(by_score)])
        return float((point**2).sum() / 2 - np.log(chance).sum()), point - slope * spreads

    # The bounds, in standard deviations, keep a trial step from overflowing.
    start, bounds = np.zeros(len(spreads)), [(-8, 8)] * len(spreads)
    best = calibration_at(minimize(loss_and_slope, start, jac=True, bounds=bounds, tol=1e-12).x)
    return best._replace(offsets=np.zeros(n_classes)) if picking.is_by_class else best


def _folds(known: Votes, pool: Pool, tasks: Sequence[Ints]) -> Ints:
    """Give each item's fold. They are dealt by how well each item fits, so that names do not matter."""
    fit = before_slips(pool.scores_of(known), pool.usual_calibration)[np.arange(known.n_items), known.gold]
    fold = np.empty(known.n_items, int)
    for items in tasks:
        fold[items] = np.argmax(folds_of(np.argsort(fit[items], kind="stable")), axis=0)
    return fold


def _best_worker(known: Votes, held: Bools) -> tuple[float, float]:
    """The held-out labels right, and seen, of whoever is surest to be good on the other folds."""
    assured = wilson(*score_on_gold(known.only(~held)))[0]
    best = assured == assured.max()
    right, seen = score_on_gold(known.only(held))
    return float(right[best].mean()), float(seen[best].mean())


def _accuracy(table: Floats, truth: Ints) -> float:
    return float(winners(table)[np.arange(len(truth)), truth].mean())
