"""A bounded sample of a task's items, which is the same however they lie in blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.labels import Task, Total
from crowdweave.core.values import as_text, factorise
from crowdweave.numerics.arrays import Floats, Ints, compact, offsets_of, runs

Appeal = Callable[[Task], Floats]
"""By item: how much likelier than others it is to be drawn. It never is at 0."""


def sample_of(total: Total, most_labels: int, appeal: Appeal | None = None) -> Task:
    """Draw whole items by a hash of their ids, until they have this many labels. A smaller task comes whole.

    The sample has labels and gold, but no inputs or times. It lacks the labels that are themselves gold.
    """
    drawn: _Draw = total(_drawn, most_labels, appeal)
    return drawn.task


@dataclass(frozen=True)
class _Draw:
    task: Task
    most_labels: int
    appeal: Appeal | None

    def __add__(self, other: "_Draw") -> "_Draw":
        both = _joined([self.task, other.task])
        return _drawn(
            _with_items(both, both.items.arg_sort().to_numpy()), None, self.most_labels, self.appeal
        )


def _drawn(task: Task, answers: Any, most_labels: int, appeal: Appeal | None) -> _Draw:
    task = task.without_gold_labels()
    per_item = task.layout.per_item
    odds = (per_item > 0) * (appeal(task) if appeal else 1.0)
    items = np.flatnonzero(odds)
    if per_item[items].sum() > most_labels:
        lot = as_text(task.items.gather(items)).hash().to_numpy() / odds[items]
        items = items[np.argsort(lot, kind="stable")]
        items = np.sort(items[offsets_of(per_item[items])[:-1] < most_labels])
    return _Draw(_with_items(task, items), most_labels, appeal)


def _with_items(task: Task, items: Ints) -> Task:
    layout = task.layout
    rows = runs(layout.offsets[items], layout.per_item[items])[1]
    used, label = compact(task.label[rows], len(task.values))
    return Task(
        name=task.name,
        kind=task.kind,
        kind_is_guessed=task.kind_is_guessed,
        items=task.items.gather(items),
        values=task.values.gather(used),
        layout=replace(layout, offsets=offsets_of(layout.per_item[items]), worker=layout.worker[rows]),
        label=label,
        gold=task.gold.gather(items),
    )


def _joined(tasks: Sequence[Task]) -> Task:
    values, label = factorise(pl.concat(task.values.gather(task.label) for task in tasks))
    offsets = offsets_of(np.concatenate([task.layout.per_item for task in tasks]))
    worker = np.concatenate([task.layout.worker for task in tasks])
    return replace(
        tasks[0],
        items=pl.concat(task.items for task in tasks),
        values=values,
        layout=replace(tasks[0].layout, offsets=offsets, worker=worker),
        label=label,
        gold=pl.concat(task.gold for task in tasks),
    )
