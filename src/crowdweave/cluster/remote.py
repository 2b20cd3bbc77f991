"""Shards that lie on a cluster.

Everything on a node is the outcome of a task, and nothing is scattered, so Dask can rebuild whatever a lost
node held. Sums run over a fixed tree, so the bits are the same on any number of nodes.
"""

import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np

from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.votes import Layout
from crowdweave.engine.run import Run
from crowdweave.engine.shards import Other, Shard, Shards, Statistics, added

Future = Any
"""Of a `OpaqueValue`."""

_FAN_IN = 8
# With the tables that a shard builds on first use, after Dask has weighed it.
_BYTES_A_LABEL = 32


class OpaqueValue:
    """Keeps Dask from searching a value for futures or taking it apart, and tells it the weight."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        return _weight(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        # As plain bytes, since arrays that Dask sends apart may arrive read-only or unaligned.
        return _unpacked, (pickled(self.value),)


def pickled(value: Any) -> bytes:
    """With closures too: Dask waits for ever on a value that it cannot send."""
    import cloudpickle

    # Under protocol 4, an array comes back on memory that its views may not write to.
    return bytes(cloudpickle.dumps(value, protocol=5))


def _unpacked(data: bytes) -> OpaqueValue:
    return OpaqueValue(pickle.loads(data))


def _weight(value: Any) -> int:
    if isinstance(value, list | tuple):
        return sum(map(_weight, value))
    if isinstance(value, dict):
        return _weight(list(value.values()))
    if isinstance(value, Layout):
        return _BYTES_A_LABEL * len(getattr(value, "worker", ()))
    if isinstance(value, np.ndarray):
        return value.nbytes
    return sum(_weight(own) for own in getattr(value, "__dict__", {}).values() if isinstance(own, _HEAVY))


_HEAVY = np.ndarray, Layout, list, tuple


def _call(inputs: list[Any], call: OpaqueValue) -> OpaqueValue:
    function, arguments = call.value
    return OpaqueValue(
        function([own.value if isinstance(own, OpaqueValue) else own for own in inputs], *arguments)
    )


def _name_of(function: Callable[..., Any], *arguments: Any) -> str:
    """That of the innermost function, by which Dask shows a task and learns how long such tasks take."""
    return _name_of(*arguments) if arguments and callable(arguments[0]) else function.__name__.strip("_")


def _on_first(inputs: list[Any], function: Callable[..., Any], *arguments: Any) -> Any:
    return function(inputs[0], *arguments)


def _folded(inputs: list[Any], combine: Callable[[Any, Any], Any]) -> Any:
    return reduce(combine, inputs)


class Cluster:
    """One job's use of a client."""

    def __init__(self, client: Any, run: Run) -> None:
        self.client, self.run = client, run
        self.futures: WeakSet[Future] = WeakSet()

    def over(
        self, groups: Sequence[Sequence[Any]], function: Callable[..., Any], *arguments: Any
    ) -> list[Future]:
        """`function(values, *arguments)` for each group of futures. The arguments go once to each node."""
        with warnings.catch_warnings():
            # Dask's advice for large arguments is to scatter them.
            warnings.filterwarnings("ignore", "Sending large graph")
            packed = pickled((function, arguments))
            call = self.client.submit(_unpacked, packed, pure=False)
        name = "crowdweave-" + _name_of(function, *arguments)
        futures: list[Future] = self.client.map(
            _call, list(map(list, groups)), call=call, pure=False, key=name
        )
        self.futures.update(futures)
        return futures

    def each(self, inputs: Sequence[Any], function: Callable[..., Any], *arguments: Any) -> list[Future]:
        """`function(value, *arguments)` for each future, parcel or number."""
        return self.over([[own] for own in inputs], _on_first, function, *arguments)

    def loaded(self, inputs: Sequence[Any], load: Callable[..., Any], *arguments: Any) -> list[Future]:
        """Like `each`, for values that may as well be loaded again as be held."""
        return self.each(inputs, load, *arguments)

    def combined(self, futures: Sequence[Future], combine: Callable[[Any, Any], Any] = added) -> Any:
        while len(futures) > _FAN_IN:
            groups = [futures[first : first + _FAN_IN] for first in range(0, len(futures), _FAN_IN)]
            futures = self.over(groups, _folded, combine)
        return reduce(combine, self.values(futures))

    def values(self, futures: Sequence[Future]) -> list[Any]:
        return [parcel.value for parcel in self.client.gather(list(futures))]

    def watched(self, stage: str, futures: list[Future]) -> list[Future]:
        """Wait for them, and tell of the progress."""
        for done, future in enumerate(futures):
            self.run.progress(stage, done, len(futures))
            if error := future.exception():
                raise error
        self.run.progress(stage, len(futures), len(futures))
        return futures


