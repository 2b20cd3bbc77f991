"""A few lines for a terminal."""

from collections.abc import Iterator

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.core.watching import step
from crowdweave.quality.acceptance import NO_CEILING, gold_error
from crowdweave.quality.workers import STOP, WATCH
from crowdweave.report.data import ReportData
from crowdweave.report.gold import error_on_gold
from crowdweave.report.reading import Strict, fitness_of, flaw_in, strictness
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import as_percent
from crowdweave.view.words import joined, number

_MOST_TASKS = 20


@step("Summing up")
def summary(data: ReportData, with_workers: bool = True) -> str:
    views = sorted(data.views, key=lambda view: view.is_trusted)
    lines = ["\n  ".join(_lines(data, view)) for view in views[:_MOST_TASKS]]
    if len(views) > _MOST_TASKS:
        lines.append(f"and {counted(len(views) - _MOST_TASKS, 'more task')}")
    n_checked = sum(view.accepted.n_accepted > 0 and view.on_gold is not None for view in views)
    if n_checked > 1 and (measured := gold_error(views)):
        lines.append(f"Over {n_checked:,} tasks with gold: {error_on_gold(measured, data.error_rate)}")
    if with_workers:
        lines += _workers(data)
    if any(view.is_trusted and view.n_open and not (view.on_gold or view.gold_misses) for view in views):
        lines.append(
            "Confidence is unchecked where no test on gold is shown, and the real error may be higher. "
            "About 50 gold answers (true answers for random items) would check it."
        )
    if any(view.has_forecast for view in views):
        lines.append(NO_CEILING)
    return "\n".join(lines)


def _lines(data: ReportData, view: TaskView) -> Iterator[str]:
    flaw = "wrong" if flaw_in([view]) == Strict.flaw else f"to {flaw_in([view])}"
    doubt = f", about {view.expected_wrong:,.0f} expected {flaw}" if view.has_forecast else ""
    if view.is_trusted and not np.isnan(view.margin):
        doubt = f", with a typical margin of {number(view.margin)}"
    items = counted(view.n_items, "item")
    yield f"{view.name}: {items}{doubt} (model {data.model_name}, {view.fit.ending.state})"
    if view.fit.distrust is not None:
        yield f"Accept no answer without a review. The task {view.fit.distrust.reason.removesuffix('.')}."
    if rule := strictness([view]):
        yield rule
    if fitness := fitness_of(view):
        yield f"The answers {fitness.verdict}. {fitness.advice}"
    if view.conclusion:
        yield from view.conclusion.lines
    if view.accepted.n_accepted:
        rate, least = as_percent(data.error_rate), view.accepted.confidence
        yield (
            f"{view.accepted.n_accepted:,} can be accepted at an expected error of {rate}: those with a "
            f"confidence of {least:.3f} or more."
        )
    if check := view.gold_check:
        yield (
            f"Tested on gold that was hidden from the model, {check.right.mean():.1%} of the answers are "
            f"right. The majority vote gets {check.vote_right.mean():.1%}."
        )
    if (measured := gold_error([view])) and (view.gold_check or measured.contradicts(data.error_rate)):
        yield error_on_gold(measured, data.error_rate)
    if view.gold_misses:
        yield (
            "Tested on gold that was hidden from the model, the answers are typically off by {} (RMSE). The "
            "plain mean is off by {}."
        ).format(*map(number, view.gold_misses))
    if n_copies := view.fit.facts.get("n_copies"):
        yield f"{n_copies:.0f} workers copy or echo one another, and count for less."


def _workers(data: ReportData) -> Iterator[str]:
    for level, advice in ((STOP, "Stop inviting"), (WATCH, "Watch")):
        if names := data.with_verdict(level):
            where = ", in one task or more" if len(data.views) > 1 else ""
            crowd = counted(len(data.levels), "worker")
            yield f"{advice} {len(names):,} of {crowd}{where}: {joined(names, 6)}"
