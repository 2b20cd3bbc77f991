"""The majority vote: plain, weighted by agreement with it (Wawa), and weighted by gold."""

from dataclasses import dataclass

from crowdweave.core.fit import Ending, TaskFit
from crowdweave.core.votes import Votes
from crowdweave.engine.run import Run
from crowdweave.engine.shards import split, uncut
from crowdweave.models.base import Footprint, TaskByTask
from crowdweave.models.shared.start import (
    ITEMS_TO_REVERSE,
    GoldScore,
    accuracy_from,
    score_on_gold,
    starting_probabilities,
    starting_weights,
)
from crowdweave.numerics.arrays import Floats, shares, winners
from crowdweave.numerics.logspace import vote_weight

# Gold that is too little to reverse a crowd can then take at most a third off a worker's accuracy.
_PSEUDO_GOLD = 2 * ITEMS_TO_REVERSE
_NO_GOLD = (
    "A task has no gold on any labelled item, so gold-vote scored its workers against the vote instead. "
    "Give gold, or choose another model."
)


@dataclass(frozen=True, kw_only=True)
class Majority(TaskByTask):
    """Each class's probability is its share of the item's labels."""

    name = "majority"
    footprint = Footprint(label=1)
    method = "majority vote"
    estimates_skill = False
    gives_shares = True

    def fit_task(self, votes: Votes, run: Run) -> TaskFit[Floats]:
        return TaskFit(uncut(votes, run).gather(starting_probabilities, None))


@dataclass(frozen=True, kw_only=True)
class Wawa(TaskByTask):
    """Worker agreement with aggregate: a label counts as much as its worker agrees with the vote."""

    name = "wawa"
    method = "a vote weighted by each worker's agreement with the majority"
    gives_shares = True

    def fit_task(self, votes: Votes, run: Run) -> TaskFit[Floats]:
        shards = split(votes, run)
        score = shards.total(score_on_vote, starting_weights(shards, votes.n_classes))
        # One imagined label at chance, so that no worker's weight is zero.
        agreement = (score.right + 1 / votes.n_classes) / (score.seen + 1)
        return TaskFit(shards.gather(weighted_shares, agreement), agreement)


@dataclass(frozen=True, kw_only=True)
class GoldVote(TaskByTask):
    """A label adds the log odds of its worker's accuracy on the gold, drawn toward that on the vote."""

    name = "gold-vote"
    method = "a vote weighted by each worker's score on gold"

    def fit_task(self, votes: Votes, run: Run) -> TaskFit[Floats]:
        shards = split(votes, run)
        right, seen = shards.total(score_on_gold)
        on_vote = shards.total(score_on_vote, starting_weights(shards, votes.n_classes))
        agreement = accuracy_from(on_vote, votes.n_classes)
        weights = vote_weight((right + _PSEUDO_GOLD * agreement) / (seen + _PSEUDO_GOLD), votes.n_classes)
        ending = Ending() if seen.any() else Ending(warning=_NO_GOLD)
        return TaskFit(shards.gather(starting_probabilities, weights), weights, ending)


def weighted_shares(votes: Votes, weights: Floats) -> Floats:
    """Each class's share of the weight of an item's workers."""
    return votes.with_gold_fixed(shares(votes.tally(weights[votes.worker])))


def score_on_vote(votes: Votes, weights: Floats | None) -> GoldScore:
    chosen = winners(starting_probabilities(votes, weights))
    return GoldScore(votes.support_by_worker(chosen), votes.per_worker.astype(float))
