"""How often each worker picks the better side, and how they go wrong.

A label is held against gold, or else against all that the other workers and the leaderboard say of its pair.
So a worker can be judged who never shares a pair with another.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.core.kind import SkillWords
from crowdweave.core.labels import Task, Total
from crowdweave.kinds.pair.answers import Inference, Preferences
from crowdweave.kinds.pair.habits import Sided, flips, never_choosing, reversed_in, sided_in, sides
from crowdweave.kinds.pair.sides import LABELS
from crowdweave.models.pairs.lessons import Lesson
from crowdweave.models.pairs.question import LEFT, RIGHT
from crowdweave.models.pairs.standings import RELIABLE, Standings
from crowdweave.models.pairs.states import ANSWERS
from crowdweave.numerics.arrays import Floats, leaders, sum_by
from crowdweave.quality.accuracy import CreditMoments, credits_given
from crowdweave.quality.assessment import Assessment, Finding, Suspicion
from crowdweave.quality.checks import LabelChecks
from crowdweave.quality.graded import Graded
from crowdweave.quality.misses import Trial, is_typical
from crowdweave.quality.scoring import scored_assessment
from crowdweave.quality.signs import FEWEST_LABELS
from crowdweave.quality.verdicts import KEEP, STOP, WATCH

SKILL = SkillWords(
    title="Right on clear pairs",
    sentence="Picks the better side of a clear pair about {} of the time",
    basis="held against the other labels",
    figures=(
        ("reliability", "Reliability", "{:z.2f}"),
        ("side_bias", "Lean to the left", "{:+z.2f}"),
        ("flip_rate", "Flips with order", "{:.0%}"),
    ),
)
CHANCE = 0.5
_LEAST_USUAL = 0.5
_SUREST = 0.99
"""Of a mistake that only the other workers show. Among these, a pick of the wrong side comes first."""
_PIVOT = 0.65
"""The accuracy that the credits measure best: between a guesser's and a usual worker's."""


def _credited(_: Task, own: Graded) -> Graded:
    inferred = own.answers.inferred
    asked, checks = inferred.asked, replace(inferred.checks, on_gold=own.checks.on_gold)
    left, picked = _left_is_better(inferred, checks), asked.outcome <= RIGHT
    if_right = np.stack([left, 1 - left])
    credits = credits_given(if_right, if_right[::-1], asked.outcome.clip(max=RIGHT), _PIVOT)
    credits *= checks.counted * picked * (1 if asked.weight is None else asked.weight)
    return own._replace(checks=checks, credits=CreditMoments(*credits))


@dataclass(frozen=True)
class _Fitted:
    """What every block knows alike, so that adding keeps the first's."""

    standings: Standings
    lesson: Lesson

    def __add__(self, other: "_Fitted") -> "_Fitted":
        return self


def _habits(_: Task, own: Graded) -> tuple[Any, ...]:
    inferred = own.answers.inferred
    return _Fitted(inferred.standings, inferred.lesson), *sided_in(inferred)


def assessed(task: Task, graded: Total) -> Assessment:
    measured = scored_assessment(task, graded.then(_credited), CHANCE, Trial(), is_typical(task, graded))
    fitted, *by_worker = graded(_habits)
    sums, census = Sided(*by_worker), fitted.standings.census
    (flipped, n_both), (one_sided, leaning) = flips(sums, census.has_prompts), sides(sums)
    figures = {
        "reliability": _reliability(fitted),
        "side_bias": np.where(sums.n_labels > 0, fitted.lesson.side_bias, np.nan),
        "flip_rate": flipped,
    }
    flipping = {
        worker: f"Changed their verdict with the order on {flipped[worker]:.0%} of the "
        f"{counted(int(n_both[worker]), 'pair')} seen both ways."
        for worker in np.flatnonzero(n_both >= FEWEST_LABELS).tolist()
    }
    findings = [
        Finding(one_sided, STOP),
        Finding({w: said for w, said in reversed_in(measured).items() if w not in one_sided}, STOP),
        Finding(never_choosing(census), WATCH),
        Finding(leaning, KEEP),
        Finding(flipping, KEEP),
    ]
    return replace(measured, figures=figures, findings=findings, finds_one_answer=True)


def suspected(answers: Preferences) -> Suspicion:
    """A label is suspect if the others give another answer, and the pair's own answer is not its either."""
    asked, table = answers.inferred.asked, answers.probabilities
    known, said = answers.known[asked.item], (asked.item, asked.outcome)
    answer = np.where(known >= 0, known, answers.inferred.pairs.without.argmax(axis=1))
    doubt = (1 - table[said]).clip(max=np.where(known >= 0, 1, _SUREST))
    confidence = doubt * (asked.outcome != answer) * ~leaders(table)[said]
    is_opposite = 1.0 * (np.maximum(asked.outcome, answer) <= RIGHT)
    return Suspicion(
        confidence,
        is_opposite,
        lambda rows: (LABELS.gather(asked.outcome[rows]), LABELS.gather(answer[rows])),
    )


def _left_is_better(inferred: Inference, checks: LabelChecks) -> Floats:
    """By label, for a worker who picks a side. Where neither is better, either pick earns half."""
    asked, pairs, responses = inferred.asked, inferred.pairs, inferred.lesson.responses
    picks = sum_by(ANSWERS, responses[LEFT] + responses[RIGHT], len(LABELS)) / np.bincount(ANSWERS)
    chances, known = pairs.without * picks, np.flatnonzero(checks.on_gold)
    chances[known] = np.eye(len(LABELS))[asked.gold[asked.item[known]]]
    return np.asarray(0.5 + (chances[:, LEFT] - chances[:, RIGHT]) / chances.sum(axis=1) / 2)


def _reliability(fitted: _Fitted) -> Floats:
    """Scale the workers' slopes so that the average among those whom the board takes for reliable is 1."""
    slope, n_labels = fitted.lesson.reliability, fitted.standings.census.per_worker
    weight = fitted.standings.workers.types[:, RELIABLE] * n_labels.clip(max=5 * FEWEST_LABELS)
    usual = ((weight * slope).sum() + FEWEST_LABELS) / (weight.sum() + FEWEST_LABELS)
    return np.where(n_labels > 0, slope / max(usual, _LEAST_USUAL), np.nan)
