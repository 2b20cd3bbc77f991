"""Lists of records, Arrow tables and Hugging Face datasets, as polars frames."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.values import text_of

_LARGEST_EXACT = 2**53
# A table has a cell for every key of every record, which may be far more than the records hold.
_CELLS_A_VALUE, _SPARE_CELLS = 20, 10_000_000


def as_frame(source: Any, name: str, notes: list[str]) -> Any:
    """Turn any table in memory into a pandas or polars frame. Anything else comes back as it is."""
    if isinstance(source, pl.LazyFrame):
        return source.collect()
    if isinstance(source, pl.DataFrame | pl.Series) or is_pandas(source) or is_pandas(source, "Series"):
        return source
    if is_dataset(source):
        return _from_dataset(source, name, notes)
    if hasattr(source, "__arrow_c_stream__"):
        return _from_arrow(source, name)
    return _from_records(source, name, notes) if are_records(source) else source


def is_pandas(source: object, kind: str = "DataFrame") -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(source, getattr(pandas, kind))


def is_dataset(source: object) -> bool:
    """Whether it is one of Hugging Face's datasets. Those with several splits are mappings too."""
    datasets = sys.modules.get("datasets")
    names = "Dataset", "DatasetDict", "IterableDataset", "IterableDatasetDict"
    return isinstance(source, tuple(getattr(datasets, name) for name in names if hasattr(datasets, name)))


def are_records(source: object) -> bool:
    return isinstance(source, list | tuple) and bool(source) and isinstance(source[0], Mapping)


def as_plain(value: Any) -> Any:
    """Give the nearest value that JSON has."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=text_of)
    return dict(value) if isinstance(value, Mapping) else text_of(value)


def _from_arrow(table: Any, name: str) -> pl.DataFrame:
    try:
        return pl.DataFrame(table)
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise CrowdweaveError(
            f"{name} is Arrow data that cannot be read as a table: {error}. Give it columns with different "
            "names, of text, numbers or lists."
        ) from None


def _from_dataset(dataset: Any, name: str, notes: list[str]) -> pl.DataFrame:
    import datasets

    if isinstance(dataset, Mapping):
        raise CrowdweaveError(f"{name} has the splits {listed(dataset)}. Give one, as in data['train'].")
    if isinstance(dataset, datasets.IterableDataset):
        raise CrowdweaveError(f"{name} is a streamed dataset. Load it without streaming=True.")
    # The dataset's own table would still have the rows that select and filter left out.
    frame = _from_arrow(dataset.with_format("arrow")[:], name)
    for column, feature in dataset.features.items():
        if isinstance(feature, datasets.Image | datasets.Audio):
            frame = frame.with_columns(pl.col(column).struct.field("path").alias(column))
            notes.append(f"took the paths in the column {column!r}, and not the files' contents")
        elif isinstance(classes := getattr(feature, "feature", feature), datasets.ClassLabel):
            frame = frame.with_columns(_named(frame[column], classes.names))
            notes.append(f"read the numbers in the column {column!r} as their class names")
    return frame


def _named(numbers: pl.Series, names: Sequence[str]) -> pl.Series:
    """A dataset writes -1 for no label."""
    name = pl.element().replace_strict(dict(enumerate(names)), default=None, return_dtype=pl.String)
    if isinstance(numbers.dtype, pl.List | pl.Array):
        return numbers.cast(pl.List(pl.Int64)).list.eval(name)
    return numbers.implode().list.eval(name).explode().head(len(numbers))


def _from_records(records: Sequence[Any], name: str, notes: list[str]) -> pl.DataFrame:
    for number, record in enumerate(records, 1):
        if not isinstance(record, Mapping):
            raise CrowdweaveError(
                f"Record {number:,} of {name[0].lower()}{name[1:]} is {type(record).__name__}, where the "
                "first is a mapping. Write each as {'item': ..., 'worker': ..., 'label': ...}."
            )
    keys = list({key: None for record in records for key in record})
    if len(records) * len(keys) > _CELLS_A_VALUE * sum(map(len, records)) + _SPARE_CELLS:
        raise CrowdweaveError(
            f"{name} has {len(keys):,} keys, and nearly all are missing from most of its {len(records):,} "
            "records. Give every record the same keys, such as item, worker and label."
        )
    if len({*map(text_of, keys)}) < len(keys):
        raise CrowdweaveError(f"{name} has keys that read the same, among {listed(keys)}. Rename one.")
    return pl.DataFrame([_column(text_of(key), [own.get(key) for own in records], notes) for key in keys])


def _column(name: str, cells: list[Any], notes: list[str]) -> pl.Series:
    """Keep the cells' type if they have one. Otherwise they meet as text, so that none is lost."""
    cells = [_cell(cell) for cell in cells]
    types = set(map(type, cells)) - {type(None)}
    if list in types:
        rows = (cell if isinstance(cell, list | None) else [cell] for cell in cells)
        return pl.Series(name, [row and list(map(text_of, row)) for row in rows], pl.List(pl.String))
    largest = max((abs(cell) for cell in cells if type(cell) is int), default=0)
    if types == {int, float} and largest <= _LARGEST_EXACT:
        return pl.Series(name, cells, pl.Float64)
    if len(types) <= 1 and largest < 2**63 and (column := pl.Series(name, cells)).dtype != pl.Object:
        return column
    if len(types) > 1:
        notes.append(f"read the column {name!r} as text, since its values are of several types")
    return pl.Series(name, [None if cell is None else text_of(cell) for cell in cells], pl.String)


def _cell(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray | set | frozenset):
        value = as_plain(value)
    pandas = sys.modules.get("pandas")
    if (pandas and value is pandas.NA) or value != value:
        return None
    return list(value) if isinstance(value, tuple) else value
