"""A task's ratings in standard units, with a first guess at each item that no wild value can move."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowdweave.core.votes import Ratings
from crowdweave.engine.shards import Shards
from crowdweave.numerics.arrays import Floats, Ints

# A value this many deviations out keeps half its weight, and one twice as far keeps a seventeenth.
_WILD = 5.5
# Nothing further out is told apart, so that squares stay finite.
_FURTHEST = 1e70


class Units(NamedTuple):
    centre: float
    size: float

    def standard(self, values: Floats) -> Floats:
        return ((values - self.centre) / self.size).clip(-_FURTHEST, _FURTHEST)


@dataclass(frozen=True, eq=False)
class StandardRatings:
    ratings: Ratings
    value: Floats
    pivot: Ints
    """For each label, the middle label of its item."""
    scatter: Floats
    """For each label, its item's median distance from the pivot."""


def units_of(shards: Shards[Ratings]) -> Units:
    """The mean and the spread, once wild values are clipped."""
    weighted, n_labels = shards.total(_quantiles)
    least, low, middle, high, most = weighted / n_labels
    reach = _WILD * (high - low) or (most - least) or abs(middle) or 1.0
    first, second = (total / n_labels for total in shards.total(_moments, Units(middle, reach)))
    return Units(float(middle + reach * first), float(reach * (np.sqrt(max(second - first**2, 0)) or 1)))


def standardised(ratings: Ratings, units: Units) -> StandardRatings:
    """Convert to standard units. Of an item's two middle labels, the pivot is the one nearer the centre."""
    value = units.standard(ratings.value)
    first, size = ratings.offsets[ratings.item], ratings.per_item[ratings.item]
    order = _order_in_items(ratings, value)
    low, high = order[first + (size - 1) // 2], order[first + size // 2]
    pivot = np.where(np.abs(value[low]) <= np.abs(value[high]), low, high)
    distance = np.abs(value - value[pivot])
    scatter = distance[_order_in_items(ratings, distance)][first + (size - 1) // 2]
    return StandardRatings(ratings, value, pivot, scatter)


def _order_in_items(ratings: Ratings, values: Floats) -> Ints:
    """Sort each item's labels by value. Items of one size are rows of a table, which is ten times as fast."""
    order, by_size = np.empty(ratings.n_labels, int), np.argsort(ratings.per_item, kind="stable")
    sizes, firsts = np.unique(ratings.per_item[by_size], return_index=True)
    for size, starts in zip(sizes, np.split(ratings.offsets[by_size, None], firsts[1:]), strict=False):
        labels = starts + np.arange(size)
        order[labels] = starts + values[labels].argsort(kind="stable")
    return order


def soundness_of(squared_distance: Floats) -> Floats:
    """Near 0 for a wild distance, in standard deviations, and else near 1."""
    return np.asarray(1 / (1 + (squared_distance / _WILD**2).clip(max=_FURTHEST**2) ** 2))


def _quantiles(ratings: Ratings) -> tuple[Floats, int]:
    """Give five quantiles, each times the number of labels, and that number."""
    if not ratings.n_labels:
        return np.zeros(5), 0
    cuts = np.quantile(ratings.value, [0, 0.15, 0.5, 0.85, 1], method="nearest")
    return cuts * ratings.n_labels, ratings.n_labels


def _moments(ratings: Ratings, fence: Units) -> tuple[float, float]:
    inside = fence.standard(ratings.value).clip(-1, 1)
    return float(inside.sum()), float((inside**2).sum())
