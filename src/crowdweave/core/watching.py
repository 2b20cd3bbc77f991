"""Who is told how the work is going. A long step or a transfer may lie far from any argument."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]
Display = Callable[[], AbstractContextManager[Listener]]
"""Opens a progress bar, or the like, for one transfer."""
Announce = Callable[[str], AbstractContextManager[object]]
"""Shows a step's name for as long as it lasts."""

_display: ContextVar[Display] = ContextVar("display", default=lambda: nullcontext(lambda *_: None))
_announce: ContextVar[Announce] = ContextVar("announce", default=nullcontext)


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    """Show the transfers within this block on that display."""
    earlier = _display.set(display)
    try:
        yield
    finally:
        _display.reset(earlier)


@contextmanager
def announced_by(announce: Announce) -> Iterator[None]:
    """Have the steps within this block announced."""
    earlier = _announce.set(announce)
    try:
        yield
    finally:
        _announce.reset(earlier)


@contextmanager
def step(name: str) -> Iterator[None]:
    """Name a block, or a function as its decorator, that may take long. Use a newcomer's words."""
    with _announce.get()(name):
        yield


def told_to(listener: Listener | None) -> AbstractContextManager[None]:
    """Report the transfers within this block to a caller's `progress`, if there is one."""
    return nullcontext() if listener is None else shown_on(lambda: nullcontext(listener))


def watched() -> AbstractContextManager[Listener]:
    """Open the display for one transfer."""
    return _display.get()()
