"""Which labels are stored already, where a worker gave one item many that nothing tells apart.

Such labels cannot be matched one to one, as in an arena's log with no prompts. So they are counted: two
batches hold the same work if one has all the labels of the other, and luck does not explain it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.history.overlap import SURPRISING, Overlap
from crowdweave.history.rows import LABEL, Part
from crowdweave.history.store import Store

_TURN = ["item", "worker"]


class Recount(NamedTuple):
    overlaps: list[Overlap]
    undecided: list[Part]
    """The parts that the new labels hold whole, which may be luck. They are taken for other work."""


def recount(store: Store, parts: Sequence[Part], rows: pl.DataFrame) -> Recount:
    """`rows` are all of a task's labels, and `parts` those stored under its name. None is claimed twice."""
    found, rest = Recount([], []), rows
    by_part = store.labels(parts).partition_by("part", as_dict=True)
    for part in parts:
        stored = by_part[part.id,]
        is_timed = not (stored["time"].has_nulls() or rest["time"].has_nulls())
        cell = [*_TURN, "label", *["time"] * is_timed]
        new, old = (own.with_columns(copy=pl.int_range(pl.len()).over(cell)) for own in (rest, stored))
        shared = old.join(new.select("row", "copy", *cell), on=[*cell, "copy"]).sort("row")
        smaller, larger = sorted([stored, rest], key=len)
        if not len(shared) or not (is_timed or len(shared) == len(smaller)):
            continue
        if is_timed or _is_no_luck(smaller, larger):
            shared = shared.select("row", "repeat", stored_time="time", respelled=False, changed=False)
            found.overlaps.append(Overlap(part, shared, rows[shared["row"]].select(*LABEL)))
            rest = rest.join(shared, on="row", how="anti", maintain_order="left")
        elif smaller is stored:
            found.undecided.append(part)
    return found


def _is_no_luck(smaller: pl.DataFrame, larger: pl.DataFrame) -> bool:
    """Whether labels dealt at random to the two would seldom leave the smaller wholly within the larger."""
    from scipy.special import bdtr

    larger = larger.join(smaller, on=_TURN, how="semi")
    if len(larger) == len(smaller):
        return True
    both = pl.concat(own.select(*_TURN, "label") for own in (smaller, larger))
    sizes = both.group_by(pl.all()).len()["len"].sort().to_numpy().astype(int)
    return bool(-np.log(bdtr(sizes // 2, sizes, len(smaller) / len(both))).sum() > SURPRISING)
