"""Boxes as the maths sees them, and what it says of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from crowdweave.core.fit import Tally
from crowdweave.core.questions import Structure
from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of, runs

RIGHT = 0.5
"""A box is right if it has a true box's class, and overlaps it this much, as intersection over union."""
NEAR = 0.2
"""From this overlap on, a box that is not right is still in the true box's place."""
_EFFORT = 6
"""Of a label, and of each of its boxes."""


def rows_of(table: Floats, rows: Ints | Bools) -> Floats:
    """Take rows of a narrow table, and lay them column by column, which numpy goes through far faster."""
    return np.take(table.T, rows, axis=1).T


class BoxList(NamedTuple):
    """Boxes, each of which belongs to a row: a label or an item."""

    row: Ints
    edges: Floats
    """Boxes by left, top, right and bottom."""
    label: Ints

    def take(self, which: Ints | Bools) -> "BoxList":
        rows = np.flatnonzero(which) if which.dtype == bool else which
        return BoxList(self.row[rows], rows_of(self.edges, rows), self.label[rows])

    def between(self, first: int, last: int) -> "BoxList":
        """Take the rows from `first` up to `last`, numbered from 0. The boxes must be in their order."""
        own = slice(*np.searchsorted(self.row, [first, last]))
        return BoxList(self.row[own] - first, self.edges[own], self.label[own])

    def of_rows(self, rows: Ints) -> "BoxList":
        """Take these rows' boxes, and number the rows anew. The boxes must be in the order of their rows."""
        starts = np.searchsorted(self.row, rows)
        row, place = runs(starts, np.searchsorted(self.row, rows, "right") - starts)
        return self.take(place)._replace(row=row)

    def followed_by(self, other: "BoxList") -> "BoxList":
        row, label = np.append(self.row, other.row), np.append(self.label, other.label)
        return BoxList(row, np.asfortranarray(np.vstack([self.edges, other.edges])), label)


@dataclass(frozen=True, eq=False, kw_only=True)
class Boxes(Structure):
    holds: ClassVar[str] = "boxes"
    drawn: BoxList
    """In the order of the labels."""
    gold: BoxList
    """In the order of the items."""
    n_classes: int
    whole: ClassVar[tuple[str, ...]] = ("n_classes",)

    @property
    def effort(self) -> Ints:
        return _EFFORT * (self.offsets + np.searchsorted(self.drawn.row, self.offsets))

    def between(self, first: int, last: int) -> Self:
        drawn = self.drawn.between(self.offsets[first], self.offsets[last])
        return replace(super().between(first, last), drawn=drawn, gold=self.gold.between(first, last))

    def blank(self) -> "Found":
        return Found(self.drawn, np.zeros(0), np.zeros(self.n_items), Tally(*np.zeros((4, 0))))


class Found(NamedTuple):
    """A task's answers."""

    boxes: BoxList
    """By item."""
    confidence: Floats
    """By box."""
    item_confidence: Floats
    tally: Tally
    """By label."""

    @staticmethod
    def concatenated(parts: Sequence["Found"]) -> "Found":
        boxes, confidence, whole, tally = zip(*parts, strict=True)
        firsts = offsets_of(np.array(list(map(len, whole))))
        moved = (own._replace(row=own.row + first) for own, first in zip(boxes, firsts, strict=False))
        joined = BoxList(*map(np.concatenate, zip(*moved, strict=True)))
        return Found(joined, np.concatenate(confidence), np.concatenate(whole), Tally.concatenated(tally))
