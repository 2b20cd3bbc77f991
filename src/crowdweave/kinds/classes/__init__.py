"""Classes: each label names one of a few."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.fit import TaskFit
from crowdweave.core.kind import Decisions, SingleChoice
from crowdweave.core.labels import Task
from crowdweave.core.short_columns import remembered
from crowdweave.core.spelling import Spelling
from crowdweave.core.values import MISSING, as_text, class_order, label_keys, places
from crowdweave.core.votes import Votes
from crowdweave.kinds.classes.report import class_charts, confused_table
from crowdweave.kinds.shared.limits import refuse_too_many, refuse_undeclared
from crowdweave.kinds.shared.voted import Voted
from crowdweave.numerics.arrays import Bools, Floats, Ints, leaders, row_counts, row_maxima, shares
from crowdweave.quality.agreement import nominal_alpha
from crowdweave.quality.agreement_table import Measure, measures
from crowdweave.quality.assessment import Assessment
from crowdweave.quality.confusions import favourites_of, worker_confusions
from crowdweave.quality.panel import Panels
from crowdweave.quality.reference import Habits
from crowdweave.quality.sharing import shared_errors
from crowdweave.view.editor import Editable, Editor


class Classes(Voted, SingleChoice, Editable):
    name, noun = "class", "classes"
    charts, tables = staticmethod(class_charts), staticmethod(confused_table)

    def declare(self, task: Task, classes: pl.Series | None, spelling: Spelling) -> tuple[Task, list[str]]:
        if task.gold.dtype != task.values.dtype:
            task = replace(task, gold=self.parse(task, task.gold, spelling))
        seen, gold_only, notes = task.values, task.gold[:0], []
        if task.gold.count():
            gold = task.gold.drop_nulls()
            gold_only = gold.filter(places(gold, task.values) == MISSING).unique().sort()
            seen = pl.concat([task.values, gold_only])
        if classes is not None:
            classes = spelling.like(classes, seen, "classes=")
            if len(twice := classes.filter(classes.is_duplicated()).unique()):
                raise CrowdweaveError(f"classes= names {listed(twice)} twice.")
            refuse_undeclared(task, seen, classes)
        elif len(gold_only):
            notes.append(f"only the gold of task {task.name!r} has the classes {listed(gold_only)}")
        classes = self.in_order(task, seen, classes)
        refuse_too_many(classes, task.name)
        if classes.equals(task.values):
            return task, notes
        return replace(task, values=classes, label=places(task.values, classes)[task.label]), notes

    def in_order(self, task: Task, seen: pl.Series, declared: pl.Series | None) -> pl.Series:
        return _sorted(seen if declared is None else declared)

    def classes(self, task: Task) -> pl.Series:
        return task.values

    def questions(self, task: Task) -> list[Votes]:
        return [task.votes]

    def question_names(self, task: str, classes: pl.Series) -> list[tuple[str, tuple[str, ...]]]:
        return [(task, tuple(label_keys(classes)))]

    def by_question(self, task: Task, answers: Floats) -> list[tuple[Votes, Floats]]:
        return [(task.votes, answers)]

    def merged(self, tables: Sequence[Floats], as_odds: bool = False) -> Floats:
        return tables[0]

    def labels_from(self, task: Task, choices: Ints) -> pl.Series:
        return task.values.gather(choices[:, 0])

    def decide(self, task: Task, answers: Floats) -> Decisions:
        if not answers.size:
            return Decisions(task.values.clear(len(answers)), np.full(len(answers), np.nan))
        leads, tally = leaders(answers), task.votes.tally()
        chosen = leads.argmax(axis=1)
        cells = np.arange(0, leads.size, leads.shape[1]) + chosen
        is_tie, is_overturned = row_counts(leads) > 1, tally.take(cells) < row_maxima(tally)
        return Decisions(task.values[chosen], answers.take(cells), is_tie, is_overturned)

    def editor(self, task: Task, item: int) -> Editor:
        return Editor("classes", {"classes": as_text(task.values).to_list()})

    def says(self, task: Task, place: int) -> Bools:
        return np.asarray(task.label == place)

    def lifted(self, answers: Floats, lift: Floats) -> Floats:
        return shares(answers * lift)

    def with_mistakes(self, measured: Assessment, habits: Habits) -> Assessment:
        graded, accuracy = measured.graded, measured.skill.accuracy
        return replace(
            measured,
            confusions=worker_confusions(graded, habits.pairs, accuracy),
            favourites=favourites_of(graded, accuracy),
            shared_errors=shared_errors(graded, len(measured.task.values)),
        )

    def agreement(self, task: Task, panels: Panels) -> list[Measure]:
        return measures(panels, nominal_alpha(panels), "Nominal")

    def weight_of_features(
        self, fit: TaskFit[Floats], part: Floats, item: int
    ) -> tuple[int | None, float, float]:
        favoured = int((lift := part[item]).argmax())
        # The other classes' lift, each counting as it did before the features were heard.
        before = np.delete(fit.answers[item] / lift, favoured) + 1e-300
        return favoured, np.log(lift[favoured] / np.average(np.delete(lift, favoured), weights=before)), 1


@remembered
def _sorted(classes: pl.Series) -> pl.Series:
    return classes.gather(class_order(classes))
