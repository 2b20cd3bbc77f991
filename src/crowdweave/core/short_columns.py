"""Many tasks have the same few classes, and polars takes as long over three rows as over a thousand."""

from collections.abc import Callable
from copy import copy
from functools import lru_cache, wraps
from typing import Any, TypeVar

import polars as pl

Found = TypeVar("Found")

_MOST_ROWS, _MOST_KEPT = 32, 64


def remembered(function: Callable[[pl.Series], Found]) -> Callable[[pl.Series], Found]:
    """Have a pure function of one column keep what it gave for the last few short ones."""

    @lru_cache(_MOST_KEPT)
    def of_values(name: str, dtype: pl.DataType, values: tuple[Any, ...]) -> Found:
        return function(pl.Series(name, values, dtype))

    @wraps(function)
    def of_column(column: pl.Series) -> Found:
        # Floats that Python takes for equal may differ, as 0.0 and -0.0 do.
        if len(column) > _MOST_ROWS or not ((dtype := column.dtype).is_integer() or dtype == pl.String):
            return function(column)
        return copy(of_values(column.name, dtype, tuple(column.to_list())))

    return of_column
