"""Columns that may be the items' inputs, carried whole. `encoding.inputs` chooses among them."""

import contextlib
import datetime
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.errors import listed
from crowdweave.core.other_tables import is_pandas
from crowdweave.encoding.inputs import INPUT
from crowdweave.readers.headers import is_blank
from crowdweave.readers.jsons import Number
from crowdweave.writers.cells import whole_text

_SCALARS = {str, bool, bytes, Decimal, datetime.date, datetime.time, datetime.datetime, datetime.timedelta}
_MOST_DEPTH = 8
_LONGEST_NUMBER = 100
_json_text = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


def carried(columns: Iterable[tuple[Any, Any]], notes: list[str]) -> list[pl.Series]:
    """Make named series or lists into columns for `Source.table`, and note those that no frame can hold."""
    found, misfits = {}, []
    for name, cells in columns:
        try:
            found[INPUT + str(name)] = _blanks_as_nulls(_series(cells).alias(""))
        except (TypeError, ValueError, OverflowError, RecursionError, pl.exceptions.PolarsError):
            misfits.append(name)
    if misfits:
        notes.append(f"left out as Python objects that no table can hold: {listed(misfits, 12)}")
    return [column.alias(name) for name, column in found.items()]


def with_common_types(tables: Sequence[pl.DataFrame]) -> list[pl.DataFrame]:
    """Give each input one type in all the tables: a wider number or struct, or else text."""
    seen: dict[str, dict[pl.DataType, pl.Series]] = {}
    for column in chain.from_iterable(tables):
        if column.name.startswith(INPUT):
            seen.setdefault(column.name, {})[column.dtype] = column.clear()
    common = {name: _common_type(list(own.values())) for name, own in seen.items() if len(own) > 1}
    return [
        table.with_columns(
            whole_text(table[name]) if dtype == pl.String else table[name].cast(dtype)
            for name, dtype in common.items()
            if name in table
        )
        for table in tables
    ]


def _common_type(columns: Sequence[pl.Series]) -> pl.DataType:
    dtypes = [column.dtype for column in columns if column.dtype != pl.Null]
    if len({dtype.is_numeric() or dtype.base_type() for dtype in dtypes}) == 1:
        with contextlib.suppress(pl.exceptions.PolarsError):
            return pl.concat(map(pl.Series.to_frame, columns), how="vertical_relaxed").dtypes[0]
    return pl.String()


def _blanks_as_nulls(column: pl.Series) -> pl.Series:
    blank = is_blank(column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column)
    return (
        pl.select(pl.when(~blank).then(column)).to_series() if blank.sum() > column.null_count() else column
    )


def _series(cells: Any) -> pl.Series:
    if is_pandas(cells, "Series"):
        return _from_pandas(cells)
    if not isinstance(cells, pl.Series):
        return _from_values(cells)
    if isinstance(cells.dtype, pl.BaseExtension):
        return cells.ext.storage()
    return _from_values(cells.to_list()) if cells.dtype == pl.Object else cells


def _from_pandas(cells: Any) -> pl.Series:
    import pandas as pd

    dtype = cells.dtype
    if isinstance(dtype, pd.DatetimeTZDtype):
        moments = _from_pandas(cells.dt.tz_convert(None)).dt.replace_time_zone("UTC")
        with contextlib.suppress(pl.exceptions.PolarsError):  # polars knows zones by name only.
            return moments.dt.convert_time_zone(str(dtype.tz))
        return moments
    if isinstance(dtype, pd.CategoricalDtype):
        classes = _from_pandas(dtype.categories.to_series())
        classes = classes.cast(pl.Enum(classes)) if classes.dtype == pl.String else classes
        return classes.gather(pl.Series(cells.cat.codes.to_numpy()).replace(-1, None))
    if isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype):
        cells = cells.astype("string")
    if dtype.kind in "biufmM" or isinstance(dtype, pd.ArrowDtype) or hasattr(cells.array, "__arrow_array__"):
        # All but numpy's types go through pyarrow, which may be missing or may not know them.
        with contextlib.suppress(ImportError, TypeError, NotImplementedError):
            return _series(pl.from_pandas(cells))
    return _from_values(cells.to_numpy(dtype=object, na_value=None).tolist())


def _from_values(values: list[Any]) -> pl.Series:
    """Make a column that is nested where the values have one shape, and text where they have not."""
    if len(types := set(map(type, values)) - {type(None)}) <= 1 and types <= _SCALARS:
        return pl.Series(values)
    # The rows of one item mostly share one object, which need be converted only once.
    _, first, place = np.unique(np.fromiter(map(id, values), np.uint64), True, True)
    own = [as_json(values[row]) for row in np.sort(first)]
    if any(isinstance(value, list | dict) for value in own):
        own = [None if isinstance(value, str) and not value.strip() else value for value in own]
        texts = [None if value is None else _json_text(value) for value in own]
    else:
        texts = [value if value is None or isinstance(value, str) else _json_text(value) for value in own]
    column, dtype = pl.Series(texts, dtype=pl.String), _shape(own, _MOST_DEPTH)
    column = column if dtype in (None, pl.String) else column.str.json_decode(dtype)
    return column.gather(first.argsort().argsort()[place])


def as_json(value: Any) -> Any:
    """Convert a value to the types that JSON has, where it has one for it."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Number):
        fits = len(value) < _LONGEST_NUMBER and math.isfinite(float(value))
        return (int if value.lstrip("-").isdigit() else float)(value) if fits else str(value)
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if isinstance(value, Mapping):
        return {str(key): as_json(part) for key, part in value.items()}
    return None if isinstance(value, float) and math.isnan(value) else value


def _shape(values: Sequence[Any], depth: int) -> pl.DataType | None:
    """Find the type that holds all these JSON values without loss, if there is one."""
    values = [value for value in values if value is not None]
    types = set(map(type, values))
    if types == {list} and depth:
        inner = _shape(list(chain.from_iterable(values)), depth - 1)
        return None if inner is None else pl.List(inner)
    if types == {dict} and depth and values[0] and all(own.keys() == values[0].keys() for own in values):
        fields: dict[str, Any] = {key: _shape([own[key] for own in values], depth - 1) for key in values[0]}
        return None if any(dtype is None for dtype in fields.values()) else pl.Struct(fields)
    if types == {int}:
        return pl.Int64() if max(map(abs, values)) < 2**63 else None
    if types in ({float}, {int, float}):
        is_exact = all(math.isfinite(own) if type(own) is float else abs(own) <= 2**53 for own in values)
        return pl.Float64() if is_exact else None
    return pl.Boolean() if types == {bool} else pl.String() if types <= {str} else None
