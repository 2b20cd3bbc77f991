"""Each worker's record over time: across stored batches, or else along this batch's timestamps."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.labels import Task
from crowdweave.numerics.arrays import Floats, offsets_of, ratio
from crowdweave.quality.timing import Runs, runs_of
from crowdweave.report.data import ReportData
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import Axis, Chart, Mark, Plot, Tone, score_axis, share_axis
from crowdweave.view.words import fixed, isolated, percent, quoted

Seat = tuple[int, int]
"""The codes of a task and a worker."""
_MOST_BATCHES = 12
_STRETCHES, _FEWEST_IN_STRETCH = 4, 10
_TONES: tuple[Tone, ...] = "bad", "warn", "main", "dark"
_CALM_TONES: tuple[Tone, ...] = "main", "dark", "quiet", "warn"


class Trend(NamedTuple):
    """Two or more scores, oldest first."""

    accuracy: Floats
    is_stored: bool


def trends_of(data: ReportData, seats: Collection[Seat]) -> dict[Seat, Trend]:
    found: dict[Seat, Trend] = {}
    views = [data.views[task] for task in sorted({task for task, _ in seats})]
    for own in data.each(views, lambda view: dict(_within_batch(view))):
        found.update(own)
    found.update(_stored(data))
    return {seat: found[seat] for seat in seats if seat in found}


def _stored(data: ReportData) -> Iterator[tuple[Seat, Trend]]:
    if (history := data.detail("worker_history")) is None:
        return
    known, weight = history.filter(pl.col("accuracy").is_finite()), pl.col("n_labels")
    batches = known.group_by("task", "worker", "batch", "current", maintain_order=True).agg(
        (pl.col("accuracy") * weight).sum() / weight.sum()
    )
    is_later = pl.col("current").cum_sum().over("task", "worker") > pl.col("current").cast(pl.UInt32)
    runs = (
        batches.filter(~is_later)
        .group_by("task", "worker", maintain_order=True)
        .agg(pl.col("accuracy").tail(_MOST_BATCHES))
    )
    for task, worker, scores in runs.filter(pl.col("accuracy").list.len() > 1).iter_rows():
        yield (task, worker), Trend(np.array(scores), is_stored=True)


def _within_batch(view: TaskView) -> Iterator[tuple[Seat, Trend]]:
    """Each worker's scored labels in order of time, cut into equal stretches."""
    layout, measured = view.task.layout, view.assessment
    if measured.has_times and not view.is_correlated:
        for who, scores in runs_of(measured.graded)(_stretches):
            yield (layout.task, int(layout.members[who])), Trend(scores, is_stored=False)


def _stretches(task: Task, runs: Runs) -> list[tuple[int, Floats]]:
    worker, time, n_workers = runs.worker, runs.time, task.layout.n_workers
    n = np.bincount(worker, minlength=n_workers)
    borders = offsets_of(n)
    cell = worker * _STRETCHES + (np.arange(len(worker)) - borders[worker]) * _STRETCHES // n[worker]
    totals = (np.bincount(cell, own, n_workers * _STRETCHES) for own in (runs.earned, runs.possible))
    scores = ratio(next(totals), next(totals)).clip(0, 1).reshape(-1, _STRETCHES)
    busy = np.flatnonzero(n >= _STRETCHES * _FEWEST_IN_STRETCH)
    return [(int(who), scores[who]) for who in busy[time[borders[busy]] < time[borders[busy + 1] - 1]]]


def trend_chart(
    data: ReportData, records: Mapping[Seat, Trend], is_one_worker: bool = False
) -> Iterator[Chart]:
    """Those who have fallen furthest. `records` come in order of need."""
    is_stored = any(record.is_stored for record in records.values())
    is_correlated = is_one_worker and all(data.views[task].is_correlated for task, _ in records)
    text = fixed if is_correlated else percent
    scores = {
        seat: record.accuracy
        for seat, record in records.items()
        if record.is_stored == is_stored and data.views[seat[0]].is_correlated == is_correlated
    }
    fallen = sorted(scores, key=lambda seat: round(scores[seat][-1] - scores[seat][:-1].mean(), 9))[
        : len(_TONES)
    ]
    if not fallen:
        return
    marks, length = [], max(len(scores[seat]) for seat in fallen)
    for tone, seat in zip(_CALM_TONES if is_one_worker else _TONES, fallen, strict=False):
        own, name = scores[seat], data.names[seat[1]]
        name = f"{isolated(name)} ({isolated(data.views[seat[0]].name)})" if len(data.views) > 1 else name
        if is_one_worker:
            name = data.views[seat[0]].name if len(data.views) > 1 else ""
        x = np.arange(1.0 - len(own), 1)
        marks += [Mark("line", x, own, tone), Mark("dots", x, own, tone, name, tips=[*map(text, own)])]
    if is_stored:
        ticks = [(-ago, str(ago) if ago else "Now") for ago in range(length)]
    else:
        ticks = list(zip(range(1 - _STRETCHES, 1), ("First", "Second", "Third", "Last"), strict=True))
    title = "Their batches ago" if is_stored else "Quarter of their work in this batch"
    first = scores[fallen[0]]
    lead = "Of the workers listed, those whose latest work is furthest below the rest of it. "
    lead += quoted(data.names[fallen[0][1]])
    if is_one_worker:
        cut = f"Shown are the {len(fallen)} tasks that fell furthest. " * (len(scores) > len(fallen))
        lead = f"{cut}In {quoted(data.views[fallen[0][0]].name)} they" if len(data.views) > 1 else "They"
    caption = (
        f"{lead} went from {text(first[:-1].mean())} to {text(first[-1])}. "
        "Luck moves these too, so go by the verdict."
    )
    lowest = min(scores[seat].min() for seat in fallen)
    y_axis = score_axis("Correlation", lowest) if is_correlated else share_axis("Labels right")
    plot = Plot(Axis(title, 0.8 - length, 0.2, ticks), y_axis, marks)
    yield Chart("record", "Over time" if is_one_worker else "Records over time", caption, plot)
