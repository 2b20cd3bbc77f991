"""Workers in lists: their order, their names, and one row for each across the tasks."""

from collections.abc import Callable

import numpy as np
import polars as pl

from crowdweave.core.errors import counted
from crowdweave.numerics.arrays import Ints
from crowdweave.quality.workers import VERDICTS
from crowdweave.report.data import URGENCY, ReportData
from crowdweave.report.standings import TONES
from crowdweave.report.task_view import TaskView
from crowdweave.view.page import Cell, Column, Said, Table, figure
from crowdweave.view.words import isolated, joined

Link = Callable[[int], str | None]
"""Gives the address that a worker's name leads to, from their code."""
_MOST_TASKS_NAMED = 5


def worst_first(data: ReportData, seats: pl.DataFrame) -> pl.DataFrame:
    """Sort some rows of `data.workers` by verdict, and then by the lowest score for its task."""
    worker, level, lead, task = (seats[name].to_numpy() for name in ("worker", "level", "lead", "task"))
    return seats[np.lexsort((task, data.ranks[worker], lead, URGENCY[level]))]


def worker_cell(data: ReportData, worker: int, link: Link | None = None) -> Cell:
    return Cell(data.names[worker], whole=data.whole_names[worker], link=(link and link(worker)) or "")


def task_cell(data: ReportData, view: TaskView) -> Cell:
    return Cell(view.name, whole=view.name) if len(data.views) > 1 else Cell()


def verdict_cell(level: int) -> Cell:
    return Cell(VERDICTS[level].capitalize(), int(URGENCY[level]), tone=TONES[level])


def roster_table(data: ReportData, workers: Ints, link: Link) -> Table:
    """Give each of these workers one row, however many tasks they worked on."""
    seats = worst_first(data, data.workers.filter(pl.col("worker").is_in(workers.tolist())))
    tasks: dict[int, dict[int, list[str]]] = {worker: {} for worker in workers.tolist()}
    for worker, level, task in seats.select("worker", "level", "task").rows():
        tasks[worker].setdefault(level, []).append(isolated(data.views[task].name))
    rows = [
        [
            worker_cell(data, worker, link),
            verdict_cell(data.levels[worker]),
            figure(data.n_labels[worker], note=f"in {counted(sum(map(len, own.values())), 'task')}"),
            figure(100 * data.leads[worker], "{:+z.0f} points".format),
            Cell(said=[_said(level, names) for level, names in own.items()]),
        ]
        for worker, own in tasks.items()
    ]
    columns = [Column("Worker"), Column("Gravest verdict"), Column("Labels", "number")]
    columns += [Column("Against the middle", "number"), Column("By task", "prose")]
    caption = (
        "The worst come first. Points are hundredths of a score, above or below each task's middle worker, "
        "averaged over their labels."
    )
    return Table.of("Each worker, across tasks", caption, columns, rows)


def _said(level: int, tasks: list[str]) -> Said:
    return Said(VERDICTS[level].capitalize(), joined(tasks, _MOST_TASKS_NAMED))
