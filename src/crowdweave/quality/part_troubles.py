"""Reasons to doubt a task whose labels are partly right. They rest on no model."""

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.core.fit import Distrust, Tally
from crowdweave.core.labels import Task
from crowdweave.numerics.arrays import Floats, Ints, ratio, sum_by
from crowdweave.numerics.intervals import CLEARLY, Z
from crowdweave.quality.cautions import AT_CHANCE
from crowdweave.quality.parts import Compare, between_labels, peers, size_of, strangers

_UNLIKE_GOLD = Distrust(
    "has gold that is far less like the labels than they are like each other.",
    "Make sure that the gold has the labels' item ids, classes and coordinates, and was drawn at random.",
)
THIN_GOLD = (
    "has gold with far fewer {0} than the usual worker gave. Gold must hold all of an item's {0}: any that "
    "it lacks count against the workers, and lower every confidence."
)
_LOOKS = 150, 3_000
"""In pairs of labels. Nearly every task shows skill in the first look, and so is spared the second."""
_SLIGHT = 0.1
"""The labels must rule out this lead over chance. Too few labels show neither skill nor its lack."""
_ALIKE = 0.3
"""Workers who reach this F1 agree, even if all items have much the same answer."""
_MOST_GOLD_LABELS, _FEWEST_GOLD = 2_000, 5
_FAR_FEWER, _FEWEST_LACKING = 0.6, 2


def shared_items(task: Task) -> Floats:
    return 1.0 * (task.layout.per_item > 1)


def gold_items(task: Task) -> Floats:
    return 1.0 * task.has_gold


def no_skill(task: Task, compare: Compare) -> Distrust | None:
    """Distrust a task where two labels of one item are no more alike than two of different items."""
    layout, between, labels = task.layout, between_labels(task, compare), np.arange(task.layout.n_labels)
    for most in _LOOKS:
        rows, partners = peers(layout, labels, labels, most)
        elsewhere = partners[strangers(rows, 0, 1)]
        within, apart = between(rows, partners), between(rows, elsewhere)
        is_told = (layout.item[rows] != layout.item[elsewhere]) & (size_of(within) > 0)
        lead, error = _mean_over_items(layout.item[rows][is_told], (_f1(within) - _f1(apart))[is_told])
        if lead > CLEARLY * error or within.right.sum() > _ALIKE * size_of(within).sum():
            return None
    return AT_CHANCE if lead + Z * error < _SLIGHT else None


def unlike_gold(task: Task, compare: Compare) -> Distrust | None:
    """Distrust gold that workers match under half as well as each other. All the items have gold."""
    layout, known = task.layout, np.arange(task.layout.n_labels)
    rows, partners = peers(layout, known, known, _MOST_GOLD_LABELS)
    other, gold = between_labels(task, compare)(rows, partners), _against_gold(task, compare, rows)
    has_parts = size_of(other) + size_of(gold) > 0
    item, peers_f1, gold_f1 = layout.item[rows][has_parts], _f1(other)[has_parts], _f1(gold)[has_parts]
    if (n_items := len(np.unique(item))) < _FEWEST_GOLD:
        return None
    gap, error = _mean_over_items(item, peers_f1 / 2 - gold_f1)
    evidence = (
        f"on {counted(n_items, 'gold item')}, workers share {peers_f1.mean():.0%} with each other and "
        f"{gold_f1.mean():.0%} with the gold"
    )
    return _UNLIKE_GOLD._replace(evidence=evidence) if gap > Z * error else None


def is_thin(task: Task, compare: Compare) -> bool:
    """Whether the gold has far fewer parts than the median labels of its items. All the items have gold."""
    layout, rows = task.layout, np.arange(min(task.layout.n_labels, _MOST_GOLD_LABELS))
    right, near, extra, missed = _against_gold(task, compare, rows)
    _, first, n = np.unique(layout.item[rows], return_index=True, return_counts=True)
    median = np.lexsort((right + near + extra, layout.item[rows]))[first + (n - 1) // 2]
    said, true = ((right + near + own)[median[n > 2]].sum() for own in (extra, missed))
    return bool(true < _FAR_FEWER * said and said - true >= _FEWEST_LACKING)


def _against_gold(task: Task, compare: Compare, rows: Ints) -> Tally:
    return compare(task.values.gather(task.label[rows]), task.gold.gather(task.layout.item[rows]))


def _f1(tally: Tally) -> Floats:
    return ratio(tally.right, size_of(tally), empty=0)


def _mean_over_items(item: Ints, values: Floats) -> tuple[float, float]:
    """Give the mean of the items' means, and its standard error. One imagined item keeps that above 0."""
    _, group, size = np.unique(item, return_inverse=True, return_counts=True)
    if not len(size):
        return 0, np.inf
    means = sum_by(group, values, len(size)) / size
    return float(means.mean()), float(np.sqrt(((means - means.mean()) ** 2).sum() + 0.5**2) / len(size))
