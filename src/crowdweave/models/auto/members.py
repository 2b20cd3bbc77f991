"""The pool's members: the ability model, and beside it confusion matrices. `subtypes` has a third."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from crowdweave.core.votes import Votes
from crowdweave.engine.shards import Shards, added
from crowdweave.models.auto.borrowing import Borrowed
from crowdweave.models.fast_tlc import task as one_task
from crowdweave.models.fast_tlc.response import OrderedResponse
from crowdweave.models.fast_tlc.tables import ability_of
from crowdweave.models.fast_tlc.task import TaskParameters, TaskStatistics
from crowdweave.models.shared import confusion
from crowdweave.models.shared.confusion import Confusions, Counts, expected_counts
from crowdweave.models.shared.hierarchy import Gaussians
from crowdweave.models.shared.start import (
    PSEUDO_COUNT,
    fair_accuracy,
)
from crowdweave.numerics.arrays import Floats, Precision, blocks_of, row_sums, shares, sum_by
from crowdweave.numerics.logspace import sigmoid, softmax, vote_weight

_REFIT_STEPS = 6
# The confusion matrices stop after a few rounds on purpose: later ones grow overconfident.
_ROUNDS = 3
_MOST_CELLS_A_LABEL, _FEW_CELLS = 10, 1_000_000


@dataclass(frozen=True, eq=False)
class AbilityMember:
    """The fast fit of TLC."""

    parameters: TaskParameters
    prior: Gaussians
    statistics: TaskStatistics

    @cached_property
    def weights(self) -> Floats:
        return ability_of(self.parameters)

    def scores(self, votes: Votes) -> Floats:
        return one_task.joint_scores(votes, self.parameters)

    def posterior(self, votes: Votes) -> Floats:
        return one_task.posterior(votes, self.parameters)

    def without(self, held: Votes) -> Self:
        fitted = self.parameters
        rest = added(self.statistics, one_task.expect(held, fitted), sign=-1)
        for _ in range(_REFIT_STEPS):
            fitted = one_task.update(rest, fitted, one_task.read_abilities(rest, fitted), self.prior)
        return replace(self, parameters=fitted, statistics=rest)


@dataclass(frozen=True, eq=False)
class CountingMember(ABC):
    """A function of its counts. Tables have a column for each kind of each class, the class fastest."""

    outline: Votes
    counts: Counts
    voted: Floats
    """The start's count of each class, which anchors the class shares."""
    borrowed: Borrowed

    @abstractmethod
    def estimate(self) -> Confusions: ...

    @cached_property
    def confusions(self) -> Confusions:
        return self.estimate()

    @cached_property
    def weights(self) -> Floats:
        """From each worker's share right, drawn toward what their other tasks predict."""
        votes, borrowed, own = self.outline, self.borrowed, self.counts.pairs
        cells = own.reshape(len(own), -1, votes.n_classes).sum(axis=1, dtype=float)
        right = confusion.per_worker(votes, confusion.on_diagonal(votes, cells))
        seen = confusion.per_worker(votes, row_sums(cells))
        n_right, n_seen = votes.worker_tasks.sums(right), votes.worker_tasks.sums(seen)
        hoped = sigmoid(
            votes.worker_tasks.spread(np.log((n_right + 1) / (n_seen - n_right + 1))) + borrowed.edge
        )
        accuracy = (right + borrowed.strength * hoped) / (seen + borrowed.strength)
        return vote_weight(accuracy.clip(0.01, 0.99), votes.n_classes)

    def scores(self, votes: Votes) -> Floats:
        return confusion.scores_of(votes, self.confusions)

    def posterior(self, votes: Votes) -> Floats:
        return confusion.probabilities_of(votes, self.confusions)

    def without(self, held: Votes) -> Self:
        rest = added(self.counts, expected_counts(held, self.confusions), sign=-1)
        voted = self.voted - held.item_tasks.sums(held.gold[:, None] == np.arange(held.n_classes))
        counts = Counts(rest.pairs.clip(0), rest.classes.clip(0), 0.0)
        return replace(self, counts=counts, voted=voted.clip(0))


