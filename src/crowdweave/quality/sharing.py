"""Who shares wrong answers with another worker.

Counts over all blocks pick the suspects, and each pair is then tested on its first few items.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crowdweave.core.fit import Columns
from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Bools, Floats, Ints, compact, ratio
from crowdweave.quality.gold import times_given
from crowdweave.quality.graded import Graded
from crowdweave.quality.meetings import meetings, tallied
from crowdweave.quality.signs import surprise

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FEWEST_SHARED = 5
_MOST_TESTED = 300
_MOST_PRODUCTS = 20_000_000
# Hard items make honest workers err together, but they also err apart. Copies hardly ever do.
_TOGETHER = 0.7
_SURPRISING = 4.0
_NAMES = "worker", "other_worker", "n_items", "wrong_together", "differ", "expected"


def shared_errors(graded: Total, n_classes: int) -> Columns:
    """Pairs who give the same answer against everyone else, far more often than their accuracies explain."""
    suspects, n_candidates = _candidates(graded)
    are_found: Bools = np.zeros(len(suspects), bool)
    figures: Floats = np.zeros((4, len(suspects)))
    if n_candidates:
        met, tallies, first = meetings(graded, suspects), np.zeros((6, len(suspects))), 0
        # Copiers who have been found lose their say, or they would outvote two experts and frame them.
        # So a pair's test rests on those before it, and is repeated for as long as their outcomes change.
        while first < len(suspects):
            tallies[:, first:] = met(tallied, suspects, are_found, first)
            outcomes, figures = _tested(tallies, n_classes, n_candidates)
            changes = np.flatnonzero(outcomes != are_found)
            are_found, first = outcomes, changes.min(initial=len(suspects)) + 1
    return dict(zip(_NAMES, np.vstack([suspects.T, figures])[:, are_found].round().astype(int), strict=True))


def _tested(tallies: Floats, n_classes: int, n_candidates: int) -> tuple[Bools, Floats]:
    """Mark the pairs who depart alike from the rest too often for luck, and give the table's figures."""
    n, together, apart, *sums = tallies
    sureness, *departures = (ratio(own, n, empty=0) for own in sums)
    doubt = np.minimum(1 - sureness, 0.49)
    own, theirs = (((share - doubt) / (1 - 2 * doubt)).clip(0, 1) for share in departures)
    by_luck = doubt * (1 - own) * (1 - theirs) + (1 - doubt) * own * theirs / (n_classes - 1)
    # Two perfect workers depart together whenever the rest are wrong.
    by_luck = np.maximum(by_luck, doubt)
    is_odd = surprise(together, n, by_luck) > _SURPRISING + np.log(n_candidates)
    return is_odd & (together >= _TOGETHER * (together + apart)), np.array([n, together, apart, by_luck * n])


def _candidates(graded: Total) -> tuple[Ints, int]:
    """The pairs who most often stand together against the rest's vote or gold, and how many there are."""
    outvoted = graded.then(_outvoted)
    n_wrong, n_products = outvoted(_count)
    if np.count_nonzero(is_often := n_wrong >= _FEWEST_SHARED) < 2:
        return np.zeros((0, 2), int), 0
    # In a vast panel, some of the items are enough to pick the suspects.
    shared, own = outvoted(_shared, is_often, int(n_products[is_often].sum()) // _MOST_PRODUCTS + 1)
    shared = shared.tocoo()
    often = shared.data >= _FEWEST_SHARED
    one, other, count = shared.row[often], shared.col[often], shared.data[often]
    best = np.lexsort((other, one, -count / np.minimum(own[one], own[other])))[:_MOST_TESTED]
    return np.stack([one[best], other[best]], axis=1), len(one)


class _Outvoted(NamedTuple):
    """The labels that are alike, and against the rest."""

    worker: Ints
    item: Ints
    label: Ints
    n_alike: Floats


def _outvoted(task: Task, own: Graded) -> _Outvoted:
    layout, alike, checks = task.layout, times_given(task), own.checks
    is_wrong = 2 * (alike - 2) < layout.per_item[layout.item] - 2
    known = np.flatnonzero(checks.on_gold)
    is_wrong[known] = task.label[known] != task.votes.gold[layout.item[known]]
    rows = np.flatnonzero(is_wrong & (alike > 1) & checks.trusts_agreement)
    return _Outvoted(layout.worker[rows], layout.item[rows], task.label[rows], alike[rows])


def _count(task: Task, wrong: _Outvoted) -> tuple[Ints, ...]:
    return tuple(np.bincount(wrong.worker, own, task.layout.n_workers) for own in (None, wrong.n_alike))


def _shared(task: Task, wrong: _Outvoted, is_often: Bools, stride: int) -> tuple["csr_array", Ints]:
    from scipy.sparse import csr_array, triu

    rows, n_workers = is_often[wrong.worker] & (wrong.item % stride == 0), task.layout.n_workers
    cells = wrong.item[rows] * len(task.values) + wrong.label[rows]
    keys, answer = compact(cells, len(task.items) * len(task.values))
    gave = csr_array((np.ones(len(answer), np.int32), (wrong.worker[rows], answer)), (n_workers, len(keys)))
    gave.data[:] = 1  # Repeats were added up.
    return triu(gave @ gave.T, k=1, format="csr"), np.bincount(wrong.worker[rows], minlength=n_workers)
