"""`crowdweave compare`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import crowdweave as cw
from crowdweave.cli.cluster import may_use_cluster
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.model_options import fits_model
from crowdweave.cli.output import give_table, out_option, refuse_given
from crowdweave.cli.rate import drawn_option, mean_option
from crowdweave.cli.terminal import say

if TYPE_CHECKING:
    from crowdweave.pipeline.scores import Drawn


@click.command(
    cls=CommandWithHelp,
    examples=("verdicts.csv --gold checked.csv --drawn random --by system --pair prompt",),
)
@click.option("--by", metavar="INPUT", required=True, help="The column that names the system.")
@click.option(
    "--pair",
    metavar="INPUT",
    help="The column, such as prompt, that says which of the systems' items belong together.",
)
@drawn_option
@mean_option
@may_use_cluster
@fits_model
@out_option
def compare(
    result: "cw.Result", by: str, pair: str | None, drawn: "Drawn | None", mean: bool, out: Path | None
) -> None:
    """Say which of several systems is better.

    FILE holds judges' labels on the systems' outputs, with a column that names the system. It prints the
    difference between every two systems with an interval, corrected with some known answers (--gold).
    """
    from crowdweave.api.rate import study_of
    from crowdweave.pipeline.comparisons import comparisons_of

    refuse_given(["features", "settled"], "Differences come from the labels and the gold alone.")
    with study_of(result, None, drawn, mean) as study:
        table, summary = comparisons_of(study, by, pair)
    say(summary)
    give_table("differences", table, out)
