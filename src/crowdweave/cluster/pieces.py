"""Cut files into pieces that the nodes read apart, and join what the pieces say about the whole."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import polars as pl

from crowdweave.cluster.parquet_pieces import MAGIC, ParquetPiece, parquet_pieces
from crowdweave.cluster.places import Place
from crowdweave.cluster.text_pieces import SmallFile, TextPiece, text_pieces
from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.receipt import Tally, notes_of_pieces
from crowdweave.readers.columns import TOOK_NO
from crowdweave.readers.containers import ZIP
from crowdweave.readers.options import Options, Source
from crowdweave.readers.sources import joined, lone_worker_warning

Piece = ParquetPiece | SmallFile | TextPiece

_HEAD_BYTES = 2**16
_TEXT_BYTES_A_ROW = 32
# The notes on guesses that must be the same in all of a file.
_GUESSES = "read the column", "read times"


def pieces_of(file: tuple[Place, int], options: Options, most_rows: int, scratch: Place) -> Sequence[Piece]:
    """Cut a file of this size by its content, whatever its name."""
    place, size = file
    head = place.read(0, min(size, _HEAD_BYTES))
    if head.startswith(MAGIC):
        return parquet_pieces(place, size, most_rows)
    if head.startswith(ZIP):
        raise CrowdweaveError(
            f"A cluster reads Parquet, CSV and JSON Lines, and {place} is a workbook or a zip archive. "
            "Unpack it, or convert it with `crowdweave convert --to parquet`."
        )
    return text_pieces(place, size, head, options, most_rows * _TEXT_BYTES_A_ROW, scratch)


def are_typed(pieces: Sequence[Piece]) -> bool:
    """Whether all the labels are text, whose ids may have stray spaces."""
    return not any(isinstance(piece, ParquetPiece) for piece in pieces)


def unusable_in(pieces: Sequence[Piece], sources: Sequence[Source]) -> dict[Place, dict[str, str]]:
    """Find the times or work times that only some of a file's pieces could read, as `Document.unusable`."""
    found: dict[Place, dict[str, list[str]]] = {}
    for piece, source in zip(pieces, sources, strict=True):
        for note in source.receipt.notes:
            if isinstance(note, Tally) and note.words == TOOK_NO:
                found.setdefault(piece.place, {}).setdefault(note.about, []).extend(note.examples)
    n_pieces = Counter(piece.place for piece in pieces)
    return {
        place: {use: min(causes) for use, causes in own.items()}
        for place, own in found.items()
        if any(len(causes) < n_pieces[place] for causes in own.values())
    }


def whole_of(
    pieces: Sequence[Piece], sources: Sequence[Source], workers: Sequence[pl.DataFrame], notes: Sequence[str]
) -> Source:
    """Join the pieces' sources into one, with the receipt that one machine would give.

    Each of `workers` shows whether its piece has more than one.
    """
    notes, crowds = list(notes), {}
    for place, group in groupby(range(len(pieces)), lambda number: pieces[number].place):
        numbers = list(group)
        own, crowds[str(place)] = [sources[at] for at in numbers], pl.concat([workers[at] for at in numbers])
        if len(set(map(_guesses, own))) > 1:
            raise CrowdweaveError(
                f"What the columns of {place} stand for is unclear: the guess differs from one part of the "
                "file to the next. Call them task, item, worker, label and time, write times as "
                "2024-05-31T14:30:00, and drop the other columns."
            )
        notes += notes_of_pieces(source.receipt.notes for source in own)
    if sum(source.by_position for source in sources) > 1:
        raise CrowdweaveError("A cluster cannot number the items by row. Give the labels an item column.")
    whole = joined(sources)
    warnings = tuple(dict.fromkeys([*whole.warnings, *lone_worker_warning(crowds)]))
    notes += warnings
    return replace(
        whole, warnings=warnings, receipt=replace(whole.receipt, notes=tuple(dict.fromkeys(notes)))
    )


def _guesses(source: Source) -> tuple[object, ...]:
    notes = (note for note in source.receipt.notes if note.startswith(_GUESSES))
    return "task" in source.table, *(note.words if isinstance(note, Tally) else note for note in notes)
