"""Let a node reuse the memory that it frees, for as long as a job's tasks keep coming.

Dask starts its workers with `MALLOC_TRIM_THRESHOLD_=65536`, under which glibc hands every freed array back to
the system. Each pass over a block then spends about as long on page faults as on its sums.
"""

import ctypes
import os
import platform
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
_DASKS = {_TRIM_THRESHOLD: 2**16, _MMAP_THRESHOLD: 2**17}
# What glibc comes to by itself in any other process.
_USUAL = {_TRIM_THRESHOLD: 2**26, _MMAP_THRESHOLD: 2**25}
_IDLE_SECONDS = 5


class _Heap:
    """One thread waits for the node to fall idle, and outlives the tasks.

    On Python 3.11, a thread that starts or ends while Dask's profiler runs can freeze the process.
    """

    def __init__(self) -> None:
        self.changed, self.n_tasks, self.is_watched = threading.Condition(), 0, False

    def enter(self) -> None:
        with self.changed:
            if not self.is_watched:
                self.is_watched = True
                threading.Thread(target=self._watch, daemon=True).start()
            self.n_tasks += 1
            _set(_USUAL)

    def leave(self) -> None:
        with self.changed:
            self.n_tasks -= 1
            self.changed.notify()

    def _watch(self) -> None:
        with self.changed:
            while True:
                if not self.changed.wait(_IDLE_SECONDS) and not self.n_tasks:
                    _set(_DASKS)
                    self.changed.wait()


_heap = _Heap()


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Any setting other than Dask's is the user's own, and stays."""
    if not _is_dasks():
        yield
        return
    _heap.enter()
    try:
        yield
    finally:
        _heap.leave()


@cache
def _is_dasks() -> bool:
    trim, mmap = map(os.environ.get, ["MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"])
    return trim == str(_DASKS[_TRIM_THRESHOLD]) and mmap is None and platform.libc_ver()[0] == "glibc"


def _set(settings: dict[int, int]) -> None:
    for setting in settings.items():
        _libc().mallopt(*setting)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)
