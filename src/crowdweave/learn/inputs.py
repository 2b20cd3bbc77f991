"""Whatever a caller may pass as features, as a polars frame or a matrix of floats."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils import check_array

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.other_tables import as_frame, is_pandas
from crowdweave.core.values import as_numbers, as_text, refuse_huge, text_of
from crowdweave.learn.design import Matrix

Features = pl.DataFrame | Matrix
TEXT_COLUMN = "text"

_BLANKS = ["", "na", "n/a", "nan", "null", "none"]
_ISO_DATE = r"^\d{4}-\d\d-\d\d"
_ISO_FORMS = "%F", "%FT%T%.f", "%FT%R", "%FT%T%.f%#z"


def features_of(source: Any) -> Features:
    """Convert to a polars frame or a matrix. A plain sequence of strings is a frame with one column."""
    source = as_frame(source, "The table of features", [])
    if isinstance(source, pl.DataFrame):
        return source
    if is_pandas(source):
        return _from_pandas(source)
    if _holds_strings(source):
        texts = [text if isinstance(text, str) else None for text in source]
        return pl.DataFrame({TEXT_COLUMN: texts}, schema={TEXT_COLUMN: pl.String})
    try:
        finite = True if sparse.issparse(source) else "allow-nan"
        matrix = check_array(source, accept_sparse="csr", dtype=np.float64, ensure_all_finite=finite)
    except ValueError as error:
        raise CrowdweaveError(
            f"The features must be a frame, or a matrix of numbers with a row an item. {str(error)[:400]}"
        ) from None
    if sparse.issparse(matrix):
        matrix = sparse.csr_array(matrix, copy=True)
        matrix.sum_duplicates()
    values = matrix.data if sparse.issparse(matrix) else matrix
    ends = [end.reduce(values, axis=None, initial=0) for end in (np.fmin, np.fmax)]
    refuse_huge(np.array(ends), "The matrix of features")
    return matrix


def texts_in(column: pl.Series) -> pl.Series:
    """Give a column as text in one Unicode form, and null where a value is missing or empty."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary):
        raise CrowdweaveError(
            f"The feature {column.name!r} is of type {column.dtype}. Make it numbers or text, or drop it."
        )
    return as_text(column).str.normalize("NFKC").str.strip_chars().replace("", None)


def numbers_in(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """A column as floats, null where missing; and the values in it that are not finite numbers."""
    if column.dtype.is_temporal():
        column = column.dt.epoch("s") if column.dtype in (pl.Date, pl.Datetime) else column.to_physical()
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        numbers = column.cast(pl.Float64).fill_nan(None)
        return as_numbers(numbers), numbers.filter(numbers.is_infinite())
    texts = texts_in(column)
    lower = texts.str.to_lowercase()
    numbers = as_numbers(lower.replace({"true": "1", "false": "0"}))
    if numbers.has_nulls() and texts.str.contains(_ISO_DATE).any():
        numbers = numbers.fill_null(_seconds(texts))
    return numbers, texts.filter(numbers.is_null() & ~lower.is_in(_BLANKS))


def _seconds(texts: pl.Series) -> pl.Series:
    """Dates in a file mean what they do in a frame: seconds since 1970."""
    texts = texts.str.replace(" ", "T", literal=True)
    times = (texts.str.to_datetime(form, strict=False).dt.epoch("s") for form in _ISO_FORMS)
    return pl.select(pl.coalesce(times)).to_series().cast(pl.Float64)


def spread_out(table: pl.DataFrame) -> pl.DataFrame:
    """A column of vectors becomes a column for each place in them."""
    columns = []
    for column in table:
        if isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_numeric():
            lists = column.cast(pl.List(pl.Float64))
            lengths = lists.list.len().drop_nulls().unique().sort()
            if len(lengths) > 1:
                raise CrowdweaveError(
                    f"The feature {column.name!r} has lists of {listed(lengths)} numbers. Make them equal."
                )
            places = range(lengths[0] if len(lengths) else 0)
            columns += [lists.list.get(k, null_on_oob=True).alias(f"{column.name}[{k}]") for k in places]
        else:
            columns.append(column)
    return pl.DataFrame(columns)


def _holds_strings(source: Any) -> bool:
    is_sequence = isinstance(source, list | tuple | pl.Series) or getattr(source, "ndim", None) == 1
    return is_sequence and not sparse.issparse(source) and any(isinstance(value, str) for value in source)


def _from_pandas(frame: Any) -> pl.DataFrame:
    ids = [name for name in ("task", "item") if name in frame.index.names and name not in frame.columns]
    frame = frame.reset_index(ids) if ids else frame
    names = [str(name) for name in frame.columns]
    if len(set(names)) < len(names):
        doubled = sorted({name for name in names if names.count(name) > 1})
        raise CrowdweaveError(f"The features have the column {listed(doubled)} twice. Rename or drop one.")
    return pl.DataFrame([_column(frame.iloc[:, place]).alias(name) for place, name in enumerate(names)])


def _column(raw: Any) -> pl.Series:
    if raw.dtype.kind == "M":
        return pl.Series(raw.to_numpy(dtype="datetime64[ms]"))
    if raw.dtype.kind == "m":
        return pl.Series(raw.to_numpy(dtype="timedelta64[us]"))
    if isinstance(raw.dtype, np.dtype) and raw.dtype.kind in "biuf":
        return pl.Series(raw.to_numpy())
    values = [None if gap else value for value, gap in zip(raw, raw.isna(), strict=True)]
    if any(isinstance(value, list | tuple | np.ndarray) for value in values):
        try:
            lists = [None if value is None else [float(x) for x in value] for value in values]
        except (TypeError, ValueError):
            raise CrowdweaveError(
                f"The feature {raw.name!r} holds lists, but not only of numbers. Join them into text."
            ) from None
        return pl.Series(lists, dtype=pl.List(pl.Float64))
    texts = pl.Series([None if value is None else text_of(value) for value in values], dtype=pl.String)
    return texts.cast(pl.Categorical) if raw.dtype.name == "category" else texts
