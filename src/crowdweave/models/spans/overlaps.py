"""Which spans are equal, which overlap, and how one set of them stands against another."""

import math

import numpy as np

from crowdweave.core.fit import Tally
from crowdweave.models.spans.question import SpanList
from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of, runs
from crowdweave.numerics.matching import have_partners


def distinct(spans: SpanList) -> tuple[SpanList, Ints]:
    """Give the distinct spans in order, and each span's place among them."""
    from_zero = [column - column.min(initial=0) for column in spans]
    sizes = [int(column.max(initial=0)) + 1 for column in from_zero]
    # One key sorts several times as fast as four.
    keys = [np.ravel_multi_index(from_zero, sizes)] if math.prod(sizes) < 2**63 else from_zero
    order = np.lexsort(keys[::-1])
    is_new = np.arange(len(order)) == 0
    is_new[1:] = np.any([np.diff(column[order]) != 0 for column in keys], axis=0)
    place = np.empty_like(order)
    place[order] = np.cumsum(is_new) - 1
    return spans.take(order[is_new]), place


def of_rows(spans: SpanList, rows: Ints) -> tuple[SpanList, Ints]:
    """Gather these rows' spans, which are in order, as rows 0, 1, 2... Also give where each came from."""
    counts = np.bincount(spans.row, minlength=rows.max(initial=0) + 1)
    row, place = runs(offsets_of(counts)[rows], counts[rows])
    return spans.take(place)._replace(row=row), place


def on_a_line(spans: SpanList) -> tuple[Ints, Ints]:
    """Give starts and ends as if the rows were laid end to end."""
    shift = spans.row * (spans.end.max(initial=0) + 1)
    return spans.start + shift, spans.end + shift


def overlapping(spans: SpanList) -> tuple[Ints, Ints]:
    """List each pair of spans in one row that overlap, once. The spans are in order."""
    return runs(np.arange(1, len(spans.row) + 1), later_overlaps(spans))


def later_overlaps(spans: SpanList) -> Ints:
    """Count, for each of some spans in order, the later ones that overlap it."""
    start, end = on_a_line(spans)
    return np.searchsorted(start, end) - np.arange(1, len(start) + 1)


def likeness(spans: SpanList, first: Ints, second: Ints) -> Floats:
    """Divide what overlapping spans share by what they cover together."""
    starts, ends = (spans.start[first], spans.start[second]), (spans.end[first], spans.end[second])
    return np.asarray((np.minimum(*ends) - np.maximum(*starts)) / (np.maximum(*ends) - np.minimum(*starts)))


def tally_of(said: SpanList, true: SpanList, n_rows: int) -> Tally:
    """Match equal spans, and then as many of the rest as can be paired by overlapping."""
    spans, place = distinct(said.followed_by(true))
    is_said, is_true = np.zeros((2, len(spans.row)), bool)
    is_said[place[: len(said.row)]] = is_true[place[len(said.row) :]] = True
    differs = is_said != is_true
    paired = spans.row[differs][_paired(spans.take(differs), is_said[differs])]
    right, near, n_said, n_true = (
        np.bincount(rows, minlength=n_rows).astype(float)
        for rows in (spans.row[~differs], paired, said.row, true.row)
    )
    return Tally(right, near, n_said - right - near, n_true - right - near)


def _paired(spans: SpanList, is_said: Bools) -> Ints:
    """Find the said spans that have a true partner in a largest matching."""
    pairs = np.array(overlapping(spans))
    pairs = pairs[:, is_said[pairs[0]] != is_said[pairs[1]]]
    said, true = np.where(is_said[pairs[0]], pairs, pairs[::-1])
    return np.flatnonzero(have_partners(said, true, (len(is_said), len(is_said))))
