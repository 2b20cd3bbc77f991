"""The last section: what was read, how the fit ended, what was left out, and a paragraph for a paper."""

from collections.abc import Iterator, Sequence

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.numerics.arrays import median_of
from crowdweave.report.data import ReportData
from crowdweave.report.task_view import TaskView, pooled_check, pooled_sizes
from crowdweave.report.tasks import MOST_LISTED
from crowdweave.report.workers import MOST_ROWS
from crowdweave.view.page import Cell, Column, Prose, Section, Table, figure
from crowdweave.view.words import fixed, joined, number, percent, quoted, shown

_MOST_NOTES, _LONGEST_NOTE = 100, 1000
_KRIPPENDORFF = (
    "Krippendorff, K. (2004). Content Analysis: An Introduction to Its Methodology, 2nd edition. Sage."
)
_ENDINGS = {
    "exact": "needed no iteration",
    "converged": "converged",
    "out of iterations": "ran out of iterations before it settled",
    "mixed": "ended with its chains in agreement",
    "not mixed": "ended with its chains still apart",
}


def methods_section(data: ReportData, detailed: Sequence[TaskView], version: str) -> Section:
    paragraph = " ".join(_methods(data, detailed, version))
    cited = sorted({*_model(data)[1], *[_KRIPPENDORFF] * ("Krippendorff, 2004" in paragraph)})
    blocks: list[Prose | Table] = [_receipt(data), _ending(data), *_selection(data)]
    blocks += [Prose("For a paper", [paragraph], cited), _left_out(data, detailed)]
    return Section("method", "Method", "Where these figures come from.", blocks)


def _some(notes: Sequence[str]) -> list[str]:
    more = [f"and {len(notes) - _MOST_NOTES:,} more"] if len(notes) > _MOST_NOTES else []
    return [shown(note, _LONGEST_NOTE) for note in notes[:_MOST_NOTES]] + more


def _receipt(data: ReportData) -> Prose:
    receipt = data.labels.receipt
    points = [f"{counted(n, reason)} dropped" for reason, n in receipt.dropped.items()]
    if data.aliases is None:
        points += receipt.notes
    elif receipt.notes:
        points.append(f"{counted(len(receipt.notes), 'note')} withheld, since notes can name workers")
    text = f"{counted(receipt.rows_read, 'row')} read, and {counted(receipt.labels_kept, 'label')} kept."
    return Prose("What was read", [text], _some(points), wide=False)


def _ending(data: ReportData) -> Prose:
    groups: dict[str, list[TaskView]] = {}
    for view in data.views:
        groups.setdefault(view.fit.ending.state, []).append(view)
    paragraphs = []
    for state, views in groups.items():
        where = f" for {joined([quoted(view.name) for view in views])}" if len(groups) > 1 else ""
        rounds = max(view.fit.ending.iterations for view in views)
        after = f", after {counted(rounds, 'iteration')}" if rounds else ""
        paragraphs.append(f"The model {data.model_name} {_ENDINGS[state]}{where}{after}.")
    return Prose("How the fit ended", paragraphs, _some(data.warnings), wide=False)


def _selection(data: ReportData) -> Iterator[Table]:
    if (scores := data.detail("selection")) is not None:
        rows = [
            [
                Cell(row["model"], note=("chosen" if row["chosen"] else "")),
                figure(row["accuracy"], lambda value: percent(value, 1)),
                figure(row["log_loss"], number),
                figure(row["rmse"], number),
            ]
            for row in scores.to_dicts()
        ]
        columns = [Column("Model"), *(Column(name, "number") for name in ("Right", "Log loss", "RMSE"))]
        yield Table.of("The models tried", "Each was fitted without gold, then scored on it.", columns, rows)


