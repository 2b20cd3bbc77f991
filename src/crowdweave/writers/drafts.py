"""The hidden folder in which a run writes its drafts, and those that killed runs left behind.

A run holds a lock on a file in its folder. The system frees the lock however the run ends, so a folder whose
lock is free is ours and abandoned.
"""

import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from crowdweave.core.address import is_stored
from crowdweave.core.errors import CrowdweaveError, warn

_PREFIX = ".crowdweave-"
_LOCK = "crowdweave-drafts.lock"


@contextmanager
def drafts_in(folder: Path, mode: int = 0o700) -> Iterator[Path]:
    """Give a scratch folder on the same disk as `folder`, where a rename is atomic."""
    if is_stored(folder):
        raise CrowdweaveError(
            "Only aggregate on a cluster writes to object storage. Give a place on this machine instead."
        )
    folder.mkdir(parents=True, exist_ok=True)
    if left := [path.name for path in sorted(folder.glob(f"{_PREFIX}*/")) if not _is_dealt_with(path)]:
        warn(f"{', '.join(left)} in {folder} may be a stopped run's drafts. Remove it if no run is writing.")
    aside = folder / f"{_PREFIX}{uuid.uuid4().hex}"
    try:
        aside.mkdir(mode)
        with (aside / "lock").open("wb") as lock:
            # It gets its name once it is held, so that no other run finds it free.
            with suppress(OSError):
                _take(lock)
                (aside / "lock").rename(aside / _LOCK)
            yield aside
    finally:
        shutil.rmtree(aside, ignore_errors=True)


@contextmanager
def explained(target: Path) -> Iterator[None]:
    """Turn a failure to write into a plain error."""
    try:
        yield
    except OSError as error:
        raise CrowdweaveError(
            f"Cannot write to {target}: {error.strerror or error}. Mend that, or choose another place."
        ) from None


def _is_dealt_with(aside: Path) -> bool:
    """Remove a folder of drafts if it is abandoned. Says whether it is now gone or in use."""
    try:
        with (aside / _LOCK).open("rb+") as lock:
            _take(lock)
        shutil.rmtree(aside)
    except BlockingIOError:
        return True
    except OSError:
        return not aside.exists()
    return True


def _take(lock: BinaryIO) -> None:
    if sys.platform == "win32":
        raise OSError("There is no flock.")
    import fcntl

    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
