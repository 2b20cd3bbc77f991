"""The section on workers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.errors import counted
from crowdweave.numerics.arrays import Floats
from crowdweave.numerics.intervals import COVERAGE
from crowdweave.quality.workers import KEEP, STOP, TOO_FEW, VERDICTS, WATCH
from crowdweave.report.data import ReportData
from crowdweave.report.mistakes import mistakes_table
from crowdweave.report.roster import Link, roster_table, task_cell, verdict_cell, worker_cell, worst_first
from crowdweave.report.standings import TONES, TOO_WIDE, standing_charts
from crowdweave.report.task_view import TaskView
from crowdweave.report.tasks import named
from crowdweave.report.trends import Seat, Trend, trend_chart, trends_of
from crowdweave.view.charts import Axis, Chart, Mark, Plot, as_number, count_axis, score_axis, share_axis
from crowdweave.view.page import Cell, Column, Section, Table, figure
from crowdweave.view.words import fixed, joined, number, percent, quoted, shown

MOST_ROWS = 1000
_MOST_CONFUSIONS, _LONGEST_CLASS, _LONGEST_EVIDENCE = 2, 40, 700


def workers_section(data: ReportData) -> Section:
    ranked = worst_first(data, data.workers)
    listed = ranked.head(MOST_ROWS)
    records = trends_of(data, listed.select("task", "worker").rows())
    charts = [*_crowd(data, ranked), *trend_chart(data, records)]
    if len(data.views) == 1:
        charts = [*named([*standing_charts(data, data.views[0])], data.views[0]), *charts]
    mistakes, links = mistakes_table(data, ranked)
    tables = [_cut(verdicts_table(data, listed, records, link=links.get), len(ranked), "verdicts")]
    if len(data.views) > 1:
        roster = roster_table(data, data.worst_first[:MOST_ROWS], links.get)
        tables.insert(0, _cut(roster, len(data.names), "workers"))
    return Section("workers", "Workers", verdicts_in_words(data), [*charts, *tables, *mistakes])


def _cut(table: Table, n_rows: int, noun: str) -> Table:
    """Say so if the table has fewer rows than these."""
    if len(table.rows) == n_rows:
        return table
    cut = f"Listed are {len(table.rows):,} of {n_rows:,} {noun}; the table of workers has them all."
    return replace(table, caption=f"{table.caption} {cut}", unlisted=cut)


def verdicts_in_words(data: ReportData) -> str:
    counts = np.bincount(data.levels, minlength=len(VERDICTS))
    phrases = {
        KEEP: "to keep",
        WATCH: "to watch",
        STOP: "to stop inviting",
        TOO_FEW: "with too few labels to tell",
    }
    found = joined([f"{counts[level]:,} {phrase}" for level, phrase in phrases.items() if counts[level]])
    gravest = ", by their gravest verdict in any task" if len(data.views) > 1 else ""
    lede = (
        f"Of {counted(len(data.levels), 'worker')}{gravest}: {found}. Each is measured against gold and the "
        "other workers, never against their own vote. No verdict is a reason to withhold pay."
    )
    if n_noise := sum(not view.assessment.trusts_agreement for view in data.views):
        where = f"In {counted(n_noise, 'task')} they" if len(data.views) > 1 else "They"
        lede += f" {where} agree no more than chance explains, so only gold can tell anything."
    return lede


def _crowd(data: ReportData, ranked: pl.DataFrame) -> Iterator[Chart]:
    is_share = np.array([not view.is_correlated for view in data.views])
    rated = ranked.filter(is_share[ranked["task"].to_numpy()] == is_share.any()).drop_nulls("accuracy")
    if len(rated) < 5:
        return
    drawn, marks = rated.gather_every(-(-len(rated) // MOST_ROWS)), []
    x_axis, x = _workload(drawn["n_labels"].to_numpy())
    y, levels = drawn["accuracy"].to_numpy(), drawn["level"].to_numpy()
    for level in (TOO_FEW, KEEP, WATCH, STOP):
        own = levels == level
        tips = [data.names[worker] for worker in drawn["worker"].filter(own)]
        marks.append(Mark("dots", x[own], y[own], TONES[level], VERDICTS[level].capitalize(), tips=tips))
    y_axis = share_axis("Right") if is_share.any() else score_axis("Correlation", y.min())
    flagged = np.average(ranked["level"].to_numpy() >= WATCH, weights=ranked["n_labels"].to_numpy())
    caption = f"Work that needs attention makes up {percent(flagged)} of the labels. " if flagged else ""
    caption += "A mark is one worker" + (" in one task" if len(data.views) > 1 else "")
    caption += f"; {len(drawn):,} of {len(rated):,} are drawn." if len(drawn) < len(rated) else "."
    yield Chart("crowd", "Who did the work, and how well", caption, Plot(x_axis, y_axis, marks))


def _workload(n_labels: Floats) -> tuple[Axis, Floats]:
    """An axis and each worker's place on it. It is logarithmic where some did far more than others."""
    if n_labels.max() < 20 * n_labels.min():
        return count_axis("Labels given", n_labels.max()), n_labels
    places = np.log10(n_labels)
    fewest, most = int(places.min()), int(np.ceil(places.max()))
    ticks = [(power, as_number(10**power)) for power in range(fewest, most + 1)]
    return Axis("Labels given", fewest, most, ticks), places


