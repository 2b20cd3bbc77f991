"""Which groups are things, and how often each worker misses a thing or draws a stray box."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crowdweave.models.boxes.census import Census, median_of
from crowdweave.models.boxes.question import rows_of
from crowdweave.models.boxes.scene import TRUTH, Groups
from crowdweave.numerics.arrays import Floats, column_sums, row_sums, sum_by
from crowdweave.numerics.logspace import sigmoid, softmax, softplus

LEVELS = np.array([-2.0, 0.5, 3.0])
"""The log odds that the usual worker marks a faint thing, a middling one and a plain one."""
_LEVEL_SHARES = np.array([0.15, 0.25, 0.6])
_TRUE_SHARES = np.array([0.8, 0.95, 0.995])
"""The priors of each level: its share of things, and how many of its things the truth has."""
_PRIOR_THINGS = 10
_PRIOR_TRUE_THINGS = np.array([10, 20, 50])
"""The nearer a share is to 1, the firmer it must be, or one odd gold image would lower every confidence."""
_USUAL_ODDS = 3
"""Of marking a thing, over all levels."""
_KEENNESS_VARIANCE, _KEENNESS_TAILS = 1.5, 4
_STRAY_SHARE = 0.08
"""Of the boxes in a usual label."""
_UNSEEN_SHARE = 0.2
"""The objects that no worker can see, for each that the usual worker misses."""
_PRIOR_STRAYS = 2
_CHEATS = 0.02
"""The prior odds that a worker draws about as many strays as others draw boxes."""
_DECOY_SHARE = 0.1
"""About this share of strays fall on decoys, where they may coincide."""


class Eyes(NamedTuple):
    rate: Floats
    """By level: the things on an image."""
    true_share: Floats
    """By level: how many of them the truth has."""
    keenness: Floats
    """By worker: what they add to the level."""
    strays: Floats
    """By worker: boxes a label that are of nothing. The truth's are the objects that no worker can see."""
    usual_count: float
    """The boxes in a usual label."""

    @classmethod
    def expected(cls, census: Census, usual: float) -> "Eyes":
        errors = census.reputation.errors
        rate = _LEVEL_SHARES * usual * (1 - _STRAY_SHARE) / (_LEVEL_SHARES * sigmoid(LEVELS)).sum()
        strays = _STRAY_SHARE * usual * errors
        strays[TRUTH] = _unseen(rate, 0)
        return cls(rate, _TRUE_SHARES, -np.log(errors), strays, usual)

    @classmethod
    def at_first(cls, census: Census) -> "Eyes":
        """Start from each worker's record on gold, and take for strays all beyond twice the usual count."""
        prior = cls.expected(census, census.usual_count())
        drawn = census.n_compared_boxes / (census.n_compared + 1)
        strays = prior.strays + (drawn - 2 * prior.usual_count).clip(0)
        right, near, extra, missed = census.on_gold
        keenness = prior.keenness + np.log((right + near + _USUAL_ODDS) / (missed + 1) / _USUAL_ODDS)
        return prior._replace(keenness=keenness, strays=(strays + extra) / (1 + census.n_on_gold))

    @property
    def log_odds(self) -> Floats:
        """Workers by levels: of marking a thing."""
        table: Floats = self.keenness[:, None] + LEVELS
        table[TRUTH] = np.log(self.true_share / (1 - self.true_share))
        return table


class Sightings(NamedTuple):
    level: Floats
    """Groups by levels: the chance of being such a thing. What is left is the chance of being strays."""
    unmarked: Floats
    """Items by levels: the expected things that nobody marked."""

    @property
    def is_thing(self) -> Floats:
        return row_sums(self.level).clip(max=1)


