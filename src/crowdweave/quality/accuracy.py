"""How often each worker is right, with an interval, when the reference is itself unsure.

Plain agreement with the others understates a good worker, because the others err too. Here each label earns
a credit whose expectation is linear in the worker's accuracy and whose variance is quadratic in it, so the
estimate and a score interval have closed forms. Where the reference is gold they are the share right and
Wilson's interval.
"""

from typing import NamedTuple

import numpy as np

from crowdweave.numerics.arrays import Floats, Ints, ratio
from crowdweave.numerics.intervals import Z

_LEAST_INFORMATION = 1e-6
# In a crowd of guessers the typical worker is no standard, so it is held this far from chance to perfect.
_LEAST_TYPICAL = 0.3


class Skill(NamedTuple):
    """By worker, with NaN for those who cannot be measured."""

    accuracy: Floats
    low: Floats
    high: Floats
    seen: Floats
    """The number of gold items that would tell as much. `accuracy * seen` of them would be right."""


class LabelScores(NamedTuple):
    """By label. Over any set of labels, `sum(earned) / sum(possible)` estimates the accuracy."""

    earned: Floats
    possible: Floats


class CreditMoments(NamedTuple):
    """By label, or summed by worker.

    At accuracy a, `earned` has mean `a * possible` and variance `v0 + a * v1 - a**2 * v2`.
    """

    earned: Floats
    possible: Floats
    v0: Floats
    v1: Floats
    v2: Floats

    def plus(self, other: "CreditMoments", weight: Floats | float = 1) -> "CreditMoments":
        factors = weight, weight, weight**2, weight**2, weight**2
        return CreditMoments(
            *(own + by * theirs for own, by, theirs in zip(self, factors, other, strict=True))
        )


class Typical(NamedTuple):
    """Of the workers' accuracies."""

    median: float
    mean: float


def credits_given(if_right: Floats, if_wrong: Floats, label: Ints, pivot: float) -> Floats:
    """Give `CreditMoments` as rows, from what a worker would say if right or wrong (classes by labels)."""
    credit = (if_right - if_wrong) / (pivot * if_right + (1 - pivot) * if_wrong)
    credit -= np.einsum("kn,kn->n", if_wrong, credit)
    credit *= pivot * (1 - pivot)  # So that a gold item is worth 1.
    possible = np.einsum("kn,kn->n", if_right, credit)
    square_right, square_wrong = (np.einsum("kn,kn,kn->n", p, credit, credit) for p in (if_right, if_wrong))
    earned = credit[label, np.arange(len(possible))]
    return np.array([earned, possible, square_wrong, square_right - square_wrong, possible**2])


def skill_from(totals: CreditMoments, z: float = Z) -> Skill:
    earned, possible, v0, v1, v2 = totals
    possible = np.where(possible > _LEAST_INFORMATION, possible, np.nan)
    accuracy = (earned / possible).clip(0, 1)
    # The accuracies a for which possible^2 (accuracy - a)^2 is at most z^2 times the variance.
    square, linear = possible**2 + z**2 * v2, possible**2 * accuracy + z**2 * v1 / 2
    root = np.sqrt((linear**2 - square * ((possible * accuracy) ** 2 - z**2 * v0)).clip(0))
    low, high = ((linear + sign * root) / square for sign in (-1, 1))
    seen = ratio(possible**2 / 4, v0 + v1 / 2 - v2 / 4, empty=0)
    return Skill(accuracy, low.clip(0, accuracy), high.clip(accuracy, 1), np.nan_to_num(seen))


def lead_of(typical: Floats | float, chance: Floats | float) -> Floats:
    """What the typical worker is held to score above a guesser."""
    return np.asarray(np.maximum(typical - chance, _LEAST_TYPICAL * (1 - chance)))


def typical_of(skill: Skill, chance: float) -> Typical:
    if not (known := skill.seen > 0).any():
        return Typical(chance, chance)
    # Weighted, so that a host of one-off workers is no standard, but capped, so that no busy bot is.
    accuracy, weights = skill.accuracy[known], np.minimum(skill.seen[known], 50).round(6) + 1e-9
    order = np.argsort(accuracy)
    running = weights[order].cumsum()
    median = accuracy[order[np.searchsorted(running / running[-1], 0.5)]]
    return Typical(float(median), float((accuracy * weights).sum() / running[-1]))
