"""What a value on a node weighs. Dask spills to disk by these weights, so shared arrays count only once."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from crowdweave.core.votes import Layout

# With the tables that a shard builds on first use, after Dask has weighed it.
_BYTES_A_LABEL = 32
_HEAVY = np.ndarray, Layout, list, tuple
_owners = WeakValueDictionary[int, object]()
"""By an array's id: the first of its holders that was weighed, for as long as that one lives."""


def own_weight(holder: object, value: Any) -> int:
    """Give the bytes of the arrays in `value` that no other living holder has been weighed with."""
    arrays = dict(arrays_in(value))
    return sum(size for key, size in arrays.items() if _owners.setdefault(key, holder) is holder)


def arrays_in(value: Any) -> Iterator[tuple[int, int]]:
    """Give each array's id and bytes."""
    if isinstance(value, np.ndarray):
        yield id(value), value.nbytes
    elif isinstance(value, Layout):
        if (worker := getattr(value, "worker", None)) is not None:
            yield id(worker), _BYTES_A_LABEL * len(worker)
    elif isinstance(value, list | tuple | dict):
        for own in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(own)
    else:
        yield from arrays_in(
            [own for own in getattr(value, "__dict__", {}).values() if isinstance(own, _HEAVY)]
        )
