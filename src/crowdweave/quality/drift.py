"""Whose accuracy now is clearly under their record."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.core.labels import Task
from crowdweave.numerics.arrays import Bools, Floats, Ints, ratio, sum_by
from crowdweave.numerics.intervals import Z, fisher, wilson
from crowdweave.quality.accuracy import Skill
from crowdweave.quality.assessment import Assessment
from crowdweave.quality.graded import Graded
from crowdweave.quality.shift import shifts_of
from crowdweave.quality.signs import FEWEST_LABELS, Sentences
from crowdweave.quality.stated import stated_skill

# In standard errors. Luck goes this far once in a hundred.
_CLEARLY = 2.3
LEAST_FALL = 0.1
USUAL_WOBBLE = 0.03
_FEWEST_TO_SHOW_DIFFICULTY = 3


class Drift(NamedTuple):
    """By worker."""

    n_labels: Ints
    accuracy: Floats
    n_before: Ints
    accuracy_before: Floats
    expected: Floats
    """The record, less as much as the typical returning worker fell: this batch may be harder."""
    drifted: Bools


class Portion(NamedTuple):
    """By worker: sums over some of the labels."""

    n_labels: Ints
    n_compared: Floats
    earned: Floats
    possible: Floats
    whole: Floats
    """What was possible on all their labels."""


def portion_of(task: Task, own: Graded, labels: Bools, if_scored: bool = False) -> Portion:
    """Sum up these of a block's labels, and if asked only the marks on which the skill rests."""
    by_worker = task.layout.by_worker
    earned, possible = (column * own.is_scored for column in own.marks) if if_scored else own.marks
    sums = (by_worker(column * labels) for column in (own.checks.counted, earned, possible))
    return Portion(by_worker(labels).astype(int), next(sums), next(sums), next(sums), by_worker(possible))


def skill_among(measured: Assessment, some: Portion) -> Skill:
    """Each worker's skill on some of the labels, with an interval for luck alone."""
    whole, is_whole = measured.skill, some.n_labels == measured.per_worker
    if is_whole.all():
        return whole
    seen = whole.seen * ratio(some.possible, some.whole, empty=0).clip(0, 1)
    accuracy = np.where(seen > 1e-6, ratio(some.earned, some.possible), np.nan)
    if measured.task.kind.skill.is_correlation:
        accuracy = accuracy.clip(-1, 1)
        low, high = fisher(accuracy, seen)
    else:
        accuracy = accuracy.clip(0, 1)
        low, high = wilson(accuracy * seen, seen)
    part = accuracy, np.minimum(low, accuracy), np.maximum(high, accuracy), seen
    return Skill(*(np.where(is_whole, *pair) for pair in zip(whole, part, strict=True)))


def on_record(measured: Assessment, some: Portion) -> Skill:
    """`skill_among` as it is kept and shown, with an interval that carries the crowd's shared error.

    The accuracy itself is not shifted, or a batch with gold would look like a fall from one without.
    """
    whole, (accuracy, low, high, seen) = measured.skill, skill_among(measured, some)
    stated = stated_skill(measured, shifts_of([measured.clues])[0])
    is_whole = some.n_labels == measured.per_worker

    def widened(end: Floats, narrow: Floats, wide: Floats, side: int) -> Floats:
        added = ((wide - whole.accuracy) ** 2 - (narrow - whole.accuracy) ** 2).clip(0)
        return np.where(is_whole, wide, accuracy + side * np.sqrt((end - accuracy) ** 2 + added))

    low = widened(low, whole.low, np.minimum(stated.low, whole.accuracy), -1)
    high = widened(high, whole.high, np.maximum(stated.high, whole.accuracy), 1)
    return Skill(accuracy, low.clip(measured.worst), high.clip(max=1), seen)


def luck_alone(kept: Skill, n_labels: Ints, is_correlation: bool) -> Skill:
    """A kept skill with its low end worked out again, without the shared error, which cancels over time."""
    accuracy, _, high, seen = kept
    if is_correlation:
        return Skill(accuracy, fisher(accuracy, seen)[0], high, seen)
    # As far as the labels tell less than gold would, the others' errors add noise at any accuracy.
    unsure = (1 / seen.clip(1e-9) - 1 / n_labels.clip(1)).clip(0) / 4
    below = np.sqrt((accuracy - wilson(accuracy * n_labels, n_labels)[0]) ** 2 + Z**2 * unsure)
    return Skill(accuracy, (accuracy - below).clip(0), high, seen)


def drift_of(now: Skill, n_now: Ints, worker: Ints, before: Skill, n_before: Ints, weight: Floats) -> Drift:
    """The last four have a row for each worker in each earlier batch, which counts by `weight`."""
    n_workers = len(n_now)
    worth = np.where(np.isnan(before.accuracy), 0, weight * before.seen)
    total = sum_by(worker, worth, n_workers)
    record = ratio(sum_by(worker, worth * np.nan_to_num(before.accuracy), n_workers), total)
    # Each interval's side that faces the other.
    doubts = (worth * np.nan_to_num(before.accuracy - before.low) / Z) ** 2
    variance = ratio(sum_by(worker, doubts, n_workers), total**2) + ((now.high - now.accuracy) / Z) ** 2
    n_earlier = np.bincount(worker, n_before, n_workers).astype(int)
    is_judged = (np.minimum(n_now, n_earlier) >= FEWEST_LABELS) & ~np.isnan(record - now.accuracy)

    expected = record
    if np.count_nonzero(is_judged) >= _FEWEST_TO_SHOW_DIFFICULTY:
        expected = record - max(float(np.median((record - now.accuracy)[is_judged])), 0)
    least = np.maximum(_CLEARLY * np.sqrt(variance + USUAL_WOBBLE**2), LEAST_FALL)
    return Drift(
        n_now, now.accuracy, n_earlier, record, expected, is_judged & (expected - now.accuracy > least)
    )


def drifting(drift: Drift, is_correlation: bool) -> Sentences:
    shown = "a correlation of {:.2f}".format if is_correlation else "about {:.0%} right".format
    return {
        int(worker): f"Clearly under their record: {shown(drift.accuracy[worker])} now, and "
        f"{shown(drift.accuracy_before[worker])} on {counted(drift.n_before[worker], 'earlier label')}."
        for worker in np.flatnonzero(drift.drifted)
    }
