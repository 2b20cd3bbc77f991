"""From a worker's standing to a verdict, on one batch or on their whole record."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.numerics.arrays import Bools, Floats, Ints
from crowdweave.quality.accuracy import Skill, lead_of, typical_of
from crowdweave.quality.assessment import Assessment
from crowdweave.quality.chance import at_chance
from crowdweave.quality.shift import Shift
from crowdweave.quality.signs import FEWEST_LABELS
from crowdweave.quality.track_record import Standing, TrackRecord

VERDICTS = "keep", "too few to tell", "watch", "stop inviting"
KEEP, TOO_FEW, WATCH, STOP = range(len(VERDICTS))

# Places on the way from a guesser's accuracy (0) to the typical worker's (1).
_NEARLY_GUESSING = 0.25
POOR = 0.5
_SURELY_POOR = 0.58
_FAIR = 0.7

_Rule = tuple[Bools | bool, int, str]
"""Where it holds, its verdict, and its reason, in which `{}` stands for the standards."""


class Verdicts(NamedTuple):
    """By worker."""

    level: Ints
    reason: list[str]


def _standing_in_batch(measured: Assessment, stated: Skill) -> Standing:
    """Workers are ranged by the skill before the shift, which would move them all alike."""
    chance, each = measured.chance, np.ones(len(stated.seen))
    typical, lead = (
        typical_of(stated, chance).median,
        lead_of(typical_of(measured.skill, chance).median, chance),
    )
    return Standing(measured.skill, each * chance, each * typical, each * lead, measured.n_compared)


def on_batch(measured: Assessment, stated: Skill, shift: Shift) -> Verdicts:
    """Judge each worker on these labels alone."""
    standing = _standing_in_batch(measured, stated)
    duel = "Where two workers differ, only gold or a third worker can say who is right."
    rules: list[_Rule] = [
        (
            standing.skill.seen == 0,
            TOO_FEW,
            duel * (measured.is_duel and not measured.trusts_agreement),
        ),
        (_are_few(standing), TOO_FEW, f"A verdict needs {FEWEST_LABELS} such items."),
        (measured.is_deadlocked, TOO_FEW, duel),
        *_by_accuracy(standing, measured.follows_order),
        _may_be_guessing(standing, stated, shift),
    ]
    return _first(rules, measured, standing)


def on_record(
    measured: Assessment, stated: Skill, shift: Shift, record: TrackRecord, followed_order: Bools
) -> Verdicts:
    """Judge each worker on their record. A good one keeps nobody whose latest work speaks against them."""
    standing, follows_order = record.standing, measured.follows_order | followed_order
    is_noise = not measured.trusts_agreement and at_chance(measured.task, measured.graded)
    rules: list[_Rule] = [
        (_are_few(standing), TOO_FEW, "That is too little for a verdict."),
        *_by_accuracy(standing, follows_order),
        (
            are_stopped(record.latest, follows_order),
            WATCH,
            "This batch alone is little or no better than guessing, which may be bad luck.",
        ),
        (
            record.slump < POOR,
            WATCH,
            "Their latest work looks weak, but it may be bad luck.",
        ),
        (is_noise & (measured.skill.seen == 0), TOO_FEW, "That does not vouch for this batch."),
        _may_be_guessing(standing, stated, shift),
    ]
    level, reasons = _first(rules, measured, standing)
    bases = (_basis(measured, record, worker) for worker in range(len(level)))
    return Verdicts(
        level, [f"{basis} {reason}".strip() for basis, reason in zip(bases, reasons, strict=True)]
    )


def are_stopped(standing: Standing, follows_order: Bools) -> Bools:
    """Mark those whom their record alone would stop."""
    return _is_guessing(standing) & ~_are_few(standing) & ~follows_order


def shown(measured: Assessment, accuracy: float) -> str:
    return f"{accuracy:.2f}" if measured.task.kind.skill.is_correlation else f"{accuracy:.0%}"


def _level(standing: Standing, place: float) -> Floats:
    """The accuracy that lies this far from a guesser's to the typical worker's."""
    return standing.chance + place * standing.lead


def _are_few(standing: Standing) -> Bools:
    return standing.n_compared < FEWEST_LABELS - 1e-6


def _is_guessing(standing: Standing) -> Bools:
    accuracy, _, high, _ = standing.skill
    return (accuracy < _level(standing, _NEARLY_GUESSING)) & (high < _level(standing, _SURELY_POOR))


def _by_accuracy(standing: Standing, follows_order: Bools | bool) -> list[_Rule]:
    accuracy, _, high, _ = standing.skill
    return [
        (
            _is_guessing(standing) & np.logical_not(follows_order),
            STOP,
            "Little or no better than guessing {}.",
        ),
        (high < _level(standing, _FAIR), WATCH, "Clearly below the typical worker {}."),
        (accuracy < _level(standing, POOR), WATCH, "Looks weak, but it may be bad luck {}."),
    ]


def _may_be_guessing(standing: Standing, stated: Skill, shift: Shift) -> _Rule:
    is_mostly_shared = shift.likeliest > 0.5
    low = stated.low if is_mostly_shared else standing.skill.low
    return low <= standing.chance, TOO_FEW, "Guessing cannot yet be ruled out."


def _first(rules: Sequence[_Rule], measured: Assessment, standing: Standing) -> Verdicts:
    """The first rule that holds decides. Where none does, the worker is kept."""
    holds, levels, reasons = zip(*rules, (True, KEEP, ""), strict=True)
    first = np.argmax(np.broadcast_arrays(*holds), axis=0)

    def standards(worker: int) -> str:
        chance, typical = standing.chance[worker], standing.typical[worker]
        usual = f", the typical worker {shown(measured, typical)}" if typical > chance else ""
        return f"(guessing scores {shown(measured, chance)}{usual})"

    said = [reasons[rule] for rule in first]
    said = [own.format(standards(worker)) if "{}" in own else own for worker, own in enumerate(said)]
    return Verdicts(np.take(levels, first), said)


def _basis(measured: Assessment, record: TrackRecord, worker: int) -> str:
    """What the verdict rests on, and what it leaves out."""

    def score(accuracy: float) -> str:
        sentence = measured.task.kind.skill.sentence.format(shown(measured, accuracy))
        return sentence[0].lower() + sentence[1:]

    n_labels, n_batches, n_left_out = (
        int(own[worker]) for own in (record.n_labels, record.n_batches, record.n_left_out)
    )
    ageing = ", older ones counting for less" if n_batches > 1 else ""
    work = f"{counted(n_labels, 'label')} in {counted(n_batches, 'batch')}{ageing}"
    now = score(record.standing.skill.accuracy[worker])
    if not n_left_out:
        return f"The verdict rests on their whole record of {work}: {now}."
    return (
        f"Their work has clearly changed, so the verdict rests on their last {work}: {now}. "
        f"It leaves out the {n_left_out:,} before ({score(record.accuracy_left_out[worker])})."
    )
