"""The spans that may be true, which are those that some worker marked or that the gold holds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowdweave.core.caching import cached
from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.questions import Reputation
from crowdweave.engine.shards import Shards
from crowdweave.models.spans.chains import Chains
from crowdweave.models.spans.flooding import Heard
from crowdweave.models.spans.layers import MOST_LAYERS, layers_of
from crowdweave.models.spans.overlaps import distinct, later_overlaps, on_a_line, overlapping
from crowdweave.models.spans.question import SpanList, Spans
from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of, runs, sum_by

_ALWAYS_ROOM, _ROOM_A_MARK = 10_000_000, 300


class Census(NamedTuple):
    """What is known of the whole task before the fit."""

    name: str
    reputation: Reputation
    n_marks: Ints
    """By worker."""
    n_labels: int
    n_overlaps: int
    """Between distinct spans."""

    @classmethod
    def of(cls, task: Spans, shards: Shards[Heard]) -> "Census":
        reputation = task.reputation or Reputation(*np.ones((2, task.n_workers)))
        return cls(task.name, reputation, *shards.total(_counted))

    def require_room(self, n_cells: int) -> None:
        """Refuse a task whose tables would be out of all proportion to its labels."""
        n_marks = self.n_marks.sum()
        if n_cells > max(_ALWAYS_ROOM, _ROOM_A_MARK * (n_marks + self.n_labels)):
            raise CrowdweaveError(
                f"Task {self.name!r} has too many different spans on the same items to compare them all: "
                f"{n_cells:,} comparisons for {n_marks:,} spans. Cut the texts into shorter items, "
                "or leave out workers who mark overlapping spans at random."
            )


class Meetings(NamedTuple):
    """Each candidate beside each mark that overlaps it in its layer, its own marks too."""

    near: Ints
    mark: Ints


class Pieces(NamedTuple):
    """The text, cut at every candidate's ends. tags.py says more."""

    first: Ints
    after: Ints
    """By candidate: its first piece, and the piece after its last."""
    item: Ints
    """By piece."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """Those of one shard."""

    heard: Heard
    spans: SpanList
    """In order. Each layer of each item is a row."""
    item: Ints
    is_gold: Bools
    place: Ints
    """By mark: its candidate."""
    chains: Chains

    @classmethod
    def of(cls, heard: Heard) -> "Candidates":
        task, (spans, place) = heard.task, _distinct(heard.task)
        marked, gold, n_marks = task.marked, task.gold, len(task.marked.row)
        marks = marked.followed_by(gold._replace(row=task.n_labels + gold.row))
        weight = np.append(np.ones(n_marks), task.per_item[gold.row] + 1).astype(float)
        layer = layers_of(spans, marks, place, weight)
        spans, moved = distinct(spans._replace(row=spans.row * MOST_LAYERS + layer))
        place, in_gold = np.split(moved[place], [n_marks])
        is_gold = np.bincount(in_gold, minlength=len(moved)) > 0
        return cls(heard, spans, spans.row // MOST_LAYERS, is_gold, place, Chains(spans))

    def __len__(self) -> int:
        return len(self.item)

    @property
    def task(self) -> Spans:
        return self.heard.task

    @cached
    def votes(self) -> Ints:
        return np.bincount(self.place, minlength=len(self))

    @cached
    def marker(self) -> Ints:
        """By mark: its worker."""
        return self.task.worker[self.task.marked.row]

    @cached
    def meetings(self) -> Meetings:
        near, other = self._rivals()
        pair, seat = runs(offsets_of(self.votes)[other], self.votes[other])
        return Meetings(near[pair], np.argsort(self.place, kind="stable")[seat])

    @cached
    def pieces(self) -> Pieces:
        start, end = on_a_line(self.spans)
        cuts, cut = np.unique(np.concatenate([2 * start, 2 * end - 1]), return_inverse=True)
        (first, after), item = np.split(cut, 2), np.zeros(len(cuts), int)
        item[first] = item[after] = self.item
        return Pieces(first, after, item)

    def n_cells(self) -> tuple[int, int]:
        """Count the meetings and the labels' pieces, before either is listed."""
        return self.votes[self._rivals()[1]].sum(), self.task.per_item[self.pieces.item].sum()

    def total(self, candidate: Ints, values: Floats | Bools) -> Floats:
        return sum_by(candidate, values, len(self))

    def with_gold_fixed(self, chance: Floats) -> Floats:
        return np.where(self.task.has_gold[self.item], self.is_gold, chance)

    def _rivals(self) -> tuple[Ints, Ints]:
        """Pair each candidate with those that it overlaps, and with itself."""
        (first, second), own = overlapping(self.spans), np.arange(len(self))
        return np.concatenate([first, second, own]), np.concatenate([second, first, own])


def candidates_in(shards: Shards[Heard], census: Census) -> Shards[Candidates]:
    census.require_room(census.n_overlaps)
    candidates = shards.map(Candidates.of)
    for n_cells in candidates.total(Candidates.n_cells):
        census.require_room(n_cells)
    return candidates


def _distinct(task: Spans) -> tuple[SpanList, Ints]:
    return distinct(task.marked._replace(row=task.item[task.marked.row]).followed_by(task.gold))


def _counted(heard: Heard) -> tuple[Ints, int, int]:
    task = heard.task
    n_marks = np.bincount(task.worker[task.marked.row], minlength=task.n_workers)
    return n_marks, task.n_labels, later_overlaps(_distinct(task)[0]).sum()
