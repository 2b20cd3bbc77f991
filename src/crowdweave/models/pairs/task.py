"""One task's fit in progress: a round improves the scores, then judges the workers by them."""

from collections.abc import Callable

import numpy as np

from crowdweave.engine.run import Run
from crowdweave.engine.shards import split
from crowdweave.models.pairs.census import Edges, by_edge, census_of, counted
from crowdweave.models.pairs.crowd import (
    SIDE,
    STRANGERS_SLOPE,
    Prior,
    improve_crowd,
    prior_of,
    record_from,
    usual_crowd,
)
from crowdweave.models.pairs.design import design_of
from crowdweave.models.pairs.evidence import unheard
from crowdweave.models.pairs.judges import (
    alike,
    judges_of,
    on_gaps,
    stranger_among,
    unit_variance,
    without_unseen_sides,
)
from crowdweave.models.pairs.noise import Noise
from crowdweave.models.pairs.others import (
    ITEMS_TO_TURN,
    Leads,
    against_others,
    is_turned_round,
    lead_of_gold,
    votes_on_gold,
)
from crowdweave.models.pairs.question import BOTH_BAD, TIE, Comparisons
from crowdweave.models.pairs.scores import Step, Stepper, first_scores, prior_precision
from crowdweave.models.pairs.standings import RECORD, RELIABLE, Judges, Standings
from crowdweave.models.pairs.uncertainty import Information
from crowdweave.models.pairs.workers import (
    first_beliefs,
    improve_beliefs,
    is_upside_down,
    looking_traits,
    mirrored,
    record_of,
)
from crowdweave.numerics.arrays import Floats, ratio

# A worker's share of "both bad" starts from the crowd's, which counts as this many of their draws.
_PSEUDO_DRAWS = 4.0
# A board that keeps turning round, or on which no worker has this reliability, has nothing to judge them by.
_MOST_TURNS, _LEAST_SLOPE = 2, 0.5
_FIRST_ITEM_VARIANCE, _EARLY_ROUNDS = 0.25, 3


