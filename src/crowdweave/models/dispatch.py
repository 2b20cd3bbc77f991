"""Fit any model to any mix of tasks, and settle alike for all models what no model can tell."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from crowdweave.core.fit import Estimates, Fit, TaskFit
from crowdweave.core.questions import Question, Structure
from crowdweave.core.votes import Ratings, Votes, crowd_size
from crowdweave.engine.run import Run
from crowdweave.engine.shards import beside, uncut
from crowdweave.models.auto import SPECIALISTS
from crowdweave.models.base import ClassModel, Model, NumberModel
from crowdweave.models.footprint import require_room
from crowdweave.models.ratings import plain_mean, scatter_of
from crowdweave.models.shared.start import fair_accuracy, starting_probabilities
from crowdweave.numerics.arrays import Bools, Floats, shares, sum_by, winners

_MOST_ASSUMED_ACCURACY, _PSEUDO_LABELS = 0.99, 10


def fit_classes(model: ClassModel, tasks: Sequence[Votes], run: Run) -> Fit[Floats]:
    is_open = [votes.n_labels > 0 and votes.n_classes > 1 for votes in tasks]
    open_tasks = [votes for votes, wanted in zip(tasks, is_open, strict=True) if wanted]
    require_room(model, open_tasks)
    fit = model.fit_votes(open_tasks, run) if open_tasks else Fit[Floats](())
    fits = iter(fit.tasks)
    if open_tasks and model.estimates_skill:
        checked = _checked(open_tasks, model.shares_workers, run)
        fits = map(partial(_trust_lone_labels, model, run), open_tasks, fit.tasks, checked)
    every = (
        next(fits) if wanted else TaskFit(uncut(votes, run).gather(starting_probabilities, None))
        for votes, wanted in zip(tasks, is_open, strict=True)
    )
    return replace(fit, tasks=tuple(every))


def fit_numbers(model: NumberModel, tasks: Sequence[Ratings], run: Run) -> Fit[Estimates]:
    open_tasks = [task for task in tasks if task.n_labels]
    require_room(model, open_tasks)
    fit = model.fit_ratings(open_tasks, run) if open_tasks else Fit[Estimates](())
    fits = map(partial(_keep_lone_ratings, run), open_tasks, fit.tasks)
    every = (next(fits) if task.n_labels else TaskFit(uncut(task, run).gather(_gold_alone)) for task in tasks)
    return replace(fit, tasks=tuple(every))


def fit_structures(model: Model, tasks: Sequence[Structure], run: Run) -> Fit[Any]:
    if not tasks:
        return Fit(())
    if records := [own for own in run.evidence if isinstance(tasks[0], own.asks)]:
        worker, rows = (
            np.concatenate(own) for own in zip(*((r.worker, r.evidence) for r in records), strict=True)
        )
        past = sum_by(worker, rows, max(crowd_size(tasks), worker.max(initial=0) + 1))
        tasks = [task.with_past(past[task.members]) for task in tasks]
    specialist = next(own for asks, own in SPECIALISTS.items() if isinstance(tasks[0], asks))
    fit: Fit[Any] = specialist.fit(tasks, run)
    return fit


FITTERS: dict[type[Question], Callable[[Any, Any, Run], Fit[Any]]] = {
    Votes: fit_classes,
    Ratings: fit_numbers,
    **dict.fromkeys(SPECIALISTS, fit_structures),
}
"""For each type of question."""


def _gold_alone(task: Ratings) -> Estimates:
    return Estimates(*[task.gold] * 3)


def _checked_in(task: Question) -> Bools:
    """Mark the workers whose skill can be told. Across shards, adding is `or`."""
    return task.checked(task.has_gold)


def _keep_lone_ratings(run: Run, task: Ratings, fit: TaskFit[Estimates]) -> TaskFit[Estimates]:
    """With nothing to hold any rating against, no correction has a basis."""
    shards = uncut(task, run)
    if fit.weigh is None or shards.total(_checked_in).any():
        return fit
    return TaskFit(shards.gather(plain_mean, shards.total(scatter_of)), facts=fit.facts)


def _checked(tasks: Sequence[Votes], across_tasks: bool, run: Run) -> list[Bools]:
    own = [uncut(votes, run).total(_checked_in) for votes in tasks]
    if not across_tasks:
        return own
    anywhere = np.zeros(crowd_size(tasks), bool)
    for record in run.records:
        anywhere[record.worker[record.worker < len(anywhere)]] = True
    for votes, checked in zip(tasks, own, strict=True):
        anywhere[votes.members] |= checked
    return [anywhere[votes.members] for votes in tasks]


def _trust_lone_labels(
    model: ClassModel, run: Run, votes: Votes, fit: TaskFit[Floats], checked: Bools
) -> TaskFit[Floats]:
    """An unchecked worker gets the crowd's accuracy: a model would grade them on their own word."""
    if checked[votes.per_worker > 0].all():
        return fit
    answered, accuracy = beside(votes, fit.answers, run), fair_accuracy(votes.n_classes)
    right, seen = answered.total(_score_checked, checked, model.gives_shares)
    if seen:
        measured = (right + _PSEUDO_LABELS * accuracy) / (seen + _PSEUDO_LABELS)
        accuracy = float(np.clip(measured, (accuracy + 3 / votes.n_classes) / 4, _MOST_ASSUMED_ACCURACY))
    return replace(fit, answers=answered.gather(_with_lone_labels, checked, accuracy))


def _score_checked(shard: tuple[Votes, Floats], checked: Bools, are_shares: bool) -> tuple[float, int]:
    votes, answers = shard
    right = votes.support(winners(answers) if are_shares else answers)[checked[votes.worker]]
    return right.sum(), len(right)


def _with_lone_labels(shard: tuple[Votes, Floats], checked: Bools, accuracy: float) -> Floats:
    votes, probabilities = shard[0], shard[1].copy()
    items = np.unique(votes.item[~checked[votes.worker]])
    said = shares(votes.tally()[items])
    probabilities[items] = accuracy * said + (1 - accuracy) * (1 - said) / (votes.n_classes - 1)
    return probabilities
