"""Labels: integer codes, and the vocabularies that turn them back into the user's values."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
import polars as pl

from crowdweave.core.errors import counted, listed, unknown
from crowdweave.core.fit import FromFeatures
from crowdweave.core.kind import Kind, Scaled, SingleChoice
from crowdweave.core.questions import Question, Reputation
from crowdweave.core.receipt import Receipt, noting
from crowdweave.core.spelling import Spelling
from crowdweave.core.total import Total as Total
from crowdweave.core.total import at_hand as at_hand
from crowdweave.core.values import as_numbers, as_ratings, label_keys, pick, places, text_of
from crowdweave.core.votes import NO_GOLD, Layout, Ratings, Votes
from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of

DEFAULT_TASK = "label"
Asked = TypeVar("Asked", bound=Layout)


@dataclass(frozen=True)
class FrameStyle:
    """The caller's frame library and column types, so that tables go back as they came."""

    library: Literal["polars", "pandas"] = "polars"
    dtypes: Mapping[str, Any] = field(default_factory=dict)
    originals: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """For a column of Python objects: the object behind each text."""
    tags_as_lists: bool = False

    def without(self, role: str) -> "FrameStyle":
        """For a column whose type has had to change."""
        dtypes, originals = ({k: v for k, v in d.items() if k != role} for d in (self.dtypes, self.originals))
        return replace(self, dtypes=dtypes, originals=originals)


@dataclass(frozen=True)
class ColumnNames:
    """The columns that the user named when reading the labels. Gold may have the same."""

    item: str | None = None
    task: str | None = None
    labels: tuple[str, ...] = ()
    item_parts: tuple[str, ...] = ()
    """The columns that name the item together with `item`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    name: Any
    kind: Kind
    kind_is_guessed: bool
    items: pl.Series
    values: pl.Series
    """The distinct labels: the classes in order, the numbers, or the sets of tags."""
    layout: Layout
    label: Ints
    """Each label's place among `values`."""
    gold: pl.Series
    """For each item, null where it is unknown."""
    gold_name: str = "its gold"
    """What an error calls those answers. A reviewer's decisions are checked as gold is."""
    kept_classes: pl.Series | None = None
    """For a kind whose `values` are not its classes: those that stay even if no label or gold has them."""
    time: Floats | None = None
    """When each label was given, in seconds since 1970. NaN where it is unknown."""
    seconds: Floats | None = None
    """How long each label took. NaN where it is unknown."""
    texts: pl.Series | None = None
    """Each item's own text, null where it has none."""
    inputs: pl.DataFrame = field(default_factory=pl.DataFrame)
    """A row an item, and a column for all that is the same throughout each item. It may have no columns."""
    particulars: pl.DataFrame | None = None
    """A row a label, with whatever else its kind must know of it, such as the order in which it was shown."""
    originals: pl.Series | None = None
    """For an item from a platform that takes uploads, JSON of the `item` and `data` to send it again with."""
    is_gold: Bools | None = None
    """The labels that are themselves their item's gold, and so say nothing of their worker's skill."""
    reputation: Reputation | None = None
    """For a kind that asks a `Structure`, once other tasks have shown its workers' ability."""
    survey: Any = None
    """What `Structured.survey` found over all the blocks, before the fit."""
    settled: pl.Series | None = None
    """Like `gold`, for answers that fix their own items, and that no model or score may see."""
    disputed_gold: pl.Series | None = None
    """The part of `settled` that was given as gold."""
    from_features: FromFeatures | None = None
    """Set after the fit. It is kept with the items, wherever they lie."""

    @cached_property
    def classes(self) -> pl.Series:
        return self.kind.classes(self)

    @cached_property
    def questions(self) -> Sequence[Question]:
        return self.kind.questions(self)

    @cached_property
    def votes(self) -> Votes:
        """The labels, with each distinct one as a class."""
        gold = places(self.gold, self.values) if self.has_gold.any() else np.full(len(self.items), NO_GOLD)
        names, is_ordered = tuple(label_keys(self.values)), isinstance(self.kind, Scaled)
        return self.asked(
            Votes, label=self.label, gold=gold, n_classes=len(names), names=names, ordered=is_ordered
        )

    @cached_property
    def ratings(self) -> Ratings:
        """The labels as numbers."""
        value = as_ratings(self.values)[self.label]
        return self.asked(Ratings, value=value, gold=as_numbers(self.gold).to_numpy())

    def asked(self, question: Callable[..., Asked], **own: Any) -> Asked:
        """Make a question on this task's items, by these workers and under its name."""
        shape = {name: getattr(self.layout, name) for name in ("task", "offsets", "worker", "members")}
        return question(**{**shape, "name": text_of(self.name), **own})

    @cached_property
    def has_gold(self) -> Bools:
        return self.gold.is_not_null().to_numpy() if self.gold.count() else np.zeros(len(self.gold), bool)

    @cached_property
    def is_fixed(self) -> Bools:
        """The items whose answer is known, as gold or as settled."""
        return (
            self.has_gold if self.settled is None else self.has_gold | self.settled.is_not_null().to_numpy()
        )

    @property
    def scored(self) -> Ints:
        """The gold items that have labels, other than the gold itself."""
        return np.flatnonzero(self.has_gold & (self.without_gold_labels().layout.per_item > 0))

    def without_gold(self) -> "Task":
        return replace(self, gold=self.gold.clear(len(self.gold)), kept_classes=self.classes, is_gold=None)

    def settling(self, items: Bools) -> "Task":
        """Move these items' gold to `settled`."""
        blank, chosen = self.without_gold(), pl.Series(items)
        settled = self.gold.zip_with(chosen, blank.gold if self.settled is None else self.settled)
        return replace(
            blank, gold=blank.gold.zip_with(chosen, self.gold), settled=settled, is_gold=self.is_gold
        )

    def without_gold_labels(self) -> "Task":
        """The same items, workers and gold, less the labels that `is_gold` marks."""
        return self if self.is_gold is None else replace(self.keeping(~self.is_gold), is_gold=None)

    def keeping(self, keep: Bools) -> "Task":
        """The same items, workers and gold, with only these labels."""
        offsets = offsets_of(np.bincount(self.layout.item[keep], minlength=len(self.items)))
        return replace(
            self,
            layout=replace(self.layout, offsets=offsets, worker=self.layout.worker[keep]),
            label=self.label[keep],
            time=None if self.time is None else self.time[keep],
            seconds=None if self.seconds is None else self.seconds[keep],
            particulars=None if self.particulars is None else self.particulars.filter(keep),
            is_gold=None if self.is_gold is None else self.is_gold[keep],
        )


