"""An outcome as the summary, the report and `acceptance` see it."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from crowdweave.core.fit import HeldOut, TaskFit
from crowdweave.core.labels import Task
from crowdweave.core.total import Total
from crowdweave.pipeline.outcome import Outcome
from crowdweave.report.aliases import aliases_of, key_of
from crowdweave.report.data import ReportData
from crowdweave.report.task_view import TaskView

# What is shown of every task. On a cluster, asking for these at once lets all the tasks share their trips.
_ALWAYS_SHOWN = "counts", "sizes", "accepted", "on_gold", "usual_range"


def views_of(outcome: Outcome, held_out: Sequence[HeldOut | None], error_rate: float) -> list[TaskView]:
    def view_of(task: Task, fit: TaskFit[Any], total: Total) -> TaskView:
        view = TaskView(task, fit, total, error_rate, outcome.model.gives_shares, held_out[task.layout.task])
        for name in *_ALWAYS_SHOWN, *["gold_looks_random"] * bool(view.held_out):
            getattr(view, name)
        return view

    return outcome.each(view_of)


def report_data(
    outcome: Outcome, views: Sequence[TaskView], workers: Callable[[], pl.DataFrame], anonymise: bool
) -> ReportData:
    labels, aliases = outcome.labels, None
    if anonymise:
        aliases = aliases_of(labels.workers, outcome.by_block(lambda block: key_of(block.labels)))
    about = outcome.model, outcome.warnings, outcome.details
    return ReportData(labels, views, *about, workers, aliases, outcome.blocks.together)
