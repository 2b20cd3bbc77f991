"""How sure each label is to be a mistake, for classes and for ratings.

Unless it is known, the answer that a label is held against comes from the other workers. The confidence also
allows that this worker is the one who is right. Of two opinions, the model's and that of the workers'
records, it takes the milder.
"""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from crowdweave.core.labels import Task, Total
from crowdweave.core.votes import Votes
from crowdweave.numerics.arrays import Bools, Floats, Ints, leaders, ratio
from crowdweave.numerics.intervals import Z
from crowdweave.quality.assessment import Suspicion
from crowdweave.quality.checks import LabelChecks
from crowdweave.quality.graded import Graded
from crowdweave.quality.quantiles import quantile_of
from crowdweave.quality.reference import Reference
from crowdweave.quality.scale import Rated

# A rating is a mistake if it is further from the truth than this share of the task's ratings seem to be.
_USUAL_RATINGS = 0.9


def suspect_votes(
    task: Task,
    questions: Sequence[tuple[Votes, Floats]],
    references: Sequence[Reference],
    named: Callable[[Ints], pl.Series],
) -> Suspicion:
    """A label is as suspect as its worst question. `named` makes labels of rows with a class a question."""
    layout = task.layout
    is_known = task.is_fixed[layout.item]
    confidence, distance = np.zeros((2, layout.n_labels))
    answers = np.zeros((len(questions), layout.n_labels), np.int32)
    # A lone question with one class has no reference.
    for answer, (votes, table), reference in zip(answers, questions, references, strict=False):
        for span, others in reference.stretches():
            answer[span] = others.argmax(axis=0)
        answer[is_known] = table[layout.item[is_known]].argmax(axis=1)
        backing = np.maximum(votes.support(table), votes.support(reference.probabilities) * ~is_known)
        is_lost = (votes.label != answer) & (votes.support(leaders(table).astype(float)) == 0)
        confidence = np.maximum(confidence, (1 - backing) * is_lost)
        distance += np.abs(votes.label - answer) if votes.ordered else votes.label != answer

    def shown(rows: Ints) -> tuple[pl.Series, pl.Series]:
        given = np.array([votes.label[rows] for votes, _ in questions]).reshape(len(questions), len(rows))
        return named(given.T), named(answers[:, rows].T)

    return Suspicion(confidence, distance, shown)


def with_tolerance(graded: Total) -> Total:
    """Set the tolerance of `Rated` blocks, from the task's own ratings."""
    return graded.then(_tolerating, quantile_of(graded, _usual_distances, _USUAL_RATINGS) or 0.0)


def _answers(task: Task, rated: Rated) -> Floats:
    """By label: what it is held against."""
    return np.where(task.is_fixed[task.layout.item], rated.fitted.value[task.layout.item], rated.scale.others)


def _usual_distances(task: Task, own: Graded) -> Floats:
    # Settled items were picked for being disputed.
    is_usual: Bools = (own.checks.counted > 0) & (task.has_gold | ~task.is_fixed)[task.layout.item]
    return np.asarray(np.abs(own.answers.scale.value - _answers(task, own.answers))[is_usual])


def _tolerating(_: Task, own: Graded, tolerance: float) -> Graded:
    return own._replace(answers=own.answers._replace(tolerance=tolerance))


def suspect_ratings(task: Task, answers: Rated, checks: LabelChecks) -> Suspicion:
    """A rating is wrong beyond the tolerance."""
    (fitted, scale, tolerance), item, answer = answers, task.layout.item, _answers(task, answers)
    is_known, distance = task.is_fixed[item], np.abs(scale.value - answer)
    spread = np.nan_to_num((fitted.high - fitted.low)[item] / (2 * Z))
    # The others' mean is not exact even where they all say the same.
    least = tolerance + 1e-9 * np.abs(scale.value)
    confidence = np.minimum(
        _chance_beyond(least, distance, np.sqrt(scale.doubt.clip(0)) * ~is_known),
        _chance_beyond(least, np.abs(scale.value - fitted.value[item]), spread * ~is_known),
    )

    def shown(rows: Ints) -> tuple[pl.Series, pl.Series]:
        return task.values.gather(task.label[rows]), pl.Series(answer[rows])

    return Suspicion(confidence, distance, shown, tolerance)


def _chance_beyond(tolerance: Floats, distance: Floats, spread: Floats) -> Floats:
    """The chance that the truth, being normal about the answer, is beyond the tolerance on that side."""
    from scipy.special import ndtr

    return np.where(spread > 0, ndtr(ratio(distance - tolerance, spread)), distance > tolerance)
