"""The alternative annotator test, of Calderon, Reichart and Dror (ACL 2025).

Each human in turn is left out, and competes with the judge, item by item, to be closer to the other humans.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.excerpts import stacked
from crowdweave.core.kind import Classed, Scaled, SingleChoice
from crowdweave.core.labels import Task, Total
from crowdweave.core.values import MISSING, as_ratings, places
from crowdweave.numerics.arrays import TIE, Bools, Floats, Ints, offsets_of, ratio, sum_by
from crowdweave.quality.quantiles import Counted, distinct

FEWEST_ITEMS = 30
"""For a human to be tested, since the test takes a mean to be normal."""
FALSE_DISCOVERIES = 0.05


class Contest(NamedTuple):
    """A judge against each human who could be tested."""

    advantage: Floats
    """The share of the human's items on which the judge does at least as well."""
    p_value: Floats
    n_items: int
    n_untested: int

    @property
    def n_won(self) -> int:
        return n_discoveries(self.p_value, FALSE_DISCOVERIES)

    @property
    def is_passed(self) -> bool:
        return 2 * self.n_won >= len(self.p_value)


class Sides(NamedTuple):
    """What each block holds for a contest."""

    is_human: Bools
    """By label."""
    said: Ints
    """The judge's label on each item, or MISSING."""


def contest_of(sides: Total, epsilon: float) -> Contest:
    n_labels, n, *counts = sides(_bouts)
    tested = n >= FEWEST_ITEMS
    won, lost = (own[tested] / n[tested] for own in counts)
    p_value = _p_values(won, lost, n[tested], epsilon)
    return Contest(1 - won, p_value, sides(_n_items, tested), int(np.count_nonzero(n_labels)) - len(won))


def _used(task: Task, sides: Sides) -> Bools:
    is_shared = (task.layout.by_item(sides.is_human) > 1) & (sides.said != MISSING)
    return np.asarray(sides.is_human & is_shared[task.layout.item])


def _bouts(task: Task, sides: Sides) -> tuple[Floats, ...]:
    """Count each human's labels, those held against the judge's, those that won and those that lost."""
    layout, used = task.layout, _used(task, sides)
    item, lead = layout.item[used], np.zeros(layout.n_labels)
    if used.any():
        lead[used] = _human_lead(task, item, task.label[used], sides.said[item])
    return tuple(map(layout.by_worker, (sides.is_human, used, lead > 0, lead < 0)))


def _n_items(task: Task, sides: Sides, tested: Bools) -> int:
    return int(np.count_nonzero(task.layout.by_item(_used(task, sides) & tested[task.layout.worker])))


def commonest_of(sides: Total) -> pl.Series:
    """Give the humans' commonest label, as a series of one."""
    _, key = min(distinct(sides, _humans_keys)(_commonest))
    found: pl.Series = max(sides(_keyed, key), key=len)
    return found


def always_saying(task: Task, sides: Sides, label: pl.Series) -> tuple[Task, Sides]:
    """Put this label in the place of each of the judge's. A block of numbers may have lacked it."""
    if places(label, task.values)[0] == MISSING:
        task = replace(task, values=stacked([task.values, label]))
    return task, sides._replace(said=np.where(sides.said == MISSING, MISSING, places(label, task.values)))


def _keys(task: Task) -> Floats:
    """A number for each distinct label, on which all blocks agree."""
    return (
        np.arange(len(task.values), dtype=float)
        if isinstance(task.kind, Classed)
        else as_ratings(task.values)
    )


def _humans_keys(task: Task, sides: Sides) -> Floats:
    return _keys(task)[task.label[sides.is_human]]


def _commonest(_: Task, own: Counted) -> list[tuple[int, float]]:
    return [(-own.times.max(), own.value[own.times.argmax()])] if len(own.times) else []


def _keyed(task: Task, _: Sides, key: float) -> list[pl.Series]:
    return [task.values.filter(_keys(task) == key).head(1)]


def _p_values(won: Floats, lost: Floats, n: Ints, epsilon: float) -> Floats:
    """Student's paired test that a human wins more items than they lose by less than `epsilon`."""
    from scipy.special import stdtr

    mean = won - lost
    error = np.sqrt((won + lost - mean**2).clip(0) / (n - 1))
    return np.where(error > 0, stdtr(n - 1, ratio(mean - epsilon, error, empty=0)), mean >= epsilon)


def n_discoveries(p_values: Floats, rate: float) -> int:
    """Count the tests that reject by Benjamini and Yekutieli's rule, which allows for any dependence."""
    rank = np.arange(1, len(p_values) + 1)
    return int(rank[np.sort(p_values) * len(rank) * (1 / rank).sum() <= rate * rank].max(initial=0))


def _human_lead(task: Task, item: Ints, human: Ints, judge: Ints) -> Floats:
    """For each human label: 1 if it is closer than the judge's to the item's others, -1 if further, or 0."""
    if isinstance(task.kind, Scaled):
        # Of two numbers, the one nearer to the others' mean has the smaller root mean squared error.
        position, n = task.kind.positions(task)[0], np.bincount(item)[item]
        rest = (np.bincount(item, position[human])[item] - position[human]) / (n - 1)
        own, theirs = np.abs(position[human] - rest), np.abs(position[judge] - rest)
        return np.asarray(np.sign(theirs - own) * (np.abs(theirs - own) > TIE * (theirs + own)))
    own, theirs = (_likeness(task, item, human, label) for label in (human, judge))
    lead = (own - 1) - (theirs - _overlap(task, human, judge))
    return np.asarray(np.sign(lead) * (np.abs(lead) > TIE))


def _likeness(task: Task, item: Ints, human: Ints, label: Ints) -> Floats:
    """Sum each label's overlap with all the human labels on its item."""
    n_values = len(task.values)
    given, times = np.unique(item * n_values + human, return_counts=True)
    asked, which = np.unique(item * n_values + label, return_inverse=True)
    first, last = (np.searchsorted(given // n_values, asked // n_values, side) for side in ("left", "right"))
    left = np.repeat(np.arange(len(asked)), last - first)
    right = first[left] + np.arange(len(left)) - offsets_of(last - first)[left]
    overlap = _overlap(task, asked[left] % n_values, given[right] % n_values)
    return sum_by(left, overlap * times[right], len(asked))[which]


def _overlap(task: Task, one: Ints, other: Ints) -> Floats:
    """Give the classes that two labels share, over those that either names. Two empty sets are alike."""
    if isinstance(task.kind, SingleChoice) or not isinstance(task.kind, Classed):
        return np.asarray(one == other, float)
    both, either = np.zeros((2, len(one)))
    for place in range(len(task.classes)):
        holds = np.zeros(len(task.values), bool)
        holds[task.label] = task.kind.says(task, place)
        both += holds[one] & holds[other]
        either += holds[one] | holds[other]
    return ratio(both, either, empty=1)
