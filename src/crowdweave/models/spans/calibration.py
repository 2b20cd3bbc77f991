"""From the model's odds, which are far too sure, to chances that hold on real crowds."""

from typing import NamedTuple

import numpy as np

from crowdweave.engine.shards import Shards
from crowdweave.models.spans.candidates import Candidates, Census
from crowdweave.models.spans.vote import marks_right, say
from crowdweave.numerics.arrays import Bools, Floats
from crowdweave.numerics.logspace import sigmoid

_TEMPER, _CROWDING = 0.6, 0.25
"""Workers share their errors, so log odds are scaled by the first over the item's workers to the second."""
_AS_MARKED = 0.4
"""The chance that a true span is just as one of those who found it marked it, whatever the tags say."""
_DOUBT = 0.15
"""The chance that nobody marked a true span quite right, over the share of all marks that are wrong."""
_LIKELY = 0.3
"""Candidates below this chance are many and seldom chosen, so gold is not spent on them."""
_FIRMNESS = np.array([8, 25])
"""The prior precisions of the shift and the stretch that gold gives to the log odds."""


class Chances(NamedTuple):
    """A shard's candidates, each with its chance to be the best version of a true span, and to be exact."""

    candidates: Candidates
    there: Floats
    exact: Floats


def calibrated(scored: Shards[tuple[Candidates, Floats]], census: Census) -> Shards[Chances]:
    """Turn the candidates' log odds into chances."""
    best = scored.map(_tempered)
    best = best.map(_spread, say(best.total(marks_right), census))
    kept = 1 - _DOUBT * (1 - (best.total(marks_right).sum() + 3) / (census.n_marks.sum() + 4))
    parts, are_true = best.total(_on_gold, kept)
    odds = np.concatenate(parts)
    return best.map(_chances, kept, _refit(odds, np.concatenate(are_true)) if len(odds) else None)


def _tempered(shard: tuple[Candidates, Floats]) -> tuple[Candidates, Floats]:
    candidates, scores = shard
    temper = _TEMPER / candidates.task.workers_per_item.clip(1)[candidates.item] ** _CROWDING
    # A gold span that nobody marked would be no candidate on another item.
    return candidates, candidates.chains.chances(np.where(candidates.votes, temper * scores, -np.inf))[0]


def _spread(shard: tuple[Candidates, Floats], weight: Floats) -> tuple[Candidates, Floats]:
    """Share out some of each candidate's chance among the marks on it, by their workers' say."""
    candidates, chance = shard
    (near, mark), place = candidates.meetings, candidates.place
    pull = weight[candidates.marker[mark]]
    moved = candidates.total(place[mark], chance[near] * pull / candidates.total(near, pull)[near])
    return candidates, (1 - _AS_MARKED) * chance + _AS_MARKED * moved.clip(max=1)


def _on_gold(shard: tuple[Candidates, Floats], kept: float) -> tuple[list[Floats], list[Bools]]:
    """Give the log odds of the gold items' likely candidates, and which are true."""
    candidates, chance = shard[0], shard[1] * kept
    known = candidates.task.has_gold[candidates.item] & (chance > _LIKELY)
    return [_log_odds(chance[known])], [candidates.is_gold[known]]


def _refit(odds: Floats, is_true: Bools) -> Floats:
    """Find the shift and the stretch of these log odds that fit best."""
    features, change = np.stack([np.ones(len(odds)), odds]), np.zeros(2)
    # A logistic loss never curves by more than this, so these steps cannot overshoot.
    curvature = np.einsum("in,jn->ij", features, features) / 4 + np.diag(_FIRMNESS)
    for _ in range(50):
        gaps = is_true - sigmoid(change[0] + (1 + change[1]) * odds)
        change += np.linalg.solve(curvature, (features * gaps).sum(axis=1) - _FIRMNESS * change)
    return change


def _chances(shard: tuple[Candidates, Floats], kept: float, change: Floats | None) -> Chances:
    candidates, exact = shard[0], shard[1] * kept
    if change is not None:
        exact = sigmoid(change[0] + (1 + change[1]) * _log_odds(exact))
    return Chances(candidates, *map(candidates.with_gold_fixed, ((exact / kept).clip(max=1), exact)))


def _log_odds(chance: Floats) -> Floats:
    return np.asarray(np.log(chance.clip(1e-4) / (1 - chance).clip(1e-4)))
