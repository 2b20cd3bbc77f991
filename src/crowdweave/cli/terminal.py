"""Messages and progress, on standard error."""

import io
import re
import sys
from contextlib import AbstractContextManager
from typing import TextIO

import click

from crowdweave.cli.status import STATUS
from crowdweave.core.watching import Listener

ARGUMENTS = "crowdweave.arguments"
"""The key under which click's context keeps the command as it was typed."""
# Users' text must not steer the terminal.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WARNED = "crowdweave.warned"


def plain(text: str) -> str:
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def buffered(stream: TextIO) -> TextIO:
    """Give a stream that writes all that it is given, or fails. Under `python -u` one may do neither."""
    if not isinstance(getattr(stream, "buffer", None), io.FileIO):
        return stream
    whole = io.BufferedWriter(io.FileIO(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(whole, stream.encoding, stream.errors, line_buffering=True)


def drop_unwritten() -> None:
    """Give up on a stream that cannot be written, or Python would try it again as it exits."""
    for name in "stdout", "stderr":
        try:
            getattr(sys, name).flush()
        except (OSError, AttributeError):
            setattr(sys, name, io.StringIO())


def say_warning(message: object) -> None:
    if context := click.get_current_context(silent=True):
        context.meta.setdefault(_WARNED, set()).add(str(message))
    say(f"Warning: {message}", "yellow")


def say_receipt(receipt: object) -> None:
    """Print a receipt, less the notes that have just been given as warnings."""
    warned = click.get_current_context().meta.get(_WARNED, ())
    say("\n".join(line for line in str(receipt).split("\n") if line not in warned))


def say(message: object, colour: str | None = None) -> None:
    with STATUS.hidden():
        click.secho(plain(str(message)), fg=colour, err=True)


def progress_bar() -> AbstractContextManager[Listener]:
    """Give a listener, whose stages are shown while the block lasts."""
    return STATUS.step()