def verdicts_table(data: ReportData, seats: pl.DataFrame, records: Mapping[Seat, Trend], link: Link) -> Table:
    """Show some rows of `data.workers`, with their evidence."""
    own = _own_figures(data)
    rows = [
        [
            worker_cell(data, row["worker"], link),
            *_row(data, row, own, records.get((row["task"], row["worker"]))),
        ]
        for row in seats.to_dicts()
    ]
    kinds = {not view.is_correlated for view in data.views}
    score = " or ".join(
        (["right"] if True in kinds else []) + (["correlation"] if False in kinds else [])
    ).capitalize()
    columns = [
        *map(Column, ("Worker", "Task", "Verdict")),
        Column("Labels", "number"),
        Column(score),
        *(Column(name, "number") for name in ("Lean", "Scatter")),
        *(Column(title, "number") for _, title, _ in own),
        Column("Over time"),
        Column("Evidence", "prose"),
    ]
    caption = f"The worst come first. A line spans the score's {COVERAGE:.0%} interval."
    return Table.of("Verdicts and their evidence", caption, columns, rows)


def _own_figures(data: ReportData) -> list[tuple[str, str, str]]:
    return list(dict.fromkeys(own for view in data.views for own in view.task.kind.skill.figures))


def _row(
    data: ReportData, row: dict[str, Any], own: Sequence[tuple[str, str, str]], record: Trend | None
) -> list[Cell]:
    view, level = data.views[row["task"]], row["level"]
    text, score, trend = fixed if view.is_correlated else percent, Cell(), Cell()
    if row["accuracy"] is not None and row["high"] - row["low"] < TOO_WIDE:
        value, low, high = (max(row[name], 0) for name in ("accuracy", "low", "high"))
        score = figure(row["accuracy"], text)._replace(tone=TONES[level], interval=(value, low, high))
        score = score._replace(note=f"{text(row['low'])} to {text(row['high'])}")
    if record:
        first, last = record.accuracy[[0, -1]]
        trend = figure(last - first, lambda _: "", f"{text(first)} to {text(last)}")
        trend = trend._replace(trend=record.accuracy.clip(0).tolist())
    bias, noise = (np.nan if row.get(name) is None else row[name] for name in ("bias", "noise"))
    return [
        task_cell(data, view),
        verdict_cell(level),
        figure(row["n_labels"]),
        score,
        figure(bias, lambda value: number(float(f"{value:.2g}"), "+")),
        figure(noise, lambda value: f"±{number(float(f'{value:.2g}'))}"),
        *(Cell() if row.get(name) is None else figure(row[name], form.format) for name, _, form in own),
        trend,
        Cell(shown(row["evidence"], _LONGEST_EVIDENCE), note=_confusions(view, row["worker"])),
    ]


def _confusions(view: TaskView, worker: int) -> str:
    if (found := view.assessment.confusions) is None:
        return ""
    seat = np.searchsorted(view.task.layout.members, worker)
    first, last = np.searchsorted(found["worker"], [seat, seat + 1])

    def name(column: str, row: int) -> str:
        return quoted(shown(view.class_name(found[column][row]), _LONGEST_CLASS))

    slips = [
        f"{name('label', row)} for {name('truth', row)} "
        f"(about {found['count'][row]:,.0f} of {found['out_of'][row]:,.0f})"
        for row in range(first, min(last, first + _MOST_CONFUSIONS))
        if found["count"][row] > 1
    ]
    return f"Mix-ups: said {' and '.join(slips)}." if slips else ""
