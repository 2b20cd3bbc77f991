"""Who always says the same, whatever the item."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.errors import listed
from crowdweave.core.labels import Task, Total
from crowdweave.core.values import MISSING, pick, places
from crowdweave.numerics.arrays import Floats, Ints, compact, sum_by
from crowdweave.quality.checks import backing
from crowdweave.quality.graded import Graded
from crowdweave.quality.signs import FEWEST_LABELS, ONE_ANSWER, SURPRISING, Sentences, surprise


@dataclass(frozen=True)
class _Majority:
    """By worker: Boyer and Moore's count, which finds a label that has a majority without a table of all."""

    n: Floats
    label: pl.Series
    lead: Floats
    """At least by how much that label outnumbers all their others, if any does."""

    def __add__(self, other: "_Majority") -> "_Majority":
        is_same = self.label.eq_missing(other.label).to_numpy()
        lead = np.where(is_same, self.lead + other.lead, np.abs(self.lead - other.lead))
        return _Majority(
            self.n + other.n, self.label.zip_with(pl.Series(self.lead > other.lead), other.label), lead
        )


class _Echoes(NamedTuple):
    """For each suspect and their usual label."""

    times: Floats
    everyone: Floats
    """The times that anyone gave it."""
    n_compared: Floats
    times_compared: Floats
    echoed: Floats
    """On the items compared, the times that gold or the other workers gave it."""


def one_answer(graded: Total) -> tuple[Sentences, Sentences]:
    """Those who always say the same: where others on the same items did not, and where nobody else looked."""
    found: _Majority = graded(_majority)
    who = np.flatnonzero((found.lead >= (2 * ONE_ANSWER - 1) * found.n - 1e-6) & (found.n >= FEWEST_LABELS))
    if not len(who):
        return {}, {}
    n, n_all, usual = found.n[who], found.n.sum(), found.label.gather(who)
    times, everyone, compared, times_compared, echoed = graded(_echoes, who, usual)
    beside, elsewhere = (echoed + 1) / (compared + 2), (everyone - times + 1) / (n_all - n + 2)
    is_shown = surprise(times_compared, compared, beside) > SURPRISING
    is_odd = (compared < FEWEST_LABELS) & (surprise(times, n, elsewhere) > SURPRISING) & (n < n_all)
    shown, alone = dict[int, str](), dict[int, str]()
    for place in np.flatnonzero((times >= ONE_ANSWER * n) & (is_shown | is_odd)).tolist():
        said = f"Gave {listed([usual[place]])} on {times[place]:,.0f} of {n[place]:,.0f} items"
        if is_shown[place]:
            shown[int(who[place])] = f"{said}, where others or gold gave it {beside[place]:.0%} of the time."
        else:
            alone[int(who[place])] = f"{said}; on other items, others gave it {elsewhere[place]:.0%}."
    return shown, alone


def _majority(task: Task, own: Graded) -> _Majority:
    layout, n_values = task.layout, max(len(task.values), 1)
    keys, code = compact(layout.worker * n_values + task.label, layout.n_workers * n_values)
    (worker, label), times = np.divmod(keys, n_values), sum_by(code, own.checks.weight, len(keys))
    n = sum_by(worker, times, layout.n_workers)
    leads = np.flatnonzero(2 * times > n[worker])
    usual, lead = np.full(len(n), MISSING), np.zeros(len(n))
    usual[worker[leads]], lead[worker[leads]] = label[leads], (2 * times - n[worker])[leads]
    return _Majority(n, pick(task.values, usual), lead)


def _echoes(task: Task, own: Graded, who: Ints, usual: pl.Series) -> _Echoes:
    layout, checks, answer = task.layout, own.checks, places(usual, task.values)
    seat = np.full(layout.n_workers, -1)
    seat[who] = np.arange(len(who))
    rows = np.flatnonzero((seat >= 0)[layout.worker])
    seat = seat[layout.worker[rows]]
    says, counted = task.label[rows] == answer[seat], checks.counted[rows]
    theirs = backing(task, checks, rows, answer[seat])
    columns = says * checks.weight[rows], counted, counted * says, counted * theirs
    times, *compared = (sum_by(seat, column, len(who)) for column in columns)
    # A last place of zero serves MISSING.
    return _Echoes(times, sum_by(task.label, checks.weight, len(task.values) + 1)[answer], *compared)
