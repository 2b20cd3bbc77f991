"""The chance that each option is its slot's true word. docs/models/text.md has the equations."""

import numpy as np

from crowdweave.models.text.ballots import Ballots
from crowdweave.models.text.habits import Counts, Habits
from crowdweave.models.text.skill import USUAL_ERROR
from crowdweave.numerics.arrays import Floats, ratio


def chances_from(ballots: Ballots, log_odds: Floats) -> Floats:
    """Give each option's chance. What a slot's chances leave over is that of a word that nobody gave."""
    top = np.zeros(ballots.n_slots)
    np.maximum.at(top, ballots.slot, log_odds)
    odds = np.exp(log_odds - top[ballots.slot])
    return np.asarray(odds / (ballots.by_slot(odds) + np.exp(-top))[ballots.slot])


def log_odds_of(ballots: Ballots, counts: Counts, habits: Habits) -> Floats:
    """Weigh each option against a word that nobody gave. If it is true, the other votes are mistakes."""
    own, others, present, is_word = counts.own, counts.others, counts.presence, ballots.is_word
    firmness, variety = 1 / habits.sharing - 1, 1 / habits.echo - 1
    error = np.broadcast_to(habits.error, own.shape)
    # How likely an option's votes are as one mistake. A word's own rarity is left to `odds`.
    start = np.where(is_word, 0, variety * habits.skips)
    mistake = present * np.log(variety) + _after_the_first(start, own)
    mistake += np.log1p(present * ~is_word * (habits.skips - 1))
    option = np.where(is_word, np.log(present * habits.odds), 0) + counts.tilt - mistake
    option += (
        _rising(firmness * (1 - error), own) + _rising(firmness * error, others) - _rising(variety, others)
    )
    total = ballots.by_slot(own)
    hardness = ratio(ballots.by_slot(own * is_word * error), ballots.by_slot(own * is_word), USUAL_ERROR)
    unsaid = _rising(firmness * hardness, total) - _rising(variety, total)
    return np.asarray(option - unsaid[ballots.slot])


def _rising(start: Floats | float, n: Floats) -> Floats:
    """Give the log of start (start + 1) ... to n factors. Part of one vote has that part of its effect."""
    return np.asarray(np.minimum(n, 1) * np.log(start) + _after_the_first(start, n))


def _after_the_first(start: Floats | float, n: Floats) -> Floats:
    """Give the log of the factors after the first. Most options have none, and are spared the work."""
    from scipy.special import gammaln

    logs, many = np.zeros(len(n)), np.flatnonzero(n > 1)
    own = start[many] if isinstance(start, np.ndarray) else start
    logs[many] = gammaln(n[many] + own) - gammaln(1 + own)
    return logs
