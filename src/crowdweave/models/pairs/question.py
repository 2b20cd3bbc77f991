"""Comparisons as the maths sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from crowdweave.core.caching import cached
from crowdweave.core.questions import Structure
from crowdweave.numerics.arrays import Floats, Ints, offsets_of, runs, sum_by

OUTCOMES = "left", "right", "tie", "both bad"
LEFT, RIGHT, TIE, BOTH_BAD = range(len(OUTCOMES))

_BY_ITEM = "has_gold", "left", "right", "prompt", "gold", "controls", "lot"
_BY_LABEL = "worker", "outcome", "shown", "ballot"
# Of two pairs in one ranking that have a candidate in common, where the candidates are alike.
_BALLOT_CORRELATION = 1 / 3


class Gaps(NamedTuple):
    """What the leaderboard's fit leaves with each item."""

    gap: Floats
    """The left's lead, by scores and controls."""
    firmness: Floats
    """The curvature of the log likelihood in the gap."""
    noise: Floats
    """The variance of `pull`."""
    pull: Floats
    """The slope of the log likelihood."""
    squares: Floats
    """`pull` squared, and what the ballots add to that by tying items together."""

    @staticmethod
    def concatenated(parts: Sequence["Gaps"]) -> "Gaps":
        return Gaps(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparisons(Structure):
    """An item is two candidates on one prompt. Left and right are the item's, whichever way it was shown.

    On a cluster, the items on one prompt lie in one block. Each block numbers its own prompts and ballots.
    """

    holds: ClassVar[str] = "comparisons"
    whole = "n_candidates", "models_workers", "is_gold_typical"
    n_candidates: int
    left: Ints
    """By item, as are the next five."""
    right: Ints
    prompt: Ints
    """Numbered from 0, or all -1 where the table names no prompts."""
    gold: Ints
    """A place among `OUTCOMES`, or `NO_GOLD`."""
    controls: Floats
    """Items by controls: how much more of each the left candidate has."""
    lot: Ints
    """A hash of the item's id. Random draws follow from it, and so do not depend on where the item lies."""
    outcome: Ints
    """By label, as are the next two: a place among `OUTCOMES`."""
    shown: Ints
    """1 if the worker saw the item's left on the left, -1 if on the right, and 0 if that is unknown."""
    ballot: Ints
    """The ranking or best-worst choice that the label is part of, or -1 if it stands alone."""
    models_workers: bool = True
    """Otherwise all workers are taken to be reliable, alike, and blind to the side."""
    is_gold_typical: bool = True
    """Whether the gold looks drawn at random."""
    weight_in_block: Floats | None = None
    """`weight`, where these are only some of the items, and so may hold only part of a ballot."""

    @cached
    def weight(self) -> Floats | None:
        """How much of an independent label each one is: 3 / (k + 1) for the pairs of a ranking of k.

        At that weight, what a ballot seems to tell of a candidate is what it does tell. None means all 1.
        """
        if self.weight_in_block is not None or not len(inside := np.flatnonzero(self.ballot >= 0)):
            return self.weight_in_block
        item, ballot = self.item[inside], self.ballot[inside].astype(np.int64) * self.n_candidates
        seats = np.concatenate([ballot + self.left[item], ballot + self.right[item]])
        _, seat, met = np.unique(seats, return_inverse=True, return_counts=True)
        others = sum_by(np.tile(np.arange(len(inside)), 2), met[seat] - 1, len(inside)) / 2
        weight = np.ones(self.n_labels)
        weight[inside] = 1 / (1 + _BALLOT_CORRELATION * others)
        return weight

    def labels_of(self, items: Ints) -> Ints:
        return runs(self.offsets[items], self.per_item[items])[1]

    def between(self, first: int, last: int) -> Self:
        return self._part(slice(first, last), self.labels_between(first, last))

    def take(self, items: Ints) -> Self:
        return self._part(items, self.labels_of(items))

    def _part(self, items: Ints | slice, labels: Ints | slice) -> Self:
        own: dict[str, Any] = {name: getattr(self, name)[items] for name in _BY_ITEM}
        own |= {name: getattr(self, name)[labels] for name in _BY_LABEL}
        weight = None if self.weight is None else self.weight[labels]
        return replace(self, offsets=offsets_of(self.per_item[items]), weight_in_block=weight, **own)

    @staticmethod
    def concatenated(parts: Sequence["Comparisons"]) -> "Comparisons":
        """Undo `between`. Of parts from several blocks, the prompts and ballots mean nothing."""
        own: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in (*_BY_ITEM, *_BY_LABEL, "per_item")
        }
        return replace(parts[0], offsets=offsets_of(own.pop("per_item")), weight_in_block=None, **own)

    def blank(self) -> Gaps:
        return Gaps(*np.zeros((len(Gaps._fields), self.n_items)))
