"""Places in S3, or in any storage that speaks its protocol, through s3fs.

Each process finds its own credentials, as AWS's tools do. None is sent to a node or put in a message.
"""

import io
import os
import re
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, Self

from crowdweave.cluster.bucket_errors import explanation
from crowdweave.cluster.places import Bytes, Place, Span
from crowdweave.core.errors import CrowdweaveError, warn
from crowdweave.readers.containers import is_hidden
from crowdweave.writers.drafts import explained

_SCHEME = "s3://"
# A `Path` keeps one of the two slashes.
_ADDRESS = re.compile(r"s3://?([\w.-]+(?:/[^?]*)?)", re.IGNORECASE)
_DRAFTS = ".crowdweave-"
_AT_ONCE = 16
_BYTES_A_REQUEST = 2**25


def bucket_place(address: str) -> "BucketPlace":
    """No message repeats a refused address, since it may hold a secret."""
    if not (match := _ADDRESS.fullmatch(address)):
        raise CrowdweaveError(
            "A cluster takes object storage as s3://BUCKET/FOLDER, with no key, host or query in it. Set "
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and for storage other than Amazon's "
            "AWS_ENDPOINT_URL."
        )
    return BucketPlace(_SCHEME + match[1].rstrip("/"))


def may_ask_metadata(environment: Mapping[str, str]) -> bool:
    """AWS's libraries ask a cloud's metadata address unless told not to. We ask only if told to."""
    return environment.get("AWS_EC2_METADATA_DISABLED", "").lower() == "false"


def session() -> Any:
    from aiobotocore.session import AioSession

    own = AioSession()
    if not may_ask_metadata(os.environ):
        own.get_component("credential_provider").remove("iam-role")
    return own


@lru_cache(maxsize=1)
def _connected(process: int, settings: frozenset[tuple[str, str]]) -> Any:
    """The arguments only say when to connect anew."""
    from s3fs import S3FileSystem

    return S3FileSystem(session=session(), use_listings_cache=False, skip_instance_cache=True)


class BucketPlace(Place):
    """It calls only those of s3fs's methods that take `*` and `[` in a name as they stand."""

    def exists(self) -> bool:
        return bool(self._sizes())

    def files(self) -> dict[Self, int]:
        if not (sizes := self._sizes()):
            raise CrowdweaveError(f"There is nothing at {self}. Check the address.")
        parts = {own: own.address.removeprefix(self.address).split("/") for own in sizes}
        shown = (own for own in sizes if parts[own] == [""] or not any(map(is_hidden, parts[own])))
        return {own: sizes[own] for own in sorted(shown, key=parts.__getitem__)}

    def read(self, first: int = 0, last: int | None = None) -> bytes:
        with self._storage("read") as storage:
            return (
                b"" if first == last else bytes(storage.cat_file(self.address, start=first or None, end=last))
            )

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        with self._storage("read") as storage, storage.open(self.address, block_size=2**22) as file:
            yield io.BufferedReader(file)

    @contextmanager
    def on_disk(self, spans: Sequence[Span]) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="crowdweave-") as folder:
            with explained(Path(folder)), (path := Path(folder, "copy")).open("wb") as file:
                for first, last in spans:
                    for at in range(file.seek(first), last, _BYTES_A_REQUEST):
                        file.write(self.read(at, min(at + _BYTES_A_REQUEST, last)))
            yield path

    def write(self, data: Bytes) -> None:
        with self._storage("write to") as storage:
            storage.pipe_file(self.address, bytes(data))

    def move(self, target: Self) -> None:
        def copy(own: Self) -> None:
            with target._storage("write to") as storage:
                storage.cp_file(own.address, target.address + own.address.removeprefix(self.address))

        _for_each(copy, self._sizes())
        self.remove()

    def remove(self) -> None:
        def delete(own: Self) -> None:
            with own._storage("remove") as storage:
                storage.rm_file(own.address)

        _for_each(delete, self._sizes())

    @contextmanager
    def drafts(self, folders: Sequence[str]) -> Iterator[Self]:
        """Storage has no locks, so it cannot tell whether another run's drafts are abandoned."""
        if self in (held := self._sizes()):
            raise CrowdweaveError(f"{self} is a file. Give a folder to write to.")
        tops = {own.address.removeprefix(self.address + "/").partition("/")[0] for own in held}
        if left := sorted(name for name in tops if name.startswith(_DRAFTS)):
            warn(
                f"{', '.join(left)} in {self} may be a stopped run's drafts. Remove it if no run is writing."
            )
        aside = self / f"{_DRAFTS}{uuid.uuid4().hex}"
        (aside / "started").write(b"")  # Now is the time to learn that it may not write.
        try:
            yield aside
        finally:
            with suppress(CrowdweaveError):
                aside.remove()

    def _sizes(self) -> dict[Self, int]:
        with self._storage("read") as storage:
            found = storage.find(self.address, detail=True)
        return {
            type(self)(_SCHEME + name): own["size"]
            for name, own in found.items()
            if own["type"] == "file" and not name.endswith("/")
        }

    @contextmanager
    def _storage(self, verb: str) -> Iterator[Any]:
        try:
            import s3fs  # noqa: F401
            from aiohttp import ClientError
            from botocore.exceptions import BotoCoreError
        except ImportError:
            raise CrowdweaveError(
                f"{self} needs s3fs, here and on each of Dask's workers. Install it with: pip install "
                "'crowdweave[s3]'"
            ) from None
        settings = frozenset(own for own in os.environ.items() if own[0].startswith("AWS_"))
        try:
            yield _connected(os.getpid(), settings)
        except CrowdweaveError:
            raise
        except (OSError, ValueError, BotoCoreError, ClientError) as error:
            raise CrowdweaveError(f"Cannot {verb} {self}: {explanation(error)}") from None


def _for_each(function: Callable[[Any], None], places: Iterable[Place]) -> None:
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(function, places))
