"""The items on which two suspects met, and how the two stand there against everyone else."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.labels import Task, Total
from crowdweave.numerics.arrays import Bools, Floats, Ints
from crowdweave.quality.graded import Graded
from crowdweave.quality.reference import Reference

_MOST_ITEMS = 2_000


class _Met(NamedTuple):
    reference: Reference
    labels: dict[int, Ints]
    """By suspect."""
    pairs: list[Ints]
    """By pair: a row of each one's labels, on the same items."""


def meetings(graded: Total, suspects: Ints) -> Total:
    """Have the blocks hold each pair's meetings: the first few of the whole task, by the items' ids."""
    met = graded.then(_met, suspects)
    if not len(busy := np.flatnonzero(met(_sizes) > _MOST_ITEMS)):
        return met
    last = met(_ids, busy).table.group_by("pair").agg(pl.col("item").sort().last())
    return met.then(_up_to, last["pair"].to_list(), last["item"])


def tallied(task: Task, met: _Met, suspects: Ints, are_found: Bools, first_pair: int) -> Floats:
    """Sum over the meetings of each pair from `first_pair` on. Earlier pairs who `are_found` have no say.

    The rows are the items, the times that the two depart alike from the rest, the times that they differ, the
    rest's confidence, and each one's departures.
    """
    reference, item, sums = met.reference, task.layout.item, []
    found, aside = set[int](), np.zeros_like(reference.scores)
    for place, (pair, labels) in enumerate(zip(suspects.tolist(), met.pairs, strict=True)):
        if place >= first_pair:
            evidence = aside[:, item[labels[0]]]
            for worker, own in zip(pair, labels, strict=True):
                evidence += reference.evidence(own) * (worker not in found)
            rest, (one, other) = reference.without(labels[0], evidence), task.label[labels]
            departs = task.label[labels] != rest.argmax(axis=0)
            times = len(one), ((one == other) & departs[0]).sum(), (one != other).sum()
            sums.append([*times, rest.max(axis=0).sum(), *departs.sum(axis=1)])
        for worker in sorted({*pair} - found) if are_found[place] else ():
            np.add.at(aside.T, item[met.labels[worker]], reference.evidence(met.labels[worker]).T)
            found.add(worker)
    return np.transpose(sums)


def _met(task: Task, own: Graded, suspects: Ints) -> _Met:
    """A meeting counts where a third worker or gold answers too."""
    layout, on_gold = task.layout, own.checks.on_gold
    who, rows = np.unique(suspects), np.flatnonzero(np.isin(layout.worker, suspects, kind="table"))
    rows = rows[np.argsort(layout.worker[rows], kind="stable")]
    labels: dict[int, Ints] = dict(
        zip(who.tolist(), np.split(rows, np.searchsorted(layout.worker[rows], who[1:])), strict=True)
    )

    def shared(one: Ints, other: Ints) -> Ints:
        items, *at = np.intersect1d(layout.item[one], layout.item[other], return_indices=True)
        both = np.array([one[at[0]], other[at[1]]])
        first, second = on_gold[both]
        return both[
            :,
            np.flatnonzero(((layout.workers_per_item[items] > 2) | first) & (first == second))[:_MOST_ITEMS],
        ]

    return _Met(
        own.answers.references[0], labels, [shared(labels[a], labels[b]) for a, b in suspects.tolist()]
    )


def _sizes(_: Task, met: _Met) -> Ints:
    return np.array([own.shape[1] for own in met.pairs])


@dataclass(frozen=True)
class _Firsts:
    table: pl.DataFrame
    """For each `pair`, the id of each of its first few items."""

    def __add__(self, other: "_Firsts") -> "_Firsts":
        return _Firsts(pl.concat([self.table, other.table]).sort("item").group_by("pair").head(_MOST_ITEMS))


def _ids(task: Task, met: _Met, pairs: Ints) -> _Firsts:
    items = task.layout.item[np.concatenate([met.pairs[pair][0] for pair in pairs])]
    columns = {"pair": np.repeat(pairs, _sizes(task, met)[pairs]), "item": task.items.gather(items)}
    return _Firsts(pl.DataFrame(columns))


def _up_to(task: Task, met: _Met, pairs: list[int], last: pl.Series) -> _Met:
    kept = list(met.pairs)
    for place, pair in enumerate(pairs):
        ids = task.items.gather(task.layout.item[kept[pair][0]])
        kept[pair] = kept[pair][:, (ids <= last.new_from_index(place, len(ids))).to_numpy()]
    return met._replace(pairs=kept)
