"""A task's items with their answers, wherever they lie: sums over them, the first few, and excerpts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.caching import cached
from crowdweave.core.excerpts import in_order, stacked, taken, with_items
from crowdweave.core.fit import TaskFit
from crowdweave.core.kind import Decisions
from crowdweave.core.labels import Task
from crowdweave.core.total import Total
from crowdweave.core.values import places
from crowdweave.numerics.arrays import Bools, Floats, Ints
from crowdweave.quality.answers import answered, decide, flags_of


class Decided(NamedTuple):
    """What one block holds beside its part of the task."""

    fit: TaskFit[Any]
    """With this block's answers."""
    decisions: Decisions
    is_open: Bools
    """The items whose answer is inferred."""


class Counts(NamedTuple):
    n_items: int
    n_labels: int
    n_open: int
    n_gold: int
    n_fixed: int


class Answers(NamedTuple):
    """By item."""

    label: pl.Series
    confidence: Floats
    flag: Ints
    interval: tuple[Floats, Floats] | None


class Excerpt(NamedTuple):
    """A few items, with their labels and answers."""

    task: Task
    answers: Answers
    items: list[int]
    """The place of each that was asked for."""


@dataclass(frozen=True, eq=False)
class Items:
    """On a cluster `task` and `fit` are the skeleton's, so their items and labels must not be read.

    A method that takes a function calls `function(task, decided, *arguments)` in each block.
    """

    task: Task
    fit: TaskFit[Any]
    total: Total

    @cached
    def decided(self) -> Total:
        return self.total.then(decided_in, common_part(self.fit))

    @cached
    def counts(self) -> Counts:
        counts: Counts = self.decided(_counts)
        return counts

    @cached
    def whole(self) -> Decided:
        """Only for a task that is all in one block, as in the review app."""
        (found,) = self.decided(lambda _, own: [own])
        return Decided(*found)

    @property
    def decisions(self) -> Decisions:
        return self.whole.decisions

    def gathered(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return gathered(self.decided, function, *arguments)

    def column(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return column(self.decided, function, *arguments)

    def first(self, most: int, function: Callable[..., tuple[Any, ...]], *arguments: Any) -> pl.Series:
        """Give the ids of the first items. `function` gives some items, and then the keys to sort them by."""
        found: _First = self.decided(_first, most, function, *arguments)
        return found.ids

    def excerpt(self, ids: pl.Series) -> Excerpt:
        tasks, answers = zip(*self.decided(_excerpt, ids), strict=True)
        task, order = in_order(tasks)
        return Excerpt(task, taken(stacked(answers), order), places(ids, task.items).tolist())


def common_part(fit: TaskFit[Any]) -> TaskFit[Any]:
    """Strip a fit down to what a block needs beside its own answers."""
    return replace(fit, answers=None, ability=None, weigh=None, held_out=None, record=None)


def gathered(total: Total, function: Callable[..., Any], *arguments: Any) -> Any:
    """Join the blocks' arrays, in no particular order."""
    return stacked(total(_listed, function, *arguments))


def column(total: Total, function: Callable[..., Any], *arguments: Any) -> Any:
    """Join the blocks' arrays, which have a row for each item, in the order of the items."""
    ids, parts = zip(*total(_with_ids, function, *arguments), strict=True)
    return parts[0] if len(parts) == 1 else taken(stacked(parts), stacked(ids).arg_sort().to_numpy())


def rows_on(total: Total, ids: pl.Series, function: Callable[..., Any], *arguments: Any) -> Any:
    """Give these items' rows of what `column` would."""
    found, rows = gathered(total, _on_named, ids, function, *arguments)
    return taken(rows, places(ids, found))


def ids_in(total: Total, which: Callable[[Task], Ints] | None = None) -> pl.Series:
    """Give the ids of all the items, or of those that `which` lists in each block, in order."""
    parts = total(_listed, _ids, which)
    ids: pl.Series = stacked(parts)
    return ids if len(parts) == 1 else ids.sort()


def named_in(total: Total, ids: pl.Series) -> Task:
    """Give the task with only these items."""
    return in_order(total(_listed, _named, ids))[0]


def in_one_block(total: Total, most_labels: int) -> Task:
    """Give the task whole if it lies in one block or is small, and else every so many of its items."""
    if len(sizes := total(_listed, _n_labels)) == 1:
        return in_order(total(_listed, _itself))[0]
    return named_in(total, ids_in(total).gather_every(sum(sizes) // most_labels + 1))


def has_repeats(total: Total) -> bool:
    """Whether any worker has several labels on one item."""
    return bool(total(_n_repeats))


def rows_of(task: Task, ids: pl.Series) -> Ints:
    """Find those of the items that are in this block."""
    return np.flatnonzero(task.items.is_in(ids.implode()).to_numpy()) if len(ids) else np.zeros(0, int)


def decided_in(task: Task, answers: Any, fit: TaskFit[Any]) -> Decided:
    fit = replace(fit, answers=answers)
    return Decided(fit, decide(task, fit), answered(task) & ~task.is_fixed)


def _counts(task: Task, own: Decided) -> Counts:
    marked = map(np.count_nonzero, (own.is_open, task.has_gold, task.is_fixed))
    return Counts(len(task.items), task.layout.n_labels, *map(int, marked))


def _listed(task: Task, held: Any, function: Callable[..., Any], *arguments: Any) -> list[Any]:
    return [function(task, held, *arguments)]


def _with_ids(task: Task, held: Any, function: Callable[..., Any], *arguments: Any) -> list[Any]:
    return [(task.items, function(task, held, *arguments))]


def _itself(task: Task, _: Any) -> Task:
    return task


def _n_labels(task: Task, _: Any) -> int:
    return task.layout.n_labels


def _n_repeats(task: Task, _: Any) -> int:
    return task.layout.n_labels - int(task.layout.workers_per_item.sum())


def _on_named(task: Task, held: Any, ids: pl.Series, function: Callable[..., Any], *arguments: Any) -> Any:
    return taken((task.items, function(task, held, *arguments)), rows_of(task, ids))


def _ids(task: Task, _: Any, which: Callable[[Task], Ints] | None) -> pl.Series:
    return task.items if which is None else task.items.gather(which(task))


def _named(task: Task, _: Any, ids: pl.Series) -> Task:
    return with_items(task, rows_of(task, ids))


def _excerpt(task: Task, own: Decided, ids: pl.Series) -> list[tuple[Task, Answers]]:
    found, rows = own.decisions, rows_of(task, ids)
    answers = Answers(found.label, found.confidence, flags_of(task, found), found.interval)
    return [(with_items(task, rows), taken(answers, rows))]


@dataclass(frozen=True)
class _First:
    ids: pl.Series
    keys: tuple[Any, ...]
    most: int

    def __add__(self, other: "_First") -> "_First":
        ids, keys = stacked([(self.ids, self.keys), (other.ids, other.keys)])
        order = np.lexsort((ids.rank("ordinal").to_numpy(), *keys[::-1]))[: self.most]
        return _First(ids[order], taken(keys, order), self.most)


def _first(task: Task, own: Decided, most: int, function: Callable[..., Any], *arguments: Any) -> _First:
    items, *keys = function(task, own, *arguments)
    order = np.lexsort(keys[::-1])[:most]
    return _First(task.items[items[order]], taken(tuple(keys), order), most)
