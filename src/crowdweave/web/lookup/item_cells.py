"""How a list and an item's page put an item into words."""

from collections.abc import Sequence

import numpy as np
from flask import url_for

from crowdweave.core.labels import Task
from crowdweave.core.values import text_of
from crowdweave.report.items import item_cells
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import Tone
from crowdweave.view.editor import Editable
from crowdweave.view.page import Cell, Column, Passage, Table, figure
from crowdweave.view.words import isolated, joined, number, percent, shown
from crowdweave.web.lookup.catalogue import Catalogue, Entry, Status
from crowdweave.web.lookup.index import Index
from crowdweave.web.lookup.search import BETWEEN_INPUTS, excerpt

_LONGEST_LABEL, _LONGEST_NAME = 120, 40
_STATUSES: dict[Status, tuple[str, Tone]] = {
    Status.WAITING: ("In the queue", "quiet"),
    Status.SKIPPED: ("Skipped", "quiet"),
    Status.CONFIRMED: ("Confirmed", "main"),
    Status.CHANGED: ("Changed", "warn"),
}


def items_table(
    catalogue: Catalogue, rows: Sequence[int], terms: Sequence[str], worker: int | None, /, **filters: str
) -> Table:
    """`terms` are marked, `worker`'s labels are shown, and each link keeps the `filters`."""
    index, cells = catalogue.index, []
    for entry in map(catalogue.entry, rows):
        cells.append(
            [
                item_cells(entry.view, entry.view.task, entry.item)[0]._replace(
                    link=address_of(entry.view, entry.item, **filters)
                ),
                Cell(entry.view.name if len(index.views) > 1 else ""),
                _text_cell(index, entry.row, terms),
                Cell() if worker is None or entry.is_blind else _given(entry, worker),
                answer_cell(entry, terms),
                confidence_cell(entry),
                status_cell(entry),
            ]
        )
    is_wordy = any(cell.passages or len(cell.text) > _LONGEST_NAME // 2 for row in cells for cell in row[3:5])
    columns = [Column("Item"), Column("Task"), Column("Text", "prose")]
    columns += [Column(name, "prose" if is_wordy else "name") for name in ("They gave", "Answer")]
    sureness = "Confidence" if any(view.has_confidence for view in index.views) else "Interval"
    return Table.of("Items", "", [*columns, Column(sureness, "number"), Column("Review")], cells)


def address_of(view: TaskView, item: int, /, **filters: str) -> str:
    """By places, since an id may be too long for an address."""
    return url_for("lookup.item", place=view.task.layout.task, item=item, **filters)  # type: ignore[arg-type]


def _text_cell(index: Index, row: int, terms: Sequence[str]) -> Cell:
    """It is blank where it would only repeat the id, which a reader may have made from the inputs."""
    text, name = index.wording[row], index.ids[row]
    return Cell() if all(part in name for part in text.split(BETWEEN_INPUTS)) else _excerpt_cell(text, terms)


def _excerpt_cell(text: str, terms: Sequence[str]) -> Cell:
    return Cell(passages=[Passage("", stretches)] if (stretches := excerpt(text, terms)) else ())


def answer_cell(entry: Entry, terms: Sequence[str] = ()) -> Cell:
    if entry.is_blind:
        return Cell(note="Hidden until decided")
    if terms and entry.view.task.kind.is_verbatim:
        return _excerpt_cell(entry.decided or entry.suggested or "", terms)
    suggested = "" if entry.suggested is None else brief(entry.view.task, entry.item, entry.suggested)
    if entry.decided is None:
        return Cell(suggested, note="" if suggested else "No answer")
    decided = brief(entry.view.task, entry.item, entry.decided)
    return Cell(decided, note=f"was {isolated(suggested)}" if suggested not in ("", decided) else "")


def confidence_cell(entry: Entry) -> Cell:
    """The model's. An answer that is known or decided has none."""
    if entry.decided is not None or entry.status == Status.KNOWN:
        return Cell()
    if entry.interval and np.isfinite(entry.interval).all():
        return Cell(" to ".join(map(number, entry.interval)), note=entry.flag)
    return figure(entry.confidence, percent)._replace(note=entry.flag)


def status_cell(entry: Entry) -> Cell:
    if entry.status == Status.KNOWN:
        return Cell("Gold" if entry.view.task.has_gold[entry.item] else "Settled", tone="dark")
    if entry.status == Status.UNREVIEWED:
        return Cell()
    text, tone = _STATUSES[entry.status]
    return Cell(text, tone=tone, note=shown((entry.decision and entry.decision.note) or "", 80))


def brief(task: Task, item: int, label: str) -> str:
    """Put a label on one line."""
    if label in task.kind.refers_to:
        return f"{label}: {isolated(shown(task.inputs[label][item], _LONGEST_NAME))}"
    return shown(
        task.kind.worded(task, item, label) if isinstance(task.kind, Editable) else label, _LONGEST_LABEL
    )


def _given(entry: Entry, worker: int) -> Cell:
    task, layout = entry.view.task, entry.view.task.layout
    own = np.arange(*layout.offsets[entry.item : entry.item + 2])
    values = dict.fromkeys(task.label[own[layout.members[layout.worker[own]] == worker]].tolist())
    return Cell(joined([brief(task, entry.item, text_of(task.values[value])) for value in values]))
