"""`crowdweave plan`."""

from collections.abc import Sequence
from pathlib import Path

import click

import crowdweave as cw
from crowdweave.cli.cluster import may_use_cluster
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.model_options import fits_model
from crowdweave.cli.output import give_table, out_option, refuse_given
from crowdweave.cli.price_option import price_option, prices_given
from crowdweave.cli.send_option import send_option, send_to
from crowdweave.cli.terminal import say


@click.command(
    cls=CommandWithHelp, examples=("labels.csv --budget 500 -o next", "labels.csv --expert --budget 100")
)
@may_use_cluster
@click.option("--budget", type=int, metavar="N", help="The most labels to buy.")
@click.option(
    "--target-error", type=float, metavar="SHARE", help="Buy only enough to reach this expected error rate."
)
@click.option("--max-labels", type=int, metavar="N", help="The most labels that an item may end with.")
@click.option("--expert", is_flag=True, help="Make a queue for a reviewer whose answers settle their items.")
@click.option("--disputed", is_flag=True, help="Choose only among the items whose labels differ.")
@click.option("--order", is_flag=True, help="For comparisons: choose pairs that settle the leaderboard.")
@click.option(
    "--top", type=int, metavar="N", help="For comparisons: choose pairs that settle the first N places."
)
@price_option
@fits_model
@send_option("these items, as new tasks,")
@out_option
def plan(
    result: "cw.Result",
    budget: int | None,
    target_error: float | None,
    max_labels: int | None,
    expert: bool,
    disputed: bool,
    order: bool,
    top: int | None,
    price: Sequence[str],
    send: str | None,
    out: Path | None,
) -> None:
    """Choose which items to label again, and by whom.

    It lists the items of FILE on which more labels should mend the most answers. With --expert it lists those
    that a reviewer should decide, and --price is then the price of one review.

    With -o it also writes files to upload to MTurk and Label Studio. It cannot with --order or --top, since
    those pairs need new prompts.
    """
    from crowdweave.api.plan import checked, planned_order
    from crowdweave.pipeline.plan import planned
    from crowdweave.writers.uploads import uploads

    prices = prices_given(price)
    if order or top is not None:
        refuse_given(["send"], "A plan on a leaderboard names candidates, and has no items to send.")
        others = {"target_error": target_error, "max_labels": max_labels, "expert": expert}
        table, summary, _ = planned_order(
            result._outcome, budget, top, **others, disputed=disputed, prices=prices
        )
        say(summary)
        give_table("plan", table, out, {})
        return
    with checked(result, budget, target_error, max_labels, expert, prices).opened() as outcome:
        table, summary, named = planned(outcome, budget, target_error, max_labels, expert, disputed, prices)
    say(summary)
    give_table("plan", table, out, uploads(table, named) if out and named else {})
    send_to(send, result, table)
