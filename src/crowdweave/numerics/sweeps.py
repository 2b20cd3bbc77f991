"""Fused expectation steps for large tasks. Each has a numpy twin, which small tasks use and tests compare.

A sweep takes the items a block at a time, so that the memory in use stays in the processor's cache:
it adds a table's row for each label, normalises, and adds the probabilities to a row of counts for each
label. An item's scores have a column for each class of each kind of item, with the class varying fastest.

Tables and their counts may be in single precision. Answers are always double. Totals are handed over only at
the end, because two threads' small arrays may share a line of the cache.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from crowdweave.numerics import narrow_sweep, odds_sweep, wide_sweeps
from crowdweave.numerics.arrays import Floats, Ints

NARROW = 32
"""The most scores an item that are held in registers."""


class VoteArrays(NamedTuple):
    """A shard's labels. `weight` is empty where all are 1, and `gold` is negative where it is unknown."""

    offsets: Ints
    item: Ints
    label: Ints
    weight: Floats
    gold: Ints
    n_classes: int
    eases: tuple[float, ...] = (1.0,)
    """Of each kind of item: what it multiplies a label's strength by."""


def count(sheet: VoteArrays, row: Ints, chances: Floats, n_rows: int) -> Floats:
    """Add each item's chances to its labels' rows of a new table."""
    wide_sweeps.count(sheet, row, chances, counts := np.zeros((n_rows, chances.shape[1])))
    return counts


def confusions(
    sheet: VoteArrays,
    pair: Ints,
    log_chance: Floats,
    log_prior: Floats,
    counts: Floats,
    totals: Floats,
    answers: Floats,
) -> float:
    """Add to `totals`, and to `answers` or, if that is empty, to `counts`. Give the log evidence."""
    if len(log_prior) > NARROW:
        return wide_sweeps.confusions(sheet, pair, log_chance, log_prior, counts, totals, answers)
    # A table in single precision is too large for the cache, and needs the other sweep's looking ahead.
    if len(log_prior) == 2 and log_chance.dtype == np.float64 and not (len(answers) or len(sheet.weight)):
        return odds_sweep.sweep(sheet.offsets, sheet.gold, pair, log_prior, log_chance, counts, totals)
    log_prior = log_prior.astype(_precision(counts, answers))
    return _narrow(sheet, pair, log_prior, log_chance, None, counts, None, None, None, totals, answers)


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
    """A label backs its class, or with `nearness` those near it, and takes its row of `cost` off the scores.

    `cost` and `exposure` have a column for each score, or for each ease, or none. The sweep adds to `totals`,
    and to `answers` or, if that is empty, to `credit` and `exposure`. It gives the log evidence.
    """
    if len(log_prior) > NARROW or cost.shape[1] not in (0, len(log_prior)):
        return wide_sweeps.abilities(
            sheet, row, strength, nearness, cost, log_prior, credit, exposure, totals, answers
        )
    near = nearness if len(nearness) else np.eye(sheet.n_classes)
    log_prior = log_prior.astype(_precision(exposure, answers))
    backing = np.hstack([ease * near for ease in sheet.eases], dtype=log_prior.dtype)
    tables = (cost, exposure) if cost.shape[1] else (None, None)
    return _narrow(sheet, row, log_prior, None, *tables, backing, strength, credit, totals, answers)


def _precision(counts: Floats, answers: Floats) -> np.dtype[Any]:
    """Scores need no more digits than the table that they end in."""
    return (answers if len(answers) else counts).dtype


def _narrow(sheet: VoteArrays, row: Ints, log_prior: Floats, *tables: Any) -> float:
    labels = sheet.offsets, sheet.label, sheet.weight if len(sheet.weight) else None, sheet.gold, row
    ruled_out = _ruled_out(sheet.n_classes, len(sheet.eases), log_prior.dtype)
    return narrow_sweep.sweep(*labels, ruled_out, tuple(log_prior), *tables)


@cache
def _ruled_out(n_classes: int, n_kinds: int, precision: np.dtype[Any]) -> Floats:
    """For gold of each class: what it adds to the scores."""
    return np.tile(np.where(np.eye(n_classes), 0, -np.inf), n_kinds).astype(precision)
