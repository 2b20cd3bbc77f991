"""The plan's table and its summary, from the gains that each task's kind foresees."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.errors import counted, warn
from crowdweave.core.excerpts import stacked
from crowdweave.core.fit import TaskFit
from crowdweave.core.kind import Marked
from crowdweave.core.labels import Labels, Task
from crowdweave.core.marks import in_words
from crowdweave.core.prices import Prices, money
from crowdweave.core.total import Total
from crowdweave.core.values import MISSING, as_text, pick
from crowdweave.core.watching import step
from crowdweave.numerics.arrays import Ints, offsets_of
from crowdweave.pipeline.invitations import costs_of, id_lists, staffing_of
from crowdweave.pipeline.named import Named, named_items
from crowdweave.pipeline.outcome import Outcome
from crowdweave.pipeline.tables import decoded, referents
from crowdweave.quality.acceptance import NO_CEILING
from crowdweave.quality.cautions import alarms
from crowdweave.quality.gains import outlook_of
from crowdweave.quality.plan import Purchases, buy, one_each, review
from crowdweave.quality.shortlist import Shortlist, Wish, shortlist

_NOTES = "ambiguous", "not trusted"


class Plan(NamedTuple):
    table: pl.DataFrame
    summary: str
    labels: Labels | None = None
    """With only the items in the table, if it names items."""


@step("Choosing what to label next")
def planned(
    outcome: Outcome,
    budget: int | None,
    target: float | None,
    max_labels: int | None,
    expert: bool,
    disputed: bool,
    prices: Prices | None = None,
) -> Plan:
    tasks, model = outcome.labels.tasks, outcome.model
    warn(*alarms(tasks, outcome.fits, "Its error is unknown, so it cannot meet a target."), depth=3)
    wish = Wish(budget, target, max_labels, expert, disputed)
    lists: list[Shortlist] = outcome.each(partial(_shortlist, wish, model.gives_shares))
    ids, outlook, room, is_open = stacked([own.listed for own in lists])
    owner = np.repeat(np.arange(len(tasks)), [len(own.listed.ids) for own in lists])
    is_trusted = np.array([own.is_trusted for own in lists])[owner]
    ambiguous, is_doubted = outlook.ambiguous & is_trusted, is_open & ~is_trusted
    n_doubted = sum(own.n_open for own in lists if not own.is_trusted)
    # The items that the expected error is about.
    counts = is_trusted & is_open if expert else is_trusted
    wrong, n_items = sum(own.wrong for own in lists), sum(own.n_counted for own in lists)

    # No sum of confidences lets a doubted item off: each gets one look, before any other is bought.
    is_owed = is_doubted & (expert or target is not None)
    owed = one_each(
        outlook.error, outlook.error if expert else outlook.gains[:, 0], is_owed & (room > 0), budget
    )
    spare = None if budget is None else budget - len(owed.item)
    if expert:
        unseen = np.flatnonzero(counts)
        bought = review(outlook.error[unseen], spare, target, wrong, n_items)
        bought = bought._replace(item=unseen[bought.item])
    else:
        wanted = np.inf if target is None else wrong - target * n_items
        bought = buy(outlook.gains, np.where(ambiguous | is_owed, 0, room), spare, wanted)
    bought, left_alone = owed.then(bought), np.flatnonzero(ambiguous & (not expert))
    rows = bought.then(Purchases(left_alone, np.zeros_like(left_alone), np.zeros(len(left_alone))))
    # The rate before any row, and after each. An expert's items leave the count.
    is_counted = counts[rows.item]
    left = n_items - np.append(0, np.cumsum(is_counted)) * expert
    rates = (wrong - np.append(0, np.cumsum(rows.gain * is_counted))).clip(0) / left.clip(1) * (left > 0)
    figures = {
        "expected_gain": rows.gain,
        "error_after": np.where(is_counted, rates[1:], np.nan),
        "n_labels": outlook.n_labels[rows.item],
        "ambiguity": outlook.ambiguity[rows.item],
    }
    note = np.select([ambiguous[rows.item], is_doubted[rows.item]], range(len(_NOTES)), MISSING)
    named = named_items(outcome, owner[rows.item], ids.gather(rows.item))
    table = _table(outcome, named, rows.n_more, pl.DataFrame(figures, nan_to_null=True), note, expert, prices)

    sound = Purchases(*(column[is_trusted[bought.item]] for column in bought))
    summary = _summary(sound, rates[0], rates[-1], int(left[-1]) if expert else None)
    if target is not None and rates[0] <= target and not n_doubted:
        summary = f"Stop: the expected error is {rates[0]:.1%}, and the target is {target:.1%}."
    elif target is not None and rates[-1] > target + 1e-12:
        limit = "what the disputed items can give" if disputed else "what more labels can do in one round"
        cause = "the budget" if bought.n_more.sum() == budget else limit
        message = (
            f"An error of {target:.1%} is beyond {cause}: this plan is expected to reach {rates[-1]:.1%}."
        )
        warn(message, depth=3)
    if n_doubted:
        doubt = (
            f"{counted(n_doubted, 'answer')} cannot be trusted, so their error is unknown. "
            f"The plan has {np.count_nonzero(is_doubted[bought.item]):,} of them."
        )
        summary = f"{doubt} In the other tasks: {summary}" if n_items else doubt
    if len(left_alone):
        summary += f" More labels will not settle {counted(len(left_alone), 'ambiguous item')}."
    if prices is not None and len(bought.item):
        summary += f" The plan costs {money(float(table['cost'].sum()))}."
    return Plan(table, f"{summary} {NO_CEILING}" if expert else summary, named.labels)


def _shortlist(wish: Wish, gives_shares: bool, task: Task, fit: TaskFit[Any], total: Total) -> Shortlist:
    found: Shortlist = outlook_of(task, fit, total, gives_shares)(shortlist, wish, fit.distrust is None)
    return found


def _summary(bought: Purchases, before: float, after: float, n_unseen: int | None) -> str:
    if not len(bought.item):
        return f"Nothing to buy. The expected error is {before:.1%}."
    mended = f"should mend about {bought.gain.sum():,.1f} answers"
    if n_unseen is not None:
        return (
            f"Reviewing {counted(len(bought.item), 'item')} {mended}. "
            f"The {n_unseen:,} left unseen have an expected error of {after:.1%}, down from {before:.1%}."
        )
    return (
        f"{counted(int(bought.n_more.sum()), 'label')} on {counted(len(bought.item), 'item')} {mended}, "
        f"and bring the expected error from {before:.1%} to {after:.1%}."
    )


def _table(
    outcome: Outcome,
    named: Named,
    n_more: Ints,
    figures: pl.DataFrame,
    note: Ints,
    expert: bool,
    prices: Prices | None,
) -> pl.DataFrame:
    labels, owner, item = named
    rows = offsets_of(np.array([len(task.items) for task in labels.tasks]))[owner] + item
    staffing = staffing_of(outcome, named, np.zeros_like(item) if expert else n_more)
    table = decoded(labels, {"task": owner, "item": item, "n_more": n_more}).with_columns(
        *figures,
        invite=id_lists(labels.workers, staffing.invite),
        exclude=id_lists(staffing.ids, staffing.exclude),
        note=pick(pl.Series(_NOTES), note),
    )
    if prices is not None:
        table = table.with_columns(cost=costs_of(staffing, n_more, prices, labels.workers))
    if expert:
        table = table.with_columns(given=_given(labels, owner, item))
    table = table.hstack([own.gather(rows) for own in referents(labels.tasks)])
    if all(task.texts is None for task in labels.tasks):
        return table
    blank = pl.Series(dtype=pl.String)
    texts = [blank.clear(len(task.items)) if task.texts is None else task.texts for task in labels.tasks]
    return table.with_columns(text=pl.concat(texts).gather(rows))


def _given(labels: Labels, owner: Ints, item: Ints) -> pl.Series:
    """Such as `a: billing; d: refund`."""
    workers, values = as_text(labels.workers).to_list(), [as_text(t.values).to_list() for t in labels.tasks]
    cells = []
    for place, own in zip(owner, item, strict=True):
        task = labels.tasks[place]
        span = slice(*task.layout.offsets[own : own + 2])
        said = zip(task.layout.members[task.layout.worker[span]], task.label[span], strict=True)
        texts = [(workers[worker], values[place][label]) for worker, label in said]
        if isinstance(task.kind, Marked):
            text = None if task.texts is None else task.texts[int(own)]
            texts = [(worker, in_words(label, text)) for worker, label in texts]
        cells.append("; ".join(f"{worker}: {label}" for worker, label in texts))
    return pl.Series(cells, dtype=pl.String)
