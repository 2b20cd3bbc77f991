"""`crowdweave history`."""

from collections.abc import Sequence
from pathlib import Path

import click

import crowdweave as cw
from crowdweave.cli.arguments import CheckedGroup
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.model_options import batch_name, classes_option, declarations, gold_option, kind_option
from crowdweave.cli.output import give_table, out_option
from crowdweave.cli.read_options import reads_labels
from crowdweave.cli.terminal import progress_bar, say
from crowdweave.core.errors import counted
from crowdweave.core.watching import step

_file = click.argument("path", metavar="HISTORY")
_worker = click.option("--worker", metavar="ID", help="This worker only.")
_batch = click.option("--batch", type=int, metavar="NUMBER", help="This batch only, by its number in `list`.")


@click.group(cls=CheckedGroup)
def history() -> None:
    """Keep the workers' records from batch to batch.

    A history is one file of past batches of labels. Give it to another command with --history, and returning
    workers start from their record.
    """


@history.command(cls=CommandWithHelp, examples=("workers.db week1.csv",))
@_file
@reads_labels
@gold_option
@kind_option
@classes_option
@click.option("--name", help="Shown beside the batch's number.  [default: the file's name]")
@click.option("--date", metavar="YYYY-MM-DD", help="When the work was done.  [default: the labels' times]")
def add(
    path: str,
    labels: "cw.Labels",
    gold: str | None,
    kind: Sequence[str],
    classes: Sequence[str],
    name: str | None,
    date: str | None,
) -> None:
    """Add the labels of FILE to HISTORY, as one batch.

    The file HISTORY is made if need be. Labels that it has already are not added again.
    """

    kinds, declared = declarations(kind, classes)
    with progress_bar() as progress, step("Adding to the history"):
        about = {"name": name or batch_name(), "date": date}
        receipt = cw.History(path).add(labels, gold, kind=kinds, classes=declared, progress=progress, **about)
    say(receipt)


@history.command("list", cls=CommandWithHelp, examples=("workers.db",))
@_file
@out_option
def list_batches(path: str, out: Path | None) -> None:
    """Print a row for each task of each batch in HISTORY."""
    give_table("batches", _opened(path).batches(), out)


@history.command(cls=CommandWithHelp, examples=("workers.db --worker w07",))
@_file
@_worker
@_batch
@click.option("--labels", is_flag=True, help="Print the stored labels and gold instead.")
@out_option
def show(path: str, worker: str | None, batch: int | None, labels: bool, out: Path | None) -> None:
    """Print each worker's accuracy in each batch of HISTORY."""
    name = "labels" if labels else "records"
    store = _opened(path)
    give_table(name, (store.labels if labels else store.workers)(worker=worker, batch=batch), out)


@history.command(cls=CommandWithHelp, examples=("workers.db --worker w07",))
@_file
@_worker
@_batch
def forget(path: str, worker: str | None, batch: int | None) -> None:
    """Erase a worker or a batch from HISTORY, for good."""
    n_erased = _opened(path).forget(worker=worker, batch=batch)
    say(f"Erased {counted(n_erased, 'label')} from {path}")


def _opened(path: str) -> "cw.History":
    from crowdweave.api.history import path_of

    return cw.History(path_of(path))
