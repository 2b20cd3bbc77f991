"""What gold says of the answers, in the sentences that the terminal and the page share."""

from collections.abc import Iterator, Sequence

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.numerics.intervals import Z95, wilson
from crowdweave.quality.acceptance import FEWEST_GOLD, GoldCheck, GoldError, gold_error
from crowdweave.report.data import ReportData
from crowdweave.report.task_view import TaskView, pooled_check
from crowdweave.view.charts import as_percent
from crowdweave.view.page import Notice
from crowdweave.view.words import joined, percent, quoted, shown

_SMALL_GAP = 0.05


def error_on_gold(measured: GoldError, error_rate: float) -> str:
    """The accepted answers' error with its interval, and how to take it."""
    sentences = measured.remarks(error_rate)
    if measured.n_items >= FEWEST_GOLD or measured.contradicts(error_rate):
        error, low, high = (percent(share, 1) for share in (measured.error, measured.low, measured.high))
        items = counted(measured.n_items, "gold item")
        sentences.insert(
            0, f"On the {items} sure enough to accept, the error is {error} (95% interval {low} to {high})."
        )
    return " ".join(sentences)


def contradicted(views: Sequence[TaskView]) -> list[TaskView]:
    """The tasks whose gold contradicts the expected error rate: each alone, or else all together."""

    def holds(some: Sequence[TaskView]) -> bool:
        return (measured := gold_error(some)) is not None and measured.contradicts(some[0].error_rate)

    accepting = [view for view in views if view.accepted.n_accepted and view.on_gold]
    return accepting if holds(accepting) else [view for view in accepting if holds([view])]


def judged(check: GoldCheck) -> tuple[bool, str]:
    """Whether confidence can be relied on, and the sentence that says so."""
    claimed, n = check.confidence.mean(), len(check.right)
    low, high = wilson(check.right.sum(), np.array(n), Z95)
    degree = "a little " if abs(claimed - check.right.mean()) < _SMALL_GAP else ""
    reading = f", so it is {degree}{'too sure' if claimed > high else 'cautious'}"
    reading = "" if low <= claimed <= high else reading
    return bool(claimed <= high), (
        f"On {counted(n, 'gold item')}, with their gold hidden, the model was {percent(claimed)} sure "
        f"and {percent(check.right.mean())} right{reading}."
    )


def gold_notices(data: ReportData) -> Iterator[Notice]:
    """Whether gold checked the figures on the first screen, and what it found."""
    classed = [view for view in data.views if view.has_confidence]
    if (missed := contradicted(classed)) and (measured := gold_error(missed)):
        where = f" in {in_quotes(missed)}" if len(data.views) > 1 else ""
        text = f"About {percent(measured.error)} of the accepted answers were wrong on gold{where}"
        text += f" (95% interval {percent(measured.low)} to {percent(measured.high)})."
        yield Notice("bad", f"Do not count on an error of {as_percent(data.error_rate)}.", text)
    if check := pooled_check(classed):
        checked, (is_sound, text) = [view for view in classed if view.on_gold], judged(check)
        if picked := [view for view in checked if not view.gold_looks_random]:
            whose = f" of {in_quotes(picked)}" if len(data.views) > 1 else ""
            text += f" The gold{whose} does not look random, so other items may differ."
        is_well = is_sound and not picked and not missed and all(view.is_trusted for view in checked)
        yield Notice(
            "main" if is_well else "warn",
            f"Confidence was checked against gold{among(data, checked)}.",
            text,
        )
    elif any(view.has_forecast for view in classed) or all(view.is_trusted for view in classed):
        text = "These figures are what the model expects, and too hopeful if workers share mistakes."
        if data.model.gives_shares:
            text += " Confidence here is a share of votes, so the workers' records give the errors."
        if any(view.n_gold for view in classed):
            text += f" The check needs {FEWEST_GOLD} labelled gold items."
        yield Notice("warn", "Confidence was not checked against gold.", text)


def in_quotes(views: Sequence[TaskView]) -> str:
    return joined([quoted(shown(view.name, 32)) for view in views], 3)


def among(data: ReportData, some: Sequence[TaskView]) -> str:
    return f" in {len(some):,} of {len(data.views):,} tasks" if len(some) < len(data.views) else ""
