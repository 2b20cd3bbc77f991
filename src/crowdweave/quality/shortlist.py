"""The items that a plan may name. With a budget they are few, however many the task has."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.excerpts import stacked, taken
from crowdweave.core.labels import Task
from crowdweave.numerics.arrays import Bools, Floats, Ints
from crowdweave.quality.gains import MOST_MORE, Outlook
from crowdweave.quality.plan import LEAST_GAIN, first_prices, is_disputed


class Wish(NamedTuple):
    """What the user asks of a plan."""

    budget: int | None
    target: float | None
    max_labels: int | None
    expert: bool
    disputed: bool


class Listed(NamedTuple):
    """By item."""

    ids: pl.Series
    outlook: Outlook
    room: Ints
    """How many more labels it may take."""
    is_open: Bools


@dataclass(frozen=True)
class Shortlist:
    listed: Listed
    wish: Wish
    is_trusted: bool
    wrong: float
    """The expected errors among `n_counted`."""
    n_counted: int
    """All the task's items that the expected error is about, listed or not."""
    n_open: int

    def __add__(self, other: "Shortlist") -> "Shortlist":
        both: Listed = stacked([self.listed, other.listed])
        sums = {name: getattr(self, name) + getattr(other, name) for name in ("wrong", "n_counted", "n_open")}
        return replace(self, listed=taken(both, both.ids.arg_sort().to_numpy()), **sums).pruned()

    def pruned(self) -> "Shortlist":
        (_, outlook, room, is_open), wish = self.listed, self.wish
        ambiguous = outlook.ambiguous & self.is_trusted
        kept = ambiguous & (not wish.expert)
        if wish.expert or (wish.target is not None and not self.is_trusted):
            is_worth = is_open & (room > 0) & ((outlook.error > 0) | (not self.is_trusted))
            kept[_best(outlook.error.round(12), is_worth, wish.budget)] = True
        else:
            # The last few labels of a budget go to the best of the short runs, so each length has its list.
            for prices in first_prices(outlook.gains, np.where(ambiguous, 0, room)):
                kept[_best(prices, prices > LEAST_GAIN, wish.budget)] = True
        return replace(self, listed=taken(self.listed, np.flatnonzero(kept)))


def shortlist(task: Task, outlook: Outlook, wish: Wish, is_trusted: bool) -> Shortlist:
    """List one block's items."""
    is_open, room = ~task.is_fixed, np.full(len(task.items), MOST_MORE)
    if wish.max_labels is not None:
        room = min(wish.max_labels, 2**62) - outlook.n_labels
    if wish.disputed:
        room = room * is_disputed(task)
    counted = outlook.error[(is_open | (not wish.expert)) & is_trusted]
    listed = Listed(task.items, outlook, room, is_open)
    return Shortlist(
        listed, wish, is_trusted, float(counted.sum()), len(counted), int(is_open.sum())
    ).pruned()


def _best(worth: Floats, among: Bools, budget: int | None) -> Ints:
    """One more than the budget shows that it was the budget that ran out. Of equals, the first stay."""
    items = np.flatnonzero(among)
    if budget is None or len(items) <= budget + 1:
        return items
    items = items[worth[items] >= np.partition(worth[items], -budget - 1)[-budget - 1]]
    return np.asarray(items[np.argsort(-worth[items], kind="stable")[: budget + 1]])
