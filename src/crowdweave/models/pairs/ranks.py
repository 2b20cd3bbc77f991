"""From scores and their errors to a leaderboard: intervals, ranks, and who may be first."""

import math
from typing import NamedTuple

import numpy as np

from crowdweave.models.pairs.standings import Standings
from crowdweave.models.pairs.uncertainty import COVERAGE, Z
from crowdweave.numerics.arrays import TIE, Bools, Floats, Ints
from crowdweave.numerics.blas import one_thread

_FEWEST_DRAWS, _MOST_DRAWS, _DRAWN_CELLS = 40, 1000, 4_000_000
_MOST_PARTS = 8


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
    drawn = _drawn_ranks(standings, n_draws)
    rank, beyond = _shared_ranks(score, group), int(n_draws * (1 - COVERAGE) / 2 - 0.5)
    drawn.sort(axis=0)
    reach = Z * uncertainty.error
    best, worst = np.minimum(drawn[beyond], rank), np.maximum(drawn[-1 - beyond], rank)
    return Leaderboard(score - reach, score + reach, rank, best, worst, (drawn == 1).mean(axis=0))


def _drawn_ranks(standings: Standings, n_draws: int) -> Ints:
    """Give draws by candidates, in any order: the threads take turns at one stream of random numbers.

    Single precision is enough to rank them.
    """
    run, root = standings.information.run, standings.uncertainty.of_order.root.T.astype(np.float32)
    rng, n_parts = np.random.default_rng(run.seed), math.gcd(n_draws, _MOST_PARTS)

    def ranked(_: int) -> Ints:
        normal = rng.standard_normal((n_draws // n_parts, len(root))).astype(np.float32)
        return _ranks(standings.score + normal @ root, standings.group)

    with one_thread():
        return np.concatenate(run.map(ranked, range(n_parts)))


def _ranks(scores: Floats, group: Ints) -> Ints:
    """Rank each row of scores within groups. A sort, with the candidate in the low bits, outruns argsort."""
    bits, sorted_group = len(group).bit_length(), np.sort(group)
    apart = 2 * max(scores.max(initial=0), -scores.min(initial=0)) + 1
    scale = 2.0 ** (62 - bits) / (apart * (group.max(initial=0) + 1))
    order = ((group * apart - scores) * scale).astype(np.int64)
    order <<= bits
    order |= np.arange(len(group))
    order.sort(axis=1)
    order &= (1 << bits) - 1
    order += len(group) * np.arange(len(order))[:, None]
    ranks = np.empty(scores.size, np.int32)
    ranks[order] = np.arange(1, len(group) + 1) - np.searchsorted(sorted_group, sorted_group)
    return ranks.reshape(scores.shape)


def _shared_ranks(score: Floats, group: Ints) -> Ints:
    """Give equal scores the same rank, so that their names do not matter."""
    key = group * (2 * np.abs(score).max(initial=0) + 1) - score
    return np.asarray(np.searchsorted(np.sort(key), key - TIE) - np.searchsorted(np.sort(group), group) + 1)
