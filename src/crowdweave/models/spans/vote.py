"""The vote among the candidates, from which the model starts."""

import numpy as np

from crowdweave.engine.shards import Shards
from crowdweave.models.spans.candidates import Candidates, Census
from crowdweave.numerics.arrays import Floats, sum_by

_MARK_VOTES = 3
"""What a mark counts for, against a label that lacks it. People miss more than they invent."""
_ROUNDS, _SHARPNESS = 5, 3
_IDLE = 1 / 3
"""The share of the usual number of marks below which a worker's silence counts for less."""


def voted(candidates: Shards[Candidates], census: Census) -> Shards[tuple[Candidates, Floats]]:
    """Give the candidates' chances by a vote that is weighted, in a few rounds, by the workers' `say`."""
    weight: Floats = np.ones(len(census.n_marks))
    heed = weight
    for _ in range(_ROUNDS - 1):
        right, n_true = candidates.total(_round, weight, heed)
        weight, busy = say(right, census), (census.n_marks + 3) / (n_true + 3)
        heed = (busy / (_IDLE * np.average(busy, weights=census.n_marks))).clip(max=1)
    return candidates.map(_vote, weight, heed)


def say(right: Floats, census: Census) -> Floats:
    """Weigh workers by the share of their marks that are `right`. A mark's mean weight is 1."""
    errors, firmness = census.reputation
    weight = ((right + 3 * firmness * 2 / (2 + errors)) / (census.n_marks + 3 * firmness)) ** _SHARPNESS
    return np.asarray(weight / np.average(weight, weights=census.n_marks))


def marks_right(shard: tuple[Candidates, Floats]) -> Floats:
    """Count each worker's true marks, from the candidates' chances."""
    candidates, chance = shard
    return sum_by(candidates.marker, chance[candidates.place], candidates.task.n_workers)


def _vote(candidates: Candidates, weight: Floats, heed: Floats) -> tuple[Candidates, Floats]:
    task, marker = candidates.task, candidates.marker
    votes = candidates.total(candidates.place, weight[marker])
    everyone = task.by_item((weight * heed)[task.worker])[candidates.item]
    against = (everyone - candidates.total(candidates.place, (weight * heed)[marker])).clip(0)
    odds = _MARK_VOTES * votes / (against + 0.5)
    return candidates, candidates.with_gold_fixed(candidates.chains.chances(np.log(odds + 1e-9))[0])


def _round(candidates: Candidates, weight: Floats, heed: Floats) -> tuple[Floats, Floats]:
    """Count each worker's true marks, and the true spans on their items."""
    task, shard = candidates.task, _vote(candidates, weight, heed)
    return marks_right(shard), task.by_worker(sum_by(candidates.item, shard[1], task.n_items)[task.item])
