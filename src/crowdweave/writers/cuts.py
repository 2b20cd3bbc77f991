"""Shorter forms of the tables that can grow far faster than the labels, for writing to a folder."""

from collections.abc import Callable

import numpy as np
import polars as pl

from crowdweave.numerics.arrays import TIE, Bools, Floats, blocks_of

_CLOSEST = 20
_LIKELIEST, _LIKELY = 10, 0.05
_LARGE_TABLE = 1_000_000


def _measured(abilities: pl.DataFrame) -> pl.DataFrame:
    return abilities.filter(pl.col("n_labels") > 0)


def _closest(relatedness: pl.DataFrame) -> pl.DataFrame:
    strength, own = pl.col("correlation").abs(), [name for name in ("task", "tag") if name in relatedness]
    place = strength.rank("ordinal", descending=True).over(own)
    return relatedness.filter(strength > 0, place <= _CLOSEST)


# These have a row for each task and worker, and for each pair of tasks.
_CUTS: dict[str, tuple[Callable[[pl.DataFrame], pl.DataFrame], str]] = {
    "abilities": (_measured, "each worker's own tasks"),
    "relatedness": (_closest, f"each task's closest others, {_CLOSEST} at most"),
}


def cut_to_size(name: str, table: pl.DataFrame, n_labels: int) -> tuple[pl.DataFrame, str | None]:
    """Cut a table that has more rows than there are labels. Also gives a note, if any row was left out."""
    if name not in _CUTS or len(table) <= n_labels:
        return table, None
    cut, kept = _CUTS[name]
    rows = cut(table)
    note = f"details/{name} has only {kept}. In Python, result.details has all {len(table):,} rows."
    return rows, note if len(rows) < len(table) else None


def likeliest(probabilities: Floats) -> Bools:
    """Mark each row's likeliest classes. A tie for the last place is left out, so that names do not count."""
    kept = np.ones(probabilities.shape, bool)
    for block in blocks_of(probabilities) if probabilities.shape[1] > _LIKELIEST else ():
        rows = probabilities[block]
        first_out = np.partition(rows, -_LIKELIEST - 1, axis=1)[:, -_LIKELIEST - 1, None]
        kept[block] = (rows > first_out * (1 + TIE)) | (rows >= _LIKELY)
        kept[block][np.arange(len(rows)), rows.argmax(axis=1)] = True
    return kept


def note_on_probabilities(n_written: int, n_rows: int, n_items: int) -> str | None:
    """Say what `--likeliest` left out, or offer it where it would spare a large file."""
    if n_written < n_rows:
        return f"probabilities has only each item's likeliest classes: {n_written:,} of {n_rows:,} rows."
    if n_rows > max(_LARGE_TABLE, 2 * _LIKELIEST * n_items):
        return f"probabilities has {n_rows:,} rows. For a far smaller file, say --likeliest."
    return None
