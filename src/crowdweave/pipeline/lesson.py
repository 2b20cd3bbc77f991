"""What an estimator is taught: one question's labels and answers, on the items that have features."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crowdweave.core.errors import CrowdweaveError, counted, listed, unknown, warn
from crowdweave.core.kind import needs
from crowdweave.core.labels import Labels, Task, Total, place_of
from crowdweave.core.values import MISSING, as_text, pick
from crowdweave.core.votes import Ratings, Votes
from crowdweave.engine.run import Run
from crowdweave.learn.estimators import CrowdClassifier, CrowdEstimator, CrowdRegressor, checked_run, teach
from crowdweave.learn.inputs import TEXT_COLUMN, Features
from crowdweave.learn.learnable import Learnable
from crowdweave.learn.training_labels import TrainingLabels
from crowdweave.numerics.arrays import Floats, shares
from crowdweave.pipeline.outcome import Outcome
from crowdweave.quality.cautions import alarms
from crowdweave.quality.items import column
from crowdweave.readers.features import features_for, no_match


def trained(
    outcome: Outcome,
    features: Features | None,
    task_name: object,
    tag: str | None,
    settings: Mapping[str, Any],
    run: Run,
    is_warned: bool,
) -> CrowdEstimator:
    """`is_warned` says that the user has just had the outcome's warnings."""
    if task_name is None and len(names := as_text(outcome.labels.task_names)) > 1:
        raise CrowdweaveError(f"The labels hold the tasks {listed(names)}. Choose one with task= (--learn).")
    task, fit = outcome.fitted[0 if task_name is None else place_of(outcome.labels, task_name)]
    needs(task, Learnable, "train")
    with outcome.opened() as live:
        total, task = live.blocks.total(task, fit.answers), live.blocks.with_every_label(task)
        taught = _labels_of(outcome.labels, task, total, tag)
    estimator = (CrowdRegressor if taught.classes is None else CrowdClassifier)(**settings)
    checked_run(estimator)

    found = features_for(task, _own_texts(task) if features is None else features)
    row, is_known = found.row_of(task), (taught.labels.per_item > 0) | task.is_fixed
    items = np.flatnonzero(is_known & (row != MISSING))
    if not taught.labels.per_item[items].any():
        raise no_match(task, found)
    notes = alarms([task], [fit], "What is learned from it may be wrong as well.")
    if notes and not is_warned:
        warn(notes[0], depth=2)
    notes += found.notes
    if len(bare := task.items.filter(is_known & (row == MISSING))):
        notes.append(f"{counted(len(bare), 'item')} left out for want of features: {listed(bare)}")
        warn(f"{notes[-1]}.", depth=2)
    teach(estimator, found.rows[row[items]], taught.on(items), run, *notes)
    return estimator


def _labels_of(labels: Labels, task: Task, total: Total, tag: str | None) -> TrainingLabels:
    if tag not in (tags := [own.tag for own in task.questions]):
        if tag is None:
            raise CrowdweaveError(
                f"Task {task.name!r} holds the tags {listed(tags)}. Choose one with tag= (--tag)."
            )
        if None in tags:
            raise CrowdweaveError(
                f"Task {task.name!r} holds no tags. Leave out tag= (--tag), or say kind='tags'."
            )
        raise unknown("tag", tag, tags)
    asked, answers = task.questions[place := tags.index(tag)], column(total, _targets, place)
    workers = _as_given(pick(labels.workers, task.layout.members), labels, "worker")
    if isinstance(asked, Ratings):
        return TrainingLabels(asked, answers, workers, None)
    assert isinstance(asked, Votes)
    if len(labels.tasks) == 1 and not task.layout.checked(task.has_gold).any():
        # Nothing measures the workers, so any doubt in the answers is assumed, and is not worth learning.
        answers = np.where(answers.max(axis=1, keepdims=True) == 1, answers, shares(asked.tally()))
    classes = _as_given(task.classes, labels, "label") if tag is None else np.array([False, True])
    return TrainingLabels(asked, answers, workers, classes)


def _targets(task: Task, answers: Any, place: int) -> Floats:
    return needs(task, Learnable, "train").targets(task, answers)[place]


def _as_given(values: pl.Series, labels: Labels, role: str) -> NDArray[Any]:
    if originals := labels.style.originals.get(role):
        return np.fromiter((originals.get(value, value) for value in values), object)
    return values.to_numpy(writable=True)


def _own_texts(task: Task) -> Features:
    if task.texts is None or not task.texts.count():
        raise CrowdweaveError(
            "Training needs the items' features, and the labels hold no text. Give features= (--features)."
        )
    return pl.DataFrame({"item": task.items, TEXT_COLUMN: task.texts}).drop_nulls()
