"""Learn the workers and the things in turn, for boxes that are already grouped."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import Ending
from crowdweave.engine.shards import Shards
from crowdweave.models.boxes.census import Census
from crowdweave.models.boxes.naming import Names, expected_slips, named, slips_from
from crowdweave.models.boxes.placing import Hands, Places, edge_sums, hands_from, placed
from crowdweave.models.boxes.scene import Groups
from crowdweave.models.boxes.sighting import Eyes, Sightings, eyes_from, sight_sums, sighted
from crowdweave.numerics.arrays import Floats

_TOLERANCE = 1e-3
"""Of the mean change in the groups' chances and blur."""
_UNSETTLED = "The model of boxes had not converged after {} iterations. Its confidences may be a little off."


class Crowd(NamedTuple):
    """All that is believed of the workers."""

    eyes: Eyes
    hands: Hands
    slips: Floats
    """By worker: the chance of naming the wrong class."""

    @classmethod
    def at_first(cls, census: Census) -> "Crowd":
        return cls(Eyes.at_first(census), Hands.expected(census), expected_slips(census))


class Beliefs(NamedTuple):
    """All that is believed of a shard's groups."""

    groups: Groups
    places: Places
    sightings: Sightings
    names: Names
    change: Floats = np.zeros(3)
    """How far the last iteration moved the groups' chances to be things, their classes' and their blur."""


class _Sums(NamedTuple):
    things: Floats
    shown: Floats
    marked: Floats
    strays: Floats
    edges: Floats
    misnamed: Floats
    counted: Floats
    change: Floats
    n_groups: int


def learned(
    groups: Shards[Groups], census: Census, crowd: Crowd, most_iterations: int
) -> tuple[Crowd, Shards[Beliefs], Ending]:
    """Iterate until the beliefs settle. The steps raise no one objective, so `run_em` cannot stop them."""
    beliefs = groups.map(_believed, crowd)
    sums = beliefs.total(_summed)
    for iteration in range(1, most_iterations + 1):
        crowd = Crowd(
            eyes_from(census, sums[:4], crowd.eyes),
            hands_from(census, sums.edges, sums.counted, crowd.hands),
            slips_from(census, sums.misnamed, sums.counted),
        )
        beliefs = beliefs.map(_revised, crowd)
        sums = beliefs.total(_summed)
        groups.run.progress("boxes", iteration, most_iterations)
        if sums.change.max() <= _TOLERANCE * sums.n_groups:
            return crowd, beliefs, Ending("converged", iteration)
    warning = _UNSETTLED.format(most_iterations)
    return crowd, beliefs, Ending("out of iterations", most_iterations, warning=warning)


def _believed(groups: Groups, crowd: Crowd, last: Places | None = None) -> Beliefs:
    places = placed(groups, crowd.hands, last)
    return Beliefs(groups, places, sighted(groups, crowd.eyes, places.closeness), named(groups, crowd.slips))


def _revised(last: Beliefs, crowd: Crowd) -> Beliefs:
    new = _believed(last.groups, crowd, last.places)
    changes = (
        new.sightings.is_thing - last.sightings.is_thing,
        new.names.confidence - last.names.confidence,
        np.log(new.places.blur / last.places.blur),
    )
    return new._replace(change=np.abs(changes).sum(axis=1))


def _summed(beliefs: Beliefs) -> _Sums:
    groups, places, sightings, names, change = beliefs
    # A box that is alone in its group tells nothing of its edges or its class.
    counts = (sightings.is_thing * (groups.size > 1))[groups.of]
    misnamed, counted = map(groups.scene.by_worker, (counts * (1 - names.is_right), counts))
    edges = edge_sums(groups, places, counts)
    return _Sums(*sight_sums(groups, sightings), edges, misnamed, counted, change, len(groups.size))
