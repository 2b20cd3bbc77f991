"""`crowdweave convert`."""

from collections.abc import Sequence
from pathlib import Path

import click

import crowdweave as cw
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.model_options import declarations, kind_option
from crowdweave.cli.output import give_table, out_option
from crowdweave.cli.read_options import reads_labels
from crowdweave.cli.terminal import say_receipt


@click.command(cls=CommandWithHelp, examples=("export.json > labels.csv",))
@reads_labels
@kind_option
@out_option
def convert(labels: "cw.Labels", kind: Sequence[str], out: Path | None) -> None:
    """Turn an export into a plain table of labels.

    It prints the labels of FILE with the columns task, item, worker and label, which shows how the other
    commands will read them. Spans and boxes get a row each, with their coordinates and the text or the
    image's size. Comparisons get their two candidates.
    """
    from crowdweave.encoding.declarations import declare
    from crowdweave.writers.long import converted

    labels = declare(labels, *declarations(kind, ())) if kind else labels
    say_receipt(labels.receipt)
    give_table("labels", converted(labels), out)
