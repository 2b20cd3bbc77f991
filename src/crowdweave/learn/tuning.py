"""Choose penalties by cross-validation. Folds are split by item, so no item's labels lie on both sides."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

from crowdweave.core.watching import step
from crowdweave.engine.run import Run
from crowdweave.learn.examples import Examples
from crowdweave.learn.linear import Linear
from crowdweave.learn.methods import Method, Penalties
from crowdweave.learn.problem import inner
from crowdweave.numerics.arrays import Floats, Ints, folds_of

FEWEST_ITEMS = 10
"""Below this, cross-validation tells nothing."""
ROUGH = 3e-3
"""The tolerance of a fit that is only compared."""

_ENOUGH_HELD_OUT = 2000
# With this much gold, it has as much say as all the other items together.
_EVEN_GOLD = 50
_FACTOR = 3.0
_MOST_MOVES = 8
_LEAST_GAIN = 1e-3
_BLEND_PRIOR = 10.0


class Folds:
    """The held-out items of each fold, and how well scores for them meet the answers."""

    def __init__(self, examples: Examples, run: Run, every_item: bool = False) -> None:
        self.examples, self.run = examples, run
        luck = np.random.default_rng(run.seed).permutation(examples.n_items)
        # Dealt in order of class, each fold gets its share of each.
        order = np.lexsort((luck, examples.answers.argmax(axis=1), examples.labels.has_gold))
        self.held: list[Ints] = [np.flatnonzero(fold) for fold in folds_of(order)]
        if not every_item and not examples.labels.has_gold.any():
            self.held = self.held[: -(-_ENOUGH_HELD_OUT // len(self.held[0]))]
        self.items = np.concatenate(self.held)
        self.targets = examples.loss.targets(examples.answers[self.items])
        self.weights: dict[str, Sequence[Floats | None]] = {}
        """Each method's latest, by fold. The next method starts from them."""

    @cached_property
    def training(self) -> list[Examples]:
        everything = np.arange(self.examples.n_items)
        return [self.examples.only(np.delete(everything, held)) for held in self.held]

    @cached_property
    def say(self) -> Floats:
        """Each held-out item's weight. They sum to 1."""
        is_gold = self.examples.labels.has_gold[self.items]
        weights = np.where(is_gold, max(np.count_nonzero(~is_gold) / _EVEN_GOLD, 1), 1.0)
        return np.asarray(weights / weights.sum())

    def loss(self, scores: Floats) -> float:
        return inner(self.say, self.examples.loss.values(scores, self.targets))

    def scorer(self, method: Method) -> Callable[[Penalties], Floats]:
        """From penalties to the out-of-fold scores of `items`."""
        starts = [*self.weights.values()][-1] if self.weights else [None] * len(self.held)
        learners = self.run.map(lambda job: method.learner(*job), [*zip(self.training, starts, strict=True)])
        features = [self.examples.features[held] for held in self.held]

        def scores(penalties: Penalties) -> Floats:
            models = self.run.map(lambda one: Linear(one.fit(penalties, ROUGH).weights), learners)
            self.weights[method.name] = [model.weights for model in models]
            return np.concatenate([model.scores(own) for model, own in zip(models, features, strict=True)])

        return scores


def first_guess(method: Method, examples: Examples) -> Penalties:
    return method.like(examples.size / 12, examples)


@step("Trying settings on held-out items")
def tune(folds: Folds, method: Method, start: Penalties, free: Sequence[str]) -> tuple[Penalties, Floats]:
    """Walk downhill along each free penalty in turn. Returns the best, and its out-of-fold scores."""
    scorer = folds.scorer(method)
    seen: dict[tuple[float, ...], tuple[float, Floats]] = {}

    def at(place: tuple[float, ...]) -> Penalties:
        return start._replace(**{n: getattr(start, n) * _FACTOR**k for n, k in zip(free, place, strict=True)})

    def loss_at(place: tuple[float, ...]) -> float:
        if place not in seen:
            folds.run.progress(f"Choosing penalties ({method.name})", len(seen), _MOST_MOVES * 2 * len(free))
            scores = scorer(at(place))
            seen[place] = folds.loss(scores), scores
        return seen[place][0]

    best: tuple[float, ...] = (0,) * len(free)
    before = None
    loss_at(best)
    while best != before:
        before = best
        for axis in range(len(free)):
            for move in (1, -1):
                while abs(best[axis] + move) <= _MOST_MOVES:
                    place = (*best[:axis], best[axis] + move, *best[axis + 1 :])
                    if not loss_at(place) < loss_at(best) * (1 - _LEAST_GAIN):
                        break
                    best = place
    # The walk's steps are long, so the lowest point may lie between its end and the lower neighbour.
    end = best
    for axis in range(len(free)):
        beside = [(*end[:axis], end[axis] + move, *end[axis + 1 :]) for move in (1, -1)]
        lower = min((own for own in beside if own in seen), key=loss_at)
        place = (*best[:axis], (end[axis] + lower[axis]) / 2, *best[axis + 1 :])
        if loss_at(place) < loss_at(best) * (1 - _LEAST_GAIN):
            best = place
    return at(best), seen[best][1]


def blend(folds: Folds, members: Sequence[Floats]) -> Floats:
    """The weights, none below zero, with which the members' out-of-fold scores best add up."""
    loss, stack = folds.examples.loss, np.stack(members)
    start = np.eye(len(members))[0]
    unit = folds.loss(stack[0]) or 1.0

    def objective(weights: Floats) -> tuple[float, Floats]:
        scores = np.einsum("m,mik->ik", weights, stack)
        slope = np.einsum("mik,ik->m", stack, folds.say[:, None] * (loss.mean(scores) - folds.targets))
        # As if a few more items had spoken for the first member alone.
        away, strength = weights - start, _BLEND_PRIOR * inner(folds.say, folds.say)
        return folds.loss(scores) / unit + strength / 2 * inner(away, away), slope / unit + strength * away

    bounds = [(0, None)] * len(members)
    return np.asarray(minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x)
