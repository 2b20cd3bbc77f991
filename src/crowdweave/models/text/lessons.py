"""Learn the crowd's habits from a round's vote. What is said of an option leaves its own slot out."""

from typing import NamedTuple

import numpy as np

from crowdweave.engine.shards import Shards
from crowdweave.models.text.habits import FEW_VOTES, USUAL_HABITS, USUAL_SKIPS, Habits
from crowdweave.models.text.reading import Reading, Vote
from crowdweave.models.text.skill import Crowd, Skill
from crowdweave.numerics.arrays import Floats, Ints, ratio, sum_by
from crowdweave.numerics.keyed import SumsByKey

_WORD_SLOTS, _PRIOR_PAIRS = 2, 50
"""The weight of the prior on one word's figures, in slots, and on the crowd's habits, in pairs of votes."""
_COMMONEST = 9
"""Words are grouped by the doublings of their count, up to this many."""


class _Lesson(NamedTuple):
    vote: Vote
    skill: Skill
    own: Floats
    """Three rows by option: how far it counts as a true word, as a false one, and its wrong votes if true."""
    n_added: float
    """The wrong votes where the slot is truly empty."""


class _Compared(NamedTuple):
    lesson: _Lesson
    elsewhere: Floats
    """Like `_Lesson.own`, for the option's word in all other slots."""
    bands: Ints
    """Two rows by option: how often its word is true, and how often it is given."""


def learned(votes: Shards[Vote], crowd: Crowd, n_words: int) -> tuple[Shards[Reading], tuple[float, ...]]:
    """Give the shards for the next round, and the habits that hold for all: sharing, echo and skips."""
    lessons = votes.map(_lesson, crowd)
    by_word, added = lessons.total(_by_word)
    compared = lessons.map(_compared, np.ascontiguousarray(by_word.table(n_words).T))

    (wrong, true), (right, given) = compared.total(_by_band)
    overall = (true.sum() + 1) / (given.sum() + 2)
    # Any gap between two words might have drawn an added word, though only those that did have a slot.
    empty = (added + _WORD_SLOTS * crowd.error * USUAL_SKIPS) / (true.sum() + added + _WORD_SLOTS)
    taught = compared.map(
        _taught, _rate(wrong, true, crowd.error), _rate(right, given, overall), empty, overall
    )

    (hits, trials), priors = taught.total(_by_habit).T, np.array(USUAL_HABITS)
    shares = (hits + _PRIOR_PAIRS * priors) / (trials + _PRIOR_PAIRS)
    return taught.map(_reading), tuple(shares.clip(0.01, 0.9))


def _lesson(vote: Vote, crowd: Crowd) -> _Lesson:
    """Learn from each option as far as its item has other votes or gold."""
    (_, texts, _, sincere), ballots, counts = vote.reading.said, vote.reading.ballots, vote.counts
    skill = crowd.skill(texts, vote.slips, sincere)
    told = np.maximum(texts.by_item(skill.weight) - 1, texts.has_gold).clip(0, 1)[ballots.option_item]
    true = ratio(vote.chances, ballots.by_slot(vote.chances)[ballots.slot], empty=0) * told
    own = np.array(
        [true, (told - true) * counts.presence, true * counts.others / (counts.own + counts.others)]
    )
    return _Lesson(vote, skill, own * ballots.is_word, own[2, ~ballots.is_word].sum())


def _by_word(lesson: _Lesson) -> tuple[SumsByKey, float]:
    reading = lesson.vote.reading
    sums = sum_by(reading.ballots.words[1], lesson.own.T, len(reading.words))
    return SumsByKey.of(reading.words, sums), lesson.n_added


def _compared(lesson: _Lesson, by_word: Floats) -> _Compared:
    reading = lesson.vote.reading
    elsewhere = (np.take(by_word, reading.words[reading.ballots.words[1]], axis=1) - lesson.own).clip(0)
    counts = np.array([elsewhere[0], elsewhere[0] + elsewhere[1]])
    return _Compared(lesson, elsewhere, np.minimum(np.log2(counts + 1.5), _COMMONEST).astype(int))


def _by_band(compared: _Compared) -> Floats:
    """Count the wrong votes among true words, and the true words among all, each in its bands."""
    true, false, wrong = compared.lesson.own
    pairs = zip(compared.bands, ((wrong, true), (true, true + false)), strict=True)
    return np.array([[sum_by(band, own, _COMMONEST + 1) for own in both] for band, both in pairs])


def _taught(
    compared: _Compared, typical: Floats, truthful: Floats, empty: float, overall: float
) -> tuple[Reading, _Lesson]:
    lesson, (n_true, n_false, n_wrong), bands = compared
    reading, truthful = lesson.vote.reading, truthful[bands[1]]
    error = np.where(reading.ballots.is_word, _rate(n_wrong, n_true, typical[bands[0]]), empty)
    odds = (n_true + _WORD_SLOTS * truthful) / (n_false + _WORD_SLOTS * (1 - truthful))
    habits = Habits(error, odds * (1 - overall) / overall)
    return reading._replace(skill=lesson.skill, habits=habits, before=lesson.vote.chances), lesson


def _by_habit(taught: tuple[Reading, _Lesson]) -> Floats:
    """Count the hits and the trials for sharing, echo and skips."""
    reading, lesson = taught
    ballots, error, counts, true = reading.ballots, reading.habits.error, lesson.vote.counts, lesson.own[0]
    own, others, spread = counts.own, counts.others, error * (1 - error)
    total, own_pairs = own + others, own**2 - counts.squares
    squares, echoes, skipped, given = (
        ballots.by_slot(values)[ballots.slot]
        for values in (counts.squares, own_pairs, counts.presence * ~ballots.is_word, counts.presence)
    )
    wrong_pairs = others**2 - squares + counts.squares
    excess = wrong_pairs * (1 - error) ** 2 - 2 * own * others * spread + own_pairs * error**2
    # Among few votes a shared mistake wins, and so cannot be counted.
    seen = true * (total > FEW_VOTES)
    habits = (
        (seen, excess, (total**2 - squares) * spread),
        (seen, echoes - own_pairs, wrong_pairs),
        (true, skipped, given - counts.presence),
    )
    return np.array([[(weight * hits).sum(), (weight * trials).sum()] for weight, hits, trials in habits])


def _reading(taught: tuple[Reading, _Lesson]) -> Reading:
    return taught[0]


def _rate(hits: Floats, trials: Floats, prior: Floats | float) -> Floats:
    return np.asarray((hits + _WORD_SLOTS * prior) / (trials + _WORD_SLOTS))
