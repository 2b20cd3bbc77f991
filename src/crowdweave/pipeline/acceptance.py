"""`Result.acceptance`: which answers can be accepted unseen."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from crowdweave.core.labels import Labels
from crowdweave.core.values import pick
from crowdweave.quality.acceptance import NO_CEILING, Screening, gold_error

_COLUMNS = {
    "confidence": pl.Float64,
    "n_accepted": pl.Int64,
    "expected_errors": pl.Float64,
    "n_to_review": pl.Int64,
    "gold_items": pl.Int64,
    "gold_error": pl.Float64,
    "gold_low": pl.Float64,
    "gold_high": pl.Float64,
    "note": pl.String,
}


def acceptance(labels: Labels, screenings: Sequence[Screening]) -> pl.DataFrame:
    """Gold and settled items are left out, since they need no accepting. So are kinds with no confidence."""
    tasks = [own for own in screenings if own.has_confidence]
    table = pl.DataFrame([*map(_row, tasks)], _COLUMNS, orient="row").fill_nan(None)
    names = pick(labels.task_names, np.array([own.task.layout.task for own in tasks], int))
    return table.insert_column(0, names.alias("task"))


def _row(own: Screening) -> tuple[object, ...]:
    measured, figures, note = gold_error([own]), (0, np.nan, np.nan, np.nan), ""
    if own.fit.distrust is not None:
        note = f"Nothing is accepted: the task {own.fit.distrust.reason}"
    elif measured is not None:
        pointer = [NO_CEILING] * measured.contradicts(own.error_rate)
        figures, note = measured[:4], " ".join([*measured.remarks(own.error_rate), *pointer])
    elif own.accepted.n_accepted:
        note = f"Not checked against gold. {NO_CEILING}"
    n_to_review = own.counts.n_items - own.counts.n_fixed - own.accepted.n_accepted
    return *own.accepted, n_to_review, *figures, note or None
