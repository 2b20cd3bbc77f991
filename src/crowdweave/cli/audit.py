"""`crowdweave audit`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import crowdweave as cw
from crowdweave.cli.arguments import CheckedGroup
from crowdweave.cli.cluster import may_use_cluster
from crowdweave.cli.export_option import export_option, exported
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.model_options import by_task, fits_model
from crowdweave.cli.output import INPUTS, Function, give_table, out_option, with_options, write_tables
from crowdweave.cli.send_option import send_option, send_to
from crowdweave.cli.terminal import say, say_warning
from crowdweave.core.errors import CrowdweaveError, counted
from crowdweave.core.watching import step

_file = click.argument("path", metavar="AUDIT")
target_option = click.option(
    "--error-rate",
    type=float,
    metavar="SHARE",
    help="The target: the share of the answers that may stay wrong.  [default: 0.05]",
)
_SCOPE = [
    click.option(
        "--confidence",
        type=float,
        metavar="SHARE",
        help="How sure the bound on the errors must be.  [default: 0.95]",
    ),
    click.option("--only-task", metavar="TASK", help="Audit the answers of this task alone."),
    click.option(
        "--tolerance",
        metavar="[TASK=]DISTANCE",
        multiple=True,
        help="How far off a number may be and still be right.",
    ),
]
_price = click.option("--price", type=float, metavar="AMOUNT", help="What one review costs.")


def scope_options(command: Function) -> Function:
    """Hand a command `confidence`, `only_task` and `tolerance`, which are fixed once an audit has begun."""
    return with_options(command, _SCOPE)


class _Steps(CheckedGroup):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Steps)
def audit() -> None:
    """Certify the error rate, by reviews in a spreadsheet.

    An expert reviews answers until the audit can state, for example, that at most 5% are wrong. Run start
    once. Then repeat next and record until the target is met, and run finish. One file, AUDIT, keeps it all.

    To make the reviews in a browser, use `crowdweave review`.
    """


@audit.command(cls=CommandWithHelp, examples=("audit.db labels.csv --error-rate 0.05",))
@may_use_cluster
@_file
@target_option
@scope_options
@_price
@fits_model
def start(
    result: "cw.Result",
    path: str,
    error_rate: float | None,
    confidence: float | None,
    only_task: str | None,
    tolerance: Sequence[str],
    price: float | None,
) -> None:
    """Begin an audit, and estimate the reviews that it needs.

    It finds the answers for the labels in FILE, and stores them in AUDIT, a new file. The audit is about
    those answers, even if the labels change later.
    """
    seed = click.get_current_context().params["seed"]
    allowed = tolerances_in(tolerance, result)
    with step("Preparing the audit"):
        say(
            cw.audit(
                result, error_rate, confidence, seed, path, task=only_task, tolerance=allowed, price=price
            )
        )


def tolerances_in(values: Sequence[str], result: "cw.Result") -> dict[str, float] | float | None:
    """A bare value is for every task that needs one."""
    if len(values) == 1 and "=" not in values[0]:
        return _distance(values[0])
    kinds = {str(task.name): task.kind for task in result._outcome.labels.tasks}
    return {
        name: _distance(text)
        for name, text in by_task("--tolerance", values, list(kinds)).items()
        if not kinds[name].has_confidence or f"{name}={text}" in values
    }


def _distance(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise CrowdweaveError(
            f"--tolerance takes a number, such as 0.5 or rating=0.5, not {text!r}."
        ) from None


@audit.command("next", cls=CommandWithHelp, examples=("audit.db -n 100 -o sheet",))
@_file
@click.option(
    "-n",
    "--items",
    "n",
    type=click.IntRange(1),
    default=100,
    show_default=True,
    help="How many items to write.",
)
@send_option("these items, as new tasks,")
@out_option
def hand_out(path: str, n: int, send: str | None, out: Path | None) -> None:
    """Write the next items to review, as a sheet.

    The reviewer fills the sheet's column label. With -o it also writes the items as a file to upload to Label
    Studio. The same items come again until they are recorded.
    """
    from crowdweave.certify import handover

    review = (opened := _opened(path))._review
    if not len(answers := handover.next_answers(review, n)):
        say(f"{opened}\nNothing is left to review. Write the results with `crowdweave audit finish`.")
        return
    if send is None or out is not None:
        sheet, more = handover.files_for(review, answers, out)
        give_table("review", sheet, out, more)
    if send is not None:
        send_to(send, opened, review.frozen.rows[answers].select("task", "item"))
        say("Once the reviewer has labelled them, give that address to `crowdweave audit record`.")
        return
    size = counted(len(answers), "item")
    say(f"Fill the column label for these {size}, then run `crowdweave audit record`.")


@audit.command(cls=CommandWithHelp, examples=("audit.db sheet/review.csv --reviewer lead",))
@_file
@click.argument("file", metavar="FILE")
@click.option("--reviewer", metavar="NAME", help="Who decided, where FILE does not say.")
@click.option("--skip-rest", is_flag=True, help="Skip the items left undecided. They count as wrong.")
@click.option("--new-class", metavar="CLASS", multiple=True, help="A class that no worker gave.")
@click.option(
    "--include", type=click.Choice(["unticked"]), help="Read an export's unticked boxes as no tags."
)
@click.option("--decimal", metavar="MARK", help="The decimal mark, '.' or ','.")
def record(path: str, file: str, new_class: Sequence[str], **options: Any) -> None:
    """Store a reviewer's decisions in the audit.

    FILE is a filled sheet, a Label Studio export, or the address of a Label Studio project.
    """
    say((opened := _opened(path)).record(file, new_classes=new_class, **options))
    say(opened)


@audit.command(cls=CommandWithHelp, examples=("audit.db",))
@_file
@target_option
@_price
@out_option
def status(path: str, error_rate: float | None, price: float | None, out: Path | None) -> None:
    """Say how far the audit has come.

    It gives the bound on the errors so far, and prints the reviews that each target should still take. With
    --error-rate or --price, AUDIT keeps the new value from here on.
    """
    say(opened := _opened(path, error_rate, price))
    give_table("estimates", opened.estimates, out)


@audit.command(cls=CommandWithHelp, examples=("audit.db -o certified",))
@_file
@export_option
@send_option("the corrected answers, as predictions,")
@out_option
def finish(path: str, export: Sequence[str], send: str | None, out: Path | None) -> None:
    """Write the final dataset, the decisions and a certificate."""
    from crowdweave.certify import exports, tables, words

    if out is None:
        raise CrowdweaveError("finish writes several files. Give a folder with -o.")
    with (review := (opened := _opened(path))._review).turn():
        files = {"dataset": tables.dataset(review), "decisions": tables.decisions(review)}
        say(words.status(review))
        more = exported(exports.sheets_of(review), export) if export else {}
        page, is_done = words.certificate(review), review.is_done
    write_tables({**files, **more, "certificate.html": page}, out)
    send_to(send, opened)
    if not is_done:
        say_warning("The target is not met, and the certificate says so. Go on with `crowdweave audit next`.")


@step("Opening the audit")
def _opened(path: str, error_rate: float | None = None, price: float | None = None) -> "cw.Audit":
    click.get_current_context().meta[INPUTS] = [path]
    return cw.audit(error_rate=error_rate, path=path, price=price)
