"""What a task's gold says of the crowd as a whole. An item is one observation, however many labels it has."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from crowdweave.core.kind import Classed
from crowdweave.core.labels import Task, Total
from crowdweave.core.votes import Votes
from crowdweave.engine.shards import ByTask
from crowdweave.numerics.arrays import Floats, Ints, column_sums, row_sums, shares
from crowdweave.numerics.moments import Moments, moments_of
from crowdweave.quality.gold import looks_hand_picked
from crowdweave.quality.graded import Graded
from crowdweave.quality.reference import Reference
from crowdweave.quality.scale import ratings_of
from crowdweave.quality.shift import SHIFTS

_PICKED_HARD = 0.1
"""The chance that gold was picked for being hard, so that on it the crowd does no better than guessing."""
_CLEARLY = 3.3
_SELDOM = 0.002


class Trial(NamedTuple):
    """How the crowd did on the gold."""

    likelihood: Floats = np.ones(len(SHIFTS))
    """Under each of `SHIFTS`."""
    is_hard: bool = False
    """Whether the gold was more likely picked from the crowd's mistakes than drawn at random."""


class Losses(NamedTuple):
    """Over the gold items: the share of an item's labels that back the crowd's answer, less the truth's."""

    n_items: float
    found: float
    expected: float
    """If workers err independently."""
    if_missed: float
    """If the crowd's answer is wrong every time."""


def _losses_in(_: Task, own: Graded) -> Floats:
    return np.asarray(np.mean([*map(_losses_of, own.answers.references)], axis=0))


def _losses_of(reference: Reference) -> Losses:
    votes, checks = reference.votes, reference.checks
    scored = checks.on_gold & checks.has_company
    items = np.unique(checks.layout.item[scored])
    if not len(items):
        return Losses(0, 0, 0, 0)
    given, blind = shares(votes.tally(checks.weight * scored)[items]), reference.blind(items)
    rows = np.arange(len(items))
    backing = given[rows, blind.argmax(axis=1)]
    truths = given[rows, votes.gold[items]], row_sums(given * blind), (1 - backing) / (votes.n_classes - 1)
    return Losses(len(items), *(float((backing - truth).sum()) for truth in truths))


def trial_on_classes(task: Task, graded: Total, chance: float) -> Trial:
    """Misses count by the labels that they turn wrong, and are binomial. An item's tags are one trial."""
    n_items, found, expected, if_missed = graded(_losses_in) if task.has_gold.any() else np.zeros(4)
    if if_missed <= 0:
        return Trial()
    missed = np.clip(found / if_missed, 0, 1)

    def log_likelihood(rate: Floats) -> Floats:
        rate = rate.clip(1e-9, 1 - 1e-9)
        return np.asarray(n_items * (missed * np.log(rate) + (1 - missed) * np.log1p(-rate)))

    rates = (1 - SHIFTS) * max(expected / if_missed, 0) + SHIFTS * (1 - chance)
    return _trial(log_likelihood(rates), log_likelihood(1 - SHIFTS * chance))


def trial_on_numbers(scaled: Total) -> Trial:
    """By the correlation of the crowd's figure with gold, beside what the crowd's own noise allows."""
    n_items, moments = scaled(_on_gold)
    if n_items <= 3 or not (moments.low < moments.high)[:2].all():
        return Trial()
    (others, gold, _), doubt = moments.variance, moments.mean[2]
    reliability = max(1 - doubt / others, 0)
    found = moments.products[0, 1] / moments.n / np.sqrt(others) / np.sqrt(gold)

    def log_likelihood(correlation: Floats) -> Floats:
        scores = [np.arctanh(np.clip(own, -0.999, 0.999)) for own in (found, correlation)]
        return np.asarray(-(n_items - 3) * (scores[0] - scores[1]) ** 2 / 2)

    return _trial(log_likelihood((1 - SHIFTS) * reliability), log_likelihood(-SHIFTS))


def _on_gold(task: Task, own: Graded) -> tuple[int, Moments]:
    scale, rows = own.answers.scale, np.flatnonzero(own.checks.on_gold & own.checks.has_company)
    item = task.layout.item[rows]
    gold = ratings_of(task)[1][item] if len(rows) else np.zeros(0)
    return len(np.unique(item)), moments_of(scale.others[rows], gold, scale.doubt[rows])


def _trial(if_random: Floats, if_hard: Floats) -> Trial:
    """From log likelihoods: under each shift, and under each degree of hardness."""
    top = max(if_random.max(), if_hard.max())
    random, hard = (1 - _PICKED_HARD) * np.exp(if_random - top), _PICKED_HARD * np.exp(if_hard - top).mean()
    return Trial(is_hard=True) if hard > random.mean() else Trial(random + hard)


def is_typical(task: Task, total: Total) -> bool:
    """Whether the gold items are like the others, in their disputes and in any classes."""
    if looks_hand_picked(task, total):
        return False
    has_mix = task.has_gold.any() and isinstance(task.kind, Classed)
    return not (has_mix and any(map(_is_picked_by_class, total(_mixes).values())))


class _Mix(NamedTuple):
    """By class. An item counts by the shares of its labels."""

    n_items: int
    given: Floats
    squares: Floats
    on_gold: Floats
    gold: Ints


def _mixes(task: Task, _: Any) -> ByTask[_Mix]:
    def mix(votes: Votes) -> _Mix:
        labelled = task.layout.per_item > 0
        given, known = shares(votes.tally()[labelled]), votes.has_gold[labelled]
        gold = np.bincount(votes.gold[labelled][known], minlength=votes.n_classes)
        return _Mix(len(given), column_sums(given), column_sums(given**2), column_sums(given[known]), gold)

    return ByTask(enumerate(map(mix, cast(Sequence[Votes], task.questions))))


def _is_picked_by_class(mix: _Mix) -> bool:
    """It goes by the labels, whose mix random gold keeps even where the crowd favours a class."""
    if not 0 < (n_gold := mix.gold.sum()) < mix.n_items:
        return False
    usual = mix.given / mix.n_items
    if mix.gold.max() == n_gold and usual[mix.gold.argmax()] ** n_gold < _SELDOM:
        return True
    # One item's worth is forgiven, since a single item of a rare class would stand out.
    excess = np.abs(mix.on_gold - n_gold * usual) - 1
    variance = (mix.squares / mix.n_items - usual**2).clip(0) * n_gold * (1 - n_gold / mix.n_items)
    return bool((excess > _CLEARLY * np.sqrt(variance)).any())
