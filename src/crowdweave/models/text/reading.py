"""A shard of texts, with all that a fit believes of it."""

from typing import NamedTuple

from crowdweave.models.text.ballots import Ballots
from crowdweave.models.text.comparisons import Peers
from crowdweave.models.text.habits import Counts, Habits
from crowdweave.models.text.question import Texts
from crowdweave.models.text.skill import Skill, Slips
from crowdweave.numerics.arrays import Floats, Ints


class Said(NamedTuple):
    """What stays the same throughout a fit."""

    whole: Texts
    texts: Texts
    """The same, less the items that have no label."""
    peers: Peers
    sincere: Floats


class Reading(NamedTuple):
    """The labels in their slots, before a round's vote."""

    said: Said
    ballots: Ballots
    skill: Skill
    habits: Habits
    before: Floats
    """By option: its chance after the last round."""
    words: Ints
    """For each of `Ballots.words`: its place among those of all the shards."""


class Vote(NamedTuple):
    """The outcome of a round."""

    reading: Reading
    counts: Counts
    log_odds: Floats
    """By option, from the votes alone, even where there is gold."""
    chances: Floats
    slips: Slips
