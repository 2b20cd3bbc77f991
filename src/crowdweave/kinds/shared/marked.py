"""What spans and boxes share: a label is a set of marks, each with a place and a class."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from crowdweave.core.fit import Columns, Tally
from crowdweave.core.kind import Marked, SkillWords
from crowdweave.core.labels import Task
from crowdweave.core.marks import NO_MARKS, as_labels, classes_of, marks_in
from crowdweave.core.spelling import Spelling
from crowdweave.core.total import at_hand
from crowdweave.kinds.shared import mark_labels
from crowdweave.kinds.shared.compared import Compared
from crowdweave.kinds.shared.merged import Merged
from crowdweave.numerics.arrays import ratio
from crowdweave.quality.agreement_table import AgreeingByClass, Measure
from crowdweave.quality.items import Decided
from crowdweave.quality.panel import panels_of
from crowdweave.report.task_view import TaskView
from crowdweave.view.words import percent


class MarkSets(Compared, Marked, AgreeingByClass):
    parts, blank = "marks", NO_MARKS
    skill = SkillWords("F1", "An F1 of about {}")

    def spell(self, counts: Mapping[str, int], spelling: Spelling) -> tuple[Mapping[str, str], list[str]]:
        return mark_labels.spelled(counts, self.coordinates, spelling)

    def terms(self, task: Task) -> Mapping[str, int]:
        return mark_labels.class_counts(task, self.coordinates)

    def agreed(self, task: Task, terms: Mapping[str, int], spelling: Spelling) -> tuple[Task, list[str]]:
        return mark_labels.with_classes(task, spelling.merged(terms), self.coordinates)

    def parse(self, task: Task, known: pl.Series, spelling: Spelling) -> pl.Series:
        return mark_labels.parsed(task, known, self.coordinates, spelling)

    def declare(self, task: Task, classes: pl.Series | None, spelling: Spelling) -> tuple[Task, list[str]]:
        return mark_labels.declared(task, classes, self.coordinates, spelling)

    def classes(self, task: Task) -> pl.Series:
        sets = pl.concat([task.values.cast(pl.String), task.gold.cast(pl.String)])
        kept = [] if task.kept_classes is None else [task.kept_classes]
        return pl.concat([classes_of(sets), *kept]).drop_nulls().unique().sort()

    def marks(self, task: Task, answers: Merged) -> pl.DataFrame:
        assert answers.marks is not None
        return answers.marks

    def fix(self, task: Task, answers: Merged) -> Merged:
        marks, known = self.marks(task, answers), marks_in(task.gold, self.coordinates)
        inferred = marks.filter(~np.asarray(task.has_gold)[marks["row"].to_numpy()])
        marks = pl.concat([inferred, known.with_columns(confidence=1.0)], how="diagonal_relaxed")
        return replace(super().fix(task, answers), marks=marks.sort("row", *self.coordinates, "label"))

    def figures(self, totals: Tally) -> Columns:
        found = totals.right + totals.near
        return {
            "misses": ratio(totals.missed, found + totals.missed),
            "false_alarms": ratio(totals.extra, found + totals.extra),
            "looseness": ratio(totals.near, found),
        }

    def remark(self, *figures: float) -> str:
        clauses = (
            "misses about {:.0%} of the true marks",
            "marks nothing true {:.0%} of the time",
            "gets the edges or the class wrong on {:.0%} of those found",
        )
        said = [clause.format(own) for clause, own in zip(clauses, figures, strict=True) if np.isfinite(own)]
        return f"{'; '.join(said).capitalize()}." if said else ""

    def nearly_right(self, view: TaskView) -> str:
        right, n_marks = view.decided(self._expected_right)
        if not n_marks:
            return ""
        share = percent(right / n_marks)
        return f"About {share} of the {self.noun} found are expected to be right, and others may be missing."

    def _expected_right(self, task: Task, own: Decided) -> tuple[float, int]:
        marks = self.marks(task, own.fit.answers)
        confidence = marks["confidence"].to_numpy()[own.is_open[marks["row"].to_numpy()]]
        return float(confidence.sum()), len(confidence)

    def class_agreement(self, task: Task, place: int) -> list[Measure]:
        marks = marks_in(task.values, self.coordinates).filter(label=task.classes[place])
        alone = replace(task, values=as_labels(marks, self.coordinates, len(task.values)))
        return self.agreement(alone, panels_of(at_hand(alone)))
