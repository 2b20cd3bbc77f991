"""`crowdweave simulate`."""

from pathlib import Path
from typing import Any

import click

import crowdweave as cw
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.output import give_table, out_option
from crowdweave.cli.terminal import say
from crowdweave.core.errors import counted


@click.command(
    context_settings={"show_default": True},
    cls=CommandWithHelp,
    examples=("--items 1000 --classes 3 > labels.csv",),
)
@click.option("--items", default=500, help="Items in each task.")
@click.option("--workers", default=30, help="Workers in the crowd.")
@click.option("--labels-per-item", default=5, help="Workers who label each item.")
@click.option("--classes", default=2, help="Classes in each task.")
@click.option("--tasks", default=1, help="Tasks, all done by the same crowd.")
@click.option("--relatedness", default=0.8, help="How abilities correlate with the first task's, -1 to 1.")
@click.option("--spammers", default=0.1, help="The share of workers who click at random.")
@click.option("--seed", default=0, help="Another seed gives other labels.")
@click.option("--kind", metavar="KIND", help="pair, spans, boxes or text, in place of classes.")
@click.option("--candidates", default=10, help="Candidates that are compared, with --kind pair.")
@out_option
def simulate(out: Path | None, **settings: Any) -> None:
    """Make simulated labels to practise on.

    With -o it also writes the true answers and the workers' true abilities.
    """
    crowd = cw.simulate(**settings)
    say(f"Simulated {counted(len(crowd.labels), 'label')}.")
    give_table("labels", crowd.labels, out, crowd._asdict())
