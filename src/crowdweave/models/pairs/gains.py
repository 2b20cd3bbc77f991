"""What a comparison would gain toward the order of the candidates.

Two candidates whose gap will be known with variance v end in the wrong order with a chance that grows as
sqrt(v), times the density at 0 of today's belief in that gap. A comparison's gain is what it takes from the
sum of those chances.
"""

from typing import NamedTuple

import numpy as np

from crowdweave.models.pairs.standings import Standings, chances, flattened
from crowdweave.numerics.arrays import Floats, Ints, sum_by

LEAST = 1e-30


class Prompts(NamedTuple):
    own: Ints | None
    """Each candidate's, if there are several and each candidate, like an answer, has one."""
    are_several: bool


class Beliefs:
    """What the fit says of each candidate. A pool is the candidates that can be compared with one another."""

    def __init__(self, standings: Standings, prompts: Prompts, top: int | None) -> None:
        self.standings, self.score, self.top = standings, standings.score, top
        uncertainty = standings.uncertainty
        self.pool = np.zeros(len(self.score), np.int64) if prompts.own is None else prompts.own
        self.root = uncertainty.root[:, :-1]  # The last column scales all the scores, and changes no order.
        self.variance = (self.root**2).sum(axis=1) + 1e-12
        self.has_new_prompts = prompts.own is None and prompts.are_several
        self.quirk = standings.item_spread**2 + 2 * uncertainty.prompt_spread**2
        sizes = np.bincount(self.pool)
        place = np.cumsum(sizes) - sizes + np.minimum(top or 0, sizes - 1)
        self.bar = self.score[np.lexsort((-self.score, self.pool))[place]][self.pool]
        """The score to beat for a place at the top."""

    def links(self) -> Ints:
        """Pair the best known of each further group with candidates of its pool's largest."""
        group = self.standings.group
        order = np.lexsort((self.variance, group, self.pool))
        leaders = order[np.diff(group[order], prepend=-1) != 0]
        start = np.searchsorted(self.pool[order], self.pool[leaders])
        is_further, size = leaders != order[start], np.bincount(group)[group[order[start]]]
        return np.stack([leaders, order[start + np.arange(len(leaders)) % size]])[:, is_further]

    def told(self, first: Ints, second: Ints) -> Floats:
        """Give the precision that one label by a usual worker adds to each gap, were there no quirks."""
        usual = self.standings.stranger
        slope = max(abs(usual.reliability[0]), 0.1)
        gap = flattened(self.score[first] - self.score[second], self.variance[first] + self.variance[second])
        wins, _, losses = chances(slope * gap, usual.tie_level[0])
        return np.asarray(slope**2 * (wins + losses - (wins - losses) ** 2) / 4 + 1e-12)

    def matters(self, score: Floats, variance: Floats, bar: Floats) -> Floats | float:
        """Give the chance that a mistake at this score touches the top."""
        from scipy.special import ndtr

        return 1.0 if self.top is None else ndtr((score - bar) / np.sqrt(variance))


