"""Read what a history knows of a batch's workers, and nothing that the batch itself says."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.errors import counted
from crowdweave.core.kind import SingleChoice
from crowdweave.core.labels import Labels, Task
from crowdweave.core.record import EvidenceRecord, RatingsRecord, VotesRecord
from crowdweave.core.values import MISSING, as_text, factorise, places, text_of
from crowdweave.engine.run import Run
from crowdweave.history.ageing import weights_of
from crowdweave.history.arrival import Arrival, arrivals_of, date_of, doubts_on
from crowdweave.history.file import reading
from crowdweave.history.former_ids import as_stored
from crowdweave.history.records import PastTask, number_records_of, records_of
from crowdweave.history.rows import KEY, Batch, Part, classes_of
from crowdweave.history.store import Store
from crowdweave.history.stream import Among
from crowdweave.history.summaries import refitted
from crowdweave.pipeline.outcome import Blocks
from crowdweave.quality.accuracy import Skill, typical_of
from crowdweave.quality.signs import FEWEST_LABELS

# Those who have not returned only show what the crowd is like, and this many summaries show it well enough.
_MOST_OF_THE_CROWD = 5_000
_LEAST_SHARED_CLASSES = 0.5


class Recall(NamedTuple):
    present: Batch
    """The batch that the labels are, or would become. Of a cumulative export, the newest."""
    at_hand: list[dict[int, Among]]
    """By task: the labels that each batch holds, or will. The present batch is always among them."""
    batches: Mapping[int, Batch]
    parts: Sequence[Part]
    weights: Mapping[int, float]
    """By batch."""
    returning: pl.DataFrame
    """The summaries of the labels' workers, as stored."""
    past: Sequence[PastTask]
    """What the fit may use: no label that it has itself."""
    typical: Mapping[int, float]
    """By part: the median worker's accuracy. A part that cannot rank its workers has none."""
    spellings: Mapping[str, str]
    """How the labels spell the stored classes."""
    notes: list[str]
    n_workers: int
    """In the labels. Those of `past` who have not returned are numbered after them."""


def recall(path: Path, labels: Labels, blocks: Blocks) -> Recall:
    own_ids = as_text(labels.workers)
    with reading(path) as connection:
        labels, renamed = as_stored(store := Store(connection), labels)
        workers = as_text(labels.workers)
        batches, arrivals = {batch.id: batch for batch in store.batches()}, arrivals_of(store, labels, blocks)
        at_hand = [{batch: one.held_by(batch) for batch in one.batches["batch"].unique()} for one in arrivals]
        is_new = any(one.n_new for one in arrivals)
        newest = (
            store.next_batch() if is_new else max(own.part.batch for one in arrivals for own in one.overlaps)
        )
        for one, own in zip(arrivals, at_hand, strict=True):
            own[newest] = one.new if is_new else one.held_by(newest)
        date = date_of(blocks, [(one, own[newest]) for one, own in zip(arrivals, at_hand, strict=True)])
        present = Batch(newest, None, date) if is_new else batches[newest]
        weights = weights_of(list(batches.values()), present._replace(date=date))
        parts = [part for part in store.parts() if part.batch in weights]
        returning = store.summaries_of(workers, [part.id for part in parts])
        found = _without_overlaps(store, parts, arrivals, weights, returning, workers)
        past = _numbered(found, weights, workers)
        for stored in past:
            stored.check()
        typical = _typical(store, sorted({*returning["part"], *(one.part.id for one in past)}))

    n_returning = len({code for one in past for code in one.summaries["code"] if code < len(workers)})
    notes = [
        f"history: {n_returning:,} of {counted(len(workers), 'worker')} returning, "
        f"from {counted(len({one.part.batch for one in past}), 'stored batch')}",
        *renamed,
    ]
    if n_stored := sum(len(arrival.batches) for arrival in arrivals):
        notes.append(f"{counted(n_stored, 'label')} already in the history, and counted once")
    notes += doubts_on(arrivals)
    spellings = _spellings(labels, parts)
    return Recall(
        present,
        at_hand,
        batches,
        parts,
        weights,
        returning.with_columns(pl.col("worker").replace(workers, own_ids)) if renamed else returning,
        past,
        typical,
        spellings,
        notes,
        len(workers),
    )


