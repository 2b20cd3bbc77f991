"""Sums over a large task's labels, each in one pass and with no array by label in between.

They add in the labels' order, as their numpy twins in `Votes` do, and so give the same bits.
"""

import numpy as np

from crowdweave.numerics.arrays import Floats, Ints
from crowdweave.numerics.jit import jit


@jit
def count(group: Ints, counts: Ints) -> None:
    """Add 1 to each label's group."""
    for own in group:
        counts[np.uint64(own)] += 1


@jit
def tally(offsets: Ints, label: Ints, weights: Floats | None, totals: Floats) -> None:
    """Add each label's weight to its cell of an items-by-classes table."""
    for item in range(len(totals)):
        for at in range(np.uint64(offsets[item]), np.uint64(offsets[item + 1])):
            totals[item, np.uint64(label[at])] += 1.0 if weights is None else weights[at]


@jit
def support(
    offsets: Ints, label: Ints, table: Floats, scale: Floats | None, group: Ints, totals: Floats
) -> None:
    """Add each label's cell of an items-by-classes table, times its item's scale, to its group."""
    for item in range(len(table)):
        factor = 1.0 if scale is None else scale[item]
        for at in range(np.uint64(offsets[item]), np.uint64(offsets[item + 1])):
            totals[np.uint64(group[at])] += factor * table[item, np.uint64(label[at])]
