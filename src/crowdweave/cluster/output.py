"""The result of a fit on a cluster: each node writes its items' rows, and the client the small tables."""

import io
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from crowdweave.cluster.blocks import DaskBlocks
from crowdweave.cluster.by_item import Build, common_to_blocks, on_block, part_of, schema_of
from crowdweave.cluster.destination import Draft, destination
from crowdweave.cluster.kept import FOLDER, Store, Ticket, put_away, ticket_for
from crowdweave.cluster.places import Place
from crowdweave.cluster.skeleton import Block
from crowdweave.core.kind import Marked
from crowdweave.pipeline import tables
from crowdweave.pipeline.outcome import Outcome
from crowdweave.writers.files import Content, Format, write_table

_BY_ITEM: dict[str, Build] = {
    "answers": tables.answers,
    "dataset": tables.dataset,
    "probabilities": tables.probabilities,
    "marks": tables.marks,
}


class Output(NamedTuple):
    """Where a cluster writes, and how."""

    folder: object
    format: Format = "parquet"
    raw: bool = False
    later: Sequence[str] = ()
    """What the caller will add, and so must not be there yet either."""
    likeliest: bool = False
    """Whether the probabilities are cut to each item's likeliest classes."""

    @property
    def names(self) -> list[str]:
        tables = (f"{name}.{self.format}" for name in ("workers", "tasks"))
        return [*(f"{name}/" for name in (*_BY_ITEM, FOLDER)), *tables, *self.later]

    def write(self, content: Content, folder: Place, name: str) -> None:
        """A table's name gets the format's suffix."""
        if isinstance(content, pl.DataFrame):
            write_table(content, packed := io.BytesIO(), self.format, self.raw)
            (folder / f"{name}.{self.format}").write(packed.getbuffer())
        else:
            (folder / name).write(content.encode() if isinstance(content, str) else content)

    def add(self, files: Mapping[str, Content]) -> None:
        """Write more files from the client, beside those of the finished job."""
        whole = (
            f"{name}.{self.format}" if isinstance(own, pl.DataFrame) else name for name, own in files.items()
        )
        names = {"".join(name.partition("/")[:2]): None for name in whole}
        with destination(self.folder, [], [*names]) as draft:
            for name, content in files.items():
                self.write(content, draft.aside, name)


def written(outcome: Outcome, draft: Draft, output: Output) -> tuple[Outcome, dict[str, pl.DataFrame]]:
    """Write the tables and the blocks, and give an outcome that needs no cluster, and the small tables."""
    blocks = outcome.blocks
    assert isinstance(blocks, DaskBlocks)
    cluster, builds = blocks.cluster, dict(_BY_ITEM)
    if not any(isinstance(task.kind, Marked) for task in outcome.labels.tasks):
        del builds["marks"]
    schemas = {name: schema_of(outcome, build) for name, build in builds.items()}
    writes = cluster.over(
        [*enumerate(blocks.futures)], _write_block, common_to_blocks(outcome), schemas, draft, output
    )
    tickets = cluster.values(cluster.watched("Writing", writes))
    small = {"workers": tables.workers(outcome), "tasks": tables.tasks(outcome)}
    for name, table in small.items():
        output.write(table, draft.aside, name)
    return put_away(outcome, Store(draft.folder, draft.is_temporary, tickets, cluster.client)), small


def _write_block(
    inputs: tuple[int, Block], common: Outcome, schemas: Mapping[str, pl.Schema], draft: Draft, output: Output
) -> Ticket:
    number, block = inputs
    ticket, data = ticket_for(block, number)
    (draft.aside / ticket.name).write(data)
    builds = _BY_ITEM | {"probabilities": partial(tables.probabilities, is_cut=output.likeliest)}
    for name, schema in schemas.items():
        table = on_block(block, common, part_of, schema, builds[name])
        output.write(table, draft.aside / name, f"part-{number:05}")
    return ticket
