"""Agreement between labels that can be partly alike. Their distance is the number of parts that differ."""

from collections.abc import Iterator

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.numerics.arrays import Floats, Ints, offsets_of, ratio, sum_by
from crowdweave.quality.agreement import Figure, alpha_from, share_kept
from crowdweave.quality.agreement_table import Measure, meaning_of, undefined
from crowdweave.quality.panel import Panel
from crowdweave.quality.parts import Between, size_of, strangers

_MOST_PARTNERS, _STRANGERS = 6, 4


def overlap_measures(panel: Panel, between: Between, parts: str) -> list[Measure]:
    """Give the F1 between workers as `raw`, and alpha. `between` takes places among the task's values."""
    unlike, size = _within_items(panel, between)
    if not size.any():
        return undefined(f"no item that two workers saw has any {parts}")
    f1, alpha = share_kept(unlike * panel.size, size * panel.size), _alpha(panel, between, unlike)
    over = counted(len(panel.size), "item")
    found = {
        "raw": (f1, f"Two workers on one item share {f1.value:.0%} of their {parts} (F1), over {over}."),
        "krippendorff_alpha": (alpha, meaning_of(alpha, f"On {parts}: ")),
    }
    if np.isnan(alpha.value):
        found["krippendorff_alpha"] = alpha, "undefined: it needs items that differ"
    return [
        Measure(row.measure, *found[row.measure][0][:3], found[row.measure][1])
        if row.measure in found
        else row
        for row in undefined(f"it counts whole labels that match, which does not suit {parts}")
    ]


def _within_items(panel: Panel, between: Between) -> tuple[Floats, Floats]:
    """Average the distance and the size over each item's pairs of labels."""
    first, second = map(np.concatenate, zip(*_pairs(panel), strict=True))
    tally, item = between(panel.label[first], panel.label[second]), panel.item[first]
    size, n_pairs = size_of(tally), np.bincount(item)
    return np.bincount(item, size - tally.right) / n_pairs, np.bincount(item, size) / n_pairs


def _pairs(panel: Panel) -> Iterator[tuple[Ints, Ints]]:
    """Go round each item's labels. That gives every pair once, unless the item has very many."""
    start, size = offsets_of(panel.size)[panel.item], panel.size[panel.item]
    seat: Ints = np.arange(len(start)) - start
    for step in range(1, _MOST_PARTNERS + 1):
        rows = np.flatnonzero((2 * step < size) | ((2 * step == size) & (seat < step)))
        yield rows, np.asarray(start[rows] + (seat[rows] + step) % size[rows])


def _alpha(panel: Panel, between: Between, unlike: Floats) -> Figure:
    """Chance comes from a few partners on other items for each label, since all pairs are too many."""
    partners = np.concatenate([strangers(panel.item, turn, _STRANGERS) for turn in range(_STRANGERS)])
    rows = np.tile(np.arange(len(panel.item)), _STRANGERS)
    is_apart = panel.item[rows] != panel.item[partners]
    if not is_apart.any():
        return Figure()
    rows, partners = rows[is_apart], partners[is_apart]
    tally, both = between(panel.label[rows], panel.label[partners]), np.append(rows, partners)
    distance, n = np.tile(size_of(tally) - tally.right, 2), len(panel.item)
    to_others = ratio(sum_by(both, distance, n), np.bincount(both, minlength=n), empty=distance.mean())
    return alpha_from(panel, unlike * panel.size, panel.by_item(to_others))
