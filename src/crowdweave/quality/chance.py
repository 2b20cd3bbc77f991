"""Whether a task's workers agree no more than chance would have it.

By chance, each worker would give their own usual answers without looking at the item. So a label counts only
by its departure from its worker's habits, and two who always say the same show nothing by agreeing. Where two
workers meet on an item, the product of their departures is zero on average, and it adds over items.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from crowdweave.core.kind import Classed, Scaled, SingleChoice
from crowdweave.core.labels import Task, Total, at_hand
from crowdweave.core.votes import NO_GOLD, Votes
from crowdweave.numerics.arrays import Floats, Ints, column_sums, sum_by
from crowdweave.numerics.keyed import SumsByKey
from crowdweave.quality.scale import ratings_of

_LUCK = 0.01
"""Each test takes luck for skill this often."""
_SLIGHT = 0.2
"""The labels must rule out a kappa of this size. Too few labels show neither skill nor its lack."""
_FIRST_LOOK = 10_000
_MOST_MEETINGS = 2_000_000
_MOST_COLUMNS = 16

View = Callable[[Task, int | None], tuple[Floats, Floats]]
"""The first labels, or all, as rows of numbers, and likewise their gold, which is NaN where there is none."""


class _Meetings(NamedTuple):
    """Sums over the items on which two workers met, with gold as a last worker."""

    by_pair: SumsByKey
    """Of 1, the product and its square. A pair's key is one * (workers + 1) + other."""
    perfect: Floats
    """The sum of the products if workers always agreed, and the sum of their squares."""


def at_chance(task: Task, total: Total | None = None, surely: bool = True, as_classes: bool = False) -> bool:
    """Whether there are labels enough to show skill, and neither agreement nor gold shows any.

    Unless `surely`, fewer labels will do, if they hold no hint of skill. `as_classes` takes each distinct
    label for a class, whatever the kind.
    """
    if len(task.values) < 2 or not (views := [_classes] if as_classes else _views(task)):
        return False
    add = total or at_hand(task)
    # Nearly every large task shows skill in its first labels, and then the rest are not read.
    return all(_is_noise(add, view, most, surely) for most in (_FIRST_LOOK, None) for view in views)


