"""From tasks to the questions that a model fits, and from their fits back to the tasks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple, cast

import numpy as np

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.fit import Columns, TaskFit
from crowdweave.core.labels import Labels, Task
from crowdweave.core.questions import Question, Structure
from crowdweave.engine.run import Run
from crowdweave.kinds.registry import usual_kind
from crowdweave.models.base import Model
from crowdweave.models.dispatch import FITTERS
from crowdweave.models.registry import name_of

Asked = Sequence[Sequence[Question]]
"""Each task's questions. To a model each is a task, and one with a tag is numbered after the real ones."""
Details = Mapping[str, Sequence[Callable[[], Columns]]]
"""The parts of each further table."""


class Replies(NamedTuple):
    fits: Mapping[int, TaskFit[Any]]
    """By the question's number."""
    details: Details


def ask(labels: Labels) -> Asked:
    numbers = count(len(labels.tasks))
    asked = ([_informed(own, task) for own in task.without_gold_labels().questions] for task in labels.tasks)
    return [[own if own.tag is None else replace(own, task=next(numbers)) for own in each] for each in asked]


def _informed(question: Question, task: Task) -> Question:
    is_known = isinstance(question, Structure) and task.reputation is not None
    return replace(cast(Structure, question), reputation=task.reputation) if is_known else question


def fit_questions(asked: Asked, model: Model, run: Run) -> Replies:
    """Fit all the questions of one type together, so that they can share their workers."""
    fits, details = dict[int, TaskFit[Any]](), dict[str, list[Callable[[], Columns]]]()
    for asks in model.accepts:
        mine = [(task, own) for task, each in enumerate(asked) for own in each if isinstance(own, asks)]
        fit = FITTERS[asks](model, [own for _, own in mine], run)
        fits.update(zip((own.task for _, own in mine), fit.tasks, strict=True))
        owners = {own.task: (task, own.tag or "") for task, own in mine}
        for name, build in fit.details.items():
            has_tags = any(tag for _, tag in owners.values())
            details.setdefault(name, []).append(partial(_with_tags, build, owners) if has_tags else build)
    return Replies(fits, details)


def joined(labels: Labels, asked: Asked, fits: Mapping[int, TaskFit[Any]]) -> tuple[TaskFit[Any], ...]:
    pairs = zip(labels.tasks, asked, strict=True)
    return tuple(task.kind.join(task, [fits[own.task] for own in questions]) for task, questions in pairs)


def refuse_unsuited(labels: Labels, model: Model) -> None:
    if tasks := [task for task in labels.tasks if task.kind.asks not in model.accepts]:
        takes, kind = model.accepts[0].holds, usual_kind(model.accepts[0]).name
        raise CrowdweaveError(
            f"The model {name_of(model)} takes {takes}, but {listed(task.name for task in tasks)} holds "
            f"{tasks[0].kind.asks.holds}. Use the model auto, or if they are {takes}, say kind={kind!r} "
            f"(--kind {kind})."
        )


def _with_tags(build: Callable[[], Columns], owners: Mapping[int, tuple[int, str]]) -> Columns:
    """Turn each column of questions' numbers into a task and a tag."""
    tasks, tags = map(np.array, zip(*(owners.get(n, (0, "")) for n in range(max(owners) + 1)), strict=True))
    columns = {}
    for name, values in build().items():
        columns[name] = values
        if name in ("task", "other_task"):
            columns[name], columns[name.replace("task", "tag")] = tasks[values], tags[values]
    return columns
