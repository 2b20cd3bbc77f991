"""The order of coded rows, and which of a worker's repeats stand."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.engine.run import Run
from crowdweave.numerics.arrays import Bools, Ints, offsets_of

_NEARBY = 64
# Rows whose keys stay in the processor's cache.
_STRETCH = 1 << 16


class Sorted(NamedTuple):
    order: Ints
    is_new: Bools
    """Whether each row, in that order, differs from the one before."""
    columns: list[Any]
    """In that order."""


def sorted_by(columns: Sequence[tuple[Ints | None, int]], time: pl.Series | None = None) -> Sorted:
    """Sort rows by columns of codes, then by time, and then as they came.

    Each column comes with its number of codes. One that is None is passed over.
    """
    given = [(codes, n_codes) for codes, n_codes in columns if codes is not None]
    order, is_new, own = _packed(given) or _unpacked(given)
    if time is not None and not is_new.all():
        order = order[np.lexsort((time.fill_nan(None).fill_null(-np.inf).to_numpy()[order], is_new.cumsum()))]
    return Sorted(order, is_new, [None if codes is None else own.pop(0) for codes, _ in columns])


def _packed(columns: Sequence[tuple[Ints, int]]) -> Sorted | None:
    """Sort one number a row, if the codes' bits and the row's own fit in it.

    That is several times as fast as an argsort, and the sorted columns are read from it with no gathering.
    """
    n_rows = len(columns[0][0])
    *widths, row_bits = (max(n_codes - 1, 0).bit_length() for n_codes in [*(n for _, n in columns), n_rows])
    if sum(widths) + row_bits > 63:
        return None
    order, *own = (np.empty(n_rows, np.int64) for _ in range(len(columns) + 1))
    is_new = np.empty(n_rows, bool)

    def sort(rows: slice) -> None:
        keys = own[0][rows]
        keys[:] = columns[0][0][rows]
        rest = [*(codes[rows] for codes, _ in columns[1:]), np.arange(rows.start, rows.stop)]
        for codes, bits in zip(rest, [*widths[1:], row_bits], strict=True):
            keys <<= bits
            keys |= codes
        if (keys[_NEARBY:] > keys[:-_NEARBY]).all():  # As when the rows came item by item.
            keys.sort(kind="stable")
        else:  # numpy's own is up to four times as slow, by processor.
            keys[:] = pl.Series(keys).sort().to_numpy()
        np.bitwise_and(keys, (1 << row_bits) - 1, out=order[rows])
        keys >>= row_bits
        is_new[rows] = _changes(keys)
        for codes, bits in zip(own[:0:-1], widths[:0:-1], strict=True):
            np.bitwise_and(keys, (1 << bits) - 1, out=codes[rows])
            keys >>= bits

    Run().map(sort, _stretches(columns[0][0]))
    return Sorted(order, is_new, own)


def _stretches(first: Ints) -> list[slice]:
    """Cut rows into stretches that can be sorted apart, as they can if their first column is in order."""
    if len(first) <= _STRETCH or (first[1:] < first[:-1]).any():
        return [slice(0, len(first))]
    starts = np.unique(np.searchsorted(first, first[::_STRETCH])).tolist()
    return [slice(*ends) for ends in pairwise([*starts, len(first)])]


def offsets_in(ordered: Ints, n_codes: int) -> Ints:
    """Give where each code's run starts among sorted codes, and where the last one ends."""
    starts = np.append(np.flatnonzero(_changes(ordered)), len(ordered))
    return starts if len(starts) > n_codes else offsets_of(np.bincount(ordered, minlength=n_codes))


def _unpacked(columns: Sequence[tuple[Ints, int]]) -> Sorted:
    keys = np.ravel_multi_index([codes for codes, _ in columns], [max(n_codes, 1) for _, n_codes in columns])
    order = np.argsort(keys, kind="stable")
    return Sorted(order, _changes(keys.take(order)), [codes.take(order) for codes, _ in columns])


def _changes(codes: Ints) -> Bools:
    differs = np.ones(len(codes), bool)
    np.not_equal(codes[1:], codes[:-1], out=differs[1:])
    return differs


def standing(is_new: Bools, is_exempt: Bools, which: str) -> Bools:
    """Mark the "first" or the "last" of each run of rows. An exempt row stands, and displaces none."""
    leads = _changes(is_new.cumsum()[~is_exempt])
    stands = np.ones(len(is_new), bool)
    stands[~is_exempt] = leads if which == "first" else np.roll(leads, -1)
    return stands
