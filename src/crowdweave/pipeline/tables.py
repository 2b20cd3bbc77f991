"""A result's tables, in polars, with the user's ids."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.fit import Columns, TaskFit
from crowdweave.core.kind import Marked, unsupported
from crowdweave.core.labels import Labels, Task, Total
from crowdweave.core.values import MISSING, TAG_SEPARATOR, as_cells, as_text, pick, text_of
from crowdweave.core.watching import step
from crowdweave.models.base import Model
from crowdweave.models.registry import name_of
from crowdweave.numerics.arrays import Floats, Ints, column_sums, offsets_of
from crowdweave.pipeline.outcome import Outcome
from crowdweave.quality.answers import FLAGS, answered, decide, flags_of
from crowdweave.quality.shift import shifts_of
from crowdweave.quality.workers import judge_workers
from crowdweave.writers.cuts import likeliest

_LISTED_SHARES = 20
_SOURCES = "gold", "settled", "model"


def answers(outcome: Outcome) -> pl.DataFrame:
    return _bare_answers(outcome).hstack(referents(outcome.labels.tasks))


def referents(tasks: Sequence[Task]) -> list[pl.Series]:
    """Stack the inputs that the tasks' labels refer to, with a row for each item."""
    if not any(task.kind.refers_to for task in tasks):
        return []
    return _aligned([(task, task.inputs.select(task.kind.refers_to)) for task in tasks])


def spelled_out(tasks: Sequence[Task], labels: pl.Series) -> list[pl.Series]:
    """Make the columns that the tasks' kinds add to a dataset. `labels` has the answers of all."""
    firsts = offsets_of(np.array([len(task.items) for task in tasks])).tolist()
    own = (labels[first:last] for first, last in pairwise(firsts))
    return _aligned([(t, t.kind.spelled_out(t.inputs, said)) for t, said in zip(tasks, own, strict=True)])


def _aligned(parts: Sequence[tuple[Task, pl.DataFrame]]) -> list[pl.Series]:
    """Stack tables that have a row for each item of their task, or no columns."""
    if not any(table.width for _, table in parts):
        return []
    tables = [pl.DataFrame([task.items.is_null().alias("row"), *table]) for task, table in parts]
    return pl.concat(tables, how="diagonal_relaxed").get_columns()[1:]


def _bare_answers(outcome: Outcome) -> pl.DataFrame:
    """The table is built once from whole columns, since a frame for each of many tasks is slow."""
    labels, fitted = outcome.labels, outcome.fitted
    fitted = [(task, fit) for task, fit in fitted if len(task.items)] or fitted[:1]
    tasks, found = [task for task, _ in fitted], [decide(task, fit) for task, fit in fitted]
    said = [own.label for own in found] if keeps_lists(labels) else [as_cells(own.label) for own in found]
    flags = [*map(flags_of, tasks, found)]
    columns = {
        "task": pick(
            labels.task_names, np.repeat([t.layout.task for t in tasks], [len(own) for own in said])
        ),
        "item": _in_one_column([task.items for task in tasks]),
        "label": _in_one_column(said),
        "confidence": np.concatenate([own.confidence for own in found]),
        "n_labels": np.concatenate([task.layout.per_item for task in tasks]),
        "flag": pick(pl.Series(FLAGS), np.concatenate(flags)),
    }
    if any(own.interval for own in found):
        ends = [own.interval or np.full((2, len(own.label)), np.nan) for own in found]
        columns["low"], columns["high"] = np.concatenate(ends, axis=1)
    return pl.DataFrame(columns, nan_to_null=True)


def _in_one_column(parts: list[pl.Series]) -> pl.Series:
    if len({part.dtype for part in parts}) == 1:
        return pl.concat(parts, rechunk=len(parts) > 1)
    return stack([part.to_frame("label") for part in parts]).to_series()


def keeps_lists(labels: Labels) -> bool:
    """Whether sets of tags go back as lists, and not as text."""
    return labels.style.tags_as_lists and all(task.kind.takes_lists for task in labels.tasks)


