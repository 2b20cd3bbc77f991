"""One task's share of the fast fit: its expectation step, and the readings of its workers that follow."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crowdweave.core.votes import Votes
from crowdweave.engine.run import Run
from crowdweave.models.fast_tlc.response import (
    EASE_SHARES,
    EASES,
    MOST_ABILITY,
    CompiledResponse,
    Moments,
    OrderedResponse,
    Response,
)
from crowdweave.models.shared.hierarchy import Gaussians
from crowdweave.models.shared.start import PSEUDO_COUNT
from crowdweave.numerics.arrays import Floats, Precision, blocks_of, plain
from crowdweave.numerics.groups import ONE_GROUP, Groups
from crowdweave.numerics.logspace import log_softmax, safe_log

_LEAN_VARIANCE = 0.5
_LONGEST_STEP = 0.7
# Past this many cells a label, in a table of workers by classes, the leans cannot be told and are left out.
_MOST_LEANS_A_LABEL, _FEW_LEANS = 2, 20_000
_NO_TABLE = np.empty((0, 0))
_ONE_THREAD = Run(threads=1)


class TaskParameters(NamedTuple):
    response: Response
    ability: Floats
    lean: Floats
    """Workers by classes, or by 1 where leans are left out. It lies in memory class by class."""
    log_guess: Floats
    """The leans, as log probabilities."""
    log_normaliser: Floats
    log_prior: Floats
    """Eases by classes."""
    voted: Floats
    """The starting vote's count of each class, which anchors the class shares."""
    tasks: Groups = ONE_GROUP
    """Each worker's, in a batch. `log_prior` and `voted` then have a first axis of tasks."""


class TaskStatistics(NamedTuple):
    nearness: Floats
    """By worker: the sum of ease * nearness."""
    exposure: Floats
    """Workers by eases by classes: the labels given on such items."""
    said: Floats
    """Workers by labels."""
    items: Floats
    """Eases by classes."""
    evidence: float


def response_of(votes: Votes) -> Response:
    if votes.ordered and votes.n_classes > 2:
        return OrderedResponse(votes.n_classes)
    return (CompiledResponse if votes.is_large else Response)(votes.n_classes)


def has_leans(votes: Votes) -> bool:
    """Whether one task has the labels to tell its workers' leans."""
    most = max(_MOST_LEANS_A_LABEL * votes.n_labels, _FEW_LEANS)
    return votes.ordered or votes.n_workers * votes.n_classes <= most


def first_parameters(
    votes: Votes, voted: Floats, gold_weights: Floats | None, leaning: bool = True
) -> TaskParameters:
    response = response_of(votes)
    lean = np.zeros((votes.n_classes if leaning else 1, votes.n_workers)).T
    ability = np.full(votes.n_workers, response.usual_ability())
    if gold_weights is not None:
        ability = gold_weights * response.usual_ability() / Response(votes.n_classes).usual_ability()
    log_prior = _log_prior(np.zeros((len(EASES), votes.n_classes)), voted)
    precision = votes.precision(lean.size * len(EASES))
    return parameters_at(response, ability, lean, log_prior, voted, precision, votes.worker_tasks)


def parameters_at(
    response: Response,
    ability: Floats,
    lean: Floats,
    log_prior: Floats,
    voted: Floats,
    precision: Precision = np.float64,
    tasks: Groups = ONE_GROUP,
    run: Run = _ONE_THREAD,
) -> TaskParameters:
    def tables(ability: Floats, lean: Floats) -> tuple[Floats, Floats]:
        log_guess = log_softmax(lean)
        return log_guess, response.log_normaliser(ability, log_guess).astype(precision, copy=False)

    log_guess, log_normaliser = _in_blocks(run, tables, ability, lean)
    return TaskParameters(response, ability, lean, log_guess, log_normaliser, log_prior, voted, tasks)


def _in_blocks(run: Run, function: Callable[..., tuple[Floats, ...]], *tables: Floats) -> tuple[Floats, ...]:
    """Call a function of abilities, leans and more, on as many workers at a time as stay in the cache."""
    n_workers, n_leans = tables[1].shape
    blocks = blocks_of(np.broadcast_to(0.0, (n_workers, n_leans * len(EASES))))
    parts = run.map(lambda block: function(*(table[block] for table in tables)), blocks)
    return tuple(map(np.concatenate, zip(*parts, strict=True))) if parts[1:] else parts[0]


def joint_scores(votes: Votes, parameters: TaskParameters) -> Floats:
    """Items by eases by classes: the joint log probability, less the leans' part, which no class changes."""
    backing = parameters.response.spread(votes.tally(parameters.ability[votes.worker]))
    normaliser = votes.worker_matrix @ parameters.log_normaliser.reshape(votes.n_workers, -1)
    scores = np.einsum("ik,e->iek", backing, EASES)
    scores -= normaliser.reshape(votes.n_items, *parameters.log_normaliser.shape[1:])
    scores += votes.item_tasks.spread(parameters.log_prior)
    return np.asarray(scores)