def informed(run: Run, labels: Labels, recalled: Recall) -> Run:
    """Give the run the past tasks, as records that a model reads."""
    past = [record for one in recalled.past for record in one.records(recalled.spellings)]
    votes = [record for record in past if isinstance(record, VotesRecord)]
    ratings = [record for record in past if isinstance(record, RatingsRecord)]
    asked = {question.name for task in labels.tasks for question in task.questions}
    records = records_of(votes, asked, len(labels.workers))
    evidence = [record for record in past if isinstance(record, EvidenceRecord)]
    run = replace(run, evidence=evidence, skills=[one.skills() for one in recalled.past])
    return replace(run, records=records, number_records=number_records_of(ratings, asked))


def comparable(task: Task, recalled: Recall) -> list[Part]:
    """Other batches of the task. Where each batch has a name of its own, the tasks with its classes."""
    classes, name = set(classes_of(task)), text_of(task.name)

    def is_alike(part: Part) -> bool:
        theirs = {recalled.spellings.get(text, text) for text in part.classes}
        same_kind = part.kind == task.kind or all(isinstance(own.kind, SingleChoice) for own in (part, task))
        return same_kind and len(theirs & classes) >= _LEAST_SHARED_CLASSES * len(theirs | classes)

    alike = [part for part in recalled.parts if part.batch != recalled.present.id and is_alike(part)]
    return [part for part in alike if part.task == name] or alike


def _without_overlaps(
    store: Store,
    parts: Sequence[Part],
    arrivals: Sequence[Arrival],
    weights: Mapping[int, float],
    returning: pl.DataFrame,
    workers: pl.Series,
) -> list[tuple[Part, pl.DataFrame]]:
    """Each part's summaries: the returning workers', and in the nearest batches the others' too."""
    shared = {overlap.part.id: overlap for one in arrivals for overlap in one.overlaps}
    theirs, found, room = returning.partition_by("part", as_dict=True), [], _MOST_OF_THE_CROWD
    for part in sorted(parts, key=lambda part: (-weights[part.batch], -part.batch)):
        summaries = theirs.get((part.id,), returning.clear())
        if part.id in shared:
            if not (overlap := shared[part.id]).is_whole:
                keys = overlap.rows.select(*KEY).with_columns(overlap.shared["repeat"])
                found.append(refitted(store, part, keys))
            continue
        if room > 0:
            crowd = store.summaries_in(part.id, room)
            room -= len(crowd)
            summaries = pl.concat([summaries, crowd.filter(~pl.col("worker").is_in(workers.implode()))])
        if len(summaries):
            found.append((part, summaries.drop("part")))
    return found


def _numbered(
    found: Sequence[tuple[Part, pl.DataFrame]], weights: Mapping[int, float], workers: pl.Series
) -> list[PastTask]:
    """Workers are numbered as in the labels, and those who have not returned after them."""
    if not found:
        return []
    everyone, place = factorise(pl.concat([summaries["worker"] for _, summaries in found]))
    code = places(everyone, workers).copy()
    is_gone = code == MISSING
    code[is_gone] = len(workers) + np.arange(np.count_nonzero(is_gone))
    codes = np.split(code[place], np.cumsum([len(summaries) for _, summaries in found])[:-1])
    return [
        PastTask(part, weights[part.batch], summaries.with_columns(code=own))
        for (part, summaries), own in zip(found, codes, strict=True)
    ]


def _typical(store: Store, parts: Sequence[int]) -> dict[int, float]:
    sizes, found = store.sizes(), {}
    for (part,), crowd in store.accuracies(parts).partition_by("part", as_dict=True).items():
        # Where two workers differ, only gold can say who is right.
        if len(crowd) != 2 or sizes[part][1] >= FEWEST_LABELS:
            accuracy, seen = crowd["accuracy"].to_numpy(), crowd["seen"].to_numpy()
            found[part] = typical_of(Skill(accuracy, accuracy, accuracy, seen), np.nan).median
    return found


def _spellings(labels: Labels, parts: Sequence[Part]) -> dict[str, str]:
    key = labels.spelling.key
    present = {key(text): text for task in labels.tasks for text in classes_of(task)}
    stored = {text for part in parts for text in part.classes} - set(present.values())
    return {text: present[key(text)] for text in stored if key(text) in present}
