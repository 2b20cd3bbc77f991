"""The table of agreement, for each task or for each of its classes."""

import numpy as np
import polars as pl

from crowdweave.core.errors import listed, warn
from crowdweave.core.kind import needs, unsupported
from crowdweave.core.labels import Labels, Task, are_classes
from crowdweave.core.total import at_hand
from crowdweave.pipeline.tables import stack, task_frame
from crowdweave.quality.agreement_table import (
    MEASURES,
    Agreeing,
    AgreeingByClass,
    Measure,
    for_classes,
    for_task,
)
from crowdweave.writers.frames import Table, styled

_SCHEMA = dict(zip(Measure._fields, (pl.String, pl.Float64, pl.Float64, pl.Float64, pl.String), strict=True))


def agreement_of(labels: Labels, by_class: bool, has_workers: bool) -> Table:
    """Without `has_workers` they are imagined, so no measure may rest on who gave what."""
    compared = [needs(task, Agreeing, "agreement").compared(task) for task in labels.tasks]
    if repeated := [t.name for t in compared if (t.layout.workers_per_item < t.layout.per_item).any()]:
        message = f"In {listed(repeated)} a worker's repeats count as agreement. Use repeats='last'."
        warn(message, depth=2)
    tasks = [task for task in labels.tasks if isinstance(task.kind, AgreeingByClass) or not by_class]
    if not tasks:
        raise unsupported(labels.tasks[0], "by_class (--by-class)")
    table = stack([task_frame(labels, task, _measures(task, by_class)) for task in tasks])
    stands = (pl.col("measure") != "cohen_kappa") | has_workers
    table = table.with_columns(
        *(pl.when(stands).then(name) for name in ("value", "low", "high")),
        pl.when(stands).then("note").otherwise(pl.lit("undefined: counts do not say who gave what")),
    )
    return styled(table, labels.style, are_classes(labels))


def _measures(task: Task, by_class: bool) -> pl.DataFrame:
    rows = [row for own in for_classes(task) for row in own] if by_class else for_task(task, at_hand(task))
    table = pl.DataFrame(rows, _SCHEMA, orient="row").fill_nan(None)
    names = task.classes.gather(np.arange(len(rows) * by_class) // len(MEASURES))
    return table.insert_column(0, names.alias("label")) if by_class else table
