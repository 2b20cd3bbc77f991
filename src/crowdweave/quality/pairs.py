"""Workers two at a time: who cannot be told apart."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import Columns
from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Floats, Ints, offsets_of, ratio, sum_by
from crowdweave.quality.accuracy import Skill
from crowdweave.quality.graded import Graded

MOST_COMPARED = 30


def comparisons(graded: Total, skill: Skill, trust: Floats) -> Columns:
    """The gap between each two of the busiest workers, the better first, by Newcombe's paired interval.

    `trust` is the weight of each worker's labels without gold.
    """
    busiest = np.argsort(-skill.seen, kind="stable")[:MOST_COMPARED]
    who = busiest[skill.seen[busiest] > 0]
    who = who[np.lexsort((who, -skill.accuracy[who]))]
    theirs = graded.then(_marks_of, who, trust)
    earned, possible = theirs(_totals, len(who))
    products = theirs(_products, ratio(earned, possible, empty=0))
    sizes = np.sqrt(products.diagonal())
    first, second = np.triu_indices(len(who), k=1)
    # The estimate is poor when errors are few, so it is shrunk: two near-twins must not seem to differ.
    likeness = ratio(products[first, second], sizes[first] * sizes[second] + 1).clip(-1, 1)
    one, other = who[first], who[second]
    below, above = skill.accuracy - skill.low, skill.high - skill.accuracy

    def margin(own: Floats, theirs: Floats) -> Floats:
        return np.asarray(np.sqrt((own**2 + theirs**2 - 2 * likeness * own * theirs).clip(0)))

    gap = skill.accuracy[one] - skill.accuracy[other]
    low, high = gap - margin(below[one], above[other]), gap + margin(above[one], below[other])
    pairs = {"worker": one, "other_worker": other}
    return {**pairs, "difference": gap, "low": low, "high": high, "told_apart": low > 0}


class _Marks(NamedTuple):
    """The labels of the workers compared."""

    place: Ints
    item: Ints
    earned: Floats
    possible: Floats


def _marks_of(task: Task, own: Graded, who: Ints, trust: Floats) -> _Marks:
    layout, place = task.layout, np.full(task.layout.n_workers, -1)
    place[who] = np.arange(len(who))
    rows = np.flatnonzero((place >= 0)[layout.worker])
    worker = layout.worker[rows]
    weight = np.where(own.checks.on_gold[rows], 1, trust[worker]) * own.is_scored[rows]
    return _Marks(place[worker], layout.item[rows], *(column[rows] * weight for column in own.marks))


def _totals(_: Task, marks: _Marks, n: int) -> tuple[Floats, Floats]:
    return sum_by(marks.place, marks.earned, n), sum_by(marks.place, marks.possible, n)


def _products(task: Task, marks: _Marks, usual: Floats) -> Floats:
    """Sum over the items the products of how far two workers did better than they usually do."""
    from scipy.sparse import csr_array

    offsets = offsets_of(np.bincount(marks.item, minlength=len(task.items)))
    values = marks.earned - usual[marks.place] * marks.possible
    residuals = csr_array((values, marks.place, offsets), (len(task.items), len(usual)))
    return np.asarray((residuals.T @ residuals).toarray())
