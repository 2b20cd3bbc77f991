"""An outcome's answers, as the exports take them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.excerpts import in_order, stacked, without_labels
from crowdweave.core.fit import TaskFit
from crowdweave.core.kind import Marked
from crowdweave.core.labels import Task
from crowdweave.core.values import as_text
from crowdweave.numerics.arrays import offsets_of
from crowdweave.pipeline.outcome import Outcome
from crowdweave.quality.answers import decide
from crowdweave.writers.exports.sheet import Sheet


def sheets_of(outcome: Outcome) -> list[Sheet]:
    return [_joined(parts) for parts in zip(*outcome.by_block(_sheets), strict=True)]


def _sheets(block: Outcome) -> list[Sheet]:
    return [_sheet(task, fit) for task, fit in block.fitted]


def _joined(parts: Sequence[Sheet]) -> Sheet:
    if len(parts) == 1:
        return parts[0]
    (task, order), marks = in_order([own.task for own in parts]), None
    if parts[0].marks is not None:
        firsts = offsets_of(np.array([len(own.answers) for own in parts]))[:-1]
        rows = np.concatenate(
            [
                own.marks["row"].to_numpy() + at
                for own, at in zip(parts, firsts, strict=True)
                if own.marks is not None
            ]
        )
        marks = stacked([own.marks for own in parts]).with_columns(row=np.argsort(order)[rows])
        marks = marks.sort("row", maintain_order=True)
    return Sheet(task, parts[0].classes, stacked([own.answers for own in parts])[order], marks)


def _sheet(task: Task, fit: TaskFit[Any]) -> Sheet:
    found, marks = decide(task, fit), None
    answers = pl.DataFrame({"label": found.label, "confidence": found.confidence}, nan_to_null=True)
    if isinstance(task.kind, Marked):
        marks = task.kind.marks(task, fit.answers).select(
            "row", *task.kind.coordinates, "label", "confidence"
        )
    return Sheet(without_labels(task), as_text(task.classes).to_list(), answers, marks)
