"""What is kept of a fit. A batch is fitted without the history, so each summary is evidence of its own."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.fit import TaskFit
from crowdweave.core.kind import Remembered, needs
from crowdweave.core.labels import Task
from crowdweave.core.values import as_text
from crowdweave.engine.run import Run
from crowdweave.history.rows import KEY, SUMMARY, Part, classes_of, restored
from crowdweave.history.store import Store
from crowdweave.models.auto import Auto
from crowdweave.numerics.arrays import Bools, Floats
from crowdweave.pipeline.outcome import fit_model
from crowdweave.quality.assessment import assess
from crowdweave.quality.drift import on_record, portion_of
from crowdweave.quality.graded import Graded


def summaries_of(task: Task, fit: TaskFit[Any], workers: pl.Series, among: Bools) -> pl.DataFrame:
    """A row for each worker of the labels `among`. Labels that meet no other and no gold are not counted."""
    layout, measured = task.layout, assess(task, fit)
    some = measured.graded(portion_of, among)
    # A task too small to show skill still adds to a record that may.
    weight = measured.graded(_counted) * among
    columns = {
        "worker": as_text(workers).gather(layout.members),
        "n_labels": layout.by_worker(among).astype(int),
        **on_record(measured, some)._asdict(),
        "counts": needs(task, Remembered, "A history").pack(task, fit, weight),
    }
    return pl.DataFrame(columns, SUMMARY, nan_to_null=True).filter(pl.col("n_labels") > 0)


def _counted(_: Task, own: Graded) -> Floats:
    return replace(own.checks, trusts_agreement=True).counted


def refitted(store: Store, part: Part, without: pl.DataFrame | None = None) -> tuple[Part, pl.DataFrame]:
    """The part and its summaries, made anew from its stored labels, less those with the keys `without`."""
    rows = store.labels([part]).drop("part")
    if without is not None:
        rows = rows.join(without, on=list(KEY), how="anti", maintain_order="left")
    labels = restored(part, rows, store.gold(part))
    ((task, fit),) = fit_model(labels, Auto(), Run()).fitted
    summaries = summaries_of(task, fit, labels.workers, np.ones(len(rows), bool))
    return part._replace(classes=classes_of(task)), summaries
