"""How a value travels between the client and the nodes."""

import io
import pickle
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

_LARGE_BYTES = 2**16


def pickled(value: Any, keeps: Callable[[pickle.PickleBuffer], object] | None = None) -> bytes:
    """With closures too: Dask waits for ever on a value that it cannot send."""
    # Under protocol 4, an array comes back on memory that its views may not write to.
    _pickler()(data := io.BytesIO(), 5, keeps).dump(value)
    return data.getvalue()


def frames_of(value: Any) -> tuple[Any, ...]:
    """Give a pickle and its large arrays' memory as plain arrays, which Dask sends without a copy."""
    large: list[memoryview] = []

    def keeps(buffer: pickle.PickleBuffer) -> bool:
        if not (is_small := buffer.raw().nbytes < _LARGE_BYTES):
            large.append(buffer.raw())
        return is_small

    data = pickled(value, keeps)
    return np.frombuffer(data, np.uint8), *(np.frombuffer(own, np.uint8) for own in large)


def value_of(data: Any, *large: Any) -> Any:
    """Undo `frames_of`. The arrays are copied, since they may arrive read-only or unaligned."""
    return pickle.loads(data, buffers=(own.copy() for own in large))


@cache
def _pickler() -> Any:
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> Any:
            # numpy's own way makes a copy of the type, with which `np.add.at` takes 20 times as long.
            if isinstance(value, np.dtype) and value.kind in "biuf":
                return np.dtype, (value.str,)
            return super().reducer_override(value)

    return Pickler
