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
from crowdweave.quality.agreement import ordinal_alpha
from crowdweave.quality.agreement_table import Measure, measures
from crowdweave.quality.assessment import Assessment
from crowdweave.quality.items import Decided
from crowdweave.quality.panel import Panels
from crowdweave.quality.raters import raters_of
from crowdweave.quality.reference import Habits
from crowdweave.quality.scale import FOLLOWING, scaled
from crowdweave.report.reading import Strict
from crowdweave.report.task_view import TaskView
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
        # Of three steps or fewer, nearly any answer is near.
        if view.gives_shares or len(view.task.classes) <= 3:
            return ""
        share = percent(view.decided(_n_near) / view.n_open)
        return f"About {share} are expected to be right or one step off."

    def agreement(self, task: Task, panels: Panels) -> list[Measure]:
        return measures(panels, ordinal_alpha(panels), "Ordinal")


def _n_near(task: Task, own: Decided) -> float:
    chances, chosen = own.fit.answers[own.is_open], places(own.decisions.label, task.classes)[own.is_open]
    return float(chances[np.abs(np.arange(chances.shape[1]) - chosen[:, None]) <= 1].sum())
