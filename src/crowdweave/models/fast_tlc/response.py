"""How a worker answers: TLC's likelihood, plus a lean toward some labels and, if ordered, near misses.

    P(label | truth, ease) is proportional to exp(lean[label] + ability * ease * nearness[label, truth])

Tables here are workers by eases by true classes. Without leans the classes are alike, and one stands for all.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from crowdweave.numerics.arrays import Floats, plain
from crowdweave.numerics.logspace import sigmoid

# Log ease is N(0, 1), summed out by three-point Gauss-Hermite quadrature.
EASES = np.exp(np.sqrt(3) * np.array([-1.0, 0.0, 1.0]))
EASE_SHARES = np.array([1, 4, 1]) / 6
MOST_ABILITY = 30.0
_DISTANCE_POWER = 1.5


class Moments(NamedTuple):
    """What a worker's labels should add up to, and its variance."""

    mean: Floats
    variance: Floats


class Response:
    """For classes in no order: nearness is 1 for the truth and 0 for the rest."""

    def __init__(self, n_classes: int) -> None:
        self.n_classes = n_classes

    def spread(self, table: Floats) -> Floats:
        """A table with a column for each class, times the nearness matrix."""
        return table

    def log_normaliser(self, ability: Floats, log_guess: Floats) -> Floats:
        total = _totals(_boost(ability), self._guess(log_guess))
        return np.ascontiguousarray(np.log(total, out=total).T)

    def nearness(self, ability: Floats, log_guess: Floats, exposure: Floats) -> Moments:
        """Give the moments of the sum of ease * nearness. `exposure` counts labels by ease and truth."""
        mean, variance = self._hits_by_ease(_boost(ability), self._guess(log_guess), exposure)
        return Moments(np.einsum("ew,e->w", mean, EASES), np.einsum("ew,e->w", variance, EASES**2))

    def labels(self, ability: Floats, log_guess: Floats, exposure: Floats) -> Moments:
        """Give the moments of the count of each label."""
        guess = self._guess(log_guess)
        mean, variance, scaled = self._hits_by_class(_boost(ability), guess, exposure)
        wrong = (scaled.sum(axis=0) - scaled) * guess
        return Moments((mean + wrong).T, (variance + wrong * (1 - guess)).T)

    def accuracy(self, ability: Floats) -> Floats:
        """Give the accuracy of a worker with no lean, over items of every ease."""
        right = sigmoid(ability[:, None] * EASES - np.log(self.n_classes - 1))
        return np.asarray((right * EASE_SHARES).sum(axis=1))

    def usual_ability(self) -> float:
        return float(1 + 0.7 * np.log(self.n_classes - 1))

    def _guess(self, log_guess: Floats) -> Floats:
        """Transposed, as are the other working tables: numpy is slow along a short last axis."""
        if log_guess.shape[1] == 1:
            return np.full((1, len(log_guess)), 1 / self.n_classes)
        return self._exponentiated(log_guess.T.copy())

    def _exponentiated(self, table: Floats) -> Floats:
        return np.asarray(np.exp(table, out=table))

    def _hits_by_ease(self, boost: Floats, guess: Floats, exposure: Floats) -> Iterable[Floats]:
        right = boost * guess[:, None] / _totals(boost, guess)
        return (part.sum(axis=0) for part in _hits(right, np.ascontiguousarray(exposure.T)))

    def _hits_by_class(self, boost: Floats, guess: Floats, exposure: Floats) -> Iterable[Floats]:
        total, exposure = _totals(boost, guess), np.ascontiguousarray(exposure.T)
        hits = _hits(boost * guess[:, None] / total, exposure)
        return (part.sum(axis=1) for part in (*hits, exposure / total))


