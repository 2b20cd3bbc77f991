"""What further ratings are expected to buy, and how much of an answer's doubt they cannot touch."""

import numpy as np

from crowdweave.core.fit import Estimates, TaskFit
from crowdweave.core.labels import Task
from crowdweave.core.total import Total
from crowdweave.numerics.arrays import Floats, Ints, ratio
from crowdweave.numerics.intervals import Z
from crowdweave.quality.gains import MOST_MORE, Outlook, first_labels
from crowdweave.quality.items import gathered


def shared_variance(fit: TaskFit[Estimates]) -> float:
    """Give the part of each answer's variance that neither more ratings nor features remove."""
    return float(np.nan_to_num(float(fit.facts.get("shared_error", 0)))) ** 2


def outlook_by_ratings(task: Task, fit: TaskFit[Estimates], total: Total, gives_shares: bool) -> Total:
    n_labels, sums, ends = gathered(total, _extent)
    if not len(ends) or np.ptp(ends) == 0:
        return total.then(first_labels)
    variance = total(_squares, sums.sum() / n_labels.sum()) / n_labels.sum()
    errors = total.then(_error, shared_variance(fit), variance)
    noises = gathered(errors, _noises)
    return errors.then(_foreseen, np.median(noises) if len(noises) else 0.5)


def _extent(task: Task, _: Estimates) -> tuple[Ints, Floats, Floats]:
    value = task.ratings.value
    ends = [value.min(), value.max()] if len(value) else []
    return np.array([len(value)]), value.sum(keepdims=True), np.array(ends)


def _squares(task: Task, _: Estimates, mean: float) -> float:
    return float(((task.ratings.value - mean) ** 2).sum())


def _error(task: Task, answers: Estimates, shared: float, variance: float) -> Floats:
    own = answers.widened(-shared)
    error = ((own.high - own.low) / (2 * Z)) ** 2 / variance
    return np.where(
        task.is_fixed, 0, np.where(np.isnan(error), 1 / (task.layout.per_item + 1), error.clip(0, 1))
    )


def _noises(task: Task, error: Floats) -> Floats:
    n = task.layout.per_item
    return np.asarray((error * n)[(n > 0) & ~task.is_fixed])


def _foreseen(task: Task, error: Floats, noise: float) -> Outlook:
    earned = error[:, None] * np.arange(1, MOST_MORE + 1)
    gains = error[:, None] * ratio(earned, earned + noise, empty=0)
    return Outlook(error, gains, np.zeros(len(error)), task.layout.per_item)
