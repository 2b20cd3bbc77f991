"""Which tasks go with which, found without holding every task against every other."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crowdweave.models.shared.hierarchy import Cells
from crowdweave.numerics.arrays import Floats, Ints, offsets_of, row_sums, runs

_MOST_TASKS_A_WORKER = 40
_PAIRS_AT_ONCE = 1 << 17
_NAMED, _LEAST_NAMED_CORRELATION = 3, 0.2


class Kin(NamedTuple):
    """Pairs of tasks."""

    task: Ints
    other: Ints
    correlation: Floats

    @staticmethod
    def of_all(parts: Sequence["Kin"]) -> "Kin":
        return Kin(*map(np.concatenate, zip(*parts, strict=True)))

    def strongest(self, strength: "Strength", most: int) -> "Kin":
        """Keep each task's strongest pairs, in that order."""
        strengths = strength(self)
        places = np.flatnonzero(strengths > 0)
        # One plain sort rules out most pairs, far faster than the sort on three keys.
        task = self.task[places]
        key, ends = 2.0 * task - strengths[places], offsets_of(np.bincount(task))
        places = places[key <= np.sort(key)[np.minimum(ends[:-1] + most, ends[1:])[task] - 1]]
        places = places[np.lexsort((self.other[places], -strengths[places], self.task[places]))]
        places = places[ranks_in(self.task[places]) < most]
        return Kin(self.task[places], self.other[places], self.correlation[places])


Strength = Callable[[Kin], Floats]
"""Gives each pair a figure from 0, for one that is never chosen, to 1."""


def ranks_in(groups: Ints) -> Ints:
    """Count from 0 within each group. The groups are in order."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def closest(cells: Cells, directions: Floats, strength: Strength, most: int) -> Kin:
    """Choose for each task among those that share a worker with it. `directions` are the hierarchy's."""
    return Kin.of_all([own.strongest(strength, most) for own in _met(cells, directions)])


def named_kin(cells: Cells, directions: Floats, names: Sequence[str]) -> list[str]:
    """For each task, list the few most related to it, with their correlations."""

    def strength(kin: Kin) -> Floats:
        return np.abs(kin.correlation) * (np.abs(kin.correlation) >= _LEAST_NAMED_CORRELATION)

    listed, kin = [list[str]() for _ in names], closest(cells, directions, strength, _NAMED)
    for task, other, correlation in zip(*(own.tolist() for own in kin), strict=True):
        listed[task].append(f"{names[other]}: {correlation:+.2f}")
    return [" | ".join(own) or "nothing" for own in listed]


def paired(task: Ints, other: Ints, directions: Floats) -> Kin:
    return Kin(task, other, np.einsum("pk,pk->p", directions.take(task, 0), directions.take(other, 0)))


def _met(cells: Cells, directions: Floats) -> Iterator[Kin]:
    """Pair each task with its workers' other tasks, some tasks at a time.

    A worker with very many tasks offers only those that the traits explain best, which go most closely with
    the rest. So the pairs are at most a multiple of the cells.
    """
    crowds = cells.table(np.ones(len(cells.task)))
    order = np.argsort(-row_sums(directions**2), kind="stable")
    offered = crowds[order].T.tocsr()
    counts = np.diff(offered.indptr)
    offered.data[runs(0 * counts, counts)[1] >= _MOST_TASKS_A_WORKER] = 0
    offered.eliminate_zeros()
    most = offsets_of((_MOST_TASKS_A_WORKER * np.diff(cells.offsets)).clip(max=len(order)))
    for first, last in pairwise([0, *np.flatnonzero(np.diff(most[:-1] // _PAIRS_AT_ONCE)) + 1, len(order)]):
        met = (crowds[first:last] @ offered).tocoo()
        task, other = met.row + first, order[met.col]
        yield paired(task[task != other], other[task != other], directions)
