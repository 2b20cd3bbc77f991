"""Offsets in characters, whatever the tool counted. A span's own text shows which that was."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate

import polars as pl

from crowdweave.core.errors import counted
from crowdweave.engine.shards import added
from crowdweave.readers.marks.account import Account

Span = tuple[int, int]
_BLANKS = r"\s|\\[nr]"
"""Tools fold runs of blanks in a span's own text, and some write a line break as an escape."""
_CHARACTERS, _UTF16 = "characters", "UTF-16 units"
_WIDTHS: dict[str, Callable[[str], int]] = {
    _CHARACTERS: lambda character: 1,
    _UTF16: lambda character: 1 + (character > "\uffff"),
    "characters less carriage returns": lambda character: character != "\r",
    "UTF-16 units less carriage returns": lambda character: (character != "\r") + (character > "\uffff"),
    "bytes": lambda character: len(character.encode()),
}


def in_characters(spans: pl.DataFrame, account: Account) -> pl.DataFrame:
    """Recount the offsets that are in another unit, and mark the spans that then miss their own text."""
    if "text" not in spans:
        return spans
    start, end, text = pl.col("start"), pl.col("end"), pl.col("text")
    spans = spans.with_columns(quote=spans.get_column("quote", default=pl.lit(None, pl.String)))
    is_sound = (start >= 0) & (start <= end) & (end < 2**31) & (start % 1 == 0) & (end % 1 == 0)
    rows = (
        spans.with_row_index("at")
        .filter(is_sound, text.is_not_null())
        .cast({"start": pl.Int64, "end": pl.Int64})
    )
    quoted, misplaced = rows.filter(pl.col("quote").str.strip_chars() != ""), list[int]()
    piece, quote = (
        own.str.replace_all(_BLANKS, "") for own in (text.str.slice(start, end - start), pl.col("quote"))
    )
    moved, units = _by_word_edges(rows.join(quoted, on="at", how="anti"), account), Counter[str]()
    # One annotation was made by one version of a tool, so all its spans count alike.
    for own in quoted.filter((piece != quote).any().over("row")).partition_by("row"):
        unit, places = _by_quotes(own["text"][0], own.select("start", "end", "quote").rows())
        misplaced += [at for at, place in zip(own["at"], places, strict=True) if place is None]
        moved |= {at: place for at, place in zip(own["at"], places, strict=True) if place}
        units[unit] += unit != _CHARACTERS
    for unit, n in sorted((+units).items()):
        account.notes.append(f"{account.in_task} recounted the offsets of {counted(n, 'label')} from {unit}")
    for side, name in enumerate(("start", "end") if moved else ()):
        spans = spans.with_columns(
            spans[name].clone().scatter(list(moved), [own[side] for own in moved.values()])
        )
    return spans.with_columns(is_misplaced=pl.int_range(pl.len()).is_in(misplaced))


def _by_quotes(text: str, spans: Sequence[tuple[int, int, str]]) -> tuple[str, list[Span | None]]:
    """Choose the unit in which most spans cover their own text. Gives None for each that does not."""

    def found(unit: str, start: int, end: int, quote: str) -> Span | None:
        place = _recounted(text, unit, start, end)
        return (
            place
            if place and re.sub(_BLANKS, "", text[slice(*place)]) == re.sub(_BLANKS, "", quote)
            else None
        )

    readings = ((unit, [found(unit, *span) for span in spans]) for unit in _WIDTHS)
    return min(readings, key=lambda reading: reading[1].count(None))


def _by_word_edges(spans: pl.DataFrame, account: Account) -> dict[int, Span]:
    """With no quotes, take the offsets for UTF-16 units if only so do the spans follow the words."""
    spans = spans.filter(pl.col("text").str.slice(0, pl.col("end")).str.contains(r"[^\x00-\uffff]"))
    moved, n_fit = {}, Counter[str]()
    for at, text, start, end in spans.sort("item").select("at", "text", "start", "end").iter_rows():
        if place := _recounted(text, _UTF16, start, end):
            moved[at] = place
            n_fit[_UTF16] += follows_words(text, *place)
        n_fit[_CHARACTERS] += follows_words(text, start, end)
    counts = n_fit[_UTF16], n_fit[_CHARACTERS], len(spans)
    if not account.choices.choose("UTF-16", counts, added, _show_utf16) or not moved:
        return {}
    account.warnings.append(
        f"{account.where} seems to count offsets in UTF-16 units, as browsers do: only so do its spans "
        f"after an emoji follow the words. Recounted {counted(len(moved), 'span')} in characters."
    )
    return moved


def _show_utf16(counts: tuple[int, int, int]) -> bool:
    fit_in_units, fit_in_characters, n_spans = counts
    return fit_in_units > 2 * fit_in_characters + 1 and 2 * fit_in_units >= n_spans


def follows_words(text: str, start: int, end: int) -> bool:
    piece = text[start:end]
    cuts = (text[max(at - 1, 0) : at + 1] for at in (start, end))
    return (
        end <= len(text)
        and piece == piece.strip()
        and not any(len(own) == 2 and own.isalnum() for own in cuts)
    )


def _recounted(text: str, unit: str, start: int, end: int) -> Span | None:
    places = _places(text, unit)
    return (places[start], places[end]) if start in places and end in places else None


@lru_cache(maxsize=len(_WIDTHS))
def _places(text: str, unit: str) -> dict[int, int]:
    """Map each offset in that unit to its offset in characters."""
    return {offset: at for at, offset in enumerate(accumulate(map(_WIDTHS[unit], text), initial=0))}
