"""The reference: the public names for mkdocstrings to describe, and each command's own help."""

from collections.abc import Iterator

import click

import crowdweave as cw
from crowdweave.cli.main import main

_WIDTH = 96
_GROUPS = {
    "Functions": lambda own: not isinstance(own, type),
    "Results and files": lambda own: own.__module__.startswith(("crowdweave.api", "crowdweave.core.labels")),
    "Classifiers": lambda own: own.__module__.startswith("crowdweave.learn"),
    "Model settings": lambda own: own.__module__.startswith("crowdweave.models"),
    "Errors": lambda own: issubclass(own, Exception),
}
# Only these members are public. Those of a model's settings are not.
_MEMBERS = {"Labels": "[receipt]"}


def functions() -> str:
    groups: dict[str, list[str]] = {title: [] for title in _GROUPS}
    for name in cw.__all__:
        groups[next(title for title, fits in _GROUPS.items() if fits(getattr(cw, name)))].append(name)
    return "\n\n".join(
        part
        for title, names in groups.items()
        for part in (f"## {title}", *(_entry(name, title) for name in names))
    )


def _entry(name: str, group: str) -> str:
    options = {"members": _MEMBERS.get(name, "false" if group in ("Model settings", "Errors") else "null")}
    if group in ("Model settings", "Classifiers") or name == "History":
        options["merge_init_into_class"] = "true"
    if group == "Classifiers":
        options["inherited_members"] = "true"
    return f"::: crowdweave.{name}\n    options:" + "".join(f"\n      {k}: {v}" for k, v in options.items())


def commands() -> str:
    return "\n\n".join(_helps(_context(main, "crowdweave", None), depth=1))


def _context(command: click.Command, name: str, parent: click.Context | None) -> click.Context:
    return click.Context(command, parent, name, terminal_width=_WIDTH, **command.context_settings)


def _helps(context: click.Context, depth: int) -> Iterator[str]:
    yield f"{'#' * max(depth, 2)} {context.command_path}\n\n```text\n{context.get_help()}\n```"
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            yield from _helps(_context(group.get_command(context, name), name, context), depth + 1)
