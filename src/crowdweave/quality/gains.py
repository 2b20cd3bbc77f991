"""What further labels on each item are expected to buy.

An item has an ease, from 0 (workers guess) to 1 (they never err). The task's tallies give the spread of
eases, and an item's own tally says where it lies. New labels then walk the lead between the answer and its
challenger up or down, and gain whatever probability they would move from a wrong answer to a right one.
Where workers differ, so do the weights of their labels, and a lead that falls short may still be enough.
"""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.fit import TaskFit
from crowdweave.core.kind import Kind, needs
from crowdweave.core.labels import Task, at_hand
from crowdweave.core.votes import Votes
from crowdweave.numerics.arrays import Bools, Floats, Ints, ratio, row_sums, shares
from crowdweave.numerics.logspace import safe_log, sigmoid, softmax, vote_weight
from crowdweave.quality.answers import answered
from crowdweave.quality.checks import questions_of
from crowdweave.quality.sweeps import references

MOST_MORE = 10
_EASE_BORDERS = np.linspace(0, 1, 21)
_EASES = (_EASE_BORDERS[1:] + _EASE_BORDERS[:-1]) / 2
_MOST_ITEMS_FITTED = 5_000
_SURE = 1e-5
# Log odds are rounded to one part in this many.
_ODDS_STEPS = 1000
# An item is ambiguous if a new label favours the truth by under this share of the usual margin.
_AMBIGUOUS_PULL = 0.4
_FEWEST_FOR_AMBIGUITY = 5
# The shares of items that may have any ease, and on which all guess, however alike the rest are.
_ODD_ITEMS = 0.03
_GUESSED_ITEMS = 0.02
_PSEUDO_LABELS = 8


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
    def outlook(self, task: Task, fit: TaskFit[Any], gives_shares: bool) -> Outlook:
        """`gives_shares` says that the answers are vote shares, in which one label reads as certainty."""


def outlook_of(fitted: Iterable[tuple[Task, TaskFit[Any]]], gives_shares: bool = False) -> Outlook:
    """Foresee the gains on these tasks' items, one task after another."""
    each = [needs(task, Plannable, "plan").outlook(task, fit, gives_shares) for task, fit in fitted]
    return Outlook(*map(np.concatenate, zip(*each, strict=True)))


def outlook_by_votes(task: Task, fit: TaskFit[Floats], gives_shares: bool) -> Outlook:
    each = []
    asked = questions_of(task, fit.answers)
    if gives_shares:
        held = references(task, at_hand(task, fit.answers))(lambda _, own: own)
        asked = [(own.votes, own.probabilities) for own in held]
    for votes, probabilities in asked:
        if votes.n_classes > 1 and votes.n_labels:
            each.append(_for_classes(votes, np.where(answered(task, fit)[:, None], probabilities, 1.0)))
    if not each:
        return first_labels(task)
    right = np.prod([1 - one.error for one in each], axis=0)
    later = np.prod([1 - one.error[:, None] + one.gains for one in each], axis=0)
    is_open, ambiguity = ~task.is_fixed, np.max([one.ambiguity for one in each], axis=0)
    gains = (later - right[:, None]) * is_open[:, None]
    return Outlook((1 - right) * is_open, gains, ambiguity * is_open, task.layout.per_item)


def first_labels(task: Task) -> Outlook:
    """Where nothing is known of the noise, all that can be said is that an item needs a label."""
    error = 1.0 * ((task.layout.per_item == 0) & ~task.is_fixed)
    return Outlook(
        error, np.repeat(error[:, None] / 2, MOST_MORE, axis=1), np.zeros(len(error)), task.layout.per_item
    )


def _for_classes(votes: Votes, probabilities: Floats) -> Outlook:
    rest, tally, items = shares(probabilities), votes.tally().astype(int), np.arange(votes.n_items)
    answer, spread = rest.argmax(axis=1), _spread_of_weights(votes, rest)
    confidence = rest[items, answer]
    rest[items, answer] = 0
    error, challenger = row_sums(rest), rest.argmax(axis=1)
    accuracy = 1 / votes.n_classes + _EASES * (1 - 1 / votes.n_classes)
    log_prior = _spread_of_eases(tally, accuracy)

    def eases_if_true(truth: Ints) -> tuple[Floats, Ints, Floats]:
        """The ease's distribution for each distinct tally, and each item's place and log chance."""
        width = votes.per_item.max() + 1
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
    challenge = (1 - accuracy) * _collisions(votes, tally, answer)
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
        steps = enumerate((down, 1 - up - down, up))
        moved = [
            np.pad(tables[-1], ((0, 0), (shift, 2 - shift))) * chance[:, None] for shift, chance in steps
        ]
        tables.append(np.sum(moved, axis=0))
    return tables[1:]


def worth_of_turning(mended: Floats, spoiled: Floats, spread: float) -> Floats:
    """Mended less spoiled, if an answer turns only where that pays.

    Beyond the lead, the labels' weights bring evidence: a normal log likelihood ratio with this deviation.
    """
    from scipy.special import ndtr

    margin = (safe_log(mended) - safe_log(spoiled)) / max(spread, 1e-9)
    return np.asarray(mended * ndtr(margin + spread / 2) - spoiled * ndtr(margin - spread / 2))


def _spread_of_weights(votes: Votes, probabilities: Floats) -> float:
    """The standard deviation, over the labels, of their workers' log odds of being right."""
    right = votes.by_worker(votes.support(probabilities))
    crowd = (right.sum() + 1) / (votes.n_labels + 2)
    accuracy = (right + _PSEUDO_LABELS * crowd) / (votes.per_worker + _PSEUDO_LABELS)
    return float(vote_weight(accuracy, votes.n_classes)[votes.worker].std())


def _collisions(votes: Votes, tally: Ints, answer: Ints) -> float:
    """The chance that two wrong labels on an item name the same class."""
    wrong = np.where(np.arange(votes.n_classes) == answer[:, None], 0, tally)
    n, even = wrong.sum(axis=1), 1 / (votes.n_classes - 1)
    return float(max(((wrong * (wrong - 1)).sum() + 20 * even) / ((n * (n - 1)).sum() + 20), even))


def _spread_of_eases(tally: Ints, accuracy: Floats) -> Floats:
    """The log of the Beta that explains the tallies best. Thin ones leave it near a fair crowd."""
    from scipy.special import betainc, logsumexp

    some = tally[:: len(tally) // _MOST_ITEMS_FITTED + 1]
    kinds, times = np.unique(np.sort(some, axis=1)[:, -12:], axis=0, return_counts=True)
    log_wrong = np.log((1 - accuracy) / (tally.shape[1] - 1))
    lead = logsumexp(kinds[:, :, None] * (np.log(accuracy) - log_wrong), axis=1)
    chances = softmax(lead + kinds.sum(axis=1)[:, None] * log_wrong)[0]
    mean, strength = (grid.ravel() for grid in np.meshgrid(np.arange(0.05, 1, 0.025), 2.0 ** np.arange(6)))
    priors = np.diff(betainc((mean * strength)[:, None], ((1 - mean) * strength)[:, None], _EASE_BORDERS))
    priors = shares(priors + _ODD_ITEMS / len(_EASES) + _GUESSED_ITEMS * (_EASES[0] == _EASES))
    fits = np.einsum("pk,k->p", np.log(np.einsum("ps,ks->pk", priors, chances)), times)
    return np.asarray(np.log(priors[np.argmax(fits - (mean - 0.6) ** 2 / 0.08 - np.log(strength / 4) ** 2)]))
