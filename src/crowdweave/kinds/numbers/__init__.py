"""Numbers: each answer is an estimate with an interval."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.fit import Estimates, FromFeatures, TaskFit
from crowdweave.core.kind import Decisions, Remembered, Scaled, SkillWords
from crowdweave.core.labels import Task, Total
from crowdweave.core.record import RatingsRecord, Records
from crowdweave.core.spelling import Spelling
from crowdweave.core.values import LARGEST, as_numbers, as_ratings, refuse_huge
from crowdweave.core.votes import Ratings
from crowdweave.kinds.numbers import report
from crowdweave.kinds.numbers.outlook import outlook_by_ratings, shared_variance
from crowdweave.kinds.shared.counts import blobs_of, rows_in, share_of
from crowdweave.learn.learnable import Learnable
from crowdweave.numerics.arrays import Floats, Ints
from crowdweave.numerics.intervals import Z
from crowdweave.quality.agreement import interval_alpha
from crowdweave.quality.agreement_table import Agreeing, Measure, meaning_of, undefined
from crowdweave.quality.assessment import Assessable, Assessment
from crowdweave.quality.gains import Plannable
from crowdweave.quality.misses import Trial, is_typical, trial_on_numbers
from crowdweave.quality.panel import Panels
from crowdweave.quality.raters import raters_of, with_closeness
from crowdweave.quality.scale import scaled
from crowdweave.quality.scoring import plain_assessment
from crowdweave.quality.suspicions import suspect_ratings, with_tolerance
from crowdweave.report.capabilities import Charted
from crowdweave.report.reading import Estimated
from crowdweave.view.editor import Editable, Editor

if TYPE_CHECKING:
    from crowdweave.learn.evidence import FeatureRows

STORED_TRAITS = np.dtype([("precision", "<f8", (4,)), ("pull", "<f8", (4,))])
"""A worker's column of a `RatingsRecord`, in a history."""

_OTHER_FIXES = ", declare them with abstain= (--abstain), or use kind='class' (--kind class)"


