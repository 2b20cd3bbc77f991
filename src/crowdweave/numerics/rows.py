"""What the sweeps do to rows of a table, inside a kernel."""

import math
from typing import Any

import numpy as np

from crowdweave.numerics.arrays import Floats, Ints
from crowdweave.numerics.jit import inline, jit
from crowdweave.numerics.lanes import add_to, fused, lanes_of, load, prefetch, times

# Rows are asked of memory this many labels before they are needed.
AHEAD = 48
_LEAST_EXPONENT, _LEAST_SINGLE_EXPONENT = -700.0, np.float32(-70)
_LOG_2_HIGH, _LOG_2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
# Adding this rounds to a whole number, and leaves it in the low bits with a float's exponent bias.
_ROUNDER, _SINGLE_ROUNDER = 1.5 * 2.0**52 + 1023, np.float32(1.5 * 2.0**23 + 127)
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ROOT_HALF = int(np.float64(0.5**0.5).view(np.int64))
# Of log((1 + s) / (1 - s)) / s, in powers of s**2.
_LOG_SERIES = tuple(2 / power for power in range(19, 0, -2))


@inline
def add_run(target: Floats, at: int, source: Floats, start: int, factor: float, width: int) -> None:
    """`target[at : at + width] += factor * source[start : start + width]`, flat."""
    four, two, one, done = lanes_of((0.0, 0.0, 0.0, 0.0)), lanes_of((0.0, 0.0)), lanes_of((0.0,)), 0
    while done + 4 <= width:
        add_to(target, at + done, times(load(source, start + done, four), factor))
        done += 4
    if width & 2:
        add_to(target, at + done, times(load(source, start + done, two), factor))
    if width & 1:
        add_to(target, at + width - 1, times(load(source, start + width - 1, one), factor))


@inline
def fetch_ahead(table: Floats, row: Ints, at: Any, width: int) -> None:
    """Ask memory for the row of a label some way past label `at`."""
    fetch(table, row[np.uint64(min(at + AHEAD, len(row) - 1))], width)


@inline
def fetch(table: Floats, row: int, width: int) -> None:
    start = row * width
    prefetch(table, start)
    if width > 10:
        for quarter in range(1, 4):
            prefetch(table, start + quarter * width // 4)
    if width > 2:
        prefetch(table, start + width - 1)


@inline
def larger(one: Any, other: Any) -> Any:
    """One instruction, where `max` also looks for NaN."""
    return one if one > other else other


@inline
def _exp_of(value: float) -> float:
    value = larger(value, _LEAST_EXPONENT)
    rounded = fused(value, 1 / math.log(2), _ROUNDER)
    doublings = rounded - _ROUNDER
    rest = fused(doublings, -_LOG_2_LOW, fused(doublings, -_LOG_2_HIGH, value))
    square, even, odd = rest * rest, _TAYLOR[0], 0.0
    for term in range(1, len(_TAYLOR), 2):
        odd, even = fused(odd, square, _TAYLOR[term]), fused(even, square, _TAYLOR[term + 1])
    scale = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    return float(fused(odd, rest, even) * scale) if value > _LEAST_EXPONENT else 0.0


@inline
def _single_exp_of(value: Any) -> Any:
    """Single precision needs half the terms."""
    value = larger(value, _LEAST_SINGLE_EXPONENT)
    rounded = fused(value, 1 / math.log(2), _SINGLE_ROUNDER)
    rest, series = fused(rounded - _SINGLE_ROUNDER, -math.log(2), value), np.float32(0)
    for term in range(len(_TAYLOR) // 2, len(_TAYLOR)):
        series = fused(series, rest, _TAYLOR[term])
    scale = np.int32(np.float32(rounded).view(np.int32) << 23).view(np.float32)
    return series * scale if value > _LEAST_SINGLE_EXPONENT else np.float32(0)


@jit
def exponentiate(values: Floats) -> None:
    """In place, for values up to 0. Unlike a call to the C library, this runs several values at a time."""
    for at in range(len(values)):
        if isinstance(values[at], np.float32):
            values[at] = _single_exp_of(values[at])
        else:
            values[at] = _exp_of(values[at])


@inline
def log_of(value: float) -> float:
    """Of a finite value from 1e-307 up. Unlike the C library's, it runs several values at a time."""
    bits = np.float64(value).view(np.int64)
    doublings = (bits - _ROOT_HALF) >> 52
    rest = np.int64(bits - (doublings << 52)).view(np.float64)
    step, series = (rest - 1) / (rest + 1), 0.0
    for term in range(len(_LOG_SERIES)):
        series = fused(series, step * step, _LOG_SERIES[term])
    return float(fused(np.float64(np.int32(doublings)), math.log(2), series * step))


@jit
def take_logs(values: Floats) -> None:
    """Put `log_of` each value in its place."""
    for at in range(len(values)):
        values[at] = log_of(values[at])


@jit
def sum_kinds(chances: Floats, first: int, last: int, width: int, answers: Floats) -> None:
    """Add a block's chances to its items' answers, whatever the kind of item."""
    n_classes = answers.shape[1]
    for item in range(first, last):
        for start in range((item - first) * width, (item - first + 1) * width, n_classes):
            add_run(answers, item * n_classes, chances, start, 1.0, n_classes)
