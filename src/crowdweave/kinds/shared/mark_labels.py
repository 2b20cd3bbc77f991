"""Sets of marks in their one form: the classes in one spelling, and gold checked as the labels were."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.labels import Task
from crowdweave.core.mark_cells import marks_of_cells
from crowdweave.core.mark_checks import UNNAMED, described, reach, refuse_crowded, with_faults
from crowdweave.core.marks import BOX, Coordinates, as_labels, marks_in
from crowdweave.core.spelling import Spelling, map_note, merge_notes
from crowdweave.core.values import as_numbers, as_text, factorise, pick
from crowdweave.kinds.shared.limits import refuse_too_many, refuse_undeclared


def spelled(
    counts: Mapping[str, int], coordinates: Coordinates, spelling: Spelling
) -> tuple[dict[str, str], list[str]]:
    """Map and merge the classes within these labels, and give notes."""
    labels = pl.Series(list(counts), dtype=pl.String)
    try:
        marks = marks_in(labels, coordinates)
    except pl.exceptions.PolarsError:
        raise _not_marks("The labels hold", labels, coordinates) from None
    if marks.select(pl.any_horizontal(pl.col(name).is_null() for name in coordinates).any()).item():
        raise _not_marks("The labels hold", labels, coordinates)
    given, notes = marks["label"].fill_null("").unique().sort(), []
    if spelling.mapping and (changed := given != (mapped := spelling.mapped(given))).any():
        notes.append(map_note(given.filter(changed), mapped.filter(changed)))
    uses = pl.Series("n", list(counts.values()), pl.Int64).gather(marks["row"])
    marks = _mapped(marks.with_columns(uses), spelling)
    merged = spelling.merged(dict(marks.group_by("label").agg(pl.col("n").sum()).iter_rows()))
    sets = as_labels(marks.with_columns(pl.col("label").replace(merged)), coordinates, len(labels))
    return dict(zip(counts, sets, strict=True)), [*notes, *merge_notes("classes", merged)]


def class_counts(task: Task, coordinates: Coordinates) -> dict[str, int]:
    """Count the marks of each class."""
    marks = marks_in(task.values, coordinates)
    uses = np.bincount(task.label, minlength=len(task.values))[marks["row"].to_numpy()]
    return dict(marks.with_columns(n=uses).group_by("label").agg(pl.col("n").sum()).iter_rows())


def with_classes(task: Task, merged: Mapping[str, str], coordinates: Coordinates) -> tuple[Task, list[str]]:
    """Spell the classes as `merged` says, and keep all of those. Also gives notes."""
    task = replace(task, kept_classes=pl.Series("label", sorted({*merged.values()}), pl.String))
    if notes := merge_notes("classes", merged):
        marks = marks_in(task.values, coordinates).with_columns(pl.col("label").replace(merged))
        values, code = factorise(as_labels(marks, coordinates, len(task.values)))
        task = replace(task, values=values, label=code[task.label])
    return task, notes


def _mapped(marks: pl.DataFrame, spelling: Spelling) -> pl.DataFrame:
    """Apply the user's map. A class that it maps to nothing loses its marks."""
    classes = marks["label"].fill_null("")
    return marks.with_columns(spelling.mapped(classes) if spelling.mapping else classes).filter(
        pl.col("label") != ""
    )


def parsed(task: Task, known: pl.Series, coordinates: Coordinates, spelling: Spelling) -> pl.Series:
    """Check known answers, and write them as the task's labels are. Null stays null."""
    cells = as_text(known)
    marks, is_read = marks_of_cells(cells, coordinates)
    if len(odd := cells.filter(~is_read & cells.is_not_null())):
        raise _not_marks(f"Task {task.name!r} has in {task.gold_name}", odd, coordinates)
    if marks["is_percent"].any():
        raise CrowdweaveError(f"{_in_gold(task)} has boxes in percent. Use the labels' unit.")
    classes = task.classes
    if marks["label"].has_nulls() and not spelling.names_blanks:
        if len(classes) > 1:
            raise CrowdweaveError(
                f"Task {task.name!r} has the classes {listed(classes)}, but marks in {task.gold_name} "
                "have none. Correct them."
            )
        marks = marks.with_columns(pl.col("label").fill_null(classes[0] if len(classes) else UNNAMED))
    marks = _mapped(marks, spelling)
    marks = marks.with_columns(spelling.like(marks["label"], classes, "the gold").alias("label"), item=None)
    return _checked(task, marks, cells, coordinates)


