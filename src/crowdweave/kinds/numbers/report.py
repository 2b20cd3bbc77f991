"""What the report shows of numbers."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from crowdweave.core.errors import counted
from crowdweave.core.fit import Estimates
from crowdweave.core.labels import Task
from crowdweave.core.votes import Ratings
from crowdweave.models.ratings import means
from crowdweave.numerics.arrays import Bools, Floats, Ints, ratio
from crowdweave.numerics.intervals import COVERAGE
from crowdweave.quality.gold import labelled_gold
from crowdweave.quality.items import Decided, ids_in, named_in, rows_on
from crowdweave.report.data import ReportData
from crowdweave.report.gold import among
from crowdweave.report.handing_back import for_review
from crowdweave.report.items import giver_of, item_cells, labels_on, workers_on
from crowdweave.report.reading import Fitness
from crowdweave.report.task_view import TaskView, pooled_sizes, values_in
from crowdweave.view.charts import Chart, Mark, Plot, axis, count_axis, evenly, share_axis
from crowdweave.view.page import Cell, Column, Notice, Said, Stat, Table, figure
from crowdweave.view.words import number, shown

_BARS, _MOST_INTERVALS, _MOST_POINTS, _MOST_RATINGS = 20, 50, 200, 12
# A margin of a quarter of the range is a reliability of 0.8, which is usually called reliable.
_NARROW = 0.25


def rating_charts(view: TaskView) -> Iterator[Chart]:
    if view.n_answers:
        yield _spread(view)
    if not np.isnan(view.margin):
        yield _intervals(view)
    if view.n_gold and len((known := named_in(view.total, ids_in(view.total, labelled_gold))).items):
        yield _against_gold(view, known)


def _bounded(task: Task, own: Decided) -> tuple[pl.Series, Floats, Bools]:
    value, low, high = own.fit.answers
    return task.items, value, own.is_open & np.isfinite(high - low)


def _spread(view: TaskView) -> Chart:
    values = view.gathered(values_in)
    x = axis("Answer", [values.min(), values.max()])
    edges = np.linspace(x.low, x.high, _BARS + 1)
    counts = np.histogram(values.clip(x.low, x.high), edges)[0].astype(float)
    tips = [
        f"{number(a)} to {number(b)}: {n:,.0f}" for (a, b), n in zip(pairwise(edges), counts, strict=True)
    ]
    low, middle, high = map(number, np.quantile(values, [0.25, 0.5, 0.75]))
    caption = f"The middle answer is {middle}, and half of them lie from {low} to {high}."
    plot = Plot(x, count_axis("Items", counts.max()), [Mark("bars", edges, counts, tips=tips)])
    return Chart("answers", "What the answers are", caption, plot)


def _intervals(view: TaskView) -> Chart:
    ids, value, is_bounded = view.column(_bounded)
    every = np.flatnonzero(is_bounded)
    items = ids.gather(evenly(every[np.argsort(value[every], kind="stable")], _MOST_INTERVALS))
    value, low, high = rows_on(view.total, items, _estimates)
    tips = [f"{view.item_name(item)}: {number(own)}" for item, own in zip(items, value, strict=True)]
    places, name = (np.arange(len(items)) + 0.5) / len(items), f"Answer, with its {COVERAGE:.0%} interval"
    mark = Mark("dots", places, value, "main", name, low, high, tips)
    caption = f"The typical margin is ±{number(view.margin)}."
    caption += "" if view.is_trusted else " It cannot be relied on here."
    caption += (
        f" Shown are {len(items)} of {len(every):,} items, evenly spaced." if len(items) < len(every) else ""
    )
    plot = Plot(share_axis("Items, from lowest to highest"), axis("Answer", [*mark.low, *mark.high]), [mark])
    return Chart("intervals", "How sure the answers are", caption, plot)


def _estimates(_: Task, answers: Estimates) -> Estimates:
    return answers


def _against_gold(view: TaskView, known: Task) -> Chart:
    """The plain mean, since a gold item's own answer is its gold."""
    mean, gold = means(known.ratings), known.ratings.gold
    gaps, items = mean - gold, evenly(np.argsort(gold, kind="stable"), _MOST_POINTS)
    x = axis("Gold", [*gold[items], *mean[items]])
    tips = [*map(view.item_name, known.items.gather(items))]
    marks = [
        Mark("dashes", [x.low, x.high], [x.low, x.high], "quiet", "Equal to gold"),
        Mark("dots", gold[items], mean[items], "main", "A gold item", tips=tips),
    ]
    caption = (
        f"On {counted(len(gold), 'gold item')} the plain mean of the ratings is typically off "
        f"by {number(np.sqrt((gaps**2).mean()))}, and runs {number(abs(gaps.mean()))} "
        f"{'low' if gaps.mean() < 0 else 'high'}."
    )
    if view.gold_misses:
        caption += f" The model, with their gold hidden, is off by {number(view.gold_misses[0])}."
    caption += f" Shown are {len(items)} of them." if len(items) < len(gold) else ""
    return Chart("gold", "The ratings against gold", caption, Plot(x, x._replace(title="Mean rating"), marks))


