"""The answers that an audit is about, as they stood when it began."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.kind import Marked
from crowdweave.core.labels import FrameStyle, Labels, Task
from crowdweave.core.receipt import Receipt
from crowdweave.core.spelling import Spelling, tags_in
from crowdweave.core.values import as_cells, as_text, conform, places, text_of
from crowdweave.core.votes import Layout
from crowdweave.kinds.registry import kind_named
from crowdweave.numerics.arrays import Bools, Ints, offsets_of
from crowdweave.pipeline import tables
from crowdweave.pipeline.outcome import Outcome
from crowdweave.quality.answers import decide

_INPUT = "input:"
_MOST_GROUPS = 100
_SOURCES = "gold", "settled"


class Question(NamedTuple):
    """What an audit keeps of a task."""

    name: str
    kind: str
    classes: list[str]
    tolerance: float | None
    n_answers: int


@dataclass(frozen=True, eq=False)
class Frozen:
    """An answer's number is its row. Rows go by the ids' text, so the ids' types do not matter."""

    questions: Sequence[Question]
    rows: pl.DataFrame
    """The result's dataset, with the label as the text `answer`, its `doubt`, and its `place` there."""
    spelling: Spelling
    style: FrameStyle = field(default_factory=FrameStyle)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def offsets(self) -> Ints:
        return offsets_of(np.array([own.n_answers for own in self.questions]))

    @cached_property
    def places(self) -> dict[str, int]:
        """Each question's, by its name."""
        return {own.name: place for place, own in enumerate(self.questions)}

    @cached_property
    def task(self) -> Ints:
        """Each answer's place among the questions."""
        return np.repeat(np.arange(len(self.questions)), np.diff(self.offsets))

    @cached_property
    def ids(self) -> pl.Series:
        return as_text(self.rows["item"]).rechunk()

    @cached_property
    def is_known(self) -> Bools:
        """Marks the answers that were gold or settled already, and so need no review."""
        return self.rows["source"].is_in(_SOURCES).fill_null(False).to_numpy()

    @cached_property
    def groups(self) -> Ints:
        """Number the answers that may be wrong for one reason: those with one task and one common label.

        A task's other labels make one group, as do its numbers. Most texts and sets of marks occur once, and
        a review of one would tell of no other.
        """
        is_exact = pl.Series([own.tolerance is None for own in self.questions]).gather(self.task)
        rows = pl.DataFrame({"task": self.task, "answer": self.rows["answer"], "is_exact": is_exact})
        counts = (
            rows.filter("is_exact").drop_nulls().group_by("task", "answer").len().filter(pl.col("len") > 1)
        )
        common = counts.sort(-pl.col("len").cast(pl.Int64), "answer").group_by("task").head(_MOST_GROUPS)
        rows = rows.join(common, on=["task", "answer"], how="left", maintain_order="left")
        answer = pl.when(pl.col("len").is_not_null()).then("answer").when(pl.col("answer").is_not_null())
        label = rows.select(answer.then(pl.lit("")).rank("dense").fill_null(0)).to_series().to_numpy()
        return np.unique(self.task * (len(self) + 1) + label, return_inverse=True)[1]

    @cached_property
    def fingerprint(self) -> str:
        """Tells these answers from any others."""
        names = pl.Series([own.name for own in self.questions]).gather(self.task)
        said = {"task": names, "item": self.ids, "answer": self.rows["answer"], "known": self.is_known}
        return hashlib.sha256(pl.DataFrame(said).write_csv(quote_style="non_numeric").encode()).hexdigest()

    @property
    def inputs(self) -> pl.DataFrame:
        names = {name: name.removeprefix(_INPUT) for name in self.rows.columns if name.startswith(_INPUT)}
        return pl.DataFrame([self.rows[name].alias(own) for name, own in names.items()])

    @cached_property
    def labels(self) -> Labels:
        """The tasks with their items and no labels, which is enough for a kind and for an upload."""
        inputs, none = self.inputs, np.zeros(0, np.int64)

        def task(place: int, question: Question) -> Task:
            span = slice(*self.offsets[place : place + 2].tolist())
            kind, classes = kind_named(question.kind), pl.Series(question.classes, dtype=pl.String)
            return Task(
                name=question.name,
                kind=kind,
                kind_is_guessed=False,
                items=self.rows["item"][span],
                values=classes.clear() if isinstance(kind, Marked) else classes,
                kept_classes=classes if isinstance(kind, Marked) else None,
                layout=Layout(task=place, offsets=none, worker=none, members=none),
                label=none,
                gold=pl.Series(dtype=pl.String),
                gold_name="the decisions",
                inputs=inputs[span],
                originals=self.rows["original"][span],
            )

        tasks = tuple(task(place, own) for place, own in enumerate(self.questions))
        return Labels(tasks, self.rows["task"].gather(self.offsets[:-1]), pl.Series(), Receipt(0))

    def typed(self, texts: pl.Series) -> pl.Series:
        """Give labels that are kept as text the type of the answers."""
        like = self.rows["label"]
        if like.dtype == pl.List:
            return pl.Series([None if text is None else tags_in(text) for text in texts], dtype=like.dtype)
        return conform(texts, like, "a decision")


def freeze(outcome: Outcome, tolerances: Mapping[int, float | None]) -> Frozen:
    """Keep the answers of these tasks, which are given by their places."""
    dataset, tasks = outcome.by_item(_rows, tolerances).with_row_index("place"), outcome.labels.tasks
    starts = offsets_of(np.bincount(places(dataset["task"], outcome.labels.task_names), minlength=len(tasks)))
    questions, parts = [], []
    for place in sorted(tolerances, key=lambda place: text_of(tasks[place].name)):
        task, tolerance, part = tasks[place], tolerances[place], dataset[starts[place] : starts[place + 1]]
        parts.append(part[as_text(part["item"]).arg_sort()])
        classes = as_text(task.classes).to_list()
        questions.append(Question(text_of(task.name), task.kind.name, classes, tolerance, len(part)))
    own = {name for place in tolerances for name in tasks[place].inputs.columns}
    others = {name for task in tasks for name in task.inputs.columns} - own
    rows = pl.concat(parts, rechunk=True).drop(_INPUT + name for name in others if _INPUT + name in dataset)
    return Frozen(questions, rows, outcome.labels.spelling, outcome.labels.style)


def _rows(block: Outcome, tolerances: Mapping[int, float | None]) -> pl.DataFrame:
    """Give one block's dataset, with what an audit keeps beside it."""
    dataset, parts = tables.dataset(block), []
    for task, fit in block.fitted:
        found, blank = decide(task, fit), pl.Series(dtype=pl.String).clear(len(task.items))
        doubt = np.nan_to_num(task.kind.doubt(found, tolerances.get(task.layout.task) or 0), nan=0.5).clip(
            0, 1
        )
        own = {"answer": as_text(as_cells(found.label)), "doubt": np.where(found.label.is_null(), 1.0, doubt)}
        own["text"] = blank if task.texts is None else task.texts
        own["original"] = blank if task.originals is None else task.originals
        parts.append(pl.DataFrame(own))
    inputs = dataset.columns[2 : dataset.get_column_index("label")]
    return dataset.rename({name: _INPUT + name for name in inputs}).hstack(
        pl.concat(parts, how="vertical_relaxed")
    )
