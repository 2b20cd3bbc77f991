"""TLC's ability model, given a Gaussian reading of each cell (one worker in one task).

    ability[cell] = level[task] + loadings[task] . traits[worker] + residual,    traits ~ N(0, I)

The first trait is the worker's average: tasks are expected to load on it alike, until their labels say
otherwise. The other traits have no expected loading.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crowdweave.numerics.arrays import Floats, Ints, compact, offsets_of, sum_by
from crowdweave.numerics.axes import leading_axes
from crowdweave.numerics.logspace import softmax

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_TRAITS = 3
# Abilities are expected to have a variance of 1, of which the square of this comes from the first trait.
_USUAL_LOADING = 0.9
# The prior spread of a task's level, of each loading, and of the logarithm of its abilities' variance.
_SPREAD = 0.5
# A task's residual variance is averaged over this grid.
_VARIANCES = np.geomspace(0.01, 8, 15)
_CELLS_A_RUN = 24


class Cells(NamedTuple):
    """They lie in the order of their tasks."""

    task: Ints
    worker: Ints
    n_workers: int
    usual_level: Floats
    """By task."""
    offsets: Ints
    """Where each task's cells start, and where the last one's end."""

    def table(self, values: Floats) -> "csr_array":
        """A value for each cell, as tasks by workers."""
        from scipy.sparse import csr_array

        return csr_array((values, self.worker, self.offsets), (len(self.usual_level), self.n_workers))

    def spread(self, by_task: Floats) -> Floats:
        """Give each cell its task's figure."""
        return by_task.repeat(self.offsets[1:] - self.offsets[:-1])


class Gaussians(NamedTuple):
    mean: Floats
    precision: Floats

    def times(self, other: "Gaussians") -> "Gaussians":
        precision = self.precision + other.precision
        return Gaussians((self.precision * self.mean + other.precision * other.mean) / precision, precision)


class Hierarchy(NamedTuple):
    """By task."""

    level: Floats
    loadings: Floats
    residual_variance: Floats

    @property
    def variance(self) -> Floats:
        return np.asarray((self.loadings**2).sum(axis=1) + self.residual_variance)

    @property
    def directions(self) -> Floats:
        """Tasks by traits. The product of two tasks' rows is the correlation between their abilities."""
        return np.asarray(self.loadings / np.sqrt(self.variance)[:, None])


class Traits(NamedTuple):
    """By worker."""

    mean: Floats
    covariance: Floats


def cells_of(crowds: Sequence[Ints], usual_level: Floats) -> tuple[Cells, Ints]:
    """Lay out the cells from each task's worker codes, and give the code of each of their workers."""
    everyone = np.concatenate(crowds)
    members, worker = compact(everyone, int(everyone.max()) + 1)
    sizes = np.array([len(crowd) for crowd in crowds])
    task = np.repeat(np.arange(len(crowds)), sizes)
    return Cells(task, worker, len(members), usual_level, offsets_of(sizes)), members


def first_hierarchy(cells: Cells) -> Hierarchy:
    n_tasks = len(cells.usual_level)
    shares_workers = len(cells.worker) > cells.n_workers
    loadings = np.zeros((n_tasks, min(MOST_TRAITS, n_tasks - 1) * shares_workers))
    loadings[:, :1] = _USUAL_LOADING
    residual = 1 - _USUAL_LOADING**2 if loadings.size else 1.0
    return Hierarchy(cells.usual_level, loadings, np.full(n_tasks, residual))


def infer_traits(cells: Cells, readings: Gaussians, hierarchy: Hierarchy) -> Traits:
    n_traits = hierarchy.loadings.shape[1]
    if not n_traits:
        return Traits(np.zeros((cells.n_workers, 0)), np.zeros((cells.n_workers, 0, 0)))
    loadings, weight = hierarchy.loadings, _weights(cells, readings, hierarchy)
    covariance = np.linalg.inv(_sum_matrices(cells.table(weight).T, _outer(loadings)) + np.eye(n_traits))
    pull = cells.table(weight * (readings.mean - cells.spread(hierarchy.level))).T @ loadings
    return Traits(np.einsum("wkl,wl->wk", covariance, pull), covariance)


def predict(cells: Cells, readings: Gaussians, hierarchy: Hierarchy) -> Gaussians:
    """Each cell's ability as the worker's other tasks predict it."""
    shift, variance = _from_other_tasks(cells, readings, hierarchy)
    precision = 1 / (variance + cells.spread(hierarchy.residual_variance))
    return Gaussians(cells.spread(hierarchy.level) + shift, precision)


def refit(cells: Cells, readings: Gaussians, hierarchy: Hierarchy) -> Hierarchy:
    """One step for the levels and loadings, then one for the residual variances."""
    hierarchy = _refit_loadings(cells, readings, _wake_traits(cells, readings, hierarchy))
    shift, variance = _from_other_tasks(cells, readings, hierarchy)
    squares = (readings.mean - cells.spread(hierarchy.level) - shift) ** 2
    oddness = np.column_stack([_oddness(hierarchy.loadings, residual) for residual in _VARIANCES])
    scores = -(_misfit(cells, readings.precision, variance, squares) + oddness) / 2
    return hierarchy._replace(residual_variance=(softmax(scores)[0] * _VARIANCES).sum(axis=1))


