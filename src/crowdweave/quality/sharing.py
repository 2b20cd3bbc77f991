"""Who shares wrong answers with another worker.

Counts over all blocks pick the suspects. They are then tested on an excerpt, of a bounded number of items.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.fit import Columns
from crowdweave.core.labels import Task, Total
from crowdweave.core.votes import Layout
from crowdweave.numerics.arrays import Bools, Floats, Ints, compact, offsets_of, runs
from crowdweave.quality.checks import LabelChecks
from crowdweave.quality.gold import times_given
from crowdweave.quality.graded import Graded
from crowdweave.quality.reference import Habits, Reference, by_class
from crowdweave.quality.signs import surprise

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_FEWEST_SHARED = 5
_MOST_TESTED = 300
_MOST_PRODUCTS = 20_000_000
_MOST_ITEMS_TESTED = 2_000
# Hard items make honest workers err together, but they also err apart. Copies hardly ever do.
_TOGETHER = 0.7
_SURPRISING = 4.0
_NAMES = "worker", "other_worker", "n_items", "wrong_together", "differ", "expected"


def shared_errors(task: Task, graded: Total, habits: Habits) -> Columns:
    """Pairs who give the same answer against everyone else, far more often than their accuracies explain."""
    suspects, n_candidates = _candidates(graded)
    rows = []
    if n_candidates and len(items := graded(_first_meetings, suspects).table["item"].unique()):
        excerpt = graded(_excerpt, suspects, items)
        rows = [*_tested(*_joined(task, excerpt, habits), suspects, n_candidates)]
    return dict(zip(_NAMES, np.array(rows, int).reshape(-1, len(_NAMES)).T, strict=True))


def _candidates(graded: Total) -> tuple[Ints, int]:
    """The pairs who most often stand together against the rest's vote or gold, and how many there are."""
    outvoted = graded.then(_outvoted)
    n_wrong, n_products = outvoted(_count)
    if np.count_nonzero(is_often := n_wrong >= _FEWEST_SHARED) < 2:
        return np.zeros((0, 2), int), 0
    # In a vast panel, some of the items are enough to pick the suspects.
    shared, own = outvoted(_shared, is_often, int(n_products[is_often].sum()) // _MOST_PRODUCTS + 1)
    shared = shared.tocoo()
    often = shared.data >= _FEWEST_SHARED
    one, other, count = shared.row[often], shared.col[often], shared.data[often]
    best = np.lexsort((other, one, -count / np.minimum(own[one], own[other])))[:_MOST_TESTED]
    return np.stack([one[best], other[best]], axis=1), len(one)


class _Outvoted(NamedTuple):
    """The labels that are alike, and against the rest."""

    worker: Ints
    item: Ints
    label: Ints
    n_alike: Floats


def _outvoted(task: Task, own: Graded) -> _Outvoted:
    layout, alike, checks = task.layout, times_given(task), own.checks
    is_wrong = 2 * (alike - 2) < layout.per_item[layout.item] - 2
    known = np.flatnonzero(checks.on_gold)
    is_wrong[known] = task.label[known] != task.votes.gold[layout.item[known]]
    rows = np.flatnonzero(is_wrong & (alike > 1) & checks.trusts_agreement)
    return _Outvoted(layout.worker[rows], layout.item[rows], task.label[rows], alike[rows])


def _count(task: Task, wrong: _Outvoted) -> tuple[Floats, ...]:
    return tuple(np.bincount(wrong.worker, own, task.layout.n_workers) for own in (None, wrong.n_alike))


def _shared(task: Task, wrong: _Outvoted, is_often: Bools, stride: int) -> tuple["csr_array", Ints]:
    from scipy.sparse import csr_array, triu

    rows, n_workers = is_often[wrong.worker] & (wrong.item % stride == 0), task.layout.n_workers
    cells = wrong.item[rows] * len(task.values) + wrong.label[rows]
    keys, answer = compact(cells, len(task.items) * len(task.values))
    gave = csr_array((np.ones(len(answer), np.int32), (wrong.worker[rows], answer)), (n_workers, len(keys)))
    gave.data[:] = 1  # Repeats were added up.
    return triu(gave @ gave.T, k=1, format="csr"), np.bincount(wrong.worker[rows], minlength=n_workers)


@dataclass(frozen=True)
class _Meetings:
    table: pl.DataFrame
    """For each `pair` of suspects, the ids of the first few `item`s on which they met."""

    def __add__(self, other: "_Meetings") -> "_Meetings":
        both = pl.concat([self.table, other.table]).sort("item")
        return _Meetings(both.group_by("pair").head(_MOST_ITEMS_TESTED))


def _first_meetings(task: Task, own: Graded, suspects: Ints) -> _Meetings:
    layout, labels = task.layout, _labels_of(task.layout, suspects)
    is_crowded = layout.workers_per_item > 2
    items = [layout.item[_meetings(own.checks, is_crowded, labels[a], labels[b])[0]] for a, b in suspects]
    pair = np.repeat(np.arange(len(items)), [len(own) for own in items])
    return _Meetings(pl.DataFrame({"pair": pair, "item": task.items.gather(np.concatenate(items))}))


def _labels_of(layout: Layout, suspects: Ints) -> dict[int, Ints]:
    who, rows = np.unique(suspects), np.flatnonzero(np.isin(layout.worker, suspects, kind="table"))
    rows = rows[np.argsort(layout.worker[rows], kind="stable")]
    return dict(zip(who, np.split(rows, np.searchsorted(layout.worker[rows], who[1:])), strict=True))


def _meetings(checks: LabelChecks, is_crowded: Bools, first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Of two workers' labels, those on the same items, where a third worker or gold answers too."""
    item, on_gold = checks.layout.item, checks.on_gold
    items, at_first, at_second = np.intersect1d(item[first], item[second], return_indices=True)
    first, second = first[at_first], second[at_second]
    judged = (is_crowded[items] | on_gold[first]) & (on_gold[first] == on_gold[second])
    return first[judged][:_MOST_ITEMS_TESTED], second[judged][:_MOST_ITEMS_TESTED]


class _Excerpt(NamedTuple):
    """Some of a block's items, with the suspects' labels."""

    ids: pl.Series
    by_item: list[Floats]
    by_label: list[Floats]


def _excerpt(task: Task, own: Graded, suspects: Ints, ids: pl.Series) -> list[_Excerpt]:
    (reference,), layout, checks = own.answers.references, task.layout, own.checks
    votes, items = reference.votes, task.items.is_in(ids.implode()).to_numpy()
    rows = np.flatnonzero(items[layout.item] & np.isin(layout.worker, suspects, kind="table"))
    per_item = np.bincount(layout.item[rows], minlength=len(items))
    by_item = per_item, layout.workers_per_item > 2, votes.gold, reference.mass.T, reference.scores.T
    by_label = votes.worker, votes.label, votes.pairs.code, checks.weight, reference.say, checks.on_gold
    return [_Excerpt(task.items.filter(items), [c[items] for c in by_item], [c[rows] for c in by_label])]


def _joined(task: Task, parts: list[_Excerpt], habits: Habits) -> tuple[Reference, Bools]:
    """Put the items in the order of their ids. Also marks those that have three workers or more."""
    order = pl.concat(own.ids for own in parts).arg_sort().to_numpy()
    by_item = [*map(np.concatenate, zip(*(own.by_item for own in parts), strict=True))]
    by_label = map(np.concatenate, zip(*(own.by_label for own in parts), strict=True))
    rows = runs(offsets_of(by_item[0])[order], by_item[0][order])[1]
    per_item, is_crowded, gold, mass, scores = (column[order] for column in by_item)
    worker, label, code, weight, say, on_gold = (column[rows] for column in by_label)
    own = {"offsets": offsets_of(per_item), "worker": worker, "label": label, "gold": gold}
    votes = replace(task.votes, **own, shared_pairs=replace(habits.pairs, code=code))
    checks = LabelChecks(votes, np.arange(len(worker)), weight, on_gold)
    return Reference(votes, checks, say, mass, habits, by_class(mass), by_class(scores)), is_crowded


def _tested(
    reference: Reference, is_crowded: Bools, suspects: Ints, n_candidates: int
) -> Iterator[tuple[int, ...]]:
    votes, labels = reference.votes, _labels_of(reference.votes, suspects)
    # Copiers who have been found lose their say, or they would outvote two experts and frame them.
    found: set[int] = set()
    aside = np.zeros_like(reference.scores)
    for pair in suspects.tolist():
        first, second = _meetings(reference.checks, is_crowded, *(labels[worker] for worker in pair))
        if not len(first):
            continue
        evidence = aside[:, votes.item[first]]
        for worker, own in zip(pair, (first, second), strict=True):
            evidence += reference.evidence(own) * (worker not in found)
        rest = reference.without(first, evidence)
        together, apart, by_luck = _errors_together(votes.label[first], votes.label[second], rest)
        odd = surprise(np.array(together), np.array(len(first)), np.array(by_luck))
        if odd > _SURPRISING + np.log(n_candidates) and together >= _TOGETHER * (together + apart):
            yield *pair, len(first), together, apart, round(by_luck * len(first))
            for worker in {*pair} - found:
                np.add.at(aside.T, votes.item[labels[worker]], reference.evidence(labels[worker]).T)
            found.update(pair)


def _errors_together(one: Ints, other: Ints, rest: Floats) -> tuple[int, int, float]:
    """The times that two workers depart alike from the rest and that they differ, and luck's rate."""
    truth, doubt = rest.argmax(axis=0), min(1 - rest.max(axis=0).mean(), 0.49)
    own, theirs = (np.clip(((said != truth).mean() - doubt) / (1 - 2 * doubt), 0, 1) for said in (one, other))
    by_luck = doubt * (1 - own) * (1 - theirs) + (1 - doubt) * own * theirs / (len(rest) - 1)
    # Two perfect workers depart together whenever the rest are wrong.
    return int(((one == other) & (one != truth)).sum()), int((one != other).sum()), max(by_luck, doubt)
