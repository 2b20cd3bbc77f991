"""`crowdweave aggregate --scheduler`, which hands the command a client."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from crowdweave.cli.output import flags_given
from crowdweave.cli.read_options import Command
from crowdweave.core.errors import CrowdweaveError

_ONE_MACHINE = (
    "send",
    "features",
    "explain",
    "anonymise",
    "export",
    "error_rate",
    "raw",
)
_SECONDS_TO_CONNECT = 10


def may_use_cluster(command: Command) -> Command:
    @functools.wraps(command)
    def choosing(scheduler: str | None, **options: Any) -> None:
        if scheduler is None:
            return command(**options)
        _refuse_the_rest(options)
        with _connected(scheduler) as client:
            return command(client=client, **options)

    return click.option(
        "--scheduler",
        metavar="ADDRESS",
        help="Fit on this Dask cluster, which reads FILE, a folder of Parquet, and writes Parquet to -o.",
    )(choosing)


def _refuse_the_rest(options: dict[str, Any]) -> None:
    is_parquet = click.get_current_context().meta["crowdweave.to"] == "parquet"
    if flags := ", ".join(sorted(flags_given(_ONE_MACHINE if is_parquet else (*_ONE_MACHINE, "to")))):
        raise CrowdweaveError(
            f"With --scheduler, leave out {flags}. A cluster writes Parquet tables and no report, and takes "
            "no features."
        )
    if options["out"] is None:
        raise CrowdweaveError("--scheduler needs -o FOLDER, where the cluster's workers write the answers.")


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
