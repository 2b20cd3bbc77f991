"""Probabilities in place of vote shares, in which one label would read as certainty."""

from typing import Any, NamedTuple

from crowdweave.core.labels import Task
from crowdweave.core.total import Total
from crowdweave.core.votes import Votes
from crowdweave.numerics.arrays import Floats
from crowdweave.quality.checks import questions_of
from crowdweave.quality.graded import Graded, ungraded
from crowdweave.quality.sweeps import referenced


class Reweighed(NamedTuple):
    answers: Any
    tables: list[Floats]
    """The probabilities for each of the `telling_questions`."""


def telling_questions(task: Task, answers: Any) -> list[tuple[Votes, Floats]]:
    """Give the questions that have more than one class."""
    return [own for own in questions_of(task, answers) if own[0].n_classes > 1]


def by_records(task: Task, total: Total) -> Total:
    """Have each block hold its answers `Reweighed` by the workers' records."""
    return referenced(task, total.then(ungraded))[0].then(_by_records)


def as_they_are(total: Total) -> Total:
    """Likewise, for answers that are probabilities already."""
    return total.then(_as_they_are)


def _as_they_are(task: Task, answers: Any) -> Reweighed:
    return Reweighed(answers, [table for _, table in telling_questions(task, answers)])


def _by_records(_: Task, own: Graded) -> Reweighed:
    return Reweighed(own.answers.fitted, [reference.probabilities for reference in own.answers.references])
