"""A job's blocks on a cluster. The client runs the pipeline on a skeleton, and the nodes hold the items."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from crowdweave.cluster.by_item import Build, common_to_blocks, on_block, part_of, schema_of
from crowdweave.cluster.lockstep import together
from crowdweave.cluster.outlines import outlines
from crowdweave.cluster.remote import Cluster, Future
from crowdweave.cluster.settling import decided
from crowdweave.cluster.skeleton import Block
from crowdweave.cluster.totals import total_of
from crowdweave.core.excerpts import in_order, with_items_of, without_labels
from crowdweave.core.fit import Estimates, HeldOut, TaskFit
from crowdweave.core.labels import Labels, Task, Total, with_tasks
from crowdweave.core.questions import Question, Structure
from crowdweave.core.values import places
from crowdweave.core.votes import Votes
from crowdweave.engine.run import Run
from crowdweave.engine.shards import concatenated
from crowdweave.models.base import Model
from crowdweave.pipeline.outcome import Blocks, Outcome
from crowdweave.pipeline.questions import ask, fit_questions, joined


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

    def by_block(self, outcome: Outcome, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        common = common_to_blocks(outcome)
        return self.cluster.values(self.cluster.each(self.futures, on_block, common, function, *arguments))

    def by_item(self, outcome: Outcome, build: Build, *arguments: Any) -> pl.DataFrame:
        parts: list[pl.DataFrame] = self.by_block(
            outcome, part_of, schema_of(outcome, build, *arguments), build, *arguments
        )
        return pl.concat(parts, how="diagonal").sort("task", "item", maintain_order=True)

    def decided(self, outcome: Outcome, decisions: pl.DataFrame | None) -> Outcome:
        return decided(outcome, decisions)

    def with_every_item(self, task: Task) -> Task:
        return with_items_of(task, in_order(self.total(task)(_bare))[0])

    def with_every_label(self, task: Task) -> Task:
        return in_order(self.total(task)(_whole))[0]

    def fit(self, labels: Labels, model: Model, run: Run) -> Outcome:
        """Fit outlines in place of the skeleton's questions. The answers stay beside their blocks."""
        asked, remote = ask(labels), outlines(self.cluster, self.futures, labels)
        fits, details = fit_questions([[remote[own.task] for own in each] for each in asked], model, run)
        groups: list[list[Any]] = [[block] for block in self.futures]
        for number, fit in fits.items():
            for part in fit.answers.parts:
                groups[part.block] += [number, part.future]
        blank = {q.task: replace(fits[q.task], answers=_blank(q)) for each in asked for q in each}
        structures = (q.task for each in asked for q in each if isinstance(q, Structure))
        common = {number: replace(blank[number], overall=None) for number in structures}
        # GLAD's table of items is as long as the answers.
        details = {name: parts for name, parts in details.items() if name != "items"}
        blocks = replace(self, futures=self.cluster.over(groups, _answered, common))
        outcome = Outcome(labels, model, joined(labels, asked, blank), details, run, blocks)
        return replace(outcome, fits=tuple(outcome.each(_with_gold_placed)))


def _with_gold_placed(task: Task, fit: TaskFit[Any], total: Total) -> TaskFit[Any]:
    """The model met the held-out gold block by block. Number it as the skeleton does."""
    if fit.held_out is None:
        return fit
    items = places(pl.concat(total(_scored_ids)), task.items)
    order = np.argsort(items)
    return replace(fit, held_out=HeldOut(items[order], fit.held_out.probabilities[order]))


def _bare(task: Task, _: Any) -> list[Task]:
    return [without_labels(task)]


def _whole(task: Task, _: Any) -> list[Task]:
    return [task]


def _scored_ids(task: Task, _: Any) -> list[pl.Series]:
    return [task.items.gather(task.scored)]


def _mapped(block: Block, function: Callable[..., tuple[Task, Any]], *arguments: Any) -> Block:
    pairs = zip(block.labels.tasks, block.answers, strict=True)
    tasks, answers = zip(*(function(*own, *arguments) for own in pairs), strict=True)
    return block._replace(labels=with_tasks(block.labels, tasks), answers=answers)


def _blank(question: Question) -> Any:
    if isinstance(question, Structure):
        return question.blank()
    if isinstance(question, Votes):
        return np.zeros((question.n_items, question.n_classes))
    return Estimates(*np.zeros((3, question.n_items)))


def _answered(inputs: list[Any], common: Mapping[int, TaskFit[Any]]) -> Block:
    """Join a block with its rows of the answers, each of which follows its question's number."""
    labels, rows = inputs[0].labels, dict(zip(inputs[1::2], inputs[2::2], strict=True))
    asked = ask(labels)
    questions = (own for each in asked for own in each)
    answers = {q.task: concatenated(rows[q.task]) if q.n_items else _blank(q) for q in questions}
    fits = {
        number: replace(common.get(number, TaskFit(None)), answers=own) for number, own in answers.items()
    }
    whole = joined(labels, asked, fits)
    weighs = {task: fit.weigh for task, fit in enumerate(whole) if fit.weigh}
    return Block(labels, [fit.answers for fit in whole], weighs)
