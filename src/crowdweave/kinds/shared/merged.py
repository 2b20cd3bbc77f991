"""The answers of a kind whose labels are partly right, and what more labels would do for them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from crowdweave.core.fit import Tally
from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Floats
from crowdweave.quality.gains import MOST_MORE, Outlook


@dataclass(frozen=True, eq=False)
class Merged:
    """A task's answers."""

    label: pl.Series
    """By item, as text in the form of the labels."""
    confidence: Floats
    tally: Tally
    """By label: its expected parts right and wrong, given all that the model believes."""
    marks: pl.DataFrame | None = None
    """The marks of `label`, as `marks_in` gives them, each with its `confidence`."""
    weight: Floats | None = None
    """By label: how much it counted, if the model can tell."""


def outlook_of(total: Total) -> Total:
    wrong, n_labelled = total(_expected_wrong)
    return total.then(_foreseen, wrong / n_labelled if n_labelled else 0.5)


def _expected_wrong(task: Task, answers: Merged) -> tuple[float, int]:
    error = 1 - answers.confidence[task.layout.per_item > 0]
    return float(error.sum()), len(error)


def _foreseen(task: Task, answers: Merged, usual_error: float) -> Outlook:
    """An answer's chance of being wrong is taken to fall with the square root of its labels."""
    n, is_open = task.layout.per_item, ~task.is_fixed
    error = 1 - np.where(n > 0, answers.confidence, 0)
    later = error[:, None] * np.sqrt(n[:, None] / (n[:, None] + np.arange(1, MOST_MORE + 1)))
    later[n == 0] = usual_error  # An item with no label yet should end up like the others.
    return Outlook(error * is_open, (error[:, None] - later) * is_open[:, None], np.zeros(len(n)), n)
