"""Which answers can be accepted unseen at an expected error rate, and what held-out gold says of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.core.fit import HeldOut, TaskFit
from crowdweave.core.kind import Classed, Decisions, SingleChoice
from crowdweave.core.labels import Task, at_hand
from crowdweave.numerics.arrays import Bools, Floats, ratio, row_maxima, row_sums, shares, sum_by, winners
from crowdweave.numerics.intervals import Z95, wilson
from crowdweave.quality.answers import answered, decide
from crowdweave.quality.checks import questions_of
from crowdweave.quality.gold import looks_hand_picked, times_given
from crowdweave.quality.sweeps import references

FEWEST_GOLD = 10
NO_CEILING = "The expected error is no ceiling, but an audit certifies one (crowdweave audit, or cw.audit)."
_CLEARLY = 3.3


class Accepted(NamedTuple):
    confidence: float = np.nan
    """The least that is accepted, or NaN where nothing is."""
    n_accepted: int = 0
    expected_errors: float = 0.0


def accept(confidence: Floats, error: Floats, error_rate: float) -> Accepted:
    """As many answers as can be taken, surest first, at an expected error rate. Equals go together."""
    levels, level, counts = np.unique(-confidence, return_inverse=True, return_counts=True)
    taken, errors = np.cumsum(counts), np.cumsum(np.bincount(level, error))
    if not len(allowed := np.flatnonzero(errors <= error_rate * taken + 1e-12)):
        return Accepted()
    last = allowed[-1]
    return Accepted(float(-levels[last]), int(taken[last]), float(errors[last]))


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
class Screening:
    """One task's answers, parted into those to accept and those to review. That takes a confidence."""

    task: Task
    fit: TaskFit[Any]
    error_rate: float
    gives_shares: bool
    held_out: HeldOut | None

    @property
    def has_confidence(self) -> bool:
        return self.task.kind.has_confidence

    @property
    def is_trusted(self) -> bool:
        return self.fit.distrust is None

    @cached_property
    def is_open(self) -> Bools:
        """The items whose answer is inferred."""
        return answered(self.task, self.fit) & ~self.task.is_fixed

    @cached_property
    def decisions(self) -> Decisions:
        return decide(self.task, self.fit)

    @cached_property
    def confidence(self) -> Floats:
        """Of the inferred answers."""
        return np.nan_to_num(self.decisions.confidence[self.is_open]) if self.has_confidence else np.empty(0)

    @cached_property
    def error(self) -> Floats:
        """Each inferred answer's chance of being wrong.

        A share of the votes is no such chance: one label has all of them. There the workers' records give it.
        """
        has_records = isinstance(self.task.kind, Classed) and self.task.layout.n_labels
        if not (self.gives_shares and len(self.confidence) and has_records):
            return 1 - self.confidence
        right = np.ones(len(self.task.items))
        held = references(self.task, at_hand(self.task, self.fit.answers))(lambda _, own: own)
        for (_, table), own in zip(questions_of(self.task, self.fit.answers), held, strict=False):
            right *= row_sums(winners(table) * own.probabilities)
        # An answer from features alone has a probability already.
        right = np.where(self.task.layout.per_item > 0, right, self.decisions.confidence)
        return np.asarray(1 - right[self.is_open])

    @cached_property
    def accepted(self) -> Accepted:
        return accept(self.confidence, self.error, self.error_rate) if self.is_trusted else Accepted()

    @cached_property
    def on_gold(self) -> GoldCheck | None:
        """However few the gold items are."""
        if self.held_out is None:
            return None
        items, blind = self.held_out
        if not isinstance(self.task.kind, Classed):
            return GoldCheck(
                blind[:, 0], blind[:, 1], _whole_vote_right(self.task.without_gold_labels())[items]
            )
        check = np.ones((3, len(items)))
        for votes, table in questions_of(self.task.without_gold_labels(), blind):
            truth = np.arange(len(items)), votes.gold[items]
            check *= [row_maxima(table), winners(table)[truth], winners(votes.tally()[items])[truth]]
        return GoldCheck(*check)

    @cached_property
    def gold_looks_random(self) -> bool:
        return not (looks_hand_picked(self.task) or _leans_to_a_class(self.task))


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
        weights.append(np.full(len(wrongs[-1]), len(own.confidence) / len(check.right)))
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
        has_settled=any((own.task.is_fixed & ~own.task.has_gold).any() for own, _ in checked),
    )


def _whole_vote_right(task: Task) -> Floats:
    """Score each gold item's commonest whole label. Tied labels share the credit."""
    item, times, most = task.layout.item, times_given(task), np.zeros(len(task.items))
    np.maximum.at(most, item, times)
    rows = np.flatnonzero((times == most[item]) & task.has_gold[item])
    is_right = ~task.kind.differ(task.values.gather(task.label[rows]), task.gold.gather(item[rows]), 0)
    return ratio(sum_by(item[rows], is_right.to_numpy(), len(most)), np.bincount(item[rows], None, len(most)))


def _leans_to_a_class(task: Task) -> bool:
    """Whether workers name some class clearly more often on the gold items than on the others."""
    if not isinstance(task.kind, SingleChoice):
        return False
    is_labelled = task.layout.per_item > 0
    said, is_gold = shares(task.votes.tally()[is_labelled]), task.has_gold[is_labelled]
    if is_gold.all() or not is_gold.any():
        return False
    gap, luck = said[is_gold].mean(axis=0) - said.mean(axis=0), said.std(axis=0) / np.sqrt(is_gold.sum())
    # A rare class stands out by luck on an item or two, so the gap must hold several items' worth as well.
    is_many = np.abs(gap) * is_gold.sum() > _CLEARLY
    return bool(((np.abs(ratio(gap, luck, empty=0)) > _CLEARLY) & is_many).any())
