"""The parts of the report that classes and tags draw alike."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.numerics.arrays import Ints
from crowdweave.report.data import ReportData
from crowdweave.report.items import example, examples_table
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import Row, Rows, share_axis
from crowdweave.view.page import Cell, Column, Table
from crowdweave.view.words import percent

MOST_DRAWN, MOST_LISTED, MOST_EXAMPLES = 12, 5, 3


class Split(NamedTuple):
    """Some classes over which workers split."""

    classes: Sequence[int]
    how_often: Cell
    examples: pl.Series
    """Items' ids, the best first."""


def commonest(counts: Ints, noun: str) -> tuple[Ints, str]:
    """Choose the classes to draw, and say so if that is not all of them."""
    common = np.argsort(-counts, kind="stable")[:MOST_DRAWN]
    cut = f" Shown are the commonest {len(common)} of {len(counts):,} {noun}."
    return common, cut if len(common) < len(counts) else ""


def share_bars(view: TaskView, common: Ints, counts: Ints) -> tuple[Rows, Row]:
    """Draw these classes' shares of the answers. Also gives the longest bar."""
    share = counts / view.n_answers
    rows = [Row(view.class_name(place), share[place], percent(share[place])) for place in common]
    top = max(rows, key=lambda row: row.value)
    return Rows(share_axis("Share of the answers", 0, top.value), rows, bars=True), top


def split_tables(
    data: ReportData, view: TaskView, title: str, caption: str, heads: Sequence[str], splits: Sequence[Split]
) -> Iterator[Table]:
    """List the splits, and then the examples that they lead to. The last head is the count's."""
    if not splits:
        return
    rows, some = [], view.excerpt(pl.concat(own.examples for own in splits))
    items = iter(some.items)
    for classes, count, examples in splits:
        said = Cell(said=[example(view, some, item) for item in islice(items, len(examples))])
        rows.append([*(Cell(view.class_name(own)) for own in classes), count, said])
    columns = [*map(Column, heads[:-1]), Column(heads[-1], "number"), Column("Examples", "prose")]
    yield Table(title, f"{caption} They are good cases for the instructions.", columns, rows, wide=False)
    yield examples_table(data, view, some)
