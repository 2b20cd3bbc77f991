"""Find the boxes that overlap, and pair them off, for all images at once."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import Tally
from crowdweave.models.boxes.question import NEAR, RIGHT, BoxList, rows_of
from crowdweave.numerics.arrays import TIE, Bools, Floats, Ints, ratio, runs, sum_by
from crowdweave.numerics.matching import have_partners

_PAIRS_AT_ONCE = 1 << 16


class Overlaps(NamedTuple):
    first: Ints
    second: Ints
    overlap: Floats


def sizes(edges: Floats) -> Floats:
    """Give the length that each edge is measured against: the width, the height, and both again."""
    sides = edges.T[2:] - edges.T[:2]
    return np.concatenate([sides, sides]).T


def overlap(first: Floats, second: Floats) -> Floats:
    """Give the intersection over the union, row for row."""
    (left, top, right, bottom), (left2, top2, right2, bottom2) = first.T, second.T
    width = (np.minimum(right, right2) - np.maximum(left, left2)).clip(0)
    shared = width * (np.minimum(bottom, bottom2) - np.maximum(top, top2)).clip(0)
    return ratio(shared, (right - left) * (bottom - top) + (right2 - left2) * (bottom2 - top2) - shared, 0)


def overlapping(first: BoxList, second: BoxList, least: float) -> Overlaps:
    """List the pairs of one row that overlap by `least` or more, in the order of `first`."""
    # Complex numbers sort by their real part first, so one search finds both the row and the left edge.
    key = second.row + 1j * second.edges[:, 0]
    order = np.argsort(key, kind="stable")
    key, left, right = key[order], first.edges[:, 0], first.edges[:, 2]
    starts = np.searchsorted(key, first.row + 1j * (right - (right - left) / (least - TIE)))
    counts = (np.searchsorted(key, first.row + 1j * right) - starts).clip(0)
    cuts = np.flatnonzero(np.diff(np.cumsum(counts) // _PAIRS_AT_ONCE)) + 1
    parts = []
    for block in np.split(np.arange(len(counts)), cuts):
        run, place = runs(starts[block], counts[block])
        one, other = block[run], order[place]
        shared = overlap(rows_of(first.edges, one), rows_of(second.edges, other))
        keep = shared >= least - TIE
        parts.append((one[keep], other[keep], shared[keep]))
    return Overlaps(*map(np.concatenate, zip(*parts, strict=True)))


def best_pairs(first: Ints, second: Ints, worth: Floats) -> Ints:
    """Choose pairs, the worthiest first, so that nothing is in two. Give their places."""
    left, chosen = np.argsort(-worth, kind="stable"), [np.empty(0, np.int64)]
    while len(left):
        # A pair that is the best of both its members would be chosen in any order.
        best = left[_comes_first(first[left]) & _comes_first(second[left])]
        chosen.append(best)
        left = left[~(np.isin(first[left], first[best]) | np.isin(second[left], second[best]))]
    return np.sort(np.concatenate(chosen))


def _comes_first(codes: Ints) -> Bools:
    place = np.arange(len(codes))
    earliest = np.full(codes.max() + 1, len(codes))
    np.minimum.at(earliest, codes, place)
    return np.asarray(earliest[codes] == place)


def tally_of(said: BoxList, true: BoxList, n_rows: int) -> Tally:
    """Count each row's boxes against the true ones, under the largest one-to-one matchings."""
    first, second, shared = overlapping(said, true, NEAR)

    def matched(allowed: Bools) -> Floats:
        has_partner = have_partners(first[allowed], second[allowed], (len(said.row), len(true.row)))
        return sum_by(said.row, has_partner, n_rows)

    right = matched((shared >= RIGHT - TIE) & (said.label[first] == true.label[second]))
    placed = matched(shared > 0)
    n_said, n_true = (np.bincount(boxes.row, minlength=n_rows) for boxes in (said, true))
    return Tally(right, placed - right, n_said - placed, n_true - placed)
