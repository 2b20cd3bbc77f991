"""What further labels on each item are expected to buy.

An item has an ease, from 0 (workers guess) to 1 (they never err). The task's tallies give the spread of
eases, and an item's own tally says where it lies. New labels then walk the lead between the answer and its
challenger up or down, and gain whatever probability they would move from a wrong answer to a right one.
Where workers differ, so do the weights of their labels, and a lead that falls short may still be enough.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.fit import TaskFit
from crowdweave.core.kind import Kind, needs
from crowdweave.core.labels import Task
from crowdweave.core.total import Total
from crowdweave.core.votes import Votes
from crowdweave.engine.shards import ByTask
from crowdweave.numerics.arrays import Bools, Floats, Ints, ratio, row_sums, shares
from crowdweave.numerics.logspace import safe_log, sigmoid, softmax
from crowdweave.quality.answers import answered
from crowdweave.quality.eases import Habits, Sums, accuracies, habits_of, sums_of
from crowdweave.quality.items import common_part, ids_in, rows_of
from crowdweave.quality.reweighing import Reweighed, as_they_are, by_records, telling_questions

MOST_MORE = 10
_MOST_ITEMS_FITTED = 5_000
_SURE = 1e-5
# Log odds are rounded to one part in this many.
_ODDS_STEPS = 1000
# An item is ambiguous if a new label favours the truth by under this share of the usual margin.
_AMBIGUOUS_PULL = 0.4
_FEWEST_FOR_AMBIGUITY = 5


class Outlook(NamedTuple):
    """By item."""

    error: Floats
    """The chance that the answer is wrong. For numbers, its squared error over the task's variance."""
    gains: Floats
    """Items by `MOST_MORE`: the fall in `error` that one, two or more further labels should bring."""
    ambiguity: Floats
    """The chance that the item is ambiguous."""
    n_labels: Ints

    @property
    def ambiguous(self) -> Bools:
        return (self.ambiguity > 0.5) & (self.n_labels >= _FEWEST_FOR_AMBIGUITY)


class Plannable(Kind):
    """What further labels would buy can be foreseen."""

    @abstractmethod
    def outlook(self, task: Task, fit: TaskFit[Any], total: Total, gives_shares: bool) -> Total:
        """Have each block hold its `Outlook`. `gives_shares` says that the answers are vote shares."""


def outlook_of(task: Task, fit: TaskFit[Any], total: Total, gives_shares: bool = False) -> Total:
    return needs(task, Plannable, "plan").outlook(task, common_part(fit), total, gives_shares)


