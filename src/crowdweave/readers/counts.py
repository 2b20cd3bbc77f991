"""Tables with a row an item and a column a class, which hold numbers of votes."""

import os
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.expansion import Allowance
from crowdweave.core.other_tables import is_pandas
from crowdweave.core.values import as_numbers
from crowdweave.readers import hints, names
from crowdweave.readers.files import read_table

_MOST_COUNTED = 50_000_000
_BYTES_A_VOTE = 32
_OTHER_COLUMNS = "item", "text", "tweet", "sentence", "class", "label", "count"


def counted_labels(source: Any) -> tuple[Any, list[str]]:
    """Labels that have these counts, from imagined workers, and the classes in the columns' order."""
    most = _MOST_COUNTED
    if isinstance(source, str | os.PathLike):
        table = read_table(source)
        most = min(most, int(Allowance(table.height * table.width).allowed) // _BYTES_A_VOTE)
    elif is_pandas(source):
        table = pl.DataFrame({str(name): source[name].astype(str).to_list() for name in source.columns})
    elif isinstance(source, pl.DataFrame):
        table = source
    else:
        try:
            table = pl.DataFrame({str(k): column for k, column in enumerate(np.asarray(source, float).T)})
        except (TypeError, ValueError):
            raise CrowdweaveError("counts= takes a path, a frame, or rows of equal length.") from None
    table = table.drop(name for name in table.columns if _is_no_class(name))
    numbers = [as_numbers(column).to_numpy() for column in table]
    if unsound := [
        name for name, n in zip(table.columns, numbers, strict=True) if not ((n >= 0) & (n % 1 == 0)).all()
    ]:
        raise CrowdweaveError(
            f"The counts in {listed(unsound)} are not all whole numbers, 0 or more. "
            "Give a column for each class, and name any column of ids `item`."
        )
    if not 0 < sum(own.clip(max=most + 1).sum() for own in numbers) <= most:
        raise CrowdweaveError(
            f"The counts must add up to between 1 and {most:,} votes. Name any column of ids `item`. From a "
            f"frame, the limit is {_MOST_COUNTED:,}."
        )
    counts = np.array(numbers, int).T
    item, label = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), counts.shape[1])
    long = pl.DataFrame({"item": item, "label": pl.Series(table.columns).gather(label)})
    long = long.with_columns(worker=pl.int_range(pl.len()).over("item"))
    if is_pandas(source):
        import pandas as pd

        return pd.DataFrame(long.to_dict(as_series=False)), table.columns
    return long, table.columns


def _is_no_class(name: str) -> bool:
    is_named = name in _OTHER_COLUMNS or hints.is_id(name)
    return is_named or names.is_row_id(name) or names.plain(name) == "total"
