"""What one shard's labels say of their items' gaps: first at the scores as they are, then after a step."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdweave.models.pairs.census import Counted
from crowdweave.models.pairs.design import Extras
from crowdweave.models.pairs.question import Gaps
from crowdweave.models.pairs.rows import Rows
from crowdweave.models.pairs.standings import flattened, leans
from crowdweave.numerics.arrays import Bools, Floats, Ints, dot, sum_by
from crowdweave.numerics.keyed import SumsByKey

# The least share of a gap's precision that is left without one label. The variance is a round old.
_LEAST_LEFT = 0.25


class Part(NamedTuple):
    """A shard, as the rounds of the fit read it."""

    rows: Rows
    edges: Ints
    """Its distinct edges, as places among the task's."""
    edge: Ints
    """By item, as are all the rest: a place among those."""
    left: Ints
    right: Ints
    gold: Ints
    tells_spread: Bools
    extras: Floats

    def gaps(self, unknowns: Floats) -> Floats:
        """Give each item's lead of left over right, by scores and controls."""
        gap = unknowns.take(self.left) - unknowns.take(self.right)
        for control, effect in zip(self.extras[:-1], unknowns[-len(self.extras) : -1], strict=True):
            gap += control * effect
        return gap


class Evidence(NamedTuple):
    part: Part
    pull: Floats
    """By label, as is the next: the slope of the log likelihood."""
    firmness: Floats
    """Its curvature."""
    gap: Floats
    """By item, as are all the rest."""
    item_pull: Floats
    item_firmness: Floats
    gap_variance: Floats
    outside_variance: Floats
    """Of the gap, without the item's own labels. Both variances take the candidates to be independent."""

    @property
    def shift(self) -> Floats:
        """Give how far each gap would move without its item's labels."""
        return -self.outside_variance * self.item_pull


class Choosing(NamedTuple):
    """By worker: how they choose, with all that the crowd has in common."""

    slope: Floats
    slope_variance: Floats
    side_bias: Floats
    draw_odds: Floats


class Pulls(NamedTuple):
    """The sums for one Newton step. To damp is to add the doubt about the workers to the firmness."""

    by_edge: SumsByKey
    """The pull, the firmness, the damped firmness, and then that times each extra."""
    pull: Floats
    """By extra, as is the next."""
    firmness: Floats
    damped: Floats
    """Extras by extras."""
    side_within_items: float
    """What no figure by item can hold: the firmness that comes of one item being shown both ways."""
    n_draws: float
    """As expected, and then the variance of that."""
    draws_variance: float


def unheard(shard: Counted, edges: Ints, extras: Extras, tells_spread: Bools, has_prompts: bool) -> Evidence:
    """Ready a shard for the first round. `edges` has the keys of all the task's."""
    task, rows = shard.task, replace(shard.rows, has_prompts=has_prompts)
    by_item = task.left, task.right, task.gold, tells_spread[task.left], extras.of(task)
    part = Part(rows, np.searchsorted(edges, shard.edges), shard.edge, *by_item)
    return Evidence(part, *[np.zeros(task.n_labels)] * 2, *[np.zeros(task.n_items)] * 5)


def heard(before: Evidence, workers: Choosing, unknowns: Floats, is_blurred: bool) -> tuple[Evidence, Pulls]:
    """Hear the labels at these unknowns. If it `is_blurred`, allow for the doubt about each gap."""
    part, n_items = before.part, len(before.gap)
    rows, extras, gap = part.rows, part.extras, part.gaps(unknowns)
    doubt = before.gap_variance * is_blurred
    lead, blur, doubt = (own.take(rows.item) for own in (gap, flattened(1.0, doubt), doubt))
    slope, bias = rows.each(workers.slope), rows.each(workers.side_bias) * rows.shown
    _, expected, variance, draw = leans(slope * blur * lead + bias, rows.each(workers.draw_odds))
    variance = rows.weighted(variance) * blur
    pull, firmness = slope * rows.weighted(rows.lean - expected), slope**2 * variance
    # A label that agreed with the rest raised its worker's slope. Take back what it gains by that.
    damping = rows.each(workers.slope_variance) * variance
    pull -= damping * (lead - doubt * pull / np.maximum(1 - doubt * firmness, _LEAST_LEFT))

    item_pull, item_firmness, damped = (sum_by(rows.item, own, n_items) for own in (pull, firmness, damping))
    damped += item_firmness
    crossed, by_extra = damped * extras, np.einsum("ki,ki,i->k", extras, extras, item_firmness)
    by_edge = [
        sum_by(part.edge, own, len(part.edges)) for own in (item_pull, item_firmness, damped, *crossed)
    ]
    sums = Pulls(
        SumsByKey.of(part.edges, np.transpose(by_edge)),
        np.append(np.einsum("ki,i->k", extras[:-1], item_pull), dot(pull, rows.shown)),
        by_extra,
        np.einsum("ki,li->kl", crossed, extras),
        float(np.einsum("i,i,i->", firmness, rows.shown, rows.shown) - by_extra[-1]),
        float(rows.weighted(draw).sum()),
        dot(rows.weighted(draw), 1 - draw),
    )
    return before._replace(pull=pull, firmness=firmness, gap=gap, item_firmness=item_firmness), sums


def stepped(held: tuple[Evidence, Pulls], step: Floats, precision: Floats) -> Evidence:
    """Move the evidence to the unknowns that the step leads to."""
    part, pull, firmness, gap, _, item_firmness, *_ = held[0]
    rows, moved = part.rows, part.gaps(step)
    pull = pull - firmness * (moved.take(rows.item) + step[-1] * rows.shown)
    outside = 1 / (precision.take(part.left) - item_firmness)
    outside += 1 / (precision.take(part.right) - item_firmness)
    item_pull, variance = sum_by(rows.item, pull, len(gap)), outside / (1 + outside * item_firmness)
    return Evidence(part, pull, firmness, gap + moved, item_pull, item_firmness, variance, outside)


class Quirks(NamedTuple):
    """How the labels on one item err together once it is left out, and how well they pin the scores."""

    excess: float
    n_pairs: float
    """Of labels on one item, by their weight."""
    leverage: float

    @property
    def item_variance(self) -> float:
        """Estimate the variance of an item's own lead."""
        return max(self.excess / (self.n_pairs + 1), 0.0)


def quirks_in(evidence: Evidence) -> Quirks:
    pull, firmness, variance = evidence.item_pull, evidence.item_firmness, evidence.outside_variance
    item, shift, weight = evidence.part.rows.item, evidence.shift, 1 / (1 + firmness * variance) ** 2
    residual = evidence.pull - evidence.firmness * shift.take(item)
    products = dot(weight, (pull - firmness * shift) ** 2) - dot(weight.take(item), residual**2)
    pairs = weight * (firmness**2 - sum_by(item, evidence.firmness**2, len(pull)))
    leverage = dot(firmness * evidence.part.tells_spread, evidence.gap_variance)
    return Quirks(products - dot(pairs, variance), float(pairs.sum()), leverage)


def gaps_in(evidence: Evidence, own_variance: float) -> Gaps:
    rows, firmness, by_label = evidence.part.rows, evidence.item_firmness, evidence.firmness
    noise = firmness + own_variance * (firmness**2 - sum_by(rows.item, by_label**2, len(firmness)))
    squares = evidence.item_pull**2
    if rows.weight is not None:
        squares += sum_by(rows.item, by_label * (1 - rows.weight), len(firmness))
    return Gaps(evidence.gap, firmness, noise, evidence.item_pull, squares)
