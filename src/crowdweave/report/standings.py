"""Charts of one task's workers, side by side."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import polars as pl

from crowdweave.core.kind import Scaled, needs
from crowdweave.numerics.intervals import COVERAGE
from crowdweave.quality.workers import VERDICTS, WATCH
from crowdweave.report.data import ReportData
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import Chart, Row, Rows, Tone, axis, score_axis, share_axis
from crowdweave.view.words import fixed, number, percent, quoted

TONES: tuple[Tone, ...] = "main", "quiet", "warn", "bad"
"""For each verdict."""
TOO_WIDE = 0.99
"""A score whose interval is this wide says nothing."""
_MOST_ROWS = 12
_INTERVAL = f"with its {COVERAGE:.0%} interval"


def standing_charts(data: ReportData, view: TaskView) -> Iterator[Chart]:
    first, last = data.first_rows[view.task.layout.task :][:2]
    own = data.workers[first:last]
    own = own.with_columns(rank=data.ranks[own["worker"].to_numpy()])
    if len(rated := own.filter(pl.col("high") - pl.col("low") < TOO_WIDE)):
        yield _accuracy(data, view, rated)
    if "bias" in own and len(rated := own.drop_nulls(["bias", "bias_low"])):
        yield _bias(data, view, rated)


def _rows(
    data: ReportData, workers: pl.DataFrame, columns: Sequence[str], text: Callable[[float], str]
) -> tuple[list[Row], str]:
    """Choose rows: half for the worst of those who need attention, and the rest for the busiest."""
    busiest = workers.sort("n_labels", "level", "rank", descending=[True, True, False])
    flagged = workers.filter(pl.col("level") >= WATCH).sort(-pl.col("level"), "lead", "rank", nulls_last=True)
    both = pl.concat([flagged.head(_MOST_ROWS // 2), busiest]).unique("worker", maintain_order=True)
    chosen = both.head(_MOST_ROWS).sort(pl.col(columns[0]).round(9), "rank", descending=[True, False])
    rows = [
        Row(data.names[worker], value, text(value), low, high, TONES[level])
        for worker, level, value, low, high in chosen.select("worker", "level", *columns).rows()
    ]
    whom = "those most in need of attention, and the busiest" if len(flagged) else "the busiest"
    return rows, (f" Shown are {len(rows)} of {len(workers):,}: {whom}." if len(rows) < len(workers) else "")


def _legend(rows: list[Row]) -> list[tuple[Tone, str]]:
    present = {row.tone for row in rows}
    return [(tone, name.capitalize()) for tone, name in zip(TONES, VERDICTS, strict=True) if tone in present]


def _accuracy(data: ReportData, view: TaskView, workers: pl.DataFrame) -> Chart:
    text, what = fixed if view.is_correlated else percent, f"{view.task.kind.skill.title}, {_INTERVAL}"
    rows, cut = _rows(data, workers, ("accuracy", "low", "high"), text)
    chance, title, scale = (
        view.assessment.chance,
        "How often each worker is right",
        share_axis(what),
    )
    if view.is_correlated:
        title, scale = "How well each worker follows the rest", score_axis(what, min(row.low for row in rows))
    caption = f"The middle worker scores {text(float(np.median(workers['accuracy'])))}.{cut}"
    return Chart(
        "workers", title, caption, Rows(scale, rows, guide=(chance, "Guessing"), legend=_legend(rows))
    )


def _bias(data: ReportData, view: TaskView, workers: pl.DataFrame) -> Chart:
    rows, cut = _rows(data, workers, ("bias", "bias_low", "bias_high"), _signed)
    unit = f"{needs(view.task, Scaled, 'A lean').unit} above the rest".strip().capitalize()
    scale = axis(f"{unit}, {_INTERVAL}", [0, *(end for row in rows for end in (row.low, row.high))])
    caption = "None of these clearly rates higher or lower than the rest."
    if clear := [row for row in rows if row.low > 0 or row.high < 0]:
        most = max(clear, key=lambda row: abs(row.value))
        side = "above" if most.value > 0 else "below"
        caption = f"{quoted(most.name)} rates {number(abs(most.value))} {side} the rest."
    body = Rows(scale, rows, guide=(0, "No lean"), legend=_legend(rows))
    return Chart("bias", "Who rates high, and who low", caption + cut, body)


def _signed(bias: float) -> str:
    return number(float(f"{bias:.2g}"), "+")
