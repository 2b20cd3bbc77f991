"""Where a table starts, whether it has a header, and the rows in it that hold nothing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.receipt import Tally
from crowdweave.readers.names import is_known, plays
from crowdweave.readers.options import Options

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
Cells = Sequence[str]


class Start(NamedTuple):
    row: int
    has_header: bool


def find_start(sample: Sequence[Cells], options: Options) -> Start:
    """From a table's first rows, whose cells are stripped."""
    hints = {str(name).casefold() for name in options.columns}

    def known(row: Cells) -> int:
        return len({cell for cell in row if cell and (is_known(cell) or cell.casefold() in hints)})

    fullest = max(sum(map(bool, row)) for row in sample)
    filled = [index for index, row in enumerate(sample) if any(row)] or [0]
    for index in filled[:_MOST_TITLE_ROWS]:
        row, body = sample[index], sample[index + 1 :]
        if known(row) >= 2 and not _is_data(row, [other for other in body if other != row]):
            return Start(index, True)
        if _is_data(row, body) and not (known(row) and _is_header_like(row, body)):
            return Start(0 if index == filled[0] else index, False)
        if options.format == "mace" and len(row) == max(map(len, sample)):
            return Start(0 if index == filled[0] else index, False)
        if any(row[2:]) or sum(map(bool, row)) >= fullest:
            # Below a row of group names, or a long title, may lie a header that is plainly one.
            later = (at for at in filled[:_MOST_TITLE_ROWS] if at > index and known(sample[at]) >= 2)
            header = next((at for at in later if not _is_data(sample[at], sample[at + 1 :])), index)
            return Start(header, True)
    return Start(filled[0], True)


def _is_header_like(row: Cells, body: Sequence[Cells]) -> bool:
    """Such as `item,0,1`, above classes that are also 0 and 1."""
    return plays("item", row[0]) and all(row[0] not in other for other in body)


def _is_data(row: Cells, body: Sequence[Cells]) -> bool:
    """A row of labels shares them with the rows below it. A row of names does not."""
    cells, below = [cell for cell in row if cell], {cell for other in body for cell in other if cell}
    if len(cells) > 1 and cells in ([str(n + first) for n in range(len(cells))] for first in (0, 1)):
        return below.issuperset(cells) and len(cells) == len(row) < 5
    if 2 * sum(cell in below for cell in cells) > len(cells):
        return True
    numbers, others = _numbers(cells), _numbers(list(below))
    if len(numbers) < len(cells) or len(others) < max(len(below), 1):
        return False
    # Measurements seldom repeat, but they do lie near each other. Workers' numbers lie elsewhere.
    reach = 2 * (max(others) - min(others)) + 1
    return all(min(others) - reach <= number <= max(others) + reach for number in numbers)


def _numbers(cells: Sequence[str]) -> list[float]:
    texts = pl.Series(cells, dtype=pl.String).str.replace(",", ".")
    return texts.cast(pl.Float64, strict=False).drop_nulls().to_list()


def title_notes(sample: Sequence[Cells], start: Start) -> list[str]:
    titles = [" ".join(filter(None, row)) for row in sample[: start.row] if any(row)]
    return [f"left out {counted(len(titles), 'row')} above the table: {listed(titles, 3)}"] if titles else []


def with_names(
    grid: pl.DataFrame, has_header: bool, name: str, notes: list[str], is_strict: bool
) -> pl.DataFrame:
    """Make a table of a grid of text, from its start. With no header, its columns are numbered from 0.

    Forms often repeat a question's title. Such columns are numbered, or refused if `is_strict`.
    """
    if not has_header:
        return grid.rename({old: str(index) for index, old in enumerate(grid.columns)})
    header, body = grid.row(0), grid.slice(1)
    names = {}
    for index, (old, cell) in enumerate(zip(grid.columns, header, strict=True)):
        if text := (cell or "").strip():
            names[old] = text
        elif (body[old].str.strip_chars() != "").any():
            names[old] = f"Unnamed: {index}"
    for text, n in ((text, n) for text, n in Counter(names.values()).items() if n > 1):
        copies = [old for old, new in names.items() if new == text]
        is_copy = all(body[old].equals(body[copies[0]]) for old in copies)
        if is_copy and (is_strict or (n == 2 and is_known(text))):
            names = {old: new for old, new in names.items() if old not in copies[1:]}
            continue
        numbered = {old: f"{text} ({number})" for number, old in enumerate(copies, 1)}
        if is_strict or not set(numbered.values()).isdisjoint(names.values()):
            raise CrowdweaveError(f"{name} has the column {listed([text])} twice. Rename or drop one.")
        names |= numbered
        notes.append(f"numbered the {n} columns called {listed([text])}")
    matches = (body[old].eq_missing(grid[old].head(1)) for old in names)
    if len(names) > 1 and (again := _all_of(matches)) is not None:
        notes.append(Tally("left out {n:,} repetition{s} of the header", int(again.sum())))
        body = body.filter(~again)
    return pl.DataFrame({new: body[old] for old, new in names.items()})


def without_empty_rows(table: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """And how many there were."""
    empty = _all_of(map(is_blank, table))
    return (table, 0) if empty is None else (table.filter(~empty), int(empty.sum()))


def _all_of(masks: Iterable[pl.Series]) -> pl.Series | None:
    """The rows in every mask, or None as soon as there are none, which is mostly after the first."""
    rows = None
    for mask in masks:
        rows = mask if rows is None else rows & mask
        if not rows.any():
            return None
    return rows


def is_blank(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        # Spaces sort below "!" or above "~", so most columns need no closer look.
        if (column >= "!").all() and (column <= "~").all():
            return column.is_null()
        return column.str.contains(r"^\s*$").fill_null(True)
    return column.fill_nan(None).is_null() if column.dtype.is_float() else column.is_null()
