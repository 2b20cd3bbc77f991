"""The section across tasks: who is good at what, which tasks go together, and what they lent each other."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from crowdweave.numerics.arrays import Floats, ratio
from crowdweave.report.data import ReportData
from crowdweave.report.task_view import TaskView
from crowdweave.report.tasks import MOST_LISTED
from crowdweave.view.charts import Chart, Grid
from crowdweave.view.page import Cell, Column, Section, Table, figure
from crowdweave.view.words import fixed, percent, quoted, shown

_MOST_WORKERS, _MOST_TASKS, _FEW_TASKS = 30, 20, 6
_FEWEST_LABELS, _FEWEST_SHARED = 5, 5


def across_section(data: ReportData, detailed: Sequence[TaskView]) -> Iterator[Section]:
    views = detailed[:_MOST_TASKS]
    cut = f" Shown are {len(views)} of {len(data.views):,} tasks." if len(views) < len(data.views) else ""
    blocks: list[Chart | Table] = []
    if len(views) > 1:
        scores = _scores(data, views)
        blocks += [*_ability_map(data, views, scores, cut), *_relatedness(data, views, scores, cut)]
    borrowed = [*_borrowed(data)]
    lede = "A worker's record in one task counts in another, as far as the two are related."
    if not borrowed and not data.model.shares_workers:
        lede = "Nothing was borrowed: each task was answered from its own labels."
    if blocks or borrowed:
        yield Section("across", "Across tasks", lede, [*blocks, *borrowed])


def _scores(data: ReportData, views: Sequence[TaskView]) -> Floats:
    """Workers by tasks, with NaN where there is too little to go by."""
    scores = np.full((len(data.names), len(views)), np.nan)
    for column, view in enumerate(views):
        first, last = data.first_rows[view.task.layout.task :][:2]
        own = data.workers[first:last].filter(pl.col("n_labels") >= _FEWEST_LABELS)
        scores[own["worker"].to_numpy(), column] = own["accuracy"].to_numpy()
    return scores


def _ability_map(data: ReportData, views: Sequence[TaskView], scores: Floats, cut: str) -> Iterator[Chart]:
    is_known = ~np.isnan(scores)
    rated = np.flatnonzero(is_known.any(axis=1))
    if not len(rated):
        return
    usual = np.array([np.median(own[~np.isnan(own)]) if np.isfinite(own).any() else 0 for own in scores.T])
    who = rated[np.lexsort((data.ranks[rated], -data.n_labels[rated], -is_known[rated].sum(axis=1)))]
    who = who[:_MOST_WORKERS]
    who = who[np.argsort(-np.nanmean(scores[who] - usual, axis=1).round(9), kind="stable")]
    gaps = scores[who] - usual
    texts = [list(map(_score_text, views, row)) for row in scores[who]]
    shades = (gaps / max(np.nanquantile(np.abs(gaps), 0.95), 0.2)).clip(-1, 1)
    grid = Grid([data.names[worker] for worker in who], [view.name for view in views], shades, texts)
    if len(views) <= _FEW_TASKS < len(who):
        grid = Grid(grid.columns, grid.rows, shades.T, list(zip(*texts, strict=True)))
    caption = "Each worker's score in each task. Blue is above the task's middle worker, and orange below."
    caption += f" A blank means under {_FEWEST_LABELS} labels." if not is_known[who].all() else ""
    caption += f" Shown are the {len(who)} busiest of {len(rated):,}." if len(who) < len(rated) else ""
    yield Chart("ability", "Who is good at what", caption + cut, grid, wide=True)


def _score_text(view: TaskView, score: float) -> str:
    return (
        "" if np.isnan(score) else fixed(score).replace("0.", ".") if view.is_correlated else f"{score:.0%}"
    )


def _relatedness(data: ReportData, views: Sequence[TaskView], scores: Floats, cut: str) -> Iterator[Chart]:
    table = _fitted_correlations(data, views)
    caption = "1 means that the same workers are good at both, and 0 that one says nothing of the other."
    if np.isnan(table).all():
        table, caption = _seen_correlations(scores), f"The correlation of workers' scores. {caption}"
    if np.isnan(table).all():
        return
    names = [view.name for view in views]
    one, other = np.unravel_index(np.nanargmax(table.round(9)), table.shape)
    closest = "Closest among these" if cut else "Closest"
    caption += f" {closest} are {quoted(names[one])} and {quoted(names[other])}." if len(names) > 2 else ""
    texts = [["" if np.isnan(value) else fixed(value) for value in row] for row in table]
    grid = Grid(names, names, table, texts)
    yield Chart("relatedness", "How related the tasks are", caption + cut, grid, wide=len(names) > 8)


def _fitted_correlations(data: ReportData, views: Sequence[TaskView]) -> Floats:
    """A task of tags has a row for each tag, and these are averaged."""
    size, found = len(views), data.detail("relatedness")
    if found is None or "correlation" not in found:
        return np.full((size, size), np.nan)
    place = np.full(len(data.views), -1)
    place[[view.task.layout.task for view in views]] = np.arange(size)
    one, other = (place[found[name].to_numpy()] for name in ("task", "other_task"))
    kept = (one >= 0) & (other >= 0) & (one != other)
    cells = (one * size + other)[kept]
    totals = np.bincount(cells, found["correlation"].to_numpy()[kept], size**2)
    return ratio(totals, np.bincount(cells, minlength=size**2)).reshape(size, size)


def _seen_correlations(scores: Floats) -> Floats:
    table = np.full((scores.shape[1],) * 2, np.nan)
    for one, other in zip(*np.triu_indices(len(table), k=1), strict=True):
        pair = scores[:, [one, other]]
        pair = pair[~np.isnan(pair).any(axis=1)]
        if len(pair) >= _FEWEST_SHARED and np.ptp(pair, axis=0).min() > 1e-9:
            table[one, other] = table[other, one] = np.asarray(np.corrcoef(pair.T))[0, 1]
    return table


def _borrowed(data: ReportData) -> Iterator[Table]:
    borrowers = [view for view in data.views if "borrowed_from" in view.fit.facts]
    rows = [
        [
            Cell(view.name),
            figure(float(view.fit.facts.get("borrowed", np.nan)), percent),
            Cell(shown(view.fit.facts["borrowed_from"], 400).replace(" | ", ", ")),
        ]
        for view in borrowers[:MOST_LISTED]
    ]
    caption = "Each task starts from what its workers did in the tasks most like it."
    if any(row[1].text for row in rows):
        caption += " That explains this share of the differences between them."
    columns = [Column("Task"), Column("Explained", "number"), Column("Mostly from, and how related", "prose")]
    if rows:
        yield Table.of("What was borrowed", caption, columns, rows, wide=False)
