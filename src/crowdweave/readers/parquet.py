"""Parquet files, which pack by compression, by runs and by dictionaries."""

import io
import os
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import polars as pl

from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.expansion import Allowance
from crowdweave.core.memory import require_rows
from crowdweave.readers import limits
from crowdweave.readers.containers import Blob
from crowdweave.readers.thrift import read_struct

PARQUET_ERRORS = pl.exceptions.PolarsError, pl.exceptions.PanicException
# The numbers of the footer's fields.
_ROW_GROUPS, _COLUMNS, _METADATA, _N_VALUES, _UNPACKED_BYTES = 4, 1, 3, 5, 6
_N_ROWS, _PACKED_BYTES, _DATA_PAGE, _DICTIONARY_PAGE = 3, 7, 9, 11
# A text this short lies within its cell, and takes no more room when it is copied.
_BYTES_IN_PLACE = 12
_FIX = "If you trust it, read it into a frame yourself."


class RowGroup(NamedTuple):
    n_rows: int
    first: int
    last: int
    """The byte after its last."""


def read_parquet(blob: Blob) -> pl.DataFrame:
    try:
        check_footer(io.BytesIO(blob.data), blob.name, blob.allowance)
        lazy = pl.scan_parquet(io.BytesIO(blob.data))
        n_rows, n_columns = lazy.select(pl.len()).collect().item(), len(lazy.collect_schema())
        limits.check_shape(0, n_columns, len(blob.data), blob.name)
        require_rows(n_rows, held=n_columns)
        table = lazy.collect()
    except CrowdweaveError:
        raise
    except (*PARQUET_ERRORS, OSError, ValueError) as error:
        raise unreadable(blob.name, error) from None
    check_texts(table, blob.name, blob.allowance)
    return table


def unreadable(name: object, error: BaseException) -> CrowdweaveError:
    cause = str(error).partition("\n")[0]
    return CrowdweaveError(f"Cannot read {name} as Parquet: {cause}. Write it again.")


def check_footer(file: BinaryIO, name: str, allowance: Allowance) -> tuple[list[RowGroup], int]:
    """Spend what each column states that it takes: its unpacked bytes, and at least one for each value.

    Gives the row groups, and the footer's first byte.
    """
    try:
        end = file.seek(-8, os.SEEK_END)
        if (size := int.from_bytes(file.read(4), "little")) > end or file.read() != b"PAR1":
            raise ValueError("it has no footer, so it may be cut short")
        file.seek(end - size)
        groups = read_struct(file.read(size))[_ROW_GROUPS]
        chunks = [chunk[_METADATA] for group in groups for chunk in group[_COLUMNS]]
        n_bytes = sum(max(chunk[_N_VALUES], chunk[_UNPACKED_BYTES], 0) for chunk in chunks)
        located = [_located(group) for group in groups]
    except (LookupError, TypeError):
        raise unreadable(name, ValueError("its footer is garbled")) from None
    except ValueError as error:
        raise unreadable(name, error) from None
    allowance.spend(n_bytes, name, _FIX)
    return located, end - size


def _located(group: Any) -> RowGroup:
    chunks = [chunk[_METADATA] for chunk in group[_COLUMNS]]
    starts = [chunk.get(_DICTIONARY_PAGE) or chunk[_DATA_PAGE] for chunk in chunks]
    ends = [start + chunk[_PACKED_BYTES] for start, chunk in zip(starts, chunks, strict=True)]
    return RowGroup(group[_N_ROWS], min(starts, default=0), max(ends, default=0))


def check_texts(table: pl.DataFrame, name: str, allowance: Allowance) -> None:
    """Spend what the texts take in full. Those of a dictionary are shared, until some use copies them."""
    for column in table:
        for sizes in _text_sizes(column):
            limits.check_cell(int(sizes.max() or 0), name)  # type: ignore[arg-type]
            apart = sizes.filter(sizes > _BYTES_IN_PLACE).cast(pl.Int64)
            allowance.spend(int(apart.sum()), f"With its repeated texts, {name}", _FIX)


def _text_sizes(column: pl.Series) -> Iterator[pl.Series]:
    if isinstance(column.dtype, pl.Struct):
        for field in column.struct.unnest():
            yield from _text_sizes(field)
    elif isinstance(column.dtype, pl.Map):
        yield from _text_sizes(
            column.cast(pl.List(pl.Struct({"key": column.dtype.key, "value": column.dtype.value})))
        )
    elif column.dtype.is_nested():
        yield from _text_sizes(column.explode())
    elif column.dtype == pl.Binary:
        yield column.bin.size()
    elif column.dtype == pl.String:
        yield column.str.len_bytes()
    elif isinstance(column.dtype, pl.Categorical | pl.Enum):
        yield column.cat.len_bytes()
