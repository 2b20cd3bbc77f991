"""One Newton step for the scores, given how each worker chooses. The shards give sums by edge."""

from typing import NamedTuple

import numpy as np

from crowdweave.engine.shards import Shards
from crowdweave.models.pairs.design import Design, gap_matrix, solve
from crowdweave.models.pairs.evidence import Choosing, Evidence, Pulls, heard, quirks_in, stepped
from crowdweave.models.pairs.standings import Judges
from crowdweave.models.pairs.uncertainty import PSEUDO_CANDIDATES
from crowdweave.numerics.arrays import Floats

_EFFECT_SPREAD, _SIDE_SPREAD = 1.0, 1.0
# Where the better candidate never loses, the labels would draw the scores apart without end.
_USUAL_SPREAD, _WIDEST_SPREAD = 1.0, 4.0
# Of the candidates that the labels leave loose, this share counts for the usual spread. On a sparse graph the
# update's own small errors would otherwise decide it.
_ASSUMED_SHARE = 0.04
# The spread creeps on thin data, so a change of a fifth in it counts as a step of one standard error.
_SPREAD_STRIDE = 5.0
_LONGEST_STEP, _SLACK = 2.0, 0.1


class Scores(NamedTuple):
    unknowns: Floats
    """As `Design` orders them."""
    spread: float = _USUAL_SPREAD
    tie_shift: float = 0.0
    """Added to every worker's tie level."""


class Step(NamedTuple):
    """What a step found on its way."""

    stride: float = np.inf
    """Its typical length, in standard errors."""
    prior_variance: float = 0.0
    """Of a gap about which nothing is told."""
    item_variance: float = 0.0
    """Of an item's own lead about its gap."""
    side_within_items: float = 0.0


def first_scores(design: Design) -> Scores:
    return Scores(np.zeros(design.n_unknowns))


def prior_precision(design: Design, spread: float, side_within_items: float = 0.0) -> Floats:
    """Give each unknown the precision that comes from no item as a whole."""
    sizes = design.n_candidates, len(design.extras.units), 1
    precision = np.repeat([spread, _EFFECT_SPREAD, _SIDE_SPREAD], sizes) ** -2.0
    precision[-1] += side_within_items
    return np.asarray(precision)


class Stepper:
    """Steps toward the scores' posterior means, or unless it `is_blurred` toward their mode."""

    def __init__(self, design: Design, n_draws: float) -> None:
        self.design, self.n_draws = design, n_draws
        no_extras = np.zeros((0, len(design.left)))
        self.to_edges = gap_matrix(design.left, design.right, design.n_candidates, no_extras)
        self.from_edges = self.to_edges.T
        self.to_ends = abs(self.from_edges)

    def step(
        self, shards: Shards[Evidence], judges: Judges, scores: Scores, is_blurred: bool
    ) -> tuple[Shards[Evidence], Scores, Step]:
        design, n = self.design, self.design.n_candidates
        bias = judges.side_bias + judges.reliability * scores.unknowns[-1]
        draw_odds = np.exp(judges.tie_level + scores.tie_shift)
        workers = Choosing(judges.reliability, judges.reliability_error**2, bias, draw_odds)
        held = shards.map(heard, workers, scores.unknowns, is_blurred)
        sums: Pulls = held.total(_pulls)
        within = max(sums.side_within_items, 0) * design.extras.tells_side
        step, precision = self._solved(sums, scores, within)
        unknowns = scores.unknowns + step
        unknowns[:n] = design.centred(unknowns[:n])
        quirks = (shards := held.map(stepped, step, precision)).total(quirks_in)
        spread = _spread(design, unknowns[:n], quirks.leverage)
        stride = max(np.sqrt(np.mean(step**2 * precision)), _SPREAD_STRIDE * abs(spread / scores.spread - 1))
        tie_step = float(np.clip((self.n_draws - sums.n_draws) / (sums.draws_variance + 1), -1, 1))
        found = Step(float(stride), 2 * scores.spread**2, quirks.item_variance, within)
        return shards, Scores(unknowns, spread, scores.tie_shift + tie_step), found

    def _solved(self, sums: Pulls, scores: Scores, within: float) -> tuple[Floats, Floats]:
        """Give the step, and each unknown's precision."""
        design, n = self.design, self.design.n_candidates
        by_edge = sums.by_edge.table(len(design.left))
        pull, firmness, damped = np.ascontiguousarray(by_edge[:, :3].T)
        crossed, diagonal = self.from_edges @ by_edge[:, 3:], prior_precision(design, scores.spread, within)
        gradient = np.concatenate([self.from_edges @ pull, sums.pull])
        gradient[-1] *= design.extras.tells_side
        gradient -= prior_precision(design, scores.spread) * scores.unknowns
        precision = diagonal + np.concatenate([self.to_ends @ firmness, sums.firmness])

        def times(column: Floats) -> Floats:
            score, extras = column[:n, 0], column[n:, 0]
            on_scores = self.from_edges @ (damped * (self.to_edges @ score))
            on_scores += np.einsum("ck,k->c", crossed, extras)
            on_extras = np.einsum("ck,c->k", crossed, score) + np.einsum("kl,l->k", sums.damped, extras)
            return np.asarray(np.append(on_scores, on_extras)[:, None] + diagonal[:, None] * column)

        step = solve(times, precision, gradient[:, None], _SLACK)[:, 0]
        return step * (_LONGEST_STEP / np.abs(step).max(initial=_LONGEST_STEP)), precision


def _pulls(held: tuple[Evidence, Pulls]) -> Pulls:
    return held[1]


def _spread(design: Design, score: Floats, leverage: float) -> float:
    """Share the scores' squares among as many candidates as the labels have pinned down (MacKay's update)."""
    counts = design.tells_spread
    free = counts.sum() - np.count_nonzero(np.bincount(design.group[counts]))
    pinned = min(leverage, free)
    assumed = PSEUDO_CANDIDATES + _ASSUMED_SHARE * (free - pinned)
    squares = (score[counts] ** 2).sum() + assumed * _USUAL_SPREAD**2
    return min(float(np.sqrt(squares / (pinned + assumed))), _WIDEST_SPREAD)
