"""What comes back from the reviewer. Each row will count as checked, so nothing else may pass for it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from crowdweave.certify.frozen import Frozen
from crowdweave.certify.sheets import MARK, code_of
from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.kind import Structured
from crowdweave.core.labels import ColumnNames, verbatim_kinds
from crowdweave.core.other_tables import is_pandas
from crowdweave.core.values import as_text, series_of
from crowdweave.encoding.inputs import INPUT
from crowdweave.readers.columns import Columns
from crowdweave.readers.documents import Document
from crowdweave.readers.files import in_memory, read_document
from crowdweave.readers.gold import load_gold
from crowdweave.readers.marks.gold import known_marks
from crowdweave.readers.options import Options
from crowdweave.readers.platforms import PLATFORMS
from crowdweave.readers.sources import load_documents

UNTOUCHED = "Nothing was recorded."
_NOT_REVIEWS = {"worker": "workers' labels", "confidence": "a model's answers", "source": "a model's answers"}


class Filled(NamedTuple):
    rows: pl.DataFrame
    """`[task,] item, label[, reviewer]` as text, and an export's `time`. A blank label is null."""
    is_file: bool
    """A file may be only partly filled, but a program that gives no label means to skip the item."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    is_prefilled: bool = False
    is_export: bool = False
    """Made on the workers' form, so it has their words and all their questions."""


def filled(source: object, frozen: Frozen, options: Options) -> Filled:
    """Read decisions from a sheet, the export of an upload, a frame or a mapping."""
    if isinstance(source, Mapping) or is_pandas(source, "Series"):
        known = load_gold(source, ColumnNames(), frozen.labels)
        assert known is not None
        if isinstance(source, Mapping):
            blank = [item for item, label in source.items() if label is None or label != label]
            known = pl.concat([known, series_of(blank).to_frame("item")], how="diagonal")
        return Filled(_as_texts(known), is_file=False)
    if not isinstance(source, str | os.PathLike):
        return _decisions(in_memory(source, "The table of decisions"), frozen, options)
    document = read_document(source)
    is_sheet = document.has("item", "label", "audit", "suggested")
    if not is_sheet and any(platform.recognises(document) for platform in PLATFORMS.values()):
        return _export(document, frozen, options)
    return _decisions(document, frozen, options)._replace(is_file=True)


def _export(document: Document, frozen: Frozen, options: Options) -> Filled:
    """Take only the tasks of this audit's uploads, since the project may hold the workers' too."""
    is_ours = [code_of(frozen) in str(record) for record in document.records()]
    if not any(is_ours):
        raise CrowdweaveError(
            f"{document.name} has no task from an upload of {code_of(frozen)}. {UNTOUCHED} Export the "
            "project into which this audit's label_studio.json was imported. Other reviews can be recorded "
            "as a table of item, label and reviewer."
        )
    n_others = is_ours.count(False)
    others = [f"left out {counted(n_others, 'task')} that this audit did not upload"] if n_others else []
    # A flat export does not say which columns are questions, and none says which take several ticks.
    named = [name for name in frozen.places if name in document.columns]
    kinds = {task.name: task.kind.name for task in frozen.labels.tasks if task.kind.takes_lists}
    stated = {task.name: task.kind.name for task in frozen.labels.tasks if isinstance(task.kind, Structured)}
    options = replace(options, label=named, kinds=kinds, kind=stated)
    source = load_documents([document.keeping(is_ours)], options)
    rows, warnings = source.table, source.warnings
    if len(frozen.questions) == 1 and rows["task"].n_unique() == 1:
        # The form's one question is the audit's, whatever its name.
        rows, warnings = rows.with_columns(task=pl.lit(frozen.questions[0].name)), ()
    # The form may have been sent in with its other questions left as they were.
    place = pl.col("task").replace_strict(frozen.places, default=None, return_dtype=pl.Int64).cast(pl.String)
    asked = rows.filter(pl.col(INPUT + MARK).str.split(" ").list.contains(place))
    dropped = {**source.receipt.dropped, "unasked question": len(rows) - len(asked)}
    notes = *others, *(f"{reason}: {n:,} left out" for reason, n in dropped.items() if n)
    if len(rows) and not len(asked):
        raise CrowdweaveError(
            f"{document.name} has answers to {listed(rows['task'].unique().sort())}, but the audit asked for "
            f"{listed(frozen.places)}. {UNTOUCHED} Give the form's questions those names."
        )
    asked = asked.select("task", "item", "label", "time", reviewer="worker")
    return Filled(_as_texts(asked), True, notes, warnings, is_export=True)


def _decisions(document: Document, frozen: Frozen, options: Options) -> Filled:
    """Read a table, in which one decision on spans or boxes may take several rows."""
    if document.has("audit"):
        return _table(document, frozen, options)
    read: list[Filled] = []

    def rows_of(own: Document) -> pl.DataFrame:
        read.append(_table(own, frozen, options))
        return read[0].rows

    rows = known_marks(document, frozen.labels, rows_of)
    return read[0]._replace(rows=rows)


def _table(document: Document, frozen: Frozen, options: Options) -> Filled:
    """Only the exact names count, since an input may be called `answer` or `gold`."""
    names = {str(name).strip().casefold(): name for name in document.columns}
    names |= {name: name for name in document.columns}
    if missing := [name for name in ("item", "label") if name not in names]:
        raise CrowdweaveError(
            f"{document.name} has no column {missing[0]!r}; it has {listed(document.columns, 12)}. "
            "Decisions need the columns item and label, and task if there are several."
        )
    if signs := [name for name in _NOT_REVIEWS if name in names and not {"audit", "reviewer"} & {*names}]:
        raise CrowdweaveError(
            f"{document.name} has the column {signs[0]!r}, so it looks like {_NOT_REVIEWS[signs[0]]}. "
            f"{UNTOUCHED} Keep only the rows that an expert has reviewed, and add a column reviewer."
        )
    if options.include:
        raise CrowdweaveError("include= (--include) is for an export, and this is a table. Leave it out.")
    columns = Columns(document, replace(options, kind=verbatim_kinds(frozen.labels)))
    rows = pl.DataFrame([columns.ids(names[role], role) for role in ("task", "item") if role in names])
    rows = rows.with_columns(
        columns.values(names["label"], "label", rows.get_column("task", default=None)),
        *(columns.take(names[role], role) for role in ("reviewer", "audit") if role in names),
    )
    rows = _as_texts(rows)
    codes = rows.get_column("audit", default=pl.Series(dtype=pl.String)).drop_nulls().str.strip_chars()
    if len(others := codes.filter(codes.str.starts_with("audit-") & (codes != code_of(frozen)))):
        raise CrowdweaveError(
            f"{document.name} belongs to {others[0]}, and this is {code_of(frozen)}. {UNTOUCHED} Give it to "
            "its own audit."
        )
    # The table that `next` returns has the model's answers under `label`.
    is_prefilled, notes = "why" in names and "audit" not in names, (*document.notes, *columns.notes)
    return Filled(rows.drop("audit", strict=False), False, notes, is_prefilled=is_prefilled)


def _as_texts(rows: pl.DataFrame) -> pl.DataFrame:
    cells, texts = pl.col("^(label|reviewer)$"), (as_text(own) for own in rows if own.name != "time")
    return rows.with_columns(texts).with_columns(pl.when(cells.str.strip_chars() != "").then(cells))
