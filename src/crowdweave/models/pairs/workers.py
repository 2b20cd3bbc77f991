"""Each worker's type and traits, from their labels and what the others said. Arrays are as in `crowd`."""

from typing import NamedTuple

import numpy as np

from crowdweave.models.pairs.census import Census
from crowdweave.models.pairs.crowd import FACING, LOOKS, SIDE, SLOPE, TIE, Crowd, Prior
from crowdweave.models.pairs.rows import Rows
from crowdweave.models.pairs.standings import (
    GUESSING,
    ONE_SIDED,
    RELIABLE,
    REVERSED,
    leans,
)
from crowdweave.numerics.arrays import Floats

_LONGEST_STEP = 1.5
_MIRROR = [REVERSED, RELIABLE, GUESSING, ONE_SIDED]
# In log odds.
_CLEARLY = 1.0


class Beliefs(NamedTuple):
    """The posterior of each worker's type, and of their traits under each type."""

    types: Floats
    mean: Floats
    variance: Floats
    likelihood: Floats
    """Types by workers: the log chance of the worker's labels."""


class _Expansion(NamedTuple):
    """The sum of the labels' log normalisers to second order, about some traits."""

    value: Floats
    slope: Floats
    curvature: Floats


class Looking(NamedTuple):
    """By worker: sums over their labels, taking them to look at the candidates. They add across shards."""

    value: Floats
    """With the next two, an `_Expansion`."""
    slope: Floats
    curvature: Floats
    agreement: Floats
    """Of the labels' leans with their leads."""
    own_squares: Floats
    """Of the part of each lead that is its item's own."""


def first_beliefs(prior: Prior) -> Beliefs:
    return Beliefs(prior.types, prior.mean, prior.variance, np.zeros_like(prior.types))


def looking_traits(beliefs: Beliefs) -> Floats:
    """The normaliser is the same in the mirror, so one pass at these serves reliable and reversed alike."""
    is_reversed = beliefs.types[REVERSED] > beliefs.types[RELIABLE]
    return np.where(is_reversed, beliefs.mean[:, REVERSED], beliefs.mean[:, RELIABLE])


def improve_beliefs(census: Census, sums: Looking, prior: Prior, beliefs: Beliefs) -> Beliefs:
    """Take a Newton step under each type, and weigh the types by Laplace's approximation.

    The sums were taken at the `looking_traits`.
    """
    seeing = looking_traits(beliefs), sums.value, sums.slope, sums.curvature
    blind = beliefs.mean[:, GUESSING:], *_blind(census, beliefs.mean[:, GUESSING:])
    about, value, slope, curvature = (
        np.concatenate([np.stack([one, one], axis=-2), other], axis=-2)
        for one, other in zip(seeing, blind, strict=True)
    )
    agreement = np.outer(FACING * LOOKS, sums.agreement)
    said = np.stack([agreement, np.outer(FACING, census.leftward), np.tile(census.draws, (len(FACING), 1))])
    gradient = said - slope - (about - prior.mean) / prior.variance
    curvature[range(3), range(3)] += 1 / prior.variance
    covariance, determinant = _inverse(curvature)
    step = np.einsum("ij...,j...->i...", covariance, gradient)
    step -= covariance[SLOPE] / covariance[SLOPE, SLOPE] * np.minimum(about[SLOPE] + step[SLOPE], 0)
    step *= _LONGEST_STEP / np.maximum(np.abs(step).max(axis=0), _LONGEST_STEP)
    gained = (step * (gradient - np.einsum("ij...,j...->i...", curvature, step) / 2)).sum(axis=0)
    # Far from where it was taken, the expansion promises more than a step gains.
    gained /= 1 + (step[:TIE] ** 2).sum(axis=0)
    at_start = (said * about - (about - prior.mean) ** 2 / prior.variance / 2).sum(axis=0) - value
    likelihood = at_start + gained - np.log(determinant * prior.variance.prod(axis=0)) / 2
    likelihood -= likelihood.max(axis=0)
    types = prior.types * np.exp(likelihood)
    return Beliefs(types / types.sum(axis=0), about + step, covariance[range(3), range(3)], likelihood)


