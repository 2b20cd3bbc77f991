"""Which tasks lend their counts to which, and how much of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from crowdweave.core.record import VotesRecord
from crowdweave.models.fast_tlc.joint import Solution
from crowdweave.models.shared.kin import Kin, closest, paired, ranks_in
from crowdweave.numerics.arrays import Bools, Floats, Ints, compact, offsets_of

# A thin batch cannot show that it goes with the task's own past, so that lends at least this much.
_OWN_PAST_LOAN = 0.5
_MOST_LENDERS = 20
_LEAST_SHARED_CLASSES = 0.75


class Loans(NamedTuple):
    lender: Ints
    """Tasks by their lenders, as is `share`."""
    share: Floats
    """It is 0 where a task has no more lenders."""
    names: Ints
    """By task: a number for its list of classes."""
    records: Sequence[VotesRecord | None]


def loans_of(solution: Solution, records: Sequence[VotesRecord | None], n_tasks: int) -> Loans:
    """Choose the lenders. `records` has one for each of the `n_tasks` being fitted, then the history's."""
    lists: dict[tuple[str, ...], int] = {}
    names = np.array([lists.setdefault(own.names if own else (), len(lists)) for own in records])
    if len(records) == 1:
        return Loans(np.zeros((1, 0), int), np.zeros((1, 0)), names, records)
    are_alike, numbers = _likeness([*lists]), {name: n for n, name in enumerate(solution.names)}
    title = np.array([numbers[name] for name in solution.names])

    def is_past(kin: Kin) -> Bools:
        return np.asarray((kin.other >= n_tasks) & (title[kin.task] == title[kin.other]))

    def share_of(kin: Kin) -> Floats:
        least = _OWN_PAST_LOAN * is_past(kin) * (kin.correlation >= 0)
        is_open = (kin.task < n_tasks) & are_alike(names[kin.task], names[kin.other])
        return np.asarray(np.maximum(kin.correlation.clip(0) ** 2, least) * is_open)

    directions = solution.joint.hierarchy.directions
    others = closest(solution.cells, directions, lambda kin: share_of(kin) * ~is_past(kin), _MOST_LENDERS)
    kin = Kin.of_all([others, _own_past(solution, n_tasks)]).strongest(share_of, _MOST_LENDERS)
    rank = ranks_in(kin.task)
    shape = n_tasks, rank.max(initial=-1) + 1
    loans = Loans(np.zeros(shape, int), np.zeros(shape), names, records)
    loans.lender[kin.task, rank], loans.share[kin.task, rank] = kin.other, share_of(kin)
    return loans


def _own_past(solution: Solution, n_tasks: int) -> Kin:
    """Pair each task with its own earlier batches. If no worker came back, they have no correlation."""
    names, cells, earlier = solution.names, solution.cells, dict[str, list[int]]()
    for index in range(n_tasks, len(names)):
        earlier.setdefault(names[index], []).append(index)
    pairs = [(task, other) for task in range(n_tasks) for other in earlier.get(names[task], ())]
    task, other = np.array(pairs, int).reshape(-1, 2).T
    kin, crowds = (
        paired(task, other, solution.joint.hierarchy.directions),
        cells.table(np.ones(len(cells.task))),
    )
    return kin._replace(correlation=kin.correlation * (crowds[task].multiply(crowds[other]).sum(axis=1) > 0))


def _likeness(lists: Sequence[Sequence[str]]) -> Callable[[Ints, Ints], Bools]:
    """Make a test of whether two lists of classes are nearly the same. A small batch may lack a class."""
    from scipy.sparse import csr_array

    numbers: dict[str, int] = {}
    classes = [numbers.setdefault(name, len(numbers)) for own in lists for name in own]
    sizes = np.array([len(own) for own in lists])
    holds = csr_array((np.ones(len(classes)), classes, offsets_of(sizes)), (len(lists), len(numbers) + 1))

    def are_alike(one: Ints, other: Ints) -> Bools:
        keys, place = compact(one * len(lists) + other, len(lists) ** 2)
        one, other = np.divmod(keys, len(lists))
        both = holds[one].multiply(holds[other]).sum(axis=1)
        least = np.maximum(2, _LEAST_SHARED_CLASSES * (sizes[one] + sizes[other] - both))
        return np.asarray(both >= least)[place]

    return are_alike
