"""How the crowd goes wrong: on which words, and how often together."""

from typing import NamedTuple

import numpy as np

from crowdweave.models.text.ballots import Ballots
from crowdweave.models.text.skill import Skill
from crowdweave.numerics.arrays import Floats, Ints

USUAL_SHARING, USUAL_ECHO, USUAL_SKIPS = 0.1, 0.3, 0.2
USUAL_HABITS: tuple[float, ...] = USUAL_SHARING, USUAL_ECHO, USUAL_SKIPS
"""Those that are the same for every option."""
FEW_VOTES = 4


class Habits(NamedTuple):
    error: Floats | float
    """By option: the share of wrong votes if it is true."""
    odds: Floats | float = 1.0
    """By option: how much commoner its word is as a truth than as a mistake."""
    sharing: float = USUAL_SHARING
    """The correlation between two workers' going wrong in one slot."""
    echo: float = USUAL_ECHO
    """The chance that two wrong votes are the same."""
    skips: float = USUAL_SKIPS
    """The share of mistakes that leave the word out."""


class Counts(NamedTuple):
    """The weighted votes, by option."""

    own: Floats
    others: Floats
    """For the slot's other options."""
    tilt: Floats
    squares: Floats
    """The sum of its workers' squared weights."""

    @classmethod
    def of(cls, ballots: Ballots, skill: Skill, repeats: Ints) -> "Counts":
        """Count the votes. `repeats` is by label, and says how many its worker gave to the item."""
        own = np.maximum(skill.weight @ ballots.shares, 1e-12)
        total, tilt = ballots.by_slot(own)[ballots.slot], (skill.weight * skill.tilt) @ ballots.shares
        # Votes say less as they mount, so past a few only a worker's lead over the others here counts.
        tilt -= ballots.by_slot(tilt)[ballots.slot] / total * (own - FEW_VOTES).clip(0)
        return cls(own, (total - own).clip(0), tilt, (repeats * skill.weight**2) @ ballots.squared_shares)

    @property
    def presence(self) -> Floats:
        """The chance that anyone meant the option."""
        return np.minimum(self.own, 1)
