"""What a report is made from, and the few figures that all its parts share."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os.path import commonprefix
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.fit import Columns
from crowdweave.core.kind import Kind
from crowdweave.core.labels import Labels, Task
from crowdweave.core.values import as_text
from crowdweave.core.votes import Votes
from crowdweave.models.base import Model
from crowdweave.models.registry import name_of
from crowdweave.numerics.arrays import Floats, Ints, offsets_of, ratio, row_maxima, row_sums, winners
from crowdweave.quality.acceptance import FEWEST_GOLD, GoldCheck, Screening
from crowdweave.quality.agreement_table import Measure, for_task
from crowdweave.quality.cautions import alarms
from crowdweave.quality.checks import questions_of
from crowdweave.quality.workers import KEEP, STOP, TOO_FEW, VERDICTS, WATCH
from crowdweave.view.charts import Chart
from crowdweave.view.page import Cell, Notice, Stat, Step, Table
from crowdweave.view.words import shown, shown_id, whole_id

_FEWEST_ITEMS, _LONGEST_ITEM = 10, 48
URGENCY = np.argsort([STOP, WATCH, KEEP, TOO_FEW])
"""For each verdict, its place in a list of workers."""


class AgainstVote(NamedTuple):
    """Over the inferred answers."""

    overturned: int
    ties_settled: int
    expected_wrong: float
    """Of the vote's answers, by the model's probabilities."""


@dataclass(frozen=True, eq=False)
class TaskView(Screening):
    """One task with its fit."""

    @cached_property
    def name(self) -> str:
        return shown(self.task.name)

    @cached_property
    def n_open(self) -> int:
        return int(self.is_open.sum())

    @cached_property
    def n_gold(self) -> int:
        return int(self.task.has_gold.sum())

    @cached_property
    def n_settled(self) -> int:
        return int(self.task.is_fixed.sum()) - self.n_gold

    @property
    def n_answers(self) -> int:
        return self.n_open + self.n_gold + self.n_settled

    @property
    def is_correlated(self) -> bool:
        """Whether its workers' scores are correlations, and not shares right."""
        return self.task.kind.skill.is_correlation

    @property
    def is_tiny(self) -> bool:
        """Too few items for a curve or a measure of agreement to mean anything."""
        return len(self.task.items) < _FEWEST_ITEMS

    @property
    def has_forecast(self) -> bool:
        """Whether there are inferred classes whose errors the model may be left to count."""
        return self.is_trusted and len(self.confidence) > 0

    @cached_property
    def expected_wrong(self) -> float:
        return float(self.error.sum()) if self.has_forecast else 0

    @property
    def n_to_review(self) -> int:
        return len(self.confidence) - self.accepted.n_accepted

    @cached_property
    def questions(self) -> list[tuple[Votes, Floats]]:
        return [
            (votes, table) for votes, table in questions_of(self.task, self.fit.answers) if votes.n_classes
        ]

    @cached_property
    def against_vote(self) -> AgainstVote:
        items = np.flatnonzero(self.is_open & (self.task.layout.per_item > 0))
        right, agrees, is_tied = np.ones(len(items)), np.ones(len(items), bool), np.zeros(len(items), bool)
        for votes, table in self.questions:
            vote, own = winners(votes.tally()[items]), winners(table[items])
            right *= row_sums(vote * table[items])
            agrees &= row_sums(vote * own) > 0
            is_tied |= (row_maxima(vote) < 1) & (row_maxima(own) == 1)
        return AgainstVote(int((~agrees).sum()), int((is_tied & agrees).sum()), float((1 - right).sum()))

    @property
    def gold_check(self) -> GoldCheck | None:
        """Where the task has gold enough to be scored alone."""
        return self.on_gold if self.on_gold and len(self.on_gold.right) >= FEWEST_GOLD else None

    @property
    def gold_misses(self) -> tuple[float, float] | None:
        """For numbers: the root mean square error on held-out gold, and the plain mean's."""
        facts = self.fit.facts
        return (float(facts["gold_rmse"]), float(facts["mean_rmse"])) if "gold_rmse" in facts else None

    @cached_property
    def agreement(self) -> dict[str, Measure]:
        return {row.measure: row for row in for_task(self.task)}

    @cached_property
    def margin(self) -> float:
        """Half the width of the median answer's interval, or NaN if there is none."""
        if self.decisions.interval is None:
            return np.nan
        widths = np.diff(self.decisions.interval, axis=0)[0, self.is_open]
        return float(np.median(known)) / 2 if len(known := widths[np.isfinite(widths)]) else np.nan

    @cached_property
    def conclusion(self) -> "Conclusion | None":
        kind = self.task.kind
        return kind.conclusion(self) if isinstance(kind, Concluding) and self.task.layout.n_labels else None

    @cached_property
    def _n_shared(self) -> int:
        """How many letters start all the items' ids alike."""
        ids = as_text(self.task.items)
        return len(commonprefix([str(ids.min()), str(ids.max())]))  # noqa: RUF071 (letters, not paths)

    def item_name(self, item: int | np.integer[Any]) -> str:
        """An id with spaces is a phrase, which can wrap, and so has more room."""
        whole = whole_id(self.task.items[int(item)])
        return shown_id(whole) if " " in whole else shown_id(whole, _LONGEST_ITEM, self._n_shared)

    def class_name(self, place: int | np.integer[Any]) -> str:
        return shown(self.task.classes[int(place)])


