"""From examples to a linear model: by one method, or by the blend of them that predicts best."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdweave.core.votes import Ratings, Votes
from crowdweave.core.watching import step
from crowdweave.engine.run import Run
from crowdweave.learn.examples import Examples
from crowdweave.learn.linear import Linear
from crowdweave.learn.methods import METHODS, Method, Penalties
from crowdweave.learn.sharpening import fit_sharpening
from crowdweave.learn.tuning import FEWEST_ITEMS, Folds, blend, first_guess, tune

_BLEND_TOLERANCE = 1e-5
_LEAST_SHARE = 0.05


class Settings(NamedTuple):
    """What the caller asked for. A penalty of None is to be chosen."""

    model: str
    penalty: float | None
    worker_penalty: float | None
    solver: str


class Trained(NamedTuple):
    model: Linear
    penalties: Penalties
    blend: dict[str, float]
    """The weight of each method's scores."""


@step("Training")
def fit_linear(examples: Examples, settings: Settings, run: Run) -> Trained:
    if not isinstance(examples.labels, Ratings):
        return _fit(examples, settings, run)
    examples, centre = centred(examples)
    trained = _fit(examples, settings, run)
    weights = trained.model.weights.copy()
    weights[-1] += centre
    return trained._replace(model=replace(trained.model, weights=weights))


def centred(examples: Examples) -> tuple[Examples, float]:
    """Numbers about their mean, toward which the intercept's penalty then pulls."""
    ratings, centre = examples.labels, float(examples.answers.mean())
    assert isinstance(ratings, Ratings)
    ratings = replace(ratings, value=ratings.value - centre, gold=ratings.gold - centre)
    digest = (own := examples.digested) and own._replace(table=own.table - centre)
    return Examples(examples.features, ratings, examples.answers - centre, digest), centre


def _fit(examples: Examples, settings: Settings, run: Run) -> Trained:
    can_tune = examples.n_items >= FEWEST_ITEMS
    if settings.model == "auto" and can_tune:
        return _fit_blend(examples, settings, run)
    method = Method("answers" if settings.model == "auto" else settings.model, settings.solver, run.seed)
    penalties, free = _start(method, first_guess(method, examples), settings)
    if free and can_tune:
        # Every solver has the same optimum, so the quickest chooses.
        penalties, _ = tune(Folds(examples, run), replace(method, solver="auto"), penalties, free)
    model = method.learner(examples).fit(penalties, progress=run.progress)
    return Trained(model, penalties, {method.name: 1.0})


def _start(method: Method, guess: Penalties, settings: Settings) -> tuple[Penalties, list[str]]:
    """The penalties to start from, and the names of those that may move."""
    names = Penalties._fields if method.name == "personal" else ("penalty",)
    given = {name: float(getattr(settings, name)) for name in names if getattr(settings, name) is not None}
    return guess._replace(**given), [name for name in names if name not in given]


def _fit_blend(examples: Examples, settings: Settings, run: Run) -> Trained:
    """The soft answers' penalty is tuned, and sets the others'. A sum of linear models is a linear model."""
    names = [name for name in METHODS if name != "latent-class" or not isinstance(examples.labels, Ratings)]
    first, *others = methods = [Method(name, settings.solver, run.seed) for name in names]
    folds = Folds(examples, run)
    best, scores = tune(folds, first, *_start(first, first_guess(first, examples), settings))
    penalties, members = [best], [scores]
    for done, method in enumerate(others):
        run.progress("Comparing methods", done, len(others))
        penalties.append(
            _start(method, method.like(best.penalty, examples), settings._replace(penalty=None))[0]
        )
        with step(f"Trying method {done + 2} of {len(methods)} on held-out items"):
            members.append(folds.scorer(method)(penalties[-1]))
    weights = blend(folds, members)
    # A member with little weight is not worth a fit of its own.
    kept = [k for k, weight in enumerate(weights) if k == 0 or weight >= _LEAST_SHARE * weights.sum()]
    weights = blend(folds, [members[k] for k in kept])
    total = np.zeros((examples.features.shape[1] + 1, examples.loss.width))
    if isinstance(examples.labels, Votes):
        scores = np.einsum("m,mik->ik", weights, [members[k] for k in kept])
        sharpening = fit_sharpening(scores, examples.answers[folds.items], folds.say).halfway
        weights, total[-1] = weights * sharpening.factor, sharpening.offset
    used = {k: float(weight) for k, weight in zip(kept, weights, strict=True) if weight}
    for k, weight in used.items():
        learner = methods[k].learner(examples, folds.weights[names[k]][0])
        model = learner.fit(penalties[k], _BLEND_TOLERANCE, run.progress)
        total += weight * model.weights
    return Trained(Linear(total), best, {names[k]: weight for k, weight in used.items()})
