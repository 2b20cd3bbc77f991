"""What the report shows of classes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.labels import Task
from crowdweave.core.values import places
from crowdweave.kinds.shared.report import (
    MOST_DRAWN,
    MOST_EXAMPLES,
    MOST_LISTED,
    Split,
    commonest,
    share_bars,
    split_tables,
)
from crowdweave.numerics.arrays import Floats, Ints, compact, ratio
from crowdweave.quality.items import Decided
from crowdweave.report.data import ReportData
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import Chart, Grid
from crowdweave.view.page import Table, figure
from crowdweave.view.words import percent, quoted


class MixUp(NamedTuple):
    answer: int
    label: int
    n_labels: int
    share: float
    """Of the labels on items with that answer."""


class _Counted(NamedTuple):
    answers: Ints
    """By class."""
    labels: Any
    """A sparse table of answers by labels."""


def class_charts(view: TaskView) -> Iterator[Chart]:
    if not view.n_labels:
        return
    counts, labels = view.decided(_counted)
    common, cut = commonest(counts, "classes")
    bars, top = share_bars(view, np.sort(common) if view.task.votes.ordered else common, counts)
    yield Chart(
        "classes", "What the answers are", f"The commonest is {quoted(top.name)}, at {top.text}.{cut}", bars
    )
    if len(common) > 1 and not view.is_tiny:
        yield _confusion(view, common, labels)


def confused_table(data: ReportData, view: TaskView, most_items: int) -> Iterator[Table]:
    """List the mix-ups that the chart rings."""
    splits = []
    for answer, label, n_labels, share in _mix_ups(view.decided(_counted).labels) if view.n_labels else ():
        examples = view.first(MOST_EXAMPLES, _drew_most, answer, label)
        splits.append(Split([answer, label], figure(n_labels, note=percent(share)), examples))
    caption = "The examples drew that label most."
    return split_tables(
        data, view, "The commonest mix-ups", caption, ["Answer", "Label given", "Labels"], splits
    )


def _counted(task: Task, own: Decided) -> _Counted:
    from scipy.sparse import csr_array

    chosen, n = places(own.decisions.label, task.classes), len(task.classes)
    pairs, pair = compact(chosen[task.layout.item] * n + task.label, n * n)
    labels = csr_array((np.bincount(pair), np.divmod(pairs, n)), (n, n))
    return _Counted(np.bincount(chosen[chosen >= 0], minlength=n), labels)


def _drew_most(task: Task, own: Decided, answer: int, label: int) -> tuple[Ints, Floats, Ints]:
    has_answer, layout = (
        (own.decisions.label == task.classes[answer]).fill_null(False).to_numpy(),
        task.layout,
    )
    said = layout.item[task.label == label]
    items, n = np.unique(said[has_answer[said]], return_counts=True)
    return items, -n / layout.per_item[items], -n


def _mix_ups(labels: Any) -> list[MixUp]:
    """Find the commonest pairs of an answer and another label, among all the classes."""
    cells, totals = labels.tocoo(), labels.sum(axis=1)
    order = np.lexsort((cells.col, cells.row, -cells.data))
    order = order[cells.row[order] != cells.col[order]][:MOST_LISTED]
    found = zip(*(own[order].tolist() for own in (cells.row, cells.col, cells.data)), strict=True)
    return [MixUp(answer, label, n, n / totals[answer]) for answer, label, n in found]


def _confusion(view: TaskView, common: Ints, labels: Any) -> Chart:
    """Draw the classes of the commonest mix-ups, and as many `common` ones as there is room for."""
    n_classes, mix_ups = len(view.task.classes), _mix_ups(labels)
    mixed = [own for answer, label, *_ in mix_ups for own in (answer, label)]
    drawn = sorted([*dict.fromkeys([*mixed, *common.tolist()])][:MOST_DRAWN])
    place = {own: place for place, own in enumerate(drawn)}
    share = ratio(labels[drawn][:, drawn].toarray(), labels.sum(axis=1)[drawn, None])
    is_same, names = np.eye(len(drawn), dtype=bool), [view.class_name(own) for own in drawn]
    astray = np.where(is_same, 0, np.nan_to_num(share))
    shades = np.where(is_same, share, -share / max(1.5 * astray.max(), 0.3))
    texts = [[f"{value:.0%}" if value >= 0.005 else "" for value in row] for row in share]
    ringed = [(place[own.answer], place[own.label]) for own in mix_ups]
    caption = _in_words(view, mix_ups[0]) if mix_ups else "No label differs from its item's answer."
    caption += " Rings mark those in the table." * bool(mix_ups)
    if len(drawn) < n_classes:
        caption += f" Shown are {len(drawn)} of {n_classes:,} classes: the most mixed up, and the commonest."
    grid = Grid(names, names, shades, texts, "Answer", "Label given", ringed)
    return Chart("confusion", "What gets mistaken for what", caption, grid)


def _in_words(view: TaskView, first: MixUp) -> str:
    return (
        f"Where the answer is {quoted(view.class_name(first.answer))}, {percent(first.share)} of labels say "
        f"{quoted(view.class_name(first.label))}. That is the commonest mix-up."
    )
