"""Encode each block of items on its own, agree on one vocabulary, and recode the blocks to it.

The client's copy of the job is a skeleton: `Labels` with every task, worker and class, with the items that
gold may name, and with no labels. Kinds, classes and gold are declared on it as on any other.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.cluster.shuffle import loose
from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.kind import Classed
from crowdweave.core.labels import DEFAULT_TASK, FrameStyle, Labels, Task, with_tasks
from crowdweave.core.receipt import Receipt, noting
from crowdweave.core.spelling import Spelling
from crowdweave.core.values import MISSING, TAG_SEPARATOR, as_numbers, as_text, pick, places
from crowdweave.core.votes import Layout, Votes
from crowdweave.encoding.codes import Rules, encode, new_task, nothing_left
from crowdweave.encoding.declarations import with_kind
from crowdweave.encoding.inputs import INPUT
from crowdweave.encoding.vocabulary import label_codes, merge_labels
from crowdweave.kinds.registry import kind_named, usual_kind
from crowdweave.kinds.shared.limits import MOST_CLASSES
from crowdweave.numerics.arrays import Ints
from crowdweave.readers.options import Source

# Past this many distinct labels a task holds numbers, which need no vocabulary, or else is refused.
_MOST_VALUES = 10 * MOST_CLASSES
_EXAMPLE_ITEMS = 3


class _Unmerged(Spelling):
    """Only the counts of all blocks can say which spelling stands."""

    def merged(self, counts: Mapping[str, int]) -> dict[str, str]:
        return {text: text for text in counts}


class Survey(NamedTuple):
    """What some blocks hold. Each table but `given` has a task column."""

    workers: pl.DataFrame
    values: pl.DataFrame
    """Each distinct `label`, and its count `n`."""
    named: pl.DataFrame
    """The items that gold may name."""
    examples: pl.DataFrame
    """The first few items, for messages."""
    gold: pl.DataFrame
    """What came with the labels."""
    given: pl.DataFrame
    """The distinct labels before any map or abstention, where there is one."""
    inputs: dict[object, dict[str, bool]]
    """By task: for each column that all these blocks keep, whether any of them fills it."""
    kept: int
    dropped: Counter[str]


class Encoded(NamedTuple):
    """One block, in codes of its own."""

    labels: Labels
    gold: pl.DataFrame
    given: pl.DataFrame


def encoded(table: pl.DataFrame, rules: Rules, stated_inputs: Collection[str]) -> Encoded:
    spelling = _Unmerged(rules.spelling.mapping, rules.spelling.exact)
    task = pl.col("task") if "task" in table else pl.lit(DEFAULT_TASK)
    kinds = dict.fromkeys(table.select(task).to_series().unique(), usual_kind(Votes).name)
    rules = replace(rules, spelling=spelling, is_part=True)
    labels = encode(table, Receipt(0), rules, FrameStyle(), kinds, stated_inputs)
    gold = table if "gold" in table else table.clear().with_columns(gold=pl.lit(None, pl.String))
    gold = gold.filter(pl.col("gold").str.strip_chars() != "").select(
        task.alias("task"), "item", label="gold"
    )
    given = table if spelling.mapping or rules.abstain else table.clear()
    tasks = tuple(replace(own, time=None) for own in labels.tasks)
    return Encoded(replace(labels, tasks=tasks), gold.unique(), _distinct(given.select("label")))


def survey(block: Encoded, gold_items: pl.Series) -> Survey:
    labels, wanted = block.labels, pl.concat([gold_items, loose(block.gold["item"])])

    def table(role: str, parts: Sequence[pl.Series]) -> pl.DataFrame:
        task = labels.task_names.gather(np.repeat(np.arange(len(parts)), [len(part) for part in parts]))
        return pl.DataFrame({"task": task, role: pl.concat(parts)})

    counts = [np.bincount(task.label, minlength=len(task.values)) for task in labels.tasks]
    items = table("item", [task.items for task in labels.tasks])
    return Survey(
        table("worker", [labels.workers.gather(task.layout.members) for task in labels.tasks]),
        _capped(
            table("label", [task.values for task in labels.tasks]).with_columns(n=np.concatenate(counts))
        ),
        items.filter(loose(items["item"]).is_in(wanted.implode())) if len(wanted) else items.clear(),
        table("item", [task.items.head(_EXAMPLE_ITEMS) for task in labels.tasks]),
        block.gold,
        block.given,
        {task.name: {own.name: own.count() > 0 for own in task.inputs} for task in labels.tasks},
        len(labels),
        Counter(labels.account.dropped),
    )


def merged(one: Survey, other: Survey) -> Survey:
    values = [one.values, other.values]
    if one.values.schema != other.values.schema:  # A map has turned some blocks' labels into text.
        values = [own.with_columns(as_text(own["label"])) for own in values]
    inputs = one.inputs | other.inputs
    for task in one.inputs.keys() & other.inputs.keys():
        own, theirs = one.inputs[task], other.inputs[task]
        inputs[task] = {name: own[name] or theirs[name] for name in own if name in theirs}
    return Survey(
        pl.concat([one.workers, other.workers]).unique(),
        _capped(pl.concat(values).group_by("task", "label").sum()),
        pl.concat([one.named, other.named]),
        pl.concat([one.examples, other.examples]).sort("item").group_by("task").head(_EXAMPLE_ITEMS),
        pl.concat([one.gold, other.gold]),
        _distinct(pl.concat([one.given, other.given])),
        inputs,
        one.kept + other.kept,
        one.dropped + other.dropped,
    )


def _distinct(given: pl.DataFrame) -> pl.DataFrame:
    return given.unique().sort("label").head(_MOST_VALUES)


def _capped(values: pl.DataFrame) -> pl.DataFrame:
    """Numbers and words are capped apart, so that a stray word is still seen. Sets of tags all stay."""
    if len(values) <= _MOST_VALUES:
        return values
    values = values.sort("label")
    place = pl.int_range(pl.len()).over("task", as_numbers(values["label"]).is_null())
    is_set = pl.col("label").cast(pl.String).str.contains(TAG_SEPARATOR, literal=True)
    return values.filter((place < _MOST_VALUES) | is_set)


class Spelled(NamedTuple):
    """One task's labels as the blocks have them, each with its count."""

    values: pl.Series
    times: Ints


