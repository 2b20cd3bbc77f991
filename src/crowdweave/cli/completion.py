"""What the shell offers for a value when the user presses Tab. click does the rest."""

from collections.abc import Callable
from importlib import import_module

import click

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def names_in(module: str, attribute: str) -> Completer:
    """Offer the names in one of the library's lists, which is imported only then, so that help is quick."""

    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        names = getattr(import_module(f"crowdweave.{module}"), attribute)
        return [name for name in names if name.startswith(typed)]

    return complete


def offer_paths(command: click.Command) -> None:
    """Let the shell complete file names. These values are no `click.Path`, as they may be addresses too."""
    for own in command.params:
        if own.type is click.STRING and (
            isinstance(own, click.Argument) or own.metavar in ("FILE", "FOLDER")
        ):
            own.type = _PathOrAddress()


class _PathOrAddress(click.types.StringParamType):
    shell_complete = click.Path().shell_complete
