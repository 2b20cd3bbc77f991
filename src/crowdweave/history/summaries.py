"""What is kept of a fit. A batch is fitted without the history, so each summary is evidence of its own."""

from dataclasses import replace
from typing import Any

import polars as pl

from crowdweave.core.fit import TaskFit
from crowdweave.core.kind import Remembered, needs
from crowdweave.core.labels import Task
from crowdweave.core.values import as_text
from crowdweave.engine.run import Run
from crowdweave.history.rows import KEY, SUMMARY, Part, classes_of, restored
from crowdweave.history.store import Store
from crowdweave.history.stream import EVERY_LABEL, Among
from crowdweave.models.auto import Auto
from crowdweave.numerics.arrays import Floats
from crowdweave.pipeline.outcome import fit_model
from crowdweave.quality.assessment import Assessment, assess
from crowdweave.quality.drift import Portion, on_record, portion_of
from crowdweave.quality.graded import Graded


def portion_among(measured: Assessment, among: Among, if_scored: bool = False) -> Portion:
    some: Portion = measured.graded(_portion, among, if_scored)
    return some


def summaries_of(measured: Assessment, fit: TaskFit[Any], workers: pl.Series, among: Among) -> pl.DataFrame:
    """A row for each worker of the labels `among`. Labels that meet no other and no gold are not counted."""
    task, some = measured.task, portion_among(measured, among)
    columns = {
        "worker": as_text(workers).gather(task.layout.members),
        "n_labels": some.n_labels,
        **on_record(measured, some)._asdict(),
        "counts": needs(task, Remembered, "A history").pack(
            task, fit, measured.graded.then(_weighted, among)
        ),
    }
    return pl.DataFrame(columns, SUMMARY, nan_to_null=True).filter(pl.col("n_labels") > 0)


def _portion(task: Task, own: Graded, among: Among, if_scored: bool) -> Portion:
    return portion_of(task, own, among.of(task), if_scored)


def _weighted(task: Task, own: Graded, among: Among) -> tuple[Any, Floats]:
    # A task too small to show skill still adds to a record that may.
    return own.answers, replace(own.checks, trusts_agreement=True).counted * among.of(task)


def refitted(store: Store, part: Part, without: pl.DataFrame | None = None) -> tuple[Part, pl.DataFrame]:
    """The part and its summaries, made anew from its stored labels, less those with the keys `without`."""
    rows = store.labels([part]).drop("part")
    if without is not None:
        rows = rows.join(without, on=list(KEY), how="anti", maintain_order="left")
    labels = restored(part, rows, store.gold(part))
    ((task, fit),) = fit_model(labels, Auto(), Run()).fitted
    summaries = summaries_of(assess(task, fit), fit, labels.workers, EVERY_LABEL)
    return part._replace(classes=classes_of(task)), summaries
