"""Where to spend labels, and who should give them. Items are numbered over all tasks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crowdweave.core.labels import Task
from crowdweave.core.votes import Layout
from crowdweave.numerics.arrays import Bools, Floats, Ints

# A label that should mend fewer answers than this is not worth buying.
LEAST_GAIN = 1e-4
# An item's first new label may settle it, so what further ones gain counts for less: a later round can tell.
_CAN_WAIT = 0.5


class Purchases(NamedTuple):
    """The best buys first."""

    item: Ints
    n_more: Ints
    gain: Floats

    def then(self, more: "Purchases") -> "Purchases":
        return Purchases(*(np.append(own, added) for own, added in zip(self, more, strict=True)))


def buy(gains: Floats, room: Ints, budget: int | None, wanted: float = np.inf) -> Purchases:
    """Spend up to `budget` labels, or fewer if they gain `wanted`. An item takes at most `room`.

    One label may be unable to change an answer that two could, so each label is priced at the mean gain of
    the best run that it belongs to.
    """
    most = gains.shape[1] if budget is None else min(gains.shape[1], budget)
    items = np.flatnonzero((gains.max(axis=1) > LEAST_GAIN) & (room > 0))
    reach = np.minimum(np.arange(most + 1), room[items, None])
    totals = np.take_along_axis(np.pad(gains[items], ((0, 0), (1, 0))), reach, axis=1)
    prices = _concave_slopes(_urgent(totals)).round(12)
    row, step = np.nonzero(prices > LEAST_GAIN)
    order = np.argsort(-prices[row, step], kind="stable")
    row, step = row[order], step[order]
    gained = np.append(0, np.cumsum(totals[row, step + 1] - totals[row, step]))
    # The labels bought must end where a run does, since part of a run may gain nothing.
    same_run = (np.diff(row) == 0) & (np.diff(prices[row, step]) == 0)
    ends = np.flatnonzero(np.concatenate([[True], ~same_run, [True]])[: len(row) + 1])
    ends = ends if budget is None else ends[ends <= budget]
    spent = int(np.append(ends[gained[ends] >= wanted], ends[-1])[0])
    rows, firsts, n_more = np.unique(row[:spent], return_index=True, return_counts=True)
    rows, n_more = rows[np.argsort(firsts)], n_more[np.argsort(firsts)]
    # The last run bought may gain so much that the last items are no longer needed.
    needed = np.searchsorted(np.cumsum(totals[rows, n_more]), wanted) + 1
    rows, n_more = rows[:needed], n_more[:needed]
    bought = Purchases(items[rows], n_more, totals[rows, n_more])
    if budget is None or spent in (0, budget, len(row)) or gained[spent] >= wanted:
        return bought
    untouched = room.copy()
    untouched[bought.item] = 0
    return bought.then(buy(gains, untouched, budget - spent, wanted - gained[spent]))


def first_prices(gains: Floats, room: Ints) -> Iterator[Floats]:
    """Give what `buy` would pay for each item's first label, with runs of up to one, two, and so on."""
    best = np.zeros(len(gains))
    for n, total in enumerate(gains.T, 1):
        urgent = total - _CAN_WAIT * (total - gains[:, 0])
        best = np.maximum(best, np.where(room >= n, urgent / n, 0))
        yield best.round(12)


def _urgent(totals: Floats) -> Floats:
    urgent = totals.copy()
    urgent[:, 2:] -= _CAN_WAIT * (totals[:, 2:] - totals[:, 1:2])
    return urgent


def _concave_slopes(totals: Floats) -> Floats:
    """The slopes of the least concave curve above each row."""
    n_steps = totals.shape[1] - 1
    slopes = np.full((len(totals), n_steps), np.inf)
    for start in range(n_steps):
        runs = (totals[:, start + 1 :] - totals[:, [start]]) / np.arange(1, n_steps - start + 1)
        np.minimum(
            slopes[:, start:], np.maximum.accumulate(runs[:, ::-1], axis=1)[:, ::-1], out=slopes[:, start:]
        )
    return slopes


def review(error: Floats, budget: int | None, target: float | None, wrong: float, n_items: int) -> Purchases:
    """The likeliest errors first, for an expert, until those left unseen err at the rate `target`.

    These items are some of `n_items`, which hold `wrong` errors in all.
    """
    order, enough = np.argsort(-error.round(12), kind="stable"), len(error)
    if target is not None:
        others = max(wrong - error.sum(), 0) if n_items > len(error) else 0
        unseen = (np.cumsum(error[order][::-1])[::-1] + others) / (n_items - np.arange(len(error)))
        enough = int(np.append(unseen <= target, True).argmax())
    order = order[:enough][:budget]
    return Purchases(order, np.ones(len(order), int), error[order])


def one_each(error: Floats, gain: Floats, among: Bools, budget: int | None) -> Purchases:
    """One label for each of these items, the likeliest errors first."""
    items = np.flatnonzero(among)
    items = items[np.argsort(-error[items].round(12), kind="stable")][:budget]
    return Purchases(items, np.ones(len(items), int), gain[items])


def is_disputed(task: Task) -> Bools:
    layout = task.layout
    return layout.by_item(task.label != task.label[layout.offsets[layout.item]]) > 0


def invitations(layout: Layout, items: Ints, n_more: Ints, ranked: Ints) -> list[list[int]]:
    """For each item in turn, the best of `ranked` who have not seen it. Workers are numbered over all tasks.

    The better half share the work evenly. The rest are asked only where those have all seen the item.
    """
    leaders = max(len(ranked) // 2, 1)
    fair_load = -(-int(n_more.sum()) // leaders)
    everyone = ranked.tolist()
    spare = dict.fromkeys(everyone[:leaders], fair_load)
    invited = []
    for item, n in zip(items, n_more, strict=True):
        barred, own = set(seen_by(layout, item)), list[int]()
        for candidates in (spare, everyone):
            for worker in candidates:
                if len(own) == n:
                    break
                if worker not in barred and worker not in own:
                    own.append(worker)
        for worker in spare.keys() & own:
            spare[worker] -= 1
            if not spare[worker]:
                del spare[worker]
        invited.append(own)
    return invited


def seen_by(layout: Layout, item: int) -> list[int]:
    """Who has labelled the item, numbered over all tasks."""
    workers = layout.worker[layout.offsets[item] : layout.offsets[item + 1]]
    return list(dict.fromkeys(layout.members[workers].tolist()))
