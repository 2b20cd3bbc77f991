"""A few mistakes of each worker, for those who come first in the report."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.labels import Task
from crowdweave.core.values import as_cells, places
from crowdweave.quality.items import named_in
from crowdweave.quality.mistakes import Mistakes, mistakes_of
from crowdweave.report.capabilities import Drawn
from crowdweave.report.data import ReportData
from crowdweave.report.handing_back import LOOK_UP
from crowdweave.report.items import item_cells
from crowdweave.report.roster import task_cell, worker_cell
from crowdweave.report.task_view import TaskView
from crowdweave.view.page import Cell, Column, Table, figure
from crowdweave.view.words import number, percent, shown

_MOST_WORKERS, _MOST_WORKERS_DRAWN, _MOST_EACH = 100, 40, 3
_SOURCES = "gold", "a reviewer", "the other workers"


class _Listed(NamedTuple):
    place: int
    worker: int
    view: TaskView
    found: Mistakes
    row: int


def mistakes_table(data: ReportData, ranked: pl.DataFrame) -> tuple[list[Table], dict[int, str]]:
    """List the worst workers' mistakes, their worst tasks first. Also gives a link to each one's."""
    workers = data.worst_first[: _MOST_WORKERS_DRAWN if _has_drawings(data) else _MOST_WORKERS].tolist()
    rows, links = [], {}
    tasks = {worker: ranked.filter(worker=worker)["task"].to_list() for worker in workers}
    data.each([data.views[task] for task in {own[0] for own in tasks.values()}], _mistakes_in)
    listed = [
        _Listed(place, worker, *own)
        for place, worker in enumerate(workers, 1)
        for own in islice(_mistakes_by(data, worker, tasks[worker]), _MOST_EACH)
    ]
    views = list(dict.fromkeys(own.view for own in listed))
    cells = dict(zip(views, data.each(views, partial(_cells_in, data, listed)), strict=True))
    # An anchor has the worker's place, since their code would give an alias away.
    for place, worker, view, *_ in listed:
        name = worker_cell(data, worker)._replace(anchor="" if worker in links else f"mistakes-{place}")
        rows.append([name, *cells[view].pop(0)])
        links[worker] = f"#mistakes-{place}"
    whom = "worker" if len(workers) == len(data.names) else f"of the first {len(workers):,} workers"
    caption = (
        f"Up to {_MOST_EACH} for each {whom}, whose name above leads here. Confidence is the chance that the "
        "label is wrong. Where the answer is the other workers', look at the item before you pass it on."
    )
    unlisted = (
        f"Only mistakes of {len(links):,} of the {len(data.names):,} workers are listed here. The table of "
        f"mistakes (details/mistakes.csv) has more, and {LOOK_UP}."
    )
    table = Table.of("Their surest mistakes", caption, [Column("Worker"), *mistake_columns(data)], rows)
    return [replace(table, unlisted=unlisted)] if rows else [], links


def mistake_columns(data: ReportData) -> list[Column]:
    shown_as = Column("As labelled" if _has_drawings(data) else "Text", "prose")
    return [
        *map(Column, ("Task", "Item")),
        shown_as,
        *map(Column, ("Gave", "Answer")),
        Column("Confidence", "number"),
    ]


def mistake_cells(
    data: ReportData, view: TaskView, task: Task, item: int, found: Mistakes, row: int, link: str = ""
) -> list[Cell]:
    """Show one mistake under `mistake_columns`. `task` has its item, whose id leads to `link`."""
    source, (name, text) = f"by {_SOURCES[found.against[row]]}", item_cells(view, task, item)
    if isinstance(view.task.kind, Drawn):
        labels = pl.Series([found.answer[row], found.label[row]])
        said = (
            view.task.kind.draw(task, item, labels, [f"Answer, {source}", "Their label"]),
            Cell(),
            Cell(),
        )
    else:
        answer = _text(found.answer, row) if found.tolerance is None else number(found.answer[row])
        said = text, Cell(_text(found.label, row)), Cell(answer, note=source)
    return [task_cell(data, view), name._replace(link=link), *said, figure(found.confidence[row], percent)]


def _mistakes_in(view: TaskView) -> Mistakes | None:
    return mistakes_of(view.task, view.fit, total=view.total)


def _mistakes_by(
    data: ReportData, worker: int, tasks: Sequence[int]
) -> Iterator[tuple[TaskView, Mistakes, int]]:
    for view in (data.views[task] for task in tasks):
        if (found := _mistakes_in(view)) is not None:
            rows = np.flatnonzero(view.task.layout.members[found.worker] == worker).tolist()
            yield from ((view, found, row) for row in rows)


def _cells_in(data: ReportData, listed: Sequence[_Listed], view: TaskView) -> list[list[Cell]]:
    """Show those of the mistakes that are in this task."""
    mine = [own for own in listed if own.view is view]
    found, rows = mine[0].found, [own.row for own in mine]
    task = named_in(view.total, ids := found.ids.gather(rows))
    items = places(ids, task.items).tolist()
    return [mistake_cells(data, view, task, item, found, row) for item, row in zip(items, rows, strict=True)]


def _has_drawings(data: ReportData) -> bool:
    return any(isinstance(view.task.kind, Drawn) for view in data.views)


def _text(labels: pl.Series, row: int) -> str:
    return shown(as_cells(labels.slice(row, 1)).item())
