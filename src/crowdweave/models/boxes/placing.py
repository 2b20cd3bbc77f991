"""Where each thing is, and how each worker's edges stray. Every length is a share of the box's own size."""

from typing import NamedTuple

import numpy as np

from crowdweave.models.boxes.census import Census
from crowdweave.models.boxes.geometry import sizes
from crowdweave.models.boxes.question import rows_of
from crowdweave.models.boxes.scene import TRUTH, Groups, Scene
from crowdweave.numerics.arrays import Floats, row_sums

TAILS = 4
"""The degrees of freedom of an edge's Student-t noise."""
BLUR_EDGES = 6
"""How many edges' worth of belief there is that a thing is as sharp as any other."""
_USUAL_NOISE = 0.05**2
_PRIOR_BOXES, _PRIOR_GOLD_BOXES = 4, 10
_MOST_BIAS = 0.3
"""Under a half, so that a corrected box keeps an area."""
_STRAY_DENSITY = 0.01
"""Of a stray box's four edges, about a box that has nothing to do with it."""
_MATCH_TAILS = 3
"""Of the gap between two boxes of one thing, whose blur is unknown."""


class Hands(NamedTuple):
    """By worker."""

    bias: Floats
    """For each edge."""
    noise: Floats
    """The squared scale of an edge's error."""

    @classmethod
    def expected(cls, census: Census) -> "Hands":
        return cls(np.zeros((4, census.n_workers)).T, _USUAL_NOISE * np.sqrt(census.reputation.errors))

    def corrected(self, scene: Scene) -> Floats:
        """Take each worker's bias out of their boxes."""
        return scene.boxes.edges - rows_of(self.bias, scene.box_worker) * scene.box_sizes


class Places(NamedTuple):
    """By group, but for the last three."""

    edges: Floats
    doubt: Floats
    """The variance of each edge."""
    blur: Floats
    """A factor on everyone's noise, since some things are hard to outline."""
    closeness: Floats
    """The log of how much likelier the boxes lie as they do for one thing than for as many strays."""
    gap: Floats
    """By box and edge: how far it lies from the thing's."""
    errors: Floats
    """By box and edge: the expected square of that."""
    trust: Floats
    """By box and edge. It is 1 on average, and small for an outlier."""


def closeness(first: Floats, second: Floats, variance: Floats) -> Floats:
    """Give the log of how much likelier two boxes are of one thing than unrelated, row for row."""
    gap = 2 * (first - second) / sizes(first + second)
    distance = row_sums(gap * gap) / (variance * _MATCH_TAILS)
    peak = (1 + 2 / _MATCH_TAILS) / (2 * np.pi * variance) ** 2
    return np.asarray(np.log(peak / _STRAY_DENSITY) - (_MATCH_TAILS / 2 + 2) * np.log1p(distance))


def placed(groups: Groups, hands: Hands, last: Places | None) -> Places:
    """Improve the places by one variational step."""
    of, boxes, noise = groups.of, hands.corrected(groups.scene), hands.noise[groups.scene.box_worker]
    trust, blur = (last.trust, last.blur) if last else (np.ones_like(boxes), np.ones(len(groups.size)))
    weight = trust / noise[:, None]
    total = groups.total(weight)
    edges, doubt = groups.total(weight * boxes) / total, blur[:, None] / total
    pulls, precision = boxes / noise[:, None], groups.total(1 / noise)
    plain = groups.total(pulls)
    # Edges that are averaged apart could cross.
    crossed = np.flatnonzero(~(edges[:, 2:] > edges[:, :2]).all(axis=1))
    edges[crossed] = plain[crossed] / precision[crossed, None]
    own = rows_of(edges, of)
    gap = (boxes - own) / sizes(own)
    errors = gap * gap + rows_of(doubt, of)
    squares = errors / noise[:, None]
    blur = (BLUR_EDGES + groups.total(row_sums(trust * squares))) / (BLUR_EDGES + 4 * groups.size)
    trust = (TAILS + 1) / (TAILS + squares / blur[of][:, None])

    met = np.flatnonzero(groups.size[of] > 1)
    others = precision[of[met]] - 1 / noise[met]
    rest = (rows_of(plain, of[met]) - rows_of(pulls, met)) / others[:, None]
    near = np.zeros(len(of))
    # A box that overlaps the others is no evidence against them, however neat its worker is elsewhere.
    near[met] = closeness(rows_of(boxes, met), rest, noise[met] + 1 / others).clip(0)
    return Places(edges, doubt, blur, groups.total(near) * (1 - 1 / groups.size), gap, errors, trust)


def edge_sums(groups: Groups, places: Places, counts: Floats) -> Floats:
    """Add up by worker the edges' weights and gaps, and the squared errors. Boxes count by `counts`."""
    by_worker, weight = groups.scene.by_worker, places.trust * (counts / places.blur[groups.of])[:, None]
    squares = by_worker(row_sums(weight * places.errors)) / 4
    return np.column_stack([by_worker(weight), by_worker(weight * places.gap), squares])


def hands_from(census: Census, sums: Floats, count: Floats, last: Hands) -> Hands:
    """Draw each worker's bias toward none, and their noise toward the crowd's. `count` is of their boxes."""
    total, gaps, squares = sums[:, :4], sums[:, 4:8], sums[:, 8]
    prior = _PRIOR_BOXES * census.reputation.firmness
    prior[TRUTH] = _PRIOR_GOLD_BOXES
    bias = np.asfortranarray((gaps + total * last.bias) / (total + prior[:, None]))

    expected = Hands.expected(census).noise
    # The crowd's noise comes from a mean of precisions, which a few wild workers hardly move.
    told, precision = count / (count + prior), (count + 1) / (squares / expected + 1)
    expected *= (told.sum() + 1) / ((told * precision).sum() + 1)
    return Hands(bias.clip(-_MOST_BIAS, _MOST_BIAS), (squares + prior * expected) / (count + prior))
