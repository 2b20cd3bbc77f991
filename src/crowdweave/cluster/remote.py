"""Calls on the blocks that lie on a cluster.

Everything on a node is the outcome of a task, and nothing is scattered, so Dask can rebuild whatever a lost
node held. Each of the nodes' threads is a seat for a run of neighbouring blocks, whose sums it adds itself.
"""

import uuid
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby, islice
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from crowdweave.cluster.heap import reusing_memory
from crowdweave.cluster.pickling import frames_of, pickled, value_of
from crowdweave.cluster.tree import Subtotal, folded
from crowdweave.cluster.weights import own_weight
from crowdweave.core.errors import CrowdweaveError
from crowdweave.engine.run import Run
from crowdweave.engine.shards import added

Future = Any
"""Of a `OpaqueValue`."""

_FAN_IN = 8
# A node holds all the blocks of one task at once, and can spill only the others.
_BLOCKS_A_TASK = 8


class OpaqueValue:
    """Keeps Dask from searching a value for futures or taking it apart, and tells it the weight."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        return own_weight(self, self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, frames_of(self.value)


def _unpacked(*frames: Any) -> OpaqueValue:
    return OpaqueValue(value_of(*frames))


def _call(inputs: list[Any], call: OpaqueValue) -> OpaqueValue:
    function, arguments = call.value
    values = [own.value if isinstance(own, OpaqueValue) else own for own in inputs]
    with reusing_memory():
        return OpaqueValue(function(values, *arguments))


def _name_of(function: Callable[..., Any], *arguments: Any) -> str:
    """That of the innermost function, by which Dask shows a task and learns how long such tasks take."""
    if function is _subtotals:
        return _name_of(arguments[0], *arguments[1])
    if arguments and callable(arguments[0]):
        return _name_of(*arguments)
    return str(getattr(function, "__name__", type(function).__name__)).strip("_")


def _on_first(inputs: list[Any], function: Callable[..., Any], *arguments: Any) -> Any:
    return function(inputs[0], *arguments)


def _subtotals(
    inputs: list[Any], function: Callable[..., Any], arguments: tuple[Any, ...], fold: Callable[..., Any]
) -> Any:
    """The inputs are the first block's number and each one's count of values, and then the values."""
    (first, *sizes), values = inputs[0], iter(inputs[1:])
    each = (function(list(islice(values, size)), *arguments) for size in sizes)
    return fold(Subtotal(block, block + 1, own) for block, own in enumerate(each, first))


def _joined(inputs: list[Any], fold: Callable[..., Any]) -> Any:
    return fold(chain.from_iterable(inputs))


def _itself(inputs: list[Any]) -> Any:
    return inputs[0]


class Cluster:
    """One job's use of a client."""

    def __init__(self, client: Any, run: Run) -> None:
        self.client, self.run = client, run
        self.positions: WeakKeyDictionary[Future, float] = WeakKeyDictionary()
        """Of every future that is held: how far along the blocks it lies, from 0 to 1."""

    def over(
        self, groups: Sequence[Sequence[Any]], function: Callable[..., Any], *arguments: Any
    ) -> list[Future]:
        """`function(values, *arguments)` for each group of futures. The arguments go once to each node."""
        from dask.base import annotate

        with warnings.catch_warnings():
            # Dask's advice for large arguments is to scatter them.
            warnings.filterwarnings("ignore", "Sending large graph")
            packed = np.frombuffer(pickled((function, arguments)), np.uint8)
            call = self.client.submit(_unpacked, packed, pure=False)
        stem = f"crowdweave-{_name_of(function, *arguments)}-{uuid.uuid4()}"
        keys, positions = [f"{stem}-{number}" for number in range(len(groups))], self._positions(groups)
        seats, nodes = self._seats(), defaultdict[str, list[str]](list)
        for key, position in zip(keys, positions if seats else (), strict=False):
            nodes[key].append(seats[int(position * len(seats))])
        with annotate(workers=nodes.__getitem__, allow_other_workers=True):
            futures: list[Future] = self.client.map(
                _call, list(map(list, groups)), call=call, key=keys, pure=False
            )
        self.positions.update(zip(futures, positions, strict=True))
        return futures

    def each(self, inputs: Sequence[Any], function: Callable[..., Any], *arguments: Any) -> list[Future]:
        """`function(value, *arguments)` for each future, parcel or number."""
        return self.over([[own] for own in inputs], _on_first, function, *arguments)

    def loaded(self, inputs: Sequence[Any], load: Callable[..., Any], *arguments: Any) -> list[Future]:
        """Like `each`, for values that may as well be loaded again as be held."""
        return self.each(inputs, load, *arguments)

    def summed(
        self,
        groups: Sequence[Sequence[Any]],
        function: Callable[..., Any],
        *arguments: Any,
        combine: Callable[[Any, Any], Any] = added,
    ) -> Any:
        """Combine what `over` would give, with one task for the blocks of each seat."""
        fold = partial(folded, n_blocks=len(groups), combine=combine)
        tasks = [
            [
                OpaqueValue([run[0], *(len(groups[at]) for at in run)]),
                *(own for at in run for own in groups[at]),
            ]
            for run in self._runs(groups)
        ]
        futures = self.over(tasks, _subtotals, function, arguments, fold)
        while len(futures) > _FAN_IN:
            futures = self.over(
                [futures[at : at + _FAN_IN] for at in range(0, len(futures), _FAN_IN)], _joined, fold
            )
        return _joined(self.values(futures), fold)[0].value

    def combined(self, futures: Sequence[Future], combine: Callable[[Any, Any], Any] = added) -> Any:
        return self.summed([[own] for own in futures], _itself, combine=combine)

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

    def _seats(self) -> list[str]:
        """Give each thread's node. It is asked anew each time, since nodes come and go."""
        return [node for node, n_threads in sorted(self.client.nthreads().items()) for _ in range(n_threads)]

    def _positions(self, groups: Sequence[Sequence[Any]]) -> list[float]:
        """A task lies with its first future. Those that have none are spread evenly."""
        known = ((self.positions[own] for own in group if own in self.positions) for group in groups)
        return [next(own, (number + 0.5) / len(groups)) for number, own in enumerate(known)]

    def _runs(self, groups: Sequence[Sequence[Any]]) -> Iterator[list[int]]:
        """Give the numbers of the groups that one task takes."""
        n_seats = len(self._seats()) or len(groups)
        seats = [int(position * n_seats) for position in self._positions(groups)]
        for _, numbers in groupby(range(len(groups)), seats.__getitem__):
            while run := list(islice(numbers, _BLOCKS_A_TASK)):
                yield run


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
        for future in list(cluster.positions):
            future.release()


def missing_extra() -> CrowdweaveError:
    return CrowdweaveError("A cluster needs Dask. Install it with: pip install 'crowdweave[dask]'")
