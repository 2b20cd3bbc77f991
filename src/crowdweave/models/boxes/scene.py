"""A shard's boxes with the truth as one more worker, and their groups."""

from dataclasses import dataclass

import numpy as np

from crowdweave.core.caching import cached
from crowdweave.models.boxes.geometry import sizes
from crowdweave.models.boxes.question import Boxes, BoxList, rows_of
from crowdweave.numerics.arrays import Bools, Floats, Ints, compact, sum_by

TRUTH = -1
"""The last worker. It labels the gold items, and the answers predict what it would draw on the others."""


@dataclass(frozen=True, eq=False)
class Scene:
    task: Boxes
    boxes: BoxList
    item: Ints
    """By label, as is `worker`. Gold's labels come last."""
    worker: Ints

    @classmethod
    def of(cls, task: Boxes) -> "Scene":
        known = np.flatnonzero(task.has_gold & (task.per_item > 0))
        gold = task.gold.take(task.per_item[task.gold.row] > 0)
        gold = gold._replace(row=task.n_labels + np.searchsorted(known, gold.row))
        return cls(
            task,
            task.drawn.followed_by(gold),
            np.concatenate([task.item, known]),
            np.concatenate([task.worker, np.full(len(known), task.n_workers)]),
        )

    @property
    def n_workers(self) -> int:
        return self.task.n_workers + 1

    @property
    def n_items(self) -> int:
        return self.task.n_items

    @property
    def n_classes(self) -> int:
        return self.task.n_classes

    @cached
    def box_sizes(self) -> Floats:
        return sizes(self.boxes.edges)

    @cached
    def box_worker(self) -> Ints:
        return self.worker[self.boxes.row]

    @cached
    def box_item(self) -> Ints:
        return self.item[self.boxes.row]

    @cached
    def per_item(self) -> Ints:
        return np.bincount(self.item, minlength=self.n_items)

    @cached
    def is_compared(self) -> Bools:
        """The items that have two labels or more. The others tell nothing of their workers."""
        return self.per_item > 1

    def over_labels(self, values: Floats) -> Floats:
        """Add up the workers' rows on each item."""
        return _sums(self.item, rows_of(values, self.worker), self.n_items)

    def over_items(self, values: Floats) -> Floats:
        """Add up the items' rows for each worker."""
        return _sums(self.worker, rows_of(values, self.item), self.n_workers)

    def by_worker(self, values: Floats | Bools) -> Floats:
        """Add up the boxes' values."""
        return _sums(self.box_worker, values, self.n_workers)


@dataclass(frozen=True, eq=False)
class Groups:
    """Boxes that seem to be of one thing. A group has at most one box of each label."""

    scene: Scene
    of: Ints
    """Each box's group."""

    @cached
    def size(self) -> Ints:
        return np.bincount(self.of)

    @cached
    def item(self) -> Ints:
        item = np.empty(len(self.size), np.int64)
        item[self.of] = self.scene.box_item
        return item

    @cached
    def choices(self) -> tuple[Ints, Ints, Ints]:
        """The distinct pairs of a group and a class that its boxes name, and each box's place among them."""
        n_classes = self.scene.n_classes
        keys, choice = compact(self.of * n_classes + self.scene.boxes.label, len(self.size) * n_classes)
        return *np.divmod(keys, n_classes), choice

    def total(self, values: Floats) -> Floats:
        """Add up the boxes' values."""
        return _sums(self.of, values, len(self.size))


def _sums(group: Ints, values: Floats | Bools, n_groups: int) -> Floats:
    """`sum_by`, with a table laid column by column."""
    if values.ndim == 1:
        return sum_by(group, values, n_groups)
    return np.stack([sum_by(group, column, n_groups) for column in values.T]).T
