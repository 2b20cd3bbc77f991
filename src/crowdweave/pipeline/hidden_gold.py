"""Fit a job with some of its gold hidden, and hold the answers against that gold."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl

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


def _changed(task: Task, answers: Any, change: Callable[..., Task], *arguments: Any) -> tuple[Task, Any]:
    return change(task, *arguments), answers


def _with_gold(task: Task, ids: pl.Series, gold: pl.Series) -> Task:
    return replace(task, gold=pick(gold, places(task.items, ids)))
