"""The result of a fit on a cluster: each node writes its items' rows, and the client the small tables."""

import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import polars as pl

from crowdweave.cluster.blocks import DaskBlocks
from crowdweave.cluster.by_item import common_to_blocks, on_block, part_of, schema_of
from crowdweave.cluster.kept import FOLDER, Store, Ticket, put_away, ticket_for
from crowdweave.cluster.shuffle import shared
from crowdweave.cluster.skeleton import Block
from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.kind import Marked
from crowdweave.pipeline import tables
from crowdweave.pipeline.outcome import Outcome
from crowdweave.writers.drafts import drafts_in, explained
from crowdweave.writers.files import write_table

_BY_ITEM = {
    "answers": tables.answers,
    "dataset": tables.dataset,
    "probabilities": tables.probabilities,
    "marks": tables.marks,
}
_WRITTEN = *_BY_ITEM, FOLDER, "workers.parquet", "tasks.parquet"


class Draft(NamedTuple):
    """What is written under `aside` moves to `folder` only when all of it is there."""

    folder: Path
    aside: Path
    is_temporary: bool

    @property
    def scratch(self) -> Path:
        return self.aside / "scratch"


@contextmanager
def destination(output: object, inputs: Sequence[Path]) -> Iterator[Draft]:
    if not isinstance(output, str | os.PathLike | None):
        raise CrowdweaveError(f"output= takes the path of a folder, not {type(output).__name__}.")
    folder = Path(tempfile.mkdtemp(prefix="crowdweave-") if output is None else output).absolute()
    if output is not None and any(folder.resolve().is_relative_to(root.resolve()) for root in inputs):
        raise CrowdweaveError(
            f"The answers in {folder} would be read as labels next time. Write them elsewhere."
        )
    with ExitStack() as tidying:
        if output is None:
            tidying.callback(_remove_if_empty, folder)
        with explained(folder):
            _refuse_taken(folder)
            # The nodes may run as other users.
            draft = Draft(folder, tidying.enter_context(drafts_in(folder, 0o777)), output is None)
            for name in (FOLDER, draft.scratch.name):
                (draft.aside / name).mkdir()
        yield draft
        with explained(folder):
            _refuse_taken(folder)
            for name in _WRITTEN:
                if (draft.aside / name).exists():
                    (draft.aside / name).rename(folder / name)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _refuse_taken(folder: Path) -> None:
    if taken := [name for name in _WRITTEN if (folder / name).exists()]:
        raise CrowdweaveError(f"{folder} already holds {listed(taken)}. Remove them, or give another folder.")


def written(outcome: Outcome, draft: Draft) -> Outcome:
    """Write the tables and the blocks, and give an outcome that no longer needs the cluster."""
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
        with explained(draft.folder):
            write_table(table, draft.aside / f"{name}.parquet", "parquet")
    return put_away(outcome, Store(draft.folder, draft.is_temporary, tickets, cluster.client), small)


def _write_block(
    inputs: tuple[int, Block], common: Outcome, schemas: Mapping[str, pl.Schema], draft: Draft
) -> Ticket:
    number, block = inputs
    ticket, data = ticket_for(block, number)
    with shared(draft.folder):
        (aside := draft.scratch / uuid.uuid4().hex).write_bytes(data)
        aside.replace(draft.aside / ticket.name)
        for name, schema in schemas.items():
            write_table(on_block(block, common, part_of, schema, _BY_ITEM[name]), aside, "parquet")
            (draft.aside / name).mkdir(exist_ok=True)
            aside.replace(draft.aside / name / f"part-{number:05}.parquet")
    return ticket
