"""Encode each block of items on its own, and survey what the blocks hold."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.cluster.typed_ids import with_tidy_ids
from crowdweave.core.kind import Structured
from crowdweave.core.labels import DEFAULT_TASK, FrameStyle, Labels, Task
from crowdweave.core.receipt import Receipt, Tally
from crowdweave.core.spelling import Spelling
from crowdweave.core.values import TAG_SEPARATOR, as_numbers, as_text
from crowdweave.core.votes import Votes
from crowdweave.encoding.codes import SEPARATE, Rules, encode
from crowdweave.encoding.inputs import INPUT, Fates, fates_together
from crowdweave.kinds.registry import kind_named, usual_kind
from crowdweave.kinds.shared.limits import MOST_CLASSES
from crowdweave.numerics.arrays import Ints
from crowdweave.readers.choices import Choices
from crowdweave.readers.chosen_workers import Choice, chosen_rows
from crowdweave.readers.labels import own_gold
from crowdweave.readers.options import Options, Source
from crowdweave.readers.repeats import Repeated
from crowdweave.readers.sources import with_labels

# Past this many distinct labels a task holds numbers, which need no vocabulary, or else is refused.
MOST_VALUES = 10 * MOST_CLASSES
_EXAMPLE_ITEMS, _MOST_NOTES = 3, 30


class _Unmerged(Spelling):
    """Only the counts of all blocks can say which spelling stands."""

    def merged(self, counts: Mapping[str, int]) -> dict[str, str]:
        return {text: text for text in counts}


class Reading(NamedTuple):
    """How some blocks' rows became labels."""

    choices: Choices
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    dropped: Counter[str]
    workers: Choice | None


class Encoded(NamedTuple):
    """One block, in codes of its own."""

    labels: Labels
    gold: pl.DataFrame
    given: pl.DataFrame
    reading: Reading


class Survey(NamedTuple):
    """What some blocks hold. Each table but `given` has a task column."""

    workers: pl.DataFrame
    values: pl.DataFrame
    """Each distinct `label`, or each of the terms of a kind with parts, and its count `n`."""
    examples: pl.DataFrame
    """The first few items, for messages, as `described` gives them."""
    gold: pl.DataFrame
    """What came with the labels."""
    given: pl.DataFrame
    """The distinct labels before any map or abstention, where there is one."""
    fates: dict[object, Fates]
    """By task, of the columns that might have been inputs."""
    inputs: dict[object, dict[str, bool]]
    """By task: for each column that all these blocks keep, whether any of them fills it."""
    kept: int
    reading: Reading


def kinds_with_parts(source: Source) -> dict[object, str]:
    return {task: name for task, name in source.kinds.items() if isinstance(kind_named(name), Structured)}


def encoded(
    rows: Source, options: Options, rules: Rules, choices: Choices, is_typed: bool, crowd: pl.DataFrame | None
) -> Encoded:
    """Make labels of a block's rows. Only a kind with parts bears on that: the others are classes so far.

    `crowd` has each task's workers in all the blocks, for whom a rule on silence speaks.
    """
    source = with_labels(replace(rows, receipt=Receipt(0), warnings=()), options, choices, is_typed)
    is_tidied = is_typed and not rules.spelling.exact
    every = source.table.drop([SEPARATE] if rules.repeats else [], strict=False)
    every = with_tidy_ids(every, choices) if is_tidied else every
    table, choice = chosen_rows(every, options, is_tidied)
    gold = own_gold(every, table) if "gold" in table else table.clear().cast({"label": pl.String})
    table = table if crowd is None else _with_absentees(table, crowd)
    task = pl.col("task") if "task" in table else pl.lit(DEFAULT_TASK)
    kinds = dict.fromkeys(table.select(task).to_series().unique(), usual_kind(Votes).name)
    spelling = _Unmerged({} if source.is_mapped else rules.spelling.mapping, rules.spelling.exact)
    own_rules = replace(rules, spelling=spelling, is_part=True)
    labels = encode(
        table, source.receipt, own_rules, FrameStyle(), kinds | kinds_with_parts(rows), source.stated_inputs
    )
    if rules.repeats is None and "repeat" in labels.account.dropped:
        repeated = Repeated(source, options)
        if (parts := repeated.item_parts()) and not repeated.look_like_revisions(parts):
            raise repeated.refusal(parts)  # Another block might come to another choice.
    gold = gold.select(task.alias("task"), "item", "label")
    given = table if spelling.mapping or rules.abstain else table.clear()
    # The encoder's other notes are made anew from all the blocks.
    notes = (*source.receipt.notes, *(note for note in labels.account.notes if isinstance(note, Tally)))
    reading = Reading(choices, notes, source.warnings, Counter(labels.account.dropped), choice)
    labels = replace(labels, column_names=options.column_names)
    return Encoded(labels, gold.unique(), _distinct(given.select("label")), reading)


