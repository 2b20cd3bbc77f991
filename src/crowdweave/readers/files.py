"""Files of any container and dialect, parsed. Text is read as text, so `007` stays apart from `7`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.address import is_address
from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.other_tables import are_records, as_frame, is_pandas
from crowdweave.readers import names
from crowdweave.readers.containers import Blob, unpack
from crowdweave.readers.decoding import as_utf8
from crowdweave.readers.delimited import read_delimited
from crowdweave.readers.documents import Document
from crowdweave.readers.headers import without_empty_rows
from crowdweave.readers.jsons import as_json, holds_objects, looks_like_json, read_json
from crowdweave.readers.numbers import with_decimal_points
from crowdweave.readers.options import Options
from crowdweave.readers.parquet import read_parquet
from crowdweave.readers.readings import UnclearTableError
from crowdweave.readers.workbooks import read_workbook

FilePath = str | os.PathLike[str]


def read_table(path: FilePath) -> pl.DataFrame:
    """Any ordinary table with a header. All but Parquet come as text, with points for decimal commas."""
    document = read_document(path)
    table: pl.DataFrame = document.frame.source
    if not document.is_text:
        return table
    ids = names.likely("item", table.columns)
    return table.with_columns(
        with_decimal_points(column)
        for column in table
        if column.dtype == pl.String and column.name not in ids
    )


def read_document(path: FilePath) -> Document:
    if is_address(path):
        return _project(path, Options())
    try:
        documents = [own for blob in unpack([path], []) for own in parse(blob, Options(), needs_header=True)]
    except UnclearTableError:  # Its flags would be taken for the labels' own.
        raise CrowdweaveError(
            f"{path} has tables on several sheets. Save the right one on its own."
        ) from None
    if len(documents) > 1:
        raise CrowdweaveError(
            f"{path} holds {listed(d.name for d in documents)}. Give one of them on its own."
        )
    return documents[0]


def read_documents(paths: Sequence[FilePath], options: Options, notes: list[str]) -> list[Document]:
    documents: list[Document] = []
    for is_live, run in groupby(paths, is_address):
        if is_live:
            documents += [_project(address, options) for address in run]
        else:
            documents += [document for blob in unpack([*run], notes) for document in parse(blob, options)]
    if options.sheet and all(document.sheet is None for document in documents):
        raise CrowdweaveError(f"{documents[0].name} is not a workbook. Leave out sheet= (--sheet).")
    titles = titles_of([document.path or PurePosixPath() for document in documents])
    for document, title in zip(documents, titles, strict=True):
        document.title = title
    return documents


def _project(address: FilePath, options: Options) -> Document:
    from crowdweave.readers.live.snapshot import read_project

    return read_project(str(address), options)


def parse(blob: Blob, options: Options, needs_header: bool = False) -> list[Document]:
    """Parse by content, never by the name's suffix. Only a workbook can give several documents."""
    document = Document(blob.name, None, blob.path, is_text=True, n_bytes=len(blob.data))
    if blob.data.startswith(b"PAR1"):
        return [replace(document, content=read_parquet(blob), is_text=False)]
    if blob.is_workbook:
        sheets = read_workbook(blob.data, blob.name, options, document.notes, needs_header)
        where = {own.title: f"the sheet {own.title!r} of {blob.name}" for own in sheets if len(sheets) > 1}
        return [
            holding(replace(document, name=where.get(title, blob.name), sheet=title), table, has_header)
            for title, table, has_header in sheets
        ]
    data = as_utf8(blob.data, blob.name, options.encoding, document.notes)
    if looks_like_json(data):
        return [replace(document, content=read_json(data, blob.name, document.notes))]
    return [holding(document, *read_delimited(data, blob.name, options, document.notes, needs_header))]


def holding(document: Document, table: pl.DataFrame, has_header: bool) -> Document:
    table, n_empty = without_empty_rows(table) if has_header else (table, 0)
    return replace(document.changed(table), has_header=has_header, n_empty_rows=n_empty)


def titles_of(paths: Sequence[PurePosixPath]) -> list[str]:
    """`ann` and `bo`, for `ann.csv` and `bo.csv` as for `ann/export.csv` and `bo/export.csv`."""
    parts = [(*path.parent.parts, path.stem) for path in paths]
    while len(set(parts)) > 1 and len({own[-1:] for own in parts}) == 1:
        parts = [own[:-1] for own in parts]
    for depth in range(1, max(map(len, parts)) + 1):
        titles = ["/".join(own[-depth:]) for own in parts]
        if len(set(titles)) == len(set(parts)):
            break
    return titles


def in_memory(source: Any, name: str) -> Document:
    if isinstance(source, np.ndarray) and source.ndim == 2 and source.dtype.kind in "biufU":
        columns = {str(index): column for index, column in enumerate(source.T)}
        return Document(name, pl.DataFrame(columns), has_header=False)
    notes: list[str] = []
    if are_records(source) and holds_objects(source):
        values, n_bytes = as_json(source, name, notes)
        return Document(name, values, is_text=True, n_bytes=n_bytes, notes=notes)
    frame = as_frame(source, name, notes)
    if not (isinstance(frame, pl.DataFrame) or is_pandas(frame)):
        raise CrowdweaveError(
            f"{name} must be a path, or a pandas or polars frame, a list of dicts, an Arrow table or a "
            f"Hugging Face Dataset, not {_described(source)}."
        )
    return Document(name, frame, notes=notes)


def _described(source: object) -> str:
    if isinstance(source, list | tuple):
        return f"a list of {type(source[0]).__name__}" if source else "an empty list"
    return type(source).__name__
