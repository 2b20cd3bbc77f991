"""What a mean score needs to know of all a task's labels together, found in passes over its blocks."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.kind import Classed
from crowdweave.core.labels import Task, Total
from crowdweave.core.values import as_numbers, as_ratings
from crowdweave.numerics.arrays import Floats
from crowdweave.quality.means import spread_of, unseen_error_among
from crowdweave.quality.quantiles import Counted, distinct, quantile_of

# In usual distances. Farther labels are drawn in, so that one slip cannot blow up every interval.
_FAR = 4


class Scale(NamedTuple):
    centre: float
    """For numbers, the median of the distinct labels."""
    error_size: float
    """See `unseen_error`."""


def scale_of(task: Task, total: Total) -> Scale:
    centre, reach = 0.0, np.inf
    if not isinstance(task.kind, Classed):
        values = distinct(total, _values)
        centre = quantile_of(values, _held, 0.5) or 0.0
        reach = _FAR * (quantile_of(values, partial(_distances, centre), 0.5) or 1)
    return Scale(centre, unseen_error_among(distinct(total, _seen, centre - reach, centre + reach)(_spread)))


def _values(task: Task, _: Any) -> Floats:
    return as_ratings(task.values)


def _held(_: Task, own: Counted) -> Floats:
    return own.value


def _distances(centre: float, _: Task, own: Counted) -> Floats:
    return np.asarray(np.abs(own.value - centre))


def _seen(task: Task, _: Any, low: float, high: float) -> Floats:
    given = as_ratings(task.values).clip(low, high)[task.label]
    return np.concatenate([given, as_numbers(task.gold).to_numpy()[task.has_gold]])


def _spread(_: Task, own: Counted) -> list[tuple[float, ...]]:
    return spread_of(own.value, own.times)
