"""EM for a batch of tasks that each stand alone, and so each stop in their own round.

The rounds go on together. Whenever half the labels are done with, the rest are made a batch of their own.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import numpy as np

from crowdweave.core.fit import Ending
from crowdweave.core.votes import Votes
from crowdweave.engine.batches import Batch
from crowdweave.engine.em import ClosedFormSteps, Stopping, out_of_iterations, run_em
from crowdweave.models.shared.confusion import Counts
from crowdweave.numerics.arrays import Floats


class Counted(Protocol):
    @property
    def counts(self) -> Counts:
        """Those from which the parameters came."""


Parameters = TypeVar("Parameters", bound=Counted)


@dataclass
class _Task:
    n_labels: int
    objective: list[float] = field(default_factory=list)
    ending: Ending | None = None
    counts: tuple[Floats, ...] = ()
    """By pair and by class: those from which it goes on, or from which its last parameters came."""


def run_apart(
    batch: Batch,
    steps_for: Callable[[Votes], ClosedFormSteps[Votes, Parameters]],
    counts: Counts,
    rule: Stopping,
) -> tuple[Parameters, list[Ending]]:
    """Give what `run_em` would for each task alone, from `counts`. The steps' objective is by task."""
    tasks, steps = [_Task(votes.n_labels) for votes in batch.tasks], steps_for(batch.votes)
    parameters = _run_some(batch, tasks, steps, counts, rule)
    while places := [place for place, task in enumerate(tasks) if task.ending is None]:
        rest, own = batch.only(places), [tasks[place] for place in places]
        _run_some(rest, own, steps_for(rest.votes), _joined(rest, own), rule)
    endings = [task.ending for task in tasks if task.ending]
    return steps.maximise(_joined(batch, tasks)) if tasks[1:] else parameters, endings


def _joined(batch: Batch, tasks: list[_Task]) -> Counts:
    pairs, classes = zip(*(task.counts for task in tasks), strict=True)
    return Counts(np.concatenate(pairs), batch.by_task(classes), 0.0)


def _run_some(
    batch: Batch,
    tasks: list[_Task],
    steps: ClosedFormSteps[Votes, Parameters],
    counts: Counts,
    rule: Stopping,
) -> Parameters:
    """Run rounds until half the labels are done with."""
    waiting = dict(enumerate(tasks))

    def keep(place: int, own: Counts) -> None:
        tasks[place].counts = own.pairs[batch.pairs[place]], batch.of_task(own.classes, place)

    def is_enough(objective: Any, statistics: Counts, parameters: Parameters) -> bool:
        by_task = np.ravel(objective).tolist()
        for place, task in [*waiting.items()]:
            task.objective.append(by_task[place])
            if ending := _ending(task, rule):
                keep(place, parameters.counts)
                waiting.pop(place).ending = ending
        if 2 * sum(task.n_labels for task in waiting.values()) > n_labels:
            return False
        for place in waiting:
            keep(place, statistics)
        return True

    n_labels = batch.votes.n_labels
    return run_em(steps, steps.maximise(counts), batch.shards, rule._replace(tol=0, until=is_enough))[0]


def _ending(task: _Task, rule: Stopping) -> Ending | None:
    objective = task.objective
    if len(objective) > 1 and abs(objective[-1] - objective[-2]) < rule.tol * task.n_labels:
        return Ending("converged", len(objective), tuple(objective))
    return out_of_iterations(rule, objective) if len(objective) == rule.max_iter else None
