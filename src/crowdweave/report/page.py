"""The whole report, put together."""

from importlib.metadata import version

from crowdweave.core.watching import step
from crowdweave.report.across import across_section
from crowdweave.report.conclusions import conclusions_section
from crowdweave.report.data import ReportData
from crowdweave.report.html import render, render_card
from crowdweave.report.methods import methods_section
from crowdweave.report.overview import overview
from crowdweave.report.plan import plan_section, prospects_of
from crowdweave.report.steps import next_steps
from crowdweave.report.tasks import by_need, tasks_section
from crowdweave.report.workers import workers_section
from crowdweave.view.page import Page, Section, Table

MOST_DETAILED = 20


@step("Making the report")
def html_of(data: ReportData) -> str:
    return render(page_of(data))


def card_of(data: ReportData) -> str:
    return render_card(overview(data), ["answers", "workers", "tasks", "figures()", 'report("report.html")'])


def page_of(data: ReportData, most_detailed: int | None = MOST_DETAILED) -> Page:
    data.each(data.views, lambda view: view.assessment)  # On a cluster, in one go.
    _ = data.workers
    chosen = {*by_need(data)[:most_detailed]}
    detailed = [view for view in data.views if view in chosen]
    prospects, release = prospects_of(data, detailed), version("crowdweave")
    tasks = tasks_section(data, detailed)
    sections = [
        *conclusions_section(data, detailed),
        tasks,
        workers_section(data),
        *across_section(data, detailed),
        *plan_section(prospects),
        methods_section(data, detailed, release),
    ]
    steps = next_steps(data, detailed, prospects.advised, _first_list(data, tasks))
    return Page(overview(data, steps), sections, release)


def _first_list(data: ReportData, tasks: Section) -> str:
    """Find the anchor of the neediest task's items to review, if any task lists some."""
    blocks = (block for part in (tasks, *tasks.parts) for block in part.blocks)
    listed = {block.anchor for block in blocks if isinstance(block, Table) and block.steps}
    return next((own for own in map(data.review_anchor, by_need(data)) if own in listed), "")
