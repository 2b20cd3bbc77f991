"""Who should give a plan's labels, who must not, and what they cost. Workers are numbered over all tasks."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.fit import Columns, TaskFit
from crowdweave.core.labels import Task, Total
from crowdweave.core.prices import Prices
from crowdweave.numerics.arrays import Floats, Ints
from crowdweave.pipeline.named import Named, rows_by_task
from crowdweave.pipeline.outcome import Outcome
from crowdweave.quality.assessment import assess
from crowdweave.quality.plan import invitations, seen_by
from crowdweave.quality.workers import judge_workers


class Staffing(NamedTuple):
    """The workers for each row of a plan."""

    invite: list[list[int]]
    exclude: list[list[int]]
    ids: pl.Series
    """Of the labels' workers, and then of those with no label who are to be excluded."""


class _Standing(NamedTuple):
    """The workers for one task."""

    ranked: Ints
    """Those to invite, best first."""
    stopped: list[int]


def staffing_of(outcome: Outcome, named: Named, n_invited: Ints) -> Staffing:
    """Staff rows that each name a task and an item. Whoever has seen it, or is stopped, is excluded."""
    workers, item = outcome.labels.workers, named.item
    ids = pl.concat([workers, _barred(outcome)]) if len(item) else workers
    staffing, barred = Staffing([[] for _ in item], [[] for _ in item], ids), range(len(workers), len(ids))
    if not len(item):
        return staffing
    by_task = {place: rows for place, rows in enumerate(named.rows) if len(rows)}
    for (place, rows), (ranked, stopped) in zip(by_task.items(), _standings(outcome, by_task), strict=True):
        task = named.labels.tasks[place]
        for row, invited in zip(
            rows, invitations(task.layout, item[rows], n_invited[rows], ranked), strict=True
        ):
            staffing.invite[row] = invited
            staffing.exclude[row] = list(dict.fromkeys([*seen_by(task.layout, item[row]), *stopped, *barred]))
    return staffing


def _barred(outcome: Outcome) -> pl.Series:
    """List those whom the user left out, and those whom a history stops and who have not come back."""
    labels, pasts = outcome.labels, map(outcome.findings_on, outcome.labels.tasks)
    names = {*labels.unwanted, *(name for past in pasts if past for name in past.stopped_absentees())}
    if not names:
        return labels.workers.clear()
    # An id that cannot be of the labels' type is from another platform.
    return pl.Series(sorted(names), dtype=pl.String).cast(labels.workers.dtype, strict=False).drop_nulls()


def costs_of(staffing: Staffing, n_more: Ints, prices: Prices, workers: pl.Series) -> Floats:
    """Price each row. A label for which nobody is invited has the usual price, or else the workers' mean."""
    each = prices.of(workers)
    usual = each.mean() if prices.usual is None else prices.usual
    rows = zip(staffing.invite, n_more, strict=True)
    return np.array([each[invited].sum() + usual * (n - len(invited)) for invited, n in rows], float)


def id_lists(ids: pl.Series, codes: Sequence[Sequence[int]]) -> pl.Series:
    every = ids.to_list()
    return pl.Series([[every[code] for code in own] for own in codes], dtype=pl.List(ids.dtype))


def _judged(outcome: Outcome, task: Task, fit: TaskFit[Any], total: Total) -> Columns:
    assess(task, fit, total)
    return judge_workers(task, fit, outcome.findings_on(task))


def _standings(outcome: Outcome, places: Iterable[int]) -> Iterator[_Standing]:
    """Rank the workers for these tasks. One who is stopped in any task is so in all that do not keep them.

    A model that predicts ability ranks them, even those who have not done the task. Otherwise the low end of
    their accuracy does, so that a lucky few labels lead nobody. Those to watch come last.
    """
    tasks, n_workers = outcome.labels.tasks, len(outcome.labels.workers)
    judged = outcome.each(partial(_judged, outcome))
    predicted = [_by_task(build(), len(tasks)) for build in outcome.details.get("abilities", ())]
    stopped_anywhere = np.zeros(n_workers, bool)
    for task, own in zip(tasks, judged, strict=True):
        stopped_anywhere[task.layout.members] |= own["verdict"] == "stop inviting"
    for place in places:
        own, members, score = judged[place], tasks[place].layout.members, np.full(n_workers, np.nan)
        score[members] = np.nan_to_num(own["low"], nan=-1)
        for table, by_task in predicted:
            if len(rows := by_task[place]):
                # A task of tags has a row for each tag.
                totals, n = (
                    np.bincount(table["worker"][rows], v, n_workers) for v in (table["ability"][rows], None)
                )
                score = np.where(n > 0, totals / n.clip(1), np.nan)
        stopped, watched = stopped_anywhere.copy(), np.zeros(n_workers, bool)
        stopped[members[own["verdict"] == "keep"]] = False
        watched[members] = own["verdict"] == "watch"
        order = np.lexsort((-score, watched))
        yield _Standing(order[(np.isfinite(score) & ~stopped)[order]], np.flatnonzero(stopped).tolist())


def _by_task(table: Columns, n_tasks: int) -> tuple[Columns, list[Ints]]:
    return table, rows_by_task(table["task"], n_tasks)
