"""What further labels on each pair are expected to buy, by going through every tally that they could make."""

from functools import cache
from itertools import product

import numpy as np

from crowdweave.core.labels import Task, Total
from crowdweave.kinds.pair.answers import Preferences
from crowdweave.models.pairs.question import OUTCOMES
from crowdweave.models.pairs.states import ANSWERS, LEADS, SIZES
from crowdweave.numerics.arrays import Floats, Ints, row_maxima, row_sums, shares
from crowdweave.numerics.keyed import SumsByKey
from crowdweave.quality.gains import MOST_MORE, Outlook

_STEPS = 40
"""Pairs whose probabilities are the same to one part in so many are worked out once."""
_RAREST = 1e-8


def outlook_on(total: Total) -> Total:
    """Have each block hold its `Outlook`."""
    by_key, (responses, *_) = total(_alike)
    keys, states = by_key.merged()
    now, *later = (_right_after(shares(states), responses, more) for more in range(MOST_MORE + 1))
    mended = ((np.transpose(later) - now[:, None]) / (1 - now[:, None]).clip(1e-12)).clip(0, 1)
    return total.then(_outlook, keys, mended)


def _keys(task: Task, answers: Preferences) -> Ints:
    steps = (np.sqrt(1 - answers.inferred.pairs.probabilities.clip(0, 1)) * _STEPS).astype(int)
    sizes = [_STEPS + 1] * len(OUTCOMES) + [4]
    return np.asarray(np.ravel_multi_index([*steps.T, task.layout.per_item.clip(max=3)], sizes))


def _alike(task: Task, answers: Preferences) -> tuple[SumsByKey, list[Floats]]:
    """Also gives the responses, which are the same in each block."""
    sums = SumsByKey.of(_keys(task, answers), answers.inferred.pairs.states).merged()
    return SumsByKey.of(*sums), [answers.inferred.lesson.responses]


def _outlook(task: Task, answers: Preferences, keys: Ints, mended: Floats) -> Outlook:
    pairs, n_labels, is_open = answers.inferred.pairs, task.layout.per_item, ~task.is_fixed
    mended = mended[np.searchsorted(keys, _keys(task, answers))]
    # Labels mend only the doubt that labels leave, and none that gold has added.
    doubt = 1 - row_maxima(answers.inferred.probabilities)
    mendable = np.minimum(doubt, 1 - row_maxima(pairs.probabilities))
    # An item with no label has no answer yet, whatever the board expects of it.
    error = np.where(n_labels > 0, doubt, 1)
    gains = (error - doubt)[:, None] + mendable[:, None] * mended
    ambiguity = row_sums(pairs.states[:, np.abs(LEADS) == SIZES[0]]).astype(float)
    return Outlook(error * is_open, gains * is_open[:, None], ambiguity * is_open, n_labels)


def _right_after(states: Floats, responses: Floats, more: int) -> Floats:
    """Give the chance of a right answer for each row of `states`, once so many more labels are in."""
    from scipy.special import gammaln

    tallies = _tallies(more)
    ways = gammaln(more + 1) - gammaln(tallies + 1).sum(axis=1)
    chances = np.exp(ways[:, None] + np.einsum("to,ok->tk", tallies, np.log(responses.clip(1e-300))))
    chances = chances[chances.max(axis=1) > _RAREST]
    joint = (
        np.einsum("ik,tk->it", states[:, own], chances[:, own])
        for own in (outcome == ANSWERS for outcome in range(len(OUTCOMES)))
    )
    return row_sums(np.maximum.reduce([*joint]))


@cache
def _tallies(n: int) -> Ints:
    """List the ways to deal `n` labels among the outcomes."""
    firsts = [own for own in product(range(n + 1), repeat=len(OUTCOMES) - 1) if sum(own) <= n]
    return np.array([(*own, n - sum(own)) for own in firsts])
