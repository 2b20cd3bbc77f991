"""Ordered classes, such as stars, among which a near miss is a smaller error."""

from dataclasses import replace

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.kind import Scaled
from crowdweave.core.labels import Task
from crowdweave.core.values import as_numbers, places
from crowdweave.kinds.classes import Classes
from crowdweave.numerics.arrays import Floats
from crowdweave.quality.agreement import Panel, ordinal_alpha
from crowdweave.quality.agreement_table import Measure, measures
from crowdweave.quality.assessment import Assessment
from crowdweave.quality.raters import raters_of
from crowdweave.quality.reference import Habits
from crowdweave.quality.scale import FOLLOWING, scaled
from crowdweave.report.data import TaskView
from crowdweave.report.reading import Strict
from crowdweave.view.editor import Editor
from crowdweave.view.words import percent


class Ordinal(Classes, Scaled, Strict):
    name, noun, unit = "ordinal", "ordered classes", " steps"
    right_if = "it is the exact step"

    def in_order(self, task: Task, seen: pl.Series, declared: pl.Series | None) -> pl.Series:
        if declared is not None:
            return declared
        if not as_numbers(seen).has_nulls():
            return super().in_order(task, seen, None)
        if len(seen) > 2:
            raise CrowdweaveError(
                f"Task {task.name!r} is ordinal, but the order of {listed(seen)} is unknown. "
                "Give it from low to high with classes= (--classes)."
            )
        return seen

    def editor(self, task: Task, item: int) -> Editor:
        return super().editor(task, item)._replace(module="ordinal")

    def positions(self, task: Task) -> tuple[Floats, Floats]:
        return np.arange(len(task.values), dtype=float), np.where(task.has_gold, task.votes.gold, np.nan)

    def usual_range(self, task: Task) -> tuple[float, float]:
        return 0, len(task.values)

    def with_mistakes(self, measured: Assessment, habits: Habits) -> Assessment:
        raters = raters_of(scaled(measured.task, measured.graded))
        measured = replace(
            measured, leaning=raters.leaning(), follows_order=raters.correlation().low > FOLLOWING
        )
        return super().with_mistakes(measured, habits)

    def nearly_right(self, view: TaskView) -> str:
        chances = view.fit.answers[view.is_open]
        # Of three steps or fewer, nearly any answer is near.
        if view.gives_shares or chances.shape[1] <= 3:
            return ""
        chosen = places(view.decisions.label, view.task.classes)[view.is_open]
        is_near = np.abs(np.arange(chances.shape[1]) - chosen[:, None]) <= 1
        share = percent((chances * is_near).sum(axis=1).mean())
        return f"About {share} are expected to be right or one step off."

    def agreement(self, task: Task, panel: Panel) -> list[Measure]:
        return measures(panel, ordinal_alpha(panel), "Ordinal")
