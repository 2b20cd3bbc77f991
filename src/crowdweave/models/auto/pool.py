"""From the members' evidence to probabilities that can be acted on.

The members take labels for independent and their workers' skill for known. The further that is from true, and
the more labels an item has, the less they are trusted. Their say goes to two things that survive an error
which all the workers share: which class the abler workers favour, and the shares of the vote.
benchmarks/constants.py fits the constants here, leaving out one source at a time.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from crowdweave.core.votes import NO_GOLD, Votes
from crowdweave.models.fast_tlc.response import OrderedResponse, Response
from crowdweave.numerics.arrays import Floats, blocks_of, long_way, ratio, row_maxima, row_sums
from crowdweave.numerics.groups import Groups
from crowdweave.numerics.logspace import safe_log, softmax


class Member(Protocol):
    @property
    def weights(self) -> Floats:
        """By worker: the log odds that one label adds."""

    def scores(self, votes: Votes) -> Floats:
        """Items by kinds of item by classes: a log prior, plus a sum over the item's labels."""

    def posterior(self, votes: Votes) -> Floats:
        """Items by classes: the probabilities that follow from `scores`, or from the gold."""

    def without(self, held: Votes) -> Self:
        """As if these gold items had not been in the fit."""


class Constants(NamedTuple):
    overlap: float = 42.0
    """Times the square of the sharing: how much of each further label is old news."""
    guesswork: float = 2.5
    """The same, times the doubt about the workers."""
    experts: float = 0.3
    """The say of the abler workers' lead, where the members have none."""
    vote: float = 0.7
    """The say of the vote, where the members have none."""
    slip: float = 0.03
    """The chance that an item's labels say nothing of its truth."""


class Calibration(NamedTuple):
    """In a batch, each part may have a first axis of tasks."""

    slip: Floats | float
    warmth: Floats | float = 1.0
    """What the scores are multiplied by."""
    offsets: Floats | float = 0.0
    """By class."""

    def on(self, tasks: Groups) -> "Calibration":
        """Give each item its task's."""
        return Calibration(tasks.column(self.slip), tasks.column(self.warmth), tasks.spread(self.offsets))


class Standing(NamedTuple):
    """What is known of a task's workers as a whole. In a batch, each figure is by task."""

    sharing: Floats
    """The correlation between two workers' errors on one item."""
    doubt: Floats
    """The share of their mean squared ability that is uncertainty about it."""
    side: Floats
    """1 for an ordinary crowd, 0 for two even camps, and -1 for a reversed one."""

    @property
    def certainty(self) -> Floats:
        """How far anything that rests on the workers' weights is believed."""
        return (1 - self.doubt) ** 2


