"""The first screen: what was found, and how far to trust it."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.core.kind import Classed
from crowdweave.numerics.intervals import Z95
from crowdweave.quality.acceptance import NO_CEILING, gold_error
from crowdweave.quality.workers import STOP, TOO_FEW, WATCH
from crowdweave.report.capabilities import Charted, Concluding
from crowdweave.report.conclusions import concluding_headline, concluding_stats
from crowdweave.report.data import ReportData
from crowdweave.report.gold import contradicted, error_on_gold, gold_notices
from crowdweave.report.reading import fitness_in_all, fitness_notices, flaw_in, right_only_if, strictness
from crowdweave.report.task_view import TaskView, pooled_check
from crowdweave.view.charts import as_percent
from crowdweave.view.page import Notice, Overview, Share, Stat, Step
from crowdweave.view.words import joined, percent, quoted, roughly

_MOST_WARNINGS = 4


def overview(data: ReportData, steps: Sequence[Step] = ()) -> Overview:
    classed = [view for view in data.views if view.has_confidence]
    stats: Iterable[Stat] = ()
    notices: Iterable[Notice] = ()
    if classed:
        stats, notices = _class_stats(data, classed), gold_notices(data)
    elif isinstance(kind := data.views[0].task.kind, Charted):
        stats, notices = kind.first_screen(data)
    stats = [*concluding_stats(data), *stats, _worker_stat(data)]
    notices = [
        *fitness_notices(data),
        *notices,
        *(Notice("warn", "Take care.", text) for text in _cautions(data)),
    ]
    alarms = [Notice("bad", "Warning.", text) for text in data.alarms]
    headline = concluding_headline(data) or _headline(data)
    return Overview(headline, _counts(data), alarms, _shares(data), stats, notices, steps)


def _headline(data: ReportData) -> str:
    n_answers = sum(view.n_answers for view in data.views)
    answers, wrong = counted(n_answers, "answer"), sum(view.expected_wrong for view in data.views)
    if not any(view.n_open for view in data.views):
        return f"{answers}, already known" if n_answers else "No answers"
    if n_doubted := sum(view.n_open for view in data.views if not view.is_trusted):
        some = "which" if n_doubted == n_answers else f"of which {n_doubted:,}"
        return f"{answers}, {some} cannot be trusted yet"
    if not any(view.n_ranked for view in data.views):
        return f"{answers}, {fitness_in_all(data) or 'estimated from ' + counted(len(data.labels), 'rating')}"
    if contradicted(data.views):
        return f"{answers}, with more errors on gold than the model expects"
    flaw = flaw_in(data.views)
    if wrong < 0.95:
        return f"{answers}, of which less than one is expected to {flaw}"
    return f"{answers}, of which about {wrong:,.0f} {'is' if wrong < 1.5 else 'are'} expected to {flaw}"


def _counts(data: ReportData) -> str:
    n_items = sum(view.n_items for view in data.views)
    tasks = f" in {len(data.views):,} tasks" if len(data.views) > 1 else ""
    kinds = (view.task.kind for view in data.views)
    aside = "".join({f" {kind.answers_are}": None for kind in kinds if isinstance(kind, Concluding)})
    return (
        f"From {counted(len(data.labels), 'label')} that {counted(len(data.labels.workers), 'worker')} "
        f"gave to {counted(n_items, 'item')}{tasks}.{aside} {strictness(data.views)}"
    ).strip()


def _shares(data: ReportData) -> list[Share]:
    views = data.views
    every = [
        Share("can be accepted", sum(view.accepted.n_accepted for view in views), "main"),
        Share("to review", sum(view.n_to_review for view in views), "warn"),
        Share("estimated as numbers", sum(s.n_open for s in views if not s.has_confidence), "quiet"),
        Share("given by gold", sum(view.n_gold for view in views), "dark"),
        Share("settled by a reviewer", sum(view.n_settled for view in views), "dark"),
        Share("without labels", sum(s.n_items - s.n_answers for s in views), "bad"),
    ]
    shares = [share for share in every if share.count_of]
    return shares if len(shares) > 1 or any(view.n_ranked for view in views) else []


def _class_stats(data: ReportData, views: Sequence[TaskView]) -> Iterator[Stat]:
    if inferred := [view for view in views if view.n_open]:
        yield _expected_wrong(data, inferred)
        yield _accepted(data, inferred)
    if voted := [view for view in views if isinstance(view.task.kind, Classed)]:
        yield _against_vote(data, voted)


def _expected_wrong(data: ReportData, views: Sequence[TaskView]) -> Stat:
    title, trusted = "Expected to be wrong", [view for view in views if view.is_trusted]
    if not trusted:
        return Stat(title, "Unknown", "The model's own estimate cannot be relied on here.")
    n_open, wrong = sum(s.n_open for s in trusted), sum(s.expected_wrong for s in trusted)
    among = "" if all(view.has_confidence for view in data.views) else " that are not numbers"
    among += " in tasks with no warning above" if len(trusted) < len(views) else ""
    text = f"That is {roughly(wrong)} of the {counted(n_open, 'inferred answer')}{among}. {NO_CEILING}"
    return Stat(title, percent(wrong / n_open, 1), text)


def _accepted(data: ReportData, views: Sequence[TaskView]) -> Stat:
    title, n_accepted = "Can be accepted unseen", sum(view.accepted.n_accepted for view in views)
    if not any(view.is_trusted for view in views):
        return Stat(title, "0", "The warning above says why.")
    if not n_accepted:
        return Stat(
            title, "0", f"None is sure enough for an expected error of {as_percent(data.error_rate)}."
        )
    share = percent(n_accepted / sum(view.n_open for view in views if view.is_trusted))
    error = percent(sum(view.accepted.expected_errors for view in views) / n_accepted, 1)
    among = "" if all(view.is_trusted for view in views) else " in tasks with no warning"
    text = f"The surest {share}{among}, with an expected error of {error}."
    if (measured := gold_error(views)) is None:
        return Stat(title, f"{n_accepted:,}", f"{text} The real error may be higher.")
    text += f" {error_on_gold(measured, data.error_rate)}"
    if n_bare := sum(view.accepted.n_accepted > 0 and not view.on_gold for view in views):
        text += f" That leaves out {counted(n_bare, 'task')} with too little gold."
    return Stat(title, f"{n_accepted:,}", text)


def _against_vote(data: ReportData, views: Sequence[TaskView]) -> Stat:
    title = "Against the majority vote"
    overturned, ties, vote_wrong = np.sum(data.each(views, lambda view: view.against_vote), axis=0)
    changes = [f"overturns {counted(int(overturned), 'vote')}"] if overturned else []
    changes += [f"settles {counted(int(ties), 'tie')}"] if ties else []
    changed = f" The model {joined(changes)}." if changes else ""
    if check := pooled_check(views):
        own, vote = check.right.mean(), check.vote_right.mean()
        gap = round(100 * own, 1) - round(100 * vote, 1)
        leads = check.right - check.vote_right
        luck = ", which may be luck" if gap and leads.sum() ** 2 < Z95**2 * (leads**2).sum() else ""
        n_checked = sum(view.on_gold is not None for view in views)
        where = f" in {n_checked:,} of {len(views):,} tasks" if n_checked < len(views) else ""
        text = f"{percent(own, 1)} right on gold to the vote's {percent(vote, 1)}{where}{luck}."
        text = f"{text} {right_only_if([view for view in views if view.on_gold])}".strip() + changed
        return Stat(title, f"{gap:+.1f} points" if gap else "Level", text)
    if not changes:
        return Stat(title, "The same", "Every answer inferred from labels is the vote's.")
    saved = vote_wrong - sum(view.expected_wrong for view in views)
    gain = f" By its own estimate that saves {roughly(saved)} error{'s' if saved >= 1.5 else ''}."
    text = changed + gain * bool(
        saved >= 0.5 and not data.model.gives_shares and all(s.is_trusted for s in views)
    )
    return Stat(title, f"{overturned + ties:,.0f} changed", text.strip())


def _worker_stat(data: ReportData) -> Stat:
    stop, watch = ([*map(quoted, data.with_verdict(level))] for level in (STOP, WATCH))
    n_workers = len(data.levels)
    parts = [f"Stop inviting {joined(stop, 3)}."] if stop else []
    parts += (
        [f"Watch {len(watch):,} more." if len(stop) > 1 else f"Watch {joined(watch, 3)}."] if watch else []
    )
    if not parts:
        unknown = int((data.levels == TOO_FEW).sum())
        who = "All" if unknown == n_workers > 1 else f"{unknown:,}"
        parts = [f"{who} {'has' if unknown == 1 else 'have'} too little evidence to tell."] if unknown else []
    if (stop or watch) and len(data.views) > 1:
        parts.append("Verdicts go by task.")
    text = " ".join(parts) or "Nobody shows a sign of trouble."
    return Stat("Workers who need attention", f"{len(stop) + len(watch):,} of {n_workers:,}", text)


def _cautions(data: ReportData) -> Sequence[str]:
    """The warnings that are no alarms."""
    cautions = [text for text in data.warnings if text not in data.alarms]
    if (extra := len(cautions) - _MOST_WARNINGS) < 2:
        return cautions
    return [*cautions[:_MOST_WARNINGS], f"{extra:,} more warnings are listed under Method."]