def _scatter(ratings: Ratings, value: Floats) -> Floats:
    return np.sqrt(ratio(ratings.by_item((ratings.value - value[ratings.item]) ** 2), ratings.per_item))


def _most_scattered(task: Task, own: Decided) -> tuple[Ints, Floats]:
    spread = _scatter(task.ratings, own.fit.answers.value)
    items = np.flatnonzero(own.is_open & (task.layout.per_item > 1) & (spread > 0))
    return items, -spread[items].clip(max=1e38).astype(np.float32)


def most_disputed(data: ReportData, view: TaskView, most_items: int) -> Iterator[Table]:
    task, answers, items = view.excerpt(view.first(most_items, _most_scattered))
    assert answers.interval is not None
    ratings, value, (low, high) = task.ratings, answers.label.to_numpy(), answers.interval
    rows, spread = [], _scatter(ratings, value)
    for item in items:
        own = labels_on(data, task, item)
        own = own[np.argsort(ratings.value[own], kind="stable")]
        some = evenly(own, _MOST_RATINGS)
        said = [Said(shown(ratings.value[label]), giver_of(data, task, label)) for label in some]
        more = f"and {len(own) - len(some):,} more between these" if len(some) < len(own) else ""
        ends = "" if np.isnan(low[item]) else f"{number(low[item])} to {number(high[item])}"
        figures = figure(value[item], number, ends), figure(spread[item], lambda gap: f"±{number(gap)}")
        rows.append(
            [
                *item_cells(view, task, item),
                *figures,
                Cell(said=said, note=more, ids=workers_on(data, task, item)),
            ]
        )
    caption = f"The {len(items):,} of {view.n_open:,} on which ratings differ most."
    columns = [Column("Answer", "number"), Column("Scatter", "number"), Column("Who said what", "prose")]
    if rows:
        table = Table.of(
            "Items to review", caption, [Column("Item"), Column("Text", "prose"), *columns], rows
        )
        yield for_review(data, view, table, len(rows))


def fitness(view: TaskView) -> Fitness:
    """Hold the typical margin against how far the answers differ from one another."""
    if view.is_tiny or np.isnan(view.margin):
        advice = "To tell needs ten items, some with two ratings or more."
        return Fitness(False, "cannot be judged yet", advice)
    low, high = view.usual_range
    grounds = (
        f"The typical margin is ±{number(view.margin)}, and {COVERAGE:.0%} of the answers lie from "
        f"{number(low)} to {number(high)}."
    )
    if view.margin <= _NARROW * (high - low):
        return Fitness(
            True, "can be used item by item", "Their margins are small beside their range.", grounds
        )
    advice = "Use them only for averages over many items."
    return Fitness(False, "are too rough to use item by item", advice, grounds)


def first_screen(data: ReportData) -> tuple[Iterator[Stat], list[Notice]]:
    return _stats(data), [_gold_notice(data)]


def _stats(data: ReportData) -> Iterator[Stat]:
    views = [view for view in data.views if view.n_open]
    margins = [view.margin for view in views if view.is_trusted and not np.isnan(view.margin)]
    if margins:
        ends = dict.fromkeys(f"±{number(margin)}" for margin in (min(margins), max(margins)))
        text = "About nine times in ten, the truth is expected to lie this close to an answer."
        yield Stat("Typical margin", " to ".join(ends), text)
    lone, per_item = pooled_sizes(data.views)[1], len(data.labels) / sum(view.n_items for view in data.views)
    text = f"One rating alone stands behind {counted(lone, 'answer')}."
    yield Stat("Ratings an item", number(per_item), text if lone else "No answer rests on one alone.")
    off, n_gaps = np.sum(data.each(data.views, lambda view: view.decided(_gaps_from_mean)), axis=0)
    misses = [view.gold_misses for view in data.views if view.gold_misses]
    if ratios := [own / plain for own, plain in misses if plain]:
        change = float(np.mean(ratios)) - 1
        text = "On gold items, each answered with its gold hidden."
        if len(ratios) < len(data.views):
            text += f" That is in {len(ratios):,} of {len(data.views):,} tasks."
        yield Stat(
            "Against the plain mean", f"{abs(change):.0%} {'more' if change > 0 else 'less'} error", text
        )
    elif off:
        yield Stat(
            "Against the plain mean", number(off / n_gaps), "How far an answer lies from it, on average."
        )
    elif n_gaps:
        yield Stat("Against the plain mean", "The same", "Every answer is the mean of its ratings.")


def _gaps_from_mean(task: Task, own: Decided) -> tuple[float, int]:
    gaps = (own.fit.answers.value - means(task.ratings))[own.is_open]
    gaps = np.abs(gaps[np.isfinite(gaps)]).round(9)
    return float(gaps.sum()), len(gaps)


def _gold_notice(data: ReportData) -> Notice:
    if checked := [view for view in data.views if view.gold_misses]:
        n_gold = counted(sum(view.n_gold for view in checked), "gold item")
        text = f"They were put on the scale of {n_gold}, and the margins allow for how far they missed."
        return Notice("main", f"The answers were checked against gold{among(data, checked)}.", text)
    text = "They measure how far workers differ, and cannot see a bias that all of them share."
    return Notice("warn", "The margins were not checked against gold.", text)
