"""The result of a fit on a cluster: each node writes its items' rows, and the client the small tables."""

import io
from collections.abc import Mapping

import polars as pl

from crowdweave.cluster.blocks import DaskBlocks
from crowdweave.cluster.by_item import common_to_blocks, on_block, part_of, schema_of
from crowdweave.cluster.destination import Draft
from crowdweave.cluster.kept import FOLDER, Store, Ticket, put_away, ticket_for
from crowdweave.cluster.places import Place
from crowdweave.cluster.skeleton import Block
from crowdweave.core.kind import Marked
from crowdweave.pipeline import tables
from crowdweave.pipeline.outcome import Outcome
from crowdweave.writers.files import write_table

_BY_ITEM = {
    "answers": tables.answers,
    "dataset": tables.dataset,
    "probabilities": tables.probabilities,
    "marks": tables.marks,
}
WRITTEN = *(f"{name}/" for name in (*_BY_ITEM, FOLDER)), "workers.parquet", "tasks.parquet"


def written(outcome: Outcome, draft: Draft) -> tuple[Outcome, dict[str, pl.DataFrame]]:
    """Write the tables and the blocks, and give an outcome that needs no cluster, and the small tables."""
    blocks = outcome.blocks
    assert isinstance(blocks, DaskBlocks)
    cluster, builds = blocks.cluster, dict(_BY_ITEM)
    if not any(isinstance(task.kind, Marked) for task in outcome.labels.tasks):
        del builds["marks"]
    schemas = {name: schema_of(outcome, build) for name, build in builds.items()}
    writes = cluster.over(
        [*enumerate(blocks.futures)], _write_block, common_to_blocks(outcome), schemas, draft
    )
    tickets = cluster.values(cluster.watched("Writing", writes))
    small = {"workers": tables.workers(outcome), "tasks": tables.tasks(outcome)}
    for name, table in small.items():
        write_parquet(table, draft.aside / f"{name}.parquet")
    return put_away(outcome, Store(draft.folder, draft.is_temporary, tickets, cluster.client)), small


def _write_block(
    inputs: tuple[int, Block], common: Outcome, schemas: Mapping[str, pl.Schema], draft: Draft
) -> Ticket:
    number, block = inputs
    ticket, data = ticket_for(block, number)
    (draft.aside / ticket.name).write(data)
    for name, schema in schemas.items():
        table = on_block(block, common, part_of, schema, _BY_ITEM[name])
        write_parquet(table, draft.aside / name / f"part-{number:05}.parquet")
    return ticket


def write_parquet(table: pl.DataFrame, place: Place) -> None:
    write_table(table, packed := io.BytesIO(), "parquet")
    place.write(packed.getbuffer())
