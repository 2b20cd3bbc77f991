"""The expectation steps for any number of scores an item. One compilation serves them all."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from crowdweave.numerics.arrays import Floats, Ints
from crowdweave.numerics.jit import inline, jit
from crowdweave.numerics.rows import add_run, exponentiate, fetch_ahead, larger, sum_kinds

if TYPE_CHECKING:
    from crowdweave.numerics.sweeps import VoteArrays

_BLOCK_CELLS = 2048


@inline
def _shape(sheet: VoteArrays) -> tuple[int, int]:
    """The number of classes, and of an item's scores."""
    return sheet.n_classes, sheet.n_classes * len(sheet.eases)


@inline
def _gather(
    scores: Floats, sheet: VoteArrays, first: int, last: int, row: Ints, table: Floats, width: int
) -> None:
    """Each item's sum of its labels' rows."""
    item, weight = sheet.item, sheet.weight
    for cell in range(len(scores)):
        scores[cell] = 0.0
    for at in range(sheet.offsets[first], sheet.offsets[last]):
        fetch_ahead(table, row, at, width)
        own = np.uint64(at)
        factor = weight[own] if len(weight) else 1.0
        add_run(scores, (item[own] - first) * width, table, row[own] * width, factor, width)


@inline
def _scatter(
    chances: Floats, sheet: VoteArrays, first: int, last: int, row: Ints, counts: Floats, width: int
) -> None:
    """Add each item's chances to its labels' rows."""
    item, weight = sheet.item, sheet.weight
    for at in range(sheet.offsets[first], sheet.offsets[last]):
        fetch_ahead(counts, row, at, width)
        own = np.uint64(at)
        factor = weight[own] if len(weight) else 1.0
        add_run(counts, row[own] * width, chances, (item[own] - first) * width, factor, width)


@inline
def _top_and_sum(values: Floats, start: int, width: int) -> tuple[float, float]:
    """Four at a time, so that one step need not wait for the last. The compiler drops whichever is unused."""
    top, total, column = -np.inf, 0.0, 0
    while column + 4 <= width:
        a, b = values[np.uint64(start + column)], values[np.uint64(start + column + 1)]
        c, d = values[np.uint64(start + column + 2)], values[np.uint64(start + column + 3)]
        top, total = larger(top, larger(larger(a, b), larger(c, d))), total + ((a + b) + (c + d))
        column += 4
    for rest in range(width & 3):
        a = values[np.uint64(start + column + rest)]
        top, total = larger(top, a), total + a
    return top, total


@jit
def _normalise(
    scores: Floats, sheet: VoteArrays, first: int, last: int, log_prior: Floats, totals: Floats
) -> float:
    """From scores to chances. Gives the log evidence of the items in use, and adds them to `totals`."""
    (n_classes, width), evidence, product = _shape(sheet), 0.0, 1.0
    for item in range(first, last):
        start, gold = (item - first) * width, sheet.gold[item]
        add_run(scores, start, log_prior, 0, 1.0, width)
        if gold >= 0:
            for column in range(width):
                if column % n_classes != gold:
                    scores[start + column] = -np.inf
        top = _top_and_sum(scores, start, width)[0]
        for column in range(width):
            scores[np.uint64(start + column)] -= top
        if gold >= 0 or sheet.offsets[item + 1] > sheet.offsets[item]:
            evidence += top
    exponentiate(scores[: (last - first) * width])
    for item in range(first, last):
        start = (item - first) * width
        total = _top_and_sum(scores, start, width)[1]
        share = 1 / total
        in_use = sheet.gold[item] >= 0 or sheet.offsets[item + 1] > sheet.offsets[item]
        add_run(totals, 0, scores, start, share * in_use, width)
        for column in range(width):
            scores[np.uint64(start + column)] *= share
        # One logarithm serves many items.
        product *= total if in_use else 1.0
        if product > 1e250:
            evidence, product = evidence + math.log(product), 1.0
    return evidence + math.log(product)


@jit
def count(sheet: VoteArrays, row: Ints, chances: Floats, counts: Floats) -> None:
    """Add each item's row of `chances` to its labels' rows of `counts`."""
    _scatter(chances, sheet, 0, len(sheet.gold), row, counts, counts.shape[1])


