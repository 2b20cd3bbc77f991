"""Prices, from a number, a mapping, a table or a file."""

import os
from collections.abc import Iterable, Mapping
from numbers import Number
from typing import Any

import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.other_tables import as_frame, is_pandas
from crowdweave.core.prices import Prices, amount_of
from crowdweave.core.values import text_of
from crowdweave.readers import names
from crowdweave.readers.documents import Document
from crowdweave.readers.files import in_memory, read_document
from crowdweave.readers.numbers import with_decimal_points


def load_prices(source: Any) -> Prices:
    """Read one price for all, a mapping or pandas series from worker to price, or a table of the two."""
    if isinstance(source, Prices):
        return source
    if isinstance(source, Number):
        return Prices(usual=amount_of(source))
    if isinstance(source, Mapping) or is_pandas(source, "Series"):
        return prices_of(source.items())
    if isinstance(source, str | os.PathLike):
        return prices_of(_pairs(read_document(source)))
    source = as_frame(source, "The table of prices", [])
    if not (isinstance(source, pl.DataFrame) or is_pandas(source)):
        raise CrowdweaveError(
            "prices= takes one number, a mapping from worker to price, or a table or file of worker and "
            f"price, not {type(source).__name__}."
        )
    return prices_of(_pairs(in_memory(source, "The table of prices")))


def prices_of(pairs: Iterable[tuple[object, object]]) -> Prices:
    """Check pairs of a worker and a price. The worker None stands for everyone else."""
    found: dict[str | None, float] = {}
    for worker, given in pairs:
        name = None if worker is None else text_of(worker)
        what = "The price for all workers" if name is None else f"The price of {name!r}"
        if found.setdefault(name, amount := amount_of(given, what)) != amount:
            raise CrowdweaveError(f"{what} is given as both {found[name]:g} and {amount:g}. Keep one.")
    return Prices({name: amount for name, amount in found.items() if name is not None}, found.get(None))


def _pairs(document: Document) -> Iterable[tuple[object, object]]:
    columns = document.columns
    amounts = [name for name in columns if names.plain(name) in ("price", "cost")]
    if document.is_json and len(document.content) == 1 and columns and not amounts:
        return list(document.content[0].items())
    others = [name for name in columns if name not in amounts]
    ids = others if len(others) == 1 else names.likely("worker", others)
    if len(ids) != 1 or len(amounts) != 1:
        raise CrowdweaveError(
            f"{document.name} has the columns {listed(columns)}. Call two of them worker and price."
        )
    workers, prices = document.frame.take(ids[0], "worker"), document.frame.take(amounts[0], "price")
    if workers.has_nulls():
        raise CrowdweaveError(f"{document.name} has a price with no worker. Name them, or remove the row.")
    return zip(workers, with_decimal_points(prices) if prices.dtype == pl.String else prices, strict=True)
