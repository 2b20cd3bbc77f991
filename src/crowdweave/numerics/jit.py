"""Compile a kernel with numba. Import this lazily: numba costs over a second a process.

numba's cache notices changes to a kernel's own file only. A kernel may also call the files in `_HELPERS`.
"""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Kernel = TypeVar("Kernel", bound=Callable[..., object])

_HELPERS = [Path(__file__).with_name(name) for name in ("lanes.py", "rows.py")]
_FIRST_RUN = "Compiling for this machine, which takes some seconds. Later runs skip this."
_EVERY_RUN = (
    "Compiling for this machine, which takes some seconds. No folder is writable to keep the result, so "
    "every run will. Name one in NUMBA_CACHE_DIR."
)


class _Notice(event.Listener):  # type: ignore[misc]
    """Says once why the program has paused. numba sends no event for a kernel that it finds in its cache."""

    message, is_said = _FIRST_RUN, False

    def on_start(self, compiling: Any) -> None:
        if not self.is_said and compiling.data["dispatcher"].py_func.__module__.startswith("crowdweave."):
            self.is_said = True
            logging.getLogger("crowdweave").warning(self.message)

    def on_end(self, compiling: Any) -> None:
        pass


_notice = _Notice()
event.register("numba:compile", _notice)


def jit(function: Kernel) -> Kernel:
    """Kernels release the GIL and stay serial: the engine's threads keep sums in a fixed order."""
    # numba unpickles an old release's cache before it sees that it is stale, and fails on a type that moved.
    changed = max(path.stat().st_mtime_ns for path in (Path(function.__code__.co_filename), *_HELPERS))
    function.__qualname__ += f"_{changed:x}"
    try:
        return cast(Kernel, numba.njit(function, nogil=True, cache=True, error_model="numpy"))
    except RuntimeError:
        _notice.message = _EVERY_RUN
        return cast(Kernel, numba.njit(function, nogil=True, error_model="numpy"))


def inline(function: Kernel) -> Kernel:
    """A helper for a kernel's inner loop. It keeps no count of its arrays' users, so it may make none."""
    return cast(Kernel, numba.njit(function, forceinline=True, _nrt=False, error_model="numpy"))
