"""Workers who give the very same marks or text, item after item.

Two experts do that too. So they are taken for copies only where the other workers show that both make errors:
if workers err independently, the F1 between two is the product of their skills.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.labels import Task, Total
from crowdweave.core.values import as_text
from crowdweave.numerics.arrays import Bools, Floats, Ints, ratio, sum_by
from crowdweave.numerics.keyed import SumsByKey
from crowdweave.quality.parts import MOST_SAMPLED, Compare, between_labels, peers, size_of
from crowdweave.quality.sample import sample_of

NO_RING = -1
_MOST_WORKERS, _MOST_PAIRS = 300, 3_000
_FEWEST_ITEMS, _SAME = 20, 0.97
_LEAST_F1 = 0.25
"""Workers who agree less than this are no judges of anyone's skill."""
_FLAWLESS = 0.95
"""Twins whose skill implies an F1 of this much between them may simply both be right."""


class Twins(NamedTuple):
    """A task's twins. Labels that are themselves gold play no part."""

    ring: Ints
    """By worker: a code that they share with those who gave the same copies, or `NO_RING`."""
    n_unexplained: int
    """The other twins, whom nothing tells from experts."""
    n_gold: int
    """The gold items that have labels."""
    sources: SumsByKey
    """The copiers' labels, by worker and then by the worker of the label's source, as one key."""

    @property
    def n_copies(self) -> int:
        return int(np.count_nonzero(self.ring != NO_RING))


def twins_in(total: Total, blank: str, compare: Compare) -> Twins | None:
    """Find the twins, if there are any. `blank` is the label that has no parts."""
    per_worker, n_gold = total(_counted)
    one, other = _alike(total, per_worker, blank)
    if not len(one):
        return None
    is_twin = np.bincount(np.append(one, other), minlength=len(per_worker)) > 0
    skill, n_judged = _skill_of(total, is_twin / per_worker.clip(1), compare)
    errs = skill[one] * skill[other] < _FLAWLESS
    are_copies = errs & (np.minimum(n_judged[one], n_judged[other]) >= _FEWEST_ITEMS)
    ring = _rings(one[are_copies], other[are_copies], len(per_worker))
    return Twins(ring, int((is_twin & (ring == NO_RING)).sum()), n_gold, total(_sources_by_worker, ring))


def sources_in(task: Task, ring: Ints) -> Ints:
    """Point the equal labels that one ring of copies gave to an item at the first of them."""
    own, source = ring[task.layout.worker], np.arange(task.layout.n_labels)
    rows = np.flatnonzero(own != NO_RING)
    _, first, group = np.unique(_said(task, rows) * len(ring) + own[rows], True, True)
    source[rows] = rows[first[group]]
    return source


def _counted(task: Task, answers: Any) -> tuple[Ints, int]:
    task = task.without_gold_labels()
    return task.layout.per_worker, len(task.scored)


def _said(task: Task, rows: Ints) -> Ints:
    """Give one code to those of these labels that are equal and on one item."""
    return np.unique(task.layout.item[rows] * len(task.values) + task.label[rows], return_inverse=True)[1]


def _alike(total: Total, per_worker: Ints, blank: str) -> tuple[Ints, Ints]:
    """List the twins among the busiest workers."""
    least = np.sort(per_worker)[::-1][_MOST_WORKERS : _MOST_WORKERS + 1].sum() + 1
    is_busy = per_worker >= max(least, _FEWEST_ITEMS)
    if len(busy := np.flatnonzero(is_busy)) < 2:
        return busy[:0], busy[:0]
    met, same = total(_meetings, is_busy, blank)
    one, other = np.nonzero(np.triu((met >= _FEWEST_ITEMS) & (same >= _SAME * met), 1))
    return busy[one], busy[other]


def _meetings(task: Task, answers: Any, is_busy: Bools, blank: str) -> tuple[Ints, Ints]:
    """Count each two busy workers' items, and their equal labels. Items that both left blank show nothing."""
    from scipy.sparse import csr_array

    task = task.without_gold_labels()
    rows = np.flatnonzero(is_busy[task.layout.worker])
    item, seat = task.layout.item[rows], (np.cumsum(is_busy) - 1)[task.layout.worker[rows]]
    is_blank = (as_text(task.values) == blank).to_numpy()[task.label[rows]]

    def together(place: Ints, kept: Bools) -> Ints:
        shape = place.max(initial=0) + 1, is_busy.sum()
        table = csr_array((kept[kept], (place[kept], seat[kept])), shape).astype(int)
        return np.asarray((table.T @ table).toarray())

    met = together(item, np.ones(len(rows), bool)) - together(item, is_blank)
    return met, together(_said(task, rows), ~is_blank)


def _skill_of(total: Total, appeal: Floats, compare: Compare) -> tuple[Floats, Ints]:
    """Give each twin's skill as the other workers show it, or NaN, and the labels that this rests on.

    `appeal` is 0 for the others. It is greater for a twin with few labels, who would else be crowded out.
    """
    task = sample_of(total, MOST_SAMPLED, partial(_shared_by_two, appeal == 0))
    rest = np.flatnonzero(appeal[task.layout.worker] == 0)
    rows, partners = peers(task.layout, rest, rest, _MOST_PAIRS)
    tally = between_labels(task, compare)(rows, partners)
    usual = tally.right.sum() / max(size_of(tally).sum(), 1)

    task = sample_of(total, MOST_SAMPLED, partial(_judged_items, appeal))
    is_twins = appeal[task.layout.worker] > 0
    judged, judges = peers(task.layout, np.flatnonzero(is_twins), np.flatnonzero(~is_twins))
    tally, worker, n = between_labels(task, compare)(judged, judges), task.layout.worker[judged], len(appeal)
    f1 = ratio(sum_by(worker, tally.right, n), sum_by(worker, size_of(tally), n))
    is_told = (f1 >= _LEAST_F1) & (usual >= _LEAST_F1) & (len(rows) >= 2 * _FEWEST_ITEMS)
    skill = np.where(is_told, f1 / np.sqrt(max(usual, _LEAST_F1)), np.nan)
    return skill, np.bincount(worker, minlength=n)


def _shared_by_two(among: Bools, task: Task) -> Floats:
    return 1.0 * (task.layout.by_item(among[task.layout.worker]) > 1)


def _judged_items(appeal: Floats, task: Task) -> Floats:
    own = appeal[task.layout.worker]
    return task.layout.by_item(own) * (task.layout.by_item(own == 0) > 0)


def _rings(one: Ints, other: Ints, n: int) -> Ints:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    ring = connected_components(csr_array((np.ones(len(one)), (one, other)), (n, n)), directed=False)[1]
    return np.where(np.bincount(ring)[ring] > 1, ring.astype(int), NO_RING)


def _sources_by_worker(task: Task, answers: Any, ring: Ints) -> SumsByKey:
    task = task.without_gold_labels()
    worker = task.layout.worker
    keys = (worker * len(ring) + worker[sources_in(task, ring)])[ring[worker] != NO_RING]
    return SumsByKey.of(*np.unique(keys, return_counts=True))
