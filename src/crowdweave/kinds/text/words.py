"""Cut texts into words, in any script."""

import unicodedata
from typing import NamedTuple

import polars as pl

from crowdweave.core.values import factorise
from crowdweave.models.text.question import Runs
from crowdweave.numerics.arrays import Bools, Ints, offsets_of

_SCRIPTS = "Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"
_UNSPACED = "".join(rf"\p{{{script}}}" for script in _SCRIPTS) + r"\u30fc\uff70"
_MARK = r"\p{M}\uff9e\uff9f\u200c\u200d\u00ad"
_SIGN = r"\p{Sc}\p{Sm}\p{So}%&"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}]][{_MARK}]*"
_APOSTROPHES = "'\u2019\u02bc`\u00b4"
_GAP = rf"[^\p{{L}}\p{{N}}{_SIGN}]"
# A number keeps its sign and its point. A sign, or a letter of a script without spaces, is a word by itself.
_WORD = (
    rf"(?:\B-[0-9](?:{_LETTER})*|(?:{_LETTER})+)(?:[{_APOSTROPHES}](?:{_LETTER})+)*"
    rf"|[\p{{L}}\p{{N}}{_SIGN}][{_MARK}]*"
)
_WORD = rf"(?:\B-)?[0-9]+(?:[.,:][0-9]+)+|{_WORD}"
# What stands between two words belongs to the first, as far as the last space or an opening bracket.
_FORM = rf"{_GAP}*?(?:{_WORD})(?:{_GAP}*(?:\s|$)|[{_GAP}--[\p{{Ps}}\p{{Pi}}]]*)"
_PLAIN = str.maketrans(dict.fromkeys(_APOSTROPHES, "'") | dict.fromkeys("\u200c\u200d\u00ad\ufe0f"))


class Words(NamedTuple):
    """The words of several texts. A text's forms join up to the text, unless it has no word."""

    runs: Runs
    vocabulary: list[str]
    form: Ints
    forms: list[str]


def words_of(texts: pl.Series) -> Words:
    """Cut texts into words, and give one code to those that differ only in case or Unicode form."""
    found = texts.fill_null("").str.extract_all(_FORM)
    forms, form = factorise(found.explode(empty_as_null=False))
    keys = pl.Series([_key(word) for word in forms.str.extract(_WORD, 0).to_list()], dtype=pl.String)
    vocabulary, word = factorise(keys)
    starts = offsets_of(found.list.len().cast(pl.Int64).to_numpy())
    return Words(Runs(word[form], starts), vocabulary.to_list(), form, forms.to_list())


def hashed(vocabulary: list[str]) -> Ints:
    return pl.Series(vocabulary, dtype=pl.String).hash().reinterpret(signed=True).to_numpy()


def stand_alone(vocabulary: list[str]) -> Bools:
    """Mark the words that need no space beside them."""
    return pl.Series(vocabulary, dtype=pl.String).str.contains(rf"^[{_UNSPACED}{_SIGN}]").to_numpy()


def _key(word: str) -> str:
    if word.isascii():
        return word.lower().replace("`", "'")
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", word.translate(_PLAIN)).casefold())
