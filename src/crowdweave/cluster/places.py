"""Where a cluster's files lie: on a disk that every node mounts, or in object storage."""

import os
import shutil
import tempfile
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from crowdweave.core.address import is_stored
from crowdweave.core.errors import CrowdweaveError
from crowdweave.readers.containers import printable, walk
from crowdweave.writers.drafts import drafts_in, explained

Bytes = bytes | bytearray | memoryview
Span = tuple[int, int]
"""The first byte, and the one after the last."""


@dataclass(frozen=True)
class Place(ABC):
    """A file or a folder. It holds an address and never a credential, so it may be sent and stored.

    Whatever fails raises a `CrowdweaveError` that names the cause and the fix.
    """

    address: str

    def __str__(self) -> str:
        return printable(self.address)

    def __truediv__(self, name: str) -> Self:
        return type(self)(f"{self.address}/{name}")

    @property
    def name(self) -> str:
        return self.address.rpartition("/")[2]

    def is_within(self, folder: "Place") -> bool:
        return f"{self.address}/".startswith(f"{folder.address}/")

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def files(self) -> dict[Self, int]:
        """Give the size of this file, or of each one in this folder that is not hidden, in order."""

    @abstractmethod
    def read(self, first: int = 0, last: int | None = None) -> bytes: ...

    @abstractmethod
    def opened(self) -> AbstractContextManager[BinaryIO]:
        """Open the file for reading."""

    @abstractmethod
    def on_disk(self, spans: Sequence[Span]) -> AbstractContextManager[Path]:
        """Give a path on this machine to the file, or to a copy of which only `spans` need be right."""

    @abstractmethod
    def write(self, data: Bytes) -> None:
        """Make or replace the file, which is never seen half written."""

    @abstractmethod
    def move(self, target: Self) -> None: ...

    @abstractmethod
    def remove(self) -> None:
        """Remove the file or the whole folder, if it is there."""

    @abstractmethod
    def drafts(self, folders: Sequence[str]) -> AbstractContextManager[Self]:
        """Make a hidden folder in this one, with these folders in it, and remove it afterwards."""


def place_of(given: str | os.PathLike[str]) -> Place:
    if is_stored(given):
        from crowdweave.cluster.buckets import bucket_place

        return bucket_place(os.fspath(given))
    return DiskPlace(Path(given).absolute().as_posix())


@contextmanager
def fetched(source: object) -> Iterator[object]:
    """Give a copy on this machine of a file or folder in object storage, and anything else as it is."""
    if not is_stored(source):
        yield source
        return
    place = place_of(str(source))
    with tempfile.TemporaryDirectory(prefix="crowdweave-") as folder:
        copy = f"{folder}/{place.name}"
        for own in place.files():
            path = Path(copy + own.address.removeprefix(place.address))
            with explained(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(own.read())
        try:
            yield copy
        except CrowdweaveError as error:
            if copy not in str(error):
                raise
            raise CrowdweaveError(str(error).replace(copy, str(place))) from None


class DiskPlace(Place):
    @property
    def path(self) -> Path:
        return Path(self.address)

    def is_within(self, folder: Place) -> bool:
        return isinstance(folder, DiskPlace) and self.path.resolve().is_relative_to(folder.path.resolve())

    def exists(self) -> bool:
        with self._explained("open"):
            return self.path.exists()

    def files(self) -> dict[Self, int]:
        with self._explained("open"):
            paths = walk(self.path) if self.path.is_dir() else [self.path]
            return {type(self)(path.as_posix()): path.stat().st_size for path in paths}

    def read(self, first: int = 0, last: int | None = None) -> bytes:
        with self.opened() as file:
            file.seek(first)
            return file.read(-1 if last is None else last - first)

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        with self._explained("open"), self.path.open("rb") as file:
            yield file

    @contextmanager
    def on_disk(self, spans: Sequence[Span]) -> Iterator[Path]:
        with self._explained("open"):
            yield self.path

    def write(self, data: Bytes) -> None:
        """The folder must be there. A node that made it could not tell that it has the wrong disk."""
        draft = self.path.with_name(f".{uuid.uuid4().hex}")
        with self._explained("write to"):
            try:
                draft.write_bytes(data)
                draft.replace(self.path)
            finally:
                draft.unlink(missing_ok=True)

    def move(self, target: Self) -> None:
        with target._explained("write to"):
            self.path.rename(target.path)

    def remove(self) -> None:
        with self._explained("remove"), suppress(FileNotFoundError):
            shutil.rmtree(self.path) if self.path.is_dir() else self.path.unlink()

    @contextmanager
    def drafts(self, folders: Sequence[str]) -> Iterator[Self]:
        with ExitStack() as tidying:
            with explained(self.path):
                # The nodes may run as other users.
                aside = tidying.enter_context(drafts_in(self.path, 0o777))
                for name in folders:
                    (aside / name).mkdir()
            yield type(self)(aside.as_posix())

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise CrowdweaveError(
                f"Cannot {verb} {self}: {error.strerror or error}. This machine and each of Dask's workers "
                "must reach it by that path. Where they share no disk, use s3://BUCKET/FOLDER."
            ) from None
