"""`Result.explain`: who said what of an item, and how much each counted."""

from collections import ChainMap
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.fit import TaskFit
from crowdweave.core.kind import needs
from crowdweave.core.labels import Labels, Task, place_of
from crowdweave.core.values import MISSING, as_text, places, series_of
from crowdweave.learn.learnable import Learnable
from crowdweave.pipeline.outcome import Outcome
from crowdweave.pipeline.tables import decoded, referents


def explanation(outcome: Outcome, item: object, task_name: object) -> pl.DataFrame:
    """Without a task's name, every task that has the item."""
    wanted = range(len(outcome.fits)) if task_name is None else [place_of(outcome.labels, task_name)]
    found = ChainMap(*outcome.by_block(_in_block, series_of([item]), wanted))
    parts: list[pl.DataFrame] = [found[place] for place in sorted(found)]
    if not parts:
        where = "the labels" if task_name is None else f"task {task_name!r}"
        raise CrowdweaveError(f"There is no item {item!r} in {where}. Use an id from the table of answers.")
    table = pl.concat(parts, how="diagonal_relaxed")
    if all(task.from_features is None for task in outcome.labels.tasks):
        return table
    source = pl.when(pl.col("worker").is_null()).then(pl.lit("features")).otherwise(pl.lit("worker"))
    return table.with_columns(source=source)


def _in_block(block: Outcome, item: pl.Series, wanted: Sequence[int]) -> dict[int, pl.DataFrame]:
    parts = {}
    for index in wanted:
        task, fit = block.labels.tasks[index], block.fits[index]
        if (place := places(item, as_text(task.items))[0]) != MISSING:
            rows = _rows(block.labels, task, fit, place)
            rows = rows.hstack([own.new_from_index(place, len(rows)) for own in referents([task])])
            parts[index] = rows.sort("weight", descending=True, nulls_last=True, maintain_order=True)
    return parts


def _rows(labels: Labels, task: Task, fit: TaskFit[Any], item: int) -> pl.DataFrame:
    """Give a row for each label, and one for the features if they were heard."""
    layout, is_open = task.layout, not task.is_fixed[item]
    own = np.arange(*layout.offsets[item : item + 2])
    # Gold settles an item, so its labels did not count at all.
    weights = np.full(len(own), fit.weigh(item) if fit.weigh and len(own) and is_open else np.nan, float)
    about = {"task": np.full(len(own), layout.task), "item": layout.item[own]}
    said = {**about, "worker": layout.members[layout.worker[own]], "label": task.label[own]}
    if (heard := task.from_features) is None or not (heard.predicted[item] and is_open):
        return decoded(labels, {**said, "weight": weights})
    label, weight, factor = needs(task, Learnable, "features=").weight_of_features(fit, heard.part, item)
    row = {"task": layout.task, "item": item, "label": label, "weight": float(weight)}
    rows = {**said, "weight": weights * factor}, {k: np.array([v]) for k, v in row.items() if v is not None}
    return pl.concat([decoded(labels, columns) for columns in rows], how="diagonal")
