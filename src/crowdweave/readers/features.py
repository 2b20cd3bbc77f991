"""Features from a path, a frame or a matrix, and which row belongs to which item."""

import os
import zipfile
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.expansion import ARCHIVE_ERRORS, Allowance, check_npy
from crowdweave.core.labels import Task
from crowdweave.core.values import MISSING, as_text, places, text_of
from crowdweave.core.watching import step
from crowdweave.learn.inputs import Features, features_of
from crowdweave.numerics.arrays import Ints
from crowdweave.readers import names
from crowdweave.readers.files import read_table

_BYTES_A_LINE = 8


class ItemFeatures(NamedTuple):
    """A row for each item."""

    ids: pl.Series
    """As text, so that 7 finds "7"."""
    rows: Features
    notes: tuple[str, ...] = ()

    def row_of(self, task: Task) -> Ints:
        """For each of the task's items, or MISSING."""
        return places(as_text(task.items), self.ids)


@step("Reading the features")
def load_features(source: object) -> Features:
    """A `.npy` file holds a dense matrix, a `.npz` file a sparse one, and any other a table."""
    if not isinstance(source, str | os.PathLike):
        return features_of(source)
    path = Path(source)
    if path.suffix.lower() not in (".npy", ".npz"):
        return read_table(path)
    try:
        with path.open("rb") as file:
            matrix = (_sparse if path.suffix.lower() == ".npz" else _dense)(file, path)
    except CrowdweaveError:
        raise
    except (*ARCHIVE_ERRORS, LookupError, TypeError, AttributeError, OverflowError) as error:
        if cause := getattr(error, "strerror", None):
            raise CrowdweaveError(f"Cannot open {path}: {cause}. Check the path.") from None
        raise CrowdweaveError(
            f"Cannot read {path} as a matrix. Write it with numpy.save, or scipy.sparse.save_npz."
        ) from None
    return features_of(matrix)


def _dense(file: BinaryIO, path: Path) -> object:
    check_npy(file, path.stat().st_size)
    return np.load(file, allow_pickle=False)


def _sparse(file: BinaryIO, path: Path) -> object:
    fix, allowance = "If you trust it, load it yourself and pass the matrix.", Allowance(path.stat().st_size)
    with zipfile.ZipFile(file) as archive:
        allowance.admit(archive.infolist(), str(path), fix)
        for member in archive.infolist():
            with archive.open(member) as array:
                check_npy(array, member.file_size)
    file.seek(0)
    matrix = sparse.load_npz(file)
    # Each row gets an id and each column a weight, however empty they are.
    allowance.spend(_BYTES_A_LINE * sum(matrix.shape), f"With its empty rows and columns, {path}", fix)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)  # An index out of range would end the process.
    return matrix


def features_for(task: Task, features: Features) -> ItemFeatures:
    """With a task column, only this task's rows. Rows that repeat each other count once."""
    if not isinstance(features, pl.DataFrame):
        return ItemFeatures(pl.int_range(features.shape[0], eager=True).cast(pl.String), features)
    notes: tuple[str, ...] = ()
    if "item" not in features:
        name = _column_of_items(features, task)
        features, notes = features.rename({name: "item"}), (f"took the features' {name!r} for the item",)
    if "task" in features:
        features = features.filter(as_text(features["task"]) == text_of(task.name))
    features = features.with_columns(item=as_text(features["item"]))
    if features["item"].has_nulls():
        raise CrowdweaveError("Some rows of the features have no item. Give each its id, or drop them.")
    if features["item"].is_duplicated().any():
        features = features.unique([name for name in features.columns if name not in ("worker", "label")])
    if len(twice := features["item"].filter(features["item"].is_duplicated()).unique().sort()):
        raise CrowdweaveError(
            f"The features have differing rows for {listed(twice)}. Keep one for each item."
        )
    features = features.sort("item")
    return ItemFeatures(features["item"], features, notes)


def id_columns(features: pl.DataFrame) -> list[str]:
    """Those named as the labels' items may be, such as `id` or `image_id`."""
    flat = (column.name for column in features if not column.dtype.is_nested() and column.dtype != pl.Object)
    return [name for name in flat if name != "task" and names.plays("item", name)]


def _column_of_items(features: pl.DataFrame, task: Task) -> str:
    items = as_text(task.items)
    holding = [n for n in id_columns(features) if (places(as_text(features[n]), items) != MISSING).any()]
    if len(holding) != 1:
        raise CrowdweaveError(
            f"The features have no column 'item', only {listed(features.columns)}. Rename the column of "
            "item ids to 'item', or pass a matrix whose row numbers are the items."
        )
    return holding[0]


def no_match(task: Task, found: ItemFeatures) -> CrowdweaveError:
    have = "items" if isinstance(found.rows, pl.DataFrame) else "row numbers"
    return CrowdweaveError(
        f"None of the labelled items of task {task.name!r} ({listed(task.items.head(3))}) is among the "
        f"features' {have} ({listed(found.ids.head(3)) or 'none for this task'}). Use the same ids in both."
    )
