"""How ids and labels are compared, ordered and coded, whatever type they came in."""

from collections.abc import Iterable
from os.path import commonprefix

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.short_columns import remembered
from crowdweave.numerics.arrays import Floats, Ints, compact

MISSING = -1
TAG_SEPARATOR = "|"
NO_TAGS = "(none)"
LARGEST = 1e50
"""Of an answer or a feature. Past it, the powers that a fit takes may overflow."""
# On short columns, polars takes longer to plan a query than to run it.
_SHORT_COLUMN, _LONG_COLUMN = 1_000, 10_000


def text_of(value: object) -> str:
    """7, 7.0 and "7" share one text, which is how values of different types are matched."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)


def as_text(values: pl.Series) -> pl.Series:
    """`text_of` for a column."""
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String)


@remembered
def as_numbers(values: pl.Series) -> pl.Series:
    """Null for whatever is not a finite number."""
    if values.dtype == pl.String:
        values = values.str.strip_chars()
    elif not values.dtype.is_numeric():
        return pl.Series(values.name, [None] * len(values), pl.Float64)
    numbers = values if values.dtype == pl.Float64 else values.cast(pl.Float64, strict=False)
    if np.count_nonzero(np.isfinite(numbers.to_numpy())) == numbers.count():
        return numbers
    return pl.select(pl.when(numbers.is_finite()).then(numbers)).to_series()


def as_ratings(values: pl.Series) -> Floats:
    """Give numbers for the maths. One far past `LARGEST` is drawn in, yet stays too large to be an answer."""
    return as_numbers(values).to_numpy().clip(-1e20 * LARGEST, 1e20 * LARGEST)


def refuse_huge(numbers: Floats, where: str) -> None:
    if (is_huge := np.abs(numbers) > LARGEST).any():
        raise CrowdweaveError(
            f"{where} holds numbers too large to work with, such as {numbers[is_huge][0]:.3g}. The limit is "
            f"{LARGEST:g}. Correct them, or give all in a larger unit."
        )


@remembered
def label_keys(values: pl.Series) -> pl.Series:
    """Text that casts to a number or a truth value: `3.0` as `3`, and `TRUE` as `true`."""
    keys = as_text(values).str.strip_chars().str.replace(r"^([+-]?\d+)\.0+$", "$1")
    return keys.replace({"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"})


def series_of(values: Iterable[object]) -> pl.Series:
    """Values given in a call, as text, so that a mix of types loses nothing."""
    return pl.Series([text_of(value) for value in values], dtype=pl.String)


def conform(values: pl.Series, like: pl.Series, what: str) -> pl.Series:
    """`values` in the type of the labels `like`."""
    if like.dtype == pl.String:
        return as_text(values)
    keys = label_keys(values)
    if like.dtype == pl.Boolean:
        truth = {"true": True, "1": True, "false": False, "0": False}
        cast = keys.replace_strict(truth, default=None, return_dtype=pl.Boolean)
    else:
        cast = (values if values.dtype == like.dtype else keys).cast(like.dtype, strict=False)
    if len(misfits := values.filter(cast.is_null() & values.is_not_null())):
        raise CrowdweaveError(
            f"The labels are of type {like.dtype}, but {what} holds {listed(misfits.unique().sort())}. "
            "Give both the same type."
        )
    return cast


@remembered
def class_order(classes: pl.Series) -> Ints:
    """Sorted order, by value where all the texts are numbers, so that "2" comes before "10"."""
    numbers = as_numbers(classes)
    if numbers.has_nulls():
        return classes.arg_sort().to_numpy().astype(np.int64)
    keys = {"number": numbers, "class": classes}
    return pl.DataFrame(keys).select(pl.arg_sort_by(*keys)).to_series().to_numpy().astype(np.int64)


def places(values: pl.Series, among: pl.Series) -> Ints:
    """Where each value stands among distinct ones of its type, or MISSING."""
    is_plain = values.dtype == among.dtype and (values.dtype == pl.String or values.dtype.is_integer())
    if is_plain and len(values) + len(among) < _SHORT_COLUMN:
        place = {value: index for index, value in enumerate(among.to_list()) if value is not None}
        return np.array([place.get(value, MISSING) for value in values.to_list()], np.int64)
    known = pl.DataFrame({"value": among}).with_row_index("place")
    found = pl.DataFrame({"value": values}).join(known, on="value", how="left", maintain_order="left")
    return found["place"].cast(pl.Int64).fill_null(MISSING).to_numpy()


def pick(values: pl.Series, codes: Ints) -> pl.Series:
    """The values that the codes stand for, and null for MISSING."""
    if len(codes) and codes.min() == MISSING:
        values = values.extend_constant(None, 1).rechunk()  # MISSING counts from the end.
    elif len(values) == 1:  # As with the name of a lone task.
        return values.new_from_index(0, len(codes))
    return values[codes] if len(codes) < _LONG_COLUMN else values.gather(codes)


def factorise(column: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct values, sorted, and each row's code. Null and NaN are MISSING."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if column.dtype.is_integer() and len(column) and not column.has_nulls():
        numbers = column.to_numpy()
        low, high = int(numbers.min()), int(numbers.max())
        if high - low < 8 * len(column) and high < 2**63:
            numbers = numbers.astype(np.int64, copy=False)
            used, codes = compact(numbers - low if low else numbers, high - low + 1)
            return pl.Series(column.name, used + low).cast(column.dtype), codes
    if column.dtype == pl.String and column.count() > _LONG_COLUMN:
        return _factorise_text(column)
    distinct = column.drop_nulls().unique().sort()
    return distinct, places(column, distinct)


def _factorise_text(column: pl.Series) -> tuple[pl.Series, Ints]:
    """Several times as fast as polars' categories, its `unique` or a join."""
    if column.has_nulls():
        codes = np.full(len(column), MISSING)
        distinct, codes[column.is_not_null().to_numpy()] = _factorise_text(column.drop_nulls())
        return distinct, codes
    distinct, codes = _numbered(column.rechunk())
    order = _text_order(distinct)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return distinct.gather(order), rank.take(codes)


