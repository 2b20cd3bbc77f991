"""The relabelling plan, as the gain to expect from each budget."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.errors import counted
from crowdweave.core.excerpts import stacked
from crowdweave.core.labels import Task
from crowdweave.core.total import Total
from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of
from crowdweave.quality.gains import MOST_MORE, Outlook, Plannable, outlook_of
from crowdweave.quality.items import column, rows_on
from crowdweave.quality.plan import buy
from crowdweave.report.data import ReportData
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import Chart, Mark, Plot, axis, count_axis, share_axis
from crowdweave.view.page import Column, Section, Table, figure
from crowdweave.view.words import percent, roughly

_MOST_ITEMS = 10_000
# The budgets that are priced, as shares of the largest.
_BUDGETS = np.array([0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1])
_ENOUGH, _LEAST_GAIN = 0.5, 0.5


class Offer(NamedTuple):
    n_labels: int
    """The budget. A plan may leave a few of them unspent."""
    n_items: int
    mended: float


class Prospects(NamedTuple):
    offers: Sequence[Offer]
    """In rising order."""
    by_expert: Sequence[float]
    """For each offer, what as many reviews would mend."""
    wrong: float
    n_ambiguous: int
    has_confidence: bool
    """If not, `wrong` and `mended` are squared errors, in units of their task's variance."""
    scope: str
    """What was left out, if anything."""

    @property
    def advised(self) -> Offer | None:
        """The least that brings half of what the largest budget does."""
        good = (offer for offer in self.offers if offer.mended >= _ENOUGH * self.offers[-1].mended)
        return next(good, None) if self.has_confidence else None


def prospects_of(data: ReportData, detailed: Sequence[TaskView]) -> Prospects:
    """Errors in classes and in numbers do not add up, so numbers are planned only where they are alone."""
    detailed = [view for view in detailed if view.is_trusted and isinstance(view.task.kind, Plannable)]
    if not detailed:
        return Prospects([], [], 0, 0, False, "")
    has_confidence = any(view.has_confidence for view in detailed)
    views = [view for view in detailed if view.has_confidence == has_confidence]
    outlooks = data.each(views, lambda view: _outlook(view, data.model.gives_shares))
    error, ambiguous = stacked([own.by_item for own in outlooks])
    step = len(error) // (_MOST_ITEMS + 1) + 1
    sample = np.argsort(-error, kind="stable")[step // 2 :: step] if step > 1 else np.arange(len(error))
    gains, room, offers = _gains(data, outlooks, sample), np.where(ambiguous[sample], 0, MOST_MORE), {}
    useful = step * int(buy(gains, room, None).n_more.sum())
    largest = axis("", [0, min(useful, len(error))]).high
    for budget in np.unique(np.ceil((largest * _BUDGETS).round(6)).astype(int)) if useful else ():
        bought = buy(gains, room, round(budget / step))
        spent = int(bought.n_more.sum())
        n_labels = int(budget) if spent > round(budget / step) - MOST_MORE else step * spent
        if spent:
            offers[n_labels] = Offer(n_labels, step * len(bought.item), step * float(bought.gain.sum()))
    caught = np.cumsum(np.sort(error)[::-1])
    by_expert = [float(caught[min(n_labels, len(caught)) - 1]) for n_labels in offers]
    covers = f" The plan covers {len(views):,} of {len(data.views):,} tasks."
    scope = covers if len(views) < len(data.views) else ""
    scope += f" The gains are scaled up from one item in {step}." if step > 1 else ""
    return Prospects(
        [*offers.values()], by_expert, float(error.sum()), int(ambiguous.sum()), has_confidence, scope
    )


class _Foreseen(NamedTuple):
    outlook: Total
    ids: pl.Series
    by_item: tuple[Floats, Bools]
    """The error, and whether the item is ambiguous."""


def _outlook(view: TaskView, gives_shares: bool) -> _Foreseen:
    outlook = outlook_of(view.task, view.fit, view.total, gives_shares)
    ids, *by_item = column(outlook, lambda task, own: (task.items, own.error, own.ambiguous))
    return _Foreseen(outlook, ids, (by_item[0], by_item[1]))


def _gains(data: ReportData, outlooks: Sequence[_Foreseen], sample: Ints) -> Floats:
    """Fetch those of these items, which are numbered over all the tasks."""
    ordered, firsts = np.sort(sample), offsets_of(np.array([len(own.ids) for own in outlooks]))
    each = zip(outlooks, np.split(ordered, np.searchsorted(ordered, firsts[1:-1])), firsts, strict=False)
    calls = [partial(rows_on, own.outlook, own.ids[items - first], _gains_in) for own, items, first in each]
    return np.concatenate(data.together(calls))[np.searchsorted(ordered, sample)]


def _gains_in(_: Task, outlook: Outlook) -> Floats:
    return outlook.gains


def plan_section(prospects: Prospects) -> Iterator[Section]:
    if not prospects.offers or prospects.offers[-1].mended < _LEAST_GAIN:
        return
    lede = "What more labels are expected to bring, if they go to the items where they help most."
    if prospects.n_ambiguous:
        lede += f" More labels will not settle {counted(prospects.n_ambiguous, 'ambiguous item')}."
    yield Section("plan", "Plan", lede + prospects.scope, [_chart(prospects), _table(prospects)])


def _chart(prospects: Prospects) -> Chart:
    offers, unit = prospects.offers, 1 if prospects.has_confidence else prospects.wrong
    budgets = [0, *(offer.n_labels for offer in offers)]
    crowd, expert = (np.array([0, *own]) / unit for own in ([o.mended for o in offers], prospects.by_expert))
    marks = [
        Mark("line", budgets, crowd, "main", "From these workers"),
        Mark("dashes", budgets, expert, "dark", "From an expert who is always right"),
    ]
    y, last = share_axis("Uncertainty removed", 0, expert.max()), offers[-1]
    caption = (
        f"{counted(last.n_labels, 'more rating')} should remove about {percent(crowd[-1])} "
        "of the uncertainty."
    )
    if offer := prospects.advised:
        y = axis("Answers mended", [*expert, *crowd])
        marks.append(Mark("dots", [offer.n_labels], [offer.mended], tips=[counted(offer.n_labels, "label")]))
        caption = (
            f"{counted(offer.n_labels, 'more label')} should mend {roughly(offer.mended)} of the errors."
        )
        caption += " Each label after that brings less." if offer != last else ""
    return Chart(
        "plan", "Gain against budget", caption, Plot(count_axis("Budget, in labels", budgets[-1]), y, marks)
    )


def _table(prospects: Prospects) -> Table:
    offers = sorted({*prospects.offers[::-2], prospects.advised or prospects.offers[-1]})
    rows, wrong = [], prospects.wrong
    for offer in offers:
        left = max(wrong - offer.mended, 0)
        gain = [figure(count, "{:,.1f}".format) for count in (offer.mended, left)]
        gain = gain if prospects.has_confidence else [figure(left / wrong, percent)]
        rows.append([figure(offer.n_labels), figure(offer.n_items), *gain])
    names = ("Answers mended", "Expected still wrong") if prospects.has_confidence else ("Uncertainty left",)
    caption = "The command “crowdweave plan” names the items and whom to invite, and writes upload files."
    columns = [Column(name, "number") for name in ("Budget", "On items", *names)]
    return Table("What each budget buys", caption, columns, rows, wide=False)
