"""One task's labels as the maths sees them: integer arrays sorted by item."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from crowdweave.numerics.arrays import (
    Bools,
    Floats,
    Ints,
    Precision,
    by_row,
    compact,
    offsets_of,
    plain,
    sum_by,
)
from crowdweave.numerics.groups import ONE_GROUP, Groups
from crowdweave.numerics.logspace import softmax

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from crowdweave.numerics.sweeps import VoteArrays

NO_GOLD = -1
# Below either of these, loading the compiled kernels would take longer than they save.
LARGE_LABELS, LARGE_LABELS_BY_CLASSES = 50_000, 1_000_000
LARGE_TABLE = 1 << 18
# A worker's labels, past which their counts would lose too many digits in single precision.
_MOST_IN_SINGLE = 1 << 15


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """Who labelled what. Item i's labels lie from `offsets[i]` to `offsets[i + 1]`."""

    task: int
    offsets: Ints
    worker: Ints
    """Each label's worker, numbered within this task."""
    members: Ints
    """Each of this task's workers, numbered over all tasks."""
    name: str = ""
    tag: str | None = None
    """Which part of its task this is, where the task is asked in parts."""

    @property
    def n_items(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_workers(self) -> int:
        return len(self.members)

    @property
    def n_labels(self) -> int:
        return len(self.worker)

    @cached_property
    def per_item(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def per_worker(self) -> Ints:
        return self._count(self.worker, self.n_workers)

    @cached_property
    def item(self) -> Ints:
        return np.repeat(np.arange(self.n_items), self.per_item)

    def item_up_to(self, n_labels: int | None) -> Ints:
        """Give the `item` of the first labels, without spelling out that of the rest."""
        if n_labels is None or n_labels >= self.n_labels:
            return self.item
        n_items = int(np.searchsorted(self.offsets[:-1], n_labels))
        return np.repeat(np.arange(n_items), np.diff(self.offsets[: n_items + 1]))[:n_labels]

    @cached_property
    def workers_per_item(self) -> Ints:
        """Counts one worker's repeats once. They lie side by side."""
        again = np.flatnonzero(self.worker[1:] == self.worker[:-1]) + 1
        item = np.searchsorted(self.offsets, again, side="right") - 1
        return self.per_item - np.bincount(item[self.offsets[item] != again], minlength=self.n_items)

    def informative(self, has_gold: Bools) -> Bools:
        """The items on which a label could be held against another worker's, or against gold."""
        return np.asarray((self.workers_per_item > 1) | has_gold)

    def checked(self, has_gold: Bools) -> Bools:
        """The workers who met another worker or gold on some item. Nothing tells the skill of the rest."""
        informative = self.informative(has_gold)
        return self.per_worker > 0 if informative.all() else self.by_worker(informative[self.item]) > 0

    def by_item(self, values: Floats | Bools) -> Floats:
        return sum_by(self.item, values, self.n_items)

    def by_worker(self, values: Floats | Bools) -> Floats:
        return sum_by(self.worker, values, self.n_workers)

    @property
    def _is_compiled(self) -> bool:
        """Whether kernels do the tallies. They give numpy's bits, and would not repay loading numba."""
        return len(self.worker) >= LARGE_LABELS and "crowdweave.numerics.sweeps" in sys.modules

    def _count(self, group: Ints, n_groups: int) -> Ints:
        if not self._is_compiled:
            return np.bincount(group, minlength=n_groups)
        from crowdweave.numerics import tallies

        tallies.count(plain(group), counts := np.zeros(n_groups, np.int64))
        return counts


@dataclass(frozen=True, eq=False, kw_only=True)
class Ratings(Layout):
    """Labels that are numbers. Gold is NaN where it is unknown."""

    holds: ClassVar[str] = "numbers"
    value: Floats
    gold: Floats

    @property
    def has_gold(self) -> Bools:
        return ~np.isnan(self.gold)

    def between(self, first: int, last: int) -> Self:
        return self._part(slice(self.offsets[first], self.offsets[last]), slice(first, last))

    def known(self) -> Self:
        """The items that have both labels and gold."""
        items = self.has_gold & (self.per_item > 0)
        return self._part(items[self.item], items)

    def _part(self, labels: Bools | slice, items: Bools | slice) -> Self:
        offsets = offsets_of(self.per_item[items])
        return replace(
            self, offsets=offsets, worker=self.worker[labels], value=self.value[labels], gold=self.gold[items]
        )


@dataclass(frozen=True, eq=False)
class Pairs:
    """The (worker, class) pairs that occur. Parameters by pair grow with the labels, not with the crowd."""

    worker: Ints
    label: Ints
    code: Ints
    """Each label's pair."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Votes(Layout):
    """Labels that are classes."""

    holds: ClassVar[str] = "classes"
    label: Ints
    gold: Ints
    n_classes: int
    ordered: bool = False
    names: tuple[str, ...] = ()
    """The classes as text, by which tasks are matched."""
    weight: Floats | None = None
    """How much of an independent label each one is. Tallies and matrices count it. None means all 1."""
    shared_pairs: Pairs | None = field(default=None, repr=False)
    """A shard numbers its pairs as the whole task does, so that statistics add."""
    n_task_labels: int = 0
    """Of the whole task, where this is a part of it."""
    item_tasks: Groups = ONE_GROUP
    """Each item's task, where several lie side by side in a batch. Likewise `worker_tasks`."""
    worker_tasks: Groups = ONE_GROUP

    @property
    def is_large(self) -> bool:
        """Whether kernels do the sweeps. They round otherwise than numpy, so only the data may decide."""
        n_labels = max(self.n_labels, self.n_task_labels)
        return n_labels >= LARGE_LABELS and n_labels * self.n_classes >= LARGE_LABELS_BY_CLASSES

    def precision(self, n_cells: int) -> Precision:
        """Of a whole task's table. Sweeps of a large one wait on memory, so it is kept in half the room."""
        is_single = self.is_large and n_cells >= LARGE_TABLE and self.per_worker.max() <= _MOST_IN_SINGLE
        return np.float32 if is_single else np.float64

    @cached_property
    def sheet(self) -> "VoteArrays":
        from crowdweave.numerics.sweeps import VoteArrays

        weight = plain(np.empty(0) if self.weight is None else self.weight)
        offsets, item, label, gold = map(plain, (self.offsets, self.item, self.label, self.gold))
        return VoteArrays(offsets, item, label, weight, gold, int(self.n_classes))

    @cached_property
    def has_gold(self) -> Bools:
        return np.asarray(self.gold != NO_GOLD)

    @cached_property
    def gold_items(self) -> Ints:
        return np.flatnonzero(self.has_gold)

    @cached_property
    def pairs(self) -> Pairs:
        if self.shared_pairs is not None:
            return self.shared_pairs
        keys, code = compact(self.worker * self.n_classes + self.label, self.n_workers * self.n_classes)
        return Pairs(keys // self.n_classes, keys % self.n_classes, code)

    def within(self, whole: "Votes") -> Self:
        """Number this part, and its pairs, as the whole is numbered."""
        pairs, n = whole.pairs, self.n_classes
        code = np.searchsorted(pairs.worker * n + pairs.label, self.worker * n + self.label)
        return replace(
            self, task=whole.task, shared_pairs=replace(pairs, code=code), n_task_labels=whole.n_labels
        )

    @cached_property
    def matrix(self) -> "csr_array":
        """Items by pairs: a sum over each item's labels is a product with it."""
        return self._items_by(self.pairs.code, len(self.pairs.worker))

    @cached_property
    def worker_matrix(self) -> "csr_array":
        """Items by workers."""
        return self._items_by(self.worker, self.n_workers)

    @cached_property
    def pairs_by_worker(self) -> "csr_array":
        """Workers by pairs."""
        from scipy.sparse import csr_array

        owner = self.pairs.worker
        offsets = offsets_of(np.bincount(owner, minlength=self.n_workers))
        return csr_array(
            (np.ones(len(owner), np.float32), np.arange(len(owner)), offsets), (self.n_workers, len(owner))
        )

    def _items_by(self, column: Ints, n_columns: int) -> "csr_array":
        from scipy.sparse import csr_array

        values = np.ones(self.n_labels) if self.weight is None else self.weight
        entries = values, column.astype(np.int32), self.offsets.astype(np.int32)
        return csr_array(entries, shape=(self.n_items, n_columns))

    @cached_property
    def per_pair(self) -> Floats:
        code, n_pairs = self.pairs.code, len(self.pairs.worker)
        return 1.0 * self._count(code, n_pairs) if self.weight is None else sum_by(code, self.weight, n_pairs)

    @cached_property
    def said(self) -> Floats:
        """`per_pair` as workers by classes."""
        table = np.zeros((self.n_classes, self.n_workers)).T
        table[self.pairs.worker, self.pairs.label] = self.per_pair
        return table

    def weighted(self, values: Floats) -> Floats:
        return values if self.weight is None else values * self.weight

    @cached_property
    def slot(self) -> Ints:
        """Each label's place in a flattened items-by-classes table."""
        slot = np.repeat(np.arange(self.n_items) * self.n_classes, self.per_item)
        slot += self.label
        return slot

    def tally(self, weights: Floats | None = None) -> Floats:
        """Items by classes: the labels' count, or their total weight."""
        weights = self.weight if weights is None else self.weighted(weights)
        weights = None if weights is None else plain(weights.astype(float, copy=False))
        totals = np.zeros((self.n_items, self.n_classes))
        if self._is_compiled:
            from crowdweave.numerics import tallies

            tallies.tally(plain(self.offsets), plain(self.label), weights, totals)
        else:
            np.add.at(totals.ravel(), self.slot, 1.0 if weights is None else weights)
        return totals

    def support(self, table: Floats | Bools) -> Floats:
        """Each label's entry in an items-by-classes table."""
        return np.take(table, self.slot)

    def support_by_worker(self, table: Floats | Bools, scale: Floats | None = None) -> Floats:
        """Add up each worker's `support`, times its item's `scale`."""
        if not self._is_compiled:
            return self.by_worker(self.support(table if scale is None else by_row(np.multiply, table, scale)))
        from crowdweave.numerics import tallies

        offsets, label, worker = map(plain, (self.offsets, self.label, self.worker))
        cells = plain(table.astype(float, copy=False)).reshape(self.n_items, self.n_classes)
        tallies.support(offsets, label, cells, scale, worker, totals := np.zeros(self.n_workers))
        return totals

    def with_gold_fixed(self, probabilities: Floats) -> Floats:
        """Overwrite the rows of gold items with certainty."""
        probabilities[self.gold_items] = 0
        probabilities[self.gold_items, self.gold[self.gold_items]] = 1
        return probabilities

    def posterior(self, scores: Floats) -> tuple[Floats, Floats]:
        """From joint log probabilities, items by classes: the probabilities, and each item's log evidence."""
        probabilities, evidence = softmax(scores)
        evidence[self.gold_items] = scores[self.gold_items, self.gold[self.gold_items]]
        return self.with_gold_fixed(probabilities), evidence

    def joint_posterior(self, scores: Floats) -> tuple[Floats, Floats]:
        """`posterior` for items by kinds of item by classes. It writes over `scores`."""
        gold, (n_items, n_kinds, n_classes) = self.gold_items, scores.shape
        scores[gold] += np.where(np.arange(n_classes) == self.gold[gold, None], 0, -np.inf)[:, None]
        flat, evidence = softmax(scores.reshape(n_items, n_kinds * n_classes))
        return flat.reshape(scores.shape), evidence

    def without_gold(self, items: Ints | slice = slice(None)) -> Self:
        gold = self.gold.copy()
        gold[items] = NO_GOLD
        return replace(self, gold=gold, shared_pairs=self.pairs)

    def between(self, first: int, last: int) -> Self:
        """The items from `first` up to `last`, with workers and pairs numbered as here."""
        labels = slice(self.offsets[first], self.offsets[last])
        return self.part(labels, self.per_item[first:last], self.gold[first:last], slice(first, last))

    def only(self, items: Bools) -> Self:
        return self.part(items[self.item], self.per_item[items], self.gold[items], items)

    def known(self) -> Self:
        """The items that have both labels and gold."""
        return self.only(self.has_gold & (self.per_item > 0))

    def part(
        self, labels: Bools | Ints | slice, per_item: Ints, gold: Ints, items: Bools | Ints | slice
    ) -> Self:
        """Some of the labels, dealt in order to new items, which are in the same tasks as `items`."""
        return replace(
            self,
            offsets=offsets_of(per_item),
            worker=self.worker[labels],
            label=self.label[labels],
            gold=gold,
            weight=None if self.weight is None else self.weight[labels],
            shared_pairs=replace(self.pairs, code=self.pairs.code[labels]),
            n_task_labels=max(self.n_labels, self.n_task_labels),
            item_tasks=self.item_tasks.of(items),
        )


def crowd_size(tasks: Sequence[Layout]) -> int:
    """The length of an array with a place for every member of these tasks."""
    return max(int(task.members[-1]) for task in tasks) + 1