def pooled_check(views: Sequence[TaskView]) -> GoldCheck | None:
    """All the tasks' held-out gold as one, however thinly it is spread."""
    checks = [view.on_gold for view in views if view.on_gold]
    return GoldCheck(*map(np.concatenate, zip(*checks, strict=True))) if checks else None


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


class Charted(Kind):
    """It adds to what the report shows of every task."""

    @abstractmethod
    def charts(self, view: TaskView) -> Iterable[Chart]: ...

    @abstractmethod
    def tables(self, data: ReportData, view: TaskView, most_items: int) -> Iterable[Table]: ...

    def first_screen(self, data: ReportData) -> tuple[Iterable[Stat], Iterable[Notice]]:
        """Sum up a job in which no answer has a confidence, and this kind comes first."""
        return (), ()


class Conclusion(NamedTuple):
    """What a task's labels come to as a whole."""

    headline: str
    stat: Stat
    lines: Sequence[str]
    """For a terminal."""
    steps: Sequence[Step] = ()


class Concluding(Kind):
    """Its labels add up to something beyond their items' answers, which the report puts first."""

    heading: ClassVar[str]
    """What that is called."""
    answers_are: ClassVar[str]
    """A sentence that tells the items' answers from it."""

    @abstractmethod
    def conclusion(self, view: TaskView) -> Conclusion | None:
        """Give None for a task whose labels add up to nothing worth showing."""

    @abstractmethod
    def grounds(self, view: TaskView) -> tuple[str, Sequence[Chart | Table]]:
        """Give a sentence or two, and the charts and tables behind the conclusion."""


class Drawn(Kind):
    """Its labels are too much to spell out in a line, so it draws them."""

    @abstractmethod
    def draw(self, task: Task, item: int, labels: pl.Series, who: Sequence[str]) -> Cell:
        """Show an item with its answer, which comes first, and some workers' labels."""


def aliases_of(labels: Labels) -> pl.Series:
    """Numbered in an order that is keyed by all the labels, so that a list of the ids cannot rebuild it."""
    key, ids = hashlib.sha256(), as_text(labels.workers).to_list()
    key.update(repr(ids).encode())
    for task in labels.tasks:
        for codes in (task.layout.offsets, task.layout.members[task.layout.worker], task.label):
            key.update(codes.astype("<i8").tobytes())
    tickets = [hashlib.sha256(key.digest() + own.encode()).hexdigest() for own in ids]
    places, width = np.argsort(np.argsort(tickets)) + 1, len(str(len(ids)))
    return pl.Series("alias", [f"Worker {place:0{width}}" for place in places], pl.String)
