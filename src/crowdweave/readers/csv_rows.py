"""The rows of a CSV file, however carelessly it was written."""

import re
from collections.abc import Iterator
from itertools import islice

import polars as pl

from crowdweave.core.errors import CrowdweaveError
from crowdweave.readers import limits

_LINE, _LINE_ENDS = re.compile(rb"[^\r\n]*"), re.compile(rb"[\r\n]*(?: +(?![^\r\n])[\r\n]*)?")
_BATCH_CELLS = 500_000


def row_start_near(data: bytes, at: int, separator: str) -> int | None:
    """Find a row that starts near the byte `at`. `data` starts with a row, and may end within one."""
    end = data.rfind(b"\n", 0, at) + 1
    n_quotes = data.count(b'"', 0, end)
    while n_quotes % 2:
        end, later = data.rfind(b"\n", 0, data.rfind(b'"', 0, end)) + 1, end
        n_quotes -= data.count(b'"', end, later)
    if 2 * end > at and (not n_quotes or is_well_formed(data[:end], separator)):
        return end
    return next((start for start, _ in Parser(data, separator).rows(0) if start >= at), None)


def n_line_ends(data: bytes) -> int:
    return data.count(b"\n") + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)


def is_well_formed(data: bytes, separator: str) -> bool:
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"\r\n{mark}]*)'
    well_formed = rf"\A{cell}(?:(?:{mark}|\r?\n){cell})*\z"
    return bool(pl.Series([data], dtype=pl.Binary).cast(pl.String).str.contains(well_formed).item())


class Parser:
    """Takes any line ends, short rows, spaces before a quote, and quotes that are only text."""

    def __init__(self, data: bytes, separator: str, lines_before: int = 0) -> None:
        self.data, self.separator, self.lines_before = data, separator, lines_before
        mark = rb"\x%02x" % ord(separator)
        end = rb"(?=[%s\r\n]|\Z)" % mark
        quoted = rb' *"([^"]*+(?:""[^"]*+)*+)"%s' % (b" *" * (separator != " ")) + end
        # Quotes within quotes that nobody doubled, as in "a 5" disk".
        careless = rb' *"((?:[^"\r\n]++|(?<!%s)"(?![%s\r\n]|\Z))*+)"' % (mark, mark) + end
        self.cell = re.compile(rb"%s|%s|([^%s\r\n]*)" % (quoted, careless, mark))
        self.stray_quotes: list[int] = []

    def line_of(self, offset: int) -> int:
        return self.lines_before + n_line_ends(self.data[:offset]) + 1

    def rows(self, at: int) -> Iterator[tuple[int, list[str]]]:
        """Each row's offset and cells. Empty lines are passed over."""
        data = self.data
        while (at := _end_of(_LINE_ENDS, data, at)) < len(data):
            start, at = at, _end_of(_LINE, data, at)
            if b'"' in (line := data[start:at]):
                cells, at = self._quoted_row(start)
                yield start, cells
            elif line.strip(b" "):
                text = line.decode(errors="ignore")
                is_spaced = self.separator == " "
                yield start, text.split() if is_spaced else text.split(self.separator, limits.MOST_COLUMNS)

    def _quoted_row(self, at: int) -> tuple[list[str], int]:
        cells = []
        while match := self.cell.match(self.data, at):
            quoted, careless, bare = match.groups()
            if careless is not None or (bare and bare.lstrip(b" ").startswith(b'"')):
                self.stray_quotes.append(at)
            cells.append((bare or (quoted or careless or b"").replace(b'""', b'"')).decode(errors="ignore"))
            at = match.end()
            if self.data[at : at + 1] in b"\r\n" or len(cells) > limits.MOST_COLUMNS:
                break
            at += 1
        return cells, at

    def grid(self, offset: int, width: int, has_header: bool, name: str) -> pl.DataFrame:
        schema = {str(index): pl.String for index in range(width)}
        rows, parts, n_rows = self.rows(offset), [], 0
        while batch := list(islice(rows, _BATCH_CELLS // width)):
            limits.check_shape(n_rows := n_rows + len(batch), width, len(self.data), name)
            for at, cells in batch:
                if any(cell.strip() for cell in cells[width:]):
                    raise CrowdweaveError(
                        f"Line {self.line_of(at):,} of {name} has {len(cells):,} cells, but "
                        f"{'its header has' if has_header else 'the first rows have'} {width:,}. Put quotes "
                        f"around any text that holds {self.separator!r}, or name the separator with "
                        "--separator."
                    )
            padded = [
                [cell or None for cell in cells[:width]] + [None] * (width - len(cells)) for _, cells in batch
            ]
            parts.append(pl.DataFrame(padded, schema=schema, orient="row"))
        return pl.concat(parts)


def _end_of(pattern: re.Pattern[bytes], data: bytes, at: int) -> int:
    match = pattern.match(data, at)
    return match.end() if match else at
