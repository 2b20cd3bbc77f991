"""`crowdweave rate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import crowdweave as cw
from crowdweave.cli.cluster import may_use_cluster
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.model_options import fits_model
from crowdweave.cli.output import give_table, out_option, refuse_given
from crowdweave.core.watching import step

if TYPE_CHECKING:
    from crowdweave.pipeline.scores import Drawn

drawn_option = click.option(
    "--drawn",
    type=click.Choice(["random", "by-class", "by-answer", "hand-picked"]),
    help="How the gold's items were chosen.",
)
mean_option = click.option(
    "--mean", is_flag=True, help="For classes that are numbers, such as 1 to 5, take the mean score."
)


@click.command(
    cls=CommandWithHelp,
    examples=(
        "verdicts.csv --gold checked.csv --drawn random",
        "verdicts.csv --gold checked.csv --drawn random --by system",
    ),
)
@drawn_option
@click.option("--by", metavar="INPUT", help="Give rows for each value of this column, such as system.")
@click.option("--pair", metavar="INPUT", help="Count items that share this column, such as prompt, as one.")
@mean_option
@may_use_cluster
@fits_model
@out_option
def rate(
    result: "cw.Result", drawn: "Drawn | None", by: str | None, pair: str | None, mean: bool, out: Path | None
) -> None:
    """Estimate a true share, such as a pass rate.

    Counting the labels of FILE gives a biased share if the workers lean toward a class. This corrects it with
    some known answers (--gold), and gives an interval. Say with --drawn how you chose those items.
    """
    refuse_given(["features", "settled"], "Shares come from the labels and the gold alone.")
    with step("Estimating the true rates"):
        table = cw.rate(result, drawn=drawn, by=by, pair=pair, mean=mean)
    give_table("rates", table, out)
