"""What a command is doing: a line that moves on a terminal, and a line now and then in a log.

A thread of its own keeps the time, so a step is shown even if it never reports.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from crowdweave.core.watching import Listener

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = 10.0
_TICK_SECONDS = 0.1


@dataclass(eq=False)
class _Step:
    name: str | None
    """None for one that goes by the stage which it last reported."""
    stage: str = ""
    done: int = 0
    total: int | None = None


class Status:
    """The steps under way, outermost first. Nothing is shown until the command has been silent a while."""

    def __init__(self) -> None:
        self._steps: list[_Step] = []
        self._lock, self._n_speaking = threading.Lock(), 0
        self._started = self._last_spoke = time.monotonic()
        self._bar: Progress | None = None

    @contextmanager
    def shown(self, write_line: Callable[[str], None]) -> Iterator[None]:
        """Keep the user informed throughout this block."""
        is_terminal, finished = sys.stderr is not None and sys.stderr.isatty(), threading.Event()

        def watch() -> None:
            with suppress(OSError):  # The command reports a stream that is full or closed.
                while not finished.wait(_TICK_SECONDS):
                    silence = 0 if self._n_speaking else time.monotonic() - self._last_spoke
                    if is_terminal and silence > _QUIET_SECONDS:
                        self._draw()
                    elif not is_terminal and silence > _SECONDS_BETWEEN_LINES:
                        write_line(self._line())

        self._started = self._last_spoke = time.monotonic()
        (watcher := threading.Thread(target=watch, daemon=True)).start()
        try:
            yield
        finally:
            with self.hidden():
                finished.set()
                watcher.join()

    @contextmanager
    def step(self, name: str | None = None) -> Iterator[Listener]:
        """Show this name during the block, or else the stages that are told to the listener."""
        self._steps.append(own := _Step(name))
        try:
            yield self._count
        finally:
            self._steps.remove(own)

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Clear the line, and leave the terminal to the block."""
        try:
            with self._lock:
                self._n_speaking += 1
                if bar := self._bar:
                    self._bar = None
                    bar.stop()
            yield
        finally:
            with self._lock:
                self._n_speaking, self._last_spoke = self._n_speaking - 1, time.monotonic()

    def _count(self, stage: str, done: int, total: int) -> None:
        for step in self._steps[-1:]:
            step.stage, step.done, step.total = stage, done, total

    def _now(self) -> tuple[str, _Step]:
        """Put the two innermost steps into words."""
        last = (steps := [_Step(None), *self._steps])[-1]
        if last.name is None and last.stage:
            return last.stage, last
        outer, *inner = [*dict.fromkeys(step.name for step in steps if step.name)][-2:] or ["Working"]
        return ": ".join([outer, *(name[0].lower() + name[1:] for name in inner)]), last

    def _line(self) -> str:
        words, step = self._now()
        count = f", {step.done:,} of at most {step.total:,}" if step.total else ""
        return f"{words}{count} ({time.monotonic() - self._started:,.0f} s so far)"

    def _draw(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

        with self._lock:
            if self._n_speaking:
                return
            if self._bar is None:
                columns = SpinnerColumn("line"), TextColumn("{task.description}", markup=False), BarColumn(20)
                self._bar = Progress(
                    *columns,
                    console=Console(stderr=True),
                    transient=True,
                    redirect_stdout=False,
                    auto_refresh=False,
                )
                self._bar.add_task(self._line(), total=None)
                self._bar.start()
            (task,), step = self._bar.tasks, self._now()[1]
            task.description, task.completed, task.total = self._line(), step.done, step.total
            self._bar.refresh()


STATUS = Status()
