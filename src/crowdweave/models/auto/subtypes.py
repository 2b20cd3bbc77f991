"""The pool's member for two classes: each class has clear and borderline items, as in EBCC.

Without it, the items that split lenient workers from strict ones are all taken for one class. With more
classes, a subtype is too easily mistaken for a neighbouring class.
"""

from dataclasses import dataclass, replace

import numpy as np

from crowdweave.core.votes import Votes
from crowdweave.engine.em import Rounds, Steps
from crowdweave.engine.shards import Outline, Shards
from crowdweave.models.auto.borrowing import Borrowed
from crowdweave.models.auto.members import CountingMember
from crowdweave.models.fast_tlc.joint import stopping_for
from crowdweave.models.shared import confusion
from crowdweave.models.shared.confusion import Confusions, Counts
from crowdweave.models.shared.start import fair_accuracy, starting_probabilities
from crowdweave.numerics.arrays import Bools, Floats, long_way, row_sums
from crowdweave.numerics.logspace import sigmoid, vote_weight

_SUBTYPES = 3
_SOFTNESS = 0.5
# Fewer than elsewhere: with more, a few items can decide which class the borderline subtype goes to.
_PSEUDO_LABELS = 5


@dataclass(frozen=True, eq=False)
class SubtypeMember(CountingMember):
    imagined_pairs: Floats
    """What the prior and other tasks add to the counts, and in `imagined_rows` to their sums by worker."""
    imagined_rows: Floats

    def estimate(self) -> Confusions:
        """Variational: the expected log of each chance."""
        votes, own = self.outline, self.counts.pairs.astype(self.imagined_pairs.dtype, copy=False)
        # A cluster's client runs no other kernel, and this one would not repay the loading of numba.
        if votes.is_large and not isinstance(votes, Outline):
            from crowdweave.numerics.digamma import digamma
        else:
            from scipy.special import digamma  # type: ignore[no-redef]
        rows = self.imagined_rows + confusion.per_worker(votes, own)
        log_chance = digamma(self.imagined_pairs + own)
        log_chance -= digamma(rows).take(votes.pairs.worker, axis=0)
        items = self.counts.classes.reshape(*votes.item_tasks.shape, _SUBTYPES, -1) + 1
        in_class = items.sum(axis=-2, keepdims=True)
        classes = in_class + self.voted[..., None, :]
        shares = items / in_class * classes / classes.sum(axis=-1, keepdims=True)
        return Confusions(log_chance, np.log(shares).reshape(self.counts.classes.shape))


Subtypes = Rounds[Votes, SubtypeMember]


def start_subtypes(
    votes: Votes, shards: Shards[Votes], borrowed: Borrowed, weights: Floats | None
) -> Subtypes:
    """Begin the member's fit, from the vote with these starting weights."""
    counts = shards.total(_starting_counts, weights)
    voted = counts.classes.reshape(*votes.item_tasks.shape, _SUBTYPES, -1).sum(axis=-2)
    usual = votes.worker_tasks.spread(borrowed.side) * vote_weight(np.array(fair_accuracy(2)), 2)
    hoped = sigmoid(usual + borrowed.edge).clip(0.05, 0.95)[votes.pairs.worker]
    pairs = _PSEUDO_LABELS * confusion.right_or_wrong(votes, hoped, 1 - hoped) + borrowed.pairs / _SUBTYPES
    rows, precision = _PSEUDO_LABELS + borrowed.rows / _SUBTYPES, votes.precision(counts.pairs.size)
    imagined = (np.tile(table.astype(precision), _SUBTYPES) for table in (pairs, rows))
    first = SubtypeMember(confusion.outline_of(votes), counts, voted, borrowed, *imagined)
    n_labels = votes.worker_tasks.sums(votes.per_worker)
    return Rounds(_Steps(first.outline), first, stopping_for("Subtypes", n_labels))


def _starting_counts(votes: Votes, weights: Floats | None) -> Counts:
    """The vote, with each item's subtype following how one-sided its labels are."""
    tally, start = long_way(votes.tally()), long_way(starting_probabilities(votes, weights))
    clear = ((tally + 0.5) / (row_sums(tally) + 1)[:, None]) ** 2
    subtypes = (1 - clear) ** 2, 2 * clear * (1 - clear), clear**2
    softened = (_SOFTNESS / _SUBTYPES + (1 - _SOFTNESS) * share for share in subtypes)
    return confusion.count(votes, np.hstack([start * share for share in softened]))


@dataclass(frozen=True, eq=False)
class _Steps(Steps[Votes, SubtypeMember]):
    outline: Votes

    def needed(self, parameters: SubtypeMember) -> Confusions:
        return parameters.confusions

    @staticmethod
    def expect(shard: Votes, parameters: Confusions) -> Counts:
        return confusion.expected_counts(shard, parameters)

    def update(self, statistics: Counts, parameters: SubtypeMember) -> SubtypeMember:
        return replace(parameters, counts=statistics)

    def either(self, takes_first: Bools, first: Counts, second: Counts) -> Counts:
        by_pair = self.outline.worker_tasks.spread(takes_first)[self.outline.pairs.worker]
        pairs = np.where(by_pair[:, None], first.pairs, second.pairs)
        return Counts(pairs, np.where(takes_first[:, None], first.classes, second.classes), 0.0)
