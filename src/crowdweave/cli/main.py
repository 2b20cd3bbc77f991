"""The `crowdweave` command. Commands import the library only when they run, so that help is quick."""

import os
import sys
import threading
import warnings
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from crowdweave.cli.arguments import CheckedGroup
from crowdweave.cli.status import STATUS
from crowdweave.cli.terminal import ARGUMENTS, buffered, drop_unwritten, progress_bar, say, say_warning
from crowdweave.core.errors import CrowdweaveError, CrowdweaveWarning
from crowdweave.core.memory import ON_A_CLUSTER
from crowdweave.core.watching import announced_by, shown_on

BAD_INPUT, INTERRUPTED = 2, 130
# Each lives in the file of its name.
_COMMANDS = (
    "demo",
    "aggregate",
    "convert",
    "train",
    "predict",
    "plan",
    "review",
    "audit",
    "agreement",
    "rate",
    "compare",
    "rank",
    "panels",
    "substitute",
    "history",
    "simulate",
)


class _Commands(CheckedGroup):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return (
            getattr(import_module(f"crowdweave.cli.{cmd_name}"), cmd_name) if cmd_name in _COMMANDS else None
        )

    def main(self, *arguments: Any, **settings: Any) -> Any:
        sys.stdout, sys.stderr = buffered(sys.stdout), buffered(sys.stderr)
        try:
            return super().main(*arguments, **settings)
        except OSError as error:
            place = f" ({error.filename})" if error.filename else ""
            with suppress(OSError):
                say(f"Error: {error.strerror or error}{place}. Check the paths and the disk's room.", "red")
            drop_unwritten()
            sys.exit(BAD_INPUT)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[ARGUMENTS] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings(), shown_on(progress_bar), announced_by(STATUS.step):
            warnings.simplefilter("always", CrowdweaveWarning)
            warnings.showwarning = lambda message, *_, **__: say_warning(message)
            try:
                with STATUS.shown(say):
                    return super().invoke(ctx)
            except CrowdweaveError as error:
                say(f"Error: {error}", "red")
                ctx.exit(BAD_INPUT)
            except MemoryError:
                say(f"Error: Memory ran out. You could take fewer items at a time; or {ON_A_CLUSTER}.", "red")
                ctx.exit(BAD_INPUT)
            except KeyboardInterrupt:
                say("\nInterrupted.")
                # Every draft is removed by now, and Python would wait for a kernel or a compilation to end.
                if sum(not thread.daemon for thread in threading.enumerate()) > 1:
                    os._exit(INTERRUPTED)
                ctx.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="crowdweave")
def main() -> None:
    """Find the best answers in noisy labels from crowds, teams and model judges.

    A worker, who is a person or a model, gives a label to an item. A task is one question about the items.
    Gold is a true answer that you know already.

    New here? Run `crowdweave demo -o demo`, and then `crowdweave aggregate --help`.

    Tables go to standard output as CSV, or into the folder given with -o. Everything else goes to standard
    error.
    """
