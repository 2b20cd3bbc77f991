"""Whether a task's workers fall into two camps that contradict each other."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Bools, Floats, Ints, ratio, sum_by, winners

_LEAST_CAMP = 0.15
_CLEARLY = 3.0


class _Luck(NamedTuple):
    """By worker: how often they would meet the answers by luck, and how far they fall short of that."""

    n_labels: Ints
    expected: Floats
    shortfall: Floats
    variance: Floats

    @property
    def opposed(self) -> Bools:
        return np.asarray(
            self.shortfall > np.maximum(_CLEARLY * self.variance.clip(0) ** 0.5, self.expected / 4)
        )

    def is_camp(self, workers: Bools) -> bool:
        return bool(self.n_labels[workers].sum() >= _LEAST_CAMP * self.n_labels.sum())


def has_camps(shares: Floats, total: Total) -> bool:
    """Whether much of the work is by people who meet the answers clearly less often than luck would.

    `shares` are the classes'.
    """
    luck = total(_luck, shares)
    if luck.is_camp(luck.shortfall > 0) and not luck.is_camp(luck.opposed):
        # A vote mixes the camps, and so blurs them. The side that it leans to answers alone.
        luck = total(_luck_by_one_side, shares, ratio(-luck.shortfall, luck.n_labels, empty=0).clip(0))
    return bool(luck.is_camp(luck.opposed))


def _luck(task: Task, probabilities: Floats, shares: Floats) -> _Luck:
    votes = task.votes
    by_luck = shares[votes.pairs.label]
    expected, variance = (
        sum_by(votes.pairs.worker, votes.per_pair * each, votes.n_workers)
        for each in (by_luck, by_luck * (1 - by_luck))
    )
    return _Luck(votes.per_worker, expected, expected - votes.support_by_worker(probabilities), variance)


def _luck_by_one_side(task: Task, _: Floats, shares: Floats, weights: Floats) -> _Luck:
    tally = task.votes.tally(weights[task.votes.worker])
    return _luck(task, np.where(tally.any(axis=1, keepdims=True), winners(tally), shares), shares)
