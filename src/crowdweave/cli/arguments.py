"""Checks on a command line as it was typed, for every option of every command."""

import copy
import re

import click

from crowdweave.cli.completion import offer_paths
from crowdweave.core.errors import CrowdweaveError, listed

# A file's name may hold any bytes.
_PATHS = "FILE", "FOLDER"
_UNDECODED = re.compile("[\ud800-\udfff]")


class CheckedGroup(click.Group):
    """A group that checks its commands' options before click reads them."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and ctx.resilient_parsing:
            offer_paths(command)
        elif command is not None and not isinstance(command, click.Group):
            for option, values in _typed(command, click.Context(command, ctx, name), rest):
                _check(option, values)
        return name, command, rest


def _typed(
    command: click.Command, context: click.Context, args: list[str]
) -> list[tuple[click.Option, list[str]]]:
    """Give every value of each option. click itself keeps only the last."""
    options = [own for own in command.params if isinstance(own, click.Option) and not own.is_flag]
    twin = copy.copy(command)
    twin.params = [copy.copy(own) for own in command.params]
    for own in twin.params:
        own.multiple = True
    try:
        found = twin.make_parser(context).parse_args([*args])[0]
    except click.UsageError:
        return []  # click meets it again, and words it.
    return [(option, found[option.name]) for option in options if option.name in found]


def _check(option: click.Option, values: list[str]) -> None:
    flag = option.opts[-1]
    if not option.multiple and len(set(values)) > 1:
        raise CrowdweaveError(f"{flag} takes one value, and was given {listed(values)}. Keep one of them.")
    if option.metavar not in _PATHS and (garbled := [*filter(_UNDECODED.search, values)]):
        raise CrowdweaveError(
            f"{flag} was given {listed(garbled)}, with bytes that are not text. Set the terminal or save the "
            "script as UTF-8."
        )
    if option.metavar == "FILE" and "" in values:
        raise CrowdweaveError(f"{flag} was given an empty name. Give a path, or leave it out.")
