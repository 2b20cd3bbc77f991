"""Every expectation step, for items whose scores fit in the processor's registers.

It is compiled for each number of scores, and for each set of arguments that are None, in under a second.
"""

import math
from typing import Any

import numpy as np

from crowdweave.numerics.arrays import Floats, Ints
from crowdweave.numerics.jit import inline, jit
from crowdweave.numerics.lanes import add_to, lanes_of, load, plus, store, times, top, total
from crowdweave.numerics.rows import AHEAD, add_run, exponentiate, fetch, sum_kinds

_BLOCK_CELLS = 1024


@inline
def _labels_of(offsets: Ints, item: int) -> tuple[Any, Any]:
    """Unsigned, so that no index is checked for counting from the end."""
    return np.uint64(offsets[np.uint64(item)]), np.uint64(offsets[np.uint64(item + 1)])


@jit
def sweep(
    offsets: Ints,
    label: Ints,
    weight: Floats | None,
    gold: Ints,
    row: Ints,
    ruled_out: Floats,
    log_prior: tuple[float, ...],
    gain: Floats | None,
    cost: Floats | None,
    counts: Floats | None,
    backing: Floats | None,
    strength: Any,
    credit: Any,
    totals: Floats,
    answers: Floats,
) -> float:
    """A label adds its row of `gain`, less that of `cost`, and its row's strength times its class's backing.

    Its row of `counts` then gains the item's chances, and its row's credit their product with that backing.
    If `answers` has rows, it is filled in instead. Give the log evidence.
    The scores have the precision of `log_prior` and `ruled_out`.
    """
    prior, width = lanes_of(log_prior), len(log_prior)
    block, evidence, product = _BLOCK_CELLS // width, 0.0, 1.0
    cells, own_totals, zeros = np.empty(block * width, ruled_out.dtype), np.zeros(width), np.zeros(width)
    for first in range(0, len(gold), block):
        last = min(first + block, len(gold))
        ahead = np.uint64(min(AHEAD, len(row) - offsets[last]))
        for item in range(first, last):
            (begin, end), known, scores = _labels_of(offsets, item), gold[np.uint64(item)], prior
            for at in range(begin, end):
                factor = 1.0 if weight is None else weight[at]
                if gain is not None:
                    fetch(gain, row[at + ahead], width)
                    scores = plus(scores, times(load(gain, row[at] * width, prior), factor))
                if cost is not None:
                    fetch(cost, row[at + ahead], width)
                    scores = plus(scores, times(load(cost, row[at] * width, prior), -factor))
                if backing is not None:
                    fetch(strength, row[at + ahead], 1)
                    factor *= strength[np.uint64(row[at])]
                    scores = plus(scores, times(load(backing, label[at] * width, prior), factor))
            if known >= 0:
                scores = plus(scores, load(ruled_out, known * width, prior))
            best = top(scores)
            store(cells, (item - first) * width, plus(scores, -best))
            if end > begin or known >= 0:
                evidence += best
        exponentiate(cells[: (last - first) * width])
        seen = load(zeros, 0, prior)  # Afresh for each block, since a long sum would lose digits.
        for item in range(first, last):
            (begin, end), start = _labels_of(offsets, item), (item - first) * width
            chances = load(cells, start, prior)
            whole = total(chances)
            chances = times(chances, 1 / whole)
            if end > begin or gold[np.uint64(item)] >= 0:
                # One logarithm serves many items.
                seen, product = plus(seen, chances), product * whole
                if product > 1e250:
                    evidence, product = evidence + math.log(product), 1.0
            if len(answers):
                store(cells, start, chances)
                continue
            for at in range(begin, end):
                own = chances if weight is None else times(chances, weight[at])
                if counts is not None:
                    fetch(counts, row[at + ahead], width)
                    add_to(counts, row[at] * width, own)
                if backing is not None:
                    credit[np.uint64(row[at])] += total(times(own, load(backing, label[at] * width, prior)))
        add_to(own_totals, 0, seen)
        if len(answers):
            sum_kinds(cells, first, last, width, answers)
    add_run(totals, 0, own_totals, 0, 1.0, width)
    return evidence + math.log(product)
