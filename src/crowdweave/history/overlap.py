"""Which of a task's labels are stored already.

The same task, item and worker do not settle it, since many jobs number their items afresh each week. A stored
part holds the same work only if, where the keys meet, the labels agree too well for luck.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from crowdweave.core.kind import Classed, Remembered
from crowdweave.core.spelling import Spelling
from crowdweave.core.values import text_of
from crowdweave.history.rows import LABEL, Part
from crowdweave.history.store import Store
from crowdweave.history.stream import Stream

# Of the disagreement that unrelated batches would show: room for corrected labels.
_MOST_DISAGREEMENT = 0.2
# Luck gives a surprise of 14 less than once in a million.
SURPRISING = 14.0
# Further apart than any two time zones, so the worker did the item again.
_ANOTHER_DAY = 27 * 3600
_SAMPLE, _TELLING = 500, 100


class Overlap(NamedTuple):
    part: Part
    shared: pl.DataFrame
    """`row` in the new labels, the stored `repeat`, `stored_time`, and `changed` or only `respelled`."""
    rows: pl.DataFrame
    """Those new labels, as they would be stored."""

    @property
    def is_whole(self) -> bool:
        return len(self.shared) == self.part.n_labels


def overlaps(store: Store, parts: Sequence[Part], stream: Stream) -> list[Overlap]:
    """`parts` are those stored under the task's name."""
    task, candidates = stream.task, {part.id: part for part in parts}
    if not candidates or stream.n_alike == stream.n_labels:
        return []
    known = pl.Series(dtype=pl.String)

    def meetings(rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.filter(~pl.col("is_alike"))
        keys = rows.with_columns(row=pl.int_range(pl.len()))
        found = store.namesakes(text_of(task.name), keys, candidates)
        rows = rows[found["row"]]
        if (
            task.kind.refers_to
        ):  # A stored label then names its item's referents too, which luck has no part in.
            rows = rows.with_columns(bare=cast(Remembered, task.kind).restored(rows)[0])
        stored = {"stored": _keys(found["label"]), "stored_time": found["time"]}
        return rows.with_columns(found["part"], key=_keys(rows["label"]), **stored)

    def by_part(met: pl.DataFrame) -> list[tuple[Part, pl.DataFrame]]:
        own = met.partition_by("part", as_dict=True)
        return [(part, _compared(own[id,], part, known)) for id, part in candidates.items() if (id,) in own]

    def every_meeting() -> Iterator[pl.DataFrame]:
        nonlocal known
        for place, rows in enumerate(stream.chunks()):
            if any(isinstance(part.kind, Classed) for part in parts):
                known = pl.concat([known, _keys(rows["label"].unique())]).unique()
            if not place and len(rows) > 2 * _SAMPLE:
                # Where ids are used afresh, every part meets every key. A sample rules them out.
                sample = rows[np.random.default_rng(0).choice(len(rows), _SAMPLE, replace=False)]
                for part, shared in by_part(meetings(sample)):
                    disagreement, by_luck = _disagreement(shared)
                    if len(shared) >= _TELLING and disagreement > max(by_luck / 2, 0.02):
                        del candidates[part.id]
            yield meetings(rows if candidates else rows.clear())
            if not candidates:
                return

    return [
        Overlap(
            part, shared.select("row", "repeat", "stored_time", "respelled", "changed"), shared.select(*LABEL)
        )
        for part, shared in by_part(stream.held(every_meeting()).sort("row"))
        if _is_same_work(shared, min(stream.n_labels, part.n_labels))
    ]


def differ(labels: pl.Series, others: pl.Series) -> pl.Series:
    """In more than their spelling."""
    return _keys(labels).ne_missing(_keys(others))


def _keys(labels: pl.Series) -> pl.Series:
    key = Spelling().key
    return labels.replace({text: key(text) for text in labels.drop_nulls().unique()})


def _compared(shared: pl.DataFrame, part: Part, known: pl.Series) -> pl.DataFrame:
    """A stored class that the new labels lack is read as what it most often became, as after `map=`."""
    stored, label = pl.col("stored"), pl.col("key")
    read_as = stored
    if isinstance(part.kind, Classed) and not shared["stored"].is_in(known.implode()).all():
        became = label.mode().min().over("stored")
        is_mapped = ~stored.is_in(known.implode()) & (pl.len().over("stored") > 2)
        read_as = pl.when(is_mapped).then(became).otherwise(stored)
    return shared.with_columns(
        stored=read_as, respelled=(read_as != stored) & (read_as == label), changed=read_as != label
    )


def _disagreement(shared: pl.DataFrame) -> tuple[float, float]:
    """The share of the labels that differ, and what it would be between unrelated batches."""
    done_again = ((shared["time"] - shared["stored_time"]).abs() > _ANOTHER_DAY).fill_null(False)
    both = ["bare"] * 2 if "bare" in shared else ["stored", "key"]
    codes = pl.concat([shared[name] for name in both]).rank("dense").to_numpy()
    old, new = (np.bincount(half, minlength=codes.max() + 1) / len(half) for half in np.split(codes, 2))
    return float((shared["changed"] | done_again).to_numpy().mean()), 1 - float((old * new).sum())


def _is_same_work(shared: pl.DataFrame, n_smaller: int) -> bool:
    from scipy.special import rel_entr

    disagreement, by_luck = _disagreement(shared)
    at_same_time = (shared["time"] == shared["stored_time"]).fill_null(False).all()
    if not disagreement and (len(shared) == n_smaller or at_same_time):
        return True
    surprise = len(shared) * (rel_entr(disagreement, by_luck) + rel_entr(1 - disagreement, 1 - by_luck))
    return bool(disagreement <= _MOST_DISAGREEMENT * by_luck and surprise > SURPRISING)
