"""What a report is made from, and the figures on workers that all its parts share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import polars as pl

from crowdweave.core.fit import Columns
from crowdweave.core.labels import Labels
from crowdweave.models.base import Model
from crowdweave.models.registry import name_of
from crowdweave.numerics.arrays import Floats, Ints, offsets_of, ratio
from crowdweave.quality.cautions import alarms
from crowdweave.quality.workers import KEEP, STOP, TOO_FEW, VERDICTS, WATCH
from crowdweave.report.task_view import TaskView
from crowdweave.view.words import shown_id, whole_id

Found = TypeVar("Found")
URGENCY = np.argsort([STOP, WATCH, KEEP, TOO_FEW])
"""For each verdict, its place in a list of workers."""


@dataclass(frozen=True, eq=False)
class ReportData:
    labels: Labels
    views: Sequence[TaskView]
    model: Model
    warnings: Sequence[str]
    details: Mapping[str, Sequence[Callable[[], Columns]]]
    judge: Callable[[], pl.DataFrame]
    """Gives the result's table of workers, which is slow to make."""
    aliases: pl.Series | None = None
    """What to call each worker, in place of their id."""
    together: Callable[[Sequence[Callable[[], Any]]], list[Any]] = lambda calls: [call() for call in calls]

    def each(self, views: Sequence[TaskView], function: Callable[[TaskView], Found]) -> list[Found]:
        """Call `function` on each view. On a cluster, they share their trips."""
        return self.together([partial(function, view) for view in views])

    @property
    def error_rate(self) -> float:
        return self.views[0].error_rate

    @cached_property
    def model_name(self) -> str:
        return name_of(self.model)

    @cached_property
    def alarms(self) -> list[str]:
        """The warnings on tasks that cannot be trusted."""
        return alarms([view.task for view in self.views], [view.fit for view in self.views])

    @cached_property
    def whole_names(self) -> list[str]:
        """The only source of workers' names, so that no id can slip past the aliases."""
        return [whole_id(name) for name in (self.labels.workers if self.aliases is None else self.aliases)]

    @cached_property
    def names(self) -> list[str]:
        return [*map(shown_id, self.whole_names)]

    @cached_property
    def workers(self) -> pl.DataFrame:
        """A row for each worker in each task, with codes for ids.

        `level` is the verdict's place, and `lead` is the score less that of the task's middle worker.
        """
        score = pl.col("accuracy").fill_nan(None)
        layouts = [view.task.layout for view in self.views]
        coded = self.judge().with_columns(
            task=np.repeat(np.arange(len(layouts)), [layout.n_workers for layout in layouts]),
            worker=np.concatenate([layout.members for layout in layouts]),
            level=pl.col("verdict").replace_strict(VERDICTS, range(len(VERDICTS)), return_dtype=pl.Int64),
        )
        return coded.with_columns(lead=(score - score.median().over("task")).round(9))

    @cached_property
    def first_rows(self) -> Ints:
        """Where each task starts among `workers`."""
        return offsets_of(np.array([view.task.layout.n_workers for view in self.views]))

    @cached_property
    def ranks(self) -> Ints:
        """Each worker's place in the order of names, which breaks ties. An id's place would give it away."""
        return np.arange(len(self.names)) if self.aliases is None else np.argsort(np.argsort(self.names))

    @cached_property
    def levels(self) -> Ints:
        """Each worker's gravest verdict. One task in which they can be kept outweighs too few labels."""
        worker, level = (self.workers[name].to_numpy() for name in ("worker", "level"))
        gravest, mildest = np.zeros(len(self.labels.workers), int), np.ones(len(self.labels.workers), int)
        np.maximum.at(gravest, worker, level)
        np.minimum.at(mildest, worker, level)
        return np.where(gravest > 1, gravest, mildest)

    @cached_property
    def n_labels(self) -> Floats:
        """By worker, over all tasks."""
        columns = (self.workers[name].to_numpy() for name in ("worker", "n_labels"))
        return np.bincount(next(columns), next(columns), len(self.labels.workers)).astype(float)

    @cached_property
    def leads(self) -> Floats:
        """Each worker's `lead` over all their tasks, weighted by labels. NaN for one with no score."""
        scored = self.workers.drop_nulls("lead")
        worker, lead, n = (scored[name].to_numpy() for name in ("worker", "lead", "n_labels"))
        total, weight = (np.bincount(worker, own, len(self.names)) for own in (lead * n, n))
        return ratio(total, weight).round(9)

    @cached_property
    def worst_first(self) -> Ints:
        """The workers by their gravest verdict, and then by the lowest scores."""
        return np.lexsort((self.ranks, self.leads, URGENCY[self.levels]))

    def detail(self, name: str) -> pl.DataFrame | None:
        """One of the model's own tables, with codes for ids."""
        parts = [
            pl.DataFrame({key: v.tolist() if v.dtype == object else v for key, v in build().items()})
            for build in self.details.get(name, ())
        ]
        parts = [part for part in parts if len(part)]
        return pl.concat(parts, how="diagonal_relaxed") if parts else None

    def with_verdict(self, level: int) -> list[str]:
        """The worst first."""
        who = self.worst_first[self.levels[self.worst_first] == level]
        return [shown_id(self.whole_names[worker], 32) for worker in who]

    def anchor(self, view: TaskView) -> str:
        return f"task-{view.task.layout.task + 1}" if len(self.views) > 1 else "tasks"

    def review_anchor(self, view: TaskView) -> str:
        return f"{self.anchor(view)}-review"
