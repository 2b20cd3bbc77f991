"""`crowdweave agreement`."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import crowdweave as cw
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.model_options import _split, classes_option, declarations, kind_option
from crowdweave.cli.output import give_table, out_option, refuse_given
from crowdweave.cli.read_options import Command, reads_labels
from crowdweave.cli.terminal import say_receipt
from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.watching import step


def _or_counts(command: Command) -> Command:
    """With --counts, FILE holds no labels, so it must not be read as such."""

    @functools.wraps(command)
    def choosing(counts: bool, **options: Any) -> None:
        if not counts:
            return command(**options)
        refuse_given(
            options.keys() - {"file", "kind", "classes", "by_class", "out"}, "Counts hold no labels."
        )
        file, kind, classes = options["file"], options["kind"], options["classes"]
        if max(len(file), len(kind), len(classes)) > 1:
            raise CrowdweaveError("--counts takes one task: one file, and one --kind and --classes at most.")
        kind, classes = (kind[0] if kind else None), (_split(classes[0]) if classes else None)
        table = cw.agreement(counts=file[0], kind=kind, classes=classes, by_class=options["by_class"])
        return give_table("agreement", table, options["out"])

    return choosing


@click.command(cls=CommandWithHelp, examples=("labels.csv", "labels.csv --by-class"))
@click.option("--by-class", is_flag=True, help="Give the figures for each class against the rest.")
@click.option("--counts", is_flag=True, help="FILE has a row an item and a column a class, holding votes.")
@kind_option
@classes_option
@_or_counts
@reads_labels
@out_option
def agreement(
    labels: "cw.Labels", by_class: bool, kind: Sequence[str], classes: Sequence[str], out: Path | None
) -> None:
    """Measure how far the workers agree.

    It prints Krippendorff's alpha and other measures for each task of FILE, with 95% intervals.
    """
    from crowdweave.encoding.declarations import declare

    kinds, declared = declarations(kind, classes)
    labels = declare(labels, kinds, declared)
    say_receipt(labels.receipt)
    with step("Measuring agreement"):
        table = cw.agreement(labels, classes=declared, by_class=by_class)
    give_table("agreement", table, out)
