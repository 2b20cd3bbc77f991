"""Carry workers' ability between tasks that no one model fits together, such as classes and spans.

Each task is first fitted without those others. If any has something to learn, the job is fitted again.
"""

from dataclasses import replace

from crowdweave.core.kind import Structured
from crowdweave.core.labels import Task, with_tasks
from crowdweave.core.questions import Structure
from crowdweave.core.record import SkillRecord
from crowdweave.core.values import text_of
from crowdweave.core.votes import Ratings, Votes
from crowdweave.pipeline.job import Stage
from crowdweave.pipeline.outcome import Outcome
from crowdweave.quality.assessment import Assessment
from crowdweave.quality.reputation import Pools, as_ratings, as_votes


class CarryAbility(Stage):
    def after(self, outcome: Outcome) -> Outcome:
        labels, run = outcome.labels, outcome.run
        sorts = [*(task.kind.asks for task in labels.tasks), *(record.asks for record in run.skills)]
        lenders = [asks for asks in dict.fromkeys(sorts) if issubclass(asks, Structure)]
        is_alone = len(sorts) == 1 or (len({*sorts}) == 1 and not _is_fitted_apart(labels.tasks[0]))
        if is_alone or not (lenders and outcome.model.uses_history):
            return outcome
        now = [*map(_record, outcome.assessments)]
        pools = Pools(now, run.skills, len(labels.workers))
        tasks = [
            replace(task, reputation=pools.reputation(record, _is_fitted_apart(task)))
            if isinstance(task.kind, Structured)
            else task
            for task, record in zip(labels.tasks, now, strict=True)
        ]
        asked = {task.kind.asks for task in tasks}
        lent = {asks.holds: own for asks in lenders if (own := pools.by_sort[asks]).any()}
        if not (lent and asked & {Votes, Ratings}) and all(task.reputation is None for task in tasks):
            return outcome
        run = replace(
            run,
            records=[*run.records, *map(as_votes, lent, lent.values())],
            number_records=[*run.number_records, *map(as_ratings, lent, lent.values())],
        )
        return outcome.refitted(with_tasks(labels, tasks), run)


def _is_fitted_apart(task: Task) -> bool:
    return isinstance(task.kind, Structured) and not task.kind.pools_workers


def _record(measured: Assessment) -> SkillRecord:
    task, (accuracy, _, _, seen) = measured.task, measured.skill
    return SkillRecord(text_of(task.name), task.kind.asks, task.layout.members, accuracy, seen)
