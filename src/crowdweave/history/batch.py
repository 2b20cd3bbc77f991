"""Add a batch: its new labels, and whatever it corrects in those already stored."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import polars as pl

from crowdweave.core.errors import counted
from crowdweave.core.fit import TaskFit
from crowdweave.core.kind import Scaled
from crowdweave.core.labels import Task
from crowdweave.core.values import text_of
from crowdweave.history.arrival import Arrival, arrivals_of, date_of, doubts_on
from crowdweave.history.former_ids import as_stored
from crowdweave.history.overlap import Overlap, differ
from crowdweave.history.rows import Part, classes_of, gold_rows
from crowdweave.history.store import Store
from crowdweave.history.stream import Among
from crowdweave.history.summaries import refitted, summaries_of
from crowdweave.pipeline.job import Job, run_job
from crowdweave.pipeline.outcome import Blocks
from crowdweave.quality.assessment import Assessment
from crowdweave.quality.cautions import alarms

_Summarise = Callable[[Task, Part, Among], None]


def add_batch(store: Store, job: Job, name: str | None, date: float | None) -> tuple[list[str], list[str]]:
    """Store the job's labels. Gives notes on what was done, and warnings on the fits that it kept."""
    labels, renamed = as_stored(store, job.labels)
    fitted, used = cache(lambda: _fitted(job)), {}

    def summarise(task: Task, part: Part, among: Among) -> None:
        used[task], measured = fitted()[task.layout.task]
        summaries = summaries_of(measured, used[task], labels.workers, among)
        store.put_summaries(part._replace(kind=task.kind, classes=classes_of(task)), summaries)

    arrivals = arrivals_of(store, labels, job.blocks)
    notes = _add(store, job.blocks, arrivals, name, date, summarise)
    doubts = alarms([*used], [*used.values()], "Do not rely on what the history keeps of it.")
    return [*renamed, *notes], [*doubts, *doubts_on(arrivals), *job.warnings]


def _fitted(job: Job) -> list[tuple[TaskFit[Any], Assessment]]:
    outcome = run_job(job)
    return list(zip(outcome.fits, outcome.assessments, strict=True))


def _add(
    store: Store,
    blocks: Blocks,
    arrivals: Sequence[Arrival],
    name: str | None,
    date: float | None,
    summarise: _Summarise,
) -> list[str]:
    # A label that seems new may be a stored one whose ids are damaged, and reading its part would show that.
    if any(one.n_new for one in arrivals):
        store.labels([own.part for one in arrivals for own in one.overlaps if not own.is_whole])
    notes = []
    if n_known := sum(len(arrival.batches) for arrival in arrivals):
        notes.append(f"{counted(n_known, 'label')} already in the history")
    for arrival in arrivals:
        for overlap in arrival.overlaps:
            notes += _update(store, arrival, overlap, summarise)
    fresh = [(one, one.new) for one in arrivals if one.n_new]
    if not fresh:
        return notes if len(notes) > 1 else [f"{notes[0]}: nothing changed"]

    batch = store.add_batch(name, date_of(blocks, fresh) if date is None else date)
    for arrival, new in fresh:
        part = store.add_part(batch, text_of(arrival.task.name), arrival.task.kind, arrival.n_new)
        summarise(arrival.task, part, new)
        for rows in arrival.stream.chunks(new):
            store.put_labels(part, rows)
            store.put_gold(part, _gold_on(arrival.task, rows))
    n_new = sum(arrival.n_new for arrival, _ in fresh)
    return [*notes, f"{counted(n_new, 'label')} added to the history as batch {batch}"]


def _gold_on(task: Task, rows: pl.DataFrame) -> pl.DataFrame:
    return gold_rows(task).join(rows, on="item", how="semi", maintain_order="left")


def _count_on(task: Task, rows: pl.DataFrame, among: Among, items: pl.Series) -> int:
    return int(rows["item"].filter(among.of(task)).is_in(items.implode()).sum())


def _update(store: Store, arrival: Arrival, overlap: Overlap, summarise: _Summarise) -> list[str]:
    """Of two labels the later stands, and else the one added last. Gold is added or replaced, never lost."""
    task, (part, shared, rows) = arrival.task, overlap
    is_outdated = shared["changed"] & (rows["time"] < shared["stored_time"]).fill_null(False)
    corrected = rows.filter((shared["changed"] & ~is_outdated) | (shared["respelled"] & overlap.is_whole))
    gold, stored_gold = _gold_on(task, rows), store.gold(part)
    beside = gold.join(stored_gold, on="item", how="left", suffix="_stored", maintain_order="left")
    new_gold = gold.filter(differ(beside["label"], beside["label_stored"]))
    is_redeclared = not task.kind_is_guessed and (
        task.kind != part.kind
        or (isinstance(task.kind, Scaled) and not _in_order(part.classes, classes_of(task)))
    )
    # The new fit knows best, if it has seen all that the part holds.
    supersedes = (
        overlap.is_whole
        and (task.kind == part.kind or is_redeclared)
        and not is_outdated.any()
        and stored_gold["item"].is_in(gold["item"].implode()).all()
    )
    changes = [
        *[f"{counted(len(corrected), 'label')} corrected"] * bool(len(corrected)),
        *[f"{counted(len(new_gold), 'gold answer')} set"] * bool(len(new_gold)),
        *[f"now of the kind {task.kind.name!r}"] * (is_redeclared and supersedes),
    ]
    store.put_labels(part, corrected)
    store.put_gold(part, new_gold)
    has_new_company = arrival.n_new and arrival.stream.blocks(_count_on, arrival.new, rows["item"].unique())
    if supersedes and (changes or has_new_company):
        summarise(task, part, arrival.stream.among([shared["row"]]))
    elif changes:
        store.put_summaries(*refitted(store, part))
    return [f"task {part.task!r} of batch {part.batch}: {', '.join(changes)}"] if changes else []


def _in_order(some: tuple[str, ...], others: tuple[str, ...]) -> bool:
    return [name for name in some if name in others] == [name for name in others if name in some]
