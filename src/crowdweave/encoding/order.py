"""The order of coded rows, and which of a worker's repeats stand."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.numerics.arrays import Bools, Ints

_NEARBY = 64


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
    row = np.arange(len(columns[0][0]))
    parts = [(codes, max(n_codes - 1, 0).bit_length()) for codes, n_codes in [*columns, (row, len(row))]]
    if sum(bits for _, bits in parts) > 63:
        return None
    keys = parts[0][0].astype(np.int64)
    for codes, bits in parts[1:]:
        keys <<= bits
        keys |= codes
    if (keys[_NEARBY:] > keys[:-_NEARBY]).all():  # As when the rows came item by item.
        keys.sort(kind="stable")
    else:  # numpy's own is up to four times as slow, by processor.
        keys = pl.Series(keys).sort().to_numpy(writable=True)
    order = np.bitwise_and(keys, (1 << parts[-1][1]) - 1, out=row)
    keys >>= parts[-1][1]
    is_new, own = _changes(keys), list[Ints]()
    for _, bits in parts[-2:0:-1]:
        own.insert(0, keys & ((1 << bits) - 1))
        keys >>= bits
    return Sorted(order, is_new, [keys, *own])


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
