"""Labels that are each a whole list of marks, as in our own `answers`."""

import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.kind import Marked
from crowdweave.core.mark_cells import coordinates_of, marks_of, marks_of_cells
from crowdweave.core.marks import Coordinates
from crowdweave.core.receipt import Receipt, dropping, noting
from crowdweave.core.values import MISSING, as_numbers, as_text, factorise, series_of
from crowdweave.encoding.codes import DROPPED
from crowdweave.encoding.inputs import INPUT
from crowdweave.kinds.registry import KINDS, kind_named, kind_with
from crowdweave.readers import names
from crowdweave.readers.documents import Document
from crowdweave.readers.inputs import as_json
from crowdweave.readers.marks.gathering import by_task
from crowdweave.readers.marks.units import SIZE
from crowdweave.readers.options import Options, Source

_LISTS = "spans", "entities", "boxes", "bboxes", "objects", "marks"
_SAMPLE, _FIRST_ROWS = 50, 1_000


def with_lists_as_text(
    document: Document, options: Options, may_be_empty: bool = False
) -> tuple[Document, Options]:
    """Write the lists of marks in a column of labels as JSON, so that any layout's reader can take them.

    With `may_be_empty`, a column of empty lists counts too.
    """
    if document.is_json and not all(isinstance(record, dict) for record in document.content):
        return document, options
    usual = (
        [name for name in document.columns if name in options.label]
        if options.label
        else names.likely("label", document.columns)
    )
    others = [] if options.label or usual else [n for n in document.columns if names.plain(n) in _LISTS]
    for name in (*usual, *others):
        cells = document.cells(name)
        if name in usual and not _holds_lists(cells):
            continue
        cells = cells if isinstance(cells, list) else cells.to_list()
        is_empty = may_be_empty and all(as_json(cell) in ([], "[]") for cell in cells)
        if is_empty or coordinates_in(map(as_json, cells)):
            document = document.with_columns({name: list(map(cell_text, cells))})
            options = replace(options, label=[*options.label, name]) if name in others else options
    return document, options


def with_one_label(document: Document) -> Document:
    """Gather in `label` the answers of a JSON file that has a field for each kind, as our own export does."""
    fields = [name for name in ("label", *_LISTS) if document.is_json and document.has(name)]
    if len(fields) < 2:
        return document
    rows = [
        [cell for cell in row if cell is not None] for row in zip(*map(document.cells, fields), strict=True)
    ]
    if any(len(row) > 1 for row in rows):
        return document
    return document.with_columns({"label": [cell_text(row[0]) if row else None for row in rows]}, fields)


def _holds_lists(cells: Any) -> bool:
    """Judge by the first rows, since this is asked of every table."""
    if isinstance(cells, pl.Series) and cells.dtype != pl.Object:
        return isinstance(cells.dtype, pl.List | pl.Array) and cells.dtype.inner.is_nested()
    first = cells[:_FIRST_ROWS] if isinstance(cells, list) else cells.head(_FIRST_ROWS).to_list()
    return any(isinstance(cell, list | tuple | np.ndarray) for cell in first)


def cell_text(cell: Any) -> str | None:
    cell = as_json(cell)
    return cell if cell is None or isinstance(cell, str) else json.dumps(cell, default=str)


def coordinates_in(cells: Iterable[Any]) -> Coordinates | None:
    """Say which marks these cells hold, if most of the first few plainly hold some."""
    sample = list(islice((cell for cell in cells if cell not in (None, [], "[]", "")), _SAMPLE))
    found = list(filter(None, map(_first_mark, sample)))
    return coordinates_of(found[0]) if 2 * len(found) > len(sample) else None


def _first_mark(cell: Any) -> dict[str, Any] | None:
    """Bare numbers, as in [[1, 2]], may be anything. Entries that name a worker are labels themselves."""
    if isinstance(cell, list) and isinstance(cell[0], dict) and names.likely("worker", cell[0]):
        return None
    marks = marks_of(cell)
    return marks[0] if marks and (marks[0]["label"] or "{" in str(cell)) else None


def with_a_row_a_mark(source: Source, options: Options, may_guess: bool = True) -> Source:
    """Spread the lists of marks in each task that holds them, ready for `gathered`."""
    labels = source.table["label"]
    stated = [kind_named(name) for name in (*options.kind.values(), *source.kinds.values())]
    has_lists = may_guess and labels.dtype == pl.String and labels.str.starts_with("[").any()
    if not (has_lists or any(isinstance(kind, Marked) for kind in stated)):
        return source
    parts, receipt, kinds = [], source.receipt, {**source.kinds}
    for task, rows in by_task(source.table):
        kind = options.kind_for(task) or KINDS.get(kinds.get(task, ""))
        is_open = kind is None and has_lists and options.may_guess(task)
        if is_open and (found := coordinates_in(rows["label"])):
            kind = kind_with(found)
            receipt = noting(receipt, f"read the lists in task {task!r} as {kind.noun}")
        if isinstance(kind, Marked) and kind.coordinates.keys().isdisjoint(rows.columns):
            (rows, receipt), kinds[task] = _spread(rows, task, kind, receipt, options), kind.name
        parts.append(rows)
    if not any(DROPPED in rows for rows in parts):
        return source
    return replace(source, table=pl.concat(parts, how="diagonal_relaxed"), receipt=receipt, kinds=kinds)


def _spread(
    rows: pl.DataFrame, task: object, kind: Marked, receipt: Receipt, options: Options
) -> tuple[pl.DataFrame, Receipt]:
    cells, code = factorise(as_text(rows["label"]).fill_null("").str.strip_chars())
    marks, is_list = marks_of_cells(cells, kind.coordinates)
    if not is_list.any():
        raise CrowdweaveError(
            f"Task {task!r} holds {listed(cells, 3)}, and no {kind.noun}. Give each mark a "
            f"row, with the columns {listed(kind.coordinates)}, or give each label as a list of objects "
            "with those keys. If your columns have other names, rename them."
        )
    is_read, is_empty = is_list.to_numpy()[code], (cells == "").to_numpy()[code]
    abstains = ~is_read & (options.spelling.places(cells, series_of(options.abstain))[code] != MISSING)
    receipt = dropping(receipt, "blank label", (is_empty & ~abstains).sum())
    receipt = dropping(receipt, "abstention", abstains.sum())
    receipt = dropping(receipt, "failed answer", (~(is_read | is_empty | abstains)).sum())
    rows = (
        rows.drop("label").with_row_index("submission").with_columns(pl.Series(DROPPED, ~is_read), row=code)
    )
    rows = rows.join(marks, on="row", how="left", maintain_order="left")
    for name in SIZE:  # The size that a tool records beside a box overrules an input of that name.
        given = as_numbers(rows[INPUT + name]) if INPUT + name in rows else None
        if rows[name].count():
            rows = rows.with_columns(pl.coalesce(name, given).alias(INPUT + name))
    return rows.drop("row", *SIZE), receipt
