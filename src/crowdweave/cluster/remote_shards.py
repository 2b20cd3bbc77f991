"""Shards that lie on a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

from crowdweave.cluster.remote import Cluster, Future
from crowdweave.engine.shards import Other, Shard, Shards, Statistics, added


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
        total: Statistics = self.cluster.summed([*self._by_block().values()], _total, function, *arguments)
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
