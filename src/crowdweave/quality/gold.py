"""Whether a task's gold is a fair test: a random sample of its items, and no contestant's work."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.kind import Classed, Scaled
from crowdweave.core.labels import Task, Total, at_hand
from crowdweave.numerics.arrays import Bools, Floats, Ints, compact, ratio, sum_by
from crowdweave.quality.scale import ratings_of

_CLEARLY = 3.3
_FAR = 0.6
_FEWEST_OF_A_PEER = 10
_ROUNDING = 1e-10


def without_peers_gold(task: Task, total: Total) -> Total:
    """Gold written by someone who also labels like the rest is one more label.

    Scored against it, the rest would be charged with its author's errors, and the author would come out best.
    """
    if not task.has_gold.any():
        return total
    n_written, n_ordinary = total(_roles)
    return total.map(_without_gold_of, n_ordinary >= _FEWEST_OF_A_PEER) if n_written else total


def _roles(task: Task, _: Any) -> tuple[int, Floats]:
    """Count the labels that are gold, and each worker's on items that have none."""
    is_gold = np.False_ if task.is_gold is None else task.is_gold
    return int(is_gold.sum()), task.layout.by_worker(~is_gold & ~task.has_gold[task.layout.item])


def _without_gold_of(task: Task, answers: Any, is_peer: Bools) -> tuple[Task, Any]:
    if task.is_gold is None:
        return task, answers
    layout = task.layout
    stands = layout.by_item(task.is_gold & is_peer[layout.worker]) == 0
    blind = task.without_gold()
    gold = task.gold.zip_with(pl.Series(stands), blind.gold)
    return replace(blind, gold=gold, is_gold=task.is_gold & stands[layout.item]), answers


def labelled_gold(task: Task) -> Ints:
    return np.flatnonzero(task.has_gold & (task.layout.per_item > 0))


class Disputes(NamedTuple):
    """Sums over the items with two labels or more, first those without gold and then those with."""

    n_items: Floats
    total: Floats
    squares: float


def looks_hand_picked(task: Task, total: Total | None = None) -> bool:
    """Whether workers disagree clearly more, or less, on the gold items than on the others."""
    return bool(task.has_gold.any()) and abs(_excess((total or at_hand(task))(disputes_in))) > 0


def looks_like_disputes(task: Task, total: Total) -> bool:
    return bool(task.has_gold.any()) and _excess(total(disputes_in)) > _FAR


def disputes_in(task: Task, _: Any = None) -> Disputes:
    compared = task.layout.per_item > 1
    dispute, side = _dispute(task)[compared], task.has_gold[compared].astype(int)
    return Disputes(sum_by(side, np.ones(len(side)), 2), sum_by(side, dispute, 2), (dispute**2).sum())


def _excess(disputes: Disputes) -> float:
    """On the gold items over the others, in standard deviations. Zero where luck could explain it."""
    n_items, total, squares = disputes
    if not n_items.all():
        return 0
    variance = squares / n_items.sum() - (total.sum() / n_items.sum()) ** 2
    if variance <= _ROUNDING * squares / n_items.sum():
        return 0
    gap = np.diff(total / n_items)[0] / np.sqrt(variance)
    return float(gap) if abs(gap) > _CLEARLY * np.sqrt((1 / n_items).sum()) else 0


def _dispute(task: Task) -> Floats:
    """For each item, the share of its pairs of labels that differ; or for numbers, their spread."""
    layout = task.layout
    if isinstance(task.kind, Scaled) and not isinstance(task.kind, Classed):
        value = ratings_of(task)[0]
        centred = value - ratio(layout.by_item(value), layout.per_item)[layout.item]
        return np.asarray(ratio(layout.by_item(centred**2), layout.per_item - 1, empty=0).clip(0) ** 0.5)
    alike = times_given(task) - 1.0
    return np.asarray(1 - ratio(layout.by_item(alike), layout.per_item * (layout.per_item - 1), empty=1))


def times_given(task: Task) -> Floats:
    """For each label, how many of its item's labels are the same, itself included."""
    n_values = len(task.values)
    _, which = compact(task.layout.item * n_values + task.label, len(task.items) * n_values)
    return np.bincount(which)[which].astype(float)
