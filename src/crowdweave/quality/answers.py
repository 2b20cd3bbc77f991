"""Each item's answer, and why it may need a look."""

from typing import Any

import numpy as np

from crowdweave.core.fit import TaskFit
from crowdweave.core.kind import Decisions
from crowdweave.core.labels import Task
from crowdweave.core.values import MISSING, pick
from crowdweave.numerics.arrays import Bools, Ints

FLAGS = "no labels", "looks wrong", "tie", "one label", "overturned"


def answered(task: Task) -> Bools:
    known = np.asarray((task.layout.per_item > 0) | task.is_fixed)
    return known if task.from_features is None else known | task.from_features.predicted


def doubted(task: Task) -> Bools | bool:
    return False if task.from_features is None else task.from_features.doubted


def decide(task: Task, fit: TaskFit[Any]) -> Decisions:
    """Ask the task's kind for its decisions, and blank those on items that cannot be answered."""
    found, is_answered = task.kind.decide(task, fit.answers), answered(task)
    if is_answered.all():
        return found
    label = pick(found.label, np.where(is_answered, np.arange(len(is_answered)), MISSING))
    return found._replace(label=label, confidence=np.where(is_answered, found.confidence, np.nan))


def flags_of(task: Task, decisions: Decisions) -> Ints:
    """Give each item the first of `FLAGS` that holds, or MISSING. Gold needs no look."""
    per_item = task.layout.per_item
    reasons = per_item == 0, doubted(task), decisions.is_tie, per_item == 1, decisions.is_overturned
    first = np.select(np.broadcast_arrays(*reasons), list(range(len(FLAGS))), MISSING)
    first[task.is_fixed] = MISSING
    return first
