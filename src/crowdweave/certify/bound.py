"""The most wrong answers that the reviews so far leave plausible. docs/models/audit.md has the proof.

Each total of wrong answers is a hypothesis, and each random review is a bet against it that would be fair if
it were true. A fair game seldom makes anyone rich, so a total is ruled out once its wealth is large.
"""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crowdweave.numerics.arrays import Floats


@dataclass(frozen=True)
class Trail:
    """The answers that have left the pool, in order."""

    pool: int
    """How many it held at first."""
    wrong: Floats
    """1 for an answer that was wrong or may be, and 0 for one that was right."""
    bet: Floats
    """The share of the wealth that was staked, below 1. It is 0 unless the answer was drawn at random."""

    @cached_property
    def _draws(self) -> tuple[Floats, ...]:
        (at,) = self.bet.nonzero()
        bet, wrong = self.bet[at], self.wrong[at]
        return bet, wrong * np.log1p(-bet), np.cumsum(self.wrong)[at] - wrong, self.pool - at * 1.0

    def log_wealth(self, total: float) -> Floats:
        """Follow the wealth from its start through each draw, if the pool began with `total` wrong."""
        bet, lost, wrong_before, left = self._draws
        chance = ((total - wrong_before) / left).clip(0, 1)
        return np.append(0.0, np.cumsum(lost - np.log1p(-bet * chance)))

    def most_wrong(self, confidence: float) -> int:
        """Find the largest total that has not been ruled out. Wealth rises with the total."""
        totals, enough = range(int(self.wrong.sum()) + self.pool - len(self.wrong) + 1), needed(confidence)
        return bisect_left(totals, True, key=lambda total: self.log_wealth(total).max() >= enough) - 1


def needed(confidence: float) -> float:
    """Give the log wealth that rules a total out."""
    return float(-np.log1p(-confidence))
