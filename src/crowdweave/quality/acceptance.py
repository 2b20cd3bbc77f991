"""Which answers can be accepted unseen at an expected error rate, and what held-out gold says of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.caching import cached
from crowdweave.core.errors import counted
from crowdweave.core.fit import HeldOut, TaskFit
from crowdweave.core.kind import Classed, SingleChoice
from crowdweave.core.labels import Task
from crowdweave.core.total import Total
from crowdweave.core.values import places
from crowdweave.numerics.arrays import Floats, ratio, row_maxima, row_sums, shares, sum_by, winners
from crowdweave.numerics.intervals import Z95, wilson
from crowdweave.quality.checks import questions_of
from crowdweave.quality.gold import looks_hand_picked, times_given
from crowdweave.quality.items import Decided, Items, common_part, decided_in, named_in
from crowdweave.quality.levels import Accepted, Levels, levels_in, levels_of
from crowdweave.quality.reweighing import Reweighed, by_records, telling_questions

FEWEST_GOLD = 10
NO_CEILING = "The expected error is no ceiling, but an audit certifies one (crowdweave audit, or cw.audit)."
_CLEARLY = 3.3


class GoldCheck(NamedTuple):
    """For each gold item, answered without its own gold. Tied answers share the credit."""

    confidence: Floats
    right: Floats
    vote_right: Floats


class GoldError(NamedTuple):
    """The share wrong among the held-out gold items that are sure enough to accept, with its 95% interval."""

    n_items: int
    error: float
    low: float
    high: float
    looks_random: bool
    has_settled: bool

    def contradicts(self, error_rate: float) -> bool:
        return self.low > error_rate

    def remarks(self, error_rate: float) -> list[str]:
        """What a reader must know beside the figures."""
        said = []
        if self.contradicts(error_rate):
            said.append(f"Gold contradicts the expected {100 * error_rate:.3g}%.")
        elif self.n_items < FEWEST_GOLD:
            reach = "is" if self.n_items == 1 else "are"
            few = f"Only {counted(self.n_items, 'gold item')} {reach}" if self.n_items else "No gold item is"
            said.append(f"{few} sure enough to accept: too few to check the error.")
        if self.n_items and not self.looks_random:
            said.append("The gold does not look random, so other items may differ.")
        if self.error > 0 and self.has_settled:
            said.append("Gold does not see what the reviewer mended, so the error left may be lower.")
        return said


@dataclass(frozen=True, eq=False)
class Screening(Items):
    """One task's answers, parted into those to accept and those to review. That takes a confidence."""

    error_rate: float
    gives_shares: bool
    held_out: HeldOut | None

    @property
    def has_confidence(self) -> bool:
        return self.task.kind.has_confidence

    @property
    def is_trusted(self) -> bool:
        return self.fit.distrust is None

    @property
    def n_ranked(self) -> int:
        """The inferred answers that have a confidence."""
        return self.counts.n_open * self.has_confidence

    @cached
    def levels(self) -> Levels:
        """Those answers by confidence, with their chances of being wrong.

        A share of the votes is no such chance: one label has all of them. There the workers' records give it.
        """
        if not self.n_ranked:
            return levels_of(np.zeros(0), np.zeros(0))
        if self.gives_shares and isinstance(self.task.kind, Classed) and self.counts.n_labels:
            answers = by_records(self.task, self.total).then(_error_by_records, common_part(self.fit))
        else:
            answers = self.decided.then(_error_by_confidence)
        return levels_in(answers, self.error_rate)

    @cached
    def accepted(self) -> Accepted:
        return self.levels.accepted(self.error_rate) if self.is_trusted else Accepted()

    @cached
    def on_gold(self) -> GoldCheck | None:
        """However few the gold items are."""
        if self.held_out is None:
            return None
        ids, blind = self.task.items.gather(self.held_out.items), self.held_out.probabilities
        known = named_in(self.total, ids).without_gold_labels()
        items = places(ids, known.items)
        if not isinstance(known.kind, Classed):
            return GoldCheck(blind[:, 0], blind[:, 1], _whole_vote_right(known)[items])
        check = np.ones((3, len(items)))
        for votes, table in questions_of(known, blind):
            truth = np.arange(len(items)), votes.gold[items]
            check *= [row_maxima(table), winners(table)[truth], winners(votes.tally()[items])[truth]]
        return GoldCheck(*check)

    @cached
    def gold_looks_random(self) -> bool:
        return not (looks_hand_picked(self.task, self.total) or _leans_to_a_class(self.task, self.total))


