"""The items that the rows of a table name, with their labels."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.labels import Labels, Task, with_tasks
from crowdweave.core.total import Total
from crowdweave.core.values import places
from crowdweave.numerics.arrays import Ints, offsets_of
from crowdweave.pipeline.outcome import Outcome
from crowdweave.quality.items import named_in


class Named(NamedTuple):
    labels: Labels
    """With every task, and only these items."""
    owner: Ints
    """Each row's task."""
    item: Ints
    """Each row's place in it."""

    @property
    def rows(self) -> list[Ints]:
        """Each task's."""
        return rows_by_task(self.owner, len(self.labels.tasks))


def named_items(outcome: Outcome, owner: Ints, ids: pl.Series) -> Named:
    rows, item = rows_by_task(owner, len(outcome.labels.tasks)), np.zeros(len(owner), int)

    def fetch(task: Task, _: Any, total: Total) -> Task:
        own = rows[task.layout.task]
        found = named_in(total, wanted := ids.gather(own))
        item[own] = places(wanted, found.items) if len(own) else 0
        return found

    return Named(with_tasks(outcome.labels, outcome.each(fetch)), owner, item)


def rows_by_task(owner: Ints, n_tasks: int) -> list[Ints]:
    ends = offsets_of(np.bincount(owner, minlength=n_tasks))[1:-1]
    return np.split(np.argsort(owner, kind="stable"), ends)
