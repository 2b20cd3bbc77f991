"""The comparisons that should best settle the order of the candidates, or of the top few.

The budget is spent in rounds, and each allows for what the earlier ones will tell.
"""

from typing import NamedTuple

import numpy as np

from crowdweave.models.pairs.gains import LEAST, Beliefs, JointGains, Prompts, SeparateGains
from crowdweave.models.pairs.standings import Standings
from crowdweave.models.pairs.uncertainty import MOST_EXACT
from crowdweave.numerics.arrays import Floats, Ints

_ROUNDS, _HALVINGS = 30, 50


class Buys(NamedTuple):
    """Pairs to compare, the best buys first. A pair may come again further down."""

    first: Ints
    second: Ints
    times: Ints
    gain: Floats
    """Of each of those times. It is infinite for a pair that joins two groups."""


def next_pairs(standings: Standings, prompts: Prompts, budget: int, top: int | None, seed: int = 0) -> Buys:
    """Spend the budget: first on joining the groups that never met, and then by gain."""
    beliefs = Beliefs(standings, prompts, top)
    links = beliefs.links()[:, :budget]
    rounds = [Buys(links[0], links[1], np.ones(links.shape[1], np.int64), np.full(links.shape[1], np.inf))]
    left, rng = budget - links.shape[1], np.random.default_rng(seed)
    planner = JointGains(beliefs) if len(beliefs.score) <= MOST_EXACT else SeparateGains(beliefs, rng)
    step = -(-left // _ROUNDS)
    while left:
        planner.expect(*rounds[-1][:3])
        rounds.append(_filled(*planner.offers(), min(step, left)))
        left -= int(rounds[-1].times.sum())
    return Buys(*map(np.concatenate, zip(*rounds, strict=True)))


def _filled(first: Ints, second: Ints, gain: Floats, share: Floats, budget: int) -> Buys:
    """Buy each pair until its next label would gain no more than any other's."""

    def times_at(level: float) -> Ints:
        more = (np.sqrt(gain / level) - 1) / share.clip(1e-12)
        return np.asarray(np.floor(more.clip(-1, budget)) + 1, np.int64)

    low, high = gain.max() * LEAST, gain.max()
    for _ in range(_HALVINGS):
        level = np.sqrt(low * high)
        low, high = (level, high) if times_at(level).sum() >= budget else (low, level)
    order = np.argsort(-gain, kind="stable")
    times = np.diff(np.cumsum(times_at(low)[order]).clip(max=budget), prepend=0)
    order, times = order[times > 0], times[times > 0]
    return Buys(first[order], second[order], times, gain[order] / (1 + share[order] * (times - 1)))
