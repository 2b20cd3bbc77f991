"""What workers' scores in other tasks, of any kind, say of their errors in this one.

A worker's standing is the log odds of their errors, in standard deviations of their crowd. The other tasks
are pooled into a few sources, and each counts as far as its standings go with this task's own.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from crowdweave.core.questions import Reputation
from crowdweave.core.record import RatingsRecord, SkillRecord, VotesRecord
from crowdweave.models.numbers.steps import N_TRAITS, NOISE
from crowdweave.numerics.arrays import Floats, sum_by
from crowdweave.numerics.logspace import sigmoid, softmax

Standings = Floats
"""Two rows by worker, which add over tasks: the precision of the standing, and the standing times that."""

_CORRELATIONS = np.linspace(-0.95, 0.95, 39)
_SPREADS = np.geomspace(0.1, 3, 30)
# Before the labels show them: how standings correlate, and the spread of the log odds of errors.
_SAME_TASK, _SAME_KIND, _OTHER_KIND, _CORRELATION_DOUBT = 0.8, 0.4, 0.0, 0.35
_USUAL_SPREAD, _LOG_SPREAD_DOUBT = 0.7, 0.7


class Pools:
    """The standings of a job's workers, summed over the tasks of each sort and over each task's past."""

    def __init__(self, now: Sequence[SkillRecord], past: Sequence[SkillRecord], n_workers: int) -> None:
        self.n_workers = n_workers
        self.by_sort: dict[type, Standings] = defaultdict(lambda: np.zeros((2, n_workers)))
        self.earlier: dict[tuple[type, str], Standings] = defaultdict(lambda: np.zeros((2, n_workers)))
        for record in now:
            self.by_sort[record.asks] += _standings_in(record, n_workers)[0]
        for record in past:
            self.by_sort[record.asks] += (standings := _standings_in(record, n_workers)[0])
            self.earlier[record.asks, record.name] += standings

    def reputation(self, task: SkillRecord, with_own_sort: bool) -> Reputation | None:
        """Foresee the errors of a present task's workers. Their scores in it only weigh the sources."""
        own, spread = _standings_in(task, self.n_workers)
        sources = [(pool, _OTHER_KIND) for asks, pool in self.by_sort.items() if asks is not task.asks]
        if with_own_sort:
            earlier = self.earlier[task.asks, task.name]
            sources += [
                (earlier, _SAME_TASK),
                ((self.by_sort[task.asks] - earlier - own).round(9), _SAME_KIND),
            ]
        precision, pull = np.zeros((2, len(task.worker)))
        for pool, usual in sources:
            theirs = pool[:, task.worker]
            correlation = _correlation(own[:, task.worker], theirs, usual)
            noise = 1 + theirs[0] * (1 - correlation**2)
            precision += correlation**2 * theirs[0] / noise
            pull += correlation * theirs[1] / noise
        return Reputation(np.exp(spread * pull / (1 + precision)), 1 + precision) if precision.any() else None


def as_votes(name: str, pool: Standings) -> VotesRecord:
    """Write standings as a past task of two classes that would have told as much."""
    worker = np.flatnonzero(pool[0] > 0)
    precision, pull = pool[:, worker]
    wrong = sigmoid(pull / (precision + 1) - 1.5)
    seen = precision / (wrong * (1 - wrong))
    counts = np.column_stack([seen * (1 - wrong), seen * wrong])
    return VotesRecord(name, ("", ""), worker, np.zeros(len(worker), int), counts)


def as_ratings(name: str, pool: Standings) -> RatingsRecord:
    """Write standings as a past task of numbers, which tells of the workers' noise alone."""
    worker = np.flatnonzero(pool[0] > 0)
    tables = np.zeros((2, N_TRAITS, len(worker)))
    tables[:, NOISE] = pool[:, None, worker]
    return RatingsRecord(name, worker, *tables)


def _standings_in(record: SkillRecord, n_workers: int) -> tuple[Standings, float]:
    """Place the job's workers within the record's crowd. Also gives the spread of that crowd."""
    is_known = (record.seen > 0) & np.isfinite(record.accuracy)
    worker, accuracy, seen = record.worker[is_known], record.accuracy[is_known].clip(0), record.seen[is_known]
    if len(worker) < 2:
        return np.zeros((2, n_workers)), _USUAL_SPREAD
    # One imagined label of the crowd's, lest a short perfect run stand infinitely high.
    usual = ((accuracy * seen).sum() + 1) / (seen.sum() + 2)
    right, wrong = accuracy * seen + usual, (1 - accuracy) * seen + 1 - usual
    odds, variance = np.log((wrong + 0.5) / (right + 0.5)), 1 / (right + 0.5) + 1 / (wrong + 0.5)
    centre, spread = _crowd(odds, variance)
    precision, here = record.weight * spread**2 / variance, worker < n_workers
    columns = precision, precision * (odds - centre) / spread
    return np.array([sum_by(worker[here], own[here], n_workers) for own in columns]), spread


def _crowd(values: Floats, variance: Floats) -> tuple[float, float]:
    """Find the centre and the spread of the truths behind these noisy values."""
    weights = 1 / (_SPREADS[:, None] ** 2 + variance)
    centres = (weights * values).sum(axis=1) / weights.sum(axis=1)
    fit = (np.log(weights) - weights * (values - centres[:, None]) ** 2).sum(axis=1)
    prior = -((np.log(_SPREADS / _USUAL_SPREAD) / _LOG_SPREAD_DOUBT) ** 2)
    chances = _posterior(fit - np.log(weights.sum(axis=1)) + prior)
    return float((chances * centres).sum()), float((chances * _SPREADS).sum())


def _correlation(one: Standings, other: Standings, usual: float) -> float:
    """Give the expected correlation of the true standings, from the workers who have both."""
    if not (both := (one[0] > 0) & (other[0] > 0)).any():
        return usual
    (x, a), (y, b) = ((pull[both] / sure[both], 1 + 1 / sure[both]) for sure, pull in (one, other))
    rho = _CORRELATIONS[:, None]
    determinant = a * b - rho**2
    fit = -(np.log(determinant) + (b * x**2 - 2 * rho * x * y + a * y**2) / determinant).sum(axis=1)
    prior = -(((_CORRELATIONS - usual) / _CORRELATION_DOUBT) ** 2)
    return float((_posterior(fit + prior) * _CORRELATIONS).sum())


def _posterior(twice_the_log: Floats) -> Floats:
    return softmax(twice_the_log[None] / 2)[0].ravel()