class JointGains:
    """Plans with the whole covariance, so it sees what a comparison tells of other candidates."""

    def __init__(self, beliefs: Beliefs) -> None:
        self.beliefs, score, group = beliefs, beliefs.score, beliefs.standings.group
        n, own = len(score), beliefs.variance
        # Nothing is known of how one group stands to another.
        covariance = beliefs.root @ beliefs.root.T + (group[:, None] == group) * beliefs.standings.spread**2
        self.precision = np.linalg.inv(covariance + 1e-9 * np.eye(n))
        self.is_pair = (beliefs.pool[:, None] == beliefs.pool) & ~np.eye(n, dtype=bool)
        tied_variance = 1 / (1 / own[:, None] + 1 / own)
        tied_score = tied_variance * ((score / own)[:, None] + score / own)
        self.stake = _density(score[:, None] - score, _apart(covariance)) * self.is_pair
        self.stake *= beliefs.matters(tied_score, tied_variance + np.median(own), beliefs.bar)
        self.told, self.seen = beliefs.told(*np.indices((n, n))), np.zeros((n, n))
        edges = beliefs.standings.information.design
        self.seen[edges.left, edges.right] = edges.n_labels
        self.seen += self.seen.T

    def _worth(self, times: Floats) -> Floats:
        """Give the precision that more labels add. Those on one item share its quirks, and so add less."""
        if self.beliefs.has_new_prompts:
            return times * self.told / (1 + self.told * self.beliefs.quirk)
        before, after = self.seen * self.told, (self.seen + times) * self.told
        return after / (1 + after * self.beliefs.quirk) - before / (1 + before * self.beliefs.quirk)

    def expect(self, first: Ints, second: Ints, times: Ints) -> None:
        more = np.zeros_like(self.seen)
        np.add.at(more, (first, second), times)
        self.precision += _laplacian(self._worth(more + more.T))
        self.seen += more + more.T

    def offers(self) -> tuple[Ints, Ints, Floats, Floats]:
        """Offer pairs that share no candidate, each with its gain, and its precision over the gap's."""
        covariance = np.linalg.inv(self.precision)
        apart, told = _apart(covariance), self._worth(np.ones(1))
        gain = _apart(covariance @ _laplacian(self.stake / np.sqrt(apart)) @ covariance) / (1 / told + apart)
        # Fewer digits keep the last bits of a matrix product from choosing among equals.
        gain = np.where(self.is_pair, gain + LEAST, 0).astype(np.float32)
        is_free, pairs = np.ones(len(gain), bool), []
        for one in np.argsort(-gain.max(axis=1), kind="stable"):
            other = (gain[one] * is_free).argmax()
            if is_free[one] and is_free[other] and self.is_pair[one, other]:
                is_free[[one, other]] = False
                pairs.append((one, other))
        first, second = np.transpose(pairs)
        return first, second, gain[first, second].astype(float), (told * apart)[first, second]


class SeparateGains:
    """Plans with each candidate's own variance, so that cost follows the number of candidates."""

    def __init__(self, beliefs: Beliefs, rng: np.random.Generator) -> None:
        self.beliefs, self.rng, self.variance = beliefs, rng, beliefs.variance.copy()
        score, pool, sizes = beliefs.score, beliefs.pool, np.bincount(beliefs.pool)
        spread = (sum_by(pool, score**2 + self.variance, len(sizes)) / sizes)[pool]
        self.stake = (sizes[pool] - 1) * _density(score, spread + self.variance)
        self.stake *= beliefs.matters(score, self.variance, beliefs.bar)

    def _told(self, first: Ints, second: Ints) -> Floats:
        return 1 / (1 / self.beliefs.told(first, second) + self.beliefs.quirk)

    def expect(self, first: Ints, second: Ints, times: Ints) -> None:
        noise, n = 1 / (times * self._told(first, second)), len(self.variance)
        ends = (first, second), (second, first)
        added = sum(sum_by(own, 1 / (noise + self.variance[other]), n) for own, other in ends)
        self.variance = 1 / (1 / self.variance + added)

    def offers(self) -> tuple[Ints, Ints, Floats, Floats]:
        """Pair the neighbours in one draw of the scores, among those whose need is alike."""
        beliefs, variance = self.beliefs, self.variance
        need = variance**2 * self.stake / np.sqrt(variance + variance.mean()) + LEAST
        drawn = beliefs.score + self.rng.normal(0, np.sqrt(beliefs.variance))
        is_needy = need >= np.partition(need, -2)[-2] / 4
        order = np.lexsort((np.where(is_needy, drawn, -drawn), is_needy, beliefs.pool))[::-1]
        pool = beliefs.pool[order]
        place = np.arange(len(order)) - np.searchsorted(-pool, -pool)
        starts = np.flatnonzero((place[:-1] % 2 == 0) & (pool[:-1] == pool[1:]))
        first, second = order[starts], order[starts + 1]
        told, apart = self._told(first, second), variance[first] + variance[second]
        return first, second, (need[first] + need[second]) / (1 / told + apart), told * apart


def _apart(covariance: Floats) -> Floats:
    """Give the variance of each difference."""
    own = np.diag(covariance)
    return np.asarray((own[:, None] + own - 2 * covariance).clip(LEAST))


def _laplacian(weights: Floats) -> Floats:
    return np.asarray(np.diag(weights.sum(axis=1)) - weights)


def _density(mean: Floats, variance: Floats) -> Floats:
    """Give the normal density at 0, but for a constant factor."""
    return np.asarray(np.exp(-(mean**2) / (2 * variance)) / np.sqrt(variance))