@contextmanager
def using(client: Any, run: Run) -> Iterator[Cluster]:
    """However the job ends, the nodes are left holding nothing of it."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise missing_extra() from None
    if not isinstance(client, Client) or client.asynchronous:
        raise CrowdweaveError(
            f"client= takes a dask.distributed.Client that is not asynchronous, not {type(client).__name__}."
        )
    if client.status != "running":
        raise CrowdweaveError(f"The client is {client.status}. Connect a new one.")
    cluster = Cluster(client, run)
    try:
        yield cluster
    except KilledWorker:
        raise CrowdweaveError(
            "Dask's workers died again and again on one part of the labels, most likely for want of memory. "
            "Give each more, or add workers."
        ) from None
    finally:
        for future in list(cluster.futures):
            future.release()


def missing_extra() -> CrowdweaveError:
    return CrowdweaveError("A cluster needs Dask. Install it with: pip install 'crowdweave[dask]'")


class Held(NamedTuple):
    """One task's shards in one block of items."""

    block: int
    future: Future


@dataclass(frozen=True)
class RemoteShards(Shards[Shard]):
    parts: Sequence[Any]
    """Each is `Held`."""
    cluster: Cluster

    def map(self, function: Callable[..., Other], *arguments: Any) -> "RemoteShards[Other]":
        return self._of(self.cluster.over([[part.future] for part in self.parts], _map, function, *arguments))

    def total(self, function: Callable[..., Statistics], *arguments: Any) -> Statistics:
        """One call a block, however many tasks it holds."""
        blocks = self._by_block()
        total: Statistics = self.cluster.combined(
            self.cluster.over([*blocks.values()], _total, function, *arguments)
        )
        return total

    def gather(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.map(function, *arguments)

    def at_once(self, function: Callable[..., Other], *arguments: Any) -> Other:
        """On one node."""
        futures = self.cluster.over([[part.future for part in self.parts]], _at_once, function, *arguments)
        outcome: Other = self.cluster.values(futures)[0]
        return outcome

    def merged(self, function: Callable[..., Other], *arguments: Any) -> "RemoteShards[Other]":
        blocks = self._by_block()
        futures = self.cluster.over([*blocks.values()], _merged, function, *arguments)
        return RemoteShards(list(map(Held, blocks, futures)), self.run, self.cluster)

    def where(self, other: Shards[Any]) -> "RemoteShards[Shard]":
        own = {part.block: part for part in self.parts}
        return RemoteShards([own[part.block] for part in other.parts], self.run, self.cluster)

    def beside(self, rows: "RemoteShards[Other]") -> "RemoteShards[tuple[Shard, Other]]":
        pairs = [(own.future, other.future) for own, other in zip(self.parts, rows.parts, strict=True)]
        return self._of(self.cluster.over(pairs, _zip))

    def _by_block(self) -> dict[int, list[Future]]:
        blocks: dict[int, list[Future]] = {}
        for part in self.parts:
            blocks.setdefault(part.block, []).append(part.future)
        return blocks

    def _of(self, futures: Sequence[Future]) -> "RemoteShards[Any]":
        parts = [Held(part.block, future) for part, future in zip(self.parts, futures, strict=True)]
        return RemoteShards(parts, self.run, self.cluster)


def _map(held: list[list[Any]], function: Callable[..., Other], *arguments: Any) -> list[Other]:
    return [function(shard, *arguments) for shard in held[0]]


def _total(held: list[list[Any]], function: Callable[..., Statistics], *arguments: Any) -> Statistics:
    return reduce(added, (function(shard, *arguments) for shards in held for shard in shards))


def _at_once(held: list[list[Any]], function: Callable[..., Other], *arguments: Any) -> Other:
    return function([shard for shards in held for shard in shards], *arguments)


def _merged(held: list[list[Any]], function: Callable[..., Other], *arguments: Any) -> list[Other]:
    return [_at_once(held, function, *arguments)]


def _zip(held: list[list[Any]]) -> list[tuple[Any, ...]]:
    return list(zip(*held, strict=True))
