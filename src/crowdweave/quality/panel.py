"""The labels that can be held against one another, in one block and in all of a task's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from crowdweave.core.caching import cached
from crowdweave.core.kind import Classed
from crowdweave.core.labels import Task
from crowdweave.core.total import Total
from crowdweave.core.votes import Layout
from crowdweave.numerics.arrays import Floats, Ints, compact, sum_by
from crowdweave.quality.items import gathered


@dataclass(frozen=True, eq=False)
class Panel:
    """The labels of the items that have two or more, sorted by item."""

    item: Ints
    worker: Ints
    label: Ints
    n_classes: int
    n_workers: int

    @cached_property
    def size(self) -> Ints:
        return np.bincount(self.item)

    @cached_property
    def totals(self) -> Ints:
        return np.bincount(self.label, minlength=self.n_classes)

    @cached_property
    def cells(self) -> tuple[Ints, Ints, Ints]:
        """Each item and class that occur together, and how often."""
        keys, cell = compact(self.item * self.n_classes + self.label, len(self.size) * self.n_classes)
        return keys // self.n_classes, keys % self.n_classes, np.bincount(cell)

    @cached_property
    def unlike_pairs(self) -> Floats:
        """By item, counting each pair in both orders."""
        item, _, count = self.cells
        return np.asarray(self.size**2.0 - np.bincount(item, count**2))

    @property
    def n_labels(self) -> int:
        return len(self.label)

    def by_item(self, values: Floats) -> Floats:
        return sum_by(self.item, values, len(self.size))


def panel_of(layout: Layout, label: Ints, n_classes: int) -> Panel:
    kept = (layout.per_item > 1)[layout.item]
    _, item = compact(layout.item[kept], layout.n_items)
    return Panel(item, layout.worker[kept], label[kept], n_classes, layout.n_workers)


@dataclass(frozen=True, eq=False)
class Panels:
    """A task's `Panel` in each block. Its arrays by item go in the order of the blocks."""

    total: Total

    @cached
    def size(self) -> Ints:
        return np.asarray(self.by_item(_attribute, "size"))

    @cached
    def unlike_pairs(self) -> Floats:
        return np.asarray(self.by_item(_attribute, "unlike_pairs"))

    @cached
    def totals(self) -> Ints:
        """Only for a kind whose blocks share their values."""
        return np.asarray(self.total(_attribute, "totals"))

    @cached
    def per_worker(self) -> Ints:
        return np.asarray(self.total(_per_worker))

    @property
    def n_labels(self) -> int:
        return int(self.size.sum())

    @property
    def whole(self) -> Panel:
        """Only for a task that is all in one block."""
        (panel,) = self.total(lambda _, own: [own])
        assert isinstance(panel, Panel)
        return panel

    def by_item(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return gathered(self.total, function, *arguments)

    def summed(self, by_class: Floats) -> Floats:
        """Give each item the sum of this over its labels."""
        return np.asarray(self.by_item(_summed, by_class))


def panels_of(total: Total, place: int | None = None) -> Panels:
    """Given the place of one of the task's classes, the labels only say whether they name it."""
    return Panels(total.then(_panel, place))


def _panel(task: Task, _: Any, place: int | None) -> Panel:
    if place is None:
        return panel_of(task.layout, task.label, len(task.values))
    assert isinstance(task.kind, Classed)
    return panel_of(task.layout, task.kind.says(task, place).astype(int), 2)


def _attribute(_: Task, panel: Panel, name: str) -> Any:
    return getattr(panel, name)


def _per_worker(_: Task, panel: Panel) -> Ints:
    return np.bincount(panel.worker, minlength=panel.n_workers)


def _summed(_: Task, panel: Panel, by_class: Floats) -> Floats:
    return panel.by_item(by_class[panel.label])