def dataset(outcome: Outcome) -> pl.DataFrame:
    """Put each item's inputs beside its answer."""
    table = _bare_answers(outcome).drop("n_labels", "flag")
    sources = [
        np.select([task.has_gold, task.is_fixed, answered(task)], range(len(_SOURCES)), MISSING)
        for task in outcome.labels.tasks
    ]
    table.insert_column(4, pick(pl.Series("source", _SOURCES), np.concatenate(sources)))
    table = table.hstack(spelled_out(outcome.labels.tasks, table["label"]))
    inputs = inputs_beside(table, [(task, None) for task in outcome.labels.tasks])
    return pl.DataFrame([*table[:, :2], *inputs, *table[:, 2:]])


def inputs_beside(table: pl.DataFrame, items: Sequence[tuple[Task, Ints | None]]) -> pl.DataFrame:
    """Stack the inputs of these items, or of all, under names that the table does not have."""
    if not (empties := [task.inputs.clear() for task, _ in items if task.inputs.width]):
        return pl.DataFrame()
    blank, parts = pl.concat(empties, how="diagonal_relaxed"), []
    for task, own in items:
        every = task.inputs if task.inputs.width else blank.clear(len(task.items))
        parts.append(every if own is None else every[own])
    inputs = pl.concat(parts, how="diagonal_relaxed")
    return inputs.rename(names_apart(inputs.columns, table.columns))


def names_apart(inputs: Collection[str], columns: Collection[str]) -> dict[str, str]:
    """Rename the inputs that bear the name of one of our columns, with `input_` before it."""
    taken, renamed = {*inputs, *columns}, {}
    for name in sorted({*inputs} & {*columns}):
        renamed[name] = next(new for n in count(1) if (new := "input_" * n + name) not in taken)
        taken.add(renamed[name])
    return renamed


def marks(outcome: Outcome) -> pl.DataFrame:
    parts = []
    for task, fit in outcome.fitted:
        if isinstance(task.kind, Marked):
            own = task.kind.marks(task, fit.answers)
            own = own.select(pick(task.items, own["row"].to_numpy()).alias("item"), pl.exclude("row"))
            parts.append(task_frame(outcome.labels, task, own))
    if not parts:
        raise unsupported(outcome.labels.tasks[0], "marks")
    # A skeleton has no marks, and must still show every kind's columns.
    table = stack(parts) if any(map(len, parts)) else pl.concat(parts, how="diagonal_relaxed")
    return table.select(pl.exclude("label", "confidence"), "label", "confidence")


def probabilities(outcome: Outcome, is_cut: bool = False) -> pl.DataFrame:
    """If it `is_cut`, each item has its likeliest classes only."""
    return stack([_probabilities(outcome.labels, task, fit, is_cut) for task, fit in outcome.fitted])


def n_probabilities(outcome: Outcome) -> int:
    """Count the rows of the whole table."""
    return sum(
        int(answered(task).sum()) * every.shape[1]
        for task, fit in outcome.fitted
        if (every := task.kind.probabilities(fit.answers)) is not None
    )


@step("Judging the workers")
def workers(outcome: Outcome) -> pl.DataFrame:
    measured = outcome.assessments
    shifts = shifts_of([own.clues for own in measured])

    def rows(task: Task, fit: TaskFit[Any], _: Total) -> pl.DataFrame:
        n_labels, ids = (
            measured[task.layout.task].per_worker,
            pick(outcome.labels.workers, task.layout.members),
        )
        ability = np.where(n_labels > 0, np.nan if fit.ability is None else fit.ability, np.nan)
        judged = judge_workers(task, fit, outcome.findings_on(task), shifts[task.layout.task])
        columns = {"worker": ids, "n_labels": n_labels, "ability": ability, **judged}
        return task_frame(outcome.labels, task, columns)

    return stack(outcome.each(rows))


def tasks(outcome: Outcome) -> pl.DataFrame:
    rows = map(partial(_task_row, outcome.model), outcome.labels.tasks, outcome.fits, outcome.totals)
    types = {"class_shares": pl.String, "expected_errors": pl.Float64}
    table = pl.DataFrame([*rows], schema_overrides=types, infer_schema_length=None).fill_nan(None)
    return table.insert_column(0, outcome.labels.task_names.alias("task"))


def detail(labels: Labels, parts: Sequence[Callable[[], Columns]]) -> pl.DataFrame:
    return stack([decoded(labels, build()) for build in parts])


