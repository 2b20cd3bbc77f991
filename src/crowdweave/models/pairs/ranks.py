"""From scores and their errors to a leaderboard: intervals, ranks, and who may be first."""

from typing import NamedTuple

import numpy as np

from crowdweave.models.pairs.standings import Standings
from crowdweave.models.pairs.uncertainty import COVERAGE, Z
from crowdweave.numerics.arrays import TIE, Bools, Floats, Ints

_FEWEST_DRAWS, _MOST_DRAWS, _DRAWN_CELLS = 40, 1000, 4_000_000


class Leaderboard(NamedTuple):
    """By candidate. Ranks count from 1 within each group, and intervals cover 95%."""

    low: Floats
    high: Floats
    rank: Ints
    rank_low: Ints
    rank_high: Ints
    p_first: Floats
    """The chance that the candidate is the best of its group."""

    @property
    def tied_for_first(self) -> Bools:
        """Mark those whose rank may be 1."""
        return np.asarray(self.rank_low == 1)


def leaderboard(standings: Standings) -> Leaderboard:
    """Rank the candidates, and rank them again under many draws of their scores' errors."""
    score, group, uncertainty = standings.score, standings.group, standings.uncertainty
    n_draws = int(np.clip(_DRAWN_CELLS // max(len(score), 1), _FEWEST_DRAWS, _MOST_DRAWS))
    drawn = _ranks(
        score + uncertainty.of_order.draws(np.random.default_rng(standings.information.run.seed), n_draws),
        group,
    )
    rank, beyond = _shared_ranks(score, group), int(n_draws * (1 - COVERAGE) / 2 - 0.5)
    drawn.sort(axis=0)
    reach = Z * uncertainty.error
    best, worst = np.minimum(drawn[beyond], rank), np.maximum(drawn[-1 - beyond], rank)
    return Leaderboard(score - reach, score + reach, rank, best, worst, (drawn == 1).mean(axis=0))


def _ranks(scores: Floats, group: Ints) -> Ints:
    """Rank each row of scores within groups."""
    apart, sorted_group = 2 * np.abs(scores).max(initial=0) + 1, np.sort(group)
    places = np.arange(1, len(group) + 1) - np.searchsorted(sorted_group, sorted_group)
    ranks = np.empty(scores.shape, np.int32)
    np.put_along_axis(ranks, np.argsort(group * apart - scores, axis=1), places, axis=1)
    return ranks


def _shared_ranks(score: Floats, group: Ints) -> Ints:
    """Give equal scores the same rank, so that their names do not matter."""
    key = group * (2 * np.abs(score).max(initial=0) + 1) - score
    return np.asarray(np.searchsorted(np.sort(key), key - TIE) - np.searchsorted(np.sort(group), group) + 1)
