"""What the fast fit says of workers and tasks. Abilities are given as the log odds that one label adds."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from crowdweave.core import memory
from crowdweave.core.errors import CrowdweaveWarning
from crowdweave.core.fit import Columns
from crowdweave.core.votes import Layout
from crowdweave.engine.batches import Batch
from crowdweave.models.fast_tlc.joint import Solution
from crowdweave.models.fast_tlc.response import MOST_ABILITY, Response
from crowdweave.models.fast_tlc.task import TaskParameters
from crowdweave.models.shared.hierarchy import infer_traits
from crowdweave.models.shared.kin import named_kin
from crowdweave.numerics.arrays import Floats, ratio, sum_by
from crowdweave.numerics.intervals import Z
from crowdweave.numerics.logspace import vote_weight

MOST_PREDICTED_ABILITIES = 5_000_000
_BYTES_A_ROW = 48


def ability_of(parameters: TaskParameters) -> Floats:
    return _log_odds(parameters.response, parameters.ability)


def tables(
    tasks: Sequence[Layout], batches: Sequence[Batch], solution: Solution
) -> dict[str, Callable[[], Columns]]:
    fitted: dict[int, tuple[Response, Floats]] = {}
    for batch in batches:
        own = solution.fitted(batch)
        fitted |= {
            i: (own.response, a) for i, a in zip(batch.indices, batch.each_crowd(own.ability), strict=True)
        }
    found = {"abilities": partial(_abilities, tasks, fitted, solution)}
    return {**found, "relatedness": partial(_relatedness, tasks, solution)} if len(tasks) > 1 else {**found}


def borrowing_facts(solution: Solution) -> list[dict[str, float | str]]:
    """By task: the share of the spread in ability that other tasks explain, and the most related of them."""
    if len(solution.names) == 1:
        return [{}]
    joint, by_task = solution.joint, partial(sum_by, solution.cells.task, n_groups=len(solution.names))
    weights = joint.readings.precision
    unexplained = ratio(by_task(weights / joint.priors.precision), by_task(weights))
    shares = (1 - unexplained / joint.hierarchy.variance).clip(0).tolist()
    named = named_kin(solution.cells, joint.hierarchy.directions, solution.names)
    return [{"borrowed": share, "borrowed_from": own} for share, own in zip(shares, named, strict=True)]


def _log_odds(response: Response, ability: Floats) -> Floats:
    accuracy = response.accuracy(ability.clip(-MOST_ABILITY, MOST_ABILITY))
    return vote_weight(accuracy.clip(1e-9, 1 - 1e-9), response.n_classes)


def _relatedness(tasks: Sequence[Layout], solution: Solution) -> Columns:
    memory.require(_BYTES_A_ROW * len(tasks) ** 2, "The table of relatedness", "Fit fewer tasks at a time.")
    codes = np.array([task.task for task in tasks])
    crowds, directions = (
        solution.cells.table(np.ones(len(solution.cells.task))),
        solution.joint.hierarchy.directions,
    )
    table = np.einsum("ak,bk->ab", directions[: len(tasks)], directions[: len(tasks)])
    # Tasks with no worker in common have no correlation.
    table[(crowds[: len(tasks)] @ crowds[: len(tasks)].T).toarray() == 0] = 0
    one, other = np.nonzero(~np.eye(len(tasks), dtype=bool))
    return {"task": codes[one], "other_task": codes[other], "correlation": table[one, other]}


def _abilities(
    tasks: Sequence[Layout], fitted: Mapping[int, tuple[Response, Floats]], solution: Solution
) -> Columns:
    """Every worker in every task: measured where they have labels, and predicted elsewhere."""
    joint, crowd = solution.joint, np.unique(np.concatenate([task.members for task in tasks]))
    predicts = len(tasks) * len(crowd) - sum(task.n_workers for task in tasks) <= MOST_PREDICTED_ABILITIES
    if not predicts:
        message = (
            f"{len(crowd):,} workers in each of {len(tasks):,} tasks are too many to list, so abilities are "
            "given only in a worker's own tasks. Fit fewer tasks at a time to have the rest predicted."
        )
        warnings.warn(message, CrowdweaveWarning, stacklevel=2)
    traits, parts = infer_traits(solution.cells, joint.readings, joint.hierarchy), []
    for index, (task, level, loadings, residual) in enumerate(zip(tasks, *joint.hierarchy, strict=False)):
        listed = crowd if predicts else task.members
        seats = np.searchsorted(solution.members, listed)
        mean = level + np.einsum("wk,k->w", traits.mean[seats], loadings)
        variance = residual + np.einsum("k,wkl,l->w", loadings, traits.covariance[seats], loadings)
        own, n_labels = np.searchsorted(listed, task.members), np.zeros(len(listed), int)
        (response, ability), cells = fitted[index], slice(*solution.cells.offsets[index : index + 2])
        mean[own], n_labels[own] = ability, task.per_worker
        variance[own] = 1 / (joint.priors.precision[cells] + joint.readings.precision[cells])
        ends = (_log_odds(response, mean + z * np.sqrt(variance)) for z in (0, -Z, Z))
        parts.append([np.full(len(listed), task.task), listed, n_labels, *ends])
    names = "task", "worker", "n_labels", "ability", "low", "high"
    return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))
