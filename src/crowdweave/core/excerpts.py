"""Some of a task's items as a task of their own, and such parts joined again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.kind import Classed
from crowdweave.core.labels import Task
from crowdweave.core.values import factorise
from crowdweave.numerics.arrays import Ints, compact, offsets_of, runs

_BY_ITEM = "items", "gold", "settled", "disputed_gold", "texts", "inputs", "originals", "from_features"
_BY_LABEL = "time", "seconds", "particulars", "is_gold"


def with_items(task: Task, items: Ints) -> Task:
    """Keep these items, in this order, with their labels. The workers and the classes stay as they are."""
    layout, sizes = task.layout, task.layout.per_item[items]
    rows = runs(layout.offsets[items], sizes)[1]
    own = {name: taken(getattr(task, name), items) for name in _BY_ITEM}
    own |= {name: taken(getattr(task, name), rows) for name in _BY_LABEL}
    values, label = task.values, task.label[rows]
    if not isinstance(task.kind, Classed):
        used, label = compact(label, len(values))
        values = values.gather(used)
    layout = replace(layout, offsets=offsets_of(sizes), worker=layout.worker[rows])
    return replace(task, layout=layout, values=values, label=label, kept_classes=task.classes, **own)


def without_labels(task: Task) -> Task:
    none = np.zeros(0, int)
    layout = replace(task.layout, offsets=np.zeros_like(task.layout.offsets), worker=none)
    values = task.values if isinstance(task.kind, Classed) else task.values.clear()
    own: dict[str, Any] = dict.fromkeys(_BY_LABEL)
    return replace(task, layout=layout, values=values, label=none, kept_classes=task.classes, **own)


def with_items_of(skeleton: Task, other: Task) -> Task:
    """Give a task that has no labels the items of another such."""
    layout = replace(skeleton.layout, offsets=other.layout.offsets)
    return replace(skeleton, layout=layout, **{name: getattr(other, name) for name in _BY_ITEM})


def in_order(parts: Sequence[Task]) -> tuple[Task, Ints]:
    """Join parts of one task, with the items in order. Also gives where each one came from."""
    if len(parts) == 1:
        return parts[0], np.arange(len(parts[0].items))
    parts = [part for part in parts if len(part.items)] or parts[:1]
    first, own = parts[0], {name: _field(parts, name) for name in _BY_ITEM + _BY_LABEL}
    values, label = first.values, np.concatenate([part.label for part in parts])
    if len(label) and not isinstance(first.kind, Classed):
        values, label = factorise(stacked([part.values.gather(part.label) for part in parts]))
    offsets = offsets_of(np.concatenate([part.layout.per_item for part in parts]))
    layout = replace(first.layout, offsets=offsets, worker=np.concatenate([t.layout.worker for t in parts]))
    order = own["items"].arg_sort().to_numpy().astype(int)
    return with_items(replace(first, layout=layout, values=values, label=label, **own), order), order


def _field(parts: Sequence[Task], name: str) -> Any:
    """Join one field of these parts. It is blank in those that lack it."""
    found = [getattr(part, name) for part in parts]
    if (like := next((own for own in found if own is not None), None)) is None:
        return None

    def blank(part: Task) -> Any:
        n = len(part.items) if name in _BY_ITEM else part.layout.n_labels
        if isinstance(like, np.ndarray):
            return np.full(n, False if like.dtype == bool else np.nan)
        return like.clear(n)

    return stacked([blank(part) if own is None else own for part, own in zip(parts, found, strict=True)])


def stacked(parts: Sequence[Any]) -> Any:
    """Join the blocks' parts of an array, a series, a frame, or a tuple of those."""
    first = parts[0]
    if len(parts) == 1 or first is None:
        return first
    if isinstance(first, tuple):
        return getattr(first, "_make", tuple)(map(stacked, zip(*parts, strict=True)))
    if isinstance(first, pl.Series):
        return stacked([own.alias(first.name).to_frame() for own in parts]).to_series()
    return (
        pl.concat(parts, how="vertical_relaxed") if isinstance(first, pl.DataFrame) else np.concatenate(parts)
    )


def taken(columns: Any, rows: Ints) -> Any:
    """Take these rows of anything that `stacked` joins."""
    if isinstance(columns, tuple):
        return getattr(columns, "_make", tuple)(taken(own, rows) for own in columns)
    is_blank = columns is None or (isinstance(columns, pl.DataFrame) and not columns.width)
    return columns if is_blank else columns[rows]