def _methods(data: ReportData, detailed: Sequence[TaskView], version: str) -> Iterator[str]:
    sizes, n_items = np.array(sorted(pooled_sizes(data.views).items())).T
    tasks = f" in {len(data.views):,} tasks" if len(data.views) > 1 else ""
    yield (
        f"We collected {counted(len(data.labels), 'label')} from {counted(len(data.names), 'worker')} on "
        f"{counted(int(n_items.sum()), 'item')}{tasks} (a median of {median_of(sizes, n_items):g} per item)."
    )
    alphas = [alpha for s in detailed if not np.isnan((alpha := s.agreement["krippendorff_alpha"]).value)]
    if len(data.views) == len(alphas) == 1:
        value, low, high = map(fixed, alphas[0][1:4])
        yield f"Krippendorff's alpha was {value} (95% interval {low} to {high}; Krippendorff, 2004)."
    elif alphas:
        ends = " to ".join(dict.fromkeys(fixed(end(alpha.value for alpha in alphas)) for end in (min, max)))
        some = f"{len(alphas):,} of the " if len(alphas) < len(data.views) else ""
        tasks = f"{some}{len(data.views):,} tasks"
        yield f"Krippendorff's alpha (Krippendorff, 2004) was {ends} over {tasks}."
    yield f"Labels were aggregated with crowdweave {version} (model {data.model_name}), by {_model(data)[0]}."
    if any(view.task.from_features is not None for view in data.views):
        yield "Out-of-fold predictions from the items' features served as further evidence."
    if "worker_history" in data.details:
        yield "Returning workers started from their record in earlier batches."
    if n_gold := sum(view.n_gold for view in data.views):
        yield f"The answers to {counted(n_gold, 'item')} were known, and were held fixed."
    if n_settled := sum(view.n_settled for view in data.views):
        yield f"A reviewer settled {counted(n_settled, 'item')}, which neither trained nor scored the model."
    if checks := pooled_check(data.views):
        confidence, right, vote = checks
        yield (
            f"In cross-validation on {len(right):,} known items, accuracy was {percent(right.mean(), 1)} "
            f"at a mean confidence of {percent(confidence.mean(), 1)}; "
            f"majority vote scored {percent(vote.mean(), 1)}."
        )
    if misses := [view.gold_misses for view in data.views if view.gold_misses]:
        own, plain = map(number, np.mean(misses, axis=0))
        over = f", averaged over {len(misses)} tasks," if len(misses) > 1 else ""
        yield f"The cross-validated RMSE on known numbers{over} was {own}; that of the mean was {plain}."
    if n_doubted := sum(view.n_open for view in data.views if not view.is_trusted):
        yield f"The software warned that {counted(n_doubted, 'answer')} could not be trusted without review."
    elif (n_open := sum(view.n_ranked for view in data.views)) and not data.model.gives_shares:
        error = percent(sum(view.expected_wrong for view in data.views) / n_open, 1)
        unchecked = "" if checks else "; this was not checked against known answers"
        classes = "answers" if all(view.has_confidence for view in data.views) else "classes"
        yield f"The model expects about {error} of the inferred {classes} to be wrong{unchecked}."


def _model(data: ReportData) -> tuple[str, list[str]]:
    """The method for each type of question that was asked, and the works cited."""
    asked = [own for own in data.model.accepts if any(view.task.kind.asks is own for view in data.views)]
    methods, works = zip(*map(data.model.cited, asked), strict=True)
    others = "".join(
        f"; and for {own.holds}, by {how}" for own, how in zip(asked[1:], methods[1:], strict=True)
    )
    return methods[0] + others, [work for own in works for work in own]


def _left_out(data: ReportData, detailed: Sequence[TaskView]) -> Prose:
    n_tasks, n_rows, points = len(data.views), len(data.workers), []
    if len(detailed) < n_tasks:
        points.append(f"The charts, items and plan of {counted(n_tasks - len(detailed), 'task')}.")
    if n_tasks > MOST_LISTED:
        points.append(f"{n_tasks - MOST_LISTED:,} of {n_tasks:,} rows in the tables of tasks.")
    if n_rows > MOST_ROWS:
        points.append(f"{n_rows - MOST_ROWS:,} of {n_rows:,} verdicts on workers, the least pressing.")
    if data.aliases is not None:
        points.append("Workers' ids, which aliases replace.")
    text = (
        "A chart or table that shows only some of its items or workers says so, and long text is cut at an "
        "ellipsis. The result's tables of answers, probabilities, workers and tasks hold everything."
    )
    return Prose("What this report leaves out", [text], points)
