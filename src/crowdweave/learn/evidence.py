"""Features as evidence about each item, from a model that never saw the item's own labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.excerpts import taken
from crowdweave.core.fit import Estimates, HeldOut
from crowdweave.core.votes import Ratings, Votes
from crowdweave.engine.run import Run
from crowdweave.learn.best_model import centred
from crowdweave.learn.design import Matrix
from crowdweave.learn.digest import Digest
from crowdweave.learn.examples import Examples, labels_on
from crowdweave.learn.methods import Method
from crowdweave.learn.sharpening import fit_sharpening
from crowdweave.learn.tuning import ROUGH, Folds, first_guess, tune
from crowdweave.numerics.arrays import Bools, Floats, Ints, ratio, shares
from crowdweave.numerics.intervals import Z

# A rival class is this many times likelier than the label; a rating is this many deviations away.
_CLEARLY = 3.0
_LEAST_KEPT = 0.2


class FeatureRows(NamedTuple):
    """The features of some of a task's items."""

    features: Matrix
    has_row: Bools
    """By item: whether it is one of them."""
    is_known: Bools
    """Which of them have labels or gold."""
    run: Run
    is_shrunk: bool
    """Whether the model drew its estimates toward their mean."""
    blind: HeldOut | None
    """The estimates with their own gold hidden, where the fit has a score on gold but held none out."""
    digests: Sequence[Digest]
    """Of each question's labels, for all the items."""

    @property
    def items(self) -> Ints:
        return np.flatnonzero(self.has_row)


class Weighed(NamedTuple):
    """By item."""

    answers: Any
    part: Floats
    """The features' part: the factor on each class's probability, or their share of a number."""
    doubted: Bools
    """Labelled once, and the features speak against that label."""


def out_of_fold(examples: Examples, others: Matrix, run: Run) -> tuple[Floats, Floats]:
    """The scores of the examples, each from the folds without it, and those of other items."""
    method, folds = Method("answers", seed=run.seed), Folds(examples, run, every_item=True)
    penalties, held = tune(folds, method, first_guess(method, examples), ["penalty"])
    scores = held[np.argsort(folds.items)]
    if not others.shape[0]:
        return scores, scores[:0]
    return scores, method.learner(examples).fit(penalties, ROUGH).scores(others)


def weigh_classes(votes: Votes, answers: Floats, digest: Digest, rows: FeatureRows) -> Weighed:
    """Each class's probability rises or falls by what the features say of it."""
    known, unknown = rows.items[rows.is_known], rows.items[~rows.is_known]
    per_item, tally = digest = taken(digest, known)
    examples = Examples(rows.features[rows.is_known], labels_on(votes, known), answers[known], digest)
    scores, further = out_of_fold(examples, rows.features[~rows.is_known], rows.run)
    sharpening = fit_sharpening(scores, examples.answers, np.full(len(known), 1 / len(known)))
    lift, weighed = sharpening.lift(scores), answers.copy()
    # Workers saw what the features describe, so the more labels there are, the less of it is news.
    part = np.ones(answers.shape)
    part[known] = lift ** (per_item.clip(1)[:, None] ** -0.5)
    weighed[known] = shares(examples.answers * part[known])
    weighed[unknown] = sharpening.halfway.probabilities(further)
    part[unknown] = (weighed[unknown] / sharpening.base_rates).clip(1e-12)

    doubted, once = np.zeros(votes.n_items, bool), np.flatnonzero(per_item == 1)
    said, chances = tally[once].argmax(axis=1), (lift * sharpening.base_rates)[once]
    is_outdone = _CLEARLY * chances[np.arange(len(once)), said] < chances.max(axis=1)
    doubted[known[once]] = is_outdone & (lift[once, said] < 0.5)
    return Weighed(votes.with_gold_fixed(weighed), part, doubted)


def weigh_numbers(
    ratings: Ratings, answers: Estimates, blind: Estimates, rows: FeatureRows
) -> tuple[Weighed, Floats]:
    """The prediction and the ratings, each weighted by its precision.

    Answers that were shrunk toward their mean are first restored, since the prediction takes its place.
    `blind` is like `answers`, but for the gold, which it has not seen. Also returns its weighed values.
    """
    known, unknown = rows.items[rows.is_known], rows.items[~rows.is_known]
    rated, reach, noise = _restored(answers, known, rows.is_shrunk)
    digest = taken(rows.digests[0], known)
    examples = Examples(rows.features[rows.is_known], labels_on(ratings, known), rated[:, None], digest)
    examples, centre = centred(examples)
    scores = out_of_fold(examples, rows.features[~rows.is_known], rows.run)
    predicted, further = (centre + own[:, 0] for own in scores)
    misses = rated - predicted
    scatter = np.mean(misses**2)
    # The prediction's own error is a difference of two estimates, and is taken at the top of its range.
    error = max(scatter - noise.mean(), 0) + min(noise.mean(), scatter * np.sqrt(2 / len(known)))
    trust = ratio(noise, noise + error, empty=0)

    value, width = answers.value.copy(), (answers.high - answers.low) / 2
    value[known], value[unknown] = rated - trust * misses, further
    width[known], width[unknown] = reach * np.sqrt(1 - trust), Z * np.sqrt(error)
    part, doubted = np.zeros(ratings.n_items), np.zeros(ratings.n_items, bool)
    part[known], part[unknown] = trust, 1
    doubted[known] = (digest.per_item == 1) & (misses**2 > _CLEARLY**2 * (error + noise))
    estimates = Estimates(value, value - width, value + width).with_gold_fixed(ratings.gold)

    unseen, (rated, _, noise) = blind.value.copy(), _restored(blind, known, rows.is_shrunk)
    unseen[known] = rated - ratio(noise, noise + error, empty=0) * (rated - predicted)
    return Weighed(estimates, part, doubted), unseen


def _restored(answers: Estimates, items: Ints, is_shrunk: bool) -> tuple[Floats, Floats, Floats]:
    """What the ratings alone say of these items: the value, half its interval, and its variance."""
    rated, reach = answers.value[items], (answers.high - answers.low)[items] / 2
    # Where no two ratings meet their noise is unknown, and the answers stand.
    noise = np.nan_to_num((reach / Z) ** 2)
    if not (is_shrunk and noise.any()):
        return rated, reach, noise
    kept = (1 - noise / (rated.var() + noise.mean())).clip(_LEAST_KEPT)
    return rated + (1 / kept - 1) * (rated - rated.mean()), reach / np.sqrt(kept), noise / kept
