"""Agree on one vocabulary, and recode the blocks to it.

The client's copy of the job is a skeleton: `Labels` with every task, worker and class, with the items that
gold may name, and with no labels. Kinds, classes and gold are declared on it as on any other. Where labels
have parts they are too many to share, so each block keeps its own `values`, and the skeleton has none.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.cluster.survey import MOST_VALUES, Encoded, Survey
from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.kind import Classed, Structured
from crowdweave.core.labels import Labels, Task, with_tasks
from crowdweave.core.receipt import noting
from crowdweave.core.spelling import Spelling
from crowdweave.core.values import MISSING, as_text, pick, places, text_of
from crowdweave.core.votes import Layout
from crowdweave.encoding.codes import Rules, new_task, nothing_left
from crowdweave.encoding.declarations import with_kind
from crowdweave.encoding.inputs import INPUT, input_notes
from crowdweave.encoding.vocabulary import label_codes, merge_labels
from crowdweave.kinds.registry import kind_named
from crowdweave.numerics.arrays import Ints
from crowdweave.readers.options import Options, Source


class Spelled(NamedTuple):
    """One task's labels as the blocks have them, each with its count."""

    values: pl.Series
    times: Ints

    @property
    def counts(self) -> dict[str, int]:
        return dict(zip(self.values, self.times.tolist(), strict=True))


def skeleton(found: Survey, whole: Source, options: Options, rules: Rules) -> tuple[Labels, list[Spelled]]:
    """Until `bare` takes it out, each task's `label` has a code for each of its `Spelled` values."""
    reading, kinds = found.reading, whole.kinds
    dropped = dict(Counter(whole.receipt.dropped) + reading.dropped)
    receipt = replace(whole.receipt, labels_kept=found.kept, dropped=dropped)
    receipt = noting(receipt, *reading.notes, *reading.choices.notes)
    if not found.kept:
        raise nothing_left(receipt)
    if len(found.given):
        receipt = noting(receipt, *label_codes(found.given["label"], rules.spelling, rules.abstain, None)[3])
    names, workers = (found.workers[role].unique().sort() for role in ("task", "worker"))
    crowds, counts = (
        table.partition_by("task", as_dict=True) for table in (found.workers, found.values.sort("label"))
    )
    tasks, spelled = [], []
    for index, name in enumerate(names):
        own, ids = counts.get((name,), found.values.clear()), found.examples["item"].clear()
        spelled.append(Spelled(own["label"], own["n"].to_numpy()))
        kind = kind_named(kinds[name]) if name in kinds else None
        own = own.clear() if isinstance(kind, Structured) else own
        values, label, notes = merge_labels(
            own["label"], np.arange(len(own)), rules.spelling, kind, own["n"].to_numpy()
        )
        members = np.sort(places(crowds[name,]["worker"], workers))
        layout = Layout(task=index, offsets=np.zeros(1, int), worker=members[:0], members=members)
        task, receipt = new_task(name, ids, values, label, layout, kind, receipt, notes)
        if isinstance(kind, Structured):
            task, notes = kind.agreed(task, spelled[-1].counts, rules.spelling)
            receipt = noting(receipt, *(note for note in notes if note not in receipt.notes))
        inputs = {own: [] for own, filled in found.inputs[name].items() if filled}  # type: ignore[var-annotated]
        tasks.append(replace(task, inputs=pl.DataFrame(inputs)))
    receipt = noting(receipt, *input_notes([found.fates.get(name, {}) for name in names]))
    labels = Labels(tuple(tasks), names, workers, receipt, whole.style, rules.spelling, options.column_names)
    labels = replace(labels, unwanted=tuple(sorted(map(text_of, options.without_workers or ()))))
    return with_items(labels, found.examples), spelled


def with_items(labels: Labels, described: pl.DataFrame) -> Labels:
    """Put these items in the place of the skeleton's, which have no gold yet."""
    by_task = described.unique(["task", "item"]).sort("item").partition_by("task", as_dict=True)

    def holding(task: Task, rows: pl.DataFrame) -> Task:
        return replace(
            task,
            items=rows["item"],
            layout=replace(task.layout, offsets=np.zeros(len(rows) + 1, int)),
            gold=task.values.clear(len(rows)),
            texts=rows["text"] if "text" in rows and rows["text"].count() else None,
            inputs=pl.DataFrame({name: rows[INPUT + name] for name in task.inputs.columns}),
        )

    return with_tasks(labels, (holding(task, by_task[task.name,]) for task in labels.tasks))


