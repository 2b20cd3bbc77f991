"""What to do about each worker, and why."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.core.fit import Columns, TaskFit
from crowdweave.core.kind import Scaled, SingleChoice
from crowdweave.core.labels import Task
from crowdweave.numerics.arrays import Bools
from crowdweave.numerics.intervals import COVERAGE, wilson
from crowdweave.quality import signs
from crowdweave.quality.accuracy import Skill, lead_of, typical_of
from crowdweave.quality.assessment import Assessable, Assessment, Finding, assess, shifts_in
from crowdweave.quality.confusions import habits, leanings
from crowdweave.quality.one_answer import one_answer
from crowdweave.quality.pairs import MOST_COMPARED
from crowdweave.quality.shift import Shift
from crowdweave.quality.signs import FEWEST_LABELS, Sentences
from crowdweave.quality.stated import stated_comparisons, stated_skill
from crowdweave.quality.timing import gone_bad, too_fast
from crowdweave.quality.track_record import TrackRecord
from crowdweave.quality.verdicts import KEEP, POOR, STOP, TOO_FEW, VERDICTS, WATCH, on_batch, on_record, shown

__all__ = ["KEEP", "STOP", "TOO_FEW", "VERDICTS", "WATCH", "Finding", "Past", "judge_workers"]

_NOTABLE_SHIFT = 0.02


class Past(NamedTuple):
    """What a history knows of a task's workers."""

    findings: Sequence[Finding]
    record: TrackRecord
    has_record: Bools
    """The workers who are judged on it. The others have no work but this batch's."""
    follows_order: Bools
    stopped_absentees: Callable[[], list[str]]
    """Gives the ids of those who have no label in this batch, and whose record stops them."""


def judge_workers(
    task: Task, fit: TaskFit[Any], past: Past | None = None, shift: Shift | None = None
) -> Columns:
    """Each worker's accuracy with its interval, verdict and evidence; and on a scale, bias and noise.

    The figures are this batch's. Given a `past`, the verdicts rest on the whole record.
    `shift` is the task's within its job. It moves the figures, and never whom to watch or stop.
    """
    measured, shift = assess(task, fit), shift or shifts_in([task], [fit])[0]
    stated = stated_skill(measured, shift)
    (verdict, reasons), findings = on_batch(measured, stated, shift), _findings(measured, shift)
    for finding in measured.findings:
        for worker in finding.sentences if finding.verdict == STOP else ():
            # "It may be bad luck" would contradict what stops them.
            reasons[worker] = reasons[worker] if verdict[worker] == STOP else ""
    if past is not None:
        whole = on_record(measured, stated, shift, past.record, past.follows_order)
        for worker in np.flatnonzero(past.has_record).tolist():
            verdict[worker], reasons[worker] = whole.level[worker], whole.reason[worker]
        findings += past.findings
    scores = _scores(measured, stated)
    evidence = [f"{score} {reason}".strip() for score, reason in zip(scores, reasons, strict=True)]
    for finding in findings:
        for worker, sentence in finding.sentences.items():
            verdict[worker] = max(verdict[worker], finding.verdict)
            evidence[worker] += f" {sentence}"
    accuracy, low, high, _ = stated
    words = {"verdict": np.array(VERDICTS, object)[verdict], "evidence": np.array(evidence, object)}
    leaning = {} if measured.leaning is None else measured.leaning._asdict()
    return {"accuracy": accuracy, "low": low, "high": high, **words, **leaning, **(measured.figures or {})}