def _error_by_confidence(_: Task, own: Decided) -> tuple[Floats, Floats]:
    confidence = np.nan_to_num(own.decisions.confidence[own.is_open])
    return confidence, 1 - confidence


def _error_by_records(task: Task, own: Reweighed, fit: TaskFit[Any]) -> tuple[Floats, Floats]:
    (decisions, is_open), right = decided_in(task, own.answers, fit)[1:], np.ones(len(task.items))
    for (_, table), probabilities in zip(telling_questions(task, own.answers), own.tables, strict=True):
        right *= row_sums(winners(table) * probabilities)
    # An answer from features alone has a probability already.
    right = np.where(task.layout.per_item > 0, right, decisions.confidence)
    return np.nan_to_num(decisions.confidence[is_open]), 1 - right[is_open]


def gold_error(tasks: Sequence[Screening]) -> GoldError | None:
    """Of these tasks' accepted answers together. None where nothing is accepted, or no gold was held out.

    Gold may lie thicker in one task than in another, so each item counts for the answers that it stands for.
    """
    checked = [(own, own.on_gold) for own in tasks if own.accepted.n_accepted and own.on_gold]
    if not checked:
        return None
    wrongs, weights = [], []
    for own, check in checked:
        wrongs.append(1 - check.right[check.confidence >= own.accepted.confidence - 1e-9])
        weights.append(np.full(len(wrongs[-1]), own.n_ranked / len(check.right)))
    wrong, weight = np.concatenate(wrongs), np.concatenate(weights)
    figures = np.nan, np.nan, np.nan
    if len(wrong):
        error, worth = float(np.average(wrong, weights=weight)), weight.sum() ** 2 / (weight**2).sum()
        low, high = wilson(error * worth, np.array(worth), Z95)
        figures = error, min(float(low), error), max(float(high), error)
    return GoldError(
        len(wrong),
        *figures,
        looks_random=all(own.gold_looks_random for own, _ in checked),
        has_settled=any(own.counts.n_fixed > own.counts.n_gold for own, _ in checked),
    )


def _whole_vote_right(task: Task) -> Floats:
    """Score each gold item's commonest whole label. Tied labels share the credit."""
    item, times, most = task.layout.item, times_given(task), np.zeros(len(task.items))
    np.maximum.at(most, item, times)
    rows = np.flatnonzero((times == most[item]) & task.has_gold[item])
    is_right = ~task.kind.differ(task.values.gather(task.label[rows]), task.gold.gather(item[rows]), 0)
    return ratio(sum_by(item[rows], is_right.to_numpy(), len(most)), np.bincount(item[rows], None, len(most)))


class _Said(NamedTuple):
    """Sums of each class's share of an item's labels."""

    n_items: int
    total: Floats
    squares: Floats
    n_gold: int
    on_gold: Floats


def _said(task: Task, _: Any) -> _Said:
    is_labelled = task.layout.per_item > 0
    said, is_gold = shares(task.votes.tally()[is_labelled]), task.has_gold[is_labelled]
    sums = (own.sum(axis=0) for own in (said, said**2, said[is_gold]))
    return _Said(len(said), next(sums), next(sums), int(is_gold.sum()), next(sums))


def _leans_to_a_class(task: Task, total: Total) -> bool:
    """Whether workers name some class clearly more often on the gold items than on the others."""
    if not isinstance(task.kind, SingleChoice):
        return False
    n_items, said, squares, n_gold, on_gold = total(_said)
    if n_gold in (0, n_items):
        return False
    mean = said / n_items
    gap, luck = on_gold / n_gold - mean, np.sqrt((squares / n_items - mean**2).clip(0) / n_gold)
    # A rare class stands out by luck on an item or two, so the gap must hold several items' worth as well.
    is_many = np.abs(gap) * n_gold > _CLEARLY
    return bool(((np.abs(ratio(gap, luck, empty=0)) > _CLEARLY) & is_many).any())
