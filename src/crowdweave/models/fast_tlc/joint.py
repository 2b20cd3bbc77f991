"""The fast fit of all tasks at once: EM within each task, and the hierarchy between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.fit import Ending
from crowdweave.core.record import VotesRecord
from crowdweave.core.votes import Votes
from crowdweave.engine.batches import Batch
from crowdweave.engine.em import Rounds, Steps, Stopping
from crowdweave.engine.run import Run
from crowdweave.engine.shards import ByTask, Shards, joined
from crowdweave.models.fast_tlc import task as one_task
from crowdweave.models.fast_tlc.response import Response
from crowdweave.models.fast_tlc.task import TaskParameters, TaskStatistics
from crowdweave.models.shared import hierarchy as ladder
from crowdweave.models.shared.confusion import class_counts
from crowdweave.models.shared.hierarchy import Cells, Gaussians, Hierarchy
from crowdweave.models.shared.start import (
    VoteScore,
    joined_weights,
    score_vote,
    starting_probabilities,
    starting_weights,
)
from crowdweave.numerics.arrays import Floats, Ints, row_sums, runs, sum_by
from crowdweave.numerics.logspace import softmax

_MOST_ITERATIONS = 200
_TOLERANCE = 3e-5
# Without it a small job would take many more iterations, for the same answers.
_LEAST_GAIN = 0.04
# For each further task of a worker. Past this gain, traits only go on fitting the noise of thin cells.
_LEAST_GAIN_A_CELL = 5e-4
# With one a round, tasks that oppose each other are found too late.
_HIERARCHY_STEPS = 2


class Joint(NamedTuple):
    """The tasks being fitted come first, and then the records."""

    tasks: dict[int, TaskParameters]
    """For each batch, by its first task's code."""
    hierarchy: Hierarchy
    readings: Gaussians
    """By cell."""
    priors: Gaussians


@dataclass(frozen=True, eq=False)
class Solution:
    joint: Joint
    cells: Cells
    members: Ints
    """The code of each of the hierarchy's workers."""
    names: Sequence[str]
    ending: Ending
    statistics: ByTask[TaskStatistics]
    """Of the last pass, by each batch's first task."""

    def fitted(self, batch: Batch) -> TaskParameters:
        return self.joint.tasks[batch.votes.task]

    def of_batch(self, batch: Batch) -> tuple[Gaussians, Gaussians]:
        """Give what the other tasks predict of a batch's workers, and what its own labels say."""
        own, joint = _cells_in(batch, self.cells), self.joint
        return Gaussians(*(v[own] for v in joint.priors)), Gaussians(*(v[own] for v in joint.readings))


class Start(NamedTuple):
    """What decides how a task's fit starts. The tasks of a batch have the same `sort`."""

    vote: VoteScore
    weights: Floats | None
    """Each worker's by the gold, where that outweighs the vote."""
    has_leans: bool

    @property
    def sort(self) -> tuple[bool, bool]:
        return self.weights is None, self.has_leans


def start_for(votes: Votes, shards: Shards[Votes]) -> Start:
    vote = shards.total(score_vote)
    return Start(vote, starting_weights(shards, votes.n_classes, vote), one_task.has_leans(votes))


def weights_in(batch: Batch, starts: Sequence[Start]) -> Floats | None:
    """Give the starting weights of a batch's workers."""
    return joined_weights([starts[index].weights for index in batch.indices])


def solve(
    tasks: Sequence[Votes],
    batches: Sequence[Batch],
    shards: Sequence[Shards[Votes]],
    starts: Sequence[Start],
    records: Sequence[VotesRecord] = (),
    beside: Sequence[Rounds[Votes, Any]] = (),
) -> Solution:
    """Fit the abilities in all the tasks at once. `shards` is by batch, and `starts` by task.

    Each pass over the labels also serves the fits `beside`.
    """
    remembered = [_read_record(record) for record in records]
    crowds = [*(votes.members for votes in tasks), *(members for members, _ in remembered)]
    usual = np.array([0.0] * len(tasks) + [Response(len(record.names)).usual_ability() for record in records])
    fitted = {}
    for batch, own in zip(batches, shards, strict=True):
        votes, weights = batch.votes, weights_in(batch, starts)
        voted, has_leans = own.total(_count_votes, weights), starts[batch.indices[0]].has_leans
        fitted[votes.task] = one_task.first_parameters(votes, voted, weights, has_leans)
        usual[batch.indices] = fitted[votes.task].response.usual_ability()
    cells, members = ladder.cells_of(crowds, usual)
    nothing = Gaussians(*np.zeros((2, len(cells.task))))
    first = Joint(fitted, ladder.first_hierarchy(cells), nothing, nothing)
    places = [_cells_in(batch, cells) for batch in batches]
    steps = _Steps(cells, places, [readings for _, readings in remembered], shards[0].run.threads)
    n_labels = sum(votes.n_labels for votes in tasks)
    stopping = stopping_for("The ability model", n_labels, len(tasks))
    own_cells = cells.worker[: cells.offsets[len(tasks)]]
    n_further = len(own_cells) - np.count_nonzero(np.bincount(own_cells))
    stopping = stopping._replace(tol=stopping.tol + _LEAST_GAIN_A_CELL * n_further / n_labels)
    rounds = Rounds(steps, first, stopping)
    joint, _, ending = rounds.finish(joined(shards), beside)
    # The hierarchy is fitted by matching moments, so the evidence is watched but need not rise at each step.
    ending = replace(ending, objective=(), warning=ending.warning.removesuffix(" Raise max_iter."))
    names = [*(votes.name for votes in tasks), *(record.name for record in records)]
    return Solution(joint, cells, members, names, ending, rounds.statistics.tasks)


