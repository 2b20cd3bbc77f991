"""The prior on the model of each pair's own answer, and its posterior's mode on a sample of the items."""

import numpy as np

from crowdweave.engine.shards import Shards
from crowdweave.models.pairs.hints import NO_SIDE, Start
from crowdweave.models.pairs.question import OUTCOMES
from crowdweave.models.pairs.states import Parameters, Sample
from crowdweave.numerics.arrays import Floats, sum_by

_MOST_ITERATIONS = 300
USUAL_SPREAD = 1.75
"""Where no pair is labelled twice this stands, and decides how sure one label makes an answer."""
_LEAD = np.array([1.5, 1.0])
_PLAIN_ODDS = 1.5
"""The log odds that a reliable worker calls a tie a tie, against naming one given side."""
DOUBTS = Parameters(*map(np.array, (0.5, 0.7, [1.5, 0.7, 0.5], 1.0, 0.3, [0.4, 0.4, 0.7, 0.7])))
"""The priors' standard deviations."""


def prior_means(start: Start, habits: Floats) -> tuple[Parameters, Floats]:
    """Give the priors' means, and `Sample.plain`. Half of the ties are put down to their pairs."""
    crowd = np.einsum("w,wo->o", start.per_worker / max(start.per_worker.sum(), 1), habits)
    no_side, usual = np.zeros((len(NO_SIDE), 3)), np.full(len(NO_SIDE), -np.log(2))
    no_side[:, 0], no_side[:, 1] = np.log(USUAL_SPREAD) + crowd + usual, 0.5
    workers = np.column_stack([start.reliability, start.side_bias, habits])
    means = Parameters(np.log([USUAL_SPREAD]), _LEAD, no_side, usual, 0 * usual, workers)
    return means, _PLAIN_ODDS - crowd - usual


def _sizes(sample: Sample, n_workers: int) -> tuple[int, Floats]:
    return len(sample.gold), sum_by(sample.worker[sample.cell // len(OUTCOMES)], sample.weight, n_workers)


def mode_of(samples: Shards[Sample], means: Parameters, doubts: Parameters) -> tuple[Parameters, bool]:
    """Find the posterior's mode. A parameter with no doubt, or with no labels, stays at its mean."""
    from scipy.optimize import minimize

    def flat(parts: Parameters) -> Floats:
        whole = (np.broadcast_to(part, mean.shape) for part, mean in zip(parts, means, strict=True))
        return np.concatenate([part.ravel() for part in whole])

    # Each parameter moves in units of very roughly its standard error.
    n_items, by_worker = samples.total(_sizes, len(means.workers))
    n = np.array(n_items / 10)
    centre, doubt, information = map(
        flat, (means, doubts, Parameters(n, n, n / 3, n, n, by_worker[:, None] / 8))
    )
    if not len(free := np.flatnonzero(information * doubt)):
        return means, True
    unit = (information[free] + doubt[free] ** -2) ** -0.5

    def moved(steps: Floats) -> Parameters:
        values = centre.copy()
        values[free] += steps * unit
        parts = np.split(values, np.cumsum([mean.size for mean in means])[:-1])
        return Parameters(*(part.reshape(mean.shape) for part, mean in zip(parts, means, strict=True)))

    def fit_and_gradient(sample: Sample, known: Parameters) -> tuple[float, Floats]:
        fit, gradient = sample.log_likelihood(known)
        return fit, flat(gradient)

    def loss(steps: Floats) -> tuple[float, Floats]:
        fit, gradient = samples.total(fit_and_gradient, moved(steps))
        strain = steps * unit / doubt[free]
        return (strain**2).sum() / 2 - fit, (strain / doubt[free] - gradient[free]) * unit

    limits = {"maxiter": _MOST_ITERATIONS, "ftol": 0, "gtol": 0.05}
    best = minimize(loss, np.zeros(len(free)), jac=True, method="L-BFGS-B", options=limits)
    return moved(best.x), best.nit < _MOST_ITERATIONS
