"""`crowdweave review`."""

import shlex
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import crowdweave as cw
from crowdweave.cli.audit import scope_options, target_option, tolerances_in
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.model_options import batch_name, fits_model
from crowdweave.cli.output import Function, refuse_given, with_options
from crowdweave.cli.status import STATUS
from crowdweave.cli.terminal import progress_bar, say
from crowdweave.core.address import is_address
from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.watching import step

SUFFIX = ".review.db"
_SERVER_OPTIONS = [
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        metavar="NUMBER",
        help="The port on 127.0.0.1, or 0 for any.  [default: 8747, or else any]",
    ),
    click.option("--no-browser", is_flag=True, help="Only print the address."),
]


def server_options(command: Function) -> Function:
    return with_options(command, _SERVER_OPTIONS)


@click.command(
    cls=CommandWithHelp, examples=("labels.csv", "labels.csv --error-rate 0.02", "labels.csv --no-target")
)
@click.option(
    "--audit",
    "path",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"Where the decisions are kept.  [default: NAME{SUFFIX} in this folder, after the first FILE]",
)
@target_option
@click.option(
    "--no-target", is_flag=True, help="Only review the items on which workers differ, and certify nothing."
)
@scope_options
@click.option("--reviewer", metavar="NAME", help="Who decides, for the certificate.")
@click.option(
    "--media",
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder with the items' images and sound. No other file is served.",
)
@click.option("--remote-media", is_flag=True, help="Let the browser load images and sound from the web.")
@server_options
@fits_model
def review(
    result: "cw.Result",
    path: Path | None,
    error_rate: float | None,
    no_target: bool,
    confidence: float | None,
    only_task: str | None,
    tolerance: Sequence[str],
    **options: Any,
) -> None:
    """Review the answers in a browser.

    It finds the answers for FILE, and opens an app in which you check them one at a time, until it can
    certify how many are wrong at most. Each decision is saved as you make it. Run the same command again to
    go on where you stopped.
    """
    from crowdweave.certify.opening import OtherAnswersError

    if no_target:
        refuse_given(["error_rate"], "--no-target certifies nothing.")
    name = batch_name() or "labels"
    path = path or Path(("project-" if is_address(name) else "") + Path(name).stem + SUFFIX)
    allowed = tolerances_in(tolerance, result)
    if error_rate is None and not tolerance and (inexact := _inexact(result, only_task)):
        if not no_target:
            say(f"There is no target: to certify the numbers of {listed(inexact)}, give --tolerance.")
        allowed, no_target = 0.0, True
    seed = click.get_current_context().params["seed"]
    try:
        # Its one warning is of the target's cost.
        with warnings.catch_warnings(action="ignore" if no_target else None), step("Preparing the review"):
            audit = cw.audit(result, error_rate, confidence, seed, path, task=only_task, tolerance=allowed)
    except OtherAnswersError:
        raise _changed(path) from None
    serve(name, result, audit, has_target=not no_target, **options)


def _inexact(result: "cw.Result", only_task: str | None) -> list[str]:
    """Name the tasks in which no answer is exactly right."""
    names = [str(task.name) for task in result._outcome.labels.tasks if not task.kind.has_confidence]
    return [name for name in names if only_task in (None, name)]


def _changed(path: Path) -> CrowdweaveError:
    n_decided = len(cw.audit(path=path)._review.progress.decisions)
    keep = f"To keep them and review the new answers, use: --settled {shlex.quote(str(path))} --audit NEW.db"
    return CrowdweaveError(
        f"The answers have changed since the review in {path} began: the labels, the options or the release "
        f"differ. It is untouched, and holds {counted(n_decided, 'decision')}. "
        + (keep if n_decided else "Delete it, or name another file with --audit.")
    )


def serve(
    name: str,
    result: "cw.Result",
    audit: "cw.Audit",
    *,
    port: int | None,
    no_browser: bool,
    has_target: bool = True,
    reviewer: str | None = None,
    media: Path | None = None,
    remote_media: bool = False,
) -> None:
    """Run the app until Ctrl-C."""
    from crowdweave.certify import words
    from crowdweave.certify.disputes import disputes_in
    from crowdweave.certify.queue import Queue
    from crowdweave.web.app import app_for
    from crowdweave.web.desk import Desk
    from crowdweave.web.media import Media
    from crowdweave.web.server import Server

    with step("Starting the review app"):
        data, review = result._report_data(), audit._review
        disputes = None if has_target else disputes_in(review.frozen, data.views)
    assert review.file is not None
    with progress_bar() as progress:
        desk = Desk(name, result, data, Queue(review, disputes, reviewer))
        app = app_for(desk, progress, Media(media, remote_media))
    server = Server(app, port)
    say(words.headline(review) if disputes is None else f"Found {counted(len(disputes.answers), 'dispute')}.")
    n_decided = len(review.progress.decisions)
    so_far = f", which has {n_decided:,} so far" if n_decided else ""
    say(f"Decisions are saved in {review.file.path}{so_far}. Stop with Ctrl-C.\nOpen {server.address}")
    with STATUS.hidden():
        if not no_browser:
            server.open_browser()
        server.run()
    say(f"\nStopped. Every decision is in {review.file.path}.")
