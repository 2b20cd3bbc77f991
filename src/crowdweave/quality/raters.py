"""For numbers and ordered classes: who rates lower than the rest, and whose ratings scatter."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Floats, ratio
from crowdweave.numerics.intervals import COVERAGE, fisher
from crowdweave.quality.accuracy import CreditMoments, Skill
from crowdweave.quality.graded import Graded


class Leaning(NamedTuple):
    """By worker, in the ratings' own units."""

    bias: Floats
    bias_low: Floats
    bias_high: Floats
    noise: Floats
    """The standard deviation that is left once bias and the others' own noise are taken out."""


class Raters(NamedTuple):
    """By worker, over the ratings that can be compared. Rows are the rating, its reference and the gap."""

    n: Floats
    means: Floats
    variances: Floats
    covariance: Floats
    """Of the rating with its reference."""
    doubt: Floats
    """The reference's mean variance about the truth."""
    spreads: Floats
    """The first two standard deviations, or zero where they are only rounding."""

    def leaning(self) -> Leaning:
        from scipy.special import stdtrit

        n, bias, freedom = self.n, self.means[2], np.where(self.n > 1.5, self.n - 1, np.nan)
        scatter = self.variances[2] * n / freedom
        width = stdtrit(freedom, (1 + COVERAGE) / 2) * np.sqrt(ratio(scatter, n))
        return Leaning(bias, bias - width, bias + width, np.sqrt((scatter - self.doubt).clip(0)))

    def correlation(self) -> Skill:
        """A rater's counterpart of accuracy: the correlation with the reference, which is 0 for a guesser."""
        can_tell = (self.n > 3) & (self.spreads[1] > 0)
        found = ratio(self.covariance, self.spreads.prod(axis=0), empty=0).clip(-1, 1)
        found = np.where(can_tell, found, np.nan)
        low, high = fisher(found, self.n)
        return Skill(found, np.minimum(low, found), np.maximum(high, found), self.n * can_tell)

    def clarity(self) -> Floats:
        """The correlation of their reference with what an endless crowd would say."""
        return np.asarray(np.sqrt((1 - ratio(self.doubt, self.variances[1], empty=0)).clip(1e-9)))


def raters_of(scaled: Total) -> Raters:
    """Measure the workers of blocks whose answers are `Rated`."""
    n, sums, sizes = scaled(_sums)
    means = ratio(sums, n)
    moments = ratio(scaled(_products, np.nan_to_num(means[:3])), n)
    spreads = np.sqrt(np.nan_to_num(moments[:2]))
    spreads *= spreads > 1e-12 * np.max(sizes, axis=0)[:, None]
    return Raters(n, means[:3], moments[:3], moments[3], means[3], spreads)


def with_closeness(task: Task, own: Graded, means: Floats, spreads: Floats) -> Graded:
    """Credit each rating by how close it lies to its reference, when both are standardised."""
    worker, counted = task.layout.worker, own.checks.counted
    given, expected = (
        ratio(column - np.nan_to_num(mean)[worker], spread[worker], empty=0)
        for column, mean, spread in zip(_columns(own), means, spreads, strict=False)
    )
    closeness, zeros = (1 - (given - expected) ** 2 / 2).clip(-2), np.zeros(len(worker))
    return own._replace(credits=CreditMoments(closeness * counted, counted, zeros, zeros, zeros))


def _columns(own: Graded) -> tuple[Floats, Floats, Floats]:
    scale = own.answers.scale
    return scale.value, scale.expected, scale.value - scale.expected


def _sums(task: Task, own: Graded) -> tuple[Floats, Floats, list[list[float]]]:
    by_worker, counted, columns = task.layout.by_worker, own.checks.counted, _columns(own)
    sums = np.array([by_worker(counted * column) for column in (*columns, own.answers.scale.variance)])
    return by_worker(counted), sums, [[np.abs(column).max(initial=0) for column in columns[:2]]]


def _products(task: Task, own: Graded, means: Floats) -> Floats:
    x, y, gap = (column - mean[task.layout.worker] for column, mean in zip(_columns(own), means, strict=True))
    return np.array([task.layout.by_worker(own.checks.counted * z) for z in (x * x, y * y, gap * gap, x * y)])
