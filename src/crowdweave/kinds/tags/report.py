"""What the report shows of tags."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from crowdweave.core.kind import Classed
from crowdweave.core.labels import Task
from crowdweave.kinds.shared.report import (
    MOST_DRAWN,
    MOST_EXAMPLES,
    MOST_LISTED,
    Split,
    commonest,
    share_bars,
    split_tables,
)
from crowdweave.numerics.arrays import TIE, Floats, Ints, ratio
from crowdweave.quality.agreement import nominal_alpha
from crowdweave.quality.items import Decided
from crowdweave.quality.panel import panels_of
from crowdweave.report.agreement import RELIABLE
from crowdweave.report.data import ReportData
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import Chart, Row, Rows, score_axis
from crowdweave.view.page import Table, figure
from crowdweave.view.words import fixed, percent, quoted


def tag_charts(view: TaskView) -> Iterator[Chart]:
    if not (view.n_labels and len(view.task.classes)):
        return
    counts = view.decided(_n_holding)
    common, cut = commonest(counts, "tags")
    bars, top = share_bars(view, common, counts)
    caption = f"The commonest is {quoted(top.name)}, on {top.text} of items. An item may have several."
    yield Chart("tags", "How often each tag applies", caption + cut, bars)
    yield from _tag_agreement(view)


def _tag_agreement(view: TaskView) -> Iterator[Chart]:
    """Of many tags, those with the least agreement."""
    rows, is_paired = [], max(view.sizes) > 1
    for place in range(len(view.task.classes) * is_paired):
        alpha = nominal_alpha(panels_of(view.total, place))
        if not np.isnan(alpha.value):
            rows.append(Row(view.class_name(place), alpha.value, fixed(alpha.value), alpha.low, alpha.high))
    if rows:
        cut = f" Shown are the lowest {MOST_DRAWN} of {len(rows):,} tags." if rows[MOST_DRAWN:] else ""
        rows = sorted(rows, key=lambda row: -row.value)[-MOST_DRAWN:]
        axis = score_axis("Krippendorff's alpha, with its 95% interval", min(row.low for row in rows))
        caption = f"Workers agree least on {quoted(rows[-1].name)}. Chance would score 0.{cut}"
        yield Chart("tag_agreement", "Agreement on each tag", caption, Rows(axis, rows, guide=RELIABLE))


def tags_right(view: TaskView) -> str:
    """A share of the votes is no chance, so a vote has no such figure."""
    if view.gives_shares or not (n_choices := view.n_open * len(view.task.classes)):
        return ""
    share = percent(view.decided(_n_right) / n_choices)
    return f"Taking each tag as a yes or a no, about {share} are expected to be right."


def disputed_table(data: ReportData, view: TaskView, most_items: int) -> Iterator[Table]:
    n_split, splits = view.decided(_n_split), []
    for place in np.argsort(-n_split, kind="stable")[: min(MOST_LISTED, np.count_nonzero(n_split))].tolist():
        splits.append(Split([place], figure(n_split[place]), view.first(MOST_EXAMPLES, _most_split, place)))
    caption = "The examples split workers most evenly."
    return split_tables(data, view, "The tags most disputed", caption, ["Tag", "Items split"], splits)


def _n_holding(task: Task, own: Decided) -> Ints:
    return np.asarray((own.fit.answers[own.is_open | task.is_fixed] > 0.5 + TIE).sum(axis=0))


def _n_right(_: Task, own: Decided) -> float:
    yes = own.fit.answers[own.is_open]
    return float(np.maximum(yes, 1 - yes).sum())


def _minority(task: Task, place: int) -> Floats:
    """By item: the share of its labels that go against the rest on this tag."""
    layout, yes = task.layout, task.layout.by_item(cast(Classed, task.kind).says(task, place))
    return ratio(np.minimum(yes, layout.per_item - yes), layout.per_item, empty=0)


def _n_split(task: Task, _: Decided) -> Ints:
    return np.array([np.count_nonzero(_minority(task, place)) for place in range(len(task.classes))], int)


def _most_split(task: Task, _: Decided, place: int) -> tuple[Ints, Floats]:
    items = np.flatnonzero(minority := _minority(task, place))
    return items, -minority[items]
