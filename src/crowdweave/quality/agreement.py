"""Measures of agreement, with 95% intervals.

Each is one minus a ratio: the disagreement seen, over the disagreement that chance would give. Both sides
carry each item's influence on them, from which the ratio's standard error follows.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.labels import Task
from crowdweave.numerics.arrays import Bools, Floats, Ints, median_of, ratio, sum_by
from crowdweave.numerics.intervals import Z95, wilson
from crowdweave.quality.items import gathered
from crowdweave.quality.panel import Panel, Panels

_SETS_AT_ONCE = 500
_FEWEST_FOR_HABITS = 5
Positions = Callable[[Task], Floats]
"""Gives the number that each of a block's values stands for."""


class Figure(NamedTuple):
    """NaN where the measure is undefined."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    standard_error: float = np.nan


class _Mean(NamedTuple):
    value: float
    influence: Floats
    """By item. The mean of these is, to first order, the error of `value`."""


def raw(panels: Panels) -> Figure:
    """The share of an item's pairs of labels that match, averaged over items."""
    return _figure(_seen(panels), _Mean(1, np.zeros(len(panels.size))))


def fleiss_kappa(panels: Panels) -> Figure:
    return _figure(_seen(panels), _between_strangers(panels))


def gwet_ac1(panels: Panels) -> Figure:
    if not (others := len(panels.totals) - 1):
        return Figure()
    unlike = _between_strangers(panels)
    return _figure(_seen(panels), _Mean(1 - unlike.value / others, -unlike.influence / others))


def cohen_kappa(panels: Panels) -> Figure:
    """Chance follows each worker's own shares of the classes. For more than two workers this is Conger's."""
    n, fewest = panels.per_worker, min(_FEWEST_FOR_HABITS, len(panels.size))
    if np.count_nonzero(panels.totals) < 2 or median_of(np.sort(n), np.sort(n)) < fewest:
        return Figure()
    habits = panels.total(_habits, n)
    met = panels.total.then(_met, habits)
    alike, moved = gathered(met, _influence, habits, met(_slopes, habits), n)
    return _figure(_seen(panels), _Mean(1 - alike.mean(), alike.mean() - alike - moved))


def _habits(_: Task, panel: Panel, n: Ints) -> Any:
    from scipy.sparse import csr_array

    return csr_array((1 / n[panel.worker], (panel.worker, panel.label)), (len(n), panel.n_classes))


class _Met(NamedTuple):
    panel: Panel
    present: Any
    """Items by workers."""
    summed: Any
    """Items by classes: the habits of those present."""
    weight: Floats


def _met(_: Task, panel: Panel, habits: Any) -> _Met:
    from scipy.sparse import csr_array

    shape = len(panel.size), panel.n_workers
    present = csr_array((np.ones(len(panel.item)), (panel.item, panel.worker)), shape)
    return _Met(panel, present, present @ habits, 1 / (panel.size * (panel.size - 1)))


def _slopes(_: Task, met: _Met, habits: Any) -> Any:
    """How the chance of a match moves with each worker's shares, and so with each of their labels."""
    from scipy.sparse import csr_array

    present, summed, weight = met[1:]
    return csr_array(2 * (present.T @ (summed * weight[:, None]) - habits * (present.T @ weight)[:, None]))


def _influence(_: Task, met: _Met, habits: Any, slopes: Any, n: Ints) -> tuple[Floats, Floats]:
    panel, present, summed, weight = met
    if not panel.n_labels:
        return np.zeros(0), np.zeros(0)
    alike = ((summed * summed).sum(axis=1) - present @ (habits * habits).sum(axis=1)) * weight
    moved = slopes[panel.worker, panel.label] - (slopes * habits).sum(axis=1)[panel.worker]
    return alike, panel.by_item(moved / n[panel.worker])


def nominal_alpha(panels: Panels) -> Figure:
    return _alpha(panels, panels.unlike_pairs, panels.summed(1 - panels.totals / panels.n_labels))


def interval_alpha(panels: Panels, positions: Positions) -> Figure:
    ends, sums = panels.by_item(_extent, positions)
    if (width := np.ptp(ends)) == 0:
        return Figure()
    within, squares = panels.by_item(_scatter, positions, sums.sum() / panels.n_labels, width)
    to_all = squares + panels.size * squares.sum() / panels.n_labels
    return _alpha(panels, within, to_all, is_share=False)


def _extent(task: Task, panel: Panel, positions: Positions) -> tuple[Floats, Floats]:
    said = positions(task)[panel.label]
    return np.array([said.min(), said.max()] if len(said) else []), said.sum(keepdims=True)


def _scatter(
    task: Task, panel: Panel, positions: Positions, mean: float, width: float
) -> tuple[Floats, Floats]:
    said = (positions(task)[panel.label] - mean) / width
    within = 2 * panel.size * panel.by_item((said - (panel.by_item(said) / panel.size)[panel.item]) ** 2)
    return within, panel.by_item(said**2)


