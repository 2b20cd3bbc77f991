"""Where fits start: the vote, or a vote weighted by gold where the gold shows that the crowd is reversed.

Flipping every answer and every worker's sign fits two classes equally well, so the start picks the side.
The labels on one gold item are nearly one observation of the crowd, and gold is often picked for being hard.
So the two sides are weighed by gold items, under a strong prior that a crowd is not reversed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crowdweave.core.votes import Votes
from crowdweave.engine.run import Run
from crowdweave.engine.shards import Shards
from crowdweave.numerics.arrays import Floats, column_sums, leaders, shares, sum_by
from crowdweave.numerics.intervals import CLEARLY
from crowdweave.numerics.logspace import softmax, vote_weight

PSEUDO_COUNT = 8
"""In the default model, what is assumed of anything counts as this many labels, items or workers."""
ITEMS_TO_REVERSE = 16
"""A crowd that is all on one side is reversed once the other side leads by more gold items than this."""


class GoldScore(NamedTuple):
    """By worker."""

    right: Floats
    seen: Floats


class VoteScore(NamedTuple):
    """How a vote does on the labelled gold items. A tie for the lead is neither won nor lost."""

    won: Floats
    """By the gold's class, as is `lost`."""
    lost: Floats
    n_known: int
    n_labelled: int

    @property
    def lead(self) -> float:
        return float(self.won.sum() - self.lost.sum())


def fair_accuracy(n_classes: int) -> float:
    """What is assumed of a worker of whom nothing is known: halfway from chance to perfect."""
    return (1 + 1 / n_classes) / 2


def score_on_gold(votes: Votes) -> GoldScore:
    if not len(votes.gold_items):
        return GoldScore(np.zeros(votes.n_workers), np.zeros(votes.n_workers))
    gold = votes.gold[votes.item]
    return GoldScore(votes.by_worker(votes.label == gold), votes.by_worker(votes.has_gold[votes.item]))


def score_vote(votes: Votes, record: GoldScore | None = None) -> VoteScore:
    """Score the plain vote. Given the workers' record on the gold, weight it by the other gold items."""
    n_labelled = int(np.count_nonzero(votes.per_item))
    if not len(votes.gold_items):
        return VoteScore(np.zeros(votes.n_classes), np.zeros(votes.n_classes), 0, n_labelled)
    known, weights = votes.known(), None
    if record is not None:
        is_right = known.label == known.gold[known.item]
        rest = GoldScore(record.right[known.worker] - is_right, record.seen[known.worker] - 1)
        weights = vote_weight(_shrunk(rest, record, votes.n_classes), votes.n_classes)
    leads = leaders(known.tally(weights))
    is_led = leads[np.arange(known.n_items), known.gold]
    won = sum_by(known.gold, is_led & (leads.sum(axis=1) == 1), votes.n_classes)
    lost = sum_by(known.gold, ~is_led, votes.n_classes)
    return VoteScore(won, lost, known.n_items, n_labelled)


def accuracy_from(score: GoldScore, n_classes: int) -> Floats:
    """Each worker's share right, with two imagined labels at the crowd's."""
    return _shrunk(score, score, n_classes)


def starting_weights(shards: Shards[Votes], n_classes: int, vote: VoteScore | None = None) -> Floats | None:
    """Each worker's weight by the gold, where that outweighs the vote. None stands for the vote.

    The more workers take the gold's side on the other items, the less gold it takes. Gold on most of a task
    cannot have been picked for being hard, so that is always enough.
    """
    vote = vote or shards.total(score_vote)
    if not vote.n_known or vote.lead >= ITEMS_TO_REVERSE:
        return None
    record = shards.total(score_on_gold)
    weights = vote_weight(accuracy_from(record, n_classes), n_classes)
    rival = shards.total(score_vote, record)
    # A lead on one class alone shows a lean toward the others, not a reversal.
    if rival.lead <= (rival.won - rival.lost).max():
        return None
    behind, against = _camps(shards, weights)
    needed = min(ITEMS_TO_REVERSE, vote.n_labelled / 2) * (1 - (2 * behind) ** 2)
    # Where more workers are behind the gold than against it, the vote is on its side already.
    return weights if behind <= against and rival.lead > needed else None


def joined_weights(each: Sequence[Floats | None]) -> Floats | None:
    """Join the starting weights of a batch's tasks, all of which have them or none."""
    own = [weights for weights in each if weights is not None]
    return np.concatenate(own) if own else None


def starting_probabilities(votes: Votes, weights: Floats | None) -> Floats:
    if weights is None:
        return votes.with_gold_fixed(shares(votes.tally()))
    return votes.with_gold_fixed(softmax(votes.tally(weights[votes.worker]))[0])


def start_of(votes: Votes) -> Floats:
    """The starting probabilities of a whole task."""
    return starting_probabilities(votes, starting_weights(Shards([votes], Run(threads=1)), votes.n_classes))


def _shrunk(own: GoldScore, everyone: GoldScore, n_classes: int) -> Floats:
    crowd = (everyone.right.sum() + 2 * fair_accuracy(n_classes)) / (everyone.seen.sum() + 2)
    return np.asarray((own.right + 2 * crowd) / (own.seen + 2))


def _camps(shards: Shards[Votes], weights: Floats) -> tuple[float, float]:
    """The shares of the labels whose workers clearly follow, and oppose, the others' weighted vote."""
    usual, n_labels = shards.total(_usual_backing, weights)
    excess, variance, given = shards.total(_backing, weights, usual / n_labels)
    luck = CLEARLY * np.sqrt(variance)
    return float(given[excess > luck].sum() / n_labels), float(given[excess < -luck].sum() / n_labels)


def _usual_backing(votes: Votes, weights: Floats) -> tuple[Floats, int]:
    return column_sums(votes.tally(weights[votes.worker])), votes.n_labels


def _backing(votes: Votes, weights: Floats, usual: Floats) -> tuple[Floats, Floats, Floats]:
    """Sum by worker how far their labels follow the others' beyond luck, luck's variance, and their labels.

    Gold items are left out. `usual` is a label's mean weight for each class, which a habit earns.
    """
    own, n_others = weights[votes.worker], votes.per_item[votes.item] - 1
    lead = votes.support(votes.tally(own)) - votes.weighted(own) - n_others * usual[votes.label]
    lead *= ~votes.has_gold[votes.item]
    return votes.by_worker(lead), votes.by_worker(lead**2), votes.per_worker.astype(float)
