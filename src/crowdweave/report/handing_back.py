"""What a list of items to review says of itself: which items it lacks, and how to hand decisions back."""

from collections.abc import Iterator
from dataclasses import replace

from crowdweave.core.kind import Marked
from crowdweave.report.data import ReportData
from crowdweave.report.task_view import TaskView
from crowdweave.view.page import Step, Table

LOOK_UP = "“crowdweave review FILE” looks up any of them"


def as_part(view: TaskView, table: Table) -> Table:
    """Let a table of some of a task's items tell a search where the others are."""
    n_listed, n_items = len(table.rows), view.n_items
    unlisted = (
        f"Only {n_listed:,} of the task's {n_items:,} items are listed here. "
        f"The table of answers (answers.csv) has them all, and {LOOK_UP}."
    )
    return replace(table, unlisted=unlisted if n_listed < n_items else "")


def for_review(data: ReportData, view: TaskView, table: Table, n_to_review: int) -> Table:
    """Make a table of a task's items the one that "Review" leads to."""
    table = replace(as_part(view, table), anchor=data.review_anchor(view))
    if not n_to_review:
        return table
    n_others = sum(own.n_to_review for own in data.views if own is not view)
    others = f" The commands cover the other tasks' {n_others:,} too." if n_others else ""
    return replace(table, caption=table.caption + others, steps=[*_ways_back(view, n_to_review + n_others)])


def _ways_back(view: TaskView, budget: int) -> Iterator[Step]:
    text = "For FILE, give the labels as you did for this report. Each decision is saved as you go."
    yield Step("Decide them in your browser", text, command="crowdweave review FILE --no-target")
    # Nobody could type a set of marks into a cell.
    if not isinstance(view.task.kind, Marked):
        text = "Add a column “label” to sheet/plan.csv, fill it in, and save it as decisions.csv."
        command = f"crowdweave plan FILE --expert --budget {budget} -o sheet"
        yield Step("Or in a spreadsheet", text, command=command)
    text = "For DECISIONS, give your sheet, or the review's file, which ends in .review.db."
    command = "crowdweave aggregate FILE --settled DECISIONS -o results"
    yield Step("Then hand the decisions back", text, command=command)
