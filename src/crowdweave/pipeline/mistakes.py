"""`Result.details["mistakes"]`: each worker's surest mistakes, beside the items' inputs."""

from dataclasses import replace

import polars as pl

from crowdweave.core.labels import Labels, Task, are_classes
from crowdweave.core.values import as_cells, pick
from crowdweave.core.watching import step
from crowdweave.pipeline.outcome import Outcome
from crowdweave.pipeline.tables import inputs_beside, keeps_lists, stack, task_frame
from crowdweave.quality.assessment import Assessable
from crowdweave.quality.mistakes import AGAINST, Mistakes, mistakes_of
from crowdweave.writers.frames import Table, styled


def has_mistakes_table(outcome: Outcome) -> bool:
    tasks = (task for task in outcome.labels.tasks if task.layout.n_labels or not outcome.blocks.is_at_hand)
    return any(isinstance(task.kind, Assessable) for task in tasks)


@step("Finding the workers' mistakes")
def mistakes(outcome: Outcome) -> pl.DataFrame:
    """Make the table. The inputs come last, after `confidence`."""
    every = outcome.each(lambda task, fit, total: mistakes_of(task, fit, total=total))
    found = [(task, own) for task, own in zip(outcome.labels.tasks, every, strict=True) if own]
    table = stack([_rows(outcome.labels, *own) for own in found], ("label", "answer"))
    if any(own.tolerance is not None for _, own in found):
        tolerances = [own.tolerance for _, own in found for _ in own.item]
        table.insert_column(table.width - 1, pl.Series("tolerance", tolerances, pl.Float64))
    items = [(replace(task, items=own.ids, inputs=own.inputs), None) for task, own in found]
    return pl.DataFrame([*table, *inputs_beside(table, items)])


def styled_mistakes(table: pl.DataFrame, labels: Labels) -> Table:
    """Hand the table back in the caller's types, in which an answer is one more label."""
    style, inputs = labels.style, table.columns[table.get_column_index("confidence") + 1 :]
    if are_classes(labels):
        dtypes, originals = ({**own, "answer": own.get("label")} for own in (style.dtypes, style.originals))
        style = replace(style, dtypes=dtypes, originals=originals)
    return styled(table, style, are_classes(labels), inputs)


def _rows(labels: Labels, task: Task, found: Mistakes) -> pl.DataFrame:
    label, answer = (own if keeps_lists(labels) else as_cells(own) for own in (found.label, found.answer))
    columns = {
        "worker": pick(labels.workers, task.layout.members[found.worker]),
        "item": found.ids,
        "label": label,
        "answer": answer,
        "against": pick(pl.Series(AGAINST), found.against),
        "confidence": found.confidence,
    }
    return task_frame(labels, task, columns)
