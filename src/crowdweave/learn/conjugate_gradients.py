"""A Newton direction by conjugate gradients, which need only products with the features.

The unknowns are the base model's change, and each worker's change beyond it. Most of a worker's sparse
features occur in one label alone. Their weights act as noise on that label's score, so they are solved for
exactly, and leave a smaller and better conditioned system.
"""

from collections.abc import Callable

import numpy as np

from crowdweave.learn.design import squared
from crowdweave.learn.problem import Problem, inner
from crowdweave.numerics.arrays import Floats

Operator = Callable[[Floats], Floats]

_MOST_STEPS = 250
# Sparse features come in groups that stand in for each other, so most directions bend far less than the
# diagonal says.
_SPARSE_DAMPING = 0.1


def rough_direction(problem: Problem, mean: Floats, gradient: Floats, is_joint: bool, slack: float) -> Floats:
    """Solve roughly for Newton's direction. Without `is_joint` the base model stands still."""
    design, lam, core = problem.design, problem.pull, problem.design.core
    curvature = problem.loss.curvature(mean, problem.counts, core.lone_squares / lam)
    from_lone = problem.scores(gradient * core.is_lone) / lam if core.has_lone else None
    n_base, eta = (design.n_features, problem.base_pull) if is_joint else (0, 0.0)
    assert eta is not None

    def scores(change: Floats) -> Floats:
        total = np.asarray(core.matrix @ change[n_base:])
        if is_joint:
            total += (design.features @ change[:n_base]).take(design.item, axis=0)
        return total

    def back(by_row: Floats) -> Floats:
        own = np.asarray(core.transposed @ by_row)
        return np.concatenate([design.onto_base(design.features, by_row), own]) if is_joint else own

    def hessian_times(change: Floats) -> Floats:
        bent = back(curvature.times(scores(change)))
        bent[:n_base] += eta * change[:n_base]
        bent[n_base:] += lam * change[n_base:]
        return bent

    residual: Floats = np.zeros((n_base + len(core.pairs), mean.shape[1]))
    if from_lone is not None:
        residual = back(curvature.times(from_lone))
    residual[n_base:] -= gradient[core.pairs]
    if is_joint:
        residual[:n_base] -= design.by_feature(gradient)
    diagonal = curvature.diagonal if design.is_dense else curvature.diagonal * _SPARSE_DAMPING
    change = conjugate_gradients(hessian_times, _preconditioner(problem, diagonal, is_joint), residual, slack)

    direction = np.empty_like(gradient)
    if from_lone is not None:
        direction = (gradient + design.transposed @ curvature.times(scores(change) - from_lone)) / -lam
    direction[core.pairs] = change[n_base:]
    if is_joint:
        direction += change[:n_base].take(design.feature, axis=0)
    return direction


def _preconditioner(problem: Problem, by_row: Floats, is_joint: bool) -> Operator:
    """The exact inverse where features are unrelated. It ties each feature's workers, so any lam is quick."""
    design, core, eta = problem.design, problem.design.core, problem.base_pull
    diagonal = core.squares @ by_row
    inverse = 1 / (diagonal + problem.pull)
    if not is_joint or eta is None:
        return lambda residual: inverse * residual
    following, n_base = diagonal * inverse, design.n_features
    left_to_base = design.onto_base(squared(design.features), by_row) - core.summing @ (diagonal * following)
    schur = eta + left_to_base.clip(0)

    def precondition(residual: Floats) -> Floats:
        own, solved = residual[n_base:], np.empty_like(residual)
        solved[:n_base] = (residual[:n_base] - core.summing @ (following * own)) / schur
        np.subtract(inverse * own, following * (core.spreading @ solved[:n_base]), out=solved[n_base:])
        return solved

    return precondition


def conjugate_gradients(times: Operator, precondition: Operator, residual: Floats, slack: float) -> Floats:
    """Stops when a step gains less than `slack` of the mean gain so far (Nash and Sofer's rule)."""
    solution, direction = np.zeros_like(residual), precondition(residual)
    size, gained = inner(residual, direction), 0.0
    for n_steps in range(1, _MOST_STEPS + 1):
        bent = times(direction)
        curvature = inner(direction, bent)
        if curvature <= 0 or size <= 0:
            break
        length = size / curvature
        solution += length * direction
        gained += length * size
        if n_steps * length * size <= slack * gained:
            break
        bent *= length
        residual -= bent
        conditioned, earlier = precondition(residual), size
        size = inner(residual, conditioned)
        direction *= size / earlier
        direction += conditioned
    return solution
