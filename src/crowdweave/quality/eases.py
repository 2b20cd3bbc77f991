"""How a crowd errs on one question, as far as a plan must know. It comes from sums over the blocks."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.votes import Votes
from crowdweave.numerics.arrays import Floats, Ints, shares
from crowdweave.numerics.logspace import softmax, vote_weight

_EASE_BORDERS = np.linspace(0, 1, 21)
_EASES = (_EASE_BORDERS[1:] + _EASE_BORDERS[:-1]) / 2
# The shares of items that may have any ease, and on which all guess, however alike the rest are.
_ODD_ITEMS = 0.03
_GUESSED_ITEMS = 0.02
_PSEUDO_LABELS, _PSEUDO_PAIRS = 8, 20
_MOST_CLASSES_FITTED = 12


class Habits(NamedTuple):
    spread: float
    """The standard deviation, over the labels, of their workers' log odds of being right."""
    collisions: float
    """The chance that two wrong labels on an item name the same class."""
    log_prior: Floats
    """Of each ease."""


class Sums(NamedTuple):
    right: Floats
    """By worker, as is the next."""
    n_labels: Ints
    alike_pairs: int
    """Of wrong labels on one item, as is the next."""
    pairs: int
    tallies: list[tuple[int, Ints]]
    """For each block: the number of classes, and the largest counts of the items that eases are fitted to."""


def accuracies(n_classes: int) -> Floats:
    """Give the chance of a right label at each ease."""
    return np.asarray(1 / n_classes + _EASES * (1 - 1 / n_classes))


def sums_of(votes: Votes, probabilities: Floats, fitted: Ints) -> Sums:
    tally = votes.tally().astype(int)
    some = np.sort(tally[fitted], axis=1)[:, -_MOST_CLASSES_FITTED:]
    tally[np.arange(votes.n_items), probabilities.argmax(axis=1)] = 0
    n, right = tally.sum(axis=1), votes.support_by_worker(probabilities)
    pairs = int((tally * (tally - 1)).sum()), int((n * (n - 1)).sum())
    return Sums(right, votes.per_worker, *pairs, [(votes.n_classes, some)])


def habits_of(sums: Sums) -> Habits:
    (n_classes, *_), tallies = zip(*sums.tallies, strict=True)
    crowd, even = (sums.right.sum() + 1) / (sums.n_labels.sum() + 2), 1 / (n_classes - 1)
    weight = vote_weight((sums.right + _PSEUDO_LABELS * crowd) / (sums.n_labels + _PSEUDO_LABELS), n_classes)
    variance = np.average((weight - np.average(weight, weights=sums.n_labels)) ** 2, weights=sums.n_labels)
    collisions = max((sums.alike_pairs + _PSEUDO_PAIRS * even) / (sums.pairs + _PSEUDO_PAIRS), even)
    return Habits(float(variance**0.5), collisions, _spread_of_eases(np.concatenate(tallies), n_classes))


def _spread_of_eases(tallies: Ints, n_classes: int) -> Floats:
    """The log of the Beta that explains the tallies best. Thin ones leave it near a fair crowd."""
    from scipy.special import betainc, logsumexp

    (kinds, times), accuracy = np.unique(tallies, axis=0, return_counts=True), accuracies(n_classes)
    log_wrong = np.log((1 - accuracy) / (n_classes - 1))
    lead = logsumexp(kinds[:, :, None] * (np.log(accuracy) - log_wrong), axis=1)
    chances = softmax(lead + kinds.sum(axis=1)[:, None] * log_wrong)[0]
    mean, strength = (grid.ravel() for grid in np.meshgrid(np.arange(0.05, 1, 0.025), 2.0 ** np.arange(6)))
    priors = np.diff(betainc((mean * strength)[:, None], ((1 - mean) * strength)[:, None], _EASE_BORDERS))
    priors = shares(priors + _ODD_ITEMS / len(_EASES) + _GUESSED_ITEMS * (_EASES[0] == _EASES))
    fits = np.einsum("pk,k->p", np.log(np.einsum("ps,ks->pk", priors, chances)), times)
    return np.asarray(np.log(priors[np.argmax(fits - (mean - 0.6) ** 2 / 0.08 - np.log(strength / 4) ** 2)]))
