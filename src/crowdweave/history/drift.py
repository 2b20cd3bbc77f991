"""A batch's workers beside their record: the tables, and the finding for the verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.fit import TaskFit
from crowdweave.core.labels import Task, Total
from crowdweave.core.values import as_text, places, text_of
from crowdweave.history.ageing import is_earlier
from crowdweave.history.recall import Recall, comparable
from crowdweave.history.rows import BATCH, Batch, dates_as_text
from crowdweave.history.summaries import portion_among
from crowdweave.history.track_records import past_of
from crowdweave.pipeline.outcome import Outcome
from crowdweave.quality.accuracy import Skill
from crowdweave.quality.assessment import Assessment, assess
from crowdweave.quality.drift import Drift, drift_of, drifting, luck_alone, on_record, skill_among
from crowdweave.quality.workers import WATCH, Finding, Past


class Comparison(NamedTuple):
    drift: Drift
    timeline: pl.DataFrame
    """Workers are numbered within the task."""


def with_drift(outcome: Outcome, recalled: Recall) -> Outcome:
    """Add the findings and the two tables, which are worked out when first asked for."""
    own = _Comparisons(outcome, recalled)
    details = {"drift": [partial(own.table, False)], "worker_history": [partial(own.table, True)]}
    return replace(outcome, details={**outcome.details, **details}, findings=own.findings)


@dataclass
class _Comparisons:
    outcome: Outcome
    recalled: Recall
    _made: dict[int, Comparison] = field(default_factory=dict)

    def comparison(self, task: Task, fit: TaskFit[Any], total: Total) -> Comparison:
        if (place := task.layout.task) not in self._made:
            self._made[place] = compare(assess(task, fit, total), self.outcome.labels.workers, self.recalled)
        return self._made[place]

    def findings(self, task: Task) -> Past:
        fitted, fit = self.outcome.labels.tasks[task.layout.task], self.outcome.fits[task.layout.task]
        drift = self.comparison(fitted, fit, self.outcome.blocks.total(fitted, fit.answers)).drift
        drifted = Finding(drifting(drift, task.kind.skill.is_correlation), WATCH)
        return past_of(assess(fitted, fit), self.recalled, [drifted])

    def table(self, is_timeline: bool) -> Mapping[str, Any]:
        by_task = self.outcome.each(self.comparison)
        tables = (own.timeline if is_timeline else _drift_table(own.drift) for own in by_task)
        table = pl.concat(
            own.select(pl.lit(task.layout.task, pl.Int64).alias("task"), pl.all()).with_columns(
                worker=task.layout.members[own["worker"].to_numpy()].astype(np.int64)
            )
            for task, own in zip(self.outcome.labels.tasks, tables, strict=True)
        )
        return {**table.to_dict(), **{name: table[name].to_numpy() for name in ("task", "worker")}}


def compare(measured: Assessment, workers: pl.Series, recalled: Recall) -> Comparison:
    task, layout, present = measured.task, measured.task.layout, recalled.present
    some = portion_among(measured, recalled.at_hand[layout.task][present.id])
    now, n_now = skill_among(measured, some), some.n_labels
    others = [(recalled.batches[part.batch], part.task, part.id) for part in comparable(task, recalled)]
    stored = recalled.returning.drop("counts").join(
        _about(others, present, recalled.weights), on="part", maintain_order="left"
    )
    stored = stored.with_columns(worker=places(stored["worker"], as_text(workers).gather(layout.members)))
    stored = stored.filter(pl.col("worker") >= 0)

    before = stored.filter("is_earlier")
    skill = Skill(*(before[name].to_numpy() for name in Skill._fields))
    worker, n_before, weight = (before[name].to_numpy() for name in ("worker", "n_labels", "weight"))
    drift = drift_of(
        now, n_now, worker, luck_alone(skill, n_before, task.kind.skill.is_correlation), n_before, weight
    )

    shown = on_record(measured, some)._asdict()
    current = pl.DataFrame({"n_labels": n_now, **shown}, nan_to_null=True).with_row_index("worker")
    current = current.cast({"worker": pl.Int64}).filter(
        pl.col("worker").is_in(stored["worker"].implode()), pl.col("n_labels") > 0
    )
    current = current.join(_about([(present, text_of(task.name), 0)], present, recalled.weights), how="cross")
    every = pl.concat([stored, current.select(stored.columns)])
    by_date = [] if every["date"].has_nulls() else ["date"]
    timeline = every.sort("worker", *by_date, "batch", "stored_task").select(
        *("worker", "batch", "name"),
        pl.col("date").map_batches(dates_as_text, pl.String),
        *("stored_task", "n_labels", "accuracy", "low", "high"),
        current=pl.col("batch") == present.id,
    )
    return Comparison(drift, timeline)


def _about(
    parts: Sequence[tuple[Batch, str, int]], present: Batch, weights: Mapping[int, float]
) -> pl.DataFrame:
    schema = {
        **BATCH,
        "stored_task": pl.String,
        "part": pl.Int64,
        "weight": pl.Float64,
        "is_earlier": pl.Boolean,
    }
    rows = [(*batch, *rest, weights[batch.id], is_earlier(batch, present)) for batch, *rest in parts]
    return pl.DataFrame(rows, schema, orient="row")


def _drift_table(drift: Drift) -> pl.DataFrame:
    table = pl.DataFrame(drift._asdict(), nan_to_null=True).with_row_index("worker")
    return table.filter(pl.col("n_labels") > 0, pl.col("n_before") > 0)
