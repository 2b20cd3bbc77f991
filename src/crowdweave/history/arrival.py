"""A batch as the store sees it: each task's rows, and which of them it has already."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import polars as pl

from crowdweave.core.errors import listed
from crowdweave.core.labels import Labels, Task, Total
from crowdweave.core.values import text_of
from crowdweave.engine.shards import added
from crowdweave.history.overlap import Overlap, overlaps
from crowdweave.history.recount import recount
from crowdweave.history.rows import Part
from crowdweave.history.store import Store
from crowdweave.history.stream import Among, Stream
from crowdweave.numerics.arrays import Floats
from crowdweave.pipeline.outcome import Blocks
from crowdweave.quality.quantiles import quantile_of


class Arrival(NamedTuple):
    task: Task
    stream: Stream
    overlaps: list[Overlap]
    undecided: list[Part]
    """The parts that may or may not be among the rows, and are taken not to be."""
    batches: pl.DataFrame
    """For each `row` that is stored, the newest `batch` that holds it."""

    @property
    def n_new(self) -> int:
        return self.stream.n_labels - len(self.batches)

    @property
    def new(self) -> Among:
        return self.stream.among([self.batches["row"]], is_rest=True)

    def held_by(self, batch: int) -> Among:
        return self.stream.among([self.batches.filter(batch=batch)["row"]])


def arrivals_of(store: Store, labels: Labels, blocks: Blocks) -> list[Arrival]:
    streams = blocks.together(
        [partial(Stream, own, blocks.total(own), labels.workers) for own in labels.tasks]
    )
    by_task: dict[str, list[Part]] = {}
    for part in store.parts():
        by_task.setdefault(part.task, []).append(part)
    return [_arrival(store, by_task.get(text_of(own.task.name), []), own) for own in streams]


def _arrival(store: Store, parts: Sequence[Part], stream: Stream) -> Arrival:
    counted, undecided = (
        recount(store, parts, stream.held(stream.chunks())) if parts and stream.n_alike else ([], [])
    )
    rest = [part for part in parts if part not in [overlap.part for overlap in counted]]
    found = sorted([*counted, *overlaps(store, rest, stream)], key=lambda overlap: overlap.part.id)
    held = (own.shared.select("row", batch=pl.lit(own.part.batch, pl.Int64)) for own in found)
    batches = pl.concat([pl.DataFrame(schema={"row": pl.Int64, "batch": pl.Int64}), *held])
    return Arrival(stream.task, stream, found, undecided, batches.unique("row", keep="last"))


def date_of(blocks: Blocks, chosen: Sequence[tuple[Arrival, Among]]) -> float | None:
    """The median time of these labels, which a few wrong timestamps do not move."""
    times = _AllTasks(blocks, [arrival.stream.blocks.then(_times, among) for arrival, among in chosen])
    return quantile_of(times, lambda _, own: own, 0.5)


def _times(task: Task, rows: pl.DataFrame, among: Among) -> Floats:
    return rows["time"].filter(among.of(task)).drop_nulls().to_numpy()


@dataclass(frozen=True)
class _AllTasks(Total):
    """The blocks of several tasks, taken for those of one."""

    blocks: Blocks
    totals: Sequence[Total]

    def __call__(self, *call: Any) -> Any:
        return reduce(added, self.blocks.together([partial(total, *call) for total in self.totals]))

    def map(self, *call: Any) -> Total:
        return replace(self, totals=[total.map(*call) for total in self.totals])


def doubts_on(arrivals: Sequence[Arrival]) -> list[str]:
    return [
        f"Task {one.task.name!r} may hold the history's batch {listed([p.batch for p in one.undecided])} "
        "again: its labels have no prompts or times to tell by. They are all taken for new. If the export is "
        "cumulative, give only its new rows, or a column of times."
        for one in arrivals
        if one.undecided
    ]
