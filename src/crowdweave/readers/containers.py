"""From paths, folders, archives and standard input to bytes. Archives are opened in memory only."""

import gzip
import io
import os
import sys
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from crowdweave.core.address import is_stored
from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.expansion import ARCHIVE_ERRORS, MIB, Allowance, member_bytes
from crowdweave.readers import limits
from crowdweave.readers.extent import check_extent

STANDARD_INPUT = "-"
GZIP, ZIP = b"\x1f\x8b", (b"PK\x03\x04", b"PK\x05\x06")
DATA_SUFFIXES = {".csv", ".tsv", ".tab", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".gz", ".zip"}
_FIX = "If you trust it, unpack it yourself."


class Blob(NamedTuple):
    name: str
    """For messages."""
    path: PurePosixPath
    """Through any archives, less their suffixes. It is only ever read as a name."""
    data: bytes
    allowance: Allowance
    """Shared with all else that came from the same file."""
    is_workbook: bool = False


def unpack(paths: Sequence[str | os.PathLike[str]], notes: list[str]) -> Iterator[Blob]:
    """Every data file in the paths. The others are listed in `notes`."""
    skipped: list[str] = []
    for given in paths:
        found = False
        for blob in _files(given, skipped):
            for inner in _opened(blob, skipped):
                found = True
                yield inner
        if not found:
            suffixes = ", ".join(sorted(DATA_SUFFIXES))
            raise CrowdweaveError(
                f"{given} holds no data file ({suffixes}). Name the file itself, or its format with "
                "format= (--format)."
            )
    if skipped:
        notes.append(f"left out the files {listed(skipped)}, whose names are not those of data files")


def _files(given: str | os.PathLike[str], skipped: list[str]) -> Iterator[Blob]:
    if given == STANDARD_INPUT and sys.stdin is None:
        raise CrowdweaveError("Standard input is closed. Name a file in place of `-`.")
    if is_stored(given):
        raise CrowdweaveError(
            "Only a cluster reads object storage. Download the files first, or give client= (--scheduler)."
        )
    root = Path(given)
    try:
        if given == STANDARD_INPUT:
            yield _blob("standard input", PurePosixPath("stdin"), sys.stdin.buffer.read())
            return
        for path in data_files(root, skipped):
            whole = PurePosixPath(printable(path.absolute().as_posix()))
            yield _blob(printable(str(path)), whole, path.read_bytes())
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        place = getattr(error, "filename", None) or root
        raise CrowdweaveError(f"Cannot open {printable(str(place))}: {cause}. Check the path.") from None


def _blob(name: str, path: PurePosixPath, data: bytes) -> Blob:
    return Blob(name, path, data, Allowance(len(data)))


def data_files(root: Path, skipped: list[str]) -> list[Path]:
    return [root] if not root.is_dir() else [p for p in walk(root) if is_data(p.name, skipped)]


def printable(name: str) -> str:
    """A file's name need not be valid Unicode."""
    return name.encode(errors="replace").decode()


def walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if is_hidden(path.name) and path.name != ".argilla":
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from walk(path)


def is_hidden(name: str) -> bool:
    """What systems and spreadsheets leave beside the files."""
    return name.startswith((".", "~$", "__MACOSX")) and name not in (".", "..")


def is_data(name: str, skipped: list[str]) -> bool:
    if not (is_known := PurePosixPath(name).suffix.lower() in DATA_SUFFIXES):
        skipped.append(name)
    return is_known


def _opened(blob: Blob, skipped: list[str], depth: int = 0) -> Iterator[Blob]:
    is_gzip = blob.data.startswith(GZIP)
    if blob.is_workbook or not (is_gzip or blob.data.startswith(ZIP)):
        yield blob
        return
    if depth == limits.MOST_ARCHIVE_DEPTH:
        raise CrowdweaveError(
            f"{blob.name} is past the limit of {depth} archives within each other. Unpack it."
        )
    try:
        for inner in [_gunzipped(blob)] if is_gzip else _members(blob, skipped):
            yield from _opened(inner, skipped, depth + 1)
    except CrowdweaveError:
        raise
    except ARCHIVE_ERRORS as error:
        raise CrowdweaveError(f"Cannot unpack {blob.name}: {error}. Download or pack it again.") from None


def _gunzipped(blob: Blob) -> Blob:
    # gzip does not state its size, so it is measured before any of it is kept.
    with gzip.GzipFile(fileobj=io.BytesIO(blob.data)) as file:
        while chunk := file.read(MIB):
            blob.allowance.spend(len(chunk), blob.name, _FIX)
        file.seek(0)
        path = blob.path.with_suffix("") if blob.path.suffix.lower() == ".gz" else blob.path
        return blob._replace(path=path, data=file.read())


def _members(blob: Blob, skipped: list[str]) -> Iterator[Blob]:
    with zipfile.ZipFile(io.BytesIO(blob.data)) as archive:
        members = sorted(
            (m for m in archive.infolist() if m.file_size or m.filename[-1:] != "/"), key=lambda m: m.filename
        )
        if "xl/workbook.xml" in archive.namelist():
            check_extent(archive, blob.name, blob.allowance)
            yield blob._replace(is_workbook=True)
            return
        parts = {m: m.filename.replace("\\", "/").split("/") for m in members}
        shown = [m for m in members if not any(is_hidden(p) and p != ".argilla" for p in parts[m])]
        wanted = shown if len(shown) == 1 else [m for m in shown if is_data(m.filename, skipped)]
        blob.allowance.admit(wanted, blob.name, _FIX)
        for member in wanted:
            path = PurePosixPath(blob.path.parent, blob.path.stem, *parts[member])
            yield Blob(f"{blob.name}/{member.filename}", path, member_bytes(archive, member), blob.allowance)
