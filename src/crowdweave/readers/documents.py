"""One parsed file or frame, before anything is known of its format."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.labels import FrameStyle
from crowdweave.core.other_tables import is_pandas
from crowdweave.core.values import as_text
from crowdweave.readers import limits
from crowdweave.readers.frames import Frame
from crowdweave.readers.jsons import column_of, table_of, text_in
from crowdweave.readers.options import ROW_NUMBER, SHEET_NAME

Record = dict[str, Any]


@dataclass(eq=False)
class Document:
    """It holds a table, or JSON values, and gives either as the other."""

    name: str
    content: Any
    """A polars or pandas frame, or a list of JSON values."""
    path: PurePosixPath | None = None
    is_text: bool = False
    """Whether its cells were typed, and so may hold `2,5` or a stray space."""
    has_header: bool = True
    n_bytes: int = 0
    title: str = ""
    """The file's name less its suffix, with as many folders as tell it from the others."""
    notes: list[str] = field(default_factory=list)
    warnings: tuple[str, ...] = ()
    n_empty_rows: int = 0
    sheet: str | None = None
    user_numbers: Mapping[str, str] = field(default_factory=dict)
    """For a live project: by worker, the number that its exports give them."""
    is_part: bool = False
    """Whether it is one of a cluster's pieces, so that related rows may lie in another."""
    unusable: Mapping[str, str] = field(default_factory=dict)
    """For a piece of a file: each use of a column that another piece has ruled out, and why."""

    @property
    def is_json(self) -> bool:
        return isinstance(self.content, list)

    @property
    def style(self) -> FrameStyle:
        """For a reader that takes every cell as text."""
        return FrameStyle("pandas" if is_pandas(self.content) else "polars")

    @cached_property
    def frame(self) -> Frame:
        if not self.is_json:
            return Frame(self.content, self.name)
        return Frame(table_of(self._objects, self.name, self.n_bytes), self.name)

    @cached_property
    def columns(self) -> list[Any]:
        if not self.is_json:
            return self.frame.columns
        return list({key: None for value in self.content if isinstance(value, dict) for key in value})

    @cached_property
    def _folded(self) -> set[str]:
        return {str(column).strip().casefold() for column in self.columns}

    def has(self, *columns: str) -> bool:
        """In any case."""
        return all(column.casefold() in self._folded for column in columns)

    def has_prefix(self, prefix: str) -> bool:
        return any(column.startswith(prefix.casefold()) for column in self._folded)

    def records(self, spellings: Sequence[str] = ()) -> Iterator[Record]:
        """Keys take these spellings, whatever their case. One that ends in `.` or `:` is a prefix."""
        names = {column: _respelled(str(column).strip(), spellings) for column in self.columns}
        if self.is_json and all(old == new for old, new in names.items()):
            yield from self._objects
        elif self.is_json:
            yield from ({names[key]: value for key, value in record.items()} for record in self._objects)
        else:
            for row in self.frame.as_text().iter_rows():
                yield dict(zip(names.values(), row, strict=True))

    @property
    def _objects(self) -> list[Record]:
        for number, value in enumerate(self.content, 1):
            if not isinstance(value, dict):
                shown = (text_in(value) or "null")[:40]
                raise CrowdweaveError(
                    f"Record {number:,} of {self.name} is {shown!r}, and not an object with keys. "
                    'Write each as {"item": ..., "worker": ..., "label": ...}.'
                )
        return list(self.content)

    def cells(self, column: Any) -> Any:
        """A column as it came: a frame's series, or a list of JSON values."""
        return [record.get(column) for record in self.content] if self.is_json else self.frame.source[column]

    def place(self, name: str, role: str) -> pl.Series:
        """Give each row its `{file}`, `{sheet}` or `{row}`, as a column for `role`."""
        if name == ROW_NUMBER:
            numbers = pl.int_range(1, len(self.frame) + 1, eager=True).alias(role)
            # The first row of two surveys is not one person.
            is_person = role == "worker" and self.path is not None
            return (
                (f"{self.sheet or self.title} row " + as_text(numbers)).alias(role) if is_person else numbers
            )
        if name == SHEET_NAME and self.sheet is None:
            raise CrowdweaveError(f"{SHEET_NAME} stands for a sheet's name, but {self.name} is no workbook.")
        title = self.sheet if name == SHEET_NAME else self.own_title()
        return pl.repeat(title, len(self.frame), dtype=pl.String, eager=True).alias(role)

    def check_width(self, n_columns: int) -> None:
        """Refuse to lay out this many more columns, if nearly all their cells would be empty."""
        limits.check_shape(len(self.frame), n_columns, self.n_bytes, self.name)

    def changed(self, content: Any, *notes: str) -> "Document":
        return replace(self, content=content, notes=[*self.notes, *notes])

    def keeping(self, rows: Sequence[bool], *notes: str) -> "Document":
        if self.is_json:
            return self.changed(list(compress(self.content, rows)), *notes)
        kept = self.frame.source[list(rows)] if is_pandas(self.content) else self.content.filter(list(rows))
        return self.changed(kept, *notes)

    def with_columns(self, added: Mapping[str, Sequence[Any]], dropped: Collection[Any] = ()) -> "Document":
        """Add columns of JSON values, and drop others."""
        kept = [name for name in self.columns if name not in dropped]
        if self.is_json:
            rows = ({name: row[name] for name in kept if name in row} for row in self.content)
            return self.changed(
                [row | {name: own[at] for name, own in added.items()} for at, row in enumerate(rows)]
            )
        if is_pandas(self.content):
            return self.changed(self.frame.source[kept].assign(**added))
        return self.changed(
            self.content[kept].with_columns(column_of(list(own)).alias(name) for name, own in added.items())
        )

    def own_title(self) -> str:
        if self.path is None:
            raise CrowdweaveError(
                "{file} stands for a file's name, but these labels are a frame. Name a column."
            )
        return self.title


def _respelled(name: str, spellings: Sequence[str]) -> str:
    for spelling in sorted(spellings, key=len, reverse=True):
        size = len(spelling) if spelling.endswith((".", ":")) else len(name)
        if name[:size].casefold() == spelling.casefold():
            return spelling + name[size:]
    return name