def decoded(labels: Labels, columns: Columns) -> pl.DataFrame:
    """A model's table, with ids in place of codes."""

    def decode(name: str, values: Any) -> pl.Series:
        match name.removeprefix("other_"):
            case "task":
                return pick(labels.task_names, values)
            case "worker":
                return pick(labels.workers, values)
            case "item":
                first = offsets_of(np.array([len(task.items) for task in labels.tasks]))
                return pick(pl.concat([task.items for task in labels.tasks]), first[columns["task"]] + values)
            case "label" | "truth":
                return _classes_of(labels, columns["task"], values)
            case "tag" | "text":
                return pl.Series(values, dtype=pl.String).replace("", None)
        return pl.Series(values, nan_to_null=True)

    return pl.DataFrame({name: decode(name, values) for name, values in columns.items()})


def _classes_of(labels: Labels, task: Ints, place: Ints) -> pl.Series:
    first = offsets_of(np.array([len(own.values) for own in labels.tasks]))
    return pick(pl.concat([own.values for own in labels.tasks]), first[task] + place)


def stack(parts: list[pl.DataFrame], of_labels: Sequence[str] = ("label",)) -> pl.DataFrame:
    """Where tasks' labels differ in type, they meet as numbers if they can, and else as text."""
    for name in of_labels:
        types = {part[name].dtype for part in parts if name in part and len(part)}
        if len(types) > 1 and not all(dtype.is_numeric() for dtype in types):
            parts = [part.with_columns(as_text(part[name])) for part in parts]
    return pl.concat([part for part in parts if len(part)] or parts[:1], how="diagonal_relaxed")


def task_frame(labels: Labels, task: Task, columns: dict[str, Any] | pl.DataFrame) -> pl.DataFrame:
    """Put the task's name before these columns."""
    table = pl.DataFrame(columns, nan_to_null=True)
    name = labels.task_names.new_from_index(task.layout.task, len(table))
    return table.insert_column(0, name.alias("task"))


def _probabilities(labels: Labels, task: Task, fit: TaskFit[Any], is_cut: bool) -> pl.DataFrame:
    every = task.kind.probabilities(fit.answers)
    items = np.flatnonzero(answered(task) & (every is not None))
    table = np.empty((0, 0)) if every is None else every[items]
    row, place = np.nonzero(kept := likeliest(table) if is_cut else np.ones(table.shape, bool))
    columns = {
        "item": pick(task.items, items[row]),
        "label": pick(task.classes, place),
        "probability": table[kept],
    }
    return task_frame(labels, task, columns)


class _Expected(NamedTuple):
    n_answers: int = 0
    errors: float = 0.0
    by_class: Floats | int = 0


def _sizes(task: Task, _: Any) -> tuple[int, Ints]:
    return len(task.items), task.layout.per_worker


def _expected(task: Task, answers: Any) -> _Expected:
    is_answered, fit = answered(task), TaskFit(answers)
    if not (task.kind.has_confidence and np.size(answers)):
        return _Expected()
    by_class = 0 if (every := task.kind.probabilities(answers)) is None else column_sums(every[is_answered])
    return _Expected(int(is_answered.sum()), float(np.nansum(1 - decide(task, fit).confidence)), by_class)


def _task_row(model: Model, task: Task, fit: TaskFit[Any], total: Total) -> dict[str, Any]:
    (n_items, per_worker), (n, errors, by_class) = total(_sizes), total(_expected)
    return {
        "kind": task.kind.name,
        "model": name_of(model),
        "n_items": n_items,
        "n_labels": int(per_worker.sum()),
        "n_workers": int(np.count_nonzero(per_worker)),
        "n_gold": int(task.has_gold.sum()),
        "class_shares": _as_text(task, by_class / n)
        if n and np.ndim(by_class) and len(task.classes)
        else None,
        "expected_errors": errors if n and not model.gives_shares else None,
        "ending": fit.ending.state,
        "iterations": fit.ending.iterations,
        **fit.facts,
    }


def _as_text(task: Task, shares: Floats) -> str:
    """Such as `no: 0.700 | yes: 0.300`. Of very many classes, the commonest."""
    shown = np.sort(np.argsort(-shares, kind="stable")[:_LISTED_SHARES])
    return f" {TAG_SEPARATOR} ".join(f"{text_of(task.classes[int(k)])}: {shares[k]:.3f}" for k in shown)
