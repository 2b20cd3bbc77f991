"""Whatever a caller may pass as labels, and the choice of a reader for it."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from crowdweave.core.address import is_address
from crowdweave.core.errors import CrowdweaveError, listed, unknown
from crowdweave.core.labels import DEFAULT_TASK, FrameStyle
from crowdweave.core.receipt import Receipt, dropping
from crowdweave.core.values import as_text
from crowdweave.encoding.inputs import INPUT
from crowdweave.readers import nested, wide
from crowdweave.readers.annotations.formats import FORMATS as ANNOTATIONS
from crowdweave.readers.annotations.formats import format_in
from crowdweave.readers.annotations.labels import read_annotations
from crowdweave.readers.assembly import read_export
from crowdweave.readers.choices import Choices
from crowdweave.readers.comparisons.items import with_pair_items
from crowdweave.readers.comparisons.tables import read_comparisons
from crowdweave.readers.comparisons.votes import with_votes
from crowdweave.readers.copies import with_copies_named
from crowdweave.readers.documents import Document
from crowdweave.readers.files import in_memory, read_documents
from crowdweave.readers.grids import read_grid
from crowdweave.readers.inputs import with_common_types
from crowdweave.readers.item_keys import with_item_parts
from crowdweave.readers.layouts import with_layout
from crowdweave.readers.long import read_long
from crowdweave.readers.marks.cells import with_a_row_a_mark, with_lists_as_text
from crowdweave.readers.marks.gathering import gathered
from crowdweave.readers.marks.tables import kinds_across, read_marks
from crowdweave.readers.objects import unnested
from crowdweave.readers.options import EACH_WORKER, FILE_NAME, SHEET_NAME, USER_IDS, Options, Source
from crowdweave.readers.platforms import PLATFORMS
from crowdweave.readers.readings import Reading, UnclearTableError, values_of
from crowdweave.readers.surveys import without_extra_rows

FORMATS = "long", *wide.FORMATS, "nested", *PLATFORMS, *ANNOTATIONS


def load_labels(source: object, options: Options) -> tuple[Source, bool]:
    """The labels, and whether they were all typed text."""
    if options.format not in (None, *FORMATS):
        raise unknown("format", options.format, FORMATS)
    notes: list[str] = []
    paths: Sequence[Any] = source if isinstance(source, list | tuple) and source else [source]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        is_live = any(map(is_address, paths))
        if not is_live and (format := format_in(paths, options)):
            return read_annotations(paths, format, options), True
        documents = read_documents(paths, options, notes)
        options = replace(options, worker=None) if is_live and options.worker in USER_IDS else options
    elif options.format in ANNOTATIONS:
        raise CrowdweaveError(f"The format {options.format} is one of files. Give their paths, not a frame.")
    else:
        documents = [in_memory(source, "The table of labels")]
    try:
        loaded = load_documents(documents, options, notes)
    except UnclearTableError as error:
        raise UnclearTableError(error.cause, list(_that_work(error.readings, documents, options))) from None
    numbers = {worker: number for own in documents for worker, number in own.user_numbers.items()}
    return replace(loaded, user_numbers=numbers), all(document.is_text for document in documents)


def _that_work(
    readings: Sequence[Reading], documents: Sequence[Document], options: Options, depth: int = 2
) -> Iterator[Reading]:
    """Try each reading, so that none is offered in vain. One that leaves a question open is taken further."""
    for meaning, flags in readings:
        if any(
            value not in (None, *values_of(new))
            for name, new in flags.items()
            for value in values_of(getattr(options, name))
        ):
            continue  # It goes against the user's own word.
        item, *parts = values_of(flags.get("item", options.item))
        own = replace(options, **{**flags, "item": item, "item_parts": parts or options.item_parts})
        try:
            load_documents(documents, own)
        except UnclearTableError as error:
            for more in _that_work(error.readings, documents, own, depth - 1) if depth > 1 else ():
                yield Reading(f"{meaning}, and {more.meaning}", {**flags, **more.flags})
        except CrowdweaveError:
            continue
        else:
            yield Reading(meaning, flags)


def load_documents(documents: Sequence[Document], options: Options, notes: Sequence[str] = ()) -> Source:
    is_typed = all(document.is_text for document in documents)
    return with_labels(load_rows(documents, options, notes), options, Choices(), is_typed)


def with_labels(rows: Source, options: Options, choices: Choices, is_typed: bool = False) -> Source:
    """Make labels of the rows that are single marks, and give comparisons their items.

    It needs all the rows that have the same `meeting_keys`. `is_typed` says that ids may have stray spaces.
    """
    whole = gathered(with_pair_items(rows, options, choices), options, choices, is_typed)
    warnings = tuple(dict.fromkeys(whole.warnings))
    notes = tuple(dict.fromkeys([*whole.receipt.notes, *warnings]))
    return replace(whole, receipt=replace(whole.receipt, notes=notes), warnings=warnings)


def load_rows(documents: Sequence[Document], options: Options, notes: Sequence[str] = ()) -> Source:
    """Read the documents into one table, as far as that can be done row by row."""
    by_format: dict[str, list[Document]] = {}
    n_sheets = Counter(document.path for document in documents if document.sheet is not None)
    for document in documents:  # Each is a copy, so that a trial leaves no trace.
        by_format.setdefault(_platform_of(document, options, n_sheets[document.path] > 1), []).append(
            document.changed(document.content)
        )
    parts: list[Source] = []
    files: dict[str, pl.DataFrame] = {}
    doubts: list[str] = []
    for name, own in by_format.items():
        if name in PLATFORMS:
            part = with_votes(read_export(PLATFORMS[name], own, options), options)
            part = with_a_row_a_mark(part, options, may_guess=False)
            # A file for each item is no person's own.
            personal = part.table.filter(
                (pl.col("item").n_unique().over("file") > 1) & part.has_local_workers
            )
            by_file = personal.select("file", "worker").partition_by("file", as_dict=True)
            files |= {own[index].name: rows for (index,), rows in by_file.items()}
            titles = pl.Series(FILE_NAME, [document.title for document in own]).gather(part.table["file"])
            parts.append(replace(part, table=part.table.with_columns(titles)) if len(documents) > 1 else part)
            continue
        settings, doubts = with_copies_named(own, options)
        for document in own:
            parts.append(part := _read_table(document, settings, _places(documents, options)))
            files[document.name] = part.table
    if "table" in by_format and (kinds := kinds_across(parts, options)):
        return load_rows(documents, replace(options, kind={**options.kind, **kinds}), notes)
    if options.include and by_format.keys().isdisjoint(PLATFORMS):
        raise CrowdweaveError(
            "include= (--include) is for a platform's export, and this is a plain table. Leave it out."
        )
    if len(positional := [part for part in parts if part.by_position]) > 1:
        raise CrowdweaveError(
            f"{len(positional)} of the files number their items by row, so their items would be taken for "
            "the same. Give each an item column, or read one at a time."
        )
    whole = with_item_parts(parts[0] if len(parts) == 1 else joined(parts), options.item_parts)
    warnings = tuple(dict.fromkeys([*doubts, *whole.warnings, *lone_worker_warning(files)]))
    own_notes = (
        note for name, part in by_format.items() if name in PLATFORMS for own in part for note in own.notes
    )
    all_notes = tuple(dict.fromkeys([*notes, *own_notes, *whole.receipt.notes]))
    n_empty = sum(document.n_empty_rows for document in documents)
    receipt = replace(whole.receipt, rows_read=whole.receipt.rows_read + n_empty, notes=all_notes)
    return replace(whole, receipt=dropping(receipt, "empty row", n_empty), warnings=warnings)


def _is_plain(document: Document) -> bool:
    """Whether a table has our own columns. That is the commonest, and the one that must be quick."""
    return {"worker", "label"} <= set(document.columns) and not document.is_json


def _platform_of(document: Document, options: Options, is_one_of_several_sheets: bool = False) -> str:
    """Name the platform whose export this is, or give "table"."""
    if options.format is not None or is_one_of_several_sheets:
        return options.format if options.format in PLATFORMS else "table"
    return next((name for name, platform in PLATFORMS.items() if platform.recognises(document)), "table")


def format_of(document: Document, options: Options) -> str:
    if options.format is not None:
        return options.format
    if (platform := _platform_of(document, options)) in PLATFORMS:
        return platform
    if _is_plain(document):
        return "long"
    return "wide" if len(document.content) and wide.is_wide(document, options) else "long"


def _places(documents: Sequence[Document], options: Options) -> list[str]:
    """List the places that are part of the item, or that may turn out to tell repeats apart."""
    differing: dict[str, set[str | None]] = {
        FILE_NAME: {own.title for own in documents},
        SHEET_NAME: {own.sheet for own in documents},
    }
    seen = [name for name, own in differing.items() if len(own) > 1 and None not in own]
    return list(dict.fromkeys([*seen, *(name for name in options.item_parts if name in differing)]))


def _read_table(document: Document, options: Options, places: Sequence[str]) -> Source:
    if not len(document.content) or (not document.columns and not document.is_json):
        raise CrowdweaveError(f"{document.name} has no rows. It needs a row for each label.")
    n_empty = document.n_empty_rows
    if options.format == "nested" or (options.format is None and nested.is_nested(document)):
        document, options = nested.as_long(document, options), replace(options, format="long")
    document, options = with_lists_as_text(
        *unnested(*with_lists_as_text(without_extra_rows(document), options))
    )
    source = (
        read_marks(document, options)
        or read_comparisons(document, options)
        or with_votes(
            _read_layout(document, options if _is_plain(document) else with_layout(document, options)),
            options,
        )
    )
    source = with_a_row_a_mark(source, options)
    receipt = replace(source.receipt, notes=(*document.notes, *source.receipt.notes))
    return replace(
        source,
        table=source.table.with_columns(pl.lit(document.place(name, name)[0]).alias(name) for name in places),
        warnings=(*document.warnings, *source.warnings),
        receipt=dropping(receipt, "unlabelled item", document.n_empty_rows - n_empty),
    )


def _read_layout(document: Document, options: Options) -> Source:
    if any(EACH_WORKER in str(name) for name in options.label):
        return replace(joined(read_grid(document, options)), style=document.style)
    if format_of(document, options) in wide.FORMATS:
        return wide.read_wide(document, options)
    if not document.has_header and options.worker is None and len(document.columns) == 3:
        options = replace(options, item=options.item or "0", worker="1", label=options.label or ["2"])
        document.notes.append("found no header, and read the columns as item, worker and label")
    return read_long(document, options)


def joined(parts: Sequence[Source]) -> Source:
    """Columns of different types meet as text."""
    tables = with_common_types([part.table for part in parts])
    if any("task" in table for table in tables):
        tables = [
            table if "task" in table else table.with_columns(task=pl.lit(DEFAULT_TASK)) for table in tables
        ]
    for role in ("task", "item", "worker", "label"):
        if len({table[role].dtype for table in tables if role in table}) > 1:
            tables = [table.with_columns(as_text(table[role])) for table in tables]
    dropped: Counter[str] = Counter()
    for part in parts:
        dropped.update(part.receipt.dropped)
    notes = tuple(note for part in parts for note in part.receipt.notes)
    return Source(
        pl.concat(tables, how="diagonal_relaxed"),
        Receipt(sum(part.receipt.rows_read for part in parts), dropped=dict(dropped), notes=notes),
        FrameStyle(tags_as_lists=any(part.style.tags_as_lists for part in parts)),
        {task: kind for part in parts for task, kind in part.kinds.items()},
        "first" if all(part.repeats == "first" for part in parts) else "last",
        tuple(warning for part in parts for warning in part.warnings),
        stated_inputs={
            name
            for name in {name for part in parts for name in part.stated_inputs}
            if all(name in part.stated_inputs or INPUT + name not in part.table for part in parts)
        },
        item_column=parts[0].item_column if len({part.item_column for part in parts}) == 1 else None,
    )


def lone_worker_warning(files: Mapping[str, pl.DataFrame]) -> list[str]:
    """People who each run their own copy of a tool all export as the same worker."""
    if len(files) < 2:
        return []
    by_worker: dict[object, list[str]] = {}
    for name, rows in files.items():
        if (rows["worker"] == rows["worker"].head(1)).all():
            by_worker.setdefault(rows["worker"].first(), []).append(name)
    worker, same = max(by_worker.items(), key=lambda pair: len(pair[1]), default=(None, []))
    if len(same) < 2 or 2 * len(same) <= len(files):
        return []
    return [
        f"The files {listed(same)} each hold only the worker {listed([worker])}. If they are different "
        f"people's, say worker='{FILE_NAME}' (--worker '{FILE_NAME}'), and if their ids differ, key the "
        "items on an input such as item='text' (--item text)."
    ]