class CompiledResponse(Response):
    """`Response` for a large task, with no table in between its steps."""

    def log_normaliser(self, ability: Floats, log_guess: Floats) -> Floats:
        from crowdweave.numerics import responses, rows

        table = np.empty((len(ability), len(EASES), log_guess.shape[1]))
        responses.totals(_boost(ability), self._guess(log_guess), table)
        rows.take_logs(table.ravel())
        return table

    def _exponentiated(self, table: Floats) -> Floats:
        from crowdweave.numerics import rows

        rows.exponentiate(table.ravel())
        return table

    def _hits_by_ease(self, boost: Floats, guess: Floats, exposure: Floats) -> Iterable[Floats]:
        from crowdweave.numerics import responses

        responses.hits_by_ease(boost, guess, plain(exposure), *(sums := np.empty((2, *boost.shape))))
        return sums

    def _hits_by_class(self, boost: Floats, guess: Floats, exposure: Floats) -> Iterable[Floats]:
        from crowdweave.numerics import responses

        responses.hits_by_class(boost, guess, plain(exposure), *(sums := np.empty((3, *guess.shape))))
        return sums


def _boost(ability: Floats) -> Floats:
    return np.asarray(np.exp(EASES[:, None] * ability))


def _totals(boost: Floats, guess: Floats) -> Floats:
    """Classes by eases by workers: what the chances of the labels are divided by."""
    total = (boost - 1) * guess[:, None]
    total += 1
    return total


def _hits(right: Floats, exposure: Floats) -> Moments:
    """It writes over `right`."""
    mean = exposure * right
    np.subtract(1, right, out=right)
    right *= mean
    return Moments(mean, right)


class OrderedResponse(Response):
    """For ordered classes: nearness falls with the distance from the truth."""

    def __init__(self, n_classes: int) -> None:
        super().__init__(n_classes)
        steps = np.abs(np.subtract.outer(np.arange(n_classes), np.arange(n_classes)))
        # A longer scale has finer steps.
        self.table = -((steps / max(1, (n_classes - 1) / 4)) ** _DISTANCE_POWER)

    def spread(self, table: Floats) -> Floats:
        return np.asarray(np.einsum("ik,kl->il", table, self.table))

    def log_normaliser(self, ability: Floats, log_guess: Floats) -> Floats:
        return np.ascontiguousarray(np.array([own for _, own in self._by_truth(ability, log_guess)]).T)

    def nearness(self, ability: Floats, log_guess: Floats, exposure: Floats) -> Moments:
        mean, variance = np.zeros((2, len(EASES), len(ability)))
        each = zip(self._by_truth(ability, log_guess), self.table, exposure.T, strict=True)
        for (chances, _), near, seen in each:
            first, second = (np.einsum("lew,l->ew", chances, power) for power in (near, near**2))
            mean += seen * first
            variance += seen * (second - first**2).clip(0)
        return Moments(np.einsum("ew,e->w", mean, EASES), np.einsum("ew,e->w", variance, EASES**2))

    def labels(self, ability: Floats, log_guess: Floats, exposure: Floats) -> Moments:
        mean, variance = np.zeros((2, self.n_classes, len(ability)))
        each = zip(self._by_truth(ability, log_guess), np.ascontiguousarray(exposure.T), strict=True)
        for (chances, _), seen in each:
            hits = _hits(chances, seen)
            mean += hits.mean.sum(axis=1)
            variance += hits.variance.sum(axis=1)
        return Moments(mean.T, variance.T)

    def accuracy(self, ability: Floats) -> Floats:
        each = self._by_truth(ability, np.zeros((len(ability), 1)))
        right = sum(chances[truth] for truth, (chances, _) in enumerate(each))
        return np.asarray(np.einsum("ew,e->w", right, EASE_SHARES) / self.n_classes)

    def usual_ability(self) -> float:
        return 1.0

    def _by_truth(self, ability: Floats, log_guess: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each truth, the chances as labels by eases by workers, and their log normaliser."""
        strength, leans = EASES[:, None] * ability, np.ascontiguousarray(log_guess.T)[:, None]
        for near in self.table:
            scores = near[:, None, None] * strength
            scores += leans
            top = scores.max(axis=0)
            scores -= top
            total = np.exp(scores, out=scores).sum(axis=0)
            scores /= total
            yield scores, top + np.log(total)