@jit
def confusions(
    sheet: VoteArrays,
    pair: Ints,
    log_chance: Floats,
    log_prior: Floats,
    counts: Floats,
    totals: Floats,
    answers: Floats,
) -> float:
    n_items, width, evidence = len(sheet.gold), _shape(sheet)[1], 0.0
    block = max(1, _BLOCK_CELLS // width)
    scores, own_totals = np.empty(block * width), np.zeros(width)
    for first in range(0, n_items, block):
        last = min(first + block, n_items)
        _gather(scores, sheet, first, last, pair, log_chance, width)
        evidence += _normalise(scores, sheet, first, last, log_prior, own_totals)
        if len(answers):
            sum_kinds(scores, first, last, width, answers)
        else:
            _scatter(scores, sheet, first, last, pair, counts, width)
    add_run(totals, 0, own_totals, 0, 1.0, width)
    return evidence


@jit
def _back(scores: Floats, sheet: VoteArrays, first: int, last: int, row: Ints, strength: Floats) -> None:
    """Each label adds its row's strength, times each ease, to the class that it names."""
    n_classes, weight, eases = _shape(sheet)[0], sheet.weight, sheet.eases
    for at in range(np.uint64(sheet.offsets[first]), np.uint64(sheet.offsets[last])):
        fetch_ahead(strength, row, np.int64(at), 1)
        backing = strength[np.uint64(row[at])] * (weight[at] if len(weight) else 1.0)
        cell = (sheet.item[at] - first) * len(eases) * n_classes + sheet.label[at]
        for kind in range(len(eases)):
            scores[np.uint64(cell + kind * n_classes)] += backing * eases[kind]


@jit
def _credit(chances: Floats, sheet: VoteArrays, first: int, last: int, row: Ints, credit: Floats) -> None:
    """Each label's row gains the chance that the label is right, times the ease."""
    n_classes, weight, eases = _shape(sheet)[0], sheet.weight, sheet.eases
    for at in range(np.uint64(sheet.offsets[first]), np.uint64(sheet.offsets[last])):
        fetch_ahead(credit, row, np.int64(at), 1)
        cell, right = (sheet.item[at] - first) * len(eases) * n_classes + sheet.label[at], 0.0
        for kind in range(len(eases)):
            right += chances[np.uint64(cell + kind * n_classes)] * eases[kind]
        credit[np.uint64(row[at])] += right * (weight[at] if len(weight) else 1.0)


@jit
def _spread(table: Floats, nearness: Floats, out: Floats) -> None:
    """Each run of classes, times the nearness matrix."""
    n_classes = len(nearness)
    out[:] = 0.0
    for start in range(0, len(table), n_classes):
        for named in range(n_classes):
            add_run(out, start, nearness, named * n_classes, table[start + named], n_classes)


@jit
def abilities(
    sheet: VoteArrays,
    row: Ints,
    strength: Floats,
    nearness: Floats,
    cost: Floats,
    log_prior: Floats,
    credit: Floats,
    exposure: Floats,
    totals: Floats,
    answers: Floats,
) -> float:
    n_items, (n_classes, width), n_costs, evidence = len(sheet.gold), _shape(sheet), cost.shape[1], 0.0
    block, own_totals = max(1, _BLOCK_CELLS // width), np.zeros(width)
    scores, spare, costs = np.empty(block * width), np.empty(block * width), np.empty(block * n_costs)
    for first in range(0, n_items, block):
        last = min(first + block, n_items)
        backing = spare if len(nearness) else scores
        backing[:] = 0.0
        _back(backing, sheet, first, last, row, strength)
        if len(nearness):
            _spread(backing, nearness, scores)
        if n_costs == width:
            _gather(costs, sheet, first, last, row, cost, width)
            add_run(scores, 0, costs, 0, -1.0, len(costs))
        elif n_costs:
            _gather(costs, sheet, first, last, row, cost, len(sheet.eases))
            for run in range(len(costs)):
                for cell in range(np.uint64(run * n_classes), np.uint64((run + 1) * n_classes)):
                    scores[cell] -= costs[run]
        evidence += _normalise(scores, sheet, first, last, log_prior, own_totals)
        if len(answers):
            sum_kinds(scores, first, last, width, answers)
            continue
        if len(nearness):
            _spread(scores, nearness, spare)
        _credit(backing, sheet, first, last, row, credit)
        if n_costs == width:
            _scatter(scores, sheet, first, last, row, exposure, width)
        elif n_costs:
            for run in range(len(costs)):
                costs[run] = _top_and_sum(scores, run * n_classes, n_classes)[1]
            _scatter(costs, sheet, first, last, row, exposure, len(sheet.eases))
    add_run(totals, 0, own_totals, 0, 1.0, width)
    return evidence
