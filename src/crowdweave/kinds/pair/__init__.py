"""Pairs: each label says which of two candidates is better."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.fit import Distrust, TaskFit
from crowdweave.core.kind import Decisions, MadeUpCrowd, Remembered, Structured
from crowdweave.core.labels import Task, Total
from crowdweave.core.record import EvidenceRecord, Records
from crowdweave.core.spelling import Spelling
from crowdweave.core.values import places
from crowdweave.kinds.pair import outcomes, records, simulation
from crowdweave.kinds.pair.answers import Inference, Preferences
from crowdweave.kinds.pair.as_shown import as_shown
from crowdweave.kinds.pair.outlook import outlook_on
from crowdweave.kinds.pair.report.board import grounds_of
from crowdweave.kinds.pair.report.conclusion import are_mere_answers, conclusion_of
from crowdweave.kinds.pair.report.pairs import disputed_table, drawn, outcome_chart
from crowdweave.kinds.pair.showing import side_by_side
from crowdweave.kinds.pair.sides import LABELS, SIDES, asked_in, comparisons_of, field_of
from crowdweave.kinds.pair.troubles import troubles_of
from crowdweave.kinds.pair.workers import SKILL, assessed, suspected
from crowdweave.kinds.shared.counts import share_of
from crowdweave.models.pairs.question import Comparisons
from crowdweave.models.pairs.standings import recounted
from crowdweave.numerics.arrays import Floats, Ints
from crowdweave.quality.agreement import nominal_alpha
from crowdweave.quality.agreement_table import Agreeing, Measure, measures
from crowdweave.quality.assessment import Assessable, Assessment, Suspicion
from crowdweave.quality.cautions import Examining
from crowdweave.quality.checks import LabelChecks, checks_of
from crowdweave.quality.gains import Plannable
from crowdweave.quality.panel import Panels
from crowdweave.report.capabilities import Charted, Concluding, Conclusion, Drawn
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import Chart
from crowdweave.view.editor import Editable, Editor
from crowdweave.view.page import Table


@dataclass(frozen=True)
class Pair(
    Structured, Assessable, Agreeing, Plannable, Remembered, Examining, Concluding, Charted, Drawn, Editable
):
    """Its answers are `Preferences`. The fields are settings of one fit, and make no other kind."""

    name, noun, asks, refers_to = "pair", "comparisons", Comparisons, SIDES
    heading, skill = "Leaderboard", SKILL
    answers_are = "An item is two candidates on one prompt, and its answer says which of them did better."
    controls: tuple[str, ...] = field(default=(), compare=False)
    """The two-sided inputs whose effect is kept out of the scores."""
    models_workers: bool = field(default=True, compare=False)
    for_board: bool = field(default=False, compare=False)
    """Whether only the leaderboard is wanted, so that the pairs' own answers need not be examined."""

    resolve = staticmethod(outcomes.winners_as_sides)
    survey = staticmethod(field_of)
    written = staticmethod(as_shown)
    spelled_out = staticmethod(outcomes.chosen_and_rejected)
    standardised, restored = staticmethod(records.standardised), staticmethod(records.from_stored)
    charts, tables = staticmethod(outcome_chart), staticmethod(disputed_table)
    draw, showing = staticmethod(drawn), staticmethod(side_by_side)

    def editor(self, task: Task, item: int) -> Editor:
        return Editor("pair", {"outcomes": LABELS.to_list()})

    def simulate(self, crowd: MadeUpCrowd) -> tuple[pl.DataFrame, pl.DataFrame]:
        return simulation.comparisons(crowd)

    def parse(self, task: Task, known: pl.Series, spelling: Spelling) -> pl.Series:
        return outcomes.parsed(task, known)

    def declare(self, task: Task, classes: pl.Series | None, spelling: Spelling) -> tuple[Task, list[str]]:
        outcomes.check(task, classes)
        if task.has_gold.any():
            gold = self.resolve(task, task.gold, np.arange(len(task.items)))
            task = replace(task, gold=self.parse(task, gold, spelling))
        return task, []

    def classes(self, task: Task) -> pl.Series:
        return LABELS

    def terms(self, task: Task) -> Mapping[str, int]:
        return dict(zip(task.values, np.bincount(task.label, minlength=len(task.values)), strict=True))

    def agreed(self, task: Task, terms: Mapping[str, int], spelling: Spelling) -> tuple[Task, list[str]]:
        values = pl.Series("label", sorted(terms), pl.String)
        return replace(task, values=values, label=places(task.values, values)[task.label]), []

    def questions(self, task: Task) -> list[Comparisons]:
        return [comparisons_of(task, self.controls, self.models_workers)]

    def join(self, task: Task, fits: Sequence[TaskFit[Any]]) -> TaskFit[Preferences]:
        fit, (standings, lesson) = fits[0], fits[0].shared
        standings = fit.overall or standings
        if task.is_gold is not None:
            standings = recounted(standings, asked_in(task))
        inferred = Inference(task, fit.answers.gap, standings, lesson)
        answers, weigh = Preferences(inferred, inferred.asked.gold), inferred.weigh
        return TaskFit(answers, fit.ability, fit.ending, weigh=weigh if task.layout.n_labels else None)

    def decide(self, task: Task, answers: Preferences) -> Decisions:
        return answers.decisions

    def probabilities(self, answers: Preferences) -> Floats:
        return answers.probabilities

    def fix(self, task: Task, answers: Preferences) -> Preferences:
        return replace(answers, known=np.where(task.has_gold, places(task.gold, LABELS), answers.known))

    def troubles(
        self, task: Task, fit: TaskFit[Preferences], total: Total
    ) -> tuple[Distrust | None, Sequence[str]]:
        return (None, ()) if self.for_board else troubles_of(task, fit.answers.inferred, total)

    def assess(self, task: Task, graded: Total) -> Assessment:
        return assessed(task, graded)

    def suspect(self, task: Task, answers: Preferences, checks: LabelChecks) -> Suspicion:
        return suspected(answers)

    def compared(self, task: Task) -> Task:
        """Of a worker's labels on one pair, as in its two orders, one is drawn."""
        if not (checks := checks_of(task)).has_repeats:
            return task
        sizes, keep = np.bincount(checks.turn), np.zeros(task.layout.n_labels, bool)
        keep[np.cumsum(sizes) - 1 - np.random.default_rng(0).integers(sizes)] = True
        return task.keeping(keep)

    def agreement(self, task: Task, panels: Panels) -> list[Measure]:
        return measures(panels, nominal_alpha(panels), "Nominal")

    def outlook(self, task: Task, fit: TaskFit[Preferences], total: Total, gives_shares: bool) -> Total:
        return outlook_on(total)

    def pack(self, task: Task, fit: TaskFit[Preferences], weighted: Total) -> list[bytes]:
        """Where only some of a worker's labels are new, they get that share of the record."""
        share = share_of(weighted.then(lambda _, held: (None, held[1] > 0)))
        return records.packed(fit.answers.fitted.record * share[:, None])

    def unpack(self, name: str, classes: pl.Series, blobs: pl.Series, worker: Ints, weight: float) -> Records:
        return [EvidenceRecord(Comparisons, worker, records.unpacked(blobs) * weight)]

    def conclusion(self, view: TaskView) -> Conclusion | None:
        is_wanted = self.for_board or not are_mere_answers(view)
        return conclusion_of(view) if is_wanted else None

    def grounds(self, view: TaskView) -> tuple[str, Sequence[Chart | Table]]:
        return grounds_of(view, self.controls)

    def showings(self, task: Task) -> Ints:
        return (asked_in(task).shown < 0).astype(np.int64)

    def stored(self, task: Task) -> pl.Series:
        return records.as_stored(task, asked_in(task))