class TaskState:
    record: Floats

    def __init__(self, task: Comparisons, run: Run) -> None:
        """It reads the labels only through their shards."""
        shards = split(task, run).map(counted)
        census, edges = shards.total(census_of), Edges.of(shards.total(by_edge), task.n_candidates)
        self.task, self.census, self.results = task, census, edges.results(task.n_candidates)
        self.design = design = design_of(task, census, edges)
        self.shards = shards.map(unheard, edges.key, design.extras, design.tells_spread, census.has_prompts)
        self.record = np.zeros((task.n_workers, len(RECORD)))
        self.past = self.record + (0 if task.past is None else task.past)
        if task.reputation is not None:
            self.past += record_from(task.reputation)
        draws, size = census.draws.sum(), census.size.sum()
        self.crowd = usual_crowd(np.log(2 * draws / (size - draws + 0.5)) if draws else -np.inf)
        self.beliefs = self.on_gaps = first_beliefs(prior_of(self.crowd, self.past))
        self.stepper, self.scores, self.step = Stepper(design, draws), first_scores(design), Step()
        self.rounds, self.turns = 0, 0
        self.judges, self.weighs_workers = judges_of(self.on_gaps), task.models_workers
        if not task.models_workers:
            self.judges = alike(self.judges)
        elif census.n_gold and is_turned_round(*self.shards.total(votes_on_gold, self.judges.reliability)):
            self.judges = self.judges._replace(reliability=-self.judges.reliability)

    def improve(self, other_tasks: Floats) -> None:
        """Make one round, given what the job's other tasks tell of the workers."""
        self.rounds += 1
        if self.weighs_workers and self.rounds > 1:
            self._judge_workers(self.past + other_tasks)
        is_blurred = self.task.models_workers and self.rounds > 1
        self.shards, self.scores, self.step = self.stepper.step(
            self.shards, self.judges, self.scores, is_blurred
        )

    def _judge_workers(self, record: Floats) -> None:
        census, prior = self.census, prior_of(self.crowd, record)
        # Until reversed workers are known, they may hide how much the rest agree on an item.
        least = _FIRST_ITEM_VARIANCE * (self.rounds <= _EARLY_ROUNDS)
        of_gold = lead_of_gold(census, self.beliefs.types[RELIABLE]) / self.crowd.unit
        leads = Leads(max(self.step.item_variance, least), self.step.prior_variance, of_gold)
        sums = self.shards.total(against_others, leads, looking_traits(self.beliefs))
        self.beliefs = improve_beliefs(census, sums, prior, self.beliefs)
        usual = usual_crowd(self.crowd.usual_tie)
        if census.n_gold < ITEMS_TO_TURN and is_upside_down(self.beliefs, prior_of(usual, record)):
            self.turns, self.crowd = self.turns + 1, self.crowd._replace(shares=usual.shares)
            self.scores, prior = (
                self.scores._replace(unknowns=-self.scores.unknowns),
                prior_of(self.crowd, record),
            )
            self.beliefs = mirrored(self.beliefs, prior)
        self.record = record_of(self.beliefs, prior, self.crowd)
        self.on_gaps = on_gaps(self.beliefs, ratio(sums.own_squares, census.size, empty=0), self.crowd)
        self.judges = self._apart_from_crowd(judges_of(self.on_gaps))
        self.crowd = improve_crowd(self.crowd, prior, *self.beliefs[:3])
        self.crowd.means[SIDE] *= self.design.extras.tells_side
        # Level candidates make every worker look like a guesser. Then the plain fit says more.
        if self.turns > _MOST_TURNS or (np.abs(self.judges.reliability) < _LEAST_SLOPE).all():
            self._fall_back(prior_of(usual, record))

    def _fall_back(self, prior: Prior) -> None:
        """Count each worker by their record elsewhere, and strangers alike."""
        slope = judges_of(first_beliefs(prior)).reliability / STRANGERS_SLOPE
        self.judges = alike(self.judges)._replace(reliability=slope)
        self.weighs_workers, self.record = False, np.zeros_like(self.record)
        self.scores = first_scores(self.design)._replace(tie_shift=self.scores.tie_shift)

    def _apart_from_crowd(self, judges: Judges) -> Judges:
        """Leave the common side bias and tie level to the scores' step, or both steps would correct them."""
        slope, sided, size = judges.reliability, self.census.sided, self.census.size
        common = (sided * slope * judges.side_bias).sum() / ((sided * slope**2).sum() + 1)
        drift = (size * (judges.tie_level - self.judges.tie_level)).sum() / max(size.sum(), 1)
        return judges._replace(
            side_bias=judges.side_bias - slope * common, tie_level=judges.tie_level - drift
        )

    def standings(self, noise: Callable[[], Noise], run: Run) -> Standings:
        design, n, size, workers = self.design, self.design.n_candidates, self.census.size, self._workers()
        prior = prior_precision(design, self.scores.spread, self.step.side_within_items)
        unit = unit_variance(self.on_gaps, size) if self.weighs_workers else 0.0
        return Standings(
            score=self.scores.unknowns[:n],
            group=design.group,
            effects=self.scores.unknowns[n:-1] / design.extras.units,
            results=self.results,
            item_spread=float(np.sqrt(self.step.item_variance)),
            spread=self.scores.spread,
            workers=workers,
            stranger=stranger_among(workers, size),
            record=self.record,
            weighs_workers=self.weighs_workers,
            census=self.census,
            information=Information(design, noise, prior, unit, run),
        )

    def _workers(self) -> Judges:
        judges, census = self.judges, self.census
        ties, both_bad = census.said[:, TIE], census.said[:, BOTH_BAD]
        usual = both_bad.sum() / max(ties.sum() + both_bad.sum(), 1)
        return judges._replace(
            side_bias=(judges.side_bias + judges.reliability * self.scores.unknowns[-1]) * (census.sided > 0),
            tie_level=judges.tie_level + (self.scores.tie_shift if census.draws.any() else -np.inf),
            both_bad=(both_bad + _PSEUDO_DRAWS * usual) / (ties + both_bad + _PSEUDO_DRAWS),
            types=without_unseen_sides(judges.types, census.sided),
        )
