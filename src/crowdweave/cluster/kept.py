"""What a cluster's result keeps: each block with its answers, in the output folder.

Between verbs the nodes hold nothing. Each verb loads the blocks again, on the cluster if its client still
runs, and otherwise one at a time in this process.
"""

import shutil
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import version
from typing import Any, NamedTuple

import polars as pl

from crowdweave.cluster.alone import alone
from crowdweave.cluster.blocks import DaskBlocks
from crowdweave.cluster.packing import Recipe, packed, unpacked
from crowdweave.cluster.places import Place
from crowdweave.cluster.remote import OpaqueValue, using
from crowdweave.cluster.settling import decided
from crowdweave.cluster.skeleton import Block
from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.labels import Task, with_tasks
from crowdweave.engine.run import Run
from crowdweave.pipeline.outcome import Blocks, Outcome
from crowdweave.pipeline.questions import Details

FOLDER = "blocks"


class Ticket(NamedTuple):
    """Claims one block's file."""

    name: str
    recipe: Recipe
    data: bytes | None = None
    """The file itself, where its folder could not be kept."""


def ticket_for(block: Block, number: int) -> tuple[Ticket, bytes]:
    """Also gives the file's content."""
    tasks = (block.fresh(index)[0] for index in range(len(block.answers)))
    recipe, data = packed(block._replace(labels=with_tasks(block.labels, tasks)))
    return Ticket(f"{FOLDER}/part-{number:05}.bin", recipe), data


class Store:
    """The blocks' files. Results that `settle` derives from one another share it."""

    def __init__(self, folder: Place, is_temporary: bool, tickets: Sequence[Ticket], client: Any) -> None:
        self.folder, self.is_temporary, self.tickets = folder, is_temporary, tickets
        self.release = _release()
        self._client = None if client is None else weakref.ref(client)
        if is_temporary:
            weakref.finalize(self, shutil.rmtree, folder.address, ignore_errors=True)

    @contextmanager
    def opened(self, run: Run) -> Iterator[DaskBlocks]:
        if self.release != _release():
            raise CrowdweaveError(
                f"This result was made by crowdweave {self.release}, and {_release()} cannot read its "
                f"blocks. Use that version, aggregate again, or read the tables in {self.folder}."
            )
        client = None if self._client is None else self._client()
        is_live = client is not None and client.status == "running" and client.nthreads()
        with using(client, run) if is_live else alone(run) as cluster:
            tickets = list(map(OpaqueValue, self.tickets))
            yield DaskBlocks(cluster, cluster.loaded(tickets, _load, self.folder))

    def __getstate__(self) -> dict[str, Any]:
        """A temporary folder ends with this process, so its files go along."""
        tickets = self.tickets
        if self.is_temporary:
            tickets = [own._replace(data=_read(own, self.folder)) for own in tickets]
        return {**vars(self), "tickets": tickets, "is_temporary": False, "_client": None}


@dataclass(frozen=True, eq=False)
class KeptBlocks(Blocks):
    """Nothing can be read of them until they are `opened`."""

    store: Store
    changes: Sequence[tuple[Any, ...]] = ()
    """The calls of `map` since they were written."""
    is_at_hand = False

    @contextmanager
    def opened(self, run: Run) -> Iterator[Blocks]:
        with self.store.opened(run) as blocks:
            for change in self.changes:
                blocks = blocks.map(*change)
            yield blocks

    def total(self, task: Task, answers: Any = None) -> Any:
        raise AssertionError("The blocks are not open.")

    def map(self, function: Callable[..., tuple[Task, Any]], *arguments: Any) -> "KeptBlocks":
        return replace(self, changes=(*self.changes, (function, *arguments)))

    def decided(self, outcome: Outcome, decisions: pl.DataFrame | None) -> Outcome:
        return decided(outcome, decisions)


def put_away(outcome: Outcome, store: Store) -> Outcome:
    """Cut the outcome's ties to the nodes."""
    details: Details = {
        name: [partial(dict, build()) for build in parts] for name, parts in outcome.details.items()
    }
    pasts = outcome.each(lambda task, *_: outcome.findings_on(task))
    findings = partial(_past_of, pasts) if outcome.findings else None
    return replace(outcome, details=details, findings=findings, blocks=KeptBlocks(store))


def _past_of(pasts: Sequence[Any], task: Task) -> Any:
    return pasts[task.layout.task]


@cache
def _release() -> str:
    return version("crowdweave")


def _load(ticket: Ticket, folder: Place) -> Block:
    block: Block = unpacked(ticket.recipe, _read(ticket, folder))
    return block


def _read(ticket: Ticket, folder: Place) -> bytes:
    if ticket.data is not None:
        return ticket.data
    fix = "Put it back, aggregate again, or read the tables that were written beside it."
    try:
        data = (folder / ticket.name).read()
    except CrowdweaveError as error:
        raise CrowdweaveError(f"This result needs {ticket.name}. {error} {fix}") from None
    if not ticket.recipe.fits(data):
        raise CrowdweaveError(f"{folder / ticket.name} is no longer the file that this result wrote. {fix}")
    return data
