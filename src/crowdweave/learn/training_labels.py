"""The `y` of scikit-learn's interface: for each item, what its workers said.

With a row for each item, any way of splitting the rows is a split by item.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.questions import Plain
from crowdweave.core.votes import NO_GOLD, Ratings, Votes
from crowdweave.engine.run import Run
from crowdweave.learn.examples import labels_on
from crowdweave.models.auto import Auto
from crowdweave.models.dispatch import fit_classes, fit_numbers
from crowdweave.numerics.arrays import Floats, Ints, offsets_of, shares


class TrainingLabels(NamedTuple):
    """Labels, the aggregator's answers, and the names behind their codes."""

    labels: Plain
    answers: Floats
    workers: NDArray[Any]
    classes: NDArray[Any] | None

    def on(self, items: Ints) -> "TrainingLabels":
        """Keep these items, given in rising order."""
        return self._replace(labels=labels_on(self.labels, items), answers=self.answers[items])


def training_labels_of(y: Any, as_classes: bool, run: Run) -> TrainingLabels:
    n_items, item, names, given = _long(y)
    if not len(item):
        raise CrowdweaveError(
            "y holds no labels. Give a label, or a mapping from worker to label, for each row."
        )
    workers, worker = _coded(names, "workers")
    order = np.lexsort((worker, item))
    layout: dict[str, Any] = {
        "task": 0,
        "offsets": offsets_of(np.bincount(item, minlength=n_items)),
        "worker": worker[order],
        "members": np.arange(len(workers)),
    }
    if not as_classes:
        value = check_array(given, ensure_2d=False, dtype=float, input_name="y")[order]
        ratings = Ratings(**layout, value=value, gold=np.full(n_items, np.nan))
        estimates = fit_numbers(Auto(), [ratings], run).tasks[0].answers
        return TrainingLabels(ratings, estimates.value[:, None], workers, None)
    classes, label = _coded(given, "labels")
    check_classification_targets(given)
    votes = Votes(**layout, label=label[order], gold=np.full(n_items, NO_GOLD), n_classes=len(classes))
    if len(workers) == 1:
        return TrainingLabels(votes, shares(votes.tally()), workers, classes)
    return TrainingLabels(votes, fit_classes(Auto(), [votes], run).tasks[0].answers, workers, classes)


def _long(y: Any) -> tuple[int, Ints, NDArray[Any], NDArray[Any]]:
    """The number of items, and each label's item, worker and value."""
    if y is None:
        raise CrowdweaveError("This estimator requires y to be passed, but the target y is None.")
    cells = np.asarray(y, dtype=object)
    if cells.ndim == 2 and cells.shape[1] > 1:
        names = list(getattr(y, "columns", range(cells.shape[1])))
        rows = [dict(zip(names, row, strict=True)) for row in cells]
    elif cells.ndim == 1 and any(isinstance(row, Mapping) for row in cells):
        rows = list(cells)
    else:
        plain = column_or_1d(np.asarray(y), warn=True)
        if plain.dtype.kind in "fO" and (any(map(_is_missing, plain)) or np.inf in plain):
            raise CrowdweaveError(
                "y has missing or infinite labels (NaN, None or inf). Leave out those rows."
            )
        return len(plain), np.arange(len(plain)), np.zeros(len(plain), int), plain
    if not all(isinstance(row, Mapping) for row in rows):
        raise CrowdweaveError("y mixes mappings with single labels. Give a mapping for each row.")
    said = [
        (i, who, what) for i, row in enumerate(rows) for who, what in row.items() if not _is_missing(what)
    ]
    item, workers, labels = ([triple[place] for triple in said] for place in range(3))
    return len(rows), np.array(item, int), array_of(workers), array_of(labels)


def _is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA, which is not even unequal to itself."""
    return value is None or str(value == value) != "True"


def array_of(values: list[Any]) -> NDArray[Any]:
    return np.array(values, dtype=object if any(isinstance(value, str) for value in values) else None)


def _coded(values: NDArray[Any], what: str) -> tuple[NDArray[Any], Ints]:
    try:
        return np.unique(values, return_inverse=True)
    except TypeError:
        raise CrowdweaveError(f"The {what} in y mix text with numbers. Give them all one type.") from None
