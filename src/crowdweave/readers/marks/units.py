"""One unit for all of a task's boxes: pixels, or percent where the images' sizes are unknown."""

import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.mark_checks import reach
from crowdweave.readers.marks.account import Account

SIZE = "image_width", "image_height"
UNIT = "box_unit"
"""An input that is "percent" where the boxes are, and is otherwise absent."""
_FEWEST_BOXES = 5


def in_one_unit(boxes: pl.DataFrame, account: Account) -> pl.DataFrame:
    """Turn percent into pixels. Refuse a task in which that leaves some boxes in each."""
    boxes = boxes.with_columns(pl.lit(None, pl.Float64).alias(name) for name in SIZE if name not in boxes)
    has_size = pl.all_horizontal(pl.col(name) > 0 for name in SIZE).fill_null(False)
    boxes = boxes.with_columns(pl.when(has_size).then(name) for name in SIZE)
    if "is_percent" not in boxes or not account.choices.anywhere("percent", boxes["is_percent"].any()):
        _doubt_small_boxes(boxes, account)
        return boxes
    is_percent = pl.col("is_percent").fill_null(False)
    unsized = boxes.filter(is_percent & ~has_size)
    is_all_percent = account.choices.everywhere("only percent", boxes["is_percent"].fill_null(False).all())
    if is_all_percent and account.choices.anywhere("unsized", len(unsized)):
        account.notes.append(
            f"{account.in_task} boxes are in percent of the image, since not every image's size is known"
        )
        account.is_in_percent = True
        return boxes.with_columns(pl.lit(100.0).alias(name) for name in SIZE)
    if len(unsized):
        raise CrowdweaveError(
            f"{account.where} has boxes in percent on the items {listed(unsized['item'].unique().sort())}, "
            "whose images' sizes are unknown, and boxes in pixels elsewhere. Give those images' sizes, or "
            "read those items apart from the rest."
        )
    account.notes.append(f"{account.in_task} turned the boxes from percent into pixels")
    sides = dict(zip(("x", "y", "width", "height"), SIZE * 2, strict=True))
    return boxes.with_columns(
        pl.when(is_percent).then(pl.col(name) * pl.col(side) / 100).otherwise(name)
        for name, side in sides.items()
    )


def _doubt_small_boxes(boxes: pl.DataFrame, account: Account) -> None:
    """A table states no unit. Find workers who never pass 1 or 100, on items where others go far beyond."""
    rows = boxes.filter(pl.col("width") > 0, pl.col("height") > 0).select("item", "worker", own=reach())
    workers = (
        rows.with_columns(others=pl.col("own").max().over("item"))
        .group_by("worker")
        .agg(pl.len(), pl.col("own").max(), pl.col("others").median())
        .sort("worker")
    )

    def within(limit: float) -> pl.DataFrame:
        return workers.filter(pl.col("own") <= 1.05 * limit, pl.col("others") > 2 * limit)

    if len(found := within(1)):
        raise CrowdweaveError(
            f"{account.where} mixes units: the boxes of {listed(found['worker'])} are fractions of the "
            "image, and the others' are not. Give all in pixels."
        )
    if len(found := within(100).filter(pl.col("len") >= _FEWEST_BOXES)):
        account.warnings.append(
            f"{account.where} may mix units: no box of {counted(len(found), 'worker')} "
            f"({listed(found['worker'])}) reaches past 100, while the others' go far beyond. If those are "
            "percent, give all in pixels."
        )