@dataclass(frozen=True, eq=False, repr=False)
class Labels:
    """Labels that have been read, checked and encoded. `crowdweave.read` makes them.

    `receipt` and `len` are public. The fields are internal.
    """

    tasks: tuple[Task, ...]
    task_names: pl.Series
    workers: pl.Series
    account: Receipt
    """The receipt, less the guesses of kind, which a later `kind=` withdraws."""
    style: FrameStyle = FrameStyle()
    spelling: Spelling = field(default_factory=Spelling)
    """How the labels were merged and mapped. Gold goes the same way."""
    column_names: ColumnNames = ColumnNames()
    unwanted: tuple[str, ...] = ()
    """The workers whom the user left out by name."""
    user_numbers: Mapping[str, str] = field(default_factory=dict)
    """For a live project: by worker, the number that its exports give them, and so a history may."""
    input_fates: Sequence[Mapping[str, str | None]] = ()
    """In a part of the items, by task: why each further column is no input, or None if it is one."""

    @property
    def receipt(self) -> Receipt:
        guessed: dict[str, list[object]] = {}
        for task in self.tasks:
            if task.kind_is_guessed:
                guessed.setdefault(task.kind.name, []).append(task.name)
        notes = [f"guessed the kind {kind!r} for {listed(names)}" for kind, names in guessed.items()]
        return noting(self.account, *notes)

    def __len__(self) -> int:
        return self.account.labels_kept

    def __repr__(self) -> str:
        items = sum(len(task.items) for task in self.tasks)
        sizes = len(self), items, len(self.workers), len(self.tasks)
        return f"<Labels: {', '.join(map(counted, sizes, ('label', 'item', 'worker', 'task')))}>"


def with_tasks(labels: Labels, tasks: Iterable[Task], *notes: str) -> Labels:
    """Put these in place of the tasks, and add the notes to the receipt."""
    return replace(labels, tasks=tuple(tasks), account=noting(labels.account, *notes))


def are_classes(labels: Labels) -> bool:
    """Whether every answer is one of the caller's own labels, and so can go back in their type."""
    return all(isinstance(task.kind, SingleChoice) for task in labels.tasks)


def verbatim_kinds(labels: Labels) -> dict[str | None, str]:
    """Name the kind of each task that keeps its labels as typed, so that its known answers are read alike."""
    return {
        text_of(task.name) if labels.tasks[1:] else None: task.kind.name
        for task in labels.tasks
        if task.kind.is_verbatim
    }


def long_table(labels: Labels) -> pl.DataFrame:
    """The kept labels as `task, item, worker, label`, sorted."""
    return pl.concat(
        pl.DataFrame(
            {
                "task": pick(labels.task_names, np.full(task.layout.n_labels, task.layout.task)),
                "item": pick(task.items, task.layout.item),
                "worker": pick(labels.workers, task.layout.members[task.layout.worker]),
                "label": pick(task.values, task.label),
            }
        )
        for task in labels.tasks
    )


def place_of(labels: Labels, name: object) -> int:
    """Find a task by its name, which matches as text."""
    if text_of(name) not in (names := [text_of(task.name) for task in labels.tasks]):
        raise unknown("task", name, names)
    return names.index(text_of(name))