def _numbered(texts: pl.Series, seed: int = 0) -> tuple[pl.Series, Ints]:
    """The distinct texts in any order, and each row's code.

    One text wins each slot of a hash table. Those that lose are numbered afresh, with another hash.
    """
    bits = len(texts).bit_length()
    slot = (texts.hash(seed).to_numpy() >> np.uint64(64 - bits)).view(np.int64)
    table = np.full(1 << bits, MISSING, np.int32 if bits < 32 else np.int64)
    table[slot] = np.arange(len(texts), dtype=table.dtype)
    used = np.flatnonzero(table != MISSING)
    distinct = texts.gather(table[used])
    table[used] = np.arange(len(used))
    codes = table.take(slot)
    if (lost := distinct.gather(codes) != texts).any():
        others, more = _numbered(texts.filter(lost), seed + 1)
        codes[lost.to_numpy()] = more + len(distinct)
        distinct = pl.concat([distinct, others], rechunk=True)
    return distinct, codes


def _text_order(distinct: pl.Series) -> Ints:
    """Numbers sort far faster than texts, so the first eight bytes that differ do most of the work."""
    if len(distinct) < _LONG_COLUMN:
        return distinct.arg_sort().to_numpy().astype(np.int64)
    shared = len(commonprefix([str(distinct.min()), str(distinct.max())]))  # noqa: RUF071
    heads = distinct.str.slice(shared, 8).str.pad_end(8, "\0").cast(pl.Binary).bin.head(8)
    order = np.argsort(heads.bin.reinterpret(dtype=pl.UInt64, endianness="big").to_numpy())
    return np.asarray(order[distinct.gather(order).arg_sort().to_numpy()])


def is_arrow_text(dtype: object) -> bool:
    """Whether a pandas type keeps text in Arrow, and so passes it to polars and back without Python."""
    return getattr(dtype, "storage", None) == "pyarrow" and getattr(dtype, "type", None) is str


def join_tags(lists: pl.Series) -> pl.Series:
    return lists.list.join(TAG_SEPARATOR).replace("", NO_TAGS)


def as_cells(labels: pl.Series) -> pl.Series:
    """Write lists of tags as text, and leave other labels as they are."""
    return join_tags(labels) if labels.dtype == pl.List else labels