class Pool(NamedTuple):
    members: Sequence[Member]
    shares: Sequence[float]
    standing: Standing
    response: Response
    unheard: Floats
    """By class: its share of one more, imagined vote."""
    constants: Constants = Constants()

    @property
    def usual_calibration(self) -> Calibration:
        return Calibration(self.constants.slip)

    def on(self, tasks: Groups) -> "Pool":
        """Give each item its task's standing, for `trust` and `scores`."""
        standing = Standing(*map(tasks.column, self.standing))
        return self._replace(standing=standing, unheard=tasks.spread(self.unheard))

    def scores_of(self, votes: Votes) -> Floats:
        return self.on(votes.item_tasks).scores(self.evidence(votes))

    def evidence(self, votes: Votes) -> list[Floats]:
        """Each member's scores, the tally by the workers' weights, and the plain tally."""
        return [*(member.scores(votes) for member in self.members), *self.tallies(votes)]

    def tallies(self, votes: Votes) -> tuple[Floats, Floats]:
        weights = np.average([member.weights for member in self.members], axis=0, weights=self.shares)
        return votes.tally(weights.take(votes.worker)), votes.tally()

    def trust(self, tally: Floats) -> Floats:
        """A column: how far the members are believed on each item."""
        constants, (sharing, doubt, _) = self.constants, self.standing
        old_news = constants.overlap * sharing**2 + constants.guesswork * doubt
        return np.asarray(self.standing.certainty / (1 + old_news * (row_sums(tally) - 1).clip(0)[:, None]))

    def scores(self, evidence: Sequence[Floats], trust: Floats | None = None) -> Floats:
        """Items by classes: log probabilities, up to a constant."""
        return self.pooled([*map(_sum_kinds, evidence[:-2]), *evidence[-2:]], trust)

    def pooled(self, evidence: Sequence[Floats], trust: Floats | None = None) -> Floats:
        """`scores`, where each member gives items by classes, in proportion to its probabilities."""
        *members, weighted, tally = evidence
        trust, size = self.trust(tally) if trust is None else trust, row_sums(tally)[:, None]
        believed = sum(share * safe_log(own) for share, own in zip(self.shares, members, strict=True))
        # An error that all share adds the same to each label, so it cancels from weights that sum to zero.
        experts = self.response.spread(weighted - tally * ratio(row_sums(weighted)[:, None], size, empty=0))
        if isinstance(self.response, OrderedResponse):  # The vote of equal workers, whose near misses count.
            vote = self.response.spread(tally) / np.sqrt(size.clip(1))
        else:
            vote = np.log(tally + self.unheard)
        constants, standing = self.constants, self.standing
        side = 1 + standing.certainty * (standing.side - 1)
        rest = constants.experts * standing.certainty * experts + constants.vote * side * vote
        return np.asarray(trust * believed + (1 - trust) * rest)


def _sum_kinds(scores: Floats) -> Floats:
    n_items, n_kinds, n_classes = scores.shape
    top = row_maxima(scores.reshape(n_items, n_kinds * n_classes))
    return np.asarray(np.einsum("ijk->ik", np.exp(scores - top[:, None, None])))


def before_slips(scores: Floats, calibration: Calibration) -> Floats:
    return softmax(calibration.warmth * scores + calibration.offsets)[0]


def blend(scores: Floats, calibration: Calibration) -> Floats:
    table = before_slips(scores, calibration)
    return np.asarray((1 - calibration.slip) * table + calibration.slip / table.shape[1])


def probabilities_of(votes: Votes, pool: Pool, calibration: Calibration) -> Floats:
    """Pool a few items at a time, so that the tables stay in the processor's cache."""
    evidence = [*(member.posterior(votes) for member in pool.members), *pool.tallies(votes)]
    answers = evidence[0]
    for block in blocks_of(answers):
        tasks = votes.item_tasks.of(block)
        scores = pool.on(tasks).pooled([long_way(table[block]) for table in evidence])
        answers[block] = blend(scores, calibration.on(tasks))
    return votes.with_gold_fixed(answers)


def label_weights(item: Votes, pool: Pool, calibration: Calibration) -> Floats:
    """For a task of one item: how far each label raised the log odds of the class that it names.

    The trust in the members is held as it is with all the labels.
    """
    # Each label on an item of its own, and a last item with the prior alone.
    per_item = np.append(np.ones(item.n_labels, int), 0)
    pool, calibration, first = pool.on(item.item_tasks), calibration.on(item.item_tasks), 0 * per_item
    total, each = pool.evidence(item), pool.evidence(item.part(slice(None), per_item, first + NO_GOLD, first))
    without = [every - own[:-1] + own[-1] for every, own in zip(total, each, strict=True)]
    named, trust = np.arange(item.n_classes) == item.label[:, None], pool.trust(total[-1])

    def log_odds(evidence: Sequence[Floats]) -> Floats:
        table = np.broadcast_to(before_slips(pool.scores(evidence, trust), calibration), named.shape)
        return safe_log(table[named]) - safe_log(row_sums(table * ~named))

    return log_odds(total) - log_odds(without)
