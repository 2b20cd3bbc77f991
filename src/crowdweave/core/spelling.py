"""When two labels are one: by their spelling, or because the user maps one to the other."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from crowdweave.core.errors import counted, listed
from crowdweave.core.values import MISSING, NO_TAGS, TAG_SEPARATOR, as_text, conform, pick
from crowdweave.numerics.arrays import Ints

_WHOLE = re.compile(r"([+-]?\d+)\.0+")
# Not `007` or `1e3`, which may well be codes.
_NUMBER = re.compile(r"[+-]?(0|[1-9]\d*|(0|[1-9]\d*)?\.\d+(e[+-]?\d{1,2})?|[0-9]e[+-]\d\d?)")
_LOOKALIKES = str.maketrans({"\u2212": "-", "\u2019": "'", "\u200b": None, "\ufeff": None})
_FULL_STOPS = ".", "\u3002"
_EXACT_DIGITS = 15


@dataclass(frozen=True)
class Spelling:
    """`3` and `3.0` are always one label. Unless `exact`, so are `Yes`, ` yes ` and `yes.`."""

    mapping: Mapping[str, str] = field(default_factory=dict)
    exact: bool = False

    @property
    def names_blanks(self) -> bool:
        """Whether the map makes a class of the blank labels."""
        return bool(self.mapping.get(""))

    def key(self, text: str) -> str:
        """Labels with one key are one label."""
        if not self.exact:
            if not text.isascii():
                text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
            text = " ".join(text.casefold().split())
            if text.endswith(_FULL_STOPS) and text[-2:-1].isalnum():
                text = text[:-1]
            if len(text) <= _EXACT_DIGITS and _NUMBER.fullmatch(text):
                return repr(float(text) + 0).removesuffix(".0")
        return whole[1] if (whole := _WHOLE.fullmatch(text)) else text

    def places(self, values: pl.Series, among: pl.Series) -> Ints:
        """Where each value stands among distinct labels of any type, or MISSING."""
        known, wanted = as_text(among).to_list(), as_text(values).to_list()
        place = {self.key(text): index for index, text in enumerate(known)}
        found = {text: place.get(self.key(text), MISSING) for text in set(wanted) - {None}}
        return np.array([found.get(text, MISSING) for text in wanted], dtype=np.int64)

    def like(self, values: pl.Series, labels: pl.Series, what: str) -> pl.Series:
        """Give `values` the type and the spelling of these distinct labels. `what` names them in an error."""
        values = conform(values, labels, what)
        if values.dtype != pl.String:
            return values
        own = values.replace(self.merged(dict.fromkeys(values.drop_nulls().unique(), 1)))
        return pick(labels, self.places(values, labels)).fill_null(own)

    def mapped(self, values: pl.Series) -> pl.Series:
        """The values as text, after the user's map. It applies once, to a whole label or else to its tags."""
        targets = {self.key(new): new for new in self.mapping.values()}
        targets |= {self.key(old): new for old, new in self.mapping.items()}

        def one(text: str) -> str:
            if (key := self.key(text)) in targets:
                return targets[key]
            return TAG_SEPARATOR.join(targets.get(self.key(tag), tag) for tag in text.split(TAG_SEPARATOR))

        texts = as_text(values)
        return texts.replace({text: one(text) for text in texts.drop_nulls().unique()})

    def merged(self, counts: Mapping[str, int]) -> dict[str, str]:
        """The spelling that stands for each: a number's shortest, and else the commonest tidy one."""
        keys = {text: self.key(text) for text in counts}
        if len(set(keys.values())) == len(keys):
            return {text: text for text in keys}

        def rank(text: str) -> tuple[bool, int, int, str]:
            uses = 0 if _NUMBER.fullmatch(keys[text]) else counts[text]
            return text != tidy(text).rstrip("."), -uses, len(text), text

        best = {keys[text]: text for text in sorted(counts, key=rank, reverse=True)}
        return {text: best[key] for text, key in keys.items()}


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())


def tags_in(text: str) -> list[str]:
    return [tag for part in text.split(TAG_SEPARATOR) if (tag := part.strip()) not in ("", NO_TAGS)]


def tag_set(tags: Iterable[str]) -> str:
    return TAG_SEPARATOR.join(sorted(set(tags))) or NO_TAGS


def map_note(given: Iterable[str], mapped: Iterable[str], limit: int = 5) -> str:
    """Say what the map changed, with the labels that became one side by side."""
    sources: dict[str, list[str]] = {}
    for old, new in zip(given, mapped, strict=True):
        sources.setdefault(new, []).append(old)
    said = [f"{listed(olds)} to {listed([new])}" for new, olds in sources.items()]
    rest = [f"others to {counted(len(said) - limit, 'more label')}"] if len(said) > limit else []
    return "mapped " + "; ".join([*said[:limit], *rest])


def merge_notes(what: str, merged: Mapping[str, str]) -> list[str]:
    changed = {old: new for old, new in sorted(merged.items()) if old != new}
    note = f"merged the {what} {listed(changed)} into {listed(changed.values())}"
    return [f"{note} (--keep-spellings keeps them apart)"] if changed else []
