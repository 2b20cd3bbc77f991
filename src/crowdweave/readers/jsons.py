"""JSON and JSON Lines. Numbers stay text, so that an id is never rounded or rewritten."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.other_tables import as_plain
from crowdweave.readers import limits

_STARTS = re.compile(rb'\s*(?:\{\s*["}]|\[\s*[\[\]{"\d-]|//[^\n]*\s*[\[{])')
_GAP = re.compile(r"\s*")
_ESCAPES = re.compile(rb"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F]\w\w)|\\\\")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], dtype=np.int8)


class Number(str):
    """A JSON number, as it was written."""

    __slots__ = ()


def _decoder(**settings: Any) -> json.JSONDecoder:
    return json.JSONDecoder(
        parse_int=Number, parse_float=Number, parse_constant=lambda _: None, strict=False, **settings
    )


_CELLS = _decoder()


def looks_like_json(data: bytes) -> bool:
    return bool(_STARTS.match(data))


def read_json(data: bytes, name: str, notes: list[str]) -> list[Any]:
    """The elements of an array, or else the values that follow each other, as in JSON Lines."""
    doubled: set[str] = set()

    def build(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(built := dict(pairs)) < len(pairs):
            doubled.update(key for key, value in pairs if built[key] != value)
        return built

    text, decode = _checked(data, name).decode(), _decoder(object_pairs_hook=build).raw_decode
    values, at = [], 0
    try:
        while (gap := _GAP.match(text, at)) and gap.end() < len(text):
            value, at = decode(text, gap.end())
            values += value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        raise CrowdweaveError(
            f"{name} is not valid JSON at line {error.lineno:,}, column {error.colno:,}: "
            f"{error.msg.lower()}. JSON allows no comment and no comma after the last entry. Mend it, or "
            "export it again."
        ) from None
    if doubled:
        notes.append(f"the keys {listed(sorted(doubled))} stand twice in one object: kept the last value")
    return values


def holds_objects(records: Sequence[Any]) -> bool:
    """Whether records have others within them, as a platform's export has."""
    cells = (cell for record in records if isinstance(record, Mapping) for cell in record.values())
    return any(
        isinstance(cell, Mapping) or (isinstance(cell, list) and any(isinstance(c, Mapping) for c in cell))
        for cell in cells
    )


def as_json(records: Sequence[Any], name: str, notes: list[str]) -> tuple[list[Any], int]:
    """Give the records as their JSON file would, and that file's size."""
    try:
        data = json.dumps(records, default=as_plain).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise CrowdweaveError(f"{name} cannot be read as JSON ({error}). Give plain records.") from None
    return read_json(data, name, notes), len(data)


def from_cell(text: str, where: str) -> Any:
    """The JSON that an export keeps within a cell."""
    if "\\u" in text or text.count("[") + text.count("{") > limits.MOST_NESTING:
        text = _checked(text.encode(), where).decode()
    try:
        return _CELLS.decode(text)
    except json.JSONDecodeError as error:
        raise CrowdweaveError(
            f"{where} is not valid JSON ({error.msg.lower()}): {listed([text])}. Export the file again."
        ) from None


def _checked(data: bytes, name: str) -> bytes:
    """Within the limits, and with a replacement character for each half of a character."""
    if b"\\ud" in data or b"\\uD" in data:
        data = _ESCAPES.sub(lambda match: rb"\ufffd" if match[1] else match[0], data)
    if len(data) > limits.MOST_CELL_BYTES or data.count(b"[") + data.count(b"{") > limits.MOST_NESTING:
        bare = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        _check_nesting(np.frombuffer(bare.translate(None, _NOT_STRUCTURE), np.uint8), name)
        # A string past the limit covers one of these points.
        for at in range(0, len(bare), limits.MOST_CELL_BYTES):
            first, last = bare.rfind(b'"', 0, at), bare.find(b'"', at)
            if last - first > limits.MOST_CELL_BYTES and bare.count(b'"', 0, at) % 2:
                limits.check_cell(last - first - 1, name)
    return data


def _check_nesting(marks: Any, name: str) -> None:
    depth, in_string = 0, False
    for at in range(0, len(marks), limits.MIB):
        chunk = marks[at : at + limits.MIB]
        quoted = np.logical_xor.accumulate(chunk == ord('"')) ^ in_string
        depths = depth + np.cumsum(np.where(quoted, 0, _STEPS[chunk]), dtype=np.int64)
        if depths.max() > limits.MOST_NESTING:
            raise CrowdweaveError(
                f"{name} nests JSON deeper than the limit of {limits.MOST_NESTING} levels. No export does: "
                "check the file."
            )
        depth, in_string = int(depths[-1]), bool(quoted[-1])


def text_in(value: Any) -> str | None:
    """A JSON value as a cell."""
    if value is None or isinstance(value, str):
        return None if value is None else str(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def table_of(records: Sequence[Mapping[str, Any]], name: str, n_bytes: int) -> pl.DataFrame:
    """Every key of every record is a column of text, or of lists of text."""
    keys = list({key: None for record in records for key in record})
    limits.check_shape(len(records), len(keys), n_bytes, name)
    return pl.DataFrame({key: column_of([record.get(key) for record in records]) for key in keys})


def column_of(values: list[Any]) -> pl.Series:
    types = set(map(type, values))
    if types <= {str, Number, type(None)}:
        return pl.Series(values, dtype=pl.String)
    if list not in types:
        return pl.Series(list(map(text_in, values)), dtype=pl.String)
    rows = (value if value is None or isinstance(value, list) else [value] for value in values)
    return pl.Series(
        [None if row is None else list(map(text_in, row)) for row in rows], dtype=pl.List(pl.String)
    )
