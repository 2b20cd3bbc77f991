"""How a command's help is laid out: its own options first, and then those that many commands share."""

from typing import Any

import click

_SECTIONS = {
    "Options for finding the answers": (
        "--gold --settled --kind --classes --history --remember --features --model --set --seed"
    ),
    "Options for the files written": "--out --to --raw --likeliest --export --send",
    "Options for reading FILE, if it is not recognised by itself": (
        "--item --worker --label --task --text --time --seconds --gold-column --format --separator "
        "--encoding --decimal --sheet --include"
    ),
    "Options for changing the labels as they are read": (
        "--map --abstain --silence --repeats --keep-spellings --only-worker --without-worker"
    ),
    "Options for a cluster": "--scheduler --scratch",
}
# With fewer options than this, one list is easier to read.
_MANY = 16


class CommandWithHelp(click.Command):
    """A command whose help has examples, and its options in sections."""

    def __init__(self, *arguments: Any, examples: tuple[str, ...] = (), **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.examples = examples

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for example in self.examples:
                formatter.write(f"  {ctx.command_path} {example}".rstrip() + "\n")
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Options", *_SECTIONS)}
        options = [own for own in self.get_params(ctx) if isinstance(own, click.Option)]
        for option in options:
            if record := option.get_help_record(ctx):
                sections[_section_of(option) if len(options) >= _MANY else "Options"].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def _section_of(option: click.Option) -> str:
    return next((title for title, flags in _SECTIONS.items() if option.opts[-1] in flags.split()), "Options")
