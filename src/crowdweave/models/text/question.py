"""Texts as the maths sees them: runs of word codes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from crowdweave.core.caching import cached
from crowdweave.core.fit import Tally
from crowdweave.core.questions import Structure
from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of, runs

Strings = NDArray[np.object_]
_CODE_POINTS = 0x110000
_EFFORT = 2
"""Of a label, and of each of its words."""


@dataclass(frozen=True, eq=False)
class Runs:
    """Several texts, end to end. Text t's words lie from `starts[t]` to `starts[t + 1]`."""

    word: Ints
    starts: Ints

    @cached
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    @cached
    def text(self) -> Ints:
        """The text that each word is in."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def places(self, texts: Ints) -> Ints:
        """List where the words of these texts lie."""
        return runs(self.starts[texts], self.lengths[texts])[1]

    def take(self, texts: Ints) -> "Runs":
        return Runs(self.word[self.places(texts)], offsets_of(self.lengths[texts]))

    def between(self, first: int, last: int) -> "Runs":
        starts = self.starts[first : last + 1]
        return Runs(self.word[starts[0] : starts[-1]], starts - starts[0])

    def replaced(self, chosen: Bools, others: "Runs") -> "Runs":
        """Take the chosen texts from `others`, which has as many."""
        both = Runs(np.append(self.word, others.word), offsets_of(np.append(self.lengths, others.lengths)))
        return both.take(np.arange(len(chosen)) + len(chosen) * chosen)

    @cached
    def strings(self) -> Strings:
        """Each text with one character for each word, which is the form that rapidfuzz is quickest on."""
        whole = (self.word % _CODE_POINTS).astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        return np.array([whole[start:end] for start, end in pairwise(self.starts.tolist())], object)


@dataclass(frozen=True, eq=False, kw_only=True)
class Texts(Structure):
    """Labels that are free text."""

    holds: ClassVar[str] = "free text"
    said: Runs
    """By label."""
    gold: Runs
    """By item, and empty where there is none."""
    vocabulary: Strings
    """Each word's letters, without case or punctuation."""
    word_key: Ints
    """A hash of each word's letters. Blocks number their words apart, and know them by this."""
    stands_alone: Bools
    """The words that need no space beside them: signs, and the letters of scripts without spaces."""
    typed: Strings
    """Each label as it was typed."""
    form: Ints
    """For each word of `said`, its place among `forms`."""
    forms: Strings
    """The words as they were typed, with the punctuation and spaces around them."""

    @property
    def effort(self) -> Ints:
        return _EFFORT * (self.offsets + self.said.starts[self.offsets])

    def between(self, first: int, last: int) -> Self:
        start, end = self.offsets[[first, last]]
        return replace(
            super().between(first, last),
            said=self.said.between(start, end),
            gold=self.gold.between(first, last),
            typed=self.typed[start:end],
            form=self.form[self.said.starts[start] : self.said.starts[end]],
        )

    def labelled(self) -> Self:
        """Leave out the items that have no label."""
        items = np.flatnonzero(self.per_item)
        offsets = offsets_of(self.per_item[items])
        return replace(self, offsets=offsets, gold=self.gold.take(items), has_gold=self.has_gold[items])

    def blank(self) -> "Wording":
        n = self.n_items
        return Wording(np.full(n, None), np.zeros(n), Tally(*np.zeros((4, 0))), np.zeros(0))

    @cached
    def repeats(self) -> Ints:
        """For each label, how many its worker gave to its item."""
        return group_sizes(self.item * self.n_workers + self.worker)


def group_sizes(keys: Ints) -> Ints:
    """Count, for each key, those that equal it."""
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return sizes[group]


class Wording(NamedTuple):
    """A model's answers."""

    text: Strings
    """By item, and None where it has no labels. A gold item's is left for the caller to replace."""
    confidence: Floats
    tally: Tally
    weight: Floats
    """By label: how much it counted."""

    @staticmethod
    def concatenated(parts: Sequence["Wording"]) -> "Wording":
        text, confidence, tally, weight = zip(*parts, strict=True)
        join = np.concatenate
        return Wording(join(text), join(confidence), Tally.concatenated(tally), join(weight))