def _with_absentees(table: pl.DataFrame, crowd: pl.DataFrame) -> pl.DataFrame:
    """Add a blank row for each of a task's workers who has no row here."""
    keys = [name for name in ("task", "worker") if name in table]
    absent = crowd.select(keys).join(table, on=keys, how="anti")
    like = table.drop("worker").with_columns(pl.lit(None, table["label"].dtype).alias("label"))
    if "task" in table:
        return stacked(table, absent.join(like.unique("task", keep="first"), on="task"))
    return stacked(table, absent.join(like.head(1), how="cross"))


def survey(block: Encoded) -> Survey:
    labels = block.labels
    workers = [labels.workers.gather(task.layout.members).to_frame("worker") for task in labels.tasks]
    return Survey(
        _by_task(labels, workers),
        _capped(_by_task(labels, [*map(_counts, labels.tasks)])),
        described(labels, [np.arange(min(len(task.items), _EXAMPLE_ITEMS)) for task in labels.tasks]),
        block.gold,
        block.given,
        dict(zip(labels.task_names, labels.input_fates, strict=False)),
        {task.name: {own.name: own.count() > 0 for own in task.inputs} for task in labels.tasks},
        len(labels),
        block.reading,
    )


def described(labels: Labels, items: Sequence[Ints]) -> pl.DataFrame:
    """List these items of each task, with any `text` and inputs."""

    def rows(task: Task, own: Ints) -> pl.DataFrame:
        texts = [] if task.texts is None else [task.texts.alias("text")]
        inputs = (column.alias(INPUT + column.name) for column in task.inputs)
        return pl.DataFrame([task.items.alias("item"), *texts, *inputs])[own]

    return _by_task(labels, [*map(rows, labels.tasks, items)])


def _by_task(labels: Labels, parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    if not parts:  # All of the block's workers were left out.
        return pl.DataFrame()
    task = labels.task_names.gather(np.repeat(np.arange(len(parts)), [len(part) for part in parts]))
    return stacked(*parts).insert_column(0, task.alias("task"))


def stacked(*tables: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(tables, how="diagonal_relaxed")


def _counts(task: Task) -> pl.DataFrame:
    if not isinstance(task.kind, Structured):
        return pl.DataFrame({"label": task.values, "n": np.bincount(task.label, minlength=len(task.values))})
    terms = task.kind.terms(task)
    return pl.DataFrame([*terms.items()], {"label": task.values.dtype, "n": pl.Int64}, orient="row")


def merged(one: Survey, other: Survey) -> Survey:
    reading = _both(one.reading, other.reading)
    if not (len(one.workers) and len(other.workers)):
        return (one if len(one.workers) else other)._replace(reading=reading)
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
        stacked(one.examples, other.examples).sort("item").group_by("task").head(_EXAMPLE_ITEMS),
        stacked(one.gold, other.gold),
        _distinct(pl.concat([one.given, other.given])),
        {
            task: fates_together(one.fates.get(task, {}), other.fates.get(task, {}))
            for task in one.fates | other.fates
        },
        inputs,
        one.kept + other.kept,
        reading,
    )


def _both(one: Reading, other: Reading) -> Reading:
    notes, warnings = _first_few(one.notes + other.notes), _first_few(one.warnings + other.warnings)
    workers = one.workers and other.workers and one.workers.plus(other.workers)
    return Reading(one.choices + other.choices, notes, warnings, one.dropped + other.dropped, workers)


def _first_few(notes: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(notes))[:_MOST_NOTES]


def _distinct(given: pl.DataFrame) -> pl.DataFrame:
    return given.unique().sort("label").head(MOST_VALUES)


def _capped(values: pl.DataFrame) -> pl.DataFrame:
    """Numbers and words are capped apart, so that a stray word is still seen. Sets of tags all stay."""
    if len(values) <= MOST_VALUES:
        return values
    values = values.sort("label")
    place = pl.int_range(pl.len()).over("task", as_numbers(values["label"]).is_null())
    is_set = pl.col("label").cast(pl.String).str.contains(TAG_SEPARATOR, literal=True)
    return values.filter((place < MOST_VALUES) | is_set)
