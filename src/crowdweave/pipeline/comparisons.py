"""The table of differences between every two groups of items."""

from collections.abc import Iterator

import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, warn
from crowdweave.core.labels import Task
from crowdweave.core.watching import step
from crowdweave.pipeline.comparison_words import note_on, summary_of
from crowdweave.pipeline.differences import Difference, differences
from crowdweave.pipeline.groups import Groups
from crowdweave.pipeline.scores import (
    Study,
    about_tasks,
    blind_answers,
    can_correct,
    doubt_about_gold,
    measured,
)
from crowdweave.pipeline.tables import stack, task_frame
from crowdweave.writers.frames import Table, styled

MOST_GROUPS = 300
_FIGURES = {
    "difference": pl.Float64,
    "low": pl.Float64,
    "high": pl.Float64,
    "told_apart": pl.Boolean,
    "more_gold": pl.Int64,
}


@step("Comparing the systems")
def comparisons_of(study: Study, by: str, pair: str | None) -> tuple[Table, str]:
    """Give the table, and a summary of it in words."""
    _refuse_unanswerable(study, by, pair)
    fitted, notes = blind_answers(study, "compare", {"by": by, "pair": pair})
    parts, summaries, troubles = [], [], []
    for blind in fitted:
        task, groups = blind.task, Groups(blind.task, by)
        if trouble := _obstacle(study, task, groups, by):
            troubles.append((task, trouble))
            continue
        prompts = None if pair is None else Groups(task, pair)
        rows = differences(measured(study, blind), groups, prompts)
        parts.append(task_frame(study.labels, task, _table(rows, groups, task)))
        summaries.append(summary_of(task.name, rows))
        troubles += [(task, own) for own in (doubt_about_gold(blind, study.drawn), *_gaps(rows, pair))]
    if not parts:
        raise CrowdweaveError(" ".join(["There is nothing to compare.", *about_tasks(troubles)]))
    warn(*notes, *about_tasks(troubles), depth=3)
    own_labels = not any(task.kind.takes_lists for task in study.labels.tasks)
    return styled(stack(parts), study.labels.style, own_labels, ("first", "second")), "\n".join(summaries)


def _refuse_unanswerable(study: Study, by: str, pair: str | None) -> None:
    if by is None or by == pair:
        raise CrowdweaveError(
            "by= (--by) must name the input whose values are compared, such as 'system', and pair= (--pair) "
            "another that they share, such as 'prompt'."
        )
    if study.drawn in ("by-class", "hand-picked"):
        raise CrowdweaveError(
            f"compare does not take gold drawn {study.drawn!r}, which does not show how the workers err on "
            "each group. Check items of every group, drawn at 'random' or 'by-answer'."
        )


def _obstacle(study: Study, task: Task, groups: Groups, by: str) -> str:
    """Say why the task has no rows, in a sentence that lacks its subject. Or nothing."""
    advice = "Check some items of each group, drawn at random, and give them as gold= (--gold)."
    if not 2 <= len(groups.names) <= MOST_GROUPS:
        return (
            f"is left out: it has {counted(len(groups.names), 'value')} of {by!r}, and compare takes "
            f"2 to {MOST_GROUPS}. Name another input with by= (--by), or use rate."
        )
    if not task.has_gold.any():
        return f"is left out: it has no gold, so nothing shows whether the workers flatter a group. {advice}"
    if not can_correct(task, study.drawn):
        return f"is left out: gold drawn {study.drawn!r} cannot correct a mean of numbers. {advice}"
    return ""


def _gaps(rows: list[Difference], pair: str | None) -> Iterator[str]:
    """Say what the task's comparisons had to do without."""
    if any(row.n_unpaired for row in rows):
        yield (
            f"has values of {pair!r} that some groups lack. Each two groups are compared on those that both "
            "have, so a difference need not be that of their rates."
        )
    if reasons := [*dict.fromkeys(row.obstacle for row in rows if row.obstacle)]:
        yield f"has groups that cannot be compared: {'; '.join(reasons[:3])}. The column `note` marks them."


def _table(rows: list[Difference], groups: Groups, task: Task) -> pl.DataFrame:
    def like(values: pl.Series, field: str) -> pl.Series:
        return pl.Series([getattr(row, field) for row in rows], dtype=values.dtype)

    ids = {
        "label": like(task.classes, "label"),
        **{side: like(groups.names, side) for side in ("first", "second")},
    }
    figures = {
        name: pl.Series([getattr(row, name) for row in rows], dtype=own) for name, own in _FIGURES.items()
    }
    return pl.DataFrame({**ids, **figures, "note": [note_on(row) for row in rows]})
