"""A model's fit to a job's labels, wherever they lie. It is plain data, and can be pickled."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from crowdweave.core.fit import TaskFit
from crowdweave.core.kind import Structured
from crowdweave.core.labels import Labels, Task, Total, at_hand, with_tasks
from crowdweave.core.watching import step
from crowdweave.encoding.declarations import with_decisions
from crowdweave.engine.run import Run
from crowdweave.models.base import Model
from crowdweave.pipeline.questions import Details, ask, fit_questions, joined, refuse_unsuited
from crowdweave.quality.assessment import Assessment, assess
from crowdweave.quality.workers import Past


class Blocks:
    """Where a job's items lie. This is the case of one block, which is the job's own `Labels`.

    On a cluster those are a skeleton with no labels, and each block has some of the items. Code that reaches
    items only through these methods runs on both.
    """

    is_at_hand = True

    def total(self, task: Task, answers: Any = None) -> Total:
        return at_hand(task, answers)

    def together(self, calls: Sequence[Callable[[], Any]]) -> list[Any]:
        """Give what each call returns. On a cluster, their totals share their trips."""
        return [call() for call in calls]

    def map(self, function: Callable[..., tuple[Task, Any]], *arguments: Any) -> "Blocks":
        """Do to each block's `task, answers` what the caller does to those of the job's own labels."""
        return self

    def with_every_item(self, task: Task) -> Task:
        """Give the task with each item's id, gold and inputs. A cluster's labels stay where they are."""
        return task

    def with_every_label(self, task: Task) -> Task:
        """Give the whole task in this process."""
        return task

    def fit(self, labels: Labels, model: Model, run: Run) -> "Outcome":
        fits, details = fit_questions(asked := ask(labels), model, run)
        return Outcome(labels, model, joined(labels, asked, fits), details, run)

    def by_block(self, outcome: "Outcome", function: Callable[..., Any], *arguments: Any) -> list[Any]:
        return [function(outcome, *arguments)]

    def by_item(
        self, outcome: "Outcome", build: Callable[..., pl.DataFrame], *arguments: Any
    ) -> pl.DataFrame:
        return build(outcome, *arguments)

    @contextmanager
    def opened(self, run: Run) -> Iterator["Blocks"]:
        yield self

    def decided(self, outcome: "Outcome", decisions: pl.DataFrame | None) -> "Outcome":
        """Add settled answers to a finished job's labels. Its answers are not yet changed."""
        return replace(outcome, labels=with_decisions(outcome.labels, decisions))


ONE_BLOCK = Blocks()


@dataclass(frozen=True, eq=False)
class Outcome:
    labels: Labels
    model: Model
    fits: tuple[TaskFit[Any], ...]
    """In the order of the tasks."""
    details: Details
    run: Run
    blocks: Blocks = ONE_BLOCK
    warnings: tuple[str, ...] = ()
    findings: Callable[[Task], Past] | None = None
    """What the history knows of a task's workers."""

    @property
    def fitted(self) -> list[tuple[Task, TaskFit[Any]]]:
        return list(zip(self.labels.tasks, self.fits, strict=True))

    @property
    def totals(self) -> list[Total]:
        return [self.blocks.total(task, fit.answers) for task, fit in self.fitted]

    def each(self, function: Callable[[Task, TaskFit[Any], Total], Any]) -> list[Any]:
        """Call `function` for each task, with its fit and its total. All of them share each trip."""
        pairs = zip(self.fitted, self.totals, strict=True)
        return self.blocks.together([partial(function, *own, total) for own, total in pairs])

    def with_every_item(self) -> Labels:
        each = self.each(lambda task, *_: self.blocks.with_every_item(task))
        return with_tasks(self.labels, each)

    def by_block(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Give what `function` makes of each block, which it is handed as an outcome of its own."""
        return self.blocks.by_block(self, function, *arguments)

    def by_item(self, build: Callable[..., pl.DataFrame], *arguments: Any) -> pl.DataFrame:
        """Join the blocks' parts of a table whose rows go by task and item."""
        return self.blocks.by_item(self, build, *arguments)

    @contextmanager
    def opened(self) -> Iterator["Outcome"]:
        """Make the blocks of a finished job ready for passes. A cluster is left holding nothing after."""
        with self.blocks.opened(self.run) as blocks:
            if blocks is self.blocks:
                yield self
                return
            # What is cached for a fit, such as its assessment, may point to blocks that are now gone.
            yield replace(self, blocks=blocks, fits=tuple(map(replace, self.fits)))

    @property
    def assessments(self) -> list[Assessment]:
        """Measure every task's workers. From then on `assess` finds them without being given the total."""
        return self.each(assess)

    def refitted(self, labels: Labels, run: Run) -> "Outcome":
        """Fit the same model again, and keep the further tables that the new fit does not make."""
        again = fit_model(labels, self.model, run, self.blocks)
        return replace(again, details={**self.details, **again.details})

    def findings_on(self, task: Task) -> Past | None:
        return self.findings(task) if self.findings else None


@step("Finding the answers")
def fit_model(labels: Labels, model: Model, run: Run, blocks: Blocks = ONE_BLOCK) -> Outcome:
    """Fit one model, with no stage and no measuring. Every fit of a job's labels comes through here."""
    refuse_unsuited(labels, model)
    surveys = {
        task.layout.task: found
        for task in labels.tasks
        if isinstance(task.kind, Structured)
        and (found := task.kind.survey(task, blocks.total(task))) is not task.survey
    }
    if surveys:
        labels = with_tasks(labels, (_surveyed(task, None, surveys)[0] for task in labels.tasks))
        blocks = blocks.map(_surveyed, surveys)
    return blocks.fit(labels, model, run)


def _surveyed(task: Task, answers: Any, surveys: Mapping[int, Any]) -> tuple[Task, Any]:
    return replace(task, survey=surveys[task.layout.task]) if task.layout.task in surveys else task, answers
