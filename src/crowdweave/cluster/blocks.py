"""A job's blocks on a cluster. The client runs the pipeline on a skeleton, and the nodes hold the items."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crowdweave.cluster.folder import Declared, Folder, spread
from crowdweave.cluster.lockstep import together
from crowdweave.cluster.outlines import outlines
from crowdweave.cluster.output import destination, written
from crowdweave.cluster.remote import Cluster, Future, using
from crowdweave.cluster.skeleton import Block
from crowdweave.cluster.totals import total_of
from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.fit import Estimates, TaskFit
from crowdweave.core.labels import Labels, Task, Total, with_tasks
from crowdweave.core.votes import Question, Votes
from crowdweave.engine.run import Run
from crowdweave.engine.shards import concatenated
from crowdweave.models.base import Model
from crowdweave.models.registry import MODELS, name_of
from crowdweave.pipeline.job import Job, Stage, run_job
from crowdweave.pipeline.outcome import Blocks, Outcome
from crowdweave.pipeline.questions import ask, fit_questions, joined


def run_on_cluster(
    client: object,
    folder: Folder,
    declared: Declared,
    models: Sequence[Model],
    run: Run,
    stages: Sequence[Stage],
    output: object,
) -> Outcome:
    """Read the folder into blocks, run the job on them, and write its tables to `output`."""
    _refuse_what_needs_one_process(models, stages)
    with using(client, run) as cluster, destination(output, folder.roots) as draft:
        skeleton, futures = spread(cluster, folder, draft.scratch, declared)
        outcome = run_job(Job(skeleton, models, run, stages, DaskBlocks(cluster, futures)))
        assert isinstance(outcome.blocks, DaskBlocks)
        return written(cluster, outcome.blocks.futures, outcome, draft)


def _refuse_what_needs_one_process(models: Sequence[Model], stages: Sequence[Stage]) -> None:
    for name in filter(None, (stage.needs_labels_for for stage in stages)):
        raise CrowdweaveError(
            f"{name}= (--{name}) does not work on a cluster. Leave it out, or run on one machine."
        )
    if len(models) > 1:
        raise CrowdweaveError(
            "Choosing among models does not work on a cluster. Choose on a sample, and then name one."
        )
    if not models[0].shardable:
        names = [name for name, model in MODELS.items() if model.shardable]
        raise CrowdweaveError(
            f"The model {name_of(models[0])} runs on one machine only. On a cluster, choose from "
            f"{listed(names, len(names))}."
        )


@dataclass(frozen=True)
class DaskBlocks(Blocks):
    cluster: Cluster
    futures: Sequence[Future]
    """Each holds a `Block`."""
    is_at_hand = False

    def total(self, task: Task, answers: Any = None) -> Total:
        return total_of(self.cluster, self.futures, task.layout.task)

    def together(self, calls: Sequence[Callable[[], Any]]) -> list[Any]:
        return together(calls)

    def map(self, function: Callable[..., tuple[Task, Any]], *arguments: Any) -> "DaskBlocks":
        return replace(self, futures=self.cluster.each(self.futures, _mapped, function, *arguments))

    def fit(self, labels: Labels, model: Model, run: Run) -> Outcome:
        """Fit outlines in place of the skeleton's questions. The answers stay beside their blocks."""
        asked, remote = ask(labels), outlines(self.cluster, self.futures, labels)
        fits, details = fit_questions([[remote[own.task] for own in each] for each in asked], model, run)
        groups: list[list[Any]] = [[block] for block in self.futures]
        for number, fit in fits.items():
            for part in fit.answers.parts:
                groups[part.block] += [number, part.future]
        blank = {q.task: replace(fits[q.task], answers=_blank(q), weigh=None) for each in asked for q in each}
        # GLAD's table of items is as long as the answers.
        details = {name: parts for name, parts in details.items() if name != "items"}
        blocks = replace(self, futures=self.cluster.over(groups, _answered))
        return Outcome(labels, model, joined(labels, asked, blank), details, run, blocks)


def _mapped(block: Block, function: Callable[..., tuple[Task, Any]], *arguments: Any) -> Block:
    pairs = zip(block.labels.tasks, block.answers, strict=True)
    tasks, answers = zip(*(function(*own, *arguments) for own in pairs), strict=True)
    return Block(with_tasks(block.labels, tasks), answers)


def _blank(question: Question) -> Any:
    if isinstance(question, Votes):
        return np.zeros((question.n_items, question.n_classes))
    return Estimates(*np.zeros((3, question.n_items)))


def _answered(inputs: list[Any]) -> Block:
    """Join a block with its rows of the answers, each of which follows its question's number."""
    labels, rows = inputs[0].labels, dict(zip(inputs[1::2], inputs[2::2], strict=True))
    asked = ask(labels)
    questions = (own for each in asked for own in each)
    fits = {q.task: TaskFit(concatenated(rows[q.task]) if q.n_items else _blank(q)) for q in questions}
    return Block(labels, [fit.answers for fit in joined(labels, asked, fits)])