def _is_noise(add: Total, view: View, most: int | None, surely: bool) -> bool:
    n_labels, sums = add(_habits, view, most)
    crowd = column_sums(sums) / max(n_labels.sum(), 1)
    # One imagined label of the crowd's, or a worker's only label would be their habit.
    usual = np.vstack([(sums + crowd) / (n_labels[:, None] + 1), crowd])
    reach = 1 if most else max(_MOST_MEETINGS // max(int(n_labels.sum()), 1), 1)
    met = add(_meetings, view, most, usual, reach)
    pair, sums = met.by_pair.merged()
    if not len(pair):
        return most is not None
    n, products, squares = sums.T
    with_gold = pair % len(usual) == len(n_labels)
    luck = min(_luck(n[side], products[side], squares[side]) for side in (with_gold, ~with_gold))
    if most is not None:
        return luck > _LUCK**3
    perfect, perfect_squares = met.perfect
    if luck < _LUCK or perfect <= 0:
        return False
    # One imagined agreement, or a few disagreements over many classes would seem to settle it.
    doubt = np.sqrt(squares[~with_gold].sum() + (perfect_squares / perfect) ** 2)
    found = max(products[~with_gold].sum(), 0)
    has_no_hint = not surely and found < doubt < _SLIGHT * perfect
    return bool(has_no_hint or found + 2 * doubt < _SLIGHT * perfect)


def _luck(n: Floats, products: Floats, squares: Floats) -> float:
    """The least of three p-values, from each pair's sums.

    One is for agreement at large, and one for pairs that go together or against each other, as camps do. The
    last is for the closest pair, who may be the only experts.
    """
    from scipy.special import chdtrc, ndtr

    if squares.sum() <= 0:
        return 1
    at_large = ndtr(-products.sum() / np.sqrt(squares.sum()))
    # A pair who never chanced to agree would otherwise seem to vary too little.
    variance = np.maximum(squares, n * squares.sum() / n.sum())
    closest = 2 * len(n) * ndtr(-np.abs(products / np.sqrt(variance)).max())
    spread = 2 * (variance**2 * (1 - 1 / n)).sum()
    if spread <= 0:
        return float(min(at_large, closest))
    # The excess of squared sums, taken as a chi-square of the same variance and skew.
    freedom = (spread / 2) ** 3 / (variance**3 * (1 - 1 / n)).sum() ** 2
    excess = (products**2 - squares).sum() * np.sqrt(2 * freedom / spread)
    return float(min(at_large, closest, chdtrc(freedom, max(freedom + excess, 0))))


def _habits(task: Task, _: Any, view: View, most: int | None) -> tuple[Floats, Floats]:
    """Count and add up each worker's labels."""
    worker, n_workers = task.layout.worker[:most], task.layout.n_workers
    given = view(task, most)[0]
    return sum_by(worker, np.ones(len(worker)), n_workers), sum_by(worker, given, n_workers)


def _meetings(task: Task, _: Any, view: View, most: int | None, usual: Floats, reach: int) -> _Meetings:
    """Each label meets gold, and the next `reach` labels on its item."""
    layout = task.layout
    worker, (given, gold) = layout.worker[:most], view(task, most)
    given = given - usual[worker]
    sizes = np.einsum("nk,nk->n", given, given)
    is_scored = (
        ~np.isnan(gold[:, 0]) if task.is_gold is None else ~np.isnan(gold[:, 0]) & ~task.is_gold[:most]
    )
    ones, others = [worker[is_scored]], [np.full(is_scored.sum(), layout.n_workers)]
    products, perfect = [np.einsum("nk,nk->n", given[is_scored], gold[is_scored] - usual[-1])], np.zeros(2)
    for first, second in _neighbours(layout.item_up_to(most), worker, reach):
        ones.append(np.minimum(worker[first], worker[second]))
        others.append(np.maximum(worker[first], worker[second]))
        products.append(np.einsum("nk,nk->n", given[first], given[second]))
        if_agreed = (sizes[first] + sizes[second]) / 2
        perfect += if_agreed.sum(), (if_agreed**2).sum()
    pair, product = (
        np.concatenate(ones, dtype=int) * len(usual) + np.concatenate(others),
        np.concatenate(products),
    )
    each = SumsByKey.of(pair, np.array([product**power for power in range(3)]).T)
    return _Meetings(SumsByKey.of(*each.merged()), perfect)


def _neighbours(item: Ints, worker: Ints, reach: int) -> Iterator[tuple[Ints, Ints]]:
    """Labels by different workers on one item, that lie 1, 2, ... places apart."""
    for step in range(1, reach + 1):
        first = np.flatnonzero(item[step:] == item[:-step])
        if not len(first):
            return
        first = first[worker[first] != worker[first + step]]
        yield first, first + step


def _views(task: Task) -> list[View]:
    kind, views = task.kind, list[View]()
    if isinstance(kind, Classed):
        views.append(_classes if isinstance(kind, SingleChoice) else _questions)
    if isinstance(kind, Scaled):
        views.append(partial(_numbers, *kind.usual_range(task)))
    return views


def _numbers(centre: float, unit: float, task: Task, most: int | None) -> tuple[Floats, Floats]:
    """Far values are drawn in, so that one slip of the keyboard does not drown the rest."""
    value, gold = ratings_of(task)
    both = value[:most], gold[task.layout.item_up_to(most)]
    given, known = (np.arcsinh((column[:, None] - centre) / unit) for column in both)
    return given, known


def _classes(task: Task, most: int | None) -> tuple[Floats, Floats]:
    """A column for each class. Very many classes share the columns."""
    rows = np.eye(min(len(task.values), _MOST_COLUMNS))
    gold = task.votes.gold[task.layout.item_up_to(most)]
    known = np.where(gold[:, None] == NO_GOLD, np.nan, rows[gold % len(rows)])
    return rows[task.label[:most] % len(rows)], known


def _questions(task: Task, most: int | None) -> tuple[Floats, Floats]:
    """A column for each yes-or-no question, shared likewise."""
    item, questions = task.layout.item_up_to(most), cast(Sequence[Votes], task.questions)
    given, known = np.zeros((2, min(max(len(task.classes), 1), _MOST_COLUMNS), len(item)))
    for tag, votes in enumerate(questions):
        given[tag % len(given)] += votes.label[:most]
        known[tag % len(given)] += votes.gold[item]
    return given.T, np.where(task.has_gold[item], known, np.nan).T
