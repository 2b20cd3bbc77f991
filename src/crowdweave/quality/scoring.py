"""From each label's credit to each worker's skill: which labels count, and their sums."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Bools, Floats, Ints, ratio, sum_by
from crowdweave.quality.accuracy import CreditMoments, LabelScores, Skill, skill_from
from crowdweave.quality.graded import Graded
from crowdweave.quality.measures import Assessment
from crowdweave.quality.misses import Trial
from crowdweave.quality.signs import FEWEST_LABELS

_ENOUGH_GOLD = 50
_CLEARLY = 3.3


class _Sums(NamedTuple):
    """By worker."""

    sorts: Floats
    """For labels without gold, with gold alone, and with gold and company: the credits, and the weight."""
    per_worker: Ints
    n_shared: Floats
    is_noise: bool
    has_seconds: bool
    has_times: bool


def unmeasured(task: Task, graded: Total) -> Assessment:
    unknown = np.full(task.layout.n_workers, np.nan)
    skill = Skill(unknown, unknown, unknown, np.zeros(len(unknown)))
    return plain_assessment(task, graded.then(_uncredited), 0.5, skill)


def plain_assessment(task: Task, credited: Total, chance: float, skill: Skill) -> Assessment:
    """With every label scored, and nobody by gold alone."""
    nobody = np.zeros(task.layout.n_workers, bool)
    measured = _assessment(task, credited, credited(_sums), chance, nobody, Trial())
    return replace(measured, skill=skill, gold_right=np.zeros(len(nobody)), totals=None)


def scored_assessment(task: Task, credited: Total, chance: float, trial: Trial, is_fair: bool) -> Assessment:
    """Much gold speaks alone for its worker. Gold picked from the crowd's mistakes is set aside.

    The blocks hold `Graded` with their `credits`.
    """
    sums: _Sums = credited(_sums)
    (*others, _), (*gold, n_gold) = sums.sorts[0], sums.sorts[1:].sum(axis=0)
    by_gold = (n_gold.round() >= _ENOUGH_GOLD) & is_fair
    if sums.is_noise:
        by_gold = n_gold.round() > 0
    elif is_fair and not trial.is_hard:
        is_contradicted = _contradicted(CreditMoments(*gold), CreditMoments(*others))
        by_gold |= (n_gold.round() >= FEWEST_LABELS) & is_contradicted
    measured = _assessment(task, credited, sums, chance, by_gold, trial)
    return measured if is_fair else replace(measured, trial=Trial(), gold_is_picked=True, totals=None)


def _assessment(
    task: Task, credited: Total, sums: _Sums, chance: float, by_gold: Bools, trial: Trial
) -> Assessment:
    without_gold, alone, in_company = sums.sorts
    on_gold = alone + in_company * (by_gold | (not trial.is_hard))
    gold, others = CreditMoments(*on_gold[:-1]), CreditMoments(*(without_gold[:-1] * ~by_gold))
    credit = gold.plus(others)
    return Assessment(
        task=task,
        graded=credited.then(_scored, by_gold, trial.is_hard),
        per_worker=sums.per_worker,
        trusts_agreement=not sums.is_noise,
        chance=chance,
        skill=skill_from(credit),
        credit=credit,
        n_compared=without_gold[-1] + on_gold[-1],
        n_gold=alone[-1] + in_company[-1],
        gold_right=alone[0] + in_company[0],
        exposure=ratio(others.possible, credit.possible, empty=0),
        is_duel=bool(np.count_nonzero(sums.n_shared) == 2),
        has_seconds=bool(sums.has_seconds),
        has_times=bool(sums.has_times),
        trial=trial,
        gold_is_picked=trial.is_hard,
        totals=(gold, others),
    )


def _uncredited(task: Task, own: Graded) -> Graded:
    return own._replace(credits=CreditMoments(*[np.zeros(task.layout.n_labels)] * 5))


def _sums(task: Task, own: Graded) -> _Sums:
    layout, checks, n_workers = task.layout, own.checks, task.layout.n_workers
    cell = layout.worker
    if checks.on_gold.any():
        cell = cell + n_workers * checks.on_gold * (1 + checks.has_company)
    columns = [sum_by(cell, column, 3 * n_workers) for column in (*own.credits, checks.counted)]
    is_shared = (layout.workers_per_item > 1) | checks.is_foreseen
    return _Sums(
        np.reshape(columns, (len(columns), 3, n_workers)).swapaxes(0, 1),
        layout.per_worker,
        1.0 * layout.per_worker if is_shared.all() else layout.by_worker(is_shared[layout.item]),
        not checks.trusts_agreement,
        task.seconds is not None,
        task.time is not None,
    )


def _scored(task: Task, own: Graded, by_gold: Bools, is_hard: bool) -> Graded:
    on_gold = own.checks.on_gold
    is_scored = np.where(by_gold[task.layout.worker], on_gold, ~(on_gold & own.checks.has_company & is_hard))
    marks = LabelScores(own.credits.earned, own.credits.possible)
    return Graded(own.answers, own.checks, marks=marks, is_scored=is_scored)


def _contradicted(gold: CreditMoments, others: CreditMoments) -> Bools:
    """Whose gold is far from their figure, even once it is allowed that everyone found it hard or easy."""
    accuracy, widest = skill_from(gold.plus(others)).accuracy, skill_from(gold, _CLEARLY)
    ease = np.nansum((widest.accuracy - accuracy) * widest.seen) / max(widest.seen.sum(), 1)
    return np.asarray((accuracy + max(ease, 0) < widest.low) | (accuracy + min(ease, 0) > widest.high))
