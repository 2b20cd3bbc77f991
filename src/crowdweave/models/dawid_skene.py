"""Dawid and Skene (1979): a confusion matrix for each worker, here with priors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.fit import Fit, TaskFit
from crowdweave.core.votes import Votes
from crowdweave.engine.batches import Batch, batches_of, in_task_order
from crowdweave.engine.em import ClosedFormSteps, Stopping
from crowdweave.engine.run import Run
from crowdweave.engine.shards import split
from crowdweave.models.base import ClassModel, Footprint
from crowdweave.models.shared import confusion
from crowdweave.models.shared.apart import run_apart
from crowdweave.models.shared.confusion import Confusions, Counts
from crowdweave.models.shared.start import fair_accuracy, joined_weights, starting_weights
from crowdweave.numerics.arrays import Floats, Precision, blocks_of, ratio, row_sums
from crowdweave.numerics.logspace import safe_log, vote_weight

# Without priors a chance can reach zero, from which EM never returns.
_LEAST_CHANCE = 1e-10
# A much smaller gain would be lost in the rounding of single precision.
_FINEST_TOL_IN_SINGLE = 1e-6


@dataclass(frozen=True, kw_only=True)
class DawidSkene(ClassModel):
    """Settings of Dawid and Skene's model: a confusion matrix for each worker, fitted by EM.

    `prior_labels` imagined labels from a fair worker join each row of each matrix, and as many items join
    each class. Zero gives the original maximum-likelihood model.
    """

    name = "dawid-skene"
    method = "a confusion matrix for each worker (Dawid and Skene, 1979), with priors"
    works = (
        "Dawid, A. P. and Skene, A. M. (1979). Maximum likelihood estimation of observer error-rates using "
        "the EM algorithm. Journal of the Royal Statistical Society, Series C, 28(1), 20-28.",
    )
    footprint = Footprint(label=4, pair_cell=2)
    _may_be_zero = ("tol", "prior_labels")

    max_iter: int = 500
    tol: float = 1e-6
    prior_labels: float = 1.0

    def fit_votes(self, tasks: Sequence[Votes], run: Run) -> Fit[Floats]:
        weights = [starting_weights(split(votes, run), votes.n_classes) for votes in tasks]
        batches = batches_of(tasks, run, [own is None for own in weights])
        fits = []
        for batch in batches:
            own = joined_weights([weights[index] for index in batch.indices])
            fits.append(self._fit(batch, batch.shards.total(confusion.count_start, own)))
        return Fit(tuple(in_task_order(batches, fits)))

    def fit_from(self, votes: Votes, run: Run, start: Counts | None) -> TaskFit[Floats]:
        """Fit one task, from the counts in `start` or else from those of the vote."""
        if start is None:
            return self.fit_votes([votes], run).tasks[0]
        return self._fit(batches_of([votes], run)[0], start)[0]

    def _fit(self, batch: Batch, start: Counts) -> list[TaskFit[Floats]]:
        votes = batch.votes
        stopping = Stopping("Dawid-Skene", self.max_iter, self.tol, votes.n_labels)
        n_cells = len(votes.pairs.worker) * votes.n_classes
        precision = np.float64 if 0 < self.tol < _FINEST_TOL_IN_SINGLE else votes.precision(n_cells)
        steps = partial(
            _Steps, strength=self.prior_labels, threads=batch.shards.run.threads, precision=precision
        )
        fitted, endings = run_apart(batch, steps, start, stopping)
        right = confusion.per_worker(votes, confusion.on_diagonal(votes, fitted.counts.pairs))
        accuracy = (right + 1 / votes.n_classes) / (votes.per_worker + 1)
        probabilities = batch.gather(batch.shards, confusion.probabilities_of, fitted.confusions)
        return list(
            map(TaskFit, probabilities, batch.each_crowd(vote_weight(accuracy, votes.n_classes)), endings)
        )


class _Parameters(NamedTuple):
    confusions: Confusions
    counts: Counts
    log_prior: Floats
    """By task."""


class _Steps(ClosedFormSteps[Votes, _Parameters]):
    def __init__(self, votes: Votes, strength: float, threads: int, precision: Precision) -> None:
        self.votes, self.strength, self.threads, self.precision = votes, strength, threads, precision
        fair = fair_accuracy(votes.n_classes)
        self.if_wrong = strength * (1 - fair) / (votes.n_classes - 1)
        self.bonus = strength * fair - self.if_wrong
        never = np.ones((votes.n_workers, votes.n_classes))
        never[votes.pairs.worker, votes.pairs.label] = 0
        self.choosy = np.flatnonzero(row_sums(never))
        """The workers who never gave some label."""
        never = never[self.choosy]
        self.unseen = self.if_wrong * row_sums(never)[:, None] + self.bonus * never

    def needed(self, parameters: _Parameters) -> Confusions:
        return parameters.confusions

    @staticmethod
    def expect(shard: Votes, parameters: Confusions) -> Counts:
        return confusion.expected_counts(shard, parameters)

    def maximise(self, counts: Counts) -> _Parameters:
        votes, pairs = self.votes, counts.pairs.astype(self.precision, copy=False)
        rows = (confusion.per_worker(votes, pairs) + self.strength).clip(_LEAST_CHANCE)
        classes = counts.classes + self.strength
        log_shares = safe_log(ratio(classes, classes.sum(axis=-1, keepdims=True)))
        log_chance = np.empty(pairs.shape, self.precision)

        def fill(block: slice) -> Any:
            """With many classes, the table is as large as the labels."""
            cells = np.add(pairs[block], self.if_wrong, out=log_chance[block])
            flat, named = cells.ravel(), np.arange(0, cells.size, votes.n_classes) + votes.pairs.label[block]
            np.add.at(flat, named, self.precision(self.bonus))
            if not self.strength:
                cells.clip(_LEAST_CHANCE, out=cells)
            cells /= rows.take(votes.pairs.worker[block], axis=0)
            if votes.is_large and self.precision is np.float64:  # In single precision, numpy's is as fast.
                from crowdweave.numerics.rows import take_logs

                take_logs(flat)
            else:
                np.log(cells, out=cells)
            tasks = votes.worker_tasks.of(votes.pairs.worker[block])
            return self.if_wrong * tasks.totals(cells) + self.bonus * tasks.totals(flat.take(named))

        # Cells for labels that a worker never gave hold the prior alone: a constant over their row's total.
        log_prior = sum(Run(threads=self.threads).map(fill, blocks_of(log_chance)))
        unseen = self.unseen * np.log(rows.take(self.choosy, axis=0))
        log_prior += self.strength * log_shares.sum(axis=-1) - votes.worker_tasks.of(self.choosy).totals(
            unseen
        )
        return _Parameters(Confusions(log_chance, log_shares), counts._replace(pairs=pairs), log_prior)
