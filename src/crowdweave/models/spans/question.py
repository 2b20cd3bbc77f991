"""Spans as the maths sees them, and what it says of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from crowdweave.core.fit import Tally
from crowdweave.core.questions import Structure
from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of

_EFFORT = 4
"""Of a label, and of each of its spans."""


class SpanList(NamedTuple):
    """Spans, each of which belongs to a row: a label or an item. `end` is exclusive."""

    row: Ints
    start: Ints
    end: Ints
    label: Ints

    def take(self, which: Ints | Bools | slice) -> "SpanList":
        return SpanList(*(column[which] for column in self))

    def between(self, first: int, last: int) -> "SpanList":
        """Take the rows from `first` up to `last`, numbered from 0. The spans must be in their order."""
        own = self.take(slice(*np.searchsorted(self.row, [first, last])))
        return own._replace(row=own.row - first)

    def followed_by(self, other: "SpanList") -> "SpanList":
        return SpanList(*map(np.concatenate, zip(self, other, strict=True)))


@dataclass(frozen=True, eq=False, kw_only=True)
class Spans(Structure):
    holds: ClassVar[str] = "spans"
    marked: SpanList
    """In the order of the labels."""
    gold: SpanList
    """In the order of the items."""
    n_classes: int
    whole: ClassVar[tuple[str, ...]] = ("n_classes",)

    @property
    def effort(self) -> Ints:
        return _EFFORT * (self.offsets + np.searchsorted(self.marked.row, self.offsets))

    def between(self, first: int, last: int) -> Self:
        marked = self.marked.between(self.offsets[first], self.offsets[last])
        return replace(super().between(first, last), marked=marked, gold=self.gold.between(first, last))

    def blank(self) -> "Found":
        """With no span marked, the rule of succession is all that there is to go by."""
        confidence = (self.per_item + 1) / (self.per_item + 2)
        return Found(self.marked, np.zeros(0), confidence, Tally(*np.zeros((4, self.n_labels))))


class Found(NamedTuple):
    """A task's answers."""

    spans: SpanList
    """By item."""
    confidence: Floats
    """By span."""
    item_confidence: Floats
    tally: Tally
    """By label."""

    @staticmethod
    def concatenated(parts: Sequence["Found"]) -> "Found":
        spans, confidence, whole, tally = zip(*parts, strict=True)
        firsts = offsets_of(np.array(list(map(len, whole))))
        moved = (own._replace(row=own.row + first) for own, first in zip(spans, firsts, strict=False))
        joined = SpanList(*map(np.concatenate, zip(*moved, strict=True)))
        return Found(joined, np.concatenate(confidence), np.concatenate(whole), Tally.concatenated(tally))