def sighted(groups: Groups, eyes: Eyes, closeness: Floats) -> Sightings:
    """Weigh each group as a thing of each level, as a decoy, and as strays that met by chance."""
    scene = groups.scene
    rate = np.append(eyes.rate, _DECOY_SHARE * eyes.usual_count)
    log_odds = np.column_stack([eyes.log_odds, np.log(eyes.strays / eyes.usual_count)])
    unmarked = np.log(rate) - scene.over_labels(softplus(log_odds))
    together = rows_of(unmarked, groups.item) + groups.total(rows_of(log_odds, scene.box_worker))
    apart = groups.total(np.log(eyes.strays)[scene.box_worker])
    chances, _ = softmax(np.vstack([together.T + closeness, apart]).T)
    return Sightings(chances[:, : len(LEVELS)], np.exp(unmarked[:, : len(LEVELS)]))


def sight_sums(groups: Groups, sightings: Sightings) -> tuple[Floats, Floats, Floats, Floats]:
    """Count the things by level, those that each worker was shown and marked, and each worker's strays.

    Only the items on which labels could be compared count.
    """
    scene, is_compared = groups.scene, groups.scene.is_compared[groups.item]
    level = sightings.level * is_compared[:, None]
    things = sum_by(groups.item, level, scene.n_items) + sightings.unmarked * scene.is_compared[:, None]
    strays = scene.by_worker((is_compared * (1 - sightings.is_thing))[groups.of])
    return column_sums(things), scene.over_items(things), scene.by_worker(rows_of(level, groups.of)), strays


def eyes_from(census: Census, sums: Sequence[Floats], last: Eyes) -> Eyes:
    """Learn from the total of `sight_sums`."""
    (things, shown, marked, strays), usual = sums, last.usual_count
    prior = Eyes.expected(census, usual)
    strays = strays / (1 + _DECOY_SHARE / (1 + last.strays / usual))  # The rest were on decoys.

    prior_images = _PRIOR_THINGS / prior.rate.sum()
    rate = (things + prior_images * prior.rate) / (census.n_compared_items + prior_images)
    true_share = (marked[TRUTH] + _PRIOR_TRUE_THINGS * prior.true_share) / (shown[TRUTH] + _PRIOR_TRUE_THINGS)
    keenness = _keenness(census, marked, shown, last)
    prior.strays[TRUTH] = _unseen(rate, median_of(keenness, census.n_labels))
    return Eyes(rate, true_share, keenness, _strays(census, strays, prior.strays, usual), usual)


def _unseen(rate: Floats, keenness: float) -> float:
    return _UNSEEN_SHARE * float((rate * sigmoid(-LEVELS - keenness)).sum())


def _keenness(census: Census, marked: Floats, shown: Floats, last: Eyes) -> Floats:
    """Take a Newton step. The prior has heavy tails, so those who mark nothing do not move the scale."""
    chance, apart = sigmoid(last.log_odds), last.keenness + np.log(census.reputation.errors)
    spread = _KEENNESS_TAILS * _KEENNESS_VARIANCE / census.reputation.firmness
    hold = (_KEENNESS_TAILS + 1) / (spread + apart**2)
    slope = row_sums(marked - shown * chance) - hold * apart
    step = slope / (row_sums(shown * chance * (1 - chance)) + hold)
    return np.asarray(last.keenness + step.clip(-1, 1))


def _strays(census: Census, seen: Floats, honest: Floats, usual: float) -> Floats:
    """Give the posterior mean under two gamma priors: an honest worker's, and a wide one for a cheat.

    Their means are not learned. With few labels an item they would drift up, and swallow lone things.
    """
    from scipy.special import gammaln

    seen, n_labels, reputation = seen[:, None], census.n_compared[:, None], census.reputation
    shape = np.column_stack([_PRIOR_STRAYS * reputation.firmness, np.ones(census.n_workers)])
    rate = shape / np.column_stack([honest, np.full(census.n_workers, usual)])
    fit = gammaln(shape + seen) - gammaln(shape) + shape * np.log(rate)
    fit -= (shape + seen) * np.log(rate + n_labels)
    fit[:, 1] += np.log(_CHEATS * reputation.errors)
    return row_sums(softmax(fit)[0] * (shape + seen) / (rate + n_labels))