def outlook_by_votes(task: Task, fit: TaskFit[Floats], total: Total, gives_shares: bool) -> Total:
    if not total(_n_labels):
        return total.then(first_labels)
    weighed = by_records(task, total) if gives_shares else as_they_are(total)
    ids = ids_in(total)
    fitted = ids.gather_every(len(ids) // _MOST_ITEMS_FITTED + 1)
    habits = [habits_of(own) for _, own in sorted(weighed(_sums, fitted).items())]
    return weighed.then(_foreseen, habits) if habits else total.then(first_labels)


def _n_labels(task: Task, _: Any) -> int:
    return task.layout.n_labels


def _questions(task: Task, own: Reweighed) -> Iterator[tuple[Votes, Floats]]:
    is_answered = answered(task)[:, None]
    for (votes, _), table in zip(telling_questions(task, own.answers), own.tables, strict=True):
        yield votes, shares(np.where(is_answered, table, 1.0))


def _sums(task: Task, own: Reweighed, fitted: pl.Series) -> ByTask[Sums]:
    items = rows_of(task, fitted)
    return ByTask(enumerate(sums_of(*question, items) for question in _questions(task, own)))


def _foreseen(task: Task, own: Reweighed, habits: Sequence[Habits]) -> Outlook:
    right, later, ambiguity = np.ones(len(task.items)), np.ones((len(task.items), MOST_MORE)), np.zeros(1)
    for question, known in zip(_questions(task, own), habits, strict=True):
        one = _for_classes(*question, known)
        right *= 1 - one.error
        later *= 1 - one.error[:, None] + one.gains
        ambiguity = np.maximum(ambiguity, one.ambiguity)
    is_open = ~task.is_fixed
    gains = (later - right[:, None]) * is_open[:, None]
    return Outlook((1 - right) * is_open, gains, ambiguity * is_open, task.layout.per_item)


def first_labels(task: Task, _: Any = None) -> Outlook:
    """Where nothing is known of the noise, all that can be said is that an item needs a label."""
    error = 1.0 * ((task.layout.per_item == 0) & ~task.is_fixed)
    return Outlook(
        error, np.repeat(error[:, None] / 2, MOST_MORE, axis=1), np.zeros(len(error)), task.layout.per_item
    )


def _for_classes(votes: Votes, rest: Floats, habits: Habits) -> Outlook:
    """`rest` holds the probabilities, and is overwritten."""
    tally, items, answer = votes.tally().astype(int), np.arange(votes.n_items), rest.argmax(axis=1)
    confidence = rest[items, answer]
    rest[items, answer] = 0
    error, challenger = row_sums(rest), rest.argmax(axis=1)
    accuracy, (spread, collisions, log_prior) = accuracies(votes.n_classes), habits

    def eases_if_true(truth: Ints) -> tuple[Floats, Ints, Floats]:
        """The ease's distribution for each distinct tally, and each item's place and log chance."""
        width = votes.per_item.max(initial=0) + 1
        keys, which = np.unique(votes.per_item * width + tally[items, truth], return_inverse=True)
        n, right = (column[:, None] for column in np.divmod(keys, width))
        wrong = (n - right) * np.log((1 - accuracy) / (votes.n_classes - 1))
        eases, evidence = softmax(log_prior + right * np.log(accuracy) + wrong)
        return eases, which, evidence[which]

    (if_kept, kept, for_kept), (if_turned, turned, for_turned) = map(eases_if_true, (answer, challenger))
    open_items = np.flatnonzero(error > _SURE)
    # Several challengers count as one of their typical size.
    odds = (confidence * ratio(error, row_sums(rest**2), empty=0))[open_items]
    # Items with like tallies and odds are worked out once.
    step = (_ODDS_STEPS * np.log(odds)).round().astype(int)
    keys = (step * len(if_kept) + kept[open_items]) * len(if_turned) + turned[open_items]
    _, firsts, alike = np.unique(keys, return_index=True, return_inverse=True)
    odds, examples = np.exp(step[firsts, None] / _ODDS_STEPS), open_items[firsts]
    gains = np.zeros((votes.n_items, MOST_MORE))
    challenge = (1 - accuracy) * collisions
    for more, leads in enumerate(walks(accuracy, challenge)):
        mended = np.einsum("ts,sd->td", if_turned, leads)[turned[examples]]
        spoiled = np.einsum("ts,sd->td", if_kept, leads[:, ::-1])[kept[examples]]
        net = row_sums(worth_of_turning(mended, odds * spoiled, spread * np.sqrt(more + 1)))
        gains[open_items, more] = error[open_items] * net[alike]
    pull = accuracy - challenge
    is_weak = pull < _AMBIGUOUS_PULL * (np.exp(log_prior) * pull).sum()
    # The fit's confidence does not allow for items on which all guess, so here the tally weighs the two.
    stands = sigmoid(for_kept - for_turned)
    ambiguity = (
        stands * row_sums(if_kept * is_weak)[kept] + (1 - stands) * row_sums(if_turned * is_weak)[turned]
    )
    return Outlook(error, gains, ambiguity, votes.per_item)


def walks(up: Floats, down: Floats) -> list[Floats]:
    """After m = 1, 2, ... labels: for each ease, the chance of each lead of the truth from -m to m."""
    tables: list[Floats] = [np.ones((len(up), 1))]
    for _ in range(MOST_MORE):
        moved = np.zeros((len(up), tables[-1].shape[1] + 2))
        for shift, chance in enumerate((down, 1 - up - down, up)):
            moved[:, shift : shift + tables[-1].shape[1]] += tables[-1] * chance[:, None]
        tables.append(moved)
    return tables[1:]


def worth_of_turning(mended: Floats, spoiled: Floats, spread: float) -> Floats:
    """Mended less spoiled, if an answer turns only where that pays.

    Beyond the lead, the labels' weights bring evidence: a normal log likelihood ratio with this deviation.
    """
    from scipy.special import ndtr

    margin = (safe_log(mended) - safe_log(spoiled)) / max(spread, 1e-9)
    return np.asarray(mended * ndtr(margin + spread / 2) - spoiled * ndtr(margin - spread / 2))
