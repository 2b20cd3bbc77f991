"""`crowdweave rank`."""

from collections.abc import Sequence
from pathlib import Path

import click

import crowdweave as cw
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.model_options import Remember, gold_option, uses_history
from crowdweave.cli.output import INPUTS, out_option, print_table, write_tables
from crowdweave.cli.read_options import reads_labels
from crowdweave.cli.terminal import progress_bar, say, say_receipt
from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.watching import step


@click.command(cls=CommandWithHelp, examples=("votes.csv -o board", "votes.csv --control length --elo"))
@click.option(
    "--control",
    metavar="INPUT",
    multiple=True,
    help="Something that each side has and that should not count in the scores, such as length.",
)
@click.option("--no-workers", is_flag=True, help="Trust every worker alike, as plain Bradley-Terry does.")
@click.option("--elo", is_flag=True, help="Give the scores on the Elo scale.")
@click.option(
    "--predict", metavar="FILE", help="Give the chances of these pairs: [task,]left,right[,worker]."
)
@click.option("--anonymise", is_flag=True, help="Replace workers' ids in the report. The tables keep them.")
@click.option("--seed", default=0, show_default=True, help="Seeds the draws behind the ranks' intervals.")
@click.option("--kind", default=["pair"], multiple=True, type=click.Choice(["pair"]), hidden=True)
@gold_option
@reads_labels
@uses_history
@out_option
def rank(
    labels: "cw.Labels",
    control: Sequence[str],
    no_workers: bool,
    elo: bool,
    predict: str | None,
    anonymise: bool,
    seed: int,
    kind: Sequence[str],
    gold: str | None,
    history: "cw.History | None",
    remember: Remember,
    out: Path | None,
) -> None:
    """Make a leaderboard from side-by-side comparisons.

    FILE has the columns worker, left, right and label, where the label is left, right or tie. It prints each
    candidate's score and rank, with intervals. With -o it also writes who beats whom, the workers, and
    report.html.
    """
    from crowdweave.pipeline.board_words import summary
    from crowdweave.report.page import html_of

    if anonymise and out is None:
        raise CrowdweaveError("--anonymise is for the report, which needs a folder. Give one with -o.")
    with progress_bar() as progress:
        board = cw.rank(
            labels,
            gold,
            control=control,
            workers=not no_workers,
            history=history,
            seed=seed,
            progress=progress,
        )
    say_receipt(board.receipt)
    with step("Working out the scores and their ranges"):
        tables = {"scores": board.elo if elo else board.scores}
    if predict is not None:
        click.get_current_context().meta[INPUTS].append(predict)
        tables["predictions"] = board.predict(predict)
    say(summary(board._boards, tables["scores"], board.effects, ".0f") if elo else board)
    if out is None:
        print_table(tables.get("predictions", tables["scores"]))
    else:
        tables |= {"matchups": board.matchups(), "workers": board.workers}
        if control:
            tables["effects"] = board.effects
        job = board._reported._report_data(anonymise=anonymise)
        if job.aliases is not None:
            tables["aliases"] = job.aliases.to_frame().with_columns(worker=job.labels.workers).sort("alias")
        write_tables(tables | {"report.html": html_of(job)}, out)
    remember(board._result)