def _in_gold(task: Task) -> str:
    return f"Task {task.name!r}, in {task.gold_name},"


def _checked(task: Task, marks: pl.DataFrame, known: pl.Series, coordinates: Coordinates) -> pl.Series:
    """Refuse an unfit mark, since gold that lacked it would count against the workers who found it."""
    where = _in_gold(task)
    marks = with_faults(marks.cast(dict.fromkeys(coordinates, pl.Float64)), coordinates, where)
    for mark in marks.drop_nulls("fault").head(1).iter_rows(named=True):
        raise CrowdweaveError(
            f"{where} has a mark at {described(mark, coordinates)}. Correct them all, or remove them."
        )
    return as_labels(marks, coordinates, len(known)).set(known.is_null(), None)


def declared(
    task: Task, classes: pl.Series | None, coordinates: Coordinates, spelling: Spelling
) -> tuple[Task, list[str]]:
    """Lay the gold on the items, and settle the classes."""
    if task.values.dtype != pl.String:
        raise _not_marks(f"Task {task.name!r} holds", task.values, coordinates)
    gold = marks_in(task.gold, coordinates)
    if len(gold):
        of_items = {"item": task.items, "text": task.texts} | {
            name: as_numbers(task.inputs[name])
            for name in ("image_width", "image_height")
            if name in task.inputs
        }
        gold = gold.with_columns(
            own.gather(gold["row"]).alias(name) for name, own in of_items.items() if own is not None
        )
        refuse_crowded(gold, _in_gold(task))
        if coordinates == BOX:
            _refuse_another_unit(task, gold)
        task = replace(task, gold=_checked(task, gold, task.gold, coordinates))
    notes = []
    if classes is not None:
        classes = pick(task.classes, spelling.places(classes, task.classes)).fill_null(classes)
        refuse_undeclared(task, task.classes, classes)
        task = replace(task, kept_classes=classes)
    elif len(gold) and (own := {*gold["label"]} - {*replace(task, gold=task.gold.clear()).classes}):
        notes.append(f"only the gold of task {task.name!r} has the classes {listed(sorted(own))}")
    refuse_too_many(task.classes, task.name)
    return task, notes


def _refuse_another_unit(task: Task, gold: pl.DataFrame) -> None:
    """Refuse gold that stays within 1 or 100 where the labels on its items go far beyond, or the reverse."""
    on_gold = task.label[task.has_gold[task.layout.item]] if len(task.label) else task.label
    given = marks_in(task.values.gather(on_gold), BOX)
    known, said = (own.select(reach()).to_series().to_numpy() for own in (gold, given))
    for small, large, whose in (known, said, "gold"), (said, known, "labels"):
        for limit, unit, fewest in (1, "fractions", 1), (100, "percent", 3):
            is_within = len(small) >= fewest and small.max() <= 1.05 * limit
            if is_within and 4 * (large > 2 * limit).sum() > 3 * len(large):
                raise CrowdweaveError(
                    f"In task {task.name!r}, the boxes of the {whose} seem to be in {unit} of the image, and "
                    "the others do not. Give both in one unit."
                )


def _not_marks(subject: str, cells: pl.Series, coordinates: Coordinates) -> CrowdweaveError:
    example = ", ".join(f'"{name}": {4 * place}' for place, name in enumerate(coordinates))
    example = f'[{{{example}, "label": "a"}}]'
    return CrowdweaveError(
        f"{subject} {listed(cells.unique().sort(), 3)}, and not lists of marks such as {example}, or [] for "
        f"none. Correct them, or give each mark a row with the columns {listed(coordinates)}."
    )
