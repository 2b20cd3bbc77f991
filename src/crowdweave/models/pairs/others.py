"""What everyone else says of the item that a worker labelled.

A worker is judged against this, not the fitted gap, or on thin data a label would vouch for its author.
"""

from typing import NamedTuple

import numpy as np

from crowdweave.core.votes import NO_GOLD
from crowdweave.models.pairs.census import Census
from crowdweave.models.pairs.evidence import Evidence
from crowdweave.models.pairs.rows import LEAN
from crowdweave.models.pairs.standings import flattened
from crowdweave.models.pairs.workers import Looking, looking
from crowdweave.numerics.arrays import Floats, dot, sum_by

# A reliable worker's log odds of matching gold: the limits, the usual value, and its weight in labels.
_GOLD_LEADS, _USUAL_ON_GOLD, _PSEUDO_GOLD = (1.0, 3.0), 0.8, 10.0
# By how many items gold must side against the crowd to turn it round: 4 to 1 each, against 1000 to 1.
ITEMS_TO_TURN = 5.0
# A lead lies within this many standard deviations of what the others could have told.
_BOLDEST = 5.0


class Leads(NamedTuple):
    """What the others' word on an item rests on, besides their labels."""

    own_variance: float
    """Of an item's own lead."""
    prior_variance: float
    of_gold: float


def against_others(evidence: Evidence, leads: Leads, traits: Floats) -> Looking:
    """Hold each label against the log odds of left that other items, and others on its item, give."""
    rows, gold, own_variance = evidence.part.rows, evidence.part.gold, leads.own_variance
    shift, precision = evidence.shift, 1 / (evidence.outside_variance + own_variance)
    pull = (evidence.item_pull + precision * shift).take(rows.item) - rows.over_repeats(evidence.pull)
    variance = 1 / (
        (evidence.item_firmness + precision).take(rows.item) - rows.over_repeats(evidence.firmness)
    )
    beyond, blur = pull * variance, flattened(1.0, variance)
    # Where the others tell nothing, what is left is rounding, and on thousands of labels that would add up.
    reach = _BOLDEST * np.sqrt(np.maximum(leads.prior_variance + own_variance - variance, 0))
    lead = blur * np.minimum(np.maximum(evidence.gap.take(rows.item) + beyond, -reach), reach)
    if (has_gold := gold != NO_GOLD).any():
        places = np.flatnonzero(has_gold[rows.item])
        lead[places] = 2 * LEAN[gold[rows.item[places]]] * leads.of_gold
    if not own_variance:
        return looking(rows, lead, traits, np.zeros(len(rows.per_worker)))
    own = blur * (beyond - shift.take(rows.item)) * (own_variance * precision).take(rows.item)
    return looking(rows, lead, traits, rows.by_worker(own**2))


def lead_of_gold(census: Census, trust: Floats) -> float:
    """Gold stands in place of what others say. It leads by as much as trusted workers follow it."""
    right = dot(trust, census.with_gold) + _PSEUDO_GOLD * _USUAL_ON_GOLD
    wrong = dot(trust, census.against_gold) + _PSEUDO_GOLD * (1 - _USUAL_ON_GOLD)
    return float(np.clip(np.log(right / wrong), *_GOLD_LEADS))


def votes_on_gold(evidence: Evidence, reliability: Floats) -> tuple[float, float]:
    """Count the gold items on which the vote sides against gold, less the others; and then both together."""
    rows, gold = evidence.part.rows, evidence.part.gold
    votes = sum_by(rows.item, rows.lean * rows.each(reliability), len(gold))[gold != NO_GOLD]
    sides = np.sign(votes * LEAN[gold[gold != NO_GOLD]])
    return -sides.sum(), np.abs(sides).sum()


def is_turned_round(n_against: float, n_led: float) -> bool:
    """Whether `votes_on_gold` show that most of the crowd is reversed."""
    return bool(n_against >= max(ITEMS_TO_TURN, 2 * np.sqrt(n_led)))
