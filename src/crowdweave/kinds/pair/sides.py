"""The two sides of each item: its candidates, what they wrote, and the question that they make."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.labels import Task, Total
from crowdweave.core.values import as_numbers, as_text, factorise, places, refuse_huge
from crowdweave.models.pairs.question import OUTCOMES, Comparisons
from crowdweave.numerics.arrays import Floats, Ints
from crowdweave.quality.gold import looks_hand_picked
from crowdweave.writers.cells import whole_text

SIDES = "left", "right"
OPPOSITES = {"left": "right", "right": "left"}
LABELS = pl.Series("label", OUTCOMES)
LENGTH = "length"
"""The control that is counted from the answers' texts, where no input has its name."""


class Field(NamedTuple):
    """What every block must know of the whole task. It is the task's `survey`."""

    names: pl.Series
    """Of the candidates: sorted, and in the caller's type."""
    is_gold_typical: bool = True


@dataclass(frozen=True)
class _Names:
    distinct: pl.Series

    def __add__(self, other: "_Names") -> "_Names":
        return _Names(pl.concat([self.distinct, other.distinct]).unique())


def require_sides(task: Task) -> None:
    if any(side not in task.inputs or task.inputs[side].has_nulls() for side in SIDES):
        raise CrowdweaveError(
            f"Task {task.name!r} does not name the two candidates of each comparison. Give the table the "
            "columns left and right, and say kind='pair' (--kind pair) where it is read."
        )


def field_of(task: Task, total: Total) -> Field:
    return Field(total(_names).distinct.sort(), not looks_hand_picked(task, total))


def _names(task: Task, _: Any = None) -> _Names:
    return _Names(_both_sides(task).unique())


def _both_sides(task: Task) -> pl.Series:
    require_sides(task)
    left, right = (task.inputs[side] for side in SIDES)
    both = [left, right] if left.dtype == right.dtype else [as_text(left), as_text(right)]
    return pl.concat(both).alias("candidate")


def asked_in(task: Task) -> Comparisons:
    return cast(Comparisons, task.questions[0])


def comparisons_of(task: Task, controls: Sequence[str], models_workers: bool) -> Comparisons:
    """Put the task into arrays. Each control names an input that both sides have."""
    names, is_gold_typical = task.survey or Field(_names(task).distinct.sort())
    n_items, (left, right) = len(task.items), places(_both_sides(task), names).reshape(2, -1)
    return task.asked(
        Comparisons,
        has_gold=task.has_gold,
        n_candidates=len(names),
        left=left,
        right=right,
        prompt=factorise(task.inputs["prompt"])[1] if "prompt" in task.inputs else np.full(n_items, -1),
        gold=places(task.gold.cast(pl.String), LABELS),
        controls=np.array([lead_in(task, name) for name in controls]).reshape(len(controls), n_items).T,
        lot=as_text(task.items).hash().to_numpy(),
        outcome=places(task.values, LABELS)[task.label],
        shown=_shown(task),
        ballot=_ballots(task),
        models_workers=models_workers,
        is_gold_typical=is_gold_typical,
    )


def two_sided(task: Task) -> list[str]:
    """Name the inputs that each side has its own of."""
    names = [name.removeprefix("left_") for name in task.inputs.columns if name.startswith("left_")]
    return [name for name in names if f"right_{name}" in task.inputs]


def lead_in(task: Task, control: str) -> Floats:
    """Give how much more of this the left candidate has than the right."""
    known = two_sided(task)
    if control in known:
        left, right = (as_numbers(_as_count(task.inputs[f"{side}_{control}"])) for side in SIDES)
    elif control == LENGTH and "text" in known:
        left, right = (readable(task.inputs[f"{side}_text"]).str.len_chars() for side in SIDES)
        # An empty answer is read as none. With neither answer there, the length is unknown.
        left, right = left.fill_null(right * 0), right.fill_null(left * 0)
    else:
        offered = sorted({LENGTH if name == "text" else name for name in known})
        raise CrowdweaveError(
            f"Task {task.name!r} has no {control!r} to control for. Give the table the columns "
            f"left_{control} and right_{control}" + (f", or name {listed(offered)}." if offered else ".")
        )
    lead = (left.cast(pl.Float64) - right.cast(pl.Float64)).to_numpy()
    if len(unknown := np.flatnonzero(np.isnan(lead))):
        raise CrowdweaveError(
            f"The control {control!r} is not a number on both sides of {counted(len(unknown), 'item')} in "
            f"task {task.name!r}: {listed(task.items.gather(unknown))}. Fill it in, or leave those rows out."
        )
    refuse_huge(lead, f"The control {control!r}")
    return lead


def readable(answers: pl.Series) -> pl.Series:
    """Give answers as text. Of a conversation, that is what the assistant said."""
    inner = answers.dtype.inner if isinstance(answers.dtype, pl.List) else None
    fields = inner.to_schema() if isinstance(inner, pl.Struct) else {}
    if fields.get("role") != pl.String or fields.get("content") != pl.String:
        return whole_text(answers) if answers.dtype.is_nested() else as_text(answers)
    role, content = (pl.element().struct.field(name) for name in ("role", "content"))
    return answers.list.eval(pl.when(~role.is_in(["user", "system"])).then(content)).list.join("\n")


def _as_count(values: pl.Series) -> pl.Series:
    return values.cast(pl.Int8) if values.dtype == pl.Boolean else values


def _shown(task: Task) -> Ints:
    if task.particulars is None or "shown" not in task.particulars:
        return np.zeros(task.layout.n_labels, np.int8)
    return task.particulars["shown"].cast(pl.Int8).fill_null(0).to_numpy()


def _ballots(task: Task) -> Ints:
    if task.particulars is None or "ballot" not in task.particulars:
        return np.full(task.layout.n_labels, -1)
    return factorise(task.particulars["ballot"])[1]
