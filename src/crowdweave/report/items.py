"""Items in a table, with their text and who said what."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from crowdweave.core.labels import Task
from crowdweave.core.values import NO_TAGS, as_cells
from crowdweave.numerics.arrays import Floats, Ints
from crowdweave.quality.answers import FLAGS
from crowdweave.quality.items import Decided, Excerpt
from crowdweave.report.capabilities import Drawn
from crowdweave.report.data import ReportData
from crowdweave.report.handing_back import as_part, for_review
from crowdweave.report.task_view import TaskView
from crowdweave.view.page import Cell, Column, Said, Table, figure
from crowdweave.view.words import LONGEST_NAME, isolated, percent, shown, shown_id, whole_id

_LONGEST_TEXT, _LONGEST_EXAMPLE = 400, 160
_MOST_LABELS, _MOST_NAMES, _MOST_FINDERS = 5, 10, 200
_ROOM_FOR_NAMES = 64
_MOST_DRAWN, _MOST_LABELS_DRAWN = 40, 8
_REASONS = {
    "overturned": "vote overturned",
    "one label": "one label only",
    "looks wrong": "features disagree",
}
_COLUMNS = (
    Column("Item"),
    Column("Text", "prose"),
    Column("Answer"),
    Column("Confidence", "number"),
    Column("Who said what", "prose"),
)


def review_table(data: ReportData, view: TaskView, most: int) -> Iterator[Table]:
    """List the least sure answers."""
    most = min(most, _MOST_DRAWN) if isinstance(view.task.kind, Drawn) else most
    items = view.first(
        min(view.n_to_review or 10, most), _least_sure, view.n_to_review > 0, view.gives_shares
    )
    title, caption = "Items to review", "The least sure come first."
    if not view.n_to_review:
        title, caption = "The least sure answers", "Even these can be accepted, taken with the rest."
    elif len(items) < view.n_to_review:
        caption = f"The {len(items):,} least sure of {view.n_to_review:,}. The table of answers has them all."
    if len(items):
        table = Table.of(title, caption, _COLUMNS, _rows(data, view, view.excerpt(items)))
        yield for_review(data, view, table, view.n_to_review)


def _least_sure(task: Task, own: Decided, even_sure: bool, gives_shares: bool) -> tuple[Ints, Floats, Ints]:
    confidence = own.decisions.confidence
    items = np.flatnonzero(own.is_open & ((confidence < 1) | even_sure))
    return items, confidence[items].round(12), task.layout.per_item[items] * gives_shares


def example(view: TaskView, some: Excerpt, item: int) -> Said:
    """Name an item of the excerpt, with a link to its row in `examples_table`."""
    text = isolated(_text(some.task, item, _LONGEST_EXAMPLE))
    return Said(view.item_name(some.task.items[item]), text, link=f"#{_example_anchor(view, item)}")


def examples_table(data: ReportData, view: TaskView, some: Excerpt) -> Table:
    """Show these items in full. They need not be among those to review."""
    some = some._replace(items=list(dict.fromkeys(some.items)))
    rows = [
        [name._replace(anchor=_example_anchor(view, item)), *rest]
        for item, (name, *rest) in zip(some.items, _rows(data, view, some), strict=True)
    ]
    table = Table.of("The examples in full", "The items that the table above names.", _COLUMNS, rows)
    return as_part(view, table)


def _example_anchor(view: TaskView, item: int) -> str:
    return f"example-{view.task.layout.task + 1}-{item + 1}"


def _rows(data: ReportData, view: TaskView, some: Excerpt) -> list[list[Cell]]:
    rows, (task, (labels, confidence, flag, _), items) = [], some
    for item, answer in zip(items, map(shown, as_cells(labels.gather(items))), strict=True):
        reason = "" if flag[item] < 0 else FLAGS[flag[item]]
        if task.is_fixed[item]:
            reason = "gold" if task.has_gold[item] else "settled"
        sure = figure(confidence[item], percent, _REASONS.get(reason, reason))
        (name, text), ids = item_cells(view, task, item), workers_on(data, task, item)
        if isinstance(task.kind, Drawn):
            drawing = _drawing(data, task, task.kind, item, labels[item])
            rows.append([name, Cell(), Cell(), sure, drawing._replace(ids=ids)])
        else:
            rows.append(
                [name, text, Cell(answer), sure, Cell(said=_groups(data, task, item, answer), ids=ids)]
            )
    return rows


def item_cells(view: TaskView, task: Task, item: int) -> list[Cell]:
    """Here and below, `task` is one that has the item, such as an excerpt."""
    name = Cell(view.item_name(task.items[item]), whole=whole_id(task.items[item]))
    return [name, Cell(_text(task, item, _LONGEST_TEXT))]


def _text(task: Task, item: int, longest: int) -> str:
    return "" if task.texts is None else shown(task.texts[int(item)] or "", longest)


def workers_on(data: ReportData, task: Task, item: int) -> list[str]:
    """The ids that find an item's row, whether or not the row has room to name them."""
    layout, own = task.layout, labels_on(data, task, item)[:_MOST_FINDERS]
    return [data.whole_names[worker] for worker in layout.members[layout.worker[own]]]


def labels_on(data: ReportData, task: Task, item: int) -> Ints:
    """In the order of their workers' names."""
    layout = task.layout
    own = np.arange(*layout.offsets[item : item + 2])
    return np.asarray(own[np.argsort(data.ranks[layout.members[layout.worker[own]]], kind="stable")])


def giver_of(data: ReportData, task: Task, label: int) -> str:
    layout = task.layout
    return isolated(shown_id(data.whole_names[layout.members[layout.worker[label]]], LONGEST_NAME // 2))


def _commonest(data: ReportData, task: Task, item: int, most: int) -> tuple[list[tuple[int, str]], int]:
    """List the commonest labels, each with some of those who gave it. Also counts the labels left out."""
    own = labels_on(data, task, item)
    values, counts = np.unique(task.label[own], return_counts=True)
    order, found = np.argsort(-counts, kind="stable"), []
    for value in values[order[:most]].tolist():
        givers = own[task.label[own] == value]
        names = [giver_of(data, task, one) for one in givers[:_MOST_NAMES]]
        while len(names) > 1 and sum(map(len, names)) > _ROOM_FOR_NAMES:
            names.pop()
        more = f" and {len(givers) - len(names):,} more" if len(givers) > len(names) else ""
        found.append((value, ", ".join(names) + more))
    return found, int(counts[order[most:]].sum())


def _groups(data: ReportData, task: Task, item: int, answer: str) -> list[Said]:
    found, rest = _commonest(data, task, item, _MOST_LABELS)
    labels = [(shown(task.values[value]) or NO_TAGS, who) for value, who in found]
    said = [Said(label, who, label == answer) for label, who in labels]
    return [*said, Said("…", f"{rest:,} more said something else")] if rest else said


def _drawing(data: ReportData, task: Task, kind: Drawn, item: int, answer: object) -> Cell:
    found, rest = _commonest(data, task, item, _MOST_LABELS_DRAWN)
    labels = pl.Series([answer, *(task.values[value] for value, _ in found)])
    cell = kind.draw(task, item, labels, ["Answer", *(who for _, who in found)])
    return cell._replace(note=f"{cell.note} {rest:,} more said something else.".strip()) if rest else cell
