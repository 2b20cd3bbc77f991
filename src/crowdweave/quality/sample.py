"""A bounded sample of a task's items, which is the same however they lie in blocks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.excerpts import in_order, with_items
from crowdweave.core.labels import Task, Total
from crowdweave.core.values import as_text
from crowdweave.numerics.arrays import Floats, offsets_of

Appeal = Callable[[Task], Floats]
"""By item: how much likelier than others it is to be drawn. At 0 it never is."""


def sample_of(total: Total, most_labels: int, appeal: Appeal | None = None) -> Task:
    """Draw whole items by a hash of their ids, until they have this many labels. A smaller task comes whole.

    The sample has labels and gold, but no inputs. It lacks the labels that are themselves gold.
    """
    drawn: _Draw = total(_drawn, most_labels, appeal)
    return drawn.task


@dataclass(frozen=True)
class _Draw:
    task: Task
    most_labels: int
    appeal: Appeal | None

    def __add__(self, other: "_Draw") -> "_Draw":
        return _drawn(in_order([self.task, other.task])[0], None, self.most_labels, self.appeal)


def _drawn(task: Task, answers: Any, most_labels: int, appeal: Appeal | None) -> _Draw:
    task = replace(task.without_gold_labels(), inputs=pl.DataFrame(), texts=None, originals=None)
    per_item = task.layout.per_item
    odds = (per_item > 0) * (appeal(task) if appeal else 1.0)
    items = np.flatnonzero(odds)
    if per_item[items].sum() > most_labels:
        lot = as_text(task.items.gather(items)).hash().to_numpy() / odds[items]
        items = items[np.argsort(lot, kind="stable")]
        items = np.sort(items[offsets_of(per_item[items])[:-1] < most_labels])
    return _Draw(with_items(task, items), most_labels, appeal)
