"""What whole labels show before any are aligned: which labels are alike."""

from typing import NamedTuple

import numpy as np

from crowdweave.models.text.ballots import first_best
from crowdweave.models.text.edits import overlap
from crowdweave.models.text.question import Texts
from crowdweave.numerics.arrays import Floats, Ints, runs, sum_by

_MOST_PEERS = 15


class Peers(NamedTuple):
    """Pairs of labels that two workers gave to one item, both ways round."""

    one: Ints
    other: Ints
    overlap: Floats


def peers_of(texts: Texts) -> Peers:
    """Pair each label with those that follow it in its item, as if they lay in a ring."""
    label, first, size = np.arange(texts.n_labels), texts.offsets[texts.item], texts.per_item[texts.item]
    # In a ring of even size, the two labels that face each other would otherwise meet twice.
    steps = np.minimum((size - (2 * (label - first) >= size)) // 2, _MOST_PEERS)
    one, ahead = runs(label - first + 1, steps)
    other = first[one] + ahead % size[one]
    one, other = (own[texts.worker[one] != texts.worker[other]] for own in (one, other))
    alike = overlap(texts.said.strings[one], texts.said.strings[other])
    return Peers(np.append(one, other), np.append(other, one), np.tile(alike, 2))


def first_slips(texts: Texts, peers: Peers, sincere: Floats) -> tuple[Floats, Floats]:
    """Guess each label's slips, and count its words. It is held against gold, or else its nearest peer."""
    nearest, rows = np.zeros(texts.n_labels), np.flatnonzero(texts.has_gold[texts.item])
    np.maximum.at(nearest, peers.one, peers.overlap * sincere[peers.other])
    nearest[rows] = overlap(texts.said.strings[rows], texts.gold.strings[texts.item[rows]])
    words = np.maximum(texts.said.lengths, 1.0)
    return (1 - nearest) * words, words


def central(texts: Texts, peers: Peers, weight: Floats) -> Ints:
    """Find each item's label that is nearest to all of them. Words that others lack count half against it."""
    words = np.maximum(texts.said.lengths, 1)
    alike = peers.overlap + (1 - words[peers.other] / words[peers.one]).clip(0) / 2
    support = weight + sum_by(peers.one, alike * weight[peers.other], texts.n_labels)
    return first_best(texts.item, support, texts.n_items)
