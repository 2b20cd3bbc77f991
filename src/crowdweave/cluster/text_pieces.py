"""A CSV or JSON Lines file in pieces, each of which one machine's parsers read.

A newline may lie within quotes, so one node passes through a large file to find where rows start. If it has
to unpack or recode the text, it leaves each piece in the scratch folder.
"""

import codecs
import gzip
import math
import re
import uuid
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import BinaryIO, NamedTuple, cast

from crowdweave.cluster.places import Place, Span
from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.expansion import MIB, Allowance
from crowdweave.readers.containers import GZIP, Blob
from crowdweave.readers.csv_rows import n_line_ends, row_start_near
from crowdweave.readers.decoding import recoded_chunks
from crowdweave.readers.delimited import Dialect, dialect_of, read_rows
from crowdweave.readers.documents import Document
from crowdweave.readers.files import holding, parse
from crowdweave.readers.jsons import looks_like_json, read_json
from crowdweave.readers.options import Options

_BETWEEN_RECORDS = re.compile(rb"\}[ \t\r]*\n(?=\s*\{)")
_ARRAY = re.compile(rb"\s*\[")
_LONGEST_ROW = 64 * MIB


class SmallFile(NamedTuple):
    place: Place
    n_rows: int
    """An estimate."""

    def document(self, options: Options) -> Document:
        data, name = self.place.read(), str(self.place)
        return parse(Blob(name, PurePosixPath(name), data, Allowance(len(data))), options)[0]


class TextPiece(NamedTuple):
    place: Place
    n_rows: int
    """An estimate."""
    holder: Place
    """The file itself, or a copy of this piece in UTF-8."""
    span: Span
    lines_before: int
    dialect: Dialect | None
    """None for JSON."""
    notes: tuple[str, ...]

    def document(self, options: Options) -> Document:
        data, file = self.holder.read(*self.span), str(self.place)
        name = f"{file} after line {self.lines_before:,}" if self.lines_before else file
        document = Document(name, None, PurePosixPath(file), True, n_bytes=len(data), notes=[*self.notes])
        if self.dialect is None:
            return document.changed(read_json(data, name, document.notes))
        table = read_rows(data, self.dialect, file, document.notes, self.lines_before)
        return holding(document, table, self.dialect.has_header)


def text_pieces(
    place: Place, size: int, head: bytes, options: Options, most_bytes: int, scratch: Place
) -> list[SmallFile] | list[TextPiece]:
    """`head` is the start of the file."""
    is_packed = head.startswith(GZIP)
    if size <= most_bytes and not is_packed:
        return [SmallFile(place, _n_rows(head) * size // max(len(head), 1))]
    with place.opened() as file:
        stream = cast(BinaryIO, gzip.GzipFile(fileobj=file)) if is_packed else file
        try:
            return list(_Cutter(place, size, options, most_bytes, scratch).pieces(stream, is_packed))
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise CrowdweaveError(f"Cannot unpack {place}: {error}. Download or pack it again.") from None


def _n_rows(data: bytes) -> int:
    return max(n_line_ends(data), data.count(b'"}') if looks_like_json(data) else 0)


class _Cutter:
    """Holds the text that has been read and is in no piece yet."""

    def __init__(self, place: Place, size: int, options: Options, most_bytes: int, scratch: Place) -> None:
        self.place, self.options, self.most_bytes, self.scratch = place, options, most_bytes, scratch
        self.allowance = Allowance(size, most=math.inf)
        self.notes: list[str] = []
        self.text, self.at, self.n_lines, self.is_copied = b"", 0, 0, False
        self.dialect: Dialect | None = None

    def pieces(self, stream: BinaryIO, is_packed: bool) -> Iterator[TextPiece]:
        name = str(self.place)
        chunks = recoded_chunks(stream, name, self.options.encoding, self.notes, self.most_bytes * 3 // 2)
        for number, (chunk, is_changed) in enumerate(chunks):
            self.allowance.spend(len(chunk), name, "If you trust it, unpack it yourself.")
            self.text, self.is_copied = self.text + chunk, self.is_copied or is_changed or is_packed
            if not number:
                self._start()
            # What lies past the cut shows whether a quote closes, and makes the last piece a fair sample.
            while len(self.text) >= self.most_bytes * 3 // 2 and (end := self._cut()):
                yield self._taken(end)
        if not (self.text or self.at):
            raise CrowdweaveError(f"{name} is empty. It needs a header and a row for each label.")
        yield self._taken(len(self.text))

    def _start(self) -> None:
        if self.text.startswith(codecs.BOM_UTF8):
            self.text, self.at = self.text.removeprefix(codecs.BOM_UTF8), len(codecs.BOM_UTF8)
        if not looks_like_json(self.text):
            self.dialect = dialect_of(self.text, str(self.place), self.options, self.notes)

    def _cut(self) -> int | None:
        if self.dialect is not None:
            end = row_start_near(self.text, self.most_bytes, self.dialect.separator)
        else:
            found = _BETWEEN_RECORDS.search(self.text, self.most_bytes)
            end = found.end() if found else None
        if end is None and len(self.text) > self.most_bytes + _LONGEST_ROW:
            is_array = self.dialect is None and _ARRAY.match(self.text)
            cause = "is one JSON array" if is_array else f"has a row of over {_LONGEST_ROW // MIB} MiB"
            raise CrowdweaveError(
                f"{self.place} {cause}, so a cluster cannot read it in pieces. Give each label a line."
            )
        return end

    def _taken(self, end: int) -> TextPiece:
        data, self.text = self.text[:end], self.text[end:]
        holder, span = self.place, (self.at, self.at + end)
        if self.is_copied:
            holder, span = self.scratch / uuid.uuid4().hex, (0, end)
            holder.write(data)
        piece = TextPiece(self.place, _n_rows(data), holder, span, self.n_lines, self.dialect, (*self.notes,))
        self.at, self.n_lines = self.at + end, self.n_lines + n_line_ends(data)
        return piece
