"""The prior on workers: a learned mixture of types, and what a worker's record makes of it.

A worker has three traits: a slope on the gap, a side bias and a tie level. Arrays of them are traits by types
by workers. A reversed worker is held in the mirror: with a positive slope, and with left and right exchanged.
"""

from typing import NamedTuple

import numpy as np

from crowdweave.core.questions import Reputation
from crowdweave.models.pairs.standings import ONE_SIDED, RECORD, RELIABLE, TYPES
from crowdweave.numerics.arrays import Floats

SLOPE, SIDE, TIE = range(3)
LOOKS = np.array([1.0, 1.0, 0.0, 0.0])
"""By type, as is the next: whether the gap matters."""
FACING = np.array([1.0, -1.0, 1.0, 1.0])

# What is assumed of a crowd, and how many workers that counts for.
_USUAL_SHARES, _SHARES_WEIGHT = np.array([0.8, 0.03, 0.12, 0.05]), 5.0
STRANGERS_SLOPE = float((_USUAL_SHARES * FACING * LOOKS).sum())
_USUAL_SPREADS, _SPREADS_WEIGHT = np.array([0.3, 0.3, 1.0]), 4.0
_MEANS_WEIGHT = 1.0
# Any wider, and reliable workers would take in the guessers.
_WIDEST_SLOPES, _LEAST_UNIT = 0.5, 0.3
_ONE_SIDED_SPREAD, _FIXED = 4.0, 1e-4
# From task to task: the chance that a worker's type is drawn anew, and the correlation of their traits.
_CHANGE, _CARRIED = 0.05, 0.8


class Crowd(NamedTuple):
    shares: Floats
    """By type."""
    means: Floats
    """By trait, as is the next."""
    spreads: Floats
    """That of the slope is a share of its mean."""
    usual_tie: float
    """Minus infinity where nobody called a draw."""

    @property
    def unit(self) -> float:
        """A reliable worker's mean slope. It is not 1 where what the others say is too bold or too shy."""
        return float(self.means[SLOPE])


class Prior(NamedTuple):
    types: Floats
    """Types by workers."""
    mean: Floats
    variance: Floats


def usual_crowd(tie_level: float) -> Crowd:
    return Crowd(_USUAL_SHARES, np.array([1.0, 0.0, max(tie_level, -30)]), _USUAL_SPREADS, tie_level)


def prior_of(crowd: Crowd, record: Floats) -> Prior:
    """Give each worker the crowd's prior, moved by their record in other tasks."""
    likelihood, told = record.T[: len(TYPES)], record.T[len(TYPES) :]
    types = crowd.shares[:, None] * np.exp(likelihood - likelihood.max(axis=0))
    types = (1 - _CHANGE) * types / types.sum(axis=0) + _CHANGE * crowd.shares[:, None]
    means, spreads = np.outer(crowd.means, np.ones(len(TYPES))), np.outer(crowd.spreads, np.ones(len(TYPES)))
    means[SLOPE], spreads[SLOPE] = LOOKS, np.maximum(spreads[SLOPE] * LOOKS, _FIXED)
    means[SIDE, ONE_SIDED], spreads[SIDE, ONE_SIDED] = 0, _ONE_SIDED_SPREAD
    if np.isinf(crowd.usual_tie):
        spreads[TIE] = _FIXED
    precision, pull = np.zeros((2, 3, 1, len(record)))
    precision[:TIE, 0], pull[:TIE, 0] = told[::2], told[1::2]
    mean, variance = means[:, :, None], spreads[:, :, None] ** 2
    gain = _CARRIED * variance / (1 + variance * precision)
    mean, variance = mean + gain * (pull - precision * mean), variance * (1 - _CARRIED * gain * precision)
    mean[SLOPE] *= crowd.unit
    variance[SLOPE] *= crowd.unit**2
    mean[SIDE] *= FACING[:, None]
    return Prior(types, mean, variance)


def improve_crowd(crowd: Crowd, prior: Prior, types: Floats, mean: Floats, variance: Floats) -> Crowd:
    """Move the prior toward the workers' posteriors. Each counts as far as their labels have moved them."""
    counts, told = types.sum(axis=1), ((types - crowd.shares[:, None]) ** 2).sum(axis=1)
    # Plain EM would crawl where most workers gave few labels, and so only repeat the prior.
    pace = np.clip(counts[RELIABLE] * (1 - crowd.shares[RELIABLE]) / (told[RELIABLE] + 1), 1, 2)
    target = (counts + _SHARES_WEIGHT * _USUAL_SHARES) / (counts.sum() + _SHARES_WEIGHT)
    shares = crowd.shares * (target / crowd.shares) ** pace
    off = mean[:, RELIABLE] - prior.mean[:, RELIABLE]
    pinned = (types[RELIABLE] * (1 - variance[:, RELIABLE] / prior.variance[:, RELIABLE])).sum(axis=1)
    usual = usual_crowd(crowd.usual_tie).means
    pull = (types[RELIABLE] * off).sum(axis=1) + _MEANS_WEIGHT * (usual - crowd.means)
    means = crowd.means + pull / (pinned + _MEANS_WEIGHT)
    means[SLOPE] = max(means[SLOPE], _LEAST_UNIT)
    off[SLOPE] /= crowd.unit
    squares = (types[RELIABLE] * off**2).sum(axis=1) + _SPREADS_WEIGHT * _USUAL_SPREADS**2
    spreads = np.sqrt(squares / (pinned + _SPREADS_WEIGHT))
    spreads[SLOPE] = min(spreads[SLOPE], _WIDEST_SLOPES)
    return Crowd(shares / shares.sum(), means, spreads, crowd.usual_tie)


def record_from(reputation: Reputation) -> Floats:
    """Turn what tasks of other kinds say of the workers into a record."""
    record, excess = np.zeros((len(reputation.errors), len(RECORD))), np.log(reputation.errors)
    precision = (reputation.firmness - 1) / _USUAL_SPREADS[SLOPE] ** 2
    record[:, RELIABLE] = -excess
    # A slope of 1 is about one unit of log odds of being right.
    record[:, len(TYPES)], record[:, len(TYPES) + 1] = precision, precision * np.clip(1 - excess, 0, 2)
    return record
