"""The further tables behind the verdicts."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from crowdweave.core.fit import Columns
from crowdweave.core.kind import SingleChoice
from crowdweave.core.labels import Task
from crowdweave.pipeline.outcome import Outcome
from crowdweave.pipeline.tables import decoded
from crowdweave.quality.assessment import Assessment
from crowdweave.quality.confused_classes import confused_classes
from crowdweave.quality.shift import shifts_of
from crowdweave.quality.stated import stated_comparisons


def worker_checks(outcome: Outcome) -> dict[str, Callable[[Outcome], pl.DataFrame]]:
    """The tables that suit the outcome's tasks, by name. Each is built from the opened outcome."""
    tables: dict[str, Callable[[Outcome], pl.DataFrame]] = {"comparisons": _comparisons}
    if _classed(outcome):
        tables["confusions"] = lambda own: _of_classes(own, lambda measured: measured.confusions)
        tables["shared_errors"] = lambda own: _of_classes(own, lambda measured: measured.shared_errors)
        tables["confused_classes"] = _confused_classes
    return tables


def _classed(outcome: Outcome) -> list[Task]:
    # A skeleton does not show which tasks have labels.
    tasks = (task for task in outcome.labels.tasks if task.layout.n_labels or not outcome.blocks.is_at_hand)
    return [task for task in tasks if isinstance(task.kind, SingleChoice) and len(task.values) > 1]


def _comparisons(outcome: Outcome) -> pl.DataFrame:
    measured = outcome.assessments
    pairs = zip(measured, shifts_of([own.clues for own in measured]), strict=True)
    parts = outcome.blocks.together([partial(stated_comparisons, *own) for own in pairs])
    return _stacked(outcome, outcome.labels.tasks, parts)


def _of_classes(outcome: Outcome, part: Callable[[Assessment], Columns | None]) -> pl.DataFrame:
    return _stacked(outcome, outcome.labels.tasks, [*map(part, outcome.assessments)])


def _confused_classes(outcome: Outcome) -> pl.DataFrame:
    tasks, totals = _classed(outcome), outcome.totals
    parts = outcome.blocks.together([partial(confused_classes, totals[task.layout.task]) for task in tasks])
    codes = [{own.name: own.to_numpy() for own in part.drop("item", "text")} for part in parts]
    examples = pl.concat(part.select("item", pl.col("text").replace("", None)) for part in parts)
    return _stacked(outcome, tasks, codes).hstack(examples)


def _stacked(outcome: Outcome, tasks: Sequence[Task], parts: Sequence[Columns | None]) -> pl.DataFrame:
    """Decode the tasks' tables, whose workers are numbered within their task."""
    own = [_numbered(task, part) for task, part in zip(tasks, parts, strict=True) if part]
    if not own:
        return outcome.labels.task_names.clear().to_frame("task")
    return decoded(outcome.labels, {name: np.concatenate([part[name] for part in own]) for name in own[0]})


def _numbered(task: Task, part: Columns) -> Columns:
    workers = {name: task.layout.members[part[name]] for name in part.keys() & {"worker", "other_worker"}}
    return {"task": np.full(len(next(iter(part.values()))), task.layout.task), **part, **workers}
