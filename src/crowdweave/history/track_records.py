"""What a history adds to the verdicts: each worker's work batch by batch, with every label counted once."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.kind import SingleChoice
from crowdweave.core.labels import Task
from crowdweave.core.values import text_of
from crowdweave.history.ageing import is_earlier
from crowdweave.history.habits import earlier_labels, follows_order, one_answer_still
from crowdweave.history.recall import Recall, comparable
from crowdweave.history.records import PastTask
from crowdweave.history.summaries import portion_among
from crowdweave.numerics.arrays import Ints
from crowdweave.quality.accuracy import typical_of
from crowdweave.quality.assessment import Assessment
from crowdweave.quality.drift import skill_among
from crowdweave.quality.signs import Sentences
from crowdweave.quality.track_record import Stints, track_record
from crowdweave.quality.verdicts import are_stopped
from crowdweave.quality.workers import KEEP, STOP, Finding, Past


def past_of(measured: Assessment, recalled: Recall, findings: Sequence[Finding]) -> Past:
    """Labels at hand are measured afresh, each under the batch that holds it. Summaries give the rest."""
    task, layout, weights = measured.task, measured.task.layout, recalled.weights
    newest_first = sorted(weights, key=lambda batch: (batch != recalled.present.id, -weights[batch], -batch))
    ages = {batch: age for age, batch in enumerate(newest_first)}
    stored = _stored_for(task, recalled, layout.members)
    at_hand = recalled.at_hand[layout.task].keys() & ages.keys() - {recalled.present.id}
    now = _at_hand(measured, recalled, ages, recalled.present.id)
    before = [_at_hand(measured, recalled, ages, batch) for batch in sorted(at_hand)]
    before += [_summarised(measured, recalled, ages, one) for one in stored]
    stints = Stints(*map(np.concatenate, zip(now, *before, strict=True)))
    record = track_record(stints, layout.n_workers, task.kind.skill.is_correlation)
    has_record = np.bincount(stints.worker[len(now.worker) :], minlength=layout.n_workers) > 0
    findings = [*findings, Finding(_borrowed(task, stored), KEEP)]
    earlier = earlier_labels(task, [(ages[one.part.batch], one) for one in stored], recalled.spellings)
    return Past(
        [*findings, Finding(one_answer_still(measured, earlier), STOP)],
        record,
        has_record,
        follows_order(task, earlier, record.reach),
        partial(_stopped_absentees, measured.detached(), recalled, ages),
    )


def _stopped_absentees(measured: Assessment, recalled: Recall, ages: Mapping[int, int]) -> list[str]:
    task, everyone = measured.task, [one.summaries.select("code", "worker") for one in recalled.past]
    if not everyone:
        return []
    absent = pl.concat(everyone).filter(pl.col("code") >= recalled.n_workers).unique().sort("code")
    if not len(absent) or not (stored := _stored_for(task, recalled, absent["code"].to_numpy())):
        return []
    stints = (_summarised(measured, recalled, ages, one) for one in stored)
    record = track_record(
        Stints(*map(np.concatenate, zip(*stints, strict=True))), len(absent), task.kind.skill.is_correlation
    )
    earlier = earlier_labels(task, [(ages[one.part.batch], one) for one in stored], recalled.spellings)
    is_stopped = are_stopped(record.standing, follows_order(task, earlier, record.reach))
    return sorted(absent["worker"].filter(is_stopped))


def _stored_for(task: Task, recalled: Recall, workers: Ints) -> list[PastTask]:
    """The earlier batches, and any of the present one that is not at hand, for these workers."""
    present, name = recalled.present, text_of(task.name)
    parts = {own.id for own in comparable(task, recalled) if is_earlier(recalled.batches[own.batch], present)}
    parts |= {own.id for own in recalled.parts if (own.batch, own.task) == (present.id, name)}
    return [one.among(workers) for one in recalled.past if one.part.id in parts]


def _borrowed(task: Task, stored: Sequence[PastTask]) -> Sentences:
    """Say so, where the task has no past under its own name."""
    others = [one for one in stored if one.part.task != text_of(task.name)]
    workers = {worker for one in others for worker in one.summaries.filter(pl.col("seen") > 0)["code"]}
    return dict.fromkeys(workers, "The stored work is from other tasks like this one.")


def _at_hand(measured: Assessment, recalled: Recall, ages: Mapping[int, int], batch: int) -> Stints:
    layout = measured.task.layout
    some = portion_among(measured, recalled.at_hand[layout.task][batch], if_scored=True)
    skill = skill_among(measured, some)
    own = some.n_labels, some.n_compared, skill.accuracy, skill.seen * ~measured.is_deadlocked
    standards = measured.chance, typical_of(skill, measured.chance).median
    return _measured(np.arange(layout.n_workers), ages[batch], recalled.weights[batch], *own, *standards)


def _summarised(measured: Assessment, recalled: Recall, ages: Mapping[int, int], one: PastTask) -> Stints:
    part, rows = one.part, one.summaries
    n_labels, accuracy, seen = (rows[name].to_numpy() for name in ("n_labels", "accuracy", "seen"))
    own = n_labels, one.n_compared(), accuracy, seen
    chance = 1 / max(len(part.classes), 2) if isinstance(part.kind, SingleChoice) else measured.chance
    typical = recalled.typical.get(part.id, np.nan)
    return _measured(rows["code"].to_numpy(), ages[part.batch], one.weight, *own, chance, typical)


def _measured(*columns: Any) -> Stints:
    """Make stints of those columns and constants, less the rows that tell nothing."""
    every = Stints(*np.broadcast_arrays(*columns))
    tells = (every.seen > 0) & (every.n_labels > 0) & np.isfinite(every.accuracy + every.typical)
    return Stints._make(column[tells] for column in every)
