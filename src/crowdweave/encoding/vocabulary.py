"""The distinct labels and ids: which are blank, and which are one."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.kind import Kind
from crowdweave.core.marks import classes_in
from crowdweave.core.spelling import Spelling, map_note, merge_notes, tags_in
from crowdweave.core.values import MISSING, as_text, class_order, conform, factorise, places, series_of
from crowdweave.kinds.classes import Classes
from crowdweave.numerics.arrays import Bools, Ints, compact


def label_codes(
    column: pl.Series,
    spelling: Spelling,
    abstain: Sequence[object],
    silence: object,
    has_abstained: bool = False,
) -> tuple[pl.Series, Ints, Bools, list[str]]:
    """All tasks' labels after the map, with what silence stands for; each row's code, or MISSING for a
    blank; which of the labels abstain; and notes. `has_abstained` says that the reader found some."""
    if spelling.names_blanks:
        column = as_text(column).fill_null("")
    given, codes = factorise(column)
    mapped, notes = _mapped(given, spelling) if spelling.mapping else (given, [])
    values = mapped.filter(mapped.str.strip_chars() != "") if mapped.dtype == pl.String else mapped
    if silence is not None:
        values = pl.concat([values, conform(series_of([silence]), values, "silence=")])
    if spelling.mapping or silence is not None or len(values) < len(given):
        values = values.unique().sort()
        codes = np.append(places(mapped, values), MISSING)[codes]
    abstains = np.zeros(len(values), bool)
    if len(abstain):
        abstains = spelling.places(values, series_of(abstain)) != MISSING
        notes += (
            [] if has_abstained or abstains.any() else [f"no label matches the abstentions {listed(abstain)}"]
        )
    return values, codes, abstains, notes


def _mapped(values: pl.Series, spelling: Spelling) -> tuple[pl.Series, list[str]]:
    """Labels keep their type where the map's targets fit it."""
    old, new = as_text(values), spelling.mapped(values)
    changed = old != new
    notes = [map_note(old.filter(changed), new.filter(changed))] if changed.any() else []
    seen = {spelling.key(part) for text in old for part in (text, *tags_in(text), *classes_in(text))}
    if idle := [text for text in spelling.mapping if spelling.key(text) not in seen]:
        notes.append(f"no label matches {listed(idle)} in the map")
    try:
        typed = conform(new, values, "the map")
    except CrowdweaveError:
        return new, notes
    return (typed if as_text(typed).equals(new) else new), notes


def merge_labels(
    values: pl.Series, codes: Ints, spelling: Spelling, kind: Kind | None, times: Ints | None = None
) -> tuple[pl.Series, Ints, list[str]]:
    """One task's labels in order, each in one spelling; the rows' codes among them; what was merged.

    `times` says how many labels each row stands for.
    """
    used, codes = compact(codes, len(values))
    values = values if len(used) == len(values) else values[used]
    if values.dtype != pl.String:
        return values, codes, []
    counts = dict(zip(values.to_list(), np.bincount(codes, times).astype(int).tolist(), strict=True))
    merged, notes = (kind or Classes()).spell(counts, spelling)
    spelled = [merged[text] for text in counts]
    classes = pl.Series(values.name, list(dict.fromkeys(spelled)), pl.String)
    classes = classes[class_order(classes)]
    place = {text: index for index, text in enumerate(classes.to_list())}
    new_codes = np.array([place[text] for text in spelled], dtype=np.int64)
    is_same = np.array_equal(new_codes, np.arange(len(new_codes)))
    return classes, codes if is_same else new_codes[codes], notes


def merge_ids(ids: pl.Series, codes: Ints, role: str) -> tuple[tuple[pl.Series, Ints], list[str]]:
    """An id stays as typed, unless it differs from another only in outer spaces or Unicode form."""
    if not (changes := id_changes(ids)):
        return (ids, codes), []
    merged, new_codes = factorise(ids.replace(changes))
    return (merged, new_codes[codes]), merge_notes(f"{role} ids", changes)


def id_changes(ids: pl.Series) -> dict[str, str]:
    """Give the form that each id takes, for those that `merge_ids` changes."""
    if ids.dtype != pl.String or not ids.str.contains(r"^\s|\s$|[^\x00-\x7f]").any():
        return {}
    ids = ids.unique(maintain_order=True)
    key = ids.str.strip_chars().str.normalize("NFC")
    changed = key.is_duplicated() & (key != ids)
    return dict(zip(ids.filter(changed), key.filter(changed), strict=True))


def lookalike_notes(workers: pl.Series) -> list[str]:
    """`Ann` and `ann` stay two workers, but may well be one person."""
    if workers.dtype != pl.String:
        return []
    alike = workers.filter(workers.str.normalize("NFKC").str.to_lowercase().is_duplicated())
    return [f"kept the workers {listed(alike)} apart, though their ids look alike"] if len(alike) else []
