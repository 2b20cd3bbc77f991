"""Fit a job with some of its gold hidden, and hold the answers against that gold."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.excerpts import with_items
from crowdweave.core.kind import Classed
from crowdweave.core.labels import Labels, Task, with_tasks
from crowdweave.core.total import Total
from crowdweave.core.values import pick, places
from crowdweave.pipeline.outcome import Blocks


def changed(
    labels: Labels, blocks: Blocks, change: Callable[..., Task], *arguments: Any
) -> tuple[Labels, Blocks]:
    """Apply `change(task, *arguments)` to the job's own tasks, and to every block's."""
    tasks = (change(task, *arguments) for task in labels.tasks)
    return with_tasks(labels, tasks), blocks.map(_changed, change, *arguments)


def with_gold_back(blind: Total, task: Task) -> Total:
    """Give the blocks of a fit that did not see it the gold of `task`, which may be a skeleton."""
    return blind.map(_changed, _with_gold, task.items.filter(task.has_gold), task.gold.drop_nulls())


def told_of(blocks: Blocks, labels: Labels) -> Blocks:
    """Tell the blocks of the kinds, classes and gold that have been declared on the job's own labels."""
    if blocks.is_at_hand:
        return blocks
    return blocks.map(_changed, _like, [with_items(t, np.flatnonzero(t.has_gold)) for t in labels.tasks])


def _like(task: Task, declared: Sequence[Task]) -> Task:
    own = declared[task.layout.task]
    if isinstance(own.kind, Classed):
        task = replace(task, values=own.values, label=places(task.values, own.values)[task.label])
    return _with_gold(replace(task, kind=own.kind, kept_classes=own.classes), own.items, own.gold)


def _changed(task: Task, answers: Any, change: Callable[..., Task], *arguments: Any) -> tuple[Task, Any]:
    return change(task, *arguments), answers


def _with_gold(task: Task, ids: pl.Series, gold: pl.Series) -> Task:
    return replace(task, gold=pick(gold, places(task.items, ids)))
