"""Each label's credit where a task's questions have classes, and how the crowd did on its gold."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Floats, ratio
from crowdweave.quality.accuracy import CreditMoments, credits_given
from crowdweave.quality.graded import Graded
from crowdweave.quality.reference import Reference

_ROUNDING = 1e-10


class _Strays(NamedTuple):
    """By worker: sums over their labels."""

    earned: Floats
    possible: Floats
    apart: Floats
    """Rows of earned^2, earned * possible and possible^2, taken question by question."""
    together: Floats
    """The same, taken of the sums over the questions."""


def credited(graded: Total, n_questions: int) -> Total:
    """Give `Referenced` blocks their credits.

    An item's tags give their mean, with its variance raised as far as their errors go together.
    """
    if n_questions == 1:
        return graded.then(_credited)
    summed = graded.then(_summed)
    earned, possible, *squares = summed(_strays)
    own = ratio(earned, possible, empty=0)
    apart, together = ((ee - 2 * own * ep + own**2 * pp).sum() for ee, ep, pp in squares)
    factor = max(together / apart, 1) if apart > _ROUNDING * squares[0][0].sum() else 1
    return summed.then(_averaged, n_questions, factor)


def _credits(reference: Reference) -> CreditMoments:
    """Credit the labels against what the others or gold say of their items."""
    votes = reference.votes
    rows = [np.empty(votes.n_labels) for _ in CreditMoments._fields]  # Apart, since only two are kept.
    # The credit is the score function at this accuracy: between the crowd's and a guesser's.
    pivot = (max(reference.habits.crowd, 1 / votes.n_classes) + 1 / votes.n_classes) / 2
    for span, if_right in reference.stretches():
        found = credits_given(if_right, reference.mistakes(if_right), votes.label[span], pivot)
        for row, own in zip(rows, found, strict=True):
            np.multiply(own, reference.checks.counted[span], out=row[span])
    return CreditMoments(*rows)


def _credited(_: Task, own: Graded) -> Graded:
    return own._replace(credits=_credits(*own.answers.references))


def _summed(task: Task, own: Graded) -> tuple[Graded, _Strays]:
    layout = task.layout
    total, apart = np.zeros((5, layout.n_labels)), np.zeros((3, layout.n_labels))
    for rows in (np.array(_credits(one)) for one in own.answers.references):
        total += rows
        apart += _squares(rows)
    squares = (np.array([*map(layout.by_worker, rows)]) for rows in (apart, _squares(total)))
    return own._replace(credits=CreditMoments(*total)), _Strays(*map(layout.by_worker, total[:2]), *squares)


def _squares(rows: Floats) -> Floats:
    return rows[[0, 0, 1]] * rows[[0, 1, 1]]


def _strays(_: Task, held: tuple[Graded, _Strays]) -> _Strays:
    return held[1]


def _averaged(_: Task, held: tuple[Graded, _Strays], n: int, factor: float) -> Graded:
    earned, possible, *variance = held[0].credits
    credits = CreditMoments(earned / n, possible / n, *(part * factor / n**2 for part in variance))
    return held[0]._replace(credits=credits)
