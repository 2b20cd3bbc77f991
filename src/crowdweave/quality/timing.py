"""Signs that need all of a worker's labels in order: too much haste, and work that goes bad."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Floats, Ints, compact, offsets_of, ratio, sum_by
from crowdweave.quality.graded import Graded
from crowdweave.quality.signs import FEWEST_LABELS, Sentences

_TOO_FAST = 0.25
_FEWEST_TIMED = 5
# In standard errors. It is high because the worst of all places in a worker's run is tested.
_CLEAR_DROP = 3.6


class _Timed(NamedTuple):
    worker: Ints
    seconds: Floats


class Runs(NamedTuple):
    """The labels that have a time and could be compared."""

    worker: Ints
    time: Floats
    earned: Floats
    possible: Floats


def too_fast(graded: Total) -> Sentences:
    """By medians, since a page left open makes any mean absurd."""
    is_known, medians = graded.dealt(_timed)(_medians)
    if not len(who := np.flatnonzero(is_known)):
        return {}
    usual = np.median(medians[who])
    return {
        worker: f"Typically took {medians[worker]:.3g} s a label, where the usual is {usual:,.3g} s."
        for worker in who[medians[who] < _TOO_FAST * usual].tolist()
    }


def runs_of(graded: Total) -> Total:
    """Have the blocks hold whole `Runs`, by worker and then by time."""
    return graded.dealt(_dated).then(_in_order)


def gone_bad(graded: Total, poor: float) -> Sentences:
    """Those whose work falls clearly, and to below `poor`, from some moment of the batch on."""
    runs = runs_of(graded)
    squares, possible = runs(_scatter)
    return dict(runs(_falls, poor, squares / possible)) if possible else {}


def _timed(task: Task, _: Graded) -> _Timed:
    seconds = np.zeros(0) if task.seconds is None else task.seconds
    rows = np.flatnonzero(seconds >= 0)
    return _Timed(task.layout.worker[rows], seconds[rows])


def _medians(task: Task, timed: _Timed) -> tuple[Ints, Floats]:
    n = np.bincount(timed.worker, minlength=task.layout.n_workers)
    is_known, medians = n >= _FEWEST_TIMED, np.zeros(len(n))
    medians[is_known] = timed.seconds[_by_worker_then(*timed)[(offsets_of(n)[:-1] + n // 2)[is_known]]]
    return is_known.astype(int), medians


def _dated(task: Task, own: Graded) -> Runs:
    time = np.full(task.layout.n_labels, np.nan) if task.time is None else task.time
    rows = np.flatnonzero(np.isfinite(time) & (own.marks.possible > 0))
    return Runs._make(column[rows] for column in (task.layout.worker, time, *own.marks))


def _in_order(_: Task, runs: Runs) -> Runs:
    order = _by_worker_then(runs.worker, runs.time)
    return Runs._make(column[order] for column in runs)


def _squares(worker: Ints, runs: Runs) -> tuple[Floats, Floats]:
    """By worker: the squares of how far their labels stray from their own accuracy, and what was possible."""
    totals = np.bincount(worker, runs.possible).astype(float)
    accuracy = ratio(np.bincount(worker, runs.earned), totals)
    return sum_by(worker, (runs.earned - accuracy[worker] * runs.possible) ** 2, len(totals)), totals


def _scatter(_: Task, runs: Runs) -> tuple[float, ...]:
    return tuple(float(own.sum()) for own in _squares(runs.worker, runs))


def _falls(task: Task, runs: Runs, poor: float, usual_variance: float) -> list[tuple[int, str]]:
    """Tell of each worker's clearest fall."""
    members, worker = compact(runs.worker, task.layout.n_workers)
    borders = offsets_of(np.bincount(worker))
    at = np.flatnonzero(np.diff(runs.time) != 0)
    first, last = borders[:-1][worker[at]], borders[1:][worker[at]]
    is_inner = np.minimum(at + 1 - first, last - at - 1) >= FEWEST_LABELS
    at, first, last = at[is_inner], first[is_inner], last[is_inner]

    def split(values: Floats) -> tuple[Floats, Floats]:
        """For each of those labels, its worker's total up to and with it, and after it."""
        running = np.append(0, np.cumsum(values))
        return running[at + 1] - running[first], running[last] - running[at + 1]

    early, late = split(runs.possible)
    before, after = map(ratio, split(runs.earned), (early, late))
    # A near-perfect worker's own variance would make three slips in a row look like a fall.
    variance = np.maximum(ratio(*_squares(worker, runs)), usual_variance)[worker[at]]
    drop = ratio(before - after, np.sqrt(variance * ratio(early + late, (early * late).clip(0))), empty=0)
    falls = np.flatnonzero((after < poor) & (drop > _CLEAR_DROP))
    falls = falls[np.argsort(drop[falls], kind="stable")][::-1]
    return [
        (
            int(members[worker[at[fall]]]),
            f"Fell from about {min(before[fall], 1):.2f} to {max(after[fall], 0):.2f} "
            f"over their last {last[fall] - at[fall] - 1:,} labels that could be compared.",
        )
        for fall in falls[np.unique(worker[at[falls]], return_index=True)[1]]
    ]


def _by_worker_then(worker: Ints, values: Floats) -> Ints:
    """The order of `np.lexsort`, several times sooner. Equal values come in any order."""
    order = np.argsort(values)
    return order[np.argsort(worker[order].astype(np.min_scalar_type(worker.max(initial=0))), kind="stable")]