class Numbers(Scaled, Assessable, Agreeing, Plannable, Remembered, Learnable, Charted, Estimated, Editable):
    name, noun, asks, has_confidence = "number", "numbers", Ratings, False
    skill = SkillWords("Correlation", "Correlation of about {}", is_correlation=True)
    charts, tables = staticmethod(report.rating_charts), staticmethod(report.most_disputed)
    first_screen, outlook = staticmethod(report.first_screen), staticmethod(outlook_by_ratings)
    suspect, fitness = staticmethod(suspect_ratings), staticmethod(report.fitness)
    suspicious = staticmethod(with_tolerance)

    def parse(self, task: Task, known: pl.Series, spelling: Spelling) -> pl.Series:
        return _gold(known, task)

    def declare(self, task: Task, classes: pl.Series | None, spelling: Spelling) -> tuple[Task, list[str]]:
        _numbers(task.values, task, "its labels", _OTHER_FIXES)
        return replace(task, gold=_gold(task.gold, task)), []

    def questions(self, task: Task) -> list[Ratings]:
        return [task.ratings]

    def join(self, task: Task, fits: Sequence[TaskFit[Estimates]]) -> TaskFit[Estimates]:
        """Refuse huge labels that decide an answer. Those that the others outvote may stay."""
        (fit,), layout = fits, task.layout
        if (is_huge := np.abs(task.ratings.value) > LARGEST).any():
            prevail = 2 * np.bincount(layout.item, is_huge, len(task.items)) > layout.per_item
            if prevail.any() or (np.abs(fit.answers.value) > LARGEST).any():
                refuse_huge(as_numbers(task.values).to_numpy(), f"Task {task.name!r}")
        return fit

    def decide(self, task: Task, answers: Estimates) -> Decisions:
        label = pl.Series(answers.value, nan_to_null=True)
        return Decisions(label, np.full(len(label), np.nan), interval=(answers.low, answers.high))

    def fix(self, task: Task, answers: Estimates) -> Estimates:
        return answers.with_gold_fixed(task.ratings.gold)

    def score(self, task: Task, answers: Estimates, items: Ints) -> dict[str, Floats]:
        return {"squared_error": (answers.value - task.ratings.gold)[items] ** 2}

    def doubt(self, decisions: Decisions, tolerance: float) -> Floats:
        from scipy.special import ndtr

        assert decisions.interval is not None
        low, high = decisions.interval
        return np.asarray(2 * ndtr(-2 * Z * tolerance / (high - low).clip(1e-100)))

    def differ(self, answers: pl.Series, decided: pl.Series, tolerance: float) -> pl.Series:
        # 1.1 less 1.0 is a hair over 0.1.
        return (as_numbers(answers) - as_numbers(decided)).abs() > tolerance * (1 + 1e-9)

    def positions(self, task: Task) -> tuple[Floats, Floats]:
        return as_ratings(task.values), as_numbers(task.gold).to_numpy()

    def usual_range(self, task: Task) -> tuple[float, float]:
        centre = float(np.median(values := self.positions(task)[0]))
        return centre, float(np.median(np.abs(values - centre))) or 1

    def editor(self, task: Task, item: int) -> Editor:
        """The slider spans all but the wildest of a sample of the task's labels."""
        values = task.ratings.value[:: task.layout.n_labels // 10_000 + 1]
        low, high = np.quantile(values, [0.002, 0.998], method="nearest") if len(values) else (0, 1)
        return Editor("number", {"low": float(low), "high": float(high)}, "listed")

    def worded(self, task: Task, item: int, label: str) -> str:
        number = float(label)
        return f"{number:.2f}".rstrip("0").rstrip(".") if 10 <= abs(number) < 1e15 else f"{number:.4g}"

    def assess(self, task: Task, graded: Total) -> Assessment:
        raters = raters_of(graded := scaled(task, graded))
        credited = graded.then(with_closeness, raters.means, raters.spreads)
        has_trial = task.has_gold.any() and is_typical(task, graded)
        return replace(
            plain_assessment(task, credited, 0, raters.correlation()),
            trial=trial_on_numbers(graded) if has_trial else Trial(),
            clarity=raters.clarity(),
            leaning=raters.leaning(),
        )

    def agreement(self, task: Task, panels: Panels) -> list[Measure]:
        if panels.total(_n_huge):
            return undefined("some labels are too large to work with")
        alpha = interval_alpha(panels, lambda own: self.positions(own)[0])
        known = Measure("krippendorff_alpha", *alpha[:3], meaning_of(alpha, "Interval: "))
        rows = undefined("it counts exact matches, which do not suit numbers")
        return [known if row.measure == known.measure else row for row in rows]

    def pack(self, task: Task, fit: TaskFit[Estimates], weighted: Total) -> list[bytes]:
        share = share_of(weighted)
        if fit.record is None:
            return [b""] * len(share)
        rows, counted = np.empty(len(share), STORED_TRAITS), np.flatnonzero(share)
        rows["precision"], rows["pull"] = (fit.record.precision * share).T, (fit.record.pull * share).T
        return blobs_of(rows[counted], counted, len(share))

    def unpack(self, name: str, classes: pl.Series, blobs: pl.Series, worker: Ints, weight: float) -> Records:
        owner, rows = rows_in(blobs, STORED_TRAITS)
        return [RatingsRecord(name, worker[owner], rows["precision"].T * weight, rows["pull"].T * weight)]

    def targets(self, task: Task, answers: Estimates) -> list[Floats]:
        return [answers.value[:, None]]

    def with_features(
        self, task: Task, fit: TaskFit[Estimates], rows: "FeatureRows"
    ) -> tuple[TaskFit[Estimates], FromFeatures]:
        from crowdweave.learn.evidence import weigh_numbers

        n_new, shared = len(task.items) - len(fit.answers.value), shared_variance(fit)
        before = np.pad(fit.answers, ((0, 0), (0, n_new)), constant_values=np.nan)
        hidden = before.copy()
        if rows.blind is not None:
            hidden[:, rows.blind.items] = rows.blind.probabilities
        # Features learn from the crowd, so they cannot mend the error that it shares.
        own, own_hidden = (Estimates(*one).widened(-shared) for one in (before, hidden))
        weighed, unseen = weigh_numbers(task.ratings, own, own_hidden, rows)
        answers, facts = self.fix(task, weighed.answers.widened(shared)), dict(fit.facts)
        if rows.blind is not None:
            facts["gold_rmse"] = float(np.sqrt(np.mean((unseen - task.ratings.gold)[rows.blind.items] ** 2)))
        heard = FromFeatures(rows.has_row, weighed.doubted, weighed.part)
        return replace(fit, answers=answers, facts=facts), heard

    def weight_of_features(
        self, fit: TaskFit[Estimates], part: Floats, item: int
    ) -> tuple[int | None, float, float]:
        return None, part[item], 1 - part[item]


def _gold(values: pl.Series, task: Task) -> pl.Series:
    numbers = _numbers(values, task, task.gold_name)
    refuse_huge(numbers.to_numpy(), f"Task {task.name!r}, in {task.gold_name},")
    return numbers


def _numbers(values: pl.Series, task: Task, whose: str, other_fixes: str = "") -> pl.Series:
    numbers = as_numbers(values)
    if len(words := values.filter(numbers.is_null() & values.is_not_null())):
        raise CrowdweaveError(
            f"Task {task.name!r} holds numbers, but {whose} include {listed(words.unique().sort())}. "
            f"Correct them{other_fixes}."
        )
    return numbers


def _n_huge(task: Task, _: object) -> int:
    return int(np.count_nonzero(np.abs(task.ratings.value) > LARGEST))