def with_kinds(labels: Labels, spelled: Sequence[Spelled], kinds: Sequence[str | None]) -> Labels:
    """Declare the kinds here, where the counts that choose each spelling are known."""
    for task, name in zip(labels.tasks, kinds, strict=True):
        both = task.kind, task.kind if name is None else kind_named(name)
        if both[0] != both[1] and any(isinstance(kind, Structured) for kind in both):
            raise CrowdweaveError(
                f"Task {task.name!r} was read as {task.kind.noun}, and a cluster cannot then take it for "
                f"{both[1].noun}. Give kind= as a name, or as a mapping from tasks to names."
            )
    each = zip(labels.tasks, kinds, spelled, strict=True)
    tasks, notes = zip(
        *(with_kind(t, kind, labels.spelling, own.times) for t, kind, own in each), strict=True
    )
    return with_tasks(labels, tasks, *(note for own in notes for note in own))


class Codes(NamedTuple):
    """Each of a task's labels as the blocks have it, and its place in the skeleton's values."""

    text: pl.Series
    code: Ints
    terms: Mapping[str, int]
    """Those of a kind with parts, which has no such codes."""


def bare(labels: Labels, spelled: Sequence[Spelled]) -> tuple[Labels, list[Codes]]:
    codes = [
        Codes(as_text(own.values), task.label, own.counts if isinstance(task.kind, Structured) else {})
        for task, own in zip(labels.tasks, spelled, strict=True)
    ]
    return replace(labels, tasks=tuple(replace(task, label=task.label[:0]) for task in labels.tasks)), codes


class Block(NamedTuple):
    """Some of the items, coded like the skeleton."""

    labels: Labels
    answers: Sequence[Any]
    """For each task, or None before the fit."""
    weighs: Mapping[int, Any] = {}
    """By task: the `TaskFit.weigh` that its kind made in this block, if any."""

    def fresh(self, index: int) -> tuple[Task, Any]:
        """Give a copy of a task, so that the tables which it caches do not stay, and its answers."""
        task = self.labels.tasks[index]
        return replace(task, layout=replace(task.layout)), self.answers[index]


def recoded(block: Encoded, skeleton: Labels, codes: Sequence[Codes]) -> Block:
    """The block with every task of the skeleton, and with its workers, classes and gold."""
    found = {task.name: task for task in block.labels.tasks}
    seats, pairs = places(block.labels.workers, skeleton.workers), zip(skeleton.tasks, codes, strict=True)
    tasks = (_recoded(found.get(task.name), task, seats, own, skeleton.spelling) for task, own in pairs)
    return Block(with_tasks(skeleton, tasks), [None] * len(codes))


def _recoded(own: Task | None, task: Task, seats: Ints, codes: Codes, spelling: Spelling) -> Task:
    if own is None:
        nobody = replace(task.layout, offsets=task.layout.offsets[:1], members=task.layout.worker)
        none = {name: getattr(task, name).clear() for name in ("items", "values", "inputs")}
        own = replace(task, layout=nobody, texts=None, **none)
    if isinstance(task.kind, Structured):
        own = task.kind.agreed(own, codes.terms, spelling)[0]
    worker = np.searchsorted(task.layout.members, seats[own.layout.members])[own.layout.worker]
    values, label = own.values, own.label
    if isinstance(task.kind, Classed):
        if MISSING in (place := places(as_text(own.values), codes.text)):
            raise CrowdweaveError(
                f"Task {task.name!r} has over {MOST_VALUES:,} distinct labels. Name another column with "
                "label= (--label)."
            )
        values, label = task.values, codes.code[place][own.label]
    row = places(own.items, task.items)
    recoded = replace(
        task,
        items=own.items,
        values=values,
        layout=replace(task.layout, offsets=own.layout.offsets, worker=worker),
        label=label,
        time=own.time,
        seconds=own.seconds,
        texts=own.texts,
        particulars=own.particulars,
        is_gold=own.is_gold,
        inputs=own.inputs.select(task.inputs.columns),
        gold=pick(task.gold, row),
        kept_classes=task.classes,
        settled=None if task.settled is None else pick(task.settled, row),
        disputed_gold=None,
    )
    # The skeleton had no labels to check.
    return task.kind.declare(recoded, None, spelling)[0] if isinstance(task.kind, Structured) else recoded
