"""Tables in the caller's frame library, with the caller's types.

narwhals converts through pyarrow, which pandas does not require, and makes floats of integers with gaps.
"""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from crowdweave.core.labels import FrameStyle
from crowdweave.core.values import MISSING, factorise, is_arrow_text

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "pl.DataFrame | pd.DataFrame"
"""A polars frame, or a pandas one for a caller who gave pandas."""


def styled(
    table: pl.DataFrame, style: FrameStyle, own_labels: bool = True, inputs: Collection[str] = ()
) -> Table:
    """Hand a table back in the caller's library and types.

    `own_labels` says that the label column holds the caller's values, and not estimates or tags. The columns
    `inputs` are items' inputs, which play no role whatever they are called.
    """
    plain = {*inputs} if own_labels else {*inputs, "label"}
    roles = {name: name.removeprefix("other_") for name in table.columns if name not in plain}
    if style.library == "polars":
        return table.with_columns(
            _polars(table[name], style.dtypes.get(role)) for name, role in roles.items()
        )
    import pandas as pd

    def column(name: str) -> Any:
        if name in inputs:
            return _pandas_input(table[name].alias(""))
        role = roles.get(name, "")
        return _pandas(table[name], style.dtypes.get(role), style.originals.get(role))

    return pd.DataFrame({name: column(name) for name in table.columns})


def _polars(values: pl.Series, dtype: Any) -> pl.Series:
    if isinstance(dtype, pl.Enum):
        extra = values.filter(~values.is_in(dtype.categories.to_list())).drop_nulls().unique().sort()
        return values.cast(pl.Enum([*dtype.categories, *extra]))
    return values.cast(dtype) if isinstance(dtype, pl.Categorical) else values


def _pandas_input(values: pl.Series) -> Any:
    import pandas as pd

    if isinstance(values.dtype, pl.Enum):
        return pd.Categorical(values.to_list(), values.dtype.categories.to_list())
    if isinstance(values.dtype, pl.Datetime) and values.dtype.time_zone:
        return pd.Series(values.to_numpy()).dt.tz_localize("UTC").dt.tz_convert(values.dtype.time_zone)
    if values.dtype in (pl.Date, pl.Time, pl.Binary, pl.Decimal, pl.Null):
        return pd.Series(values.to_list(), dtype=object)
    return values.to_numpy(writable=True) if values.dtype.is_temporal() else _pandas(values, None, None)


def _pandas(values: pl.Series, dtype: Any, originals: Mapping[str, object] | None) -> Any:
    import pandas as pd

    if values.dtype.is_nested():
        return pd.Series(values.to_list(), dtype=object)
    is_plain = values.dtype.is_float() or (values.dtype != pl.String and not values.has_nulls())
    if is_plain and (dtype is None or dtype == values.to_numpy().dtype):
        return values.to_numpy(writable=True)
    if (
        values.dtype == pl.String
        and not originals
        and is_arrow_text(text := pd.Series(dtype=dtype or "str").dtype)
    ):
        return pd.Series(values.to_arrow(compat_level=pl.CompatLevel.oldest()), dtype=text)
    distinct, codes = factorise(values)
    own = [originals.get(value, value) for value in distinct] if originals else distinct.to_list()
    if isinstance(dtype, pd.CategoricalDtype):
        extra = [value for value in own if value not in dtype.categories]
        dtype = pd.CategoricalDtype([*dtype.categories, *extra], dtype.ordered) if extra else dtype
    elif MISSING in codes and values.dtype != pl.String and not pd.api.types.is_extension_array_dtype(dtype):
        # numpy's types cannot hold a gap.
        dtype = dtype if pd.api.types.is_object_dtype(dtype) else pd.array(own).dtype
    vocabulary = pd.Series(own, dtype=dtype or ("str" if values.dtype == pl.String else None))
    return pd.Series(vocabulary.array.take(codes, allow_fill=True), dtype=vocabulary.dtype)
