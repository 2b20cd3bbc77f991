"""A Parquet file in pieces, of which a node fetches only its own row groups."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.cluster.places import Place, Span
from crowdweave.core.expansion import Allowance
from crowdweave.readers.documents import Document
from crowdweave.readers.options import Options
from crowdweave.readers.parquet import PARQUET_ERRORS, check_footer, check_texts, unreadable

MAGIC = b"PAR1"


class ParquetPiece(NamedTuple):
    place: Place
    size: int
    first: int
    n_rows: int
    spans: list[Span]
    """Its row groups, and the footer."""

    def document(self, options: Options) -> Document:
        with _explained(self.place), self.place.on_disk(self.spans) as path:
            scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            rows = scan.slice(self.first, self.n_rows).collect()
        check_texts(rows, str(self.place), _allowance(self.size))
        name = f"{self.place} after row {self.first:,}" if self.first else str(self.place)
        return Document(name, rows, PurePosixPath(str(self.place)))


def parquet_pieces(place: Place, size: int, most_rows: int) -> list[ParquetPiece]:
    with place.opened() as file:
        groups, footer = check_footer(file, str(place), _allowance(size))
    ends = np.cumsum([group.n_rows for group in groups]).tolist()
    n_rows = ends[-1] if ends else 0
    step = max(math.ceil(n_rows / max(math.ceil(n_rows / most_rows), 1)), 1)
    pieces = []
    for first in range(0, max(n_rows, 1), step):
        own = [g for g, end in zip(groups, ends, strict=True) if first < end < first + step + g.n_rows]
        spans = [(min(g.first for g in own), max(g.last for g in own))] if own else []
        pieces.append(
            ParquetPiece(
                place, size, first, min(step, n_rows - first), [(0, len(MAGIC)), *spans, (footer, size)]
            )
        )
    return pieces


def _allowance(size: int) -> Allowance:
    """A file is read in pieces, so it may be of any size."""
    return Allowance(size, most=math.inf)


@contextmanager
def _explained(place: Place) -> Iterator[None]:
    try:
        yield
    except PARQUET_ERRORS as error:
        raise unreadable(place, error) from None
