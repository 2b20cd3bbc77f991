"""The vote in each slot: who said which word, and which words may be the true one."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from crowdweave.core.caching import cached
from crowdweave.models.text.alignment import NOTHING, align
from crowdweave.models.text.question import Runs, Texts
from crowdweave.numerics.arrays import TIE, Bools, Floats, Ints, compact, offsets_of, runs, sum_by

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Ballots:
    """Each label has a vote in each slot of its item. The distinct votes in a slot are its options."""

    item: Ints
    """By slot."""
    slot: Ints
    """By option, as is `word`. A slot's options lie side by side."""
    word: Ints
    """NOTHING for the option that the slot is empty."""
    is_centre: Bools
    """The option that the centre takes."""
    votes: "csr_array"
    """Labels by options, with 1 for each vote."""
    shares: "csr_array"
    """The same, but leaving out a run of words is one act, which those slots share."""
    option_of_word: Ints
    """For each word of the labels."""

    @property
    def n_slots(self) -> int:
        return len(self.item)

    def by_slot(self, values: Floats) -> Floats:
        return sum_by(self.slot, values, self.n_slots)

    @cached
    def is_word(self) -> Bools:
        return np.asarray(self.word != NOTHING)

    @cached
    def option_item(self) -> Ints:
        return self.item[self.slot]

    @cached
    def words(self) -> tuple[Ints, Ints]:
        """The options' distinct words, and each option's place among them."""
        words, place = compact(self.word - NOTHING, self.word.max(initial=0) + 1 - NOTHING)
        return words + NOTHING, place

    @cached
    def squared_shares(self) -> "csr_array":
        return self.shares.power(2)

    def winners(self, scores: Floats) -> Ints:
        """Give each slot's best option."""
        return first_best(self.slot, scores, self.n_slots)

    def spelled(self, options: Ints, n_items: int) -> Runs:
        """Give each item the words among these options."""
        words = options[self.is_word[options]]
        return Runs(self.word[words], offsets_of(np.bincount(self.item[self.slot[words]], minlength=n_items)))


def first_best(group: Ints, scores: Floats, n_groups: int) -> Ints:
    """Find the first place of each group's highest score. Every group must have members."""
    top, place = np.full(n_groups, -np.inf), np.full(n_groups, len(group))
    np.maximum.at(top, group, scores)
    leaders = np.flatnonzero(scores >= top[group] - TIE)
    np.minimum.at(place, group[leaders], leaders)
    return place


def ballots_of(texts: Texts, centres: Runs) -> Ballots:
    """Align the labels to their items' centres, and count the votes."""
    from scipy.sparse import csr_array

    said, item = texts.said, texts.item
    slots = align(said, item, centres, texts.vocabulary)
    first, n_slots = slots.starts[item], np.diff(slots.starts)
    label, slot = runs(first, n_slots[item])
    vote_of_word = (offsets_of(n_slots[item])[:-1] - first)[said.text] + slots.of_word
    word, usual = np.full(len(slot), NOTHING), np.full(slots.starts[-1], NOTHING)
    word[vote_of_word], usual[slots.of_centre] = said.word, centres.word

    # Most votes are for the centre's word, and need no sorting.
    size, differs = len(texts.vocabulary) + 1, np.flatnonzero(word != usual[slot])
    keys = np.concatenate([np.arange(len(usual)) * size + usual, slot[differs] * size + word[differs]])
    keys, place = np.unique(keys - NOTHING, return_inverse=True)
    option = place[slot]
    option[differs] = place[len(usual) :]

    # A label skips a word if it lacks one that the centre has, or that half of the labels have.
    owner = np.repeat(np.arange(texts.n_items), n_slots)
    is_filled = (usual != NOTHING) | (
        2 * np.bincount(slots.of_word, minlength=len(usual)) >= texts.per_item[owner]
    )
    skips, share = np.flatnonzero((word == NOTHING) & is_filled[slot]), np.ones(len(slot))
    words_before = np.searchsorted(vote_of_word, skips)
    _, run, lengths = np.unique(words_before + label[skips], return_inverse=True, return_counts=True)
    share[skips] = 1 / lengths[run]
    rows, shape = offsets_of(n_slots[item]), (texts.n_labels, len(keys))
    return Ballots(
        item=owner,
        slot=keys // size,
        word=keys % size + NOTHING,
        is_centre=np.bincount(place[: len(usual)], minlength=len(keys)) > 0,
        votes=csr_array((np.ones(len(option)), option, rows), shape),
        shares=csr_array((share, option, rows), shape),
        option_of_word=option[vote_of_word],
    )
