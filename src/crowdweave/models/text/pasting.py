"""Who pastes one text on item after item. Texts are known by 64-bit hashes of their words."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crowdweave.engine.shards import Shards
from crowdweave.models.text.question import Texts
from crowdweave.numerics.arrays import Floats, Ints, offsets_of, ratio
from crowdweave.numerics.keyed import SumsByKey

_KEYS_AT_ONCE = 1 << 22
_BY_CHANCE = 2
"""Twice the usual share of a text, and two times more, may well be chance."""
_ODD = 0x2545F4914F6CDD1D


class Weighed(NamedTuple):
    """A shard."""

    texts: Texts
    sincere: Floats
    """By label, from 0 to 1. A text that its worker gives far more than others do counts little."""


class _Hashed(NamedTuple):
    texts: Texts
    text: Ints
    """By label: the hash of its words."""
    keys: Ints
    """The distinct hashes of a text with its worker, in order."""
    key: Ints
    """By label: its place among those."""
    times: Floats
    """By label: the items to which its worker gave that text, in all the shards."""

    @classmethod
    def of(cls, texts: Texts) -> "_Hashed":
        said = texts.said
        place = np.arange(len(said.word)) - said.starts[said.text]
        text = np.diff(offsets_of(_mixed(texts.word_key[said.word] + place))[said.starts])
        keys, key = np.unique(_mixed(text + texts.worker), return_inverse=True)
        return cls(texts, text, keys, key, 1 / texts.repeats)

    def counts(self, low: int, high: int) -> SumsByKey:
        """Count the labels with each key that lies above `low`, and up to `high`."""
        own = slice(*np.searchsorted(self.keys, [low, high], "right"))
        return SumsByKey.of(self.keys[own], np.bincount(self.key)[own])

    def timed(self, keys: Ints, counts: Floats) -> "_Hashed":
        """Take in the counts of the keys that occur more than once."""
        return self._replace(times=_looked_up(self.keys, keys, counts, 1)[self.key] / self.texts.repeats)

    def variety(self) -> tuple[Floats, SumsByKey]:
        """Count each worker's distinct texts, and list those that someone may have pasted."""
        often = np.unique(self.text[self.times > _BY_CHANCE])
        return self.texts.by_worker(1 / self.times), SumsByKey.of(often, np.zeros(len(often)))

    def support(self, often: Ints, variety: Floats) -> SumsByKey:
        """Add up the variety of those who gave each of these texts."""
        rows = np.flatnonzero(np.isin(self.text, often))
        return SumsByKey.of(*SumsByKey.of(self.text[rows], variety[self.texts.worker[rows]]).merged())

    def weighed(self, often: Ints, support: Floats, variety: Floats, per_worker: Ints) -> Weighed:
        own, n = variety[self.texts.worker], per_worker[self.texts.worker]
        others = _looked_up(self.text, often, support, 0) - self.times * own
        usual = ratio(others, (variety * per_worker).sum() - n * own, empty=0).clip(0)
        return Weighed(
            self.texts, np.minimum(1, _BY_CHANCE * (usual * n + 1) / self.times) ** 2 / self.texts.repeats
        )


def weighed(shards: Shards[Texts], per_worker: Ints) -> Shards[Weighed]:
    """Say how sincere each label is."""
    hashed = shards.map(_Hashed.of)
    hashed = hashed.map(_Hashed.timed, *_repeated(hashed, int(per_worker.sum())))
    n_texts, listed = hashed.total(_Hashed.variety)
    # Those who paste have little variety, so they do not vouch for each other.
    variety = ratio(n_texts, per_worker, empty=0)
    often, support = hashed.total(_Hashed.support, listed.merged()[0], variety).merged()
    return hashed.map(_Hashed.weighed, often, support, variety, per_worker)


def _repeated(hashed: Shards[_Hashed], n_labels: int) -> tuple[Ints, Floats]:
    """Find the keys that occur more than once. A range at a time, since nearly every label has its own."""
    n_ranges, found = n_labels // _KEYS_AT_ONCE + 1, []
    for low, high in pairwise((2**64 - 1) * n // n_ranges - 2**63 for n in range(n_ranges + 1)):
        keys, counts = hashed.total(_Hashed.counts, low, high).merged()
        found.append((keys[counts > 1], counts[counts > 1]))
    keys, counts = map(np.concatenate, zip(*found, strict=True))
    return keys, counts


def _looked_up(wanted: Ints, keys: Ints, values: Floats, default: float) -> Floats:
    if not len(keys):
        return np.full(len(wanted), float(default))
    place = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[place] == wanted, values[place], default)


def _mixed(keys: Ints) -> Ints:
    """Scramble the bits one to one, so that sums of keys are no likelier to be equal than other keys."""
    bits = keys.view(np.uint64)
    for _ in range(2):
        bits = (bits ^ bits >> np.uint64(32)) * np.uint64(_ODD)
    return (bits ^ bits >> np.uint64(32)).view(np.int64)
