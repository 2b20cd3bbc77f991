"""The convex losses. Scores and targets have a row for each example, and `width` columns."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowdweave.numerics.arrays import Floats, shares
from crowdweave.numerics.logspace import sigmoid, softmax, softplus


class Curvature(NamedTuple):
    """Each row's Hessian in its scores: diag(weight), less the outer product of `weight` and `share`."""

    weight: Floats
    share: Floats | None = None

    @property
    def diagonal(self) -> Floats:
        return self.weight if self.share is None else self.weight * (1 - self.share)

    def times(self, change: Floats) -> Floats:
        if self.share is None:
            return self.weight * change
        centred: Floats = change - np.einsum("...k,...k->...", self.share, change)[:, None]
        centred *= self.weight
        return centred


@dataclass(frozen=True)
class Loss(ABC):
    """Each one's gradient in the scores is `mean(scores) - targets`."""

    width: int = 1

    @abstractmethod
    def values(self, scores: Floats, targets: Floats) -> Floats:
        """Give each row's loss."""

    @abstractmethod
    def mean(self, scores: Floats) -> Floats:
        """The targets that the scores expect."""

    @abstractmethod
    def curvature(self, mean: Floats, counts: Floats, noise: Floats | float = 0.0) -> Curvature:
        """Give the Hessian of `counts` times the loss. `noise` is the variance of each row's free term."""

    def targets(self, answers: Floats) -> Floats:
        """Make targets from answers with a column for each class, or one column of numbers."""
        return answers

    def answers(self, scores: Floats) -> Floats:
        return self.mean(scores)


class Logistic(Loss):
    """Two classes. The score is the log odds of the second."""

    def values(self, scores: Floats, targets: Floats) -> Floats:
        return (softplus(scores) - targets * scores)[:, 0]

    def mean(self, scores: Floats) -> Floats:
        return sigmoid(scores)

    def curvature(self, mean: Floats, counts: Floats, noise: Floats | float = 0.0) -> Curvature:
        return Curvature(_softened(counts * mean * (1 - mean), noise))

    def targets(self, answers: Floats) -> Floats:
        return np.ascontiguousarray(answers[:, 1:])

    def answers(self, scores: Floats) -> Floats:
        return softmax(np.hstack([np.zeros_like(scores), scores]))[0]


class Softmax(Loss):
    def values(self, scores: Floats, targets: Floats) -> Floats:
        return np.asarray(softmax(scores)[1] - np.einsum("ik,ik->i", targets, scores))

    def mean(self, scores: Floats) -> Floats:
        return softmax(scores)[0]

    def curvature(self, mean: Floats, counts: Floats, noise: Floats | float = 0.0) -> Curvature:
        softened = _softened(counts * mean, noise)
        return Curvature(softened, shares(softened))


class Squared(Loss):
    def values(self, scores: Floats, targets: Floats) -> Floats:
        return 0.5 * (scores - targets)[:, 0] ** 2

    def mean(self, scores: Floats) -> Floats:
        return scores

    def curvature(self, mean: Floats, counts: Floats, noise: Floats | float = 0.0) -> Curvature:
        return Curvature(_softened(counts, noise))


def _softened(precision: Floats, noise: Floats | float) -> Floats:
    return precision / (1 + noise * precision) if np.any(noise) else precision


def loss_for(n_classes: int | None) -> Loss:
    """Choose the loss for so many classes. None stands for numbers."""
    if n_classes is None:
        return Squared()
    return Logistic() if n_classes == 2 else Softmax(n_classes)
