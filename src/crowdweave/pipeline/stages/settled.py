"""Settled answers: a reviewer's decisions, which fix their own items and tell of no other.

They are picked because the labels were in doubt. A model that learned from them, or was scored on them, would
take every worker for a guesser.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from crowdweave.core.errors import listed
from crowdweave.core.fit import HeldOut, TaskFit
from crowdweave.core.labels import Task, with_tasks
from crowdweave.pipeline.job import Job, Stage
from crowdweave.pipeline.outcome import Outcome
from crowdweave.quality.gold import looks_like_disputes


class SetAsideDisputes(Stage):
    def before(self, job: Job) -> Job:
        """Take gold that is plainly settled disputes as such."""
        tasks = job.labels.tasks
        disputed = {t.layout.task: t.name for t in tasks if looks_like_disputes(t, job.blocks.total(t))}
        if not disputed:
            return job
        warning = (
            f"Workers disagree far more on the gold of {listed(disputed.values())} than on other items, so "
            "it is taken for settled disputes: it fixes its own items, and neither teaches nor scores. Give "
            "decisions as settled= (--settled), and keep gold= (--gold) for items drawn at random."
        )
        labels = with_tasks(job.labels, (_as_settled(task, None, disputed)[0] for task in tasks))
        blocks = job.blocks.map(_as_settled, disputed)
        return replace(job, labels=labels, blocks=blocks, warnings=(*job.warnings, warning))


@dataclass
class Settle(Stage):
    decisions: pl.DataFrame | None = None
    """Any `[task,] item, label` beyond those that the labels hold already."""

    def after(self, outcome: Outcome) -> Outcome:
        if self.decisions is not None:
            outcome = outcome.blocks.decided(outcome, self.decisions)
        fits = tuple(_fixed_fit(task, fit) for task, fit in outcome.fitted)
        return replace(outcome, fits=fits, blocks=outcome.blocks.map(_fixed))


def _as_settled(task: Task, answers: Any, disputed: Collection[int]) -> tuple[Task, Any]:
    if task.layout.task in disputed:
        task = replace(task.settling(task.has_gold), disputed_gold=task.gold)
    return task, answers


def _fixed(task: Task, answers: Any) -> tuple[Task, Any]:
    return task, answers if task.settled is None else task.kind.fix(replace(task, gold=task.settled), answers)


def _fixed_fit(task: Task, fit: TaskFit[Any]) -> TaskFit[Any]:
    """A decision that came after the fit may have taken the place of gold that was held out."""
    if (held := fit.held_out) is not None:
        stands = task.has_gold[held.items]
        held = HeldOut(held.items[stands], held.probabilities[stands]) if stands.any() else None
    return replace(fit, answers=_fixed(task, fit.answers)[1], held_out=held)
