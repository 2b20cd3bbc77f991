"""Array types, and sums by group.

Sums avoid BLAS, whose rounding depends on the number of threads.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Precision = type[np.floating[Any]]

TIE = 1e-9
"""Figures this close are equal."""
_FOLDS = 5
# numpy reduces along a short last axis slowly, so narrow tables go column by column.
_NARROW, _NARROWEST = 12, 4
_CACHED_CELLS = 1 << 16


def sum_by(group: Ints, values: Floats | Bools | Ints, n_groups: int) -> Floats:
    """Add up `values`, or its rows, by group."""
    if values.ndim == 1:
        return np.bincount(group, values, n_groups).astype(float, copy=False)
    width = values.shape[1]
    if width <= _NARROW:
        return np.stack([sum_by(group, column, n_groups) for column in values.T], axis=1)
    from scipy.sparse import csc_array

    adding = csc_array((np.ones(len(group)), group, np.arange(len(group) + 1)), (n_groups, len(group)))
    return np.asarray(adding @ values)


def ratio(top: Floats | Ints, bottom: Floats | Ints, empty: float = np.nan) -> Floats:
    """`top / bottom`, and `empty` where the bottom is zero."""
    out = np.full(np.broadcast_shapes(top.shape, bottom.shape), float(empty))
    np.divide(top, bottom, out=out, where=bottom != 0)
    return out


def dot(first: Floats, second: Floats) -> float:
    return float(np.einsum("i,i->", first, second))


def row_sums(table: Floats) -> Floats:
    return np.asarray(np.einsum("ij->i", table))


def column_sums(table: Floats) -> Floats:
    return np.asarray(np.einsum("ij->j", table))


def blocks_of(table: Floats) -> list[slice]:
    """Runs of rows that stay in the processor's cache for several passes."""
    step = max(1, _CACHED_CELLS // max(table.shape[1], 1))
    return [slice(first, first + step) for first in range(0, len(table), step)]


def long_way(table: Floats) -> Floats:
    """Lay a narrow table out column by column, which numpy is much faster on."""
    return np.asfortranarray(table) if table.shape[1] <= _NARROW else table


def row_maxima(table: Floats) -> Floats:
    if table.shape[1] > _NARROW:
        return np.asarray(table.max(axis=1))
    top = np.empty(len(table), table.dtype)
    for block in blocks_of(table):
        own = top[block]
        own[:] = table[block, 0]
        for column in table[block].T[1:]:
            np.maximum(own, column, out=own)
    return top


def row_counts(marks: Bools) -> Ints:
    if marks.shape[1] > _NARROW:
        return np.asarray(np.count_nonzero(marks, axis=1))
    return np.asarray(sum(marks.T, np.zeros(len(marks), np.int8)))


def by_row(operation: np.ufunc, table: NDArray[Any], column: NDArray[Any], dtype: DTypeLike = float) -> Any:
    """Combine each row of a table with its own value in `column`."""
    out = np.empty(table.shape, dtype)
    if table.shape[1] > _NARROWEST:
        return operation(table, column[:, None], out=out)
    for own, place in zip(table.T, out.T, strict=True):
        operation(own, column, out=place)
    return out


def shares(table: Floats) -> Floats:
    """Scale each row to sum to 1. A row of zeros becomes uniform."""
    if (sums := row_sums(table)).all():
        return np.asarray(by_row(np.divide, table, sums))
    return ratio(table, sums[:, None], empty=1 / max(table.shape[1], 1))


def plain(array: NDArray[Any]) -> NDArray[Any]:
    """Make an array what kernels are compiled for: contiguous, writable, and with integers of one size."""
    if array.flags.carray and array.dtype in (np.int64, np.float64):  # As nearly always. `require` is slow.
        return array
    return np.require(array, None if array.dtype.kind == "f" else np.int64, ["C", "W"])


def offsets_of(counts: Ints) -> Ints:
    """Where each run starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts)])


def runs(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Spell out runs of consecutive numbers. Give each number's run, and the number."""
    run = np.repeat(np.arange(len(counts)), counts)
    return run, np.arange(len(run)) + (starts - offsets_of(counts)[:-1])[run]


def compact(codes: Ints, n_codes: int) -> tuple[Ints, Ints]:
    """The distinct codes in order, and each code's place among them."""
    if n_codes > 8 * len(codes):
        return np.unique(codes, return_inverse=True)
    used = np.zeros(n_codes, bool)
    # Where all the codes occur, the first rows mostly show it.
    for part in np.split(codes, [16 * n_codes]):
        used[part] = True
        if used.all():
            return np.arange(n_codes), codes
    return np.flatnonzero(used), (np.cumsum(used) - 1).take(codes)


def leaders(table: Floats) -> Bools:
    """Mark the top of each row, and all that tie with it but for rounding."""
    return np.asarray(by_row(np.greater_equal, table, row_maxima(table) - TIE, bool))


def winners(table: Floats) -> Floats:
    """Give each row's leaders equal shares of 1, so that their names do not matter."""
    return shares(leaders(table).astype(float))


def folds_of(order: Ints) -> list[Bools]:
    """Deal rows into five folds in this order, and mark each fold's. Fewer rows give fewer folds."""
    fold = np.argsort(order) % _FOLDS
    return [fold == number for number in np.unique(fold)]


def median_of(ordered: Ints, counts: Ints) -> float:
    """Give the median of these values, which rise, if each occurs so many times."""
    middle = (counts.sum() - np.array([1, 0])) // 2
    return float(ordered[np.searchsorted(np.cumsum(counts), middle, side="right")].mean())
