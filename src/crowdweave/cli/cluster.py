"""`--scheduler`, which hands a command a client."""

import functools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from crowdweave.cli.output import flags_given, refuse_given
from crowdweave.cli.read_options import Command
from crowdweave.core.errors import CrowdweaveError

if TYPE_CHECKING:
    from crowdweave.cluster.output import Output

_SECONDS_TO_CONNECT = 10
_OUTPUT = "crowdweave.cluster output"
_scheduler = click.option("--scheduler", metavar="ADDRESS", help="Read and fit FILE on this Dask cluster.")
_scratch = click.option(
    "--scratch", metavar="FOLDER", help="With --scheduler: room to work in, which all its workers reach."
)


def may_write_from_cluster(command: Command) -> Command:
    """With --scheduler, hand the command a `client`, and the `output` that -o names."""

    @functools.wraps(command)
    def choosing(scheduler: str | None, **options: Any) -> None:
        if scheduler is None:
            return command(**options)
        if options["out"] is None:
            raise CrowdweaveError(
                "--scheduler needs -o FOLDER, where the cluster's workers write the answers."
            )
        from crowdweave.cluster.output import Output

        meta = click.get_current_context().meta
        format: Any = meta["crowdweave.to"] if flags_given(["to"]) else "parquet"
        later = ["details/", "report.html"]
        meta[_OUTPUT] = Output(options["out"], format, meta["crowdweave.raw"], later, options["likeliest"])
        with _connected(scheduler) as client:
            return command(client=client, output=meta[_OUTPUT], **options)

    return _scheduler(choosing)


def may_use_cluster(command: Command) -> Command:
    """Likewise for a command that keeps nothing of what the cluster writes."""

    @functools.wraps(command)
    def choosing(scheduler: str | None, scratch: str | None, **options: Any) -> None:
        if scheduler is None:
            refuse_given(["scratch"], "Only a cluster needs room to work in, and there is no --scheduler.")
            return command(**options)
        from crowdweave.cluster.places import place_of

        room = place_of(tempfile.gettempdir() if scratch is None else scratch)
        with _connected(scheduler) as client, room.drafts([]) as own:
            return command(client=client, output=own.address, **options)

    return _scheduler(_scratch(choosing))


def cluster_output() -> "Output | None":
    """Give what `may_write_from_cluster` chose, if this command runs on a cluster."""
    return click.get_current_context().meta.get(_OUTPUT)


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    from crowdweave.cluster.remote import missing_extra

    try:
        from distributed import Client
    except ImportError:
        raise missing_extra() from None
    try:
        # Without an address Dask would start a cluster of its own, listening on every interface.
        if not address.strip():
            raise ValueError("it is blank")
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise CrowdweaveError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. Give its address, as tcp://HOST:PORT."
        ) from None
    with client:
        yield client
