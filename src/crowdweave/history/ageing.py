"""How much each stored batch still counts. The clock plays no part, so a result is the same on any day."""

from collections.abc import Sequence

import numpy as np

from crowdweave.history.rows import Batch

HALF_LIFE_DAYS = 90
HALF_LIFE_BATCHES = 12
# In half-lives. After a long pause a stale record is better than none.
_MOST_AGE_OF_NEAREST = 2
_OLDEST = 10


def weights_of(stored: Sequence[Batch], present: Batch) -> dict[int, float]:
    """By batch, less those too old to count. `present` may itself be stored, with later batches after it."""
    others = [batch for batch in stored if batch.id != present.id]
    if not others:
        return {present.id: 1.0}
    n_before = sum(batch.id < present.id for batch in others)
    place = np.arange(len(others))
    between = np.where(place < n_before, n_before - 1 - place, place - n_before)
    ages = between / HALF_LIFE_BATCHES
    dates = np.array([batch.date for batch in others], float) / (86_400 * HALF_LIFE_DAYS)
    if (is_dated := ~np.isnan(dates)).any():
        if present.date is None:
            by_date = ages[is_dated].min() + np.nanmax(dates) - dates
        else:
            by_date = np.abs(present.date / (86_400 * HALF_LIFE_DAYS) - dates)
        ages = np.where(is_dated, by_date, ages)
    ages -= max(ages.min() - _MOST_AGE_OF_NEAREST, 0)
    counted = {batch.id: 0.5**age for batch, age in zip(others, ages.tolist(), strict=True) if age <= _OLDEST}
    return {**counted, present.id: 1.0}


def is_earlier(batch: Batch, present: Batch) -> bool:
    if batch.date is None or present.date is None or batch.date == present.date:
        return batch.id < present.id
    return batch.date < present.date
