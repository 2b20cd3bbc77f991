"""The figures that are stated for workers: what was measured, with the crowd's shared error carried."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import Columns
from crowdweave.numerics.arrays import Floats, ratio
from crowdweave.numerics.intervals import Z
from crowdweave.quality.accuracy import Skill, skill_from
from crowdweave.quality.assessment import Assessment
from crowdweave.quality.pairs import comparisons
from crowdweave.quality.shift import Shift


class _Blend(NamedTuple):
    """By worker."""

    skill: Skill
    """With the likeliest shift taken out. Its interval holds luck alone."""
    trust: Floats
    """The weight of agreement, where gold's is 1."""
    exposure: Floats
    """The share of the figure that rests on agreement."""
    lever: Floats
    """How far a shift of 1 lowers the figure."""


def stated_skill(measured: Assessment, shift: Shift) -> Skill:
    """Each worker's likeliest accuracy. The interval adds the doubt about the shift to their own luck."""
    (accuracy, low, high, seen), _, exposure, lever = _blend(measured, shift)
    high = np.maximum(high, (high / measured.clarity).clip(max=1))
    centre, own = accuracy - lever * (shift.median - shift.likeliest), Z * shift.own_error * exposure
    ends = lever * (shift.median - shift.low), lever * (shift.median - shift.high)
    below = np.sqrt((accuracy - low) ** 2 + np.minimum(*ends) ** 2 + own**2)
    above = np.sqrt((high - accuracy) ** 2 + np.maximum(*ends) ** 2 + own**2)
    return Skill(
        accuracy, (centre - below).clip(measured.worst, accuracy), (centre + above).clip(accuracy, 1), seen
    )


def stated_comparisons(measured: Assessment, shift: Shift) -> Columns:
    """The gaps between the stated accuracies. The doubt about the shift is left out, since it is common."""
    blend = _blend(measured, shift)
    return comparisons(measured.graded, blend.skill, blend.trust)


def _blend(measured: Assessment, shift: Shift) -> _Blend:
    """The more that agreement may mislead, the more a worker's own gold counts beside it."""
    skill, chance = measured.skill, measured.chance
    trust, exposure, agreed = np.ones(len(skill.seen)), measured.exposure, skill.accuracy
    if measured.totals is not None:
        gold, others = measured.totals
        alone = skill_from(others)
        luck, agreed = ((alone.high - alone.low) / (2 * Z)) ** 2, np.nan_to_num(alone.accuracy)
        trust = np.where((gold.possible > 0) & (luck > 0), luck / (luck + shift.own_error**2), 1)
        exposure = ratio(trust * others.possible, gold.possible + trust * others.possible, empty=0)
        skill = skill_from(gold.plus(others, trust))._replace(seen=skill.seen)
    lever = exposure * (agreed - chance)
    accuracy, low, high = ((figure - lever * shift.likeliest).clip(measured.worst, 1) for figure in skill[:3])
    return _Blend(Skill(accuracy, low, high, skill.seen), trust, exposure, lever)
