"""What a fit to comparisons finds: the candidates' scores, and how each worker chooses."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crowdweave.core.caching import cached
from crowdweave.models.pairs.census import Census, Edges, by_edge, census_of, counted
from crowdweave.models.pairs.question import Comparisons
from crowdweave.models.pairs.uncertainty import Information, Uncertainty
from crowdweave.numerics.arrays import Floats, Ints

TYPES = "reliable", "reversed", "guessing", "one-sided"
RELIABLE, REVERSED, GUESSING, ONE_SIDED = range(len(TYPES))
RECORD = (*TYPES, "slope precision", "slope pull", "side precision", "side pull")
"""The columns of a worker's record: each type's log likelihood, and what is known of two traits."""


class Judges(NamedTuple):
    """How each of a task's workers chooses. Errors are standard errors.

    With z = reliability * gap + shown * side_bias, left : draw : right is e^(z/2) : e^tie_level : e^(-z/2).
    """

    reliability: Floats
    """1 for the task's average reliable worker, 0 for one who does not look, and negative if reversed."""
    reliability_error: Floats
    side_bias: Floats
    """The log odds of choosing what is shown on the left, between equals."""
    side_bias_error: Floats
    tie_level: Floats
    """Minus infinity where the task has no draws. A draw is a tie or "both bad"."""
    both_bad: Floats
    """The share of the worker's draws that are "both bad"."""
    types: Floats
    """Workers by `TYPES`: probabilities."""


@dataclass(frozen=True, eq=False)
class Standings:
    """One task's fit, less what is by item."""

    score: Floats
    """By candidate, as is `group`: log odds for a reliable worker, centred on 0 in each group."""
    group: Ints
    """Candidates that a chain of comparisons joins share a number. The largest group is 0."""
    effects: Floats
    """The log odds that one unit of each control adds."""
    results: Ints
    """Candidates by wins, losses, ties and "both bad"."""
    item_spread: float
    """The standard deviation of an item's own lead about its gap."""
    spread: float
    """The standard deviation of the scores' prior."""
    workers: Judges
    stranger: Judges
    """One row, for a worker who has not been seen."""
    record: Floats
    """Workers by `RECORD`: what this task alone tells. Records add, and may be scaled down for age."""
    weighs_workers: bool
    """Whether their labels here decide how they count. They do not if none of them seems to look."""
    census: Census
    information: Information
    """It is as large as the edges, so a cluster's blocks hold None."""

    @cached
    def uncertainty(self) -> Uncertainty:
        """The errors of the scores and effects. They are worked out when first asked for."""
        return self.information.uncertainty(self.score)


def recounted(standings: Standings, task: Comparisons) -> Standings:
    """Count in the labels that are themselves gold, which the fit did not see."""
    full, n = census_of(shard := counted(task)), task.n_candidates
    census = standings.census._replace(said=full.said, n_placed=full.n_placed)
    return replace(standings, census=census, results=Edges.of(by_edge(shard), n).results(n))


def chances(lead: Floats, tie_level: Floats | float) -> tuple[Floats, Floats, Floats]:
    """Give the chances of left, a draw and right, where `lead` is the log odds of left against right."""
    left, right, draw = *_odds(lead), np.exp(tie_level)
    scale = 1 / (left + right + draw)
    return left * scale, draw * scale, right * scale


def leans(lead: Floats, draw_odds: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Give the normaliser of `chances`, the mean and variance of the lean, and the chance of a draw.

    `draw_odds` is e to the tie level. Every pass over the labels comes through here, so it works in place.
    """
    expected, total = _odds(lead)
    variance = expected + total
    expected -= total
    np.add(variance, draw_odds, out=total)
    half = 0.5 / total
    expected *= half
    variance *= half
    variance *= 0.5
    variance -= expected**2
    return total, expected, variance, draw_odds / total


def _odds(lead: Floats) -> tuple[Floats, Floats]:
    left = np.exp(lead.clip(-60, 60) / 2)
    return left, 1 / left


def flattened(lead: Floats | float, variance: Floats | float) -> Floats:
    """Give the log odds of the mean chance, where the log odds are normal about `lead`."""
    return np.asarray(lead / np.sqrt(1 + np.pi / 8 * variance))
