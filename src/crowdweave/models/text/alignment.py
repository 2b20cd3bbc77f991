"""Align each item's labels into slots, by laying them against one text, the item's centre."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from crowdweave.models.text.edits import likeness
from crowdweave.models.text.question import Runs, Strings
from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of, runs

NOTHING = -1
_PAIRING = 0.5
"""The worth of putting two words in one slot, to which their likeness is added."""
_MOST_CELLS = 400
"""Past this, two stretches that share no word are paired in order, whatever their spelling."""


class Slots(NamedTuple):
    """Item i's slots lie from `starts[i]` to `starts[i + 1]`. A label has one word in a slot, or none."""

    starts: Ints
    of_word: Ints
    """The slot of each word of the labels."""
    of_centre: Ints
    """The same for the centres."""


def align(said: Runs, item: Ints, centres: Runs, vocabulary: Strings) -> Slots:
    """Give each word of a centre a slot, and make room between those for the words that labels add."""
    own = centres.take(item)
    partner = _partners(said, own, centres.strings[item], vocabulary)
    is_paired, word = partner != NOTHING, np.arange(len(partner))
    # An added word follows the last paired word of its label, or else opens the label.
    first = said.starts[said.text]
    last = np.maximum.accumulate(np.where(is_paired, word, first - 1))
    passed = np.where(last >= first, partner[last] + 1 - own.starts[said.text], 0)
    # An item has a gap before each word of its centre, and one at the end.
    first_gaps = centres.starts + np.arange(len(centres.starts))
    gap = first_gaps[item][said.text] + passed
    widths = np.zeros(first_gaps[-1], int)
    np.maximum.at(widths, gap[~is_paired], (word - last)[~is_paired])
    has_word = np.ones(len(widths), bool)
    has_word[first_gaps[1:] - 1] = False
    opens = offsets_of(widths + has_word)
    return Slots(opens[first_gaps], opens[gap] + word - last - 1, opens[1:][has_word] - 1)


def _partners(said: Runs, own: Runs, centres: Strings, vocabulary: Strings) -> Ints:
    """Pair words with those of the label's own centre: the equal ones, and between them the most alike."""
    is_changed, is_lost = _edited(said, own, centres)
    partner = np.full(len(said.word), NOTHING)
    partner[~is_changed] = np.flatnonzero(~is_lost)
    # The words between two equal ones are a stretch, which has one number on both sides.
    n_stretches = len(centres) + np.count_nonzero(~is_changed)
    changed, lost = np.flatnonzero(is_changed), np.flatnonzero(is_lost)
    rows, columns = (
        np.bincount(side.text[at] + at - np.arange(len(at)), minlength=n_stretches)
        for side, at in ((said, changed), (own, lost))
    )
    tops, lefts, cells = offsets_of(rows)[:-1], offsets_of(columns)[:-1], rows * columns
    plain = (cells == 1) | (cells > _MOST_CELLS)
    shorter = np.minimum(rows, columns)[plain]
    partner[changed[runs(tops[plain], shorter)[1]]] = lost[runs(lefts[plain], shorter)[1]]

    rows, columns, tops, lefts, cells = (a[~plain & (cells > 0)] for a in (rows, columns, tops, lefts, cells))
    table, cell = runs(0 * cells, cells)
    row, column = np.divmod(cell, columns[table])
    one, other = changed[tops[table] + row], lost[lefts[table] + column]
    worth = _PAIRING + likeness(vocabulary[said.word[one]], vocabulary[own.word[other]])
    chosen = _best_pairs(worth, row, column, columns[table], np.cumsum(cells) - 1)
    partner[one[chosen]] = other[chosen]
    return partner


def _edited(said: Runs, own: Runs, centres: Strings) -> tuple[Bools, Bools]:
    """Mark the words on each side that the fewest edits touch."""
    from rapidfuzz.distance import Levenshtein

    # This is the one call for each label, since rapidfuzz lists edits for one pair at a time.
    differ = np.flatnonzero(centres != said.strings)
    each = [own.as_list() for own in map(Levenshtein.editops, centres[differ], said.strings[differ])]
    label = np.repeat(differ, np.fromiter(map(len, each), int, len(each)))
    edits = np.fromiter(chain.from_iterable(each), [("tag", "U1"), ("own", int), ("said", int)], len(label))
    is_changed, is_lost = np.zeros(len(said.word), bool), np.zeros(len(own.word), bool)
    is_changed[(said.starts[label] + edits["said"])[edits["tag"] != "d"]] = True
    is_lost[(own.starts[label] + edits["own"])[edits["tag"] != "i"]] = True
    return is_changed, is_lost


def _best_pairs(worth: Floats, row: Ints, column: Ints, width: Ints, corners: Ints) -> Bools:
    """In many small tables at once, mark the cells of most worth that lie each below and right of the last.

    The tables lie end to end, row by row. `corners` are their last cells.
    """
    cell, outside = np.arange(len(worth)), len(worth)
    above, left = np.where(row > 0, cell - width, outside), np.where(column > 0, cell - 1, outside)
    before = np.where((row > 0) & (column > 0), cell - width - 1, outside)
    best, diagonal = np.zeros(outside + 1), (row + column).astype(np.int16)
    at: Ints
    for at in np.split(np.argsort(diagonal, kind="stable"), np.cumsum(np.bincount(diagonal))):
        best[at] = np.maximum(best[before[at]] + worth[at], np.maximum(best[above[at]], best[left[at]]))
    chosen, at = np.zeros(outside, bool), corners
    while len(at):
        goes_up, goes_left = best[at] == best[above[at]], best[at] == best[left[at]]
        chosen[at] = ~(goes_up | goes_left)
        at = np.where(goes_up, above[at], np.where(goes_left, left[at], before[at]))
        at = at[at != outside]
    return chosen
