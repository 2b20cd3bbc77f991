"""Between labels, which are text, and the model's arrays."""

import numpy as np
import polars as pl

from crowdweave.models.boxes.question import BoxList

COORDINATES = dict.fromkeys(("x", "y", "width", "height"), pl.Float64)
_DIGITS, _DECIMALS = 6, 9


def box_list(marks: pl.DataFrame, classes: pl.Series) -> BoxList:
    """Encode a table that `marks_in` gave."""
    corner, size = marks.select("x", "y").to_numpy(), marks.select("width", "height").to_numpy()
    label = marks["label"].cast(pl.Enum(classes)).to_physical().cast(pl.Int64)
    edges = np.asfortranarray(np.hstack([corner, corner + size]))
    return BoxList(marks["row"].to_numpy(), edges, label.to_numpy())


def marks_of(boxes: BoxList, classes: pl.Series) -> pl.DataFrame:
    """Undo `box_list`, without the stray digits that sums leave."""
    numbers = np.hstack([boxes.edges[:, :2], boxes.edges[:, 2:] - boxes.edges[:, :2]])
    places = pl.DataFrame(numbers, COORDINATES, orient="row").select(pl.all().round_sig_figs(_DIGITS))
    places = places.with_columns(pl.col("x", "y").round(_DECIMALS) + 0.0)  # Adding 0 turns -0 into 0.
    return pl.DataFrame({"row": boxes.row}).hstack(places).with_columns(label=classes.gather(boxes.label))
