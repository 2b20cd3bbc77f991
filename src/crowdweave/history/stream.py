"""A task's labels as rows for the store. From a cluster they come about one block at a time."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.labels import Task, Total
from crowdweave.history.rows import label_rows
from crowdweave.numerics.arrays import Bools, Ints

ROWS_AT_ONCE = 1_000_000
MOST_HELD = 2_000_000
"""Of a task's labels that lie in several blocks, how many may be held against stored ones."""


class Among(NamedTuple):
    """Some of a task's labels, numbered block after block."""

    starts: Mapping[Any, int]
    """By each block's name: the number of its first label."""
    rows: Ints
    is_rest: bool = False
    """Whether it is all the labels but those."""

    def of(self, task: Task) -> Bools:
        """Mark them in one block."""
        start, marks = self.starts.get(_name_of(task), 0), np.full(task.layout.n_labels, self.is_rest)
        marks[self.rows[(self.rows >= start) & (self.rows < start + len(marks))] - start] = not self.is_rest
        return marks


EVERY_LABEL = Among({}, np.zeros(0, int), is_rest=True)


class Stream:
    """Its `blocks` hold `label_rows`."""

    def __init__(self, task: Task, total: Total, workers: pl.Series) -> None:
        self.task, self.blocks = task, total.then(_rows, workers)
        sizes, self.n_alike = self.blocks(_sizes)
        self.sizes: dict[Any, int] = dict(sizes)
        self.n_labels = sum(self.sizes.values())
        self.starts = dict(zip(self.sizes, accumulate(self.sizes.values(), initial=0), strict=False))

    def among(self, rows: Iterable[pl.Series], is_rest: bool = False) -> Among:
        return Among(self.starts, np.concatenate([np.zeros(0, int), *rows]), is_rest)

    def chunks(self, among: Among | None = None) -> Iterator[pl.DataFrame]:
        """Give the rows of `label_rows`, each after its number, `row`."""
        groups: dict[int, dict[Any, int]] = {}
        for name, start in self.starts.items():
            groups.setdefault(start // ROWS_AT_ONCE, {})[name] = start
        return (pl.concat(self.blocks(_numbered, group, among)) for group in groups.values())

    def held(self, parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
        """Join rows that must be seen together. From a cluster, only so many may gather."""
        kept, n_rows = [], 0
        for part in parts:
            kept.append(part)
            if (n_rows := n_rows + len(part)) > MOST_HELD and len(self.sizes) > 1:
                raise CrowdweaveError(
                    f"Over {MOST_HELD:,} labels of task {self.task.name!r} may be in the history already, "
                    "which is more than a cluster's client compares. Give only the new labels, with item "
                    "ids of their own, or run on one machine."
                )
        return pl.concat(kept)


def _name_of(task: Task) -> Any:
    """A block goes by the id of its first labelled item, which no other block has."""
    return task.items[int(task.layout.per_item.astype(bool).argmax())] if task.layout.n_labels else None


def _rows(task: Task, _: Any, workers: pl.Series) -> pl.DataFrame:
    return label_rows(task, workers)


def _sizes(task: Task, rows: pl.DataFrame) -> tuple[list[tuple[Any, int]], int]:
    return [(_name_of(task), len(rows))] * bool(len(rows)), int(rows["is_alike"].sum())


def _numbered(
    task: Task, rows: pl.DataFrame, starts: Mapping[Any, int], among: Among | None
) -> list[pl.DataFrame]:
    if (start := starts.get(_name_of(task))) is None:
        return []
    rows = rows.select(pl.int_range(start, start + len(rows)).alias("row"), pl.all())
    return [rows if among is None else rows.filter(among.of(task))]
