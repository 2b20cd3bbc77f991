"""From a row for each mark to a label for each worker and item. Every reader of marks ends here."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from crowdweave.core.errors import counted, listed
from crowdweave.core.kind import Marked
from crowdweave.core.labels import DEFAULT_TASK
from crowdweave.core.marks import BOX, SPAN, Coordinates, as_labels
from crowdweave.core.receipt import dropping, noting
from crowdweave.core.values import MISSING, as_numbers, as_text, series_of
from crowdweave.encoding.codes import DROPPED
from crowdweave.encoding.inputs import INPUT
from crowdweave.kinds.registry import KINDS
from crowdweave.readers import hints
from crowdweave.readers.choices import Choices
from crowdweave.readers.marks.account import Account
from crowdweave.readers.marks.cleaning import marks_of_rows, sound
from crowdweave.readers.marks.units import SIZE, UNIT
from crowdweave.readers.options import OWN_ITEM, Options, Source
from crowdweave.readers.readings import as_flags

_OF_A_MARK = *SPAN, *BOX, "quote", "is_percent", "submission"
_SIZES = [INPUT + name for name in SIZE]


def gathered(source: Source, options: Options, choices: Choices, is_typed: bool = False) -> Source:
    """Check and clean the marks of each task whose kind in `source.kinds` has them, and make its labels.

    Such a task has a row for each mark, with its coordinates as numbers and its class as `label`. A row with
    no coordinates says that the worker marked nothing. These columns may help:

    - `text` is the item's text, and `quote` the stretch of it that the span claims to cover.
    - `input:image_width` and `input:image_height` are in pixels, and `is_percent` says that a box is not.
    - `submission` tells apart one worker's several goes at an item, which are then repeats.

    A source with no such columns is given back as it is. `is_typed` says that ids may have stray spaces.
    """
    table = source.table
    if {*SPAN, *BOX}.isdisjoint(table.columns):
        return source
    parts, account = [], Account()
    for task, rows in by_task(table):
        account.where, account.choices, account.is_in_percent = f"Task {task!r}", choices.of(task), False
        kind = KINDS.get(source.kinds.get(task, ""))
        if isinstance(kind, Marked):
            numbered = _numbered(rows, is_typed and not options.spelling.exact)
            rows = _labels(numbered, kind.coordinates, options, account)
        if account.is_in_percent:
            rows = rows.drop(_SIZES, strict=False).with_columns(pl.lit("percent").alias(INPUT + UNIT))
        parts.append(rows.drop(_OF_A_MARK, strict=False))
    table = pl.concat([part.with_columns(as_text(part["label"])) for part in parts], how="diagonal_relaxed")
    receipt = noting(source.receipt, *account.notes, *account.warnings)
    for reason, n in account.dropped.items():
        receipt = dropping(receipt, reason, n)
    return replace(
        source,
        table=table,
        receipt=receipt,
        style=source.style.without("label"),
        warnings=(*source.warnings, *account.warnings),
        stated_inputs={*source.stated_inputs, *SIZE, UNIT},
    )


def by_task(table: pl.DataFrame) -> Iterator[tuple[object, pl.DataFrame]]:
    if "task" not in table:
        yield DEFAULT_TASK, table
    else:
        parts = table.sort("task", maintain_order=True).partition_by("task", as_dict=True)
        yield from ((task, rows) for (task,), rows in parts.items())


def _labels(rows: pl.DataFrame, coordinates: Coordinates, options: Options, account: Account) -> pl.DataFrame:
    """Make one task's labels, each with the other columns of its rows."""
    if coordinates == BOX:  # Tools differ on a size, but all of an item's boxes must be scaled alike.
        sizes = [as_numbers(rows[name]).alias(name) for name in _SIZES if name in rows]
        usual = (pl.col(own.name).drop_nulls().mode().max().over("item") for own in sizes)
        rows = rows.with_columns(sizes).with_columns(usual)
    marks = marks_of_rows(rows, coordinates, account)
    marks = marks.filter(~rows[DROPPED].fill_null(False)) if DROPPED in rows else marks
    if len(options.abstain):
        abstains = options.spelling.places(marks["label"], series_of(options.abstain)) != MISSING
        account.drop("abstention", int(abstains.sum()))
        marks = marks.filter(~abstains)
    is_placed = pl.any_horizontal(pl.col(name).fill_nan(None).is_not_null() for name in coordinates)
    empty, marks = (
        marks.filter(~is_placed),
        sound(marks.filter(is_placed), coordinates, options.spelling, account),
    )
    rows = _shared(rows, account)
    # A worker whose only marks were dropped has not said that there is nothing.
    is_kept = pl.int_range(len(rows), eager=True).is_in(pl.concat([marks["row"], empty["row"]]).implode())
    n_kept, n_marked = int(is_kept.sum()), marks["row"].n_unique()
    account.drop("redundant empty row", len(empty) - (n_kept - n_marked))
    account.count("labels", _made, n_kept, n_marked, len(marks))
    rows = rows.with_columns(
        as_labels(marks, coordinates, len(rows)).set(~is_kept, None), (~is_kept).alias(DROPPED)
    )
    if "is_gold" in rows and "gold" in rows:
        return rows.with_columns(gold=pl.when("is_gold").then("label").otherwise("gold"))
    return rows


def _made(n_labels: int, n_marked: int, n_marks: int) -> str:
    return (
        f"made {counted(n_labels, 'label')}: {n_marked:,} from {counted(n_marks, 'mark')}, and "
        f"{n_labels - n_marked:,} that marked nothing"
    )


def _numbered(rows: pl.DataFrame, tidy_ids: bool) -> pl.DataFrame:
    """Add `row`, which numbers the labels in the order in which they first come."""
    keys = [rows[name] for name in ("item", "worker", "submission") if name in rows]
    if tidy_ids:  # A stray space must not split a worker's marks into two labels, of which one would stand.
        keys = [own.str.strip_chars().str.normalize("NFC") if own.dtype == pl.String else own for own in keys]
    first = pl.DataFrame(keys).select(pl.int_range(pl.len()).alias("at"), pl.all())
    place = first.select(pl.col("at").min().over([own.name for own in keys])).to_series()
    return rows.with_columns(row=place.rank("dense").cast(pl.Int64) - 1)


def _shared(rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    """Make a row for each label. A column that differs among one label's marks is theirs, and is left out."""
    others = [name for name in rows.columns if name not in ("row", "label", *_OF_A_MARK)]
    inputs = [name for name in others if name.startswith(INPUT)]
    differ = rows.group_by("row").agg(pl.col(name).drop_nulls().n_unique() > 1 for name in inputs)
    kept = [name for name in others if name not in inputs or not differ[name].any()]
    if lost := [name.removeprefix(INPUT) for name in inputs if name not in kept]:
        account.notes.append(
            f"{account.in_task} left out as differing among one label's marks: {listed(lost)}"
        )
    if parts := [name for name in lost if hints.is_item_part(name) or hints.is_item_id(name)]:
        account.warnings.append(
            f"{account.where} has rows of one worker and item that differ in {listed(parts)}. If that makes "
            f"them different items, say {as_flags({'item': [OWN_ITEM, *parts]})}."
        )
    own = (pl.col(n).max() if n in ("time", "seconds") else pl.col(n).drop_nulls().first() for n in kept)
    return rows.group_by("row").agg(own).sort("row").drop("row")
