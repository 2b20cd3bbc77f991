"""How workers do where a label can be partly right: a set of marks, or a run of words.

A worker's score is their F1 over all their parts. Parts of one label go wrong together, so they count for
less than as many labels would.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from crowdweave.core.fit import Tally
from crowdweave.core.labels import Task, Total
from crowdweave.core.votes import Layout
from crowdweave.numerics.arrays import Floats, Ints, ratio
from crowdweave.quality.accuracy import CreditMoments, typical_of
from crowdweave.quality.assessment import Assessment
from crowdweave.quality.sample import sample_of
from crowdweave.quality.signs import FEWEST_LABELS, Sentences

Between = Callable[[Ints, Ints], Tally]
"""Holds some of a task's labels against others, by their places."""
Compare = Callable[[pl.Series, pl.Series], Tally]
"""Holds labels against others, row for row."""

MOST_SAMPLED = 50_000
"""The labels of the sample in which pairs of labels are drawn."""
_MANY_TIMES = 2


def between_labels(task: Task, compare: Compare) -> Between:
    return lambda ones, others: compare(*(task.values.gather(task.label[own]) for own in (ones, others)))


def size_of(tally: Tally) -> Floats:
    """Give the mean of the number of parts said and the number of true ones."""
    return np.asarray(tally.right + tally.near + (tally.extra + tally.missed) / 2)


def credits_for(tally: Tally, weight: Floats, correlation: float) -> CreditMoments:
    """Give each label's credit, with the variance of its parts when they are correlated."""
    size = size_of(tally)
    variance = weight**2 * size * (1 + correlation * (size - 1).clip(0))
    return CreditMoments(weight * tally.right, weight * size, np.zeros(len(size)), variance, variance)


def correlation_of_parts(tallied: Total) -> float:
    """Find it from how far whole labels stray from their workers' own scores.

    The blocks hold each label's tally and its weight.
    """
    right, size = tallied(_by_worker)
    strayed, most = tallied(_strayed, ratio(right, size, empty=0))
    return float(np.clip(strayed / most, 0, 1)) if most > 0 else 1


def _by_worker(task: Task, held: tuple[Tally, Floats]) -> tuple[Floats, Floats]:
    tally, weight = held
    return task.layout.by_worker(weight * tally.right), task.layout.by_worker(weight * size_of(tally))


def _strayed(task: Task, held: tuple[Tally, Floats], score: Floats) -> tuple[float, float]:
    """Give the variance beyond that of independent parts, and what it would be if they all went as one."""
    tally, is_counted = held[0], held[1] > 0
    size, own = size_of(tally), score[task.layout.worker]
    binomial = own * (1 - own) * size * is_counted
    strayed = (tally.right - own * size) ** 2 * is_counted - binomial
    return strayed.sum(), (binomial * (size - 1).clip(0)).sum()


def peers(layout: Layout, rows: Ints, among: Ints, most: int | None = None) -> tuple[Ints, Ints]:
    """Pair these labels, or a sample of them, each with another worker's of its item. `among` is sorted."""
    item, is_among = layout.item[among], np.isin(rows, among)
    start, end = (np.searchsorted(item, layout.item[rows], side) for side in ("left", "right"))
    rng, n_others = np.random.default_rng(0), end - start - is_among
    has_peer = n_others > 0
    rows, place = rows[has_peer], start[has_peer] + rng.integers(n_others[has_peer])
    # The draw passes over the label's own place.
    partners = among[place + (is_among[has_peer] & (among[place] >= rows))]
    kept = np.sort(rng.permutation(np.flatnonzero(layout.worker[rows] != layout.worker[partners]))[:most])
    return rows[kept], partners[kept]


def strangers(item: Ints, turn: int, n_turns: int) -> Ints:
    """Give each label a partner from a part of the task that lies far from its own item."""
    return (np.arange(len(item)) + round(len(item) * (turn + 1) / (n_turns + 1))) % max(len(item), 1)


def chance_score(total: Total, compare: Compare, most: int = 2_000) -> float:
    """Score a worker who copies labels from other items."""
    task = sample_of(total, MOST_SAMPLED)
    layout, between = task.layout, between_labels(task, compare)
    partner = strangers(layout.item, 0, 1)
    rows = np.flatnonzero(layout.item != layout.item[partner])
    tally = between(rows := rows[:: len(rows) // most + 1], partner[rows])
    # Where all items are alike, copying does well, and yet is no standard to hold workers to.
    return min(float(tally.right.sum() / max(size_of(tally).sum(), 1)), 0.5)


def error_prone(measured: Assessment) -> Sentences:
    """Find those who surely err twice as often as is usual. Among good workers, a fair score hides that."""
    usual = 1 - typical_of(measured.skill, measured.chance).median
    accuracy, _, high, _ = measured.skill
    is_judged = (measured.n_compared >= FEWEST_LABELS) & ~measured.is_deadlocked
    # A crowd that hardly errs would make any slip stand out.
    who = np.flatnonzero(is_judged & (1 - high > _MANY_TIMES * max(usual, 0.025)))
    return {
        int(worker): f"Gets about {1 - accuracy[worker]:.0%} wrong, and the typical worker {usual:.0%}."
        for worker in who
    }
