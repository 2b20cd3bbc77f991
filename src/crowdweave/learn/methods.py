"""The ways from labels to a model. A learner is set up once, and each fit starts where the last one ended."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowdweave.core.votes import Ratings, Votes
from crowdweave.engine.run import Progress, ignore_progress
from crowdweave.learn.design import Design, personal_design, shared_design
from crowdweave.learn.examples import Examples
from crowdweave.learn.latent import fit_latent_classes
from crowdweave.learn.linear import Deviations, Linear
from crowdweave.learn.problem import Problem, inner
from crowdweave.learn.solvers import EXACT, solve
from crowdweave.numerics.arrays import Floats, Ints, shares

_EM_STEP_TOLERANCE = 1e-2


class Penalties(NamedTuple):
    penalty: float
    """On the size of the model's weights: the paper's eta."""
    worker_penalty: float | None = None
    """On each worker's distance from them: the paper's lam."""


class Targets(NamedTuple):
    """What one model is taught, for each item."""

    answers: Floats
    counts: Floats


def soft_answers(examples: Examples, seed: int) -> Targets:
    return Targets(examples.answers, np.ones(examples.n_items))


def majority(examples: Examples, seed: int) -> Targets:
    """Teach the majority's class, with ties falling at random as in the paper, or the median number."""
    labels, table = examples.labels, examples.digest.table
    if isinstance(labels, Ratings):
        answers = np.where(labels.has_gold, labels.gold, table[:, 1])[:, None]
    else:
        luck = np.random.default_rng(seed).random(examples.answers.shape)
        answers = labels.with_gold_fixed(_certain((table + luck).argmax(axis=1), labels.n_classes))
    return Targets(answers, np.ones(examples.n_items))


def _certain(classes: Ints, n_classes: int) -> Floats:
    return np.asarray(classes[:, None] == np.arange(n_classes), float)


def all_in_one(examples: Examples, seed: int) -> Targets:
    """Every label as an example of its own. An item's labels share a row, which leaves the optimum alone."""
    per_item, table = examples.digest
    answers = np.nan_to_num(table[:, :1]) if isinstance(examples.labels, Ratings) else shares(table)
    return Targets(answers, per_item.astype(float))


TARGETS: dict[str, Callable[[Examples, int], Targets]] = {
    "answers": soft_answers,
    "majority": majority,
    "all-in-one": all_in_one,
}
METHODS = *TARGETS, "personal", "latent-class"


@dataclass(frozen=True)
class Method:
    name: str
    solver: str = "auto"
    seed: int = 0

    def learner(self, examples: Examples, start: Floats | None = None) -> "Learner":
        """`start` has a like model's weights. From zero, more classes take more steps."""
        kind = {"personal": _Personal, "latent-class": _LatentClass}.get(self.name, _Shared)
        learner = kind(self, examples)
        if start is not None:
            learner.weights = learner.design.turned(start)
        return learner

    def like(self, penalty: float, examples: Examples) -> Penalties:
        """Penalties about as strong as this one is where each item counts once.

        An item's labels repeat each other, so they count as fewer examples than they are.
        """
        scaled = penalty * max(examples.n_labels / examples.n_items, 1) ** 0.5
        if self.name == "personal":
            return Penalties(scaled, scaled)
        return Penalties(scaled if self.name == "all-in-one" else penalty)


class Learner(ABC):
    design: Design

    def __init__(self, method: Method, examples: Examples) -> None:
        self.method, self.examples, self.loss = method, examples, examples.loss
        self.weights: Floats | None = None

    @abstractmethod
    def fit(
        self, penalties: Penalties, tol: float = EXACT, progress: Progress = ignore_progress
    ) -> Linear: ...

    def _solve(self, problem: Problem, tol: float, progress: Progress) -> Linear:
        self.weights = solve(problem, self.method.solver, self.weights, tol, progress).weights
        return Linear(problem.design.unturned(problem.base(self.weights)))


class _Shared(Learner):
    def __init__(self, method: Method, examples: Examples) -> None:
        super().__init__(method, examples)
        self.design = shared_design(examples.features)

    def fit(self, penalties: Penalties, tol: float = EXACT, progress: Progress = ignore_progress) -> Linear:
        targets = TARGETS[self.method.name](self.examples, self.method.seed)
        return self._solve(self._problem(targets, penalties), tol, progress)

    def _problem(self, targets: Targets, penalties: Penalties) -> Problem:
        wanted = self.loss.targets(targets.answers)
        return Problem(self.design, self.loss, wanted, targets.counts[:, None], penalties.penalty)


class _LatentClass(_Shared):
    def fit(self, penalties: Penalties, tol: float = EXACT, progress: Progress = ignore_progress) -> Linear:
        def refit(answers: Floats) -> tuple[Linear, Floats, float]:
            problem = self._problem(Targets(answers, np.ones(len(answers))), penalties)
            model = self._solve(problem, _EM_STEP_TOLERANCE, ignore_progress)
            log_prior = -penalties.penalty / 2 * inner(model.weights, model.weights)
            return model, self.loss.answers(model.scores(self.examples.features)), log_prior

        assert isinstance(self.examples.labels, Votes)
        return fit_latent_classes(self.examples.labels, refit, tol, progress)


class _Personal(Learner):
    def __init__(self, method: Method, examples: Examples) -> None:
        super().__init__(method, examples)
        labels = examples.labels
        order = np.argsort(labels.worker, kind="stable")
        self.design = personal_design(examples.features, labels.item[order], labels.worker[order])
        if isinstance(labels, Ratings):
            self.targets = labels.value[order, None]
        else:
            self.targets = self.loss.targets(_certain(labels.label[order], labels.n_classes))

    def fit(self, penalties: Penalties, tol: float = EXACT, progress: Progress = ignore_progress) -> Linear:
        assert penalties.worker_penalty is not None
        design, counts = self.design, np.ones((len(self.targets), 1))
        problem = Problem(
            design, self.loss, self.targets, counts, penalties.worker_penalty, penalties.penalty
        )
        base = self._solve(problem, tol, progress)
        assert self.weights is not None
        values = design.unturned(problem.deviations(self.weights))
        return Linear(base.weights, Deviations(design.worker, design.feature, values))
