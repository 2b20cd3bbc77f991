"""What whole tasks come to, such as a leaderboard. It leads the first screen, and has the first section."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

from crowdweave.core.errors import counted
from crowdweave.report.capabilities import Concluding
from crowdweave.report.data import ReportData
from crowdweave.report.task_view import TaskView
from crowdweave.report.tasks import named
from crowdweave.view.charts import Chart
from crowdweave.view.page import Section, Stat
from crowdweave.view.words import quoted, shown

ANCHOR = "conclusions"
_MOST_STATS = 4


def concluding_headline(data: ReportData) -> str:
    """Give nothing unless every task has a conclusion that can be trusted."""
    conclusions = [view.conclusion for view in data.views if view.conclusion and view.is_trusted]
    if len(conclusions) < len(data.views):
        return ""
    if len(conclusions) == 1:
        return conclusions[0].headline
    return f"{counted(len(conclusions), _kind(data.views[0]).heading.lower())}, one for each task"


def concluding_stats(data: ReportData) -> Iterator[Stat]:
    """With many tasks, no few would stand for them."""
    views = [view for view in data.views if view.is_trusted and view.conclusion]
    for view in views if len(views) <= _MOST_STATS else ():
        if view.conclusion:
            where = f" in {quoted(shown(view.name, 32))}" if len(data.views) > 1 else ""
            yield view.conclusion.stat._replace(title=view.conclusion.stat.title + where)


def conclusions_section(data: ReportData, detailed: Sequence[TaskView]) -> Iterator[Section]:
    if not (views := [view for view in detailed if view.conclusion]):
        return
    parts, heading = [_part(view) for view in views], _kind(views[0]).heading
    if len(data.views) == 1:
        yield replace(parts[0], anchor=ANCHOR, title=heading)
    else:
        yield Section(ANCHOR, heading + "s" * (len(parts) > 1), "Open a task to see its own.", parts=parts)


def _part(view: TaskView) -> Section:
    lede, blocks = _kind(view).grounds(view)
    if view.fit.distrust is not None:
        lede = f"Do not rely on it: the task {view.fit.distrust.reason} {lede}"
    blocks = [named([own], view)[0] if isinstance(own, Chart) else own for own in blocks]
    return Section(f"{ANCHOR}-{view.task.layout.task + 1}", view.name, lede, blocks)


def _kind(view: TaskView) -> Concluding:
    return cast(Concluding, view.task.kind)
