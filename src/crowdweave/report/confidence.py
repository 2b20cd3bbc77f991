"""Charts of how sure a task's answers are, and whether gold bears that out."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from crowdweave.numerics.arrays import Floats, sum_by
from crowdweave.numerics.intervals import Z95, wilson
from crowdweave.quality.acceptance import GoldCheck, gold_error
from crowdweave.quality.levels import Levels, levels_of
from crowdweave.report.gold import error_on_gold, judged
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import Chart, Mark, Plot, as_percent, count_axis, share_axis
from crowdweave.view.words import percent, roughly

_BARS, _POINTS = 20, 100
_FEWEST_IN_GROUP, _MOST_GROUPS = 10, 8


def confidence_charts(view: TaskView) -> Iterator[Chart]:
    if view.n_open:
        yield _spread(view)
    if (view.has_forecast and not view.is_tiny) or view.gold_check:
        yield _error_curve(view)
    if view.gold_check:
        yield _calibration(view, view.gold_check)


def _spread(view: TaskView) -> Chart:
    levels, accepted = view.levels, view.accepted
    confidence, is_taken = levels.confidence.round(12).clip(0, 1), levels.confidence >= accepted.confidence
    x = share_axis("Confidence", 0.5 if confidence.min() >= 0.5 else 0)
    edges = np.linspace(x.low, 1, _BARS + 1).round(12)
    every = np.histogram(confidence, edges, weights=levels.counts)[0]
    taken = np.histogram(confidence, edges, weights=levels.counts * is_taken)[0]

    def tips(counts: Floats) -> list[str]:
        spans = (f"{as_percent(low)} to {as_percent(high)}" for low, high in pairwise(edges))
        return [f"{span}: {n:,.0f}" for span, n in zip(spans, counts, strict=True)]

    marks = [
        Mark("bars", edges, taken, "main", "Can be accepted", tips=tips(taken)),
        Mark("bars", edges, every, "warn", "To review", low=taken, tips=tips(every - taken)),
    ]
    meaning = "share of the votes" if view.gives_shares else "chance of being right, as the model sees it"
    caption = f"Confidence is an answer's {meaning}. "
    if view.fit.distrust is not None:
        caption += f"None can be accepted unseen: the task {view.fit.distrust.reason}"
    elif not accepted.n_accepted:
        caption += "None is sure enough to accept unseen."
    elif view.n_to_review:
        caption += (
            f"The {accepted.n_accepted:,} at {percent(accepted.confidence, 1)} or more can be accepted."
        )
    else:
        caption += "All of these can be accepted."
    plot = Plot(x, count_axis("Answers", every.max()), marks)
    return Chart("confidence", "How sure the answers are", caption, plot)


def _running_error(levels: Levels, fewest: int = 1) -> tuple[Floats, Floats]:
    """The share taken, surest first, and the error among it. Equals go together."""
    levels = levels_of(levels.confidence.round(12), levels.errors, levels.counts)
    counts, errors = (np.append(0, np.cumsum(own)) for own in (levels.counts, levels.errors))
    least = min(fewest, counts[-1])
    taken = least + np.unique(np.linspace(0, counts[-1] - least, _POINTS).round())
    return taken / counts[-1], np.interp(taken, counts, errors) / taken


def _error_curve(view: TaskView) -> Chart:
    marks, rate, accepted = [], view.error_rate, view.accepted
    caption = "Every item has gold, so this shows how its answers would have fared without it."
    if view.has_forecast:
        marks.append(Mark("line", *_running_error(view.levels), "main", "Expected"))
        caption = (
            f"Over all the answers the expected error is {percent(view.expected_wrong / view.n_open, 1)}, "
            f"or {roughly(view.expected_wrong)}."
        )
    elif view.n_open:
        caption = "The model's expectation cannot be relied on here, so this shows held-out gold alone."
    if check := view.gold_check:
        seen = _running_error(
            levels_of(check.confidence, 1 - check.right), max(_FEWEST_IN_GROUP, len(check.right) // 20)
        )
        marks.append(Mark("dashes", *seen, "bad", "Seen on gold"))
    marks.append(Mark("dashes", [0, 1], [rate, rate], "quiet", f"The {as_percent(rate)} asked for"))
    if accepted.n_accepted and view.n_to_review:
        share, error = accepted.n_accepted / view.n_open, accepted.expected_errors / accepted.n_accepted
        marks.append(Mark("dots", [share], [error], "main", tips=[f"{accepted.n_accepted:,} accepted"]))
        caption += f" Over the surest {percent(share)} it is {percent(error, 1)}."
    if measured := gold_error([view]):
        caption += f" {error_on_gold(measured, rate)}"
    y = share_axis("Wrong among those accepted", 0, max(max(mark.y) for mark in marks))
    plot = Plot(share_axis("Share accepted, surest first"), y, marks)
    return Chart("error", "The more you accept, the more errors", caption, plot)


def _calibration(view: TaskView, check: GoldCheck) -> Chart:
    n_groups = min(max(len(check.right) // _FEWEST_IN_GROUP, 1), _MOST_GROUPS)
    borders = np.quantile(check.confidence, np.arange(1, n_groups) / n_groups).round(12)
    group = np.unique(np.searchsorted(borders, check.confidence.round(12)), return_inverse=True)[1]
    n, right = np.bincount(group), sum_by(group, check.right, group.max() + 1)
    claimed, (low, high) = np.bincount(group, check.confidence) / n, wilson(right, n, Z95)
    tips = [f"Claimed {c:.0%}; {r:,.0f} of {m:,} right" for c, r, m in zip(claimed, right, n, strict=True)]
    x, y = share_axis("Confidence claimed", min(claimed.min(), 0.5)), share_axis("Right on gold", 0)
    marks = [
        Mark("dashes", [x.low, 1], [x.low, 1], "quiet", "As claimed"),
        Mark("dots", claimed, right / n, "main", "Gold items in groups, 95% interval", low, high, tips),
    ]
    caption = judged(check)[1]
    return Chart("calibration", "Does gold bear the confidence out?", caption, Plot(x, y, marks))
