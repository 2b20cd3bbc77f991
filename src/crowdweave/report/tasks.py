"""The section on tasks: a table of them all, and a part for each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.report.agreement import agreement_chart, agreement_in_words
from crowdweave.report.capabilities import Charted
from crowdweave.report.confidence import confidence_charts
from crowdweave.report.data import ReportData
from crowdweave.report.items import review_table
from crowdweave.report.reading import fitness_of, flaw_in, right_only_if, strictness
from crowdweave.report.standings import standing_charts
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import Chart
from crowdweave.view.page import Cell, Column, Section, Table, figure
from crowdweave.view.words import fixed, number, percent, roughly

MOST_LISTED = 500
_ITEMS_IN_ALL, _FEWEST_ITEMS, _MOST_ITEMS = 500, 20, 200


def by_need(data: ReportData) -> list[TaskView]:
    """Those that cannot be trusted first, then the most expected errors, and then the most items."""
    return sorted(data.views, key=lambda s: (s.is_trusted, -round(s.expected_wrong, 6), -s.n_open))


def tasks_section(data: ReportData, detailed: Sequence[TaskView]) -> Section:
    most_items = min(max(_ITEMS_IN_ALL // len(detailed), _FEWEST_ITEMS), _MOST_ITEMS)
    parts = data.each(detailed, lambda view: _part(data, view, most_items))
    if len(data.views) == 1:
        return replace(parts[0], title="Answers")
    lede = "Open a task for its charts and the items to review."
    if len(detailed) < len(data.views):
        lede += (
            f" Those are given for the {len(detailed)} of {len(data.views):,} tasks most in need of a look."
        )
    return Section("tasks", "Tasks", lede, [_table(data, detailed)], parts)


def _part(data: ReportData, view: TaskView, most_items: int) -> Section:
    workers = [*standing_charts(data, view)] if len(data.views) > 1 else []
    charts, tables = list[Chart](), list[Table]()
    if isinstance(kind := view.task.kind, Charted):
        charts, tables = [*kind.charts(view)], [*kind.tables(data, view, most_items)]
    if view.has_confidence:
        charts = [*confidence_charts(view), *agreement_chart(view), *workers, *charts]
        tables += review_table(data, view, most_items)
    else:
        charts += workers
    return Section(data.anchor(view), view.name, _lede(view), [*named(charts, view), *tables])


def named(charts: Sequence[Chart], view: TaskView) -> list[Chart]:
    return [replace(chart, name=f"{view.task.name}/{chart.name}") for chart in charts]


def _lede(view: TaskView) -> str:
    lede = f"{counted(view.n_items, 'item')} and {counted(view.n_labels, 'label')}"
    if view.fit.distrust is not None:
        return f"{lede}. Accept no answer unseen: the task {view.fit.distrust.reason}"
    if not view.has_confidence:
        own = fitness_of(view)
        fitness = f" The answers {own.verdict}. {own.grounds}".rstrip() if own else ""
        return f"{lede}.{fitness} {agreement_in_words(view)}".strip()
    if not view.n_open:
        return f"{lede}."
    lede += f": {roughly(view.expected_wrong)} expected to {flaw_in([view])}, {view.n_to_review:,} to review."
    return f"{lede} {strictness([view])}".strip()


def _table(data: ReportData, detailed: Sequence[TaskView]) -> Table:
    listed, rows = {*by_need(data)[:MOST_LISTED]}, []
    is_mixed = len({view.task.kind for view in data.views}) > 1
    for view in (view for view in data.views if view in listed):
        check, is_detailed = view.gold_check, view in detailed
        share = view.expected_wrong / view.n_open if view.has_forecast else np.nan
        to_list = f"#{data.review_anchor(view)}" if is_detailed and view.n_to_review else ""
        rows.append(
            [
                Cell(view.name, link=(f"#{data.anchor(view)}" if is_detailed else ""), whole=view.name),
                Cell(view.task.kind.noun if is_mixed else ""),
                figure(view.n_items),
                figure(view.n_labels / max(view.n_items, 1), number),
                figure(share, lambda value: percent(value, 1)) if view.is_trusted else Cell("Unknown"),
                figure(view.n_to_review if view.n_ranked else np.nan)._replace(link=to_list),
                figure(view.margin, lambda v: f"±{number(v)}"),
                figure(view.agreement["krippendorff_alpha"].value if is_detailed else np.nan, fixed),
                figure(check.right.mean() if check else np.nan, lambda value: percent(value, 1)),
                figure(check.vote_right.mean() if check else np.nan, lambda value: percent(value, 1)),
                *(figure(miss, number) for miss in view.gold_misses or (np.nan, np.nan)),
            ]
        )
    names = "Items", "Labels an item", "Expected wrong", "To review", "Margin", "Agreement"
    figures = [
        Column(name, "number") for name in (*names, "Right on gold", "The vote", "Off gold by", "The mean")
    ]
    caption = "Agreement is Krippendorff's alpha: 0 is chance, and 0.8 is usually called reliable."
    caption = f"{caption} {right_only_if(data.views)}".strip()
    cut = f"Listed are the {len(rows):,} tasks most in need of a look." * (len(rows) < len(data.views))
    table = Table.of(
        "At a glance", f"{caption} {cut}".strip(), [Column("Task"), Column("Kind"), *figures], rows
    )
    return replace(table, unlisted=cut and f"{cut} The table of tasks (tasks.csv) has them all.")
