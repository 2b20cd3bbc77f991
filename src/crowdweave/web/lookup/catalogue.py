"""The items as they stand in the review. What a blind item must hide is left out here."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.certify.progress import Event, State
from crowdweave.certify.queue import Queue
from crowdweave.core.values import MISSING
from crowdweave.numerics.arrays import Bools, Ints
from crowdweave.quality.answers import FLAGS
from crowdweave.report.task_view import TaskView
from crowdweave.web.lookup.index import Index
from crowdweave.web.lookup.search import folded, holding

DISPUTED = "workers differ"


class Status(IntEnum):
    """The audit's states, as a reviewer would call them."""

    UNREVIEWED, WAITING, SKIPPED, CONFIRMED, CHANGED, KNOWN = State


class Entry(NamedTuple):
    """One item. A blind one has nothing past `is_blind`."""

    row: int
    view: TaskView
    item: int
    status: Status
    decision: Event | None
    is_blind: bool = True
    suggested: str | None = None
    """The model's answer."""
    confidence: float = np.nan
    interval: tuple[float, float] | None = None
    flag: str = ""

    @property
    def decided(self) -> str | None:
        return self.decision.label if self.decision else None


class Catalogue:
    """Make one for each request, and use it within the review's `turn`.

    A blind item passes no filter on answers or labels, and comes last by doubt, whatever its own are.
    """

    def __init__(self, index: Index, queue: Queue) -> None:
        self.index, self._progress = index, queue.review.progress
        self.is_blind = index.marking(index.row_of_answer[queue.blind])

    @cached_property
    def status(self) -> Ints:
        state, decisions = self._progress.state.copy(), self._progress.decisions
        # The audit keeps a gold item's state as it is, even once a reviewer has decided it.
        decided = np.fromiter(decisions, np.int64, len(decisions))
        for answer in decided[state[decided] == State.KNOWN].tolist():
            state[answer] = State[decisions[answer].step.upper()]
        status = np.where(self.index.is_fixed, Status.KNOWN, Status.UNREVIEWED)
        status[self.index.row_of_answer] = state
        return status

    def decided(self, rows: Ints) -> pl.Series:
        """Give the labels of rows that each have a decision."""
        decisions = self._progress.decisions
        return pl.Series([decisions[own].label for own in self.index.answer[rows].tolist()], dtype=pl.String)

    def entry(self, row: int) -> Entry:
        view, item = self.index.item_at(row)
        decision = self._progress.decisions.get(int(self.index.answer[row]))
        entry = Entry(row, view, item, Status(self.status[row]), decision)
        if self.is_blind[row]:
            return entry
        found, flag = view.decisions, self.index.flag[row]
        return entry._replace(
            is_blind=False,
            suggested=self.index.labels[row],
            confidence=found.confidence[item],
            interval=found.interval and (found.interval[0][item], found.interval[1][item]),
            flag="" if flag == MISSING else FLAGS[flag],
        )

    def with_class(self, name: str) -> Bools:
        """Mark the items whose answer names a class. A reviewer's decision counts in place of the model's."""
        index, changed = self.index, np.flatnonzero(self.status == Status.CHANGED)
        marks = index.marking(_rows_of(index.classes, name))
        marks[changed] = False
        marks[_rows_of(index.classes_of(changed, self.decided(changed)), name)] = True
        return marks & ~self.is_blind

    def with_transcript(self, terms: Sequence[str]) -> Bools:
        """Mark the items whose answer is a text that holds the terms."""
        index = self.index
        if not len(index.folded_transcripts):
            return index.marking([])
        marks = index.marking(np.flatnonzero(index.is_verbatim)[holding(index.folded_transcripts, terms)])
        changed = np.flatnonzero((self.status == Status.CHANGED) & index.is_verbatim)
        marks[changed] = False
        marks[changed[holding(folded(self.decided(changed)), terms)]] = True
        return marks & ~self.is_blind

    def with_flag(self, flag: str) -> Bools:
        marks = self.index.is_disputed if flag == DISPUTED else self.index.flag == FLAGS.index(flag)
        return np.asarray(marks & ~self.is_blind)

    def with_worker(self, worker: int) -> Bools:
        return self.index.marking(self.index.labelled_by(worker)) & ~self.is_blind

    def with_status(self, statuses: Sequence[Status]) -> Bools:
        return np.isin(self.status, statuses, kind="table")

    @property
    def by_doubt(self) -> Ints:
        order = self.index.by_doubt
        return np.append(order[~self.is_blind[order]], np.flatnonzero(self.is_blind))


def _rows_of(classes: pl.DataFrame, name: str) -> Ints:
    return classes["row"].filter(classes["label"] == name).to_numpy()