def posterior(votes: Votes, parameters: TaskParameters) -> Floats:
    if votes.is_large:
        _sweep(votes, parameters, answers := np.zeros((votes.n_items, votes.n_classes)))
        return votes.with_gold_fixed(answers)
    joint = votes.joint_posterior(joint_scores(votes, parameters))[0]
    return votes.with_gold_fixed(np.einsum("iek->ik", joint))


def expect(votes: Votes, parameters: TaskParameters) -> TaskStatistics:
    nearness, exposure, items, evidence = (_sweep if votes.is_large else _sums)(votes, parameters)
    width = parameters.lean.shape[1]
    exposure = exposure.reshape(votes.n_workers, len(EASES), width)
    said = votes.said if width > 1 else np.zeros((votes.n_workers, 1))
    evidence += np.einsum("wk,wk->", said, parameters.log_guess)
    return TaskStatistics(
        nearness, exposure, said, items.reshape(parameters.log_prior.shape), float(evidence)
    )


def _sums(votes: Votes, parameters: TaskParameters) -> tuple[Floats, Floats, Floats, float]:
    """Nearness, exposure, items and evidence."""
    joint, evidence = votes.joint_posterior(joint_scores(votes, parameters))
    joint[(votes.per_item == 0) & ~votes.has_gold] = 0
    flat = joint.reshape(votes.n_items, len(EASES) * votes.n_classes)
    eased = parameters.response.spread(np.einsum("iek,e->ik", joint, EASES))
    exposure = votes.worker_matrix.T @ (flat if parameters.lean.shape[1] > 1 else np.einsum("iek->ie", joint))
    nearness = votes.by_worker(votes.weighted(votes.support(eased)))
    return nearness, exposure, votes.item_tasks.sums(flat), evidence.sum()


def _sweep(
    votes: Votes, parameters: TaskParameters, answers: Floats = _NO_TABLE
) -> tuple[Floats, Floats, Floats, float]:
    """`_sums`, compiled."""
    from crowdweave.numerics import sweeps

    response, log_prior = parameters.response, plain(parameters.log_prior.ravel())
    near = plain(response.table) if isinstance(response, OrderedResponse) else _NO_TABLE
    cost = plain(parameters.log_normaliser.reshape(votes.n_workers, -1))
    sums = np.zeros(votes.n_workers), np.zeros(cost.shape, cost.dtype), np.zeros(len(log_prior))
    sheet = votes.sheet._replace(eases=tuple(EASES.tolist()))
    worker, ability = plain(votes.worker), plain(parameters.ability)
    return *sums, sweeps.abilities(sheet, worker, ability, near, cost, log_prior, *sums, answers)


def read_abilities(
    statistics: TaskStatistics, parameters: TaskParameters, run: Run = _ONE_THREAD
) -> Gaussians:
    """What this task's labels alone say of each worker: a Gaussian with their slope and curvature."""
    tables = parameters.ability, parameters.log_guess, statistics.exposure
    expected = Moments(*_in_blocks(run, parameters.response.nearness, *tables))
    precision = expected.variance + 1e-3
    return Gaussians(parameters.ability + (statistics.nearness - expected.mean) / precision, precision)


def update(
    statistics: TaskStatistics,
    parameters: TaskParameters,
    readings: Gaussians,
    prior: Gaussians,
    run: Run = _ONE_THREAD,
) -> TaskParameters:
    best = readings.times(prior).mean
    ability = parameters.ability + (best - parameters.ability).clip(-_LONGEST_STEP, _LONGEST_STEP)
    ability, lean, response = ability.clip(-MOST_ABILITY, MOST_ABILITY), parameters.lean, parameters.response
    if lean.shape[1] > 1:
        expected = Moments(
            *_in_blocks(run, response.labels, ability, parameters.log_guess, statistics.exposure)
        )
        tasks = parameters.tasks
        usual = tasks.spread(tasks.sums(lean) / (tasks.sums(np.ones((len(lean), 1))) + PSEUDO_COUNT))
        slope = statistics.said - expected.mean - (lean - usual) / _LEAN_VARIANCE
        # Twice the variance bounds the curvature of all of a worker's leans at once.
        step = slope / (2 * expected.variance + 1 / _LEAN_VARIANCE)
        lean = lean + step.clip(-_LONGEST_STEP, _LONGEST_STEP)
    log_prior = _log_prior(statistics.items, parameters.voted)
    precision = parameters.log_normaliser.dtype.type
    return parameters_at(
        response, ability, lean, log_prior, parameters.voted, precision, parameters.tasks, run
    )


def _log_prior(items: Floats, voted: Floats) -> Floats:
    """Each class has its own mix of easy and hard items."""
    eases = items + PSEUDO_COUNT * EASE_SHARES[:, None]
    classes = (items.sum(axis=-2) + voted + PSEUDO_COUNT)[..., None, :]
    return safe_log(eases / eases.sum(axis=-2, keepdims=True) * classes / classes.sum(axis=-1, keepdims=True))
