"""The list of workers, and the page of one."""

import polars as pl
from flask import abort, render_template, request

from crowdweave.core.errors import counted, unknown
from crowdweave.quality.verdicts import WATCH
from crowdweave.quality.workers import VERDICTS
from crowdweave.report.data import ReportData
from crowdweave.report.mistakes import mistake_cells, mistake_columns
from crowdweave.report.roster import verdict_cell
from crowdweave.view.page import Table
from crowdweave.view.words import joined, quoted, shown_id
from crowdweave.web.lookup.index import Index
from crowdweave.web.lookup.item_cells import address_of
from crowdweave.web.lookup.mistakes import MistakeBook
from crowdweave.web.lookup.paging import Paging
from crowdweave.web.lookup.roster import Roster
from crowdweave.web.lookup.shelf import consulting, current_shelf

_MISTAKES_A_PAGE, _MOST_TASKS = 20, 100


def workers() -> str:
    index, roster, _ = current_shelf()
    task, verdict = (request.args.get(name, "") for name in ("task", "verdict"))
    for name, value, known in ("task", task, index.task_places), ("verdict", verdict, VERDICTS):
        if value and value not in known:
            raise unknown(name, value, known)
    place = index.task_places[task] if task else None
    listed = roster.listed(place, VERDICTS.index(verdict) if verdict else None)
    paging = Paging.asked(len(listed))
    return render_template(
        "lookup/workers.html",
        lede=roster.summary,
        table=roster.table(listed[paging.span].tolist(), place),
        paging=paging,
        tasks=list(index.task_places),
        task=task,
        verdicts=VERDICTS[::-1],
        verdict=verdict,
    )


def worker() -> str:
    index, roster, book = current_shelf()
    if (code := index.worker_codes.get(name := request.args.get("id", ""))) is None:
        abort(404, f"No such worker: nobody has the id {quoted(shown_id(name, 60))}.")
    with consulting() as catalogue:
        mistakes = book.of(code, catalogue)
    paging, level = Paging.asked(len(mistakes), _MISTAKES_A_PAGE), roster.data.levels[code]
    seats = roster.seats.filter(worker=code)
    return render_template(
        "lookup/worker.html",
        name=name,
        verdict=verdict_cell(level),
        lede=_lede(roster, seats, level),
        verdicts=roster.verdicts(seats.head(_MOST_TASKS)),
        trend=roster.trend(seats),
        mistakes=_mistakes_table(index, book, roster.data, mistakes[paging.span]),
        paging=paging,
        n_blind=int(catalogue.is_blind.sum()),
    )


def _lede(roster: Roster, seats: pl.DataFrame, level: int) -> str:
    labels = counted(int(seats["n_labels"].sum()), "label")
    if len(roster.data.views) == 1:
        return f"They gave {labels}."
    lede = f"They gave {labels} in {counted(len(seats), 'task')}."
    gravest = [quoted(roster.data.views[task].name) for task in seats.filter(level=level)["task"]]
    if level >= WATCH and len(gravest) < len(seats):
        lede += f" Their gravest verdict is in {joined(gravest)}."
    return lede + f" Listed are the {_MOST_TASKS} most pressing." * (len(seats) > _MOST_TASKS)


def _mistakes_table(index: Index, book: MistakeBook, data: ReportData, mistakes: pl.DataFrame) -> Table:
    """The report's table, with the item first."""
    rows = []
    for row, *facts in mistakes.rows():
        view, item = index.item_at(row)
        task, name, *rest = mistake_cells(
            data, view, view.task, item, book.one(view, item, *facts), 0, address_of(view, item)
        )
        rows.append([name, task, *rest])
    task_column, item_column, *columns = mistake_columns(data)
    return Table.of("Mistakes", "", [item_column, task_column, *columns], rows)
