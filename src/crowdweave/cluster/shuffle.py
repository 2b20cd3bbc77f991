"""Deal rows into blocks by item, through files, from which a lost block is soon read again.

A dealt file holds each bucket's rows as Arrow, one after another. A block is a run
of buckets: one, unless the crowd is so large that a block's statistics would outweigh its labels.
Dask's own shuffle needs pandas and pyarrow, and does not keep the rows' order, which decides among repeats.
"""

import io
import math
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.cluster.places import Place
from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.values import as_text
from crowdweave.numerics.arrays import Ints, offsets_of

BUCKET_ROWS = 1_000_000
_ROWS_A_WORKER, _MOST_BUCKETS = 8, 16
_SKETCH = 1024
_READS_AT_ONCE = 8


class BucketFile(NamedTuple):
    place: Place
    offsets: Ints
    """The byte at which each bucket starts, and then the file's size."""
    crowd: Ints
    """The least hashes of its tasks' workers, whose spacing tells how many there are."""
    dealer: int
    """Differs between nodes that would deal one item to different buckets."""


def loose(ids: pl.Series) -> pl.Series:
    """One text for the ids that gold may match: 7 and "7", whatever the outer spaces or Unicode form."""
    text = as_text(ids)
    return text.str.strip_chars().str.normalize("NFC") if ids.dtype == pl.String else text


def n_buckets_for(n_rows: int) -> int:
    """Several are an even number, since an odd one out would leave a node idle."""
    return 1 if n_rows <= BUCKET_ROWS else 2 * math.ceil(n_rows / BUCKET_ROWS / 2)


def _hashes(keys: pl.Series) -> pl.Series:
    """Equal for keys that are `loose`ly equal. Whole numbers, which are the commonest, need no text."""
    if keys.dtype.is_signed_integer() and keys.dtype != pl.Int128:
        return keys.cast(pl.Int64).hash()
    numbers = (texts := loose(keys)).cast(pl.Int64, strict=False)
    return numbers.hash().zip_with(numbers.is_not_null(), texts.hash())


def deal(table: pl.DataFrame, keys: pl.Series, n_buckets: int, folder: Place) -> BucketFile:
    """Rows with one key meet. They keep their order, which decides among repeats."""
    bucket = (_hashes(keys).to_numpy() % n_buckets).astype(np.min_scalar_type(n_buckets))
    sizes = np.bincount(bucket, minlength=n_buckets)
    table, packed, offsets = table[np.argsort(bucket, kind="stable")], io.BytesIO(), [0]
    for first, size in zip(offsets_of(sizes), sizes, strict=False):
        rows = io.BytesIO()
        if size:
            # A slice of text would be written with the whole column's buffers.
            table.slice(first, size).write_ipc(rows, compression="lz4", compat_level=pl.CompatLevel.oldest())
        offsets.append(offsets[-1] + packed.write(rows.getbuffer()))
    (place := folder / uuid.uuid4().hex).write(packed.getbuffer())
    crowd = table.select(pl.col("^(task|worker)$")).hash_rows().unique().bottom_k(_SKETCH)
    return BucketFile(place, np.array(offsets), crowd.to_numpy(), pl.Series(["item"]).hash().item())


def blocks_of(dealt: Sequence[BucketFile]) -> list[Ints]:
    """Give for each block, in a row for each file, the bytes at which its buckets start and end."""
    if len({own.dealer for own in dealt}) > 1:
        raise CrowdweaveError(
            "Dask's workers hash ids differently. Give them all the same version of polars, on one kind of "
            "processor."
        )
    least = np.unique(np.concatenate([own.crowd for own in dealt]))[:_SKETCH]
    n_workers = len(least) if len(least) < _SKETCH else _SKETCH * 2.0**64 / float(least[-1])
    step = min(math.ceil(_ROWS_A_WORKER * n_workers / BUCKET_ROWS), _MOST_BUCKETS)
    offsets = np.array([own.offsets for own in dealt])
    filled = np.flatnonzero(np.diff(offsets).any(axis=0))
    runs = (filled[first : first + step] for first in range(0, len(filled), step))
    return [offsets[:, [*run, run[-1] + 1]] for run in runs]


def rows_of(offsets: Ints, places: Sequence[Place]) -> Iterator[pl.DataFrame]:
    """Read a block's buckets, with one request to each file."""

    def read(place: Place, own: Ints) -> list[bytes]:
        data = place.read(int(own[0]), int(own[-1]))
        return [data[first:last] for first, last in pairwise(own - own[0]) if first < last]

    with ThreadPoolExecutor(_READS_AT_ONCE) as pool:
        for buckets in pool.map(read, places, offsets):
            yield from (pl.read_ipc(io.BytesIO(data)) for data in buckets)
