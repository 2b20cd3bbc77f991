"""`aggregate(history=)`: start from the workers' records, and then hold their new work against them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.kind import Structured
from crowdweave.core.labels import Task, with_tasks
from crowdweave.core.votes import Votes
from crowdweave.history.drift import compare, with_drift
from crowdweave.history.recall import Recall, informed, recall
from crowdweave.models.registry import MODELS, name_of
from crowdweave.pipeline.job import Job, Stage
from crowdweave.pipeline.outcome import Outcome
from crowdweave.quality.assessment import assess


@dataclass
class UseHistory(Stage):
    path: Callable[[], Path]
    recalled: Recall = field(init=False)

    def before(self, job: Job) -> Job:
        if not any(model.uses_history for model in job.models):
            able = " and ".join(name for name, model in MODELS.items() if model.uses_history)
            raise CrowdweaveError(
                f"Only the models {able} can use a history, not {listed(map(name_of, job.models))}. "
                "Use one of them, or leave out history= (--history)."
            )
        self.recalled = recall(self.path(), job.labels, job.blocks)
        labels = with_tasks(job.labels, job.labels.tasks, *self.recalled.notes)
        return replace(job, labels=labels, run=informed(job.run, labels, self.recalled))

    def after(self, outcome: Outcome) -> Outcome:
        """Fit again without the records of those who fell, which would vouch for an account gone bad."""
        labels, recalled = outcome.labels, self.recalled
        if not outcome.model.uses_history or recalled.returning.is_empty():
            return outcome
        found = outcome.each(lambda *own: compare(assess(*own), labels.workers, recalled))
        drifts = zip(labels.tasks, found, strict=True)
        fallen = {int(worker) for task, own in drifts for worker in task.layout.members[own.drift.drifted]}
        if not fallen:
            return outcome
        stands = ~pl.col("code").is_in(fallen)
        past = [one._replace(summaries=one.summaries.filter(stands)) for one in recalled.past]
        note = f"set aside the record of {counted(len(fallen), 'worker')} whose accuracy has clearly fallen"
        run = informed(outcome.run, labels, recalled._replace(past=past))
        return outcome.refitted(with_tasks(labels, labels.tasks, note), run)

    def measure(self, outcome: Outcome) -> Outcome:
        said = list(outcome.warnings)
        if not outcome.model.uses_history:
            said.append(
                f"The model {name_of(outcome.model)} did best on the gold, and does not use the history."
            )
        elif self.recalled.past and (
            names := [t.name for t in outcome.labels.tasks if _is_alone(t, outcome)]
        ):
            said.append(
                f"The history has no bearing on the answers of {listed(names)}. Classes and numbers do not "
                "learn from each other. Any task needs items with two workers or with gold, in the "
                "history and for numbers in this batch too."
            )
        return with_drift(replace(outcome, warnings=tuple(said)), self.recalled)


def _is_alone(task: Task, outcome: Outcome) -> bool:
    if outcome.run.skills and isinstance(task.kind, Structured):
        return task.reputation is None and all(own.asks is not task.kind.asks for own in outcome.run.skills)
    if task.kind.asks is Votes:
        return not outcome.run.records
    return not outcome.run.number_records or outcome.fits[task.layout.task].record is None
