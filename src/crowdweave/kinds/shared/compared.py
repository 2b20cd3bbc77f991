"""All that follows from being able to hold two labels against each other, part by part."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import polars as pl

from crowdweave.core.fit import Columns, Distrust, Tally, TaskFit
from crowdweave.core.kind import Decisions, Remembered, Structured
from crowdweave.core.labels import Task, Total
from crowdweave.core.questions import Structure
from crowdweave.core.record import Records
from crowdweave.kinds.shared.copies import Heard, with_copies
from crowdweave.kinds.shared.merged import Merged, outlook_of
from crowdweave.numerics.arrays import Bools, Floats, Ints
from crowdweave.quality.agreement_table import Agreeing, Measure
from crowdweave.quality.assessment import Assessable, Assessment, Finding, Suspicion
from crowdweave.quality.cautions import Examining, no_overlap
from crowdweave.quality.checks import LabelChecks
from crowdweave.quality.gains import Plannable
from crowdweave.quality.graded import Graded
from crowdweave.quality.misses import Trial, is_typical
from crowdweave.quality.overlap import overlap_measures
from crowdweave.quality.panel import Panels
from crowdweave.quality.part_troubles import (
    THIN_GOLD,
    gold_items,
    is_thin,
    no_skill,
    shared_items,
    unlike_gold,
)
from crowdweave.quality.parts import (
    MOST_SAMPLED,
    chance_score,
    correlation_of_parts,
    credits_for,
    error_prone,
)
from crowdweave.quality.sample import sample_of
from crowdweave.quality.scoring import scored_assessment
from crowdweave.quality.signs import FEWEST_LABELS
from crowdweave.quality.twins import Twins, twins_in
from crowdweave.quality.verdicts import KEEP, WATCH
from crowdweave.report.capabilities import Drawn
from crowdweave.report.reading import Strict


class Compared(Structured, Assessable, Agreeing, Examining, Plannable, Remembered, Drawn, Strict):
    """A kind whose labels are partly right: sets of marks, or runs of words. Its answers are `Merged`."""

    pools_workers = False
    parts: ClassVar[str] = "words"
    """What its labels are made of."""
    blank: ClassVar[str] = ""
    """The label that has none."""

    @abstractmethod
    def question(self, task: Task) -> Structure:
        """Put all of these labels to the model."""

    @abstractmethod
    def tally(self, said: pl.Series, true: pl.Series) -> Tally:
        """Hold labels against others, row for row. Neither has nulls."""

    @abstractmethod
    def merge(self, task: Task, answers: Any) -> Merged:
        """Put the model's answers in the form of the labels. The task is as the model saw it."""

    @abstractmethod
    def figures(self, totals: Tally) -> Columns:
        """Turn each worker's totals into further columns for the table of workers."""

    @abstractmethod
    def remark(self, *figures: float) -> str:
        """Put one worker's figures in a sentence."""

    def survey(self, task: Task, total: Total) -> Twins | None:
        return twins_in(total, self.blank, self.tally)

    def questions(self, task: Task) -> Sequence[Structure]:
        return [self.question(Heard.of(task).task)]

    def join(self, task: Task, fits: Sequence[TaskFit[Any]]) -> TaskFit[Merged]:
        """A copy has the tally of its source, and shares its weight."""
        heard, place = Heard.of(task.without_gold_labels())
        merged, weigh = self.merge(heard, fits[0].answers), None
        merged = replace(merged, tally=Tally(*(_with_gold_labels(task, own[place]) for own in merged.tally)))
        if merged.weight is not None:
            weight = _with_gold_labels(task, merged.weight[place] / np.bincount(place)[place])
            merged, weigh = replace(merged, weight=weight), partial(_on_item, task.layout.offsets, weight)
        merged = self.fix(task, merged) if task.has_gold.any() else merged
        return with_copies(replace(fits[0], answers=merged, weigh=weigh), task.survey)

    def troubles(
        self, task: Task, fit: TaskFit[Merged], total: Total
    ) -> tuple[Distrust | None, Sequence[str]]:
        distrust = no_overlap(total) or no_skill(sample_of(total, MOST_SAMPLED, shared_items), self.tally)
        if not task.has_gold.any():
            return distrust, ()
        known = sample_of(total, MOST_SAMPLED, gold_items)
        cautions = [THIN_GOLD.format(self.parts)] if is_thin(known, self.tally) else []
        return distrust or unlike_gold(known, self.tally), cautions

    def decide(self, task: Task, answers: Merged) -> Decisions:
        return Decisions(answers.label, answers.confidence)

    def fix(self, task: Task, answers: Merged) -> Merged:
        label = task.gold.cast(pl.String).fill_null(answers.label)
        return replace(answers, label=label, confidence=np.where(task.has_gold, 1, answers.confidence))

    def score(self, task: Task, answers: Merged, items: Ints) -> Mapping[str, Floats]:
        return {"accuracy": 1.0 * self.tally(answers.label.gather(items), task.gold.gather(items)).is_perfect}

    def differ(self, answers: pl.Series, decided: pl.Series, tolerance: float) -> pl.Series:
        return pl.Series(~self.tally(answers, decided).is_perfect)

    def assess(self, task: Task, graded: Total) -> Assessment:
        chance, tallied = chance_score(graded, self.tally), graded.then(self._against_gold)
        credited = tallied.then(_credited, correlation_of_parts(tallied.then(_weighed_tally)))
        measured = scored_assessment(task, credited, chance, Trial(), is_typical(task, graded))
        figures = self.figures(measured.graded(_tally_by_worker))
        told = np.flatnonzero(measured.n_compared >= FEWEST_LABELS).tolist()
        remarks = {w: said for w in told if (said := self.remark(*(own[w] for own in figures.values())))}
        findings = Finding(remarks, KEEP), Finding(error_prone(measured), WATCH)
        return replace(measured, figures=figures, findings=findings)

    def suspect(self, task: Task, answers: Merged, checks: LabelChecks) -> Suspicion:
        """A label that differs from its answer is wrong if that is right, or if any of its own parts is."""
        said, answer = task.values.gather(task.label), answers.label.gather(task.layout.item)
        # Rounded, so that the order of equal mistakes does not hang on how the items were sharded.
        expected = np.sum(self._tallied(task, answers, task.is_fixed)[1:], axis=0).round(9)
        confidence = np.maximum(answers.confidence[task.layout.item], -np.expm1(-expected))
        confidence *= ~self.tally(said, answer).is_perfect
        return Suspicion(confidence, expected, lambda rows: (said.gather(rows), answer.gather(rows)))

    def agreement(self, task: Task, panels: Panels) -> list[Measure]:
        return overlap_measures(panels.whole, partial(self._between, task.values), self.parts)

    def outlook(self, task: Task, fit: TaskFit[Merged], total: Total, gives_shares: bool) -> Total:
        return outlook_of(total)

    def pack(self, task: Task, fit: TaskFit[Merged], weighted: Total) -> list[bytes]:
        """A worker's score, which every summary holds, is all that is kept."""
        return [b""] * task.layout.n_workers

    def unpack(self, name: str, classes: pl.Series, blobs: pl.Series, worker: Ints, weight: float) -> Records:
        return []

    def _against_gold(self, task: Task, own: Graded) -> Graded:
        return own._replace(
            answers=replace(own.answers, tally=self._tallied(task, own.answers, task.has_gold))
        )

    def _between(self, values: pl.Series, ones: Ints, others: Ints) -> Tally:
        return self.tally(values.gather(ones), values.gather(others))

    def _tallied(self, task: Task, answers: Merged, is_known: Bools) -> Tally:
        """Take the model's tally, but count the labels on these items against their answers."""
        tally, rows = np.array(answers.tally, float), np.flatnonzero(is_known[task.layout.item])
        if len(rows):
            truth = answers.label.gather(task.layout.item[rows])
            tally[:, rows] = self.tally(task.values.gather(task.label[rows]), truth)
        return Tally(*tally)


def _with_gold_labels(task: Task, values: Floats) -> Floats:
    """Put in zeros for the labels that are themselves gold."""
    if task.is_gold is None:
        return values
    every = np.zeros(task.layout.n_labels)
    every[~task.is_gold] = values
    return every


def _on_item(offsets: Ints, values: Floats, item: int) -> Floats:
    return values[offsets[item] : offsets[item + 1]]


def _weighed_tally(task: Task, own: Graded) -> tuple[Tally, Floats]:
    return own.answers.tally, own.checks.counted


def _credited(task: Task, own: Graded, correlation: float) -> Graded:
    return own._replace(credits=credits_for(*_weighed_tally(task, own), correlation))


def _tally_by_worker(task: Task, own: Graded) -> Tally:
    return Tally(*(task.layout.by_worker(own.weight * column) for column in own.answers.tally))
