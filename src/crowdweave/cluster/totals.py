"""A task's `Total` on a cluster. What a block is to hold is worked out on the first trip that needs it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from crowdweave.cluster.lockstep import served
from crowdweave.cluster.remote import Cluster, Future
from crowdweave.core.labels import Task
from crowdweave.core.total import Total
from crowdweave.engine.shards import added

# A new deal takes a Dask task for each block and each hand.
_MOST_HANDS = 32


class _Call(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class _Place(NamedTuple):
    futures: Sequence[Future]
    """By block. Each holds a `Block` or a `_Kept`."""
    number: int


@dataclass(eq=False)
class RemoteTotal(Total):
    cluster: Cluster
    source: "_Place | tuple[RemoteTotal, _Call]"
    """Where it lies, or until then how it is made."""

    def __call__(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return served(_trip, [_Request(self, _Call(function, arguments))])[0]

    def map(self, function: Callable[..., tuple[Task, Any]], *arguments: Any) -> Total:
        return RemoteTotal(self.cluster, (self, _Call(function, arguments)))

    def dealt(self, function: Callable[..., Any], *arguments: Any) -> Total:
        (dealt,) = served(_trip, [_Request(self, _Call(function, arguments), is_deal=True)])
        return RemoteTotal(self.cluster, dealt)


def total_of(cluster: Cluster, blocks: Sequence[Future], task: int) -> Total:
    return RemoteTotal(cluster, _Place(blocks, task))


class _Request(NamedTuple):
    total: RemoteTotal
    call: _Call
    is_deal: bool = False


class _Step(NamedTuple):
    """A call on the task with this number in one of a trip's inputs. Input -1 is what the trip has made."""

    source: int
    number: int
    call: _Call


class _Kept(list[tuple[Task, Any]]):
    def fresh(self, number: int) -> tuple[Task, Any]:
        task, held = self[number]
        return _uncached(task), held


class _Done(NamedTuple):
    """One block's part of a trip."""

    sums: list[Any]
    kept: _Kept | None = None
    dealt: Sequence[tuple[Task, list[Any]]] = ()
    """Each deal's hands."""


def _trip(requests: Sequence[_Request]) -> list[Any]:
    cluster = requests[0].total.cluster
    sources: dict[int, tuple[int, Sequence[Future]]] = {}
    made: dict[RemoteTotal, int] = {}
    makes: list[_Step] = []

    def step(total: RemoteTotal, call: _Call) -> _Step:
        if isinstance(place := total.source, _Place):
            source, _ = sources.setdefault(id(place.futures), (len(sources), place.futures))
            return _Step(source, place.number, call)
        if total not in made:
            makes.append(step(*place))
            made[total] = len(makes) - 1
        return _Step(-1, made[total], call)

    sums, deals = ([step(*own[:2]) for own in requests if own.is_deal == side] for side in (False, True))
    blocks = list(zip(*(futures for _, futures in sources.values()), strict=True))
    n_hands = min(len(blocks), _MOST_HANDS)
    if not (makes or deals):
        return list(cluster.summed(blocks, _work, [], sums, [], n_hands, combine=_added).sums)
    done = cluster.over(blocks, _work, makes, sums, deals, n_hands)
    if makes:
        kept = cluster.each(done, _kept)
        for total, number in made.items():
            total.source = _Place(kept, number)
    # The sums come to the client without what stays on the nodes.
    found = iter(cluster.summed([[own] for own in done], _sums, combine=_added).sums)
    hands, numbers = _passed_on(cluster, done, n_hands) if deals else [], iter(range(len(deals)))
    return [_Place(hands, next(numbers)) if own.is_deal else next(found) for own in requests]


def _work(
    inputs: list[Any], makes: list[_Step], sums: list[_Step], deals: list[_Step], n_hands: int
) -> _Done:
    made: list[tuple[Task, Any]] = []

    @cache
    def opened(source: int, number: int) -> tuple[Task, Any]:
        return made[number] if source < 0 else inputs[source].fresh(number)

    def call(step: _Step) -> Any:
        return step.call.function(*opened(step.source, step.number), *step.call.arguments)

    for step in makes:
        made.append(call(step))
    dealt = [(_uncached(opened(*step[:2])[0]), _split(call(step), n_hands)) for step in deals]
    return _Done([*map(call, sums)], _Kept((_uncached(task), held) for task, held in made), dealt)


def _uncached(task: Task) -> Task:
    """Copy a task, less the tables that it has cached."""
    return replace(task, layout=replace(task.layout))


def _kept(done: _Done) -> _Kept | None:
    return done.kept


def _sums(done: list[_Done]) -> _Done:
    return _Done(done[0].sums)


def _added(one: _Done, other: _Done) -> _Done:
    return _Done([added(*both) for both in zip(one.sums, other.sums, strict=True)])


def _split(rows: Any, n_hands: int) -> list[Any]:
    hand = rows[0] % n_hands
    places = (np.flatnonzero(hand == number) for number in range(n_hands))
    return [rows._make(column[own] for column in rows) for own in places]


def _passed_on(cluster: Cluster, done: Sequence[Future], n_hands: int) -> list[Future]:
    """Each of the first blocks takes one hand from all, and the others are left with no rows."""
    hands = [cluster.each(done, _hand, number) for number in range(n_hands)]
    return cluster.over([[own, *theirs] for own, theirs in zip_longest(done, hands, fillvalue=())], _taken)


def _hand(done: _Done, number: int) -> list[Any]:
    return [hands[number] for _, hands in done.dealt]


def _taken(inputs: list[Any]) -> _Kept:
    kept = _Kept()
    for (task, (like, *_)), *parts in zip(inputs[0].dealt, *inputs[1:], strict=True):
        columns = zip((column[:0] for column in like), *parts, strict=True)
        kept.append((task, like._make(map(np.concatenate, columns))))
    return kept
