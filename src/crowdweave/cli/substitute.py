"""`crowdweave substitute`."""

from collections.abc import Sequence
from pathlib import Path

import click

import crowdweave as cw
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.model_options import classes_option, declarations, kind_option
from crowdweave.cli.output import give_table, out_option
from crowdweave.cli.read_options import reads_labels
from crowdweave.cli.terminal import say, say_receipt
from crowdweave.core.watching import step


@click.command(cls=CommandWithHelp, examples=("labels.csv --judge model-a",))
@click.option("--judge", metavar="ID", multiple=True, help="A worker to test. All the others are the humans.")
@click.option(
    "--epsilon",
    default=0.1,
    show_default=True,
    help="The judge's margin: 0.1 against crowd workers, 0.15 against trained ones, 0.2 against experts.",
)
@kind_option
@classes_option
@reads_labels
@out_option
def substitute(
    labels: "cw.Labels",
    judge: Sequence[str],
    epsilon: float,
    kind: Sequence[str],
    classes: Sequence[str],
    out: Path | None,
) -> None:
    """Test whether a model judge can stand in for people.

    FILE holds both the judge's labels and several people's, on the same items.
    """
    from crowdweave.api.substitute import substitute
    from crowdweave.encoding.declarations import declare

    kinds, declared = declarations(kind, classes)
    labels = declare(labels, kinds, declared)
    say_receipt(labels.receipt)
    with step("Holding the judges against the humans"):
        table = substitute(labels, judge, epsilon=epsilon, classes=declared)
    for task, worker, evidence in table[["task", "worker", "evidence"]].iter_rows():
        say(f"{worker!r} in task {task!r}: {evidence}")
    give_table("substitute", table, out)