def stopping_for(name: str, n_labels: int | Floats, n_tasks: int = 1) -> Stopping:
    tolerance = _TOLERANCE + _LEAST_GAIN * n_tasks / n_labels
    return Stopping(name, _MOST_ITERATIONS, tolerance, n_labels, has_momentum=True)


def _cells_in(batch: Batch, cells: Cells) -> Ints:
    indices = np.array(batch.indices)
    return runs(cells.offsets[indices], cells.offsets[indices + 1] - cells.offsets[indices])[1]


def _count_votes(votes: Votes, weights: Floats | None) -> Floats:
    start = starting_probabilities(votes, weights)
    if votes.ordered and weights is None:
        start = votes.with_gold_fixed(softmax(one_task.response_of(votes).spread(start))[0])
    return class_counts(votes, start)


def _read_record(record: VotesRecord) -> tuple[Ints, Gaussians]:
    """Each remembered worker's ability: the posterior under a unit prior about the crowd, less that prior.

    The curvature at their own share right would not do: near 100% it is nil, and the best would go unheard.
    """
    members, worker = np.unique(record.worker, return_inverse=True)
    seen = sum_by(worker, row_sums(record.counts), len(members))
    right = sum_by(worker, record.counts[np.arange(len(worker)), record.label], len(members))
    response, grid = Response(len(record.names)), np.linspace(-6, 12, 181)
    curve = response.accuracy(grid)
    centre = np.interp((right.sum() + 1) / (seen.sum() + 2), curve, grid)
    fit = np.outer(right, np.log(curve)) + np.outer(seen - right, np.log1p(-curve))
    chance = softmax(fit - (grid - centre) ** 2 / 2)[0]
    mean = row_sums(chance * grid)
    variance = row_sums(chance * (grid - mean[:, None]) ** 2) + (grid[1] - grid[0]) ** 2 / 12
    precision = np.maximum(1 / variance - 1, 1e-3 * seen.clip(1e-6, 10))
    return members, Gaussians(centre + (mean - centre) * (precision + 1) / precision, precision)


class _Statistics(NamedTuple):
    tasks: ByTask[TaskStatistics]
    evidence: float


class _Steps(Steps[Votes, Joint]):
    def __init__(self, cells: Cells, places: list[Ints], remembered: list[Gaussians], threads: int) -> None:
        """`places` has each batch's cells."""
        self.cells, self.places, self.remembered, self.threads = cells, places, remembered, threads

    def needed(self, parameters: Joint) -> dict[int, TaskParameters]:
        return parameters.tasks

    @staticmethod
    def expect(shard: Votes, parameters: dict[int, TaskParameters]) -> _Statistics:
        own = one_task.expect(shard, parameters[shard.task])
        return _Statistics(ByTask({shard.task: own}), own.evidence)

    def update(self, statistics: _Statistics, parameters: Joint) -> Joint:
        run, fitted = Run(threads=self.threads), parameters.tasks
        own = run.map(
            lambda code: one_task.read_abilities(statistics.tasks[code], fitted[code], run), [*fitted]
        )
        readings = Gaussians(*map(np.concatenate, zip(*own, *self.remembered, strict=True)))
        for places, reading in zip(self.places, own, strict=True):
            readings.mean[places], readings.precision[places] = reading
        hierarchy = parameters.hierarchy
        for _ in range(_HIERARCHY_STEPS if hierarchy.loadings.size else 1):
            hierarchy = ladder.refit(self.cells, readings, hierarchy)
        priors = ladder.predict(self.cells, readings, hierarchy)

        def updated(batch: tuple[int, Ints, Gaussians]) -> tuple[int, TaskParameters]:
            code, places, reading = batch
            prior = Gaussians(priors.mean[places], priors.precision[places])
            return code, one_task.update(statistics.tasks[code], fitted[code], reading, prior, run)

        tasks = dict(run.map(updated, [*zip(fitted, self.places, own, strict=True)]))
        return Joint(tasks, hierarchy, readings, priors)
