"""Which tasks go with which, found without holding every task against every other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crowdweave.models.shared.hierarchy import Cells
from crowdweave.numerics.arrays import Floats, Ints, offsets_of, row_sums, runs

_MOST_TASKS_A_WORKER = 40
_NAMED, _LEAST_NAMED_CORRELATION = 3, 0.2


class Kin(NamedTuple):
    """Pairs of tasks that have a worker in common, in the order of the first."""

    task: Ints
    other: Ints
    correlation: Floats

    def strongest(self, strength: Floats, most: int) -> tuple[Ints, Ints]:
        """Give the places and ranks of each task's strongest pairs. Strength runs from 0, for never, to 1."""
        places = np.flatnonzero(strength > 0)
        # One plain sort rules out most pairs, far faster than the sort on three keys.
        task, key = self.task[places], 2.0 * self.task[places] - strength[places]
        ends = offsets_of(np.bincount(task))
        places = places[key <= np.sort(key)[np.minimum(ends[:-1] + most, ends[1:])[task] - 1]]
        places = places[np.lexsort((self.other[places], -strength[places], self.task[places]))]
        counts = np.bincount(self.task[places])
        rank = runs(0 * counts, counts)[1]
        return places[rank < most], rank[rank < most]

    def named(self, names: Sequence[str]) -> list[str]:
        """For each task, list the few most related to it, with their correlations."""
        size, listed = np.abs(self.correlation), [list[str]() for _ in names]
        places = self.strongest(size * (size >= _LEAST_NAMED_CORRELATION), _NAMED)[0]
        for task, other, correlation in zip(*(own[places].tolist() for own in self), strict=True):
            listed[task].append(f"{names[other]}: {correlation:+.2f}")
        return [" | ".join(own) or "nothing" for own in listed]


def kin_of(cells: Cells, directions: Floats) -> Kin:
    """Pair each task with its workers' other tasks. Their correlation is the product of their directions.

    A worker with very many tasks offers only those that the traits explain best, which go most
    closely with the rest. So the pairs are at most a multiple of the cells.
    """
    crowds = cells.table(np.ones(len(cells.task)))
    order = np.argsort(-row_sums(directions**2), kind="stable")
    offered = crowds[order].T.tocsr()
    counts = np.diff(offered.indptr)
    offered.data[runs(0 * counts, counts)[1] >= _MOST_TASKS_A_WORKER] = 0
    offered.eliminate_zeros()
    met = (crowds @ offered).tocoo()
    is_pair = met.row != order[met.col]
    task, other = met.row[is_pair].astype(int), order[met.col[is_pair]]
    return Kin(task, other, np.einsum("pk,pk->p", directions.take(task, 0), directions.take(other, 0)))
