"""Each group's class, and how often each worker names the wrong one."""

from typing import NamedTuple

import numpy as np

from crowdweave.models.boxes.census import Census
from crowdweave.models.boxes.scene import TRUTH, Groups, Scene
from crowdweave.numerics.arrays import TIE, Bools, Floats, Ints, sum_by
from crowdweave.numerics.logspace import vote_weight

_MOST_RIVALS = 3
"""However many classes there are, a thing is taken to resemble only a few. So slips often agree."""
_USUAL_SLIPS, _PRIOR_BOXES = 0.1, 8
_TRUTH_SLIPS, _LEAST_WEIGHT = 1e-6, 0.01


class Names(NamedTuple):
    label: Ints
    """By group: the likeliest class."""
    confidence: Floats
    is_right: Floats
    """By box: the chance that its class is the thing's."""


def expected_slips(census: Census, usual: float = _USUAL_SLIPS) -> Floats:
    odds = census.reputation.errors * usual / (1 - usual)
    odds[TRUTH] = _TRUTH_SLIPS
    return np.asarray(odds / (1 + odds))


def likeness(scene: Scene, is_same: Bools, slips: Floats) -> Floats:
    """Give the log of how much likelier two classes agree, or differ, for one thing than for two."""
    rivals = min(scene.n_classes, _MOST_RIVALS)
    slips = slips.clip(max=1 - 1 / rivals)
    return np.asarray(np.log(rivals * np.where(is_same, 1 - slips, slips / max(rivals - 1, 1))))


def named(groups: Groups, slips: Floats) -> Names:
    """Weigh the classes that each group's boxes name. No table of groups by classes is made."""
    scene, n_groups, rivals = groups.scene, len(groups.size), min(groups.scene.n_classes, _MOST_RIVALS)
    if scene.n_classes == 1:
        return Names(np.zeros(n_groups, np.int64), np.ones(n_groups), np.ones(len(groups.of)))
    group, label, choice = groups.choices
    weight = vote_weight(1 - slips, rivals).clip(_LEAST_WEIGHT)
    score, n_named = sum_by(choice, weight[scene.box_worker], len(group)), np.bincount(group)
    top = np.maximum.reduceat(score, np.cumsum(n_named) - n_named)
    odds = np.exp(score - top[group])
    chance = odds / (sum_by(group, odds, n_groups) + (rivals - n_named).clip(0) * np.exp(-top))[group]
    leaders = np.flatnonzero(odds >= 1 - TIE)
    best = leaders[np.diff(group[leaders], prepend=-1) > 0]
    return Names(label[best], chance[best], chance[choice])


def slips_from(census: Census, wrong: Floats, seen: Floats) -> Floats:
    """Give each worker's chance of a slip, from their boxes that are named wrongly and all that count."""
    prior = _PRIOR_BOXES * census.reputation.firmness
    usual = (wrong[:TRUTH].sum() + _PRIOR_BOXES * _USUAL_SLIPS) / (seen[:TRUTH].sum() + _PRIOR_BOXES)
    slips = (wrong + prior * expected_slips(census, usual)) / (seen + prior)
    slips[TRUTH] = _TRUTH_SLIPS
    return np.asarray(slips)
