"""Where a command's tables go, and in what format."""

import functools
import io
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

from crowdweave.cli.status import STATUS
from crowdweave.cli.terminal import drop_unwritten, plain, say
from crowdweave.core.address import is_address
from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.watching import step

if TYPE_CHECKING:
    import polars as pl

    from crowdweave.writers.files import Content

Function = TypeVar("Function", bound=Callable[..., Any])
INPUTS = "crowdweave.inputs"
"""The key, in the click context's `meta`, of the files and folders that the command reads."""


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    context.meta[f"crowdweave.{option.name}"] = value


def _remembered(key: str, default: Any) -> Any:
    context = click.get_current_context(silent=True)
    return context.meta.get(key, default) if context else default


def _folder(context: click.Context, option: click.Parameter, value: Path | None) -> Path | None:
    if str(value) == "-":
        raise click.BadParameter("It takes a folder. Leave it out to print the main table.")
    if value is not None and value.parts[:1] in (("http:",), ("https:",)):
        raise click.BadParameter("It takes a folder. To send to a Label Studio project, use --send.")
    return value


_OPTIONS = [
    click.option(
        "-o",
        "--out",
        metavar="FOLDER",
        type=click.Path(file_okay=False, path_type=Path),
        callback=_folder,
        help="Write the results into this folder, in place of printing the main table.",
    ),
    click.option(
        "--to",
        type=click.Choice(["csv", "parquet", "jsonl"]),
        default="csv",
        show_default=True,
        expose_value=False,
        callback=_remember,
        help="The format of the tables written.",
    ),
    click.option(
        "--raw",
        is_flag=True,
        expose_value=False,
        callback=_remember,
        help="In CSV, leave text that a spreadsheet would run as a formula as it is.",
    ),
]


def out_option(command: Function) -> Function:
    """Hand a command `out`. The other options reach `print_table` and `write_tables` by themselves."""
    return with_options(command, _OPTIONS)


likeliest_option = click.option(
    "--likeliest",
    is_flag=True,
    help="In the file of probabilities, keep only each item's 10 likeliest classes, and any with 5% or more.",
)


def flags_given(names: Iterable[str]) -> list[str]:
    """Those of these options that the user typed."""
    context = click.get_current_context()
    given = [name for name in names if context.get_parameter_source(name) == ParameterSource.COMMANDLINE]
    return [option.opts[-1] for option in context.command.params if option.name in given]


def refuse_given(names: Iterable[str], reason: str) -> None:
    """Stop if the user gave any of these options, which would have no effect."""
    if flags := flags_given(names):
        raise CrowdweaveError(f"{reason} Leave out {', '.join(flags)}.")


@step("Writing the table")
def print_table(table: "pl.DataFrame") -> None:
    from crowdweave.writers.files import write_table

    if sys.stdout is None:
        raise CrowdweaveError("Standard output is closed. Give a folder with -o.")
    format, on_screen = _remembered("crowdweave.to", "csv"), sys.stdout.isatty()
    if format == "parquet" and on_screen:
        raise CrowdweaveError("Parquet is not for a terminal. Give a folder with -o, or redirect the output.")
    write_table(table, buffer := io.BytesIO(), format, _remembered("crowdweave.raw", False))
    data = plain(buffer.getvalue().decode()).encode() if on_screen else buffer.getbuffer()
    try:
        with STATUS.hidden():  # Whoever reads a pipe may share the terminal.
            sys.stdout.buffer.write(data)
            sys.stdout.flush()
    except BrokenPipeError:
        raise  # The reader has had enough, and click leaves quietly.
    except OSError as error:
        drop_unwritten()
        raise CrowdweaveError(
            f"Cannot write to standard output: {error.strerror or error}. Send it elsewhere, or use -o."
        ) from None


@step("Writing the files")
def write_tables(tables: Mapping[str, "Content"], folder: Path) -> None:
    """A table's name gets the format's suffix. Text or bytes, such as a report, go under their own name."""
    from crowdweave.writers.drafts import explained
    from crowdweave.writers.files import stale_warning, write_folder

    format = _remembered("crowdweave.to", "csv")
    files = {
        name if isinstance(content, str | bytes) else f"{name}.{format}": content
        for name, content in tables.items()
    }
    inputs = [Path(path) for path in _remembered(INPUTS, ()) if not is_address(path) and Path(path).exists()]
    for target in (folder / name for name in files):
        with explained(folder):
            places = (target, *target.resolve().parents) if target.exists() else ()
        if any(place.samefile(path) for place in places for path in inputs):
            raise CrowdweaveError(
                f"The output would overwrite its own input, {target}. Give another folder with -o."
            )
    stale = write_folder(files, folder, format, _remembered("crowdweave.raw", False))
    say(f"Wrote {', '.join(files)} to {folder}")
    if _is_guarded(files.get("dataset.csv")):
        say(
            "Warning: In dataset.csv, text that starts with =, +, - or @ has an apostrophe before it, so "
            "that a spreadsheet does not run it. To train on the text as it was, say --raw, or --to parquet.",
            "yellow",
        )
    if stale:
        say(f"Warning: {stale_warning(stale, folder)}", "yellow")


def _is_guarded(table: object) -> bool:
    import polars as pl

    from crowdweave.core.formulas import has_formulas

    return (
        isinstance(table, pl.DataFrame) and not _remembered("crowdweave.raw", False) and has_formulas(table)
    )


def give_table(
    name: str, table: "pl.DataFrame", folder: Path | None, more: Mapping[str, "Content"] = {}
) -> None:
    """Print the table, or write it and any `more` files into the folder."""
    if folder is None:
        print_table(table)
    else:
        write_tables({name: table, **more}, folder)


def with_options(command: Function, options: Iterable[Callable[[Any], Any]]) -> Function:
    return functools.reduce(lambda decorated, option: option(decorated), reversed([*options]), command)
