"""The options that every command which reads labels shares."""

import functools
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import click

from crowdweave.cli.completion import names_in
from crowdweave.cli.output import INPUTS, with_options
from crowdweave.cli.terminal import ARGUMENTS
from crowdweave.core.errors import CrowdweaveError

Command = Callable[..., None]


def _option(
    name: str, metavar: str | None, help: str, flag: str = "", **settings: Any
) -> tuple[str, Callable[[Command], Command]]:
    return name, click.option(
        flag or f"--{name.replace('_', '-')}", name, metavar=metavar, help=help, **settings
    )


_OPTIONS = dict(
    [
        _option(
            "item",
            "COLUMN",
            "The column or input field that names the item. Repeat it if several do so together. {n} pairs "
            "numbered columns.",
            multiple=True,
        ),
        _option(
            "worker",
            "COLUMN",
            "The column that names the worker. If each worker has their own file, sheet or row, say "
            "{file}, {sheet} or {row}.",
        ),
        _option(
            "label",
            "COLUMN",
            "The column of labels, or a question of an export. If you name several, each is a task.",
            multiple=True,
        ),
        _option(
            "task",
            "COLUMN",
            "The column that names the task. If each task has its own file or sheet, say {file} or {sheet}.",
        ),
        _option("time", "COLUMN", "The column that says when each label was given."),
        _option("seconds", "COLUMN", "The column that says how long each label took."),
        _option("text", "COLUMN", "The column with the item's own text."),
        _option("gold_column", "[TASK=]COLUMN", "A column of known answers.", multiple=True),
        _option(
            "format",
            "NAME",
            "long, wide, mace, snorkel, mturk, label-studio, brat, coco, ... Recognised if left out.",
            shell_complete=names_in("readers.sources", "FORMATS"),
        ),
        _option("separator", "MARK", "The mark between cells, such as ';' or tab."),
        _option("encoding", "NAME", "The text's encoding, such as cp1252."),
        _option("decimal", "MARK", "The decimal mark, '.' or ','."),
        _option("sheet", "NAME", "The sheet of a workbook."),
        _option(
            "include",
            None,
            "Also read an export's rejected work, its predictions as workers, unticked boxes as no tags, "
            "imported annotations as gold, or the box beside each of COCO's polygons and masks.",
            type=click.Choice(["rejected", "predictions", "unticked", "imported-gold", "bbox"]),
            multiple=True,
        ),
        _option(
            "repeats",
            None,
            "Which to keep if a worker labelled an item twice.  [default: last; first for Zooniverse]",
            type=click.Choice(["last", "first", "all"]),
        ),
        _option("abstain", "LABEL", 'A label that means "I don\'t know".', multiple=True),
        _option("silence", "LABEL", "The label to assume wherever a worker left an item alone."),
        _option(
            "map",
            "OLD=NEW",
            "Read one label as another, in the gold too. =NEW reads blanks as NEW.",
            multiple=True,
        ),
        _option(
            "keep_spellings", None, "Keep apart labels that differ only in case or spaces.", is_flag=True
        ),
        _option("only_workers", "ID", "Keep only the workers so named.", "--only-worker", multiple=True),
        _option("without_workers", "ID", "Leave out this worker.", "--without-worker", multiple=True),
    ]
)


def reads_labels(command: Command) -> Command:
    """Give a command FILE and the options for reading it, and hand it `labels`: on a cluster, a `Folder`."""

    @functools.wraps(command)
    def reading(file: Sequence[str], **options: Any) -> None:
        from crowdweave.api.read import labels_of, rules_before
        from crowdweave.readers.readings import UnclearTableError

        own = {name: options.pop(name) for name in _OPTIONS}
        own["map"], own["only_workers"] = _mapping(own["map"]), own["only_workers"] or None
        others = filter(None, map(options.get, ("gold", "settled", "features")))
        click.get_current_context().meta[INPUTS] = [*file, *others]
        try:
            if "client" not in options:
                return command(labels=labels_of(file, _kinds(options), **own), **options)
            from crowdweave.cluster.folder import folder_of

            return command(labels=folder_of(file, *rules_before(_kinds(options), **own)), **options)
        except UnclearTableError as error:
            commands = [_command_with(reading.flags, own) for reading in error.readings]
            raise CrowdweaveError(error.with_fixes(commands)) from None

    return with_options(reading, [click.argument("file", nargs=-1, required=True), *_OPTIONS.values()])


def _kinds(options: Mapping[str, Any]) -> dict[str | None, str]:
    """Read any `--kind [TASK=]KIND`, before the tasks are known."""
    return {task or None: kind for task, _, kind in (own.rpartition("=") for own in options.get("kind", ()))}


def _command_with(flags: Mapping[str, Any], given: Mapping[str, Any]) -> str:
    """Write the user's own command, with those of the flags that it lacks."""
    from crowdweave.readers.readings import as_flags, values_of

    new = {
        name: [v for v in values_of(own) if v not in values_of(given[name])] for name, own in flags.items()
    }
    return f"crowdweave {shlex.join(click.get_current_context().meta[ARGUMENTS])} {as_flags(new)}"


def _mapping(pairs: Sequence[str]) -> dict[str, str]:
    """The last `=` parts the two, so that the old label may hold one."""
    mapping: dict[str, str] = {}
    for pair in pairs:
        old, mark, new = pair.rpartition("=")
        if not (mark and (old or new)) or mapping.setdefault(old, new) != new:
            raise CrowdweaveError(
                f"--map takes OLD=NEW, such as PASS=yes, once for each old label, not {pair!r}."
            )
    return mapping
