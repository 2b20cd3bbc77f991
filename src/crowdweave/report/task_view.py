"""One task as the report sees it. Its figures are sums over the blocks of its items."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.caching import cached
from crowdweave.core.labels import Task
from crowdweave.core.values import as_text
from crowdweave.numerics.arrays import Floats, row_maxima, row_sums, winners
from crowdweave.numerics.intervals import COVERAGE
from crowdweave.quality.acceptance import FEWEST_GOLD, GoldCheck, Screening
from crowdweave.quality.agreement_table import Measure, for_task
from crowdweave.quality.assessment import Assessment, assess
from crowdweave.quality.checks import questions_of
from crowdweave.quality.items import Decided
from crowdweave.quality.quantiles import quantile_of
from crowdweave.report.capabilities import Concluding, Conclusion
from crowdweave.view.words import shown, shown_id, whole_id

_FEWEST_ITEMS, _LONGEST_ITEM = 10, 48


class AgainstVote(NamedTuple):
    """Over the inferred answers."""

    overturned: int
    ties_settled: int
    expected_wrong: float
    """Of the vote's answers, by the model's probabilities."""


@dataclass(frozen=True, eq=False)
class TaskView(Screening):
    """One task with its fit."""

    @cached
    def name(self) -> str:
        return shown(self.task.name)

    @property
    def n_items(self) -> int:
        return self.counts.n_items

    @property
    def n_labels(self) -> int:
        return self.counts.n_labels

    @property
    def n_open(self) -> int:
        return self.counts.n_open

    @property
    def n_gold(self) -> int:
        return self.counts.n_gold

    @property
    def n_settled(self) -> int:
        return self.counts.n_fixed - self.n_gold

    @property
    def n_answers(self) -> int:
        return self.n_open + self.counts.n_fixed

    @cached
    def sizes(self) -> Counter[int]:
        """How many items have each number of labels."""
        return Counter(self.total(_sizes))

    @property
    def is_correlated(self) -> bool:
        """Whether its workers' scores are correlations, and not shares right."""
        return self.task.kind.skill.is_correlation

    @property
    def is_tiny(self) -> bool:
        """Too few items for a curve or a measure of agreement to mean anything."""
        return self.n_items < _FEWEST_ITEMS

    @property
    def has_forecast(self) -> bool:
        """Whether there are inferred classes whose errors the model may be left to count."""
        return self.is_trusted and self.n_ranked > 0

    @cached
    def expected_wrong(self) -> float:
        return float(self.levels.errors.sum()) if self.has_forecast else 0

    @property
    def n_to_review(self) -> int:
        return self.n_ranked - self.accepted.n_accepted

    @cached
    def against_vote(self) -> AgainstVote:
        return AgainstVote(*self.decided(_against_vote))

    @property
    def gold_check(self) -> GoldCheck | None:
        """Where the task has gold enough to be scored alone."""
        return self.on_gold if self.on_gold and len(self.on_gold.right) >= FEWEST_GOLD else None

    @property
    def gold_misses(self) -> tuple[float, float] | None:
        """For numbers: the root mean square error on held-out gold, and the plain mean's."""
        facts = self.fit.facts
        return (float(facts["gold_rmse"]), float(facts["mean_rmse"])) if "gold_rmse" in facts else None

    @property
    def assessment(self) -> Assessment:
        return assess(self.task, self.fit, self.total)

    @cached
    def agreement(self) -> dict[str, Measure]:
        return {row.measure: row for row in for_task(self.task, self.total)}

    @cached
    def margin(self) -> float:
        """Half the width of the median answer's interval, or NaN if there is none."""
        width = None if self.has_confidence else quantile_of(self.decided, _widths, 0.5)
        return np.nan if width is None else width / 2

    @cached
    def usual_range(self) -> tuple[float, float]:
        """Where answers have a margin: the ends of the share `COVERAGE` of them that lies in the middle."""
        if np.isnan(self.margin):
            return np.nan, np.nan
        low, high = (quantile_of(self.decided, values_in, (1 + side * COVERAGE) / 2) for side in (-1, 1))
        return float(low or 0), float(high or 0)

    @cached
    def conclusion(self) -> Conclusion | None:
        kind = self.task.kind
        return kind.conclusion(self) if isinstance(kind, Concluding) and self.n_labels else None

    @cached
    def _n_shared(self) -> int:
        """How many letters start all the items' ids alike."""
        return len(commonprefix(self.total(_first_and_last)))  # noqa: RUF071 (letters, not paths)

    def item_name(self, item: object) -> str:
        """Shorten an item's id. One with spaces is a phrase, which can wrap, and so has more room."""
        whole = whole_id(item)
        return shown_id(whole) if " " in whole else shown_id(whole, _LONGEST_ITEM, self._n_shared)

    def class_name(self, place: int | np.integer[Any]) -> str:
        return shown(self.task.classes[int(place)])


def pooled_check(views: Sequence[TaskView]) -> GoldCheck | None:
    """All the tasks' held-out gold as one, however thinly it is spread."""
    checks = [view.on_gold for view in views if view.on_gold]
    return GoldCheck(*map(np.concatenate, zip(*checks, strict=True))) if checks else None


def pooled_sizes(views: Sequence[TaskView]) -> Counter[int]:
    return sum((view.sizes for view in views), Counter[int]())


def values_in(task: Task, own: Decided) -> Floats:
    """Give a block's answers that are numbers."""
    return own.decisions.label.to_numpy()[own.is_open | task.is_fixed]


def _sizes(task: Task, _: Any) -> Counter[int]:
    counts = np.bincount(task.layout.per_item)
    return Counter({int(size): int(counts[size]) for size in np.flatnonzero(counts)})


def _against_vote(task: Task, own: Decided) -> AgainstVote:
    items = np.flatnonzero(own.is_open & (task.layout.per_item > 0))
    right, agrees, is_tied = np.ones(len(items)), np.ones(len(items), bool), np.zeros(len(items), bool)
    for votes, table in questions_of(task, own.fit.answers):
        if votes.n_classes:
            vote, model = winners(votes.tally()[items]), winners(table[items])
            right *= row_sums(vote * table[items])
            agrees &= row_sums(vote * model) > 0
            is_tied |= (row_maxima(vote) < 1) & (row_maxima(model) == 1)
    return AgainstVote(int((~agrees).sum()), int((is_tied & agrees).sum()), float((1 - right).sum()))


def _widths(_: Task, own: Decided) -> Floats:
    if own.decisions.interval is None:
        return np.zeros(0)
    widths = np.diff(own.decisions.interval, axis=0)[0, own.is_open]
    return np.asarray(widths[np.isfinite(widths)])


def _first_and_last(task: Task, _: Any) -> list[str]:
    ids = as_text(task.items)
    return [str(ids.min()), str(ids.max())] if len(ids) else []