@dataclass(frozen=True, eq=False)
class ConfusionMember(CountingMember):
    """Past two classes: each worker's confusion matrix, drawn toward the crowd's tilted by their skill."""

    precision: Precision

    def estimate(self) -> Confusions:
        votes, borrowed, own = self.outline, self.borrowed, self.counts.pairs
        worker, label, rows = votes.pairs.worker, votes.pairs.label, confusion.per_worker(votes, own)
        # The crowd's tables are labels by true classes, for each task.
        said = votes.worker_tasks.codes(votes.n_workers)[worker] * votes.n_classes + label
        given = sum_by(said, own, borrowed.crowd.size // votes.n_classes).reshape(borrowed.crowd.shape)
        crowd = given + borrowed.crowd + PSEUDO_COUNT * _fair(votes).T
        crowd /= crowd.sum(axis=-2, keepdims=True)
        crowd_right = votes.worker_tasks.spread(np.einsum("...kk->...k", crowd))
        tilt = self._tilt(rows, crowd_right)
        log_chance, crowd_rows = np.empty(own.shape, self.precision), crowd.reshape(-1, votes.n_classes)
        scale, totals = (
            PSEUDO_COUNT / (1 + (tilt[:, None] - 1) * crowd_right),
            rows + borrowed.rows + PSEUDO_COUNT,
        )
        for block in blocks_of(own):  # With many classes, the table is as large as the labels.
            cells = crowd_rows.take(said[block], axis=0)
            cells[np.arange(len(cells)), label[block]] *= tilt[worker[block]]
            cells *= scale.take(worker[block], axis=0)
            cells += own[block]
            cells += borrowed.pairs[block]
            cells /= totals.take(worker[block], axis=0)
            np.log(cells, out=log_chance[block], dtype=self.precision)
        classes = self.counts.classes + self.voted + PSEUDO_COUNT
        return Confusions(log_chance, np.log(classes / classes.sum(axis=-1, keepdims=True)))

    def _tilt(self, rows: Floats, crowd_right: Floats) -> Floats:
        """Each worker's odds of being right, over the crowd's on the same mix of classes."""
        votes, borrowed, seen = self.outline, self.borrowed, row_sums(rows)
        right = confusion.per_worker(votes, confusion.on_diagonal(votes, self.counts.pairs))
        par = (row_sums(rows * crowd_right) + 1e-9 * crowd_right.mean(axis=-1)) / (seen + 1e-9)
        hoped = sigmoid(np.log(par / (1 - par)) + borrowed.edge).clip(0.001, 0.999)
        accuracy = (right + borrowed.strength * hoped) / (seen + borrowed.strength)
        return np.asarray(accuracy / (1 - accuracy) * (1 - par) / par)


def is_affordable(votes: Votes) -> bool:
    cells = max(len(votes.pairs.worker), votes.n_classes) * votes.n_classes
    return cells <= max(_MOST_CELLS_A_LABEL * votes.n_labels, _FEW_CELLS)


def fit_confusions(votes: Votes, shards: Shards[Votes], start: Counts, borrowed: Borrowed) -> ConfusionMember:
    """Fit the confusion member from `start`, which counts the labels against the ability model's answers."""
    precision = votes.precision(start.pairs.size)
    member = ConfusionMember(confusion.outline_of(votes), start, start.classes, borrowed, precision)
    for _ in range(_ROUNDS - 1):
        member = replace(member, counts=shards.total(expected_counts, member.confusions))
    return member


def _fair(votes: Votes) -> Floats:
    """A fair worker's confusion matrix."""
    if isinstance(response := one_task.response_of(votes), OrderedResponse):
        return shares(softmax(response.table)[0] + 0.05 / votes.n_classes)
    fair = fair_accuracy(votes.n_classes)
    return np.where(np.eye(votes.n_classes), fair, (1 - fair) / (votes.n_classes - 1))
