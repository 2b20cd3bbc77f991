"""A stand-in for a cluster that is gone. The client does the nodes' work, one block at a time."""

import pickle
import tempfile
import uuid
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from crowdweave.cluster.pickling import pickled
from crowdweave.cluster.remote import Cluster, Future, OpaqueValue
from crowdweave.engine.run import Run
from crowdweave.writers.drafts import explained

_MOST_BYTES_HELD = 1 << 16


class _Stored:
    """In place of a future."""

    def __init__(self, load: Callable[[], Any]) -> None:
        self.load = load


class OneAtATime(Cluster):
    """Whatever the nodes would hold waits in `folder`, which only this user may enter."""

    def __init__(self, folder: Path, run: Run) -> None:
        super().__init__(None, run)
        self.folder = folder

    def over(
        self, groups: Sequence[Sequence[Any]], function: Callable[..., Any], *arguments: Any
    ) -> list[Future]:
        return [self._stored(function(self.values(group), *arguments)) for group in groups]

    def loaded(self, inputs: Sequence[Any], load: Callable[..., Any], *arguments: Any) -> list[Future]:
        return [_Stored(partial(load, own, *arguments)) for own in self.values(inputs)]

    def values(self, futures: Sequence[Future]) -> list[Any]:
        return [
            own.load() if isinstance(own, _Stored) else own.value if isinstance(own, OpaqueValue) else own
            for own in futures
        ]

    def watched(self, stage: str, futures: list[Future]) -> list[Future]:
        return futures

    def _runs(self, groups: Sequence[Sequence[Any]]) -> Iterator[list[int]]:
        return ([number] for number in range(len(groups)))

    def _stored(self, value: Any) -> _Stored:
        if len(data := pickled(value)) <= _MOST_BYTES_HELD:
            return _Stored(partial(pickle.loads, data))
        path = self.folder / uuid.uuid4().hex
        with explained(self.folder):
            path.write_bytes(data)
        stored = _Stored(lambda: pickle.loads(path.read_bytes()))
        weakref.finalize(stored, path.unlink, missing_ok=True)
        return stored


@contextmanager
def alone(run: Run) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(prefix="crowdweave-") as folder:
        yield OneAtATime(Path(folder), run)
