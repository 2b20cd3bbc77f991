"""`crowdweave aggregate`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import crowdweave as cw
from crowdweave.cli.cluster import cluster_output, may_write_from_cluster
from crowdweave.cli.export_option import export_option, exported
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.model_options import fits_model
from crowdweave.cli.output import likeliest_option, out_option, print_table, write_tables
from crowdweave.cli.send_option import send_option, send_to
from crowdweave.cli.terminal import say
from crowdweave.core.errors import CrowdweaveError

if TYPE_CHECKING:
    import polars as pl

USUAL_ERROR_RATE = 0.05


@click.command(
    cls=CommandWithHelp, examples=("labels.csv -o results", "export.json --gold gold.csv -o results")
)
@may_write_from_cluster
@fits_model
@click.option(
    "--error-rate",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=USUAL_ERROR_RATE,
    show_default=True,
    help="The expected share of wrong answers among those accepted unseen. It is no ceiling.",
)
@click.option("--explain", metavar="ITEM", help="Print who said what of this item, in place of the answers.")
@click.option("--anonymise", is_flag=True, help="Replace workers' ids in the report. The tables keep them.")
@export_option
@send_option("the answers, as predictions,")
@out_option
@likeliest_option
def aggregate(
    result: "cw.Result",
    error_rate: float,
    explain: str | None,
    anonymise: bool,
    export: Sequence[str],
    send: str | None,
    out: Path | None,
    likeliest: bool,
) -> None:
    """Find the best answer for each item, and judge the workers.

    FILE is a table with the columns item, worker and label, or a labelling platform's export. It may also be
    several files, or a folder.

    It prints each item's answer with a confidence, which is the chance that it is right. With -o it writes
    the answers, a dataset to train on, a verdict on each worker, and report.html, one page to read and
    forward.
    """
    if anonymise and out is None:
        raise CrowdweaveError("--anonymise is for the report, which needs a folder. Give one with -o.")
    if export and out is None:
        raise CrowdweaveError("--export writes files, and needs a folder. Give one with -o.")
    explanation = None if explain is None else result.explain(explain)
    deliver(result, out, error_rate, anonymise, export, likeliest)
    if explanation is not None:
        print_table(explanation)
    elif out is None:
        print_table(result.answers)
    send_to(send, result)


def deliver(
    result: "cw.Result",
    folder: Path | None,
    error_rate: float,
    anonymise: bool = False,
    export: Sequence[str] = (),
    likeliest: bool = False,
) -> None:
    """Say the summary, and fill the folder if there is one. Only then does it wait to judge workers."""
    from crowdweave.report.summary import summary

    job = result._report_data(error_rate, anonymise)
    say(summary(job, with_workers=folder is not None))
    if folder is None:
        return
    from crowdweave.cluster.places import place_of
    from crowdweave.report.page import html_of
    from crowdweave.writers.cuts import cut_to_size

    files: dict[str, Any] = dict(exported(result._sheets(), export)) if export else {}
    for name, table in result.details.items():
        files[f"details/{name}"], note = cut_to_size(name, table, len(job.labels))
        if note:
            say(note)
    if job.aliases is not None:
        files["aliases"] = job.aliases.to_frame().with_columns(worker=job.labels.workers).sort("alias")
    files["report.html"] = html_of(job)
    if output := cluster_output():
        output.add(files)
        if likeliest:
            say("probabilities has only each item's likeliest classes.")
        say(f"Wrote the tables, {', '.join(files)} to {place_of(folder)}")
        report: object = place_of(folder) / "report.html"
    else:
        write_tables(_main_tables(result, likeliest) | files, folder)
        report = folder / "report.html"
    alone = " Forward it alone: the tables name workers." if anonymise else ""
    say(f"Open {report} in a browser.{alone}")


def _main_tables(result: "cw.Result", likeliest: bool) -> dict[str, Any]:
    """A cluster has written these already."""
    from crowdweave.core.kind import Marked, Structured

    tasks = result._outcome.labels.tasks
    files = {"answers": result.answers, "dataset": result.dataset}
    files["probabilities"] = _probabilities(result, likeliest)
    files |= {"workers": result.workers, "tasks": result.tasks}
    if not len(files["probabilities"]) and all(isinstance(own.kind, Structured) for own in tasks):
        del files["probabilities"]
    if any(isinstance(task.kind, Marked) for task in tasks):
        files["marks"] = result.marks
    return files


def _probabilities(result: "cw.Result", likeliest: bool) -> "pl.DataFrame":
    from crowdweave.pipeline import tables
    from crowdweave.writers.cuts import note_on_probabilities

    table = tables.probabilities(outcome := result._outcome, likeliest)
    if note := note_on_probabilities(len(table), tables.n_probabilities(outcome), len(result.answers)):
        say(note)
    return table
