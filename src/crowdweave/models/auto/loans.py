"""Which tasks lend their counts to which, and how much of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crowdweave.core.record import VotesRecord
from crowdweave.models.fast_tlc.joint import Solution
from crowdweave.models.shared.kin import Kin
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
    kin, is_past = _with_own_past(solution, n_tasks)
    share = np.maximum(kin.correlation.clip(0) ** 2, _OWN_PAST_LOAN * is_past * (kin.correlation >= 0))
    share *= (kin.task < n_tasks) & _are_alike([*lists], names[kin.task], names[kin.other])
    places, rank = kin.strongest(share, _MOST_LENDERS)
    shape, slots = (n_tasks, rank.max(initial=-1) + 1), (kin.task[places], rank)
    loans = Loans(np.zeros(shape, int), np.zeros(shape), names, records)
    loans.lender[slots], loans.share[slots] = kin.other[places], share[places]
    return loans


def _with_own_past(solution: Solution, n_tasks: int) -> tuple[Kin, Bools]:
    """Pair each task with its own earlier batches too, though no worker came back. Mark those pairs."""
    kin, names, earlier = solution.kin, solution.names, dict[str, list[int]]()
    for index in range(n_tasks, len(names)):
        earlier.setdefault(names[index], []).append(index)
    past = [task * len(names) + other for task in range(n_tasks) for other in earlier.get(names[task], ())]
    if not past:
        return kin, np.zeros(len(kin.task), bool)
    keys, place = np.unique(np.append(kin.task * len(names) + kin.other, past), return_inverse=True)
    correlation, is_past = np.zeros(len(keys)), np.zeros(len(keys), bool)
    correlation[place[: -len(past)]], is_past[place[-len(past) :]] = kin.correlation, True
    return Kin(*np.divmod(keys, len(names)), correlation), is_past


def _are_alike(lists: Sequence[Sequence[str]], one: Ints, other: Ints) -> Bools:
    """Whether each two lists of classes are nearly the same. A small batch may lack a class or two."""
    from scipy.sparse import csr_array

    numbers: dict[str, int] = {}
    classes = [numbers.setdefault(name, len(numbers)) for own in lists for name in own]
    sizes = np.array([len(own) for own in lists])
    holds = csr_array((np.ones(len(classes)), classes, offsets_of(sizes)), (len(lists), len(numbers) + 1))
    keys, place = compact(one * len(lists) + other, len(lists) ** 2)
    one, other = np.divmod(keys, len(lists))
    both = holds[one].multiply(holds[other]).sum(axis=1)
    return np.asarray(both >= np.maximum(2, _LEAST_SHARED_CLASSES * (sizes[one] + sizes[other] - both)))[
        place
    ]
