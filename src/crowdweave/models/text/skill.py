"""Each worker's rate of slips, and from it how much each label counts."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.questions import Reputation
from crowdweave.models.text.question import Texts
from crowdweave.numerics.arrays import Floats

USUAL_ERROR = 0.1
"""Assumed of a word until the labels show otherwise."""
_CROWD_WORDS, _WORKER_WORDS, _LABEL_WORDS = 20, 30, 15
"""The weight, in words, of each level's prior."""
_MOST_UNCHECKED = 500
"""All of a worker's words without gold are worth this many with it, since a whole crowd can be wrong."""
_EVENING = 0.6
"""How far each of two labels' slips are drawn toward their mean."""


class Skill(NamedTuple):
    """By label."""

    weight: Floats
    """How much of a vote it has. Nonsense has none."""
    tilt: Floats
    """Its worker's ability on other labels, less the crowd's."""


class Slips(NamedTuple):
    """By label: its words and the slips among them, as far as they were checked."""

    slips: Floats
    words: Floats

    @classmethod
    def of(cls, texts: Texts, slips: Floats, words: Floats, told: Floats) -> "Slips":
        """`told` comes from `checked`."""
        return cls(_shared_blame(texts, slips, words) * told, words * told)

    def by_worker(self, texts: Texts, sincere: Floats) -> Floats:
        """Add up both by worker: with gold, without it, and as far as they are sincere."""
        has_gold = texts.has_gold[texts.item]
        return np.array(
            [[texts.by_worker(by * own) for own in self] for by in (has_gold, ~has_gold, sincere)]
        )


class Crowd(NamedTuple):
    """By worker, but for `error`."""

    error: float
    worth: Floats
    """Of a word without gold."""
    slips: Floats
    words: Floats
    prior: Floats
    firmness: Floats

    @classmethod
    def of(cls, sums: Floats, reputation: Reputation | None) -> "Crowd":
        """Learn from the total of `Slips.by_worker`."""
        with_gold, without, sincere = sums
        worth = 1 / (1 + without[1] / _MOST_UNCHECKED)
        slips, words = with_gold + worth * without
        # The crowd is those who try: a label counts by the share of its worker's words that are right.
        tried = (sincere * _shrunk(words - slips, words, 0.5, 1) ** 2).sum(axis=1)
        error = float(_shrunk(tried[0], tried[1], USUAL_ERROR, _CROWD_WORDS))
        errors, firmness = reputation or np.ones((2, len(words)))
        odds = errors * error / (1 - error)
        return cls(error, worth, slips, words, odds / (1 + odds), _WORKER_WORDS * firmness)

    @property
    def ability(self) -> Floats:
        """The log odds of a right word."""
        return _log_odds(_shrunk(self.slips, self.words, self.prior, self.firmness))

    def skill(self, texts: Texts, own: Slips, sincere: Floats) -> Skill:
        at, error = texts.worker, self.error
        worth = np.where(texts.has_gold[texts.item], 1, self.worth[at])
        slips, words = self.slips[at] - worth * own.slips, self.words[at] - worth * own.words
        elsewhere = _shrunk(slips, words, self.prior[at], self.firmness[at])
        here = _shrunk(own.slips, own.words, elsewhere, _LABEL_WORDS)
        # Squared, so that nonsense which matches a word here and there still has no say.
        weight = sincere * np.minimum((1 - here) / (1 - error), 1) ** 2
        return Skill(weight, _log_odds(elsewhere) - np.log((1 - error) / error))


def checked(texts: Texts, weight: Floats) -> Floats:
    """Say how far each label was held against gold, or against another worker's that has weight."""
    others = (texts.by_item(weight)[texts.item] - weight).clip(0, 1) * (texts.workers_per_item > 1)[
        texts.item
    ]
    return np.where(texts.has_gold[texts.item], 1, others)


def _shared_blame(texts: Texts, slips: Floats, words: Floats) -> Floats:
    """Even out the slips of two lone labels. Otherwise whoever wins one dispute goes on to win them all."""
    is_duel = ((texts.per_item == 2) & ~texts.has_gold)[texts.item]
    evened = slips + _EVENING * (texts.by_item(slips)[texts.item] / 2 - slips)
    return np.where(is_duel, np.minimum(evened, words), slips)


def _shrunk(hits: Floats, trials: Floats, prior: Floats | float, weight: Floats | int) -> Floats:
    return np.asarray((hits + weight * prior) / (trials + weight))


def _log_odds(error: Floats) -> Floats:
    return np.log((1 - error) / error)
