"""The output folder of a fit on a cluster. What is written appears whole, or is marked as incomplete."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from crowdweave.cluster.places import Place, place_of
from crowdweave.core.errors import CrowdweaveError, listed

INCOMPLETE = "INCOMPLETE"
_NOTICE = b"A run is moving its tables here, or was stopped while it did. Do not use them.\n"
_SCRATCH = "scratch"


class Draft(NamedTuple):
    """What is written under `aside` moves to `folder` only when all of it is there."""

    folder: Place
    aside: Place
    is_temporary: bool

    @property
    def scratch(self) -> Place:
        return self.aside / _SCRATCH


@contextmanager
def destination(output: object, inputs: Sequence[Place], names: Sequence[str]) -> Iterator[Draft]:
    """Give a draft, and afterwards move those of `names` that were written. A folder's name ends in `/`."""
    if not isinstance(output, str | os.PathLike | None):
        raise CrowdweaveError(f"output= takes the path of a folder, not {type(output).__name__}.")
    folder = place_of(tempfile.mkdtemp(prefix="crowdweave-") if output is None else output)
    if output is not None and any(map(folder.is_within, inputs)):
        raise CrowdweaveError(
            f"The answers in {folder} would be read as labels next time. Write them elsewhere."
        )
    folders = [name.rstrip("/") for name in names if name.endswith("/")]
    names = [name.rstrip("/") for name in names]
    with ExitStack() as tidying:
        if output is None:
            tidying.callback(_remove_if_empty, Path(folder.address))
        _refuse_taken(folder, names)
        draft = Draft(folder, tidying.enter_context(folder.drafts([*folders, _SCRATCH])), output is None)
        yield draft
        _refuse_taken(folder, names)
        _publish(draft, [name for name in names if _is_written(draft.aside / name)])


def _is_written(place: Place) -> bool:
    return place.exists() and bool(place.files())


def _publish(draft: Draft, names: Sequence[str]) -> None:
    """No storage moves several files in one step, so a notice stands beside them meanwhile."""
    (notice := draft.folder / INCOMPLETE).write(_NOTICE)
    try:
        for name in names:
            (draft.aside / name).move(draft.folder / name)
    except BaseException:
        with suppress(CrowdweaveError):
            for name in (*names, INCOMPLETE):
                (draft.folder / name).remove()
        raise
    notice.remove()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _refuse_taken(folder: Place, names: Sequence[str]) -> None:
    if taken := [name for name in (INCOMPLETE, *names) if (folder / name).exists()]:
        raise CrowdweaveError(f"{folder} already holds {listed(taken)}. Remove them, or give another folder.")