def looking(rows: Rows, leads: Floats, traits: Floats, own_squares: Floats) -> Looking:
    """Sum up the labels against these log odds of left."""
    lead = rows.each(traits[SLOPE]) * leads + rows.each(traits[SIDE]) * rows.shown
    normaliser, expected, variance, draw = leans(lead, rows.each(np.exp(traits[TIE])))
    total, shown = rows.by_worker, rows.shown
    by_lead, by_side, spread = expected * leads, expected * shown, variance * leads
    slope = np.array([total(by_lead), total(by_side), total(draw)])
    lead_side, lead_tie, side_tie = total(spread * shown), -total(by_lead * draw), -total(by_side * draw)
    curvature = [
        [total(spread * leads), lead_side, lead_tie],
        [lead_side, total(variance * shown**2), side_tie],
        [lead_tie, side_tie, slope[TIE] - total(draw**2)],
    ]
    return Looking(
        total(np.log(normaliser)), slope, np.array(curvature), total(rows.lean * leads), own_squares
    )


def _blind(census: Census, traits: Floats) -> _Expansion:
    """For a worker who does not look there are only two sorts of label: with a known side, and without."""
    sided, rest, zero = census.sided, census.size - census.sided, np.zeros_like(traits[SLOPE])
    normaliser, expected, variance, draw = leans(traits[SIDE], odds := np.exp(traits[TIE]))
    rest_draw = odds / (2 + odds)
    slope = np.array([zero, sided * expected, sided * draw + rest * rest_draw])
    side_tie, tie_tie = -slope[SIDE] * draw, slope[TIE] - sided * draw**2 - rest * rest_draw**2
    curvature = np.array([[zero, zero, zero], [zero, sided * variance, side_tie], [zero, side_tie, tie_tie]])
    return _Expansion(sided * np.log(normaliser) + rest * np.log(2 + odds), slope, curvature)


def _inverse(matrices: Floats) -> tuple[Floats, Floats]:
    """Invert symmetric 3 by 3 matrices, and give their determinants. LAPACK takes ten times as long."""
    (a, b, c), (_, d, e), (_, _, f) = matrices
    ab, ac, bc = c * e - b * f, b * e - c * d, b * c - a * e
    cofactors = np.array([[d * f - e * e, ab, ac], [ab, a * f - c * c, bc], [ac, bc, a * d - b * b]])
    determinant = a * cofactors[0, 0] + b * ab + c * ac
    return cofactors / determinant, determinant


def is_upside_down(beliefs: Beliefs, prior: Prior) -> bool:
    """Whether the prior clearly prefers the mirror image, which fits the labels just as well."""
    likelihood = np.exp(beliefs.likelihood)
    upright, turned = ((prior.types * own).sum(axis=0) for own in (likelihood, likelihood[_MIRROR]))
    return bool(np.log(turned / upright).sum() > _CLEARLY)


def mirrored(beliefs: Beliefs, prior: Prior) -> Beliefs:
    """Exchange reliable and reversed, as when every score changes its sign."""
    likelihood, mean = beliefs.likelihood[_MIRROR], beliefs.mean[:, _MIRROR]
    mean[SIDE, :GUESSING] *= -1
    types = prior.types * np.exp(likelihood)
    return Beliefs(types / types.sum(axis=0), mean, beliefs.variance[:, _MIRROR], likelihood)


def record_of(beliefs: Beliefs, prior: Prior, crowd: Crowd) -> Floats:
    """Divide the prior out of each worker's posterior, under the type that their labels fit best."""
    workers, best = np.arange(beliefs.types.shape[1]), beliefs.likelihood.argmax(axis=0)
    facing = beliefs.likelihood[:GUESSING].argmax(axis=0)
    precision = np.maximum(1 / beliefs.variance - 1 / prior.variance, 0)
    pull = precision * beliefs.mean + (beliefs.mean - prior.mean) / prior.variance
    slope = precision[SLOPE, facing, workers] * crowd.unit**2, pull[SLOPE, facing, workers] * crowd.unit
    side = precision[SIDE, best, workers], pull[SIDE, best, workers] * FACING[best]
    return np.column_stack([*beliefs.likelihood, *slope, *side])