def ordinal_alpha(panels: Panels) -> Figure:
    """Krippendorff's ordinal distance is the gap between two classes' middle ranks."""
    ranks = np.cumsum(panels.totals) - panels.totals / 2
    return interval_alpha(panels, lambda _: ranks)


def set_alpha(panels: Panels, holds: Bools) -> Figure:
    """`holds` says which tags each class, a set, has. Sets are compared by the MASI distance."""
    ones, sizes = holds.astype(np.float32), holds.sum(axis=1)  # Small whole numbers, so products are exact.
    to_all, share = np.empty(len(holds)), panels.totals / panels.n_labels
    for first in range(0, len(holds), _SETS_AT_ONCE):
        some = slice(first, first + _SETS_AT_ONCE)
        distances = _masi((ones[some] @ ones.T).astype(float), sizes[some, None], sizes)
        to_all[some] = np.einsum("ab,b->a", distances, share)
    return _alpha(panels, panels.by_item(_between_sets, holds), panels.summed(to_all))


def _between_sets(_: Task, panel: Panel, holds: Bools) -> Floats:
    (item, label, count), within, sizes = panel.cells, np.zeros(len(panel.size)), holds.sum(axis=1)
    for gap in range(1, np.bincount(item).max(initial=0)):
        at = np.flatnonzero(item[gap:] == item[:-gap])
        one, other = label[at], label[at + gap]
        distances = _masi((holds[one] & holds[other]).sum(axis=1, dtype=float), sizes[one], sizes[other])
        within += sum_by(item[at], 2 * count[at] * count[at + gap] * distances, len(within))
    return within


def share_kept(lost: Floats, whole: Floats) -> Figure:
    """Give one less the ratio of these two sums over the items."""
    lost, whole = lost / whole.mean(), whole / whole.mean()
    return _figure(_Mean(lost.mean(), lost - lost.mean()), _Mean(1, whole - 1))


def alpha_from(panel: Panel, within: Floats, to_others: Floats) -> Figure:
    """Each item has two sums over its labels: of the mean distance to its others, and to other items'."""
    return _figure(
        _per_label(panel.size, within, 1, 1), _per_label(panel.size, to_others, 1, 2), is_share=False
    )


def _masi(shared: Floats, one: Ints, other: Ints) -> Floats:
    """One minus Jaccard's overlap, which counts 2/3 where one set holds the other and else 1/3."""
    union = one + other - shared
    nesting = np.select([shared == union, shared == np.minimum(one, other)], [1, 2 / 3], 1 / 3)
    return np.asarray(1 - ratio(shared, union, empty=1) * nesting)


def _seen(panels: Panels) -> _Mean:
    each = panels.unlike_pairs / (panels.size * (panels.size - 1))
    return _Mean(each.mean(), each - each.mean())


def _between_strangers(panels: Panels) -> _Mean:
    """The chance that labels from two random items differ."""
    shares = panels.total(_shares)
    each = 1 - panels.summed(shares / shares.sum()) / panels.size
    return _Mean(each.mean(), 2 * (each - each.mean()))


def _shares(_: Task, panel: Panel) -> Floats:
    return sum_by(panel.label, 1 / panel.size[panel.item], panel.n_classes)


def _alpha(panels: Panels, within: Floats, to_all: Floats, is_share: bool = True) -> Figure:
    """Each item has two sums: of its ordered pairs' distances, and its labels' mean distances to all."""
    n, size = panels.n_labels, panels.size
    return _figure(
        _per_label(size, within / (size - 1), 1, 1), _per_label(size, to_all, n / (n - 1), 2), is_share
    )


def _per_label(size: Ints, totals: Floats, scale: float, times: int) -> _Mean:
    mean = totals.sum() / size.sum()
    return _Mean(scale * mean, scale * times * (totals - mean * size) / size.mean())


def _figure(seen: _Mean, by_chance: _Mean, is_share: bool = True) -> Figure:
    """The interval is Wilson's, for the disagreement as a share of the most that it could be.

    So it stops at 1, and has a width where no disagreement was seen.
    """
    if by_chance.value < 1e-13:
        return Figure()
    n, unlike = len(seen.influence), seen.value / by_chance.value
    error = np.sqrt(((seen.influence - unlike * by_chance.influence) ** 2).sum()) / n / by_chance.value
    most = max(1 / by_chance.value if is_share else 2, unlike)
    # With a rare class both sides move together and the error looks tiny, yet one more item could undo that.
    widened = max(error * np.sqrt(n / max(n - 1, 1)), most / n if is_share else 0)
    trials = unlike * (most - unlike) / widened**2 if widened > 0 and 1e-12 < unlike < most - 1e-12 else n
    low, high = (float(end) for end in wilson(np.array(trials * unlike / most), np.array(trials), Z95))
    value = float(1 - unlike)
    return Figure(value, min(max(1 - most * high, -1), value), max(1 - most * low, value), float(error))
