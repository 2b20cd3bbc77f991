"""From bytes to UTF-8 text."""

import codecs
import contextlib
import re
from collections.abc import Iterator
from typing import BinaryIO

from crowdweave.core.errors import CrowdweaveError

_UNICODE = "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"
_CODE_PAGES = "cp1252", "cp1251", "cp932", "gb18030", "cp949", "big5", "cp1253", "cp1255", "cp1256", "cp874"
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_FENCE = re.compile(rb"\s*```\w*\r?\n")
_SAMPLE_BYTES = 4096


def as_utf8(data: bytes, name: str, encoding: str | None, notes: list[str]) -> bytes:
    """Recode a file from the encoding given, or else from a guess, and take off any code fence."""
    encoding = encoding or _guess(data, name, notes)
    with _explained(data, name, encoding):
        if encoding != "utf-8" or not data.isascii():
            data = data.decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    _check_is_text(data, name)
    if (fence := _FENCE.match(data[:_SAMPLE_BYTES])) and data.rstrip().endswith(b"```"):
        notes.append("left out the code fence around the text")
        return data[fence.end() :].rstrip().removesuffix(b"```")
    return data


def recoded_chunks(
    file: BinaryIO, name: str, encoding: str | None, notes: list[str], size: int
) -> Iterator[tuple[bytes, bool]]:
    """Give a stream as UTF-8, about `size` bytes at a time, and whether that changed them.

    The first chunk that is not ASCII decides a guess.
    """
    decoder, n_lines = None, 0
    while data := file.read(size) + file.readline(size):
        if b"\0" in data[:_SAMPLE_BYTES]:
            data += file.read(-len(data) % 4)  # The rest of a wide newline.
            encoding = encoding or _guess(data, name, notes)
        encoding = encoding or (None if data.isascii() else _guess(data, name, notes))
        text = data
        if encoding is not None:
            with _explained(data, name, encoding, n_lines):
                decoder = decoder or codecs.getincrementaldecoder(encoding)()
                text = decoder.decode(data).encode()
        if not n_lines:
            _check_is_text(text, name)
        n_lines += data.count(b"\n")
        yield text, text != data
    if decoder and encoding:
        with _explained(b"", name, encoding, n_lines):
            decoder.decode(b"", final=True)


@contextlib.contextmanager
def _explained(data: bytes, name: str, encoding: str, lines_before: int = 0) -> Iterator[None]:
    try:
        yield
    except LookupError:
        raise CrowdweaveError(f"There is no encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    except UnicodeError as error:
        line = lines_before + data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise CrowdweaveError(
            f"Line {line:,} of {name} is not valid {encoding}. Mend it, or name the encoding with --encoding."
        ) from None


def _check_is_text(data: bytes, name: str) -> None:
    sample = data[:_SAMPLE_BYTES]
    if len(_CONTROLS.findall(sample)) > 2 + len(sample) // 20:
        raise CrowdweaveError(
            f"{name} is not text, nor xlsx, Parquet, gzip or zip. Save or pack it as one of those."
        )


def _guess(data: bytes, name: str, notes: list[str]) -> str:
    # UTF-8 needs no guess, and charset-normalizer takes some short files of it for cp1252.
    with contextlib.suppress(UnicodeError):
        if b"\0" not in data[:_SAMPLE_BYTES] and (data.isascii() or data.decode()):
            return "utf-8"
    from charset_normalizer import from_bytes

    found = from_bytes(
        data, threshold=0.8, cp_isolation=[*_UNICODE, *_CODE_PAGES], preemptive_behaviour=False
    )
    # A few Western accents, repeated down a column, pass as well for Cyrillic or Chinese.
    best = min(found, key=lambda own: own.chaos - 0.3 * ("cp1252" in own.could_be_from_charset), default=None)
    if best is None:
        raise CrowdweaveError(
            f"{name} is not text in a usual encoding, nor xlsx, Parquet, gzip or zip. Save it as one of "
            "those, or name its encoding with --encoding."
        )
    notes.append(f"guessed the encoding {best.encoding} (--encoding sets it)")
    return best.encoding
