"""CSV in any dialect, all as text. polars reads what is well formed, and a patient parser the rest."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

import polars as pl

from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.formulas import restored
from crowdweave.core.receipt import Tally
from crowdweave.readers import limits
from crowdweave.readers.csv_rows import Parser, is_well_formed, n_line_ends
from crowdweave.readers.headers import SAMPLE_ROWS, find_start, title_notes, with_names
from crowdweave.readers.names import is_known
from crowdweave.readers.options import Options

# Of two that fit equally, the earlier wins: commas and bars also stand within cells.
_SEPARATORS = "\t;,|"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_SEP_LINE = re.compile(rb'"?sep=([^\w"\r\n])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
_SAMPLE_BYTES = limits.MIB


class Dialect(NamedTuple):
    """What the start of a file says about all of it."""

    separator: str
    offset: int
    """The byte at which the table starts."""
    header: bytes
    """Its row as written, or nothing if it has none."""
    width: int
    first: list[str]
    """The cells of the table's first row."""

    @property
    def has_header(self) -> bool:
        return bool(self.header)


def read_delimited(
    data: bytes, name: str, options: Options, notes: list[str], needs_header: bool = False
) -> tuple[pl.DataFrame, bool]:
    """The table in UTF-8 `data`, and whether it has a header."""
    dialect = dialect_of(data, name, options, notes, needs_header)
    return read_rows(data, dialect, name, notes, needs_header=needs_header), dialect.has_header


def dialect_of(
    data: bytes, name: str, options: Options, notes: list[str], needs_header: bool = False
) -> Dialect:
    stated = _SEP_LINE.match(data)
    offset = stated.end() if stated else 0
    head = data[: offset + _SAMPLE_BYTES]
    separator = _given(options.separator) or (stated[1].decode("latin-1") if stated else _guess(head))
    if not separator.isascii():
        raise CrowdweaveError(f"{name} states a separator that is not usable. Name it with --separator.")
    if separator != "," and not (stated or options.separator):
        notes.append(f"guessed the separator {separator!r} (--separator sets it)")
    rows = list(islice(Parser(head, separator).rows(offset), SAMPLE_ROWS))
    if not rows:
        raise CrowdweaveError(f"{name} is empty. It needs a header and a row for each label.")
    sample = [[cell.strip() for cell in cells] for _, cells in rows]
    start = find_start(sample, options)
    has_header = start.has_header or needs_header
    notes += title_notes(sample, start)
    offset, first = rows[start.row]
    width = len(first) if has_header else max(map(len, sample[start.row :]))
    limits.check_shape(1, width, len(data), name)
    end = rows[start.row + 1][0] if start.row + 1 < len(rows) else len(head)
    header = data[offset:end].rstrip(b"\r\n") + b"\n" if has_header else b""
    return Dialect(separator, offset, header, width, first)


def read_rows(
    data: bytes,
    dialect: Dialect,
    name: str,
    notes: list[str],
    lines_before: int = 0,
    needs_header: bool = False,
) -> pl.DataFrame:
    """Read a file, or a piece of it that starts with a row after `lines_before` lines."""
    (separator, offset, header, width, first), has_header = dialect, dialect.has_header
    if lines_before:
        data, offset, lines_before = header + data, 0, lines_before - n_line_ends(header)
    parser = Parser(data, separator, lines_before)
    grid = _quickly(data[offset:], separator, width, has_header) if len(first) == width else None
    grid = parser.grid(offset, width, has_header, name) if grid is None else grid
    if parser.stray_quotes:
        lines = [parser.line_of(at) for at in parser.stray_quotes[:3]]
        words = "kept {n:,} stray quotes as text, from the lines {examples}"
        notes.append(Tally(words, len(parser.stray_quotes), lines, most=3))
    if len(data) > limits.MOST_CELL_BYTES:
        limits.check_cell(max(grid.select(pl.all().str.len_bytes().max().fill_null(0)).row(0)), name)
    if len(first) > 1 and all(cell.startswith(" ") for cell in first[1:]):
        grid = grid.with_columns(pl.all().str.strip_chars(" "))
    if b"'" in data:
        grid, before = pl.DataFrame([restored(column) for column in grid]), grid
        notes += [] if grid.equals(before) else ["took off the apostrophe that guards text such as =1+1"]
    return with_names(grid, has_header, name, notes, needs_header)


def _given(separator: str | None) -> str | None:
    if separator is None:
        return None
    separator = _SEPARATOR_NAMES.get(separator, separator)
    if len(separator.encode(errors="replace")) != 1 or separator in '"\r\n':
        raise CrowdweaveError(f"separator= (--separator) takes one character, or 'tab', not {separator!r}.")
    return separator


def _guess(head: bytes) -> str:
    """The separator that shows a header, or else splits the most rows into the same number of cells."""

    def fit(separator: str) -> tuple[bool, float, float]:
        rows = [cells for _, cells in islice(Parser(head, separator).rows(0), 50)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        has_header = any(sum(map(is_known, {*map(str.strip, cells[:200])})) >= 2 for cells in rows[:10])
        return has_header and separator != " ", widths.total(), max(widths.values(), default=0)

    present = [separator for separator in _SEPARATORS if separator.encode() in head]
    if len(present) > 1:
        return max(present, key=fit)
    return present[0] if present else " " if b" " in head else ","


def _quickly(data: bytes, separator: str, width: int, has_header: bool) -> pl.DataFrame | None:
    """None wherever polars might fail, or read the file otherwise than the patient parser."""
    if separator == " " or (data.count(b"\n") + 1) * width > limits.cells_allowed(len(data)):
        return None
    # Where a row's position is its item, an empty line must not pass for a row of blanks.
    if not has_header and re.search(rb"\n *\r?\n|\n +\Z", data):
        return None
    if (b'"' in data or b"\r" in data) and not is_well_formed(data, separator):
        return None
    schema = {str(index): pl.String for index in range(width)}
    try:
        return pl.read_csv(
            data, has_header=False, separator=separator, schema=schema, truncate_ragged_lines=False
        )
    except pl.exceptions.PolarsError:
        return None
