"""Three ways to the one optimum. They differ only in the direction of each step.

- `newton` solves the block-arrow Hessian exactly, through its Schur complement.
- `truncated` solves it roughly, by conjugate gradients.
- `alternating` is the paper's: each worker takes a Newton step while the base model stands still, and the
  base model follows in closed form.
"""

import warnings
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from crowdweave.core.errors import CrowdweaveError, CrowdweaveWarning
from crowdweave.engine.run import Progress, ignore_progress
from crowdweave.learn.conjugate_gradients import rough_direction
from crowdweave.learn.problem import Problem, inner
from crowdweave.numerics.arrays import Floats

SOLVERS = "auto", "newton", "truncated", "alternating"
EXACT = 1e-12
"""A tolerance: the share of the objective that may be left to gain."""

_MOST_STEPS = 200
_MOST_ALTERNATIONS = 100_000
_MOST_HALVINGS = 50
_MOST_SLACK = 0.5
# A Hessian block is (features x classes) squared. Past this side, products with it are cheaper than it is.
_WIDEST_BLOCK = 32
_MOST_BLOCK_CELLS = 2**27


class Step(NamedTuple):
    weights: Floats
    objective: float
    gap: float
    """About how much there was left to gain before this step."""
    n_steps: int


def solve(
    problem: Problem,
    solver: str = "auto",
    start: Floats | None = None,
    tol: float = EXACT,
    progress: Progress = ignore_progress,
) -> Step:
    """Descend until less than `tol` of the objective is left to gain, and give the last step."""
    # Newton's last step closes most of the gap that it was measured by. An alternation's does not.
    most, tol = (_MOST_ALTERNATIONS, tol / 1000) if solver == "alternating" else (_MOST_STEPS, tol)
    for step in descend(problem, solver, start):
        progress("Fitting", step.n_steps, most)
        if step.gap <= tol * step.objective:
            break
        if step.n_steps == most:
            message = (
                f"The solver had not converged after {most:,} steps. Use solver='auto' and scaled features."
            )
            warnings.warn(message, CrowdweaveWarning, stacklevel=2)
            break
    return step


def descend(problem: Problem, solver: str, start: Floats | None = None) -> Iterator[Step]:
    """Steps without end, each shortened until it goes downhill."""
    is_exact, slack = _is_exact(problem, solver), _MOST_SLACK
    is_joint = solver != "alternating" and problem.base_pull is not None
    weights = problem.zeros() if start is None else start
    scores = problem.scores(weights)
    objective = problem.objective(weights, scores)
    for n_steps in count(1):
        mean = problem.loss.mean(scores)
        gradient = problem.gradient(weights, mean)
        if is_exact:
            direction = _exact_direction(problem, mean, gradient, is_joint)
        else:
            # The loss hardly bends where it is sure and wrong, as it often is among many classes, and Newton
            # overshoots. So it is measured part of the way to the targets, and less so as the gap closes.
            ahead = mean + slack**2 / 2 * (problem.targets - mean)
            direction = rough_direction(problem, ahead, gradient, is_joint, slack)
        slope, change = inner(gradient, direction), problem.scores(direction)
        gap = -slope / 2
        if solver == "alternating" and problem.base_pull is not None:
            # Its steps are short long before it arrives, so they say little of what is left.
            on_base = problem.design.by_feature(gradient)
            gap += inner(on_base, on_base) / (2 * problem.base_pull)
        for length in 0.5 ** np.arange(_MOST_HALVINGS):
            tried = weights + length * direction, scores + length * change
            lower = problem.objective(*tried)
            if lower <= objective * (1 + 1e-14) + 1e-4 * length * slope:
                (weights, scores), objective = tried, lower
                break
        else:
            gap = 0.0  # Only rounding is left.
        yield Step(weights, objective, gap, n_steps)
        # Near the optimum an accurate direction pays.
        slack = min(_MOST_SLACK, abs(gap / objective) ** 0.25) if objective else _MOST_SLACK


def _is_exact(problem: Problem, solver: str) -> bool:
    design = problem.design
    side = design.n_features * problem.loss.width
    fits = design.is_dense and len(design.feature) * problem.loss.width * side <= _MOST_BLOCK_CELLS
    if solver == "newton" and not fits:
        raise CrowdweaveError("solver='newton' suits dense features, and few of them. Use solver='auto'.")
    return solver == "newton" or (solver != "truncated" and fits and side <= _WIDEST_BLOCK)


def _exact_direction(problem: Problem, mean: Floats, gradient: Floats, is_joint: bool) -> Floats:
    hessians, lam, eta = _hessians(problem, mean), problem.pull, problem.base_pull
    identity = np.eye(hessians.shape[1])
    inverses = np.linalg.inv(hessians + lam * identity)
    alone = -inverses @ gradient.reshape(len(hessians), -1, 1)
    if is_joint and eta is not None:
        schur = eta * identity + lam * (inverses @ hessians).sum(axis=0)
        alone += lam * inverses @ np.linalg.solve(schur, lam * alone.sum(axis=0))
    return np.asarray(alone.reshape(gradient.shape))


def _hessians(problem: Problem, mean: Floats) -> Floats:
    """The Hessian of each worker's loss."""
    design, loss = problem.design, problem.loss
    rows, curvature = design.features[design.item], loss.curvature(mean, problem.counts)
    hessians = np.empty((len(design.feature), loss.width, design.n_features, loss.width))
    for one, unit in enumerate(np.eye(loss.width)):
        bent = curvature.times(unit)
        for other in range(one + 1):
            block = design.transposed @ (bent[:, other, None] * rows)
            hessians[:, one, :, other] = hessians[:, other, :, one] = block
    side = design.n_features * loss.width
    return hessians.reshape(-1, side, side)
