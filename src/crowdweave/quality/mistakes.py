"""Each worker's surest mistakes: the examples to show them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from crowdweave.core.fit import TaskFit
from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of
from crowdweave.quality.assessment import Assessable, Assessment, assess
from crowdweave.quality.graded import Graded

MOST_MISTAKES = 5
"""For each worker in each task."""
AGAINST = "gold", "settled", "others"


class Mistakes(NamedTuple):
    """By worker, and the surest first. Workers are numbered within the task, and items within their block."""

    worker: Ints
    item: Ints
    label: pl.Series
    answer: pl.Series
    against: Ints
    """A place in `AGAINST`."""
    confidence: Floats
    tolerance: float | None
    ids: pl.Series = pl.Series()
    """The items'. Where they lie in several blocks, only these tell them apart."""
    inputs: pl.DataFrame = pl.DataFrame()
    distance: Floats = np.zeros(0)


# The table, the report and the app all ask.
_ranked: WeakKeyDictionary[Assessment, tuple[Total, dict[int | None, Mistakes]]] = WeakKeyDictionary()


def mistakes_of(
    task: Task, fit: TaskFit[Any], most: int | None = MOST_MISTAKES, total: Total | None = None
) -> Mistakes | None:
    """Find each worker's `most` surest mistakes. None for a task with no labels, or unmeasured workers."""
    if not (isinstance(task.kind, Assessable) and (measured := assess(task, fit, total)).per_worker.any()):
        return None
    if measured not in _ranked:
        _ranked[measured] = task.kind.suspicious(measured.graded).then(_rank, fit.distrust is None), {}
    ranked, found = _ranked[measured]
    if most not in found:
        found[most] = ranked(_surest, most).found
    return found[most]


class _Ranked(NamedTuple):
    """A block's mistakes, in the order of `Mistakes`."""

    rows: Ints
    against: Ints
    confidence: Floats
    distance: Floats
    shown: Callable[[Ints], tuple[pl.Series, pl.Series]]
    tolerance: float | None


def _rank(task: Task, own: Graded, is_trusted: bool) -> _Ranked:
    """Where the task cannot be trusted, only a known answer shows a mistake."""
    assert isinstance(task.kind, Assessable)
    checks, layout = own.checks, task.layout
    confidence, distance, shown, tolerance = task.kind.suspect(task, own.answers, checks)
    confidence, is_known = confidence.round(9), task.is_fixed[layout.item]
    rows = np.flatnonzero((confidence > 0.5) & (is_known | (checks.has_company & is_trusted)))
    rows = rows[_order(layout.worker[rows], confidence[rows], is_known[rows], distance[rows])]
    if checks.has_repeats:
        rows = rows[np.sort(np.unique(checks.turn[rows], return_index=True)[1])]
    against = np.where(task.has_gold[layout.item[rows]], 0, np.where(is_known[rows], 1, 2))
    return _Ranked(rows, against, confidence[rows], distance[rows], shown, tolerance)


def _order(worker: Ints, confidence: Floats, is_known: Bools, distance: Floats, *ties: pl.Series) -> Ints:
    keys = pl.DataFrame(
        {str(n): own for n, own in enumerate([worker, -confidence, ~is_known, -distance, *ties])}
    )
    return keys.select(pl.arg_sort_by(keys.columns, maintain_order=True)).to_series().to_numpy()


def _first(worker: Ints, most: int | None) -> Ints:
    """Find each worker's first rows. They are in order."""
    rows = np.arange(len(worker))
    return rows if most is None else rows[rows - offsets_of(np.bincount(worker))[worker] < most]


@dataclass(frozen=True)
class _Surest:
    found: Mistakes
    most: int | None

    def __add__(self, other: "_Surest") -> "_Surest":
        def joined(one: Any, two: Any) -> Any:
            if isinstance(one, np.ndarray):
                return np.concatenate([one, two])
            is_constant = one is None or isinstance(one, float)
            return one if is_constant else pl.concat([one, two])

        both = Mistakes._make(map(joined, self.found, other.found))
        rows = _order(both.worker, both.confidence, both.against < 2, both.distance, both.ids)
        rows = rows[_first(both.worker[rows], self.most)]
        return _Surest(Mistakes._make(_rows_of(own, rows) for own in both), self.most)


def _rows_of(column: Any, rows: Ints) -> Any:
    """Pick rows, unless it is a constant or a table with no columns."""
    return column[rows] if np.prod(getattr(column, "shape", 0)) and not np.isscalar(column) else column


def _surest(task: Task, ranked: _Ranked, most: int | None) -> _Surest:
    kept = _first(task.layout.worker[ranked.rows], most)
    rows, against, confidence, distance = (_rows_of(column, kept) for column in ranked[:4])
    worker, item = task.layout.worker[rows], task.layout.item[rows]
    found = Mistakes(worker, item, *ranked.shown(rows), against, confidence, ranked.tolerance)
    ids, inputs = task.items.gather(item), _rows_of(task.inputs, item)
    return _Surest(found._replace(ids=ids, inputs=inputs, distance=distance), most)