def _misfit(cells: Cells, precision: Floats, variance: Floats, squares: Floats) -> Floats:
    """Tasks by residual variances: minus twice the log likelihood of the readings, less a constant."""
    base, surprise = 1 + precision * variance, squares * precision
    # A short run of one task's cells shares one logarithm, of their product.
    is_first = np.diff(cells.task, prepend=-1) > 0
    is_first[::_CELLS_A_RUN] = True
    runs = np.flatnonzero(is_first)
    misfit, growth = np.empty((len(_VARIANCES), len(runs))), np.empty(len(base))
    for own, residual in zip(misfit, _VARIANCES, strict=True):
        np.multiply(precision, residual, out=growth)
        growth += base
        own[:] = np.log(np.multiply.reduceat(growth, runs))
        own += np.add.reduceat(np.divide(surprise, growth, out=growth), runs)
    return sum_by(cells.task[runs], misfit.T, len(cells.usual_level))


def _oddness(loadings: Floats, residual: float) -> Floats:
    """Twice the negative log prior. Workers still differ in a task that the traits do not explain."""
    return np.asarray((np.log((loadings**2).sum(axis=1) + residual) / _SPREAD) ** 2)


def _weights(cells: Cells, readings: Gaussians, hierarchy: Hierarchy) -> Floats:
    """The precision of each reading as evidence about its worker's traits."""
    return readings.precision / (1 + readings.precision * cells.spread(hierarchy.residual_variance))


def _from_other_tasks(cells: Cells, readings: Gaussians, hierarchy: Hierarchy) -> tuple[Floats, Floats]:
    """The mean and variance of loadings . traits, with each cell's own reading taken back out."""
    if not hierarchy.loadings.shape[1]:
        return np.zeros(len(cells.task)), np.zeros(len(cells.task))
    traits, loadings = infer_traits(cells, readings, hierarchy), hierarchy.loadings

    one, other = np.triu_indices(loadings.shape[1])
    squares = loadings[:, one] * loadings[:, other] * np.where(one == other, 1, 2)
    shift = _products(cells, loadings, traits.mean)
    variance = _products(cells, squares, traits.covariance[:, one, other])
    own = _weights(cells, readings, hierarchy) * variance
    return (shift - own * (readings.mean - cells.spread(hierarchy.level))) / (1 - own), variance / (1 - own)


def _products(cells: Cells, by_task: Floats, by_worker: Floats) -> Floats:
    """Multiply each cell's task's row by its worker's."""
    total = np.zeros(len(cells.task))
    for one, other in zip(by_task.T, by_worker.T, strict=True):
        term = other.take(cells.worker)
        term *= cells.spread(one)
        total += term
    return total


def _refit_loadings(cells: Cells, readings: Gaussians, hierarchy: Hierarchy) -> Hierarchy:
    """A ridge regression for each task, of its readings on a constant and the traits."""
    traits, weight = infer_traits(cells, readings, hierarchy), _weights(cells, readings, hierarchy)
    n_tasks, n_traits = hierarchy.loadings.shape
    design = np.column_stack([np.ones(cells.n_workers), traits.mean])
    moments = _outer(design)
    moments[:, 1:, 1:] += traits.covariance
    gram, pull = _sum_matrices(cells.table(weight), moments), cells.table(weight * readings.mean) @ design

    # Each task is drawn toward the mean of the others and of one usual task.
    expected, rise = np.zeros((n_tasks, 1 + n_traits)), hierarchy.level - cells.usual_level
    expected[:, 0] = cells.usual_level + (rise.sum() - rise) / n_tasks
    general = hierarchy.loadings[:, :1]
    expected[:, 1:2] = (general.sum() - general + _USUAL_LOADING) / n_tasks
    ridge = np.full(1 + n_traits, _SPREAD**-2)
    solved = np.linalg.solve(gram + np.diag(ridge), (pull + ridge * expected)[:, :, None])[:, :, 0]
    return hierarchy._replace(level=solved[:, 0], loadings=solved[:, 1:])


def _wake_traits(cells: Cells, readings: Gaussians, hierarchy: Hierarchy) -> Hierarchy:
    """Zero loadings are a saddle, so the further traits start along the principal axes of what is left."""
    n_traits = hierarchy.loadings.shape[1]
    if n_traits < 2 or hierarchy.loadings[:, 1:].any():
        return hierarchy
    predicted = predict(cells, readings, hierarchy)
    trust = readings.precision / (readings.precision + predicted.precision)
    left = cells.table(trust * (readings.mean - predicted.mean))
    own, across = sum_by(cells.task, left.data**2, len(hierarchy.level)), left.T
    # The scatter between tasks, less each one's with itself.
    sizes, axes = leading_axes(lambda axis: left @ (across @ axis) - own * axis, own, n_traits - 1)
    further = axes * np.sqrt(sizes.clip(0) / cells.n_workers)
    return hierarchy._replace(loadings=np.column_stack([hierarchy.loadings[:, 0], further]))


def _outer(rows: Floats) -> Floats:
    return rows[:, :, None] * rows[:, None, :]


def _sum_matrices(weights: "csr_array", matrices: Floats) -> Floats:
    """For each row of weights, the weighted sum of the matrices."""
    return np.asarray(weights @ matrices.reshape(len(matrices), -1)).reshape(-1, *matrices.shape[1:])
