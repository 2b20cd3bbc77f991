"""A caller's frame, column by column, in the plain types that the encoder takes.

narwhals converts through pyarrow, which pandas does not require, and which refuses 7 beside "7".
"""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.labels import FrameStyle
from crowdweave.core.other_tables import is_pandas
from crowdweave.core.values import TAG_SEPARATOR, as_text, is_arrow_text, join_tags, pick, text_of

_COLLECTIONS = list, tuple, set, frozenset, np.ndarray
_HANDED_BACK = "task", "item", "worker", "label"


def _plain(value: Any) -> Any:
    """A pandas cell as JSON would give it."""
    if isinstance(value, _COLLECTIONS):
        return [_plain(part) for part in value]
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if sys.modules["pandas"].isna(value):
        return None
    return value.item() if isinstance(value, np.generic) else value


def _first_value(cells: Any) -> Any:
    """The first cell of a pandas column that is no gap. That is mostly the very first."""
    return next(iter(cells.head(1) if cells.head(1).count() else cells.dropna().head(1)), None)


class Frame:
    """A pandas or polars frame. It remembers the types of the columns taken from it."""

    def __init__(self, source: Any, name: str) -> None:
        self.name, self.is_pandas = name, is_pandas(source)
        if self.is_pandas:
            levels = [
                level for level in source.index.names if level is not None and level not in source.columns
            ]
            source = source.reset_index(levels) if levels else source
            if not source.columns.is_unique:
                doubled = source.columns[source.columns.duplicated()]
                raise CrowdweaveError(f"{name} has the column {listed(doubled)} twice. Rename or drop one.")
        self.source, self.columns = source, list(source.columns)
        self.dtypes: dict[str, Any] = {}
        self.originals: dict[str, Mapping[str, object]] = {}
        self.tag_columns: list[Any] = []
        self.notes: list[str] = []

    def __len__(self) -> int:
        return len(self.source)

    @property
    def style(self) -> FrameStyle:
        library = "pandas" if self.is_pandas else "polars"
        return FrameStyle(library, self.dtypes, self.originals, tags_as_lists=bool(self.tag_columns))  # type: ignore[arg-type]

    def take(self, column: Any, role: str) -> pl.Series:
        """A column that plays `role`, such as item or label."""
        raw = self.source[column]
        if role in _HANDED_BACK:
            self.dtypes[role] = raw.dtype
        values = self._from_pandas(raw, column, role) if self.is_pandas else raw
        if role in ("label", "gold") and isinstance(values.dtype, pl.List | pl.Array):
            return self._joined(values, column).alias(role)
        if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary):
            raise CrowdweaveError(
                f"The column {column!r} of {self.name} is of type {values.dtype}. Make it text or numbers."
            )
        if isinstance(values.dtype, pl.Categorical | pl.Enum | pl.Null):
            values = values.cast(pl.String)
        return values.alias(role)

    def as_text(
        self, columns: Sequence[Any] | None = None, n_rows: int | None = None, flat: bool = False
    ) -> pl.DataFrame:
        """Columns by position, as a file would give them. Lists and structs stay, unless `flat`."""
        own = Frame(self.source if n_rows is None else self.source.head(n_rows), self.name)
        cells = []
        for index, name in enumerate(self.columns if columns is None else columns):
            raw = own.source[name]
            has_objects = self.is_pandas and raw.dtype == object
            if has_objects and any(isinstance(v, (dict, *_COLLECTIONS)) for v in raw):
                values = pl.Series([_plain(value) for value in raw], dtype=pl.Object)
            else:
                values = own._from_pandas(raw, name, "") if self.is_pandas else raw
            if not (values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary, pl.Duration)):
                values = as_text(values)
            elif flat:
                values = pl.Series([None if v is None else str(v) for v in values.to_list()], dtype=pl.String)
            cells.append(values.alias(str(index)))
        return pl.DataFrame(cells)

    def _joined(self, lists: pl.Series, column: Any) -> pl.Series:
        if lists.dtype.inner.is_nested():  # type: ignore[attr-defined]
            raise CrowdweaveError(
                f"The column {column!r} of {self.name} holds {lists.dtype}. Make each tag text."
            )
        lists = lists.cast(pl.List(pl.String))
        tags = lists.explode().drop_nulls().unique().sort()
        if len(clashes := tags.filter(tags.str.contains(TAG_SEPARATOR, literal=True))):
            raise CrowdweaveError(
                f"The tags {listed(clashes)} hold {TAG_SEPARATOR!r}, which parts tags. Rename them."
            )
        self.tag_columns.append(column)
        return join_tags(lists)

    def _from_pandas(self, raw: Any, column: Any, role: str) -> pl.Series:
        if isinstance(raw.dtype, np.dtype) and raw.dtype.kind in "biuf":
            return pl.Series(raw.to_numpy())
        if role in ("time", "seconds") and raw.dtype.kind in "Mm":
            naive = raw.dt.tz_convert(None) if getattr(raw.dtype, "tz", None) else raw
            return pl.Series(naive.to_numpy().astype(f"{raw.dtype.kind}8[us]"))
        if is_arrow_text(raw.dtype):
            return pl.Series(raw, dtype=pl.String)
        if raw.dtype.kind == "O" and isinstance(_first_value(raw), _COLLECTIONS):
            rows = (row if isinstance(row, _COLLECTIONS) else [row] for row in raw)
            lists = [
                None if gap else list(map(text_of, row)) for row, gap in zip(rows, raw.isna(), strict=True)
            ]
            return pl.Series(lists, dtype=pl.List(pl.String))
        try:
            codes, distinct = raw.factorize()
        except TypeError:
            raise CrowdweaveError(
                f"The column {column!r} of {self.name} mixes lists or mappings with other values. "
                "Give each row one value, or each row a list."
            ) from None
        return pick(self._distinct(distinct.tolist(), column, role), codes)

    def _distinct(self, values: list[Any], column: Any, role: str) -> pl.Series:
        """Values of one plain type keep it. Any others are matched by their text."""
        if any(issubclass(own, np.generic) for own in {*map(type, values)}):
            values = [value.item() if isinstance(value, np.generic) else value for value in values]
        types = {*map(type, values)}
        if len(types) == 1 and types <= {str, bool, float}:
            return pl.Series(values)
        if types == {int} and max(map(abs, values)) < 2**63:
            return pl.Series(values)
        texts = [text_of(value) for value in values]
        by_text = dict(sorted(zip(texts, values, strict=True), key=lambda pair: repr(pair[1])))
        if role in _HANDED_BACK:
            self.originals[role] = {**self.originals.get(role, {}), **by_text}
        if len(by_text) < len(values):
            merged = sorted(
                (v for text, v in zip(texts, values, strict=True) if by_text[text] is not v), key=repr
            )
            self.notes.append(f"in column {column!r}, merged {listed(merged)} with values that read the same")
        return as_text(pl.Series(texts, dtype=pl.String))
