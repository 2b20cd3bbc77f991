"""MACE (Hovy et al. 2013): a worker either knows the answer, or guesses by a habit of their own."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import TaskFit
from crowdweave.core.votes import Votes
from crowdweave.engine.em import Steps, Stopping
from crowdweave.engine.run import Run
from crowdweave.engine.shards import Shards, split
from crowdweave.models.base import TaskByTask
from crowdweave.models.shared import coins, confusion, restarts
from crowdweave.models.shared.coins import Agreement, Ballots, Coins
from crowdweave.models.shared.start import starting_weights
from crowdweave.numerics import dirichlet
from crowdweave.numerics.arrays import Floats, ratio
from crowdweave.numerics.logspace import sigmoid, softplus

# A start that is sure of a worker would take many iterations to change its mind.
_STARTING_COMPETENCE = 0.05, 0.95
# Most iterations only polish a fit, long after it is plain which start will win.
_SLACK = 100


@dataclass(frozen=True, kw_only=True)
class MACE(TaskByTask):
    """Settings of MACE: a competence and a habit of guessing for each worker, from `restarts` starts.

    Competence is Beta(`prior_knowing`, `prior_guessing`) beforehand, and a habit has `prior_habit` for each
    class. Without `variational` the fit is plain EM, and the priors are counts added for smoothing.
    """

    name = "mace"
    method = "MACE (Hovy et al., 2013)"
    works = (
        "Hovy, D., Berg-Kirkpatrick, T., Vaswani, A. and Hovy, E. (2013). Learning whom to trust with MACE. "
        "NAACL-HLT, 1120-1130.",
    )

    max_iter: int = 500
    tol: float = 1e-6
    restarts: int = 10
    prior_knowing: float = 0.5
    prior_guessing: float = 0.5
    prior_habit: float = 10.0
    variational: bool = True

    def fit_task(self, votes: Votes, run: Run) -> TaskFit[Floats]:
        return fit_with_guesses(self, votes, run)[0]


def fit_with_guesses(model: MACE, votes: Votes, run: Run) -> tuple[TaskFit[Floats], Floats]:
    """The fit, and for each pair the expected number of such labels that were guesses."""
    shards, outline = split(votes, run), confusion.outline_of(votes)
    steps, ballots = _Steps(model, outline, confusion.labels_by_pair(shards)), shards.map(coins.ballots_of)
    starts = _starting_votes(shards, outline, model.restarts)
    stopping = Stopping("MACE", model.max_iter, model.tol, votes.n_labels)
    fitted, ending = restarts.best_of(steps, partial(steps.start, ballots), starts, ballots, stopping, _SLACK)
    probabilities = ballots.gather(coins.probabilities_of, fitted.coins)
    return TaskFit(probabilities, fitted.competence, ending), fitted.guesses


def _starting_votes(shards: Shards[Votes], outline: Votes, count: int) -> list[Floats | None]:
    """The workers' weights in each start: the usual ones, then those scaled at random.

    Scaling keeps a weight's sign, so no start leaves the side that the gold has picked.
    """
    usual, prints = starting_weights(shards, outline.n_classes), restarts.fingerprints_of(shards, outline)
    base = np.log(outline.n_classes + 1) if usual is None else usual
    seeds = restarts.seeds_of(shards.run.seed, count - 1)
    return [usual, *(base * restarts.exponential_draws(seed, prints.workers) ** 2 for seed in seeds)]


class _Parameters(NamedTuple):
    coins: Coins
    knew: Floats
    """By pair: the chance that a right label was known, not guessed."""
    guesses: Floats
    competence: Floats
    log_prior: float


class _Steps(Steps[Ballots, _Parameters]):
    def __init__(self, model: MACE, outline: Votes, given: Floats) -> None:
        self.model, self.outline, self.given = model, outline, given
        self.seen = confusion.per_worker(outline, given)
        self.part = dirichlet.variational if model.variational else dirichlet.smoothed
        self.whole = self.part(self.seen, model.prior_knowing + model.prior_guessing)

    def start(self, shards: Shards[Ballots], weights: Floats | None) -> _Parameters:
        right = confusion.per_worker(self.outline, shards.total(coins.starting_agreement, weights).right)
        chance = 1 / self.outline.n_classes
        competence = ((ratio(right, self.seen, chance) - chance) / (1 - chance)).clip(*_STARTING_COMPETENCE)
        return self._maximise(self.given * competence[self.outline.pairs.worker])

    def expect(self, shard: Ballots, parameters: _Parameters) -> Agreement:
        return coins.expected_agreement(shard, parameters.coins)

    def update(self, statistics: Agreement, parameters: _Parameters) -> _Parameters:
        return self._maximise(statistics.right * parameters.knew)

    def log_prior(self, parameters: _Parameters) -> float:
        return parameters.log_prior

    def _maximise(self, known_by_pair: Floats) -> _Parameters:
        model, n_classes, worker = self.model, self.outline.n_classes, self.outline.pairs.worker
        part, whole = self.part, self.whole
        guesses = (self.given - known_by_pair).clip(0)
        guessed = confusion.per_worker(self.outline, guesses)
        known, imagined = (self.seen - guessed).clip(0), model.prior_knowing + model.prior_guessing
        knows, tries = part(known, model.prior_knowing), part(guessed, model.prior_guessing)
        habit, habits = part(guesses, model.prior_habit), part(guessed, n_classes * model.prior_habit)
        log_guess = (tries.logs - whole.logs - habits.logs)[worker] + habit.logs
        log_odds = (knows.logs - whole.logs)[worker] - log_guess
        priors = knows.objective + tries.objective - whole.objective + habit.objective - habits.objective
        priors += float((self.given * log_guess).sum())
        fitted = Coins(softplus(log_odds), np.full(n_classes, -np.log(n_classes)))
        competence = (known + model.prior_knowing) / (self.seen + imagined)
        return _Parameters(fitted, sigmoid(log_odds), guesses, competence, priors)
