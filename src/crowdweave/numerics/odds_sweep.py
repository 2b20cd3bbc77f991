"""The expectation step on confusions for two classes, where one log odds stands for an item's two scores.

That halves the exponentials, and lets several items be normalised at a time.
"""

import math

import numpy as np

from crowdweave.numerics.arrays import Floats, Ints
from crowdweave.numerics.jit import inline, jit
from crowdweave.numerics.lanes import add_to, lanes_of, load, plus, store, top
from crowdweave.numerics.rows import exponentiate, larger

# The product of so many chances of a half or more cannot underflow.
_BLOCK = 512
_ONE, _TWO = np.uint64(1), np.uint64(2)


@jit
def sweep(
    offsets: Ints, gold: Ints, row: Ints, log_prior: Floats, gain: Floats, counts: Floats, totals: Floats
) -> float:
    """Do what `narrow_sweep.sweep` does with `gain` and `counts`, for labels of full weight.

    Labels are taken two at a time, since an item has so few that the loop itself is much of their cost.
    """
    prior = lanes_of((log_prior[0], log_prior[1]))
    seen, evidence = load(totals, 0, prior), 0.0
    cells, best = np.empty(2 * _BLOCK), np.empty(_BLOCK)
    for first in range(0, len(gold), _BLOCK):
        ends, known = offsets[first : first + _BLOCK + 1].view(np.uint64), gold[first : first + _BLOCK]
        for item in range(len(known)):
            at, end, scores = ends[item], ends[item + 1], prior
            while at + _ONE < end:
                both = plus(load(gain, 2 * row[at], prior), load(gain, 2 * row[at + _ONE], prior))
                scores, at = plus(scores, both), at + _TWO
            if at < end:
                scores = plus(scores, load(gain, 2 * row[at], prior))
            store(cells, 2 * item, scores)
            if known[item] >= 0:
                cells[2 * item + 1 - known[item]] = -np.inf
        _normalise(cells, best[: len(known)])
        product = 1.0
        for item in range(len(known)):
            at, end, chances = ends[item], ends[item + 1], load(cells, 2 * item, prior)
            if end > at or known[item] >= 0:
                seen, product, evidence = plus(seen, chances), product * top(chances), evidence + best[item]
            while at + _ONE < end:
                add_to(counts, 2 * row[at], chances)
                add_to(counts, 2 * row[at + _ONE], chances)
                at += _TWO
            if at < end:
                add_to(counts, 2 * row[at], chances)
        evidence -= math.log(product)
    store(totals, 0, seen)
    return evidence


@inline
def _normalise(cells: Floats, best: Floats) -> None:
    """Turn each item's two scores into chances, and note the higher score."""
    odds = best  # Of the rarer class. Each is used before the score takes its place.
    for item in range(len(best)):
        odds[item] = -abs(cells[2 * item] - cells[2 * item + 1])
    exponentiate(odds)
    for item in range(len(best)):
        one, other, likelier = cells[2 * item], cells[2 * item + 1], 1 / (1 + odds[item])
        rarer, best[item] = odds[item] * likelier, larger(one, other)
        cells[2 * item] = likelier if one > other else rarer
        cells[2 * item + 1] = rarer if one > other else likelier
