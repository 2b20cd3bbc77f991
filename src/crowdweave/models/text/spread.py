"""Where texts differ too widely to be merged word by word, since a mix of them may be no sentence."""

import numpy as np

from crowdweave.engine.shards import Shards
from crowdweave.models.text.comparisons import Peers
from crowdweave.models.text.edits import words_in_order
from crowdweave.models.text.fit import Fitted
from crowdweave.models.text.question import Runs, Texts
from crowdweave.numerics.arrays import Bools, Floats, ratio, sum_by

_WIDE_ITEM, _WIDE_TASK, _WIDE_IF_REORDERED = 0.7, 0.55, 0.4
"""Shares of the words in which two labels differ."""
_REORDERED = 0.04
"""Of the words that two labels share. Those who mishear keep the order, and those who reword do not."""
_FEWEST_WORDS = 4
"""In the usual label of a task of sentences."""


def wide_items(texts: Texts, peers: Peers, weight: Floats) -> Bools:
    """Mark the items whose own labels have little in common. `weight` is by label."""
    both, item = weight[peers.one] * weight[peers.other], texts.item[peers.one]
    apart, pairs = (sum_by(item, own, texts.n_items) for own in (both * (1 - peers.overlap), both))
    return ratio(apart, pairs, empty=0) > _WIDE_ITEM


def is_reworded(shards: Shards[Fitted]) -> bool:
    """Whether a task's workers each put things in their own words, as translators do."""
    pairs, overlap, labels, words = shards.total(_sizes)
    if not pairs or words < _FEWEST_WORDS * labels:
        return False
    spread = 1 - overlap / pairs
    if not _WIDE_IF_REORDERED < spread <= _WIDE_TASK:
        return bool(spread > _WIDE_TASK)
    in_order, shared = shards.total(_shared_words)
    return bool(in_order < (1 - _REORDERED) * shared)


def _sizes(fitted: Fitted) -> tuple[float, float, float, float]:
    """Weigh the pairs of labels and their overlaps, and the labels and their words."""
    (_, texts, peers, _), weight = fitted.said, fitted.skill.weight
    both = weight[peers.one] * weight[peers.other]
    return both.sum(), (both * peers.overlap).sum(), weight.sum(), (weight * texts.said.lengths).sum()


def _shared_words(fitted: Fitted) -> tuple[float, ...]:
    """Weigh the words that pairs of labels have in the same order, and in any."""
    (_, texts, peers, _), weight = fitted.said, fitted.skill.weight
    both, said = weight[peers.one] * weight[peers.other], texts.said
    bags = Runs(said.word[np.lexsort((said.word, said.text))], said.starts)
    return tuple(
        (both * words_in_order(own.strings[peers.one], own.strings[peers.other])).sum()
        for own in (said, bags)
    )
