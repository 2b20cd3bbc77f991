"""An exact quantile of numbers that lie in blocks, of which only a few ever leave theirs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Floats, Ints

_MARKS = 1000
_PRIME = 1_000_003


class Counted(NamedTuple):
    key: Ints
    value: Floats
    times: Ints


def quantile_of(total: Total, numbers: Callable[[Task, Any], Floats], share: float) -> float | None:
    """Give what `np.quantile` would of all the blocks' `numbers`, or None if there are none."""
    ordered = total.then(_ordered, numbers)
    n, slack, sketches = ordered(_sketch)
    if not n:
        return None
    rank, beyond = divmod(share * (n - 1), 1)
    marks, up_to = _running(sketches)
    # Each block has less than one step of further numbers below any of the marks.
    low = marks[up_to + slack <= rank].max(initial=-np.inf)
    high = marks[up_to >= rank + 2].min(initial=np.inf)
    n_below, parts = ordered(_between, low, high)
    values, up_to = _running(parts)
    places = np.searchsorted(n_below + up_to, [rank + 1, min(rank + 2, n)])
    return float(np.quantile(values[places], beyond))


def distinct(total: Total, numbers: Callable[..., Floats], *arguments: Any) -> Total:
    """Have the blocks hold their distinct `numbers` as `Counted`, each number in one block only."""
    return total.dealt(_counted, numbers, *arguments).then(_merged)


def _counted(task: Task, held: Any, numbers: Callable[..., Floats], *arguments: Any) -> Counted:
    value, count = np.unique(numbers(task, held, *arguments) + 0.0, return_counts=True)
    return Counted(value.view(np.int64) % _PRIME, value, count)


def _merged(_: Task, own: Counted) -> Counted:
    value, first, which = np.unique(own.value, return_index=True, return_inverse=True)
    return Counted(own.key[first], value, np.bincount(which, own.times, len(value)).astype(int))


def _ordered(task: Task, held: Any, numbers: Callable[[Task, Any], Floats]) -> Floats:
    return np.sort(numbers(task, held))


def _sketch(_: Task, numbers: Floats) -> tuple[int, int, list[tuple[Floats, Ints]]]:
    step = len(numbers) // _MARKS + 1
    marks = numbers[step - 1 :: step]
    return len(numbers), step, [(marks, np.full(len(marks), step))]


def _between(_: Task, numbers: Floats, low: float, high: float) -> tuple[int, list[tuple[Floats, Ints]]]:
    first, last = int(np.searchsorted(numbers, low)), np.searchsorted(numbers, high, side="right")
    return first, [np.unique(numbers[first:last], return_counts=True)]


def _running(parts: list[tuple[Floats, Ints]]) -> tuple[Floats, Ints]:
    """Put counted numbers in order, each with the count up to and with it."""
    values, counts = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(values)
    return values[order], counts[order].cumsum()
