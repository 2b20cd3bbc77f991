"""`crowdweave panels`."""

from collections.abc import Sequence
from pathlib import Path

import click

import crowdweave as cw
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.model_options import classes_option, declarations, gold_option, kind_option
from crowdweave.cli.output import give_table, out_option
from crowdweave.cli.price_option import price_option, prices_given
from crowdweave.cli.read_options import reads_labels
from crowdweave.cli.terminal import say, say_receipt


@click.command(cls=CommandWithHelp, examples=("verdicts.csv --gold checked.csv --price prices.csv",))
@gold_option
@price_option
@kind_option
@classes_option
@click.option("--seed", default=0, show_default=True, help="Seeds the folds, and who wins a tied vote.")
@reads_labels
@out_option
def panels(
    labels: "cw.Labels",
    gold: str | None,
    price: Sequence[str],
    kind: Sequence[str],
    classes: Sequence[str],
    seed: int,
    out: Path | None,
) -> None:
    """Find the cheapest set of judges for each accuracy.

    A panel is some of the workers of FILE, such as model judges. Its accuracy is measured on known answers
    (--gold) that had no part in choosing it. Without --price, each label costs 1.
    """
    from crowdweave.api.panels import checked
    from crowdweave.core.prices import Prices
    from crowdweave.pipeline.panels import panels_of

    with checked(labels, gold, *declarations(kind, classes), seed) as (labels, blocks):
        say_receipt(labels.receipt)
        table, summary = panels_of(labels, blocks, prices_given(price) or Prices(usual=1), seed)
    say(summary)
    give_table("panels", table, out)
