"""For numbers and ordered classes: what the other workers or gold make of each label's item."""

from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.kind import Scaled
from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Floats, ratio
from crowdweave.numerics.moments import Moments, moments_of
from crowdweave.quality.graded import Graded

FOLLOWING = 0.3
"""An ordinal rater whose correlation is surely above this follows the order."""
_SWEEPS = 8
_PSEUDO_RATINGS = 3


class Scale(NamedTuple):
    """By label: the rating, and what the others or gold make of the item."""

    value: Floats
    expected: Floats
    variance: Floats
    """Of `expected`, about the truth."""
    others: Floats
    """What `expected` would be without gold, and `doubt` its variance."""
    doubt: Floats


class Rated(NamedTuple):
    """A block's answers, with its scale."""

    fitted: Any
    scale: Scale
    tolerance: float = 0.0
    """How far from the truth a rating may be, once that has been worked out."""


def ratings_of(task: Task, origin: float = 0) -> tuple[Floats, Floats]:
    """Place each label and each item's gold on the scale of the task's kind."""
    assert isinstance(task.kind, Scaled)
    values, gold = task.kind.positions(task)
    return values[task.label] - origin, gold - origin


def origin_of(task: Task) -> float:
    """Choose a place near the labels, from which sums of squares keep their digits."""
    kind = task.kind
    return float(kind.positions(task)[0][0]) if isinstance(kind, Scaled) and len(task.values) else 0


def scaled(task: Task, graded: Total) -> Total:
    """Make the blocks' answers `Rated`: the others' mean less their biases, the steadier counting more."""
    n, values = graded(_survey)
    least = max(1e-9 * values.variance[0], 1e-100)
    bias, variance = np.zeros(len(n)), np.full(len(n), max(values.variance[0], least))
    graded, last = graded.then(_with_values), (bias, variance)
    for sweep in range(_SWEEPS if n.any() else 0):
        last = bias, variance
        gaps, squares, doubts = graded(_gaps, bias, variance)
        # Each gap holds both sides' noise, and a worker takes the share that is theirs so far.
        share = ratio(variance * n, variance * n + doubts, empty=0)
        crowd = (squares * share).sum() / n.sum()
        # A full step would make two workers swap their biases for ever.
        bias = bias + (1 if sweep else 0.5) * 0.7 * (gaps / (n + 1) - bias)
        bias -= np.median(bias[n > 0]) * (n > 0)
        variance = ((squares * share + _PSEUDO_RATINGS * crowd) / (n + _PSEUDO_RATINGS)).clip(least)
    # Bias is measured from the rest of the crowd, so gold moves to their level.
    level = graded(_above_gold, bias).mean[0] if task.has_gold.any() else 0
    return graded.then(_rated, *last, level)


class _Valued(NamedTuple):
    own: Graded
    value: Floats
    gold: Floats
    """By item."""


def _survey(task: Task, own: Graded) -> tuple[Floats, Moments]:
    return task.layout.by_worker(own.checks.weight * own.checks.has_company), moments_of(ratings_of(task)[0])


def _with_values(task: Task, own: Graded) -> _Valued:
    return _Valued(own, *ratings_of(task))


def _others(held: _Valued, bias: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """By label: the others' mean, and its variance."""
    checks, worker = held.own.checks, held.own.checks.layout.worker
    precision = (1 / variance)[worker]
    doubt = ratio(1.0 * checks.has_company, checks.others(precision), empty=0)
    return checks.others(precision * (held.value - bias[worker])) * doubt, doubt


def _gaps(task: Task, held: _Valued, bias: Floats, variance: Floats) -> tuple[Floats, ...]:
    layout, checks, (expected, doubt) = task.layout, held.own.checks, _others(held, bias, variance)
    gap, compared = held.value - expected, checks.weight * checks.has_company
    return tuple(layout.by_worker(compared * own) for own in (gap, (gap - bias[layout.worker]) ** 2, doubt))


def _above_gold(task: Task, held: _Valued, bias: Floats) -> Moments:
    layout, rows = task.layout, np.flatnonzero(held.own.checks.on_gold & held.own.checks.has_company)
    return moments_of(held.value[rows] - bias[layout.worker[rows]] - held.gold[layout.item[rows]])


def _rated(task: Task, held: _Valued, bias: Floats, variance: Floats, level: float) -> Graded:
    (expected, doubt), known = _others(held, bias, variance), held.own.checks.on_gold
    gold = held.gold[held.own.checks.layout.item] + level
    scale = Scale(held.value, np.where(known, gold, expected), np.where(known, 0, doubt), expected, doubt)
    return held.own._replace(answers=Rated(held.own.answers, scale))