def _findings(measured: Assessment, shift: Shift) -> list[Finding]:
    task, graded = measured.task, measured.graded
    if not measured.per_worker.any():
        return []
    sure, alone = ({}, {}) if measured.finds_one_answer else measured.one_answer or one_answer(graded)
    chance = measured.chance
    poor = chance + POOR * float(lead_of(typical_of(measured.skill, chance).median, chance))
    findings = [
        *measured.findings,
        Finding(sure, STOP),
        Finding(alone, WATCH),
        Finding(too_fast(graded) if measured.has_seconds else {}, WATCH),
        Finding(gone_bad(graded, poor) if measured.has_times else {}, WATCH),
    ]
    if measured.shared_errors is not None:
        findings.append(Finding(_sharing(measured.shared_errors), WATCH))
    if measured.leaning is not None:
        unit = task.kind.unit if isinstance(task.kind, Scaled) else ""
        findings.append(Finding(signs.leans(measured.leaning, measured.n_compared, unit), WATCH))
    if measured.favourites is not None:
        findings.append(Finding(leanings(task, measured.favourites), KEEP))
    if measured.confusions is not None:
        findings.append(Finding(habits(task, measured.confusions), KEEP))
    if task.layout.n_workers <= MOST_COMPARED:
        findings.append(Finding(_rivals(measured, shift), KEEP))
    return findings


def _sharing(pairs: Columns) -> Sentences:
    return {
        int(
            pairs[side][row]
        ): f"Gave the same wrong answer as another worker on {pairs['wrong_together'][row]:,} "
        f"of {pairs['n_items'][row]:,} items, where luck explains {pairs['expected'][row]:,.0f}."
        for row in np.argsort(pairs["wrong_together"], kind="stable")
        for side in ("worker", "other_worker")
    }


def _rivals(measured: Assessment, shift: Shift) -> Sentences:
    """In a small panel: who cannot be told from the best of those with enough labels."""
    pairs, is_known = stated_comparisons(measured, shift), measured.n_compared >= FEWEST_LABELS
    rows = np.flatnonzero(is_known[pairs["worker"]] & is_known[pairs["other_worker"]])
    if not len(rows):
        return {}
    best = pairs["worker"][rows[0]]
    rivals = pairs["other_worker"][rows[(pairs["worker"][rows] == best) & ~pairs["told_apart"][rows]]]
    doubt = f", but cannot be told apart from {counted(len(rivals), 'other')}" if len(rivals) else ""
    sentences = dict.fromkeys(rivals.tolist(), "Cannot be told apart from the highest scorer.")
    return {**sentences, int(best): f"Scores highest{doubt}."}


def _scores(measured: Assessment, stated: Skill) -> list[str]:
    """For each worker, the figure and what it rests on."""
    kind, n_gold = measured.task.kind, measured.n_gold.round().astype(int)
    gold_low, gold_high = wilson(measured.gold_right, n_gold)
    sentences = []
    # As Python's own numbers, which format several times sooner than numpy's.
    columns = stated.accuracy, measured.skill.accuracy, measured.n_compared, measured.exposure
    for worker, (accuracy, unshifted, n, exposure) in enumerate(
        zip(*(c.tolist() for c in columns), strict=True)
    ):
        if math.isnan(accuracy):
            sentences.append(_unmeasured(measured, n))
            continue
        if exposure:
            basis = f"{counted(round(n), 'item')} {kind.skill.basis}{' or gold' if exposure < 1 else ''}"
        else:
            basis = counted(n_gold[worker], "gold item")
        sentence = f"{kind.skill.sentence.format(shown(measured, accuracy))}, on {basis}."
        if abs(unshifted - accuracy) >= _NOTABLE_SHIFT:
            sentence += f" It would be {shown(measured, unshifted)} if workers never erred together."
        if n_gold[worker] and isinstance(kind, SingleChoice):
            note = f"{COVERAGE:.0%} interval {gold_low[worker]:.1%} to {gold_high[worker]:.1%}"
            if measured.gold_is_picked and exposure:
                note = "it does not look drawn at random"
            sentence += f" Gold: {round(measured.gold_right[worker]):,} of {n_gold[worker]:,} ({note})."
        sentences.append(sentence)
    return sentences


def _unmeasured(measured: Assessment, n_compared: float) -> str:
    if not isinstance(measured.task.kind, Assessable):
        return f"Workers are not measured on {measured.task.kind.noun}."
    if not measured.trusts_agreement:
        return "The workers agree no more than chance explains, so nothing can be told without gold."
    if n_compared or measured.gold_is_picked:
        return "Too little to measure skill by."
    return "No other worker or gold to compare with."