def skeleton(found: Survey, whole: Source, rules: Rules) -> tuple[Labels, list[Spelled]]:
    """Until `bare` takes it out, each task's `label` has a code for each of its `Spelled` values."""
    receipt, kinds = whole.receipt, whole.kinds
    receipt = replace(receipt, labels_kept=found.kept, dropped=dict(Counter(receipt.dropped) + found.dropped))
    if not found.kept:
        raise nothing_left(receipt)
    if len(found.given):
        receipt = noting(receipt, *label_codes(found.given["label"], rules.spelling, rules.abstain, None)[3])
    names, workers = (found.workers[role].unique().sort() for role in ("task", "worker"))
    crowds, counts, items = (
        table.partition_by("task", as_dict=True)
        for table in (found.workers, found.values.sort("label"), pl.concat([found.named, found.examples]))
    )
    tasks, spelled = [], []
    for index, name in enumerate(names):
        own, ids = counts.get((name,), found.values.clear()), items[name,]["item"].unique().sort()
        spelled.append(Spelled(own["label"], own["n"].to_numpy()))
        kind = kind_named(kinds[name]) if name in kinds else None
        values, label, notes = merge_labels(
            own["label"], np.arange(len(own)), rules.spelling, kind, spelled[-1].times
        )
        members = np.sort(places(crowds[name,]["worker"], workers))
        layout = Layout(task=index, offsets=np.zeros(len(ids) + 1, int), worker=members[:0], members=members)
        task, receipt = new_task(name, ids, values, label, layout, kind, receipt, notes)
        inputs = {
            own: whole.table[INPUT + own].clear(len(ids))
            for own, filled in found.inputs[name].items()
            if filled
        }
        tasks.append(replace(task, inputs=pl.DataFrame(inputs)))
    offered = [name.removeprefix(INPUT) for name in whole.table.columns if name.startswith(INPUT)]
    kept = [name for name in offered if any(name in task.inputs for task in tasks)]
    receipt = noting(receipt, *[f"kept as the items' inputs: {listed(kept, 12)}"] * bool(kept))
    if rest := [name for name in offered if name not in kept]:
        receipt = noting(
            receipt, f"left out as blank, private or differing within an item: {listed(rest, 12)}"
        )
    return Labels(tuple(tasks), names, workers, receipt, whole.style, rules.spelling), spelled


def with_kinds(labels: Labels, spelled: Sequence[Spelled], kinds: Sequence[str | None]) -> Labels:
    """Declare the kinds here, where the counts that choose each spelling are known."""
    each = zip(labels.tasks, kinds, spelled, strict=True)
    tasks, notes = zip(
        *(with_kind(t, kind, labels.spelling, own.times) for t, kind, own in each), strict=True
    )
    return with_tasks(labels, tasks, *(note for own in notes for note in own))


class Codes(NamedTuple):
    """Each of a task's labels as the blocks have it, and its place in the skeleton's values."""

    text: pl.Series
    code: Ints


def bare(labels: Labels, spelled: Sequence[Spelled]) -> tuple[Labels, list[Codes]]:
    codes = [Codes(as_text(own.values), task.label) for task, own in zip(labels.tasks, spelled, strict=True)]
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
    tasks = (_recoded(found.get(task.name), task, seats, own) for task, own in pairs)
    return Block(with_tasks(skeleton, tasks), [None] * len(codes))


def _recoded(own: Task | None, task: Task, seats: Ints, codes: Codes) -> Task:
    if own is None:
        nobody = replace(task.layout, offsets=task.layout.offsets[:1], members=task.layout.worker)
        none = {name: getattr(task, name).clear() for name in ("items", "values", "inputs")}
        own = replace(task, layout=nobody, **none)
    worker = np.searchsorted(task.layout.members, seats[own.layout.members])[own.layout.worker]
    values, label = own.values, own.label
    if isinstance(task.kind, Classed):
        if MISSING in (place := places(as_text(own.values), codes.text)):
            raise CrowdweaveError(
                f"Task {task.name!r} has over {_MOST_VALUES:,} distinct labels. Name another column with "
                "label= (--label)."
            )
        values, label = task.values, codes.code[place][own.label]
    row = places(own.items, task.items)
    return replace(
        task,
        items=own.items,
        values=values,
        layout=replace(task.layout, offsets=own.layout.offsets, worker=worker),
        label=label,
        inputs=own.inputs.select(task.inputs.columns),
        gold=pick(task.gold, row),
        kept_classes=task.classes,
        settled=None if task.settled is None else pick(task.settled, row),
        disputed_gold=None,
    )
