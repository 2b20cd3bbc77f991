"""What a kind of label must do, and the shapes that its labels may have.

Each kind is a folder of `kinds/`. Other code asks a task's kind, and never tests its name. A capability is a
subclass of `Kind`, and those for one verb stand beside that verb. docs/architecture.md lists them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar, cast

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.fit import TaskFit
from crowdweave.core.marks import Coordinates
from crowdweave.core.questions import Question
from crowdweave.core.record import Records
from crowdweave.core.spelling import Spelling, merge_notes
from crowdweave.core.total import Total
from crowdweave.core.values import as_text
from crowdweave.core.votes import Votes
from crowdweave.numerics.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from crowdweave.core.labels import Task, Total


class Decisions(NamedTuple):
    """Each item's answer."""

    label: pl.Series
    confidence: Floats
    """The chance that the label is right, or NaN for a kind that has an `interval` instead."""
    is_tie: Bools | bool = False
    is_overturned: Bools | bool = False
    interval: tuple[Floats, Floats] | None = None


class SkillWords(NamedTuple):
    """How a worker's skill is stated."""

    title: str = "Labels right"
    sentence: str = "About {} right"
    is_correlation: bool = False
    basis: str = "shared with other workers"
    """Follows "on 30 items"."""
    figures: tuple[tuple[str, str, str], ...] = ()
    """For each of the kind's own columns on workers that the report shows: its name, title and format."""


@dataclass(frozen=True)
class Kind(ABC):
    """A kind of label. Its `answers` are whatever `join` makes of a model's, with a row for each item."""

    name: ClassVar[str]
    """As `kind=` takes it, and as a history stores it."""
    noun: ClassVar[str]
    """As in "the task holds ordered classes"."""
    asks: ClassVar[type[Question]]
    takes_lists: ClassVar[bool] = False
    """Whether one label may be several values."""
    is_verbatim: ClassVar[bool] = False
    """Whether a label stays as typed, even if it looks like a number or a failed answer."""
    has_confidence: ClassVar[bool] = True
    """If not, no answer is exactly right, and one is wrong only beyond a tolerance."""
    skill: ClassVar[SkillWords] = SkillWords()
    refers_to: ClassVar[tuple[str, ...]] = ()
    """The inputs without which a label cannot be read. Tables of items show them."""

    def spell(self, counts: Mapping[str, int], spelling: Spelling) -> tuple[Mapping[str, str], list[str]]:
        """Choose the text that stands for each distinct label, and give notes for the receipt."""
        merged = spelling.merged(counts)
        return merged, merge_notes("labels", merged)

    def resolve(self, task: "Task", known: pl.Series, items: Ints) -> pl.Series:
        """Before `parse`, rewrite the known answers whose meaning depends on their items."""
        return known

    def parse(self, task: "Task", known: pl.Series, spelling: Spelling) -> pl.Series:
        """Check gold or settled answers, and bring them into the form of the task's labels."""
        return spelling.like(known, task.values, "the gold")

    def declare(
        self, task: "Task", classes: pl.Series | None, spelling: Spelling
    ) -> tuple["Task", list[str]]:
        """Check the labels, and settle the classes from them or from the user's. Also gives notes."""
        return task, []

    def classes(self, task: "Task") -> pl.Series:
        """List what has a probability."""
        return task.values.clear()

    def probabilities(self, answers: Any) -> Floats | None:
        """Give the answers as items by `classes`, if the kind has any."""
        return None

    def spelled_out(self, inputs: pl.DataFrame, labels: pl.Series) -> pl.DataFrame:
        """Make the further columns of a dataset, which follow from each item's inputs and its answer."""
        return pl.DataFrame()

    def written(self, task: "Task") -> pl.DataFrame:
        """Give the columns, by label, without which `convert`'s table would not read back the same."""
        return pl.DataFrame()

    @abstractmethod
    def questions(self, task: "Task") -> Sequence[Question]:
        """Put the task to a model: as one question, or as several that each have a `tag`."""

    def join(self, task: "Task", fits: Sequence[TaskFit[Any]]) -> TaskFit[Any]:
        """Make the task's fit from those of its questions."""
        return fits[0]

    @abstractmethod
    def decide(self, task: "Task", answers: Any) -> Decisions:
        """Choose each item's label. What it says of an item with no answer is ignored."""

    @abstractmethod
    def fix(self, task: "Task", answers: Any) -> Any:
        """Copy the answers, with the task's gold written over its items."""

    def score(self, task: "Task", answers: Any, items: Ints) -> Mapping[str, Floats]:
        """Score these gold items' answers, by any of "accuracy", "log_loss" and "squared_error"."""
        is_right = as_text(self.decide(task, answers).label).eq_missing(as_text(task.gold))
        return {"accuracy": is_right.cast(pl.Float64).to_numpy()[items]}

    def doubt(self, decisions: Decisions, tolerance: float) -> Floats:
        """Give each answer's chance of being wrong, or NaN."""
        return 1 - decisions.confidence

    def differ(self, answers: pl.Series, decided: pl.Series, tolerance: float) -> pl.Series:
        """Mark the answers that a reviewer's decisions show to be wrong. Both are text, and never null."""
        return answers != decided


class Classed(Kind):
    """Its answers are probabilities, items by `classes`, and each question is `Votes` on the task's items."""

    asks = Votes

    def probabilities(self, answers: Floats) -> Floats:
        return answers

    @abstractmethod
    def by_question(self, task: "Task", answers: Floats) -> list[tuple[Votes, Floats]]:
        """Give each question with its own probabilities."""

    @abstractmethod
    def says(self, task: "Task", place: int) -> Bools:
        """Mark the labels that name this one of the `classes`."""

    @abstractmethod
    def lifted(self, answers: Floats, lift: Floats) -> Floats:
        """Add the evidence in `FromFeatures.part` to answers that lack it."""


class SingleChoice(Classed):
    """Each label is one class, so `Task.values` are the classes and `Task.votes` is the only question."""


class Scaled(Kind):
    """Its labels lie on a scale, so one can be higher than another."""

    unit: ClassVar[str] = ""
    """Follows a distance on the scale, with its space."""

    @abstractmethod
    def positions(self, task: "Task") -> tuple[Floats, Floats]:
        """Place each of `Task.values` on the scale, and each item's gold, which may be NaN."""

    @abstractmethod
    def usual_range(self, task: "Task") -> tuple[float, float]:
        """Give a position, and the distance from it beyond which a label is far."""


class MadeUpCrowd(NamedTuple):
    """Who labels what in one simulated task."""

    rng: np.random.Generator
    n_classes: int
    ease: Floats
    """By item: a factor on ability, around 1."""
    item: Ints
    """By label, as are the next two."""
    worker: Ints
    ability: Floats
    """The log odds of a right choice between two. It is 0 for a spammer, and around 1.4 for the others."""
    n_candidates: int = 10


class Structured(Kind):
    """Its labels have parts, so they are read in their own way. The kind is never guessed from `values`."""

    pools_workers: ClassVar[bool] = True
    """Whether its own model carries ability among its tasks. If not, `Task.reputation` does."""

    def survey(self, task: "Task", total: "Total") -> Any:
        """Find what `questions` and `join` must know of the whole task. They read it in `Task.survey`."""
        return None

    def terms(self, task: "Task") -> Mapping[str, int]:
        """Count the words that all the blocks of a cluster must spell alike, such as the marks' classes.

        The labels themselves may be as many as the rows, so each block keeps its own.
        """
        return {}

    def agreed(self, task: "Task", terms: Mapping[str, int], spelling: Spelling) -> tuple["Task", list[str]]:
        """Put a block, or the skeleton, in the `terms` of all the blocks. Also gives notes."""
        return task, []

    @abstractmethod
    def simulate(self, crowd: MadeUpCrowd) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Make up labels and gold in the user's long form, less the task.

        `item` and `worker` hold the crowd's numbers, which the caller turns into ids.
        """


class Marked(Structured):
    """A label is a set of marks, written as `core/marks.py` says."""

    coordinates: ClassVar[Coordinates]

    @abstractmethod
    def marks(self, task: "Task", answers: Any) -> pl.DataFrame:
        """List the answers' marks: `row` (the item's place), the coordinates, label and confidence."""


class Remembered(Kind):
    """A history can keep its workers' records."""

    @abstractmethod
    def pack(self, task: "Task", fit: TaskFit[Any], weighted: Total) -> list[bytes]:
        """Sum up each worker's labels. The bytes are a stored format.

        The blocks hold their answers, as an assessment left them, and each label's weight.
        """

    @abstractmethod
    def unpack(self, name: str, classes: pl.Series, blobs: pl.Series, worker: Ints, weight: float) -> Records:
        """Make records of a stored task from what `pack` gave for these workers, scaled by `weight`."""

    def standardised(self, task: "Task") -> "Task":
        """Give the task as it is stored: with ids and labels that do not depend on the rest of the batch."""
        return task

    def showings(self, task: "Task") -> Ints | None:
        """By label, 0 or 1: how its item was shown, if only that tells a worker's labels on it apart."""
        return None

    def stored(self, task: "Task") -> pl.Series:
        """Write each label as text, with all that fitting it again would need. This is a stored format."""
        return as_text(task.values).gather(task.label)

    def restored(self, rows: pl.DataFrame) -> tuple[pl.Series, pl.DataFrame, pl.DataFrame]:
        """Undo `stored` for `item, worker, label`. Gives labels, inputs and particulars, row for row."""
        return rows["label"], pl.DataFrame(), pl.DataFrame()


Capability = TypeVar("Capability", bound=Kind)


def needs(task: "Task", capability: Callable[..., Capability], verb: str) -> Capability:
    """Give the task's kind as that capability, or refuse the verb."""
    if not isinstance(task.kind, cast(type, capability)):
        raise unsupported(task, verb)
    return cast(Capability, task.kind)


def unsupported(task: "Task", verb: str) -> CrowdweaveError:
    return CrowdweaveError(
        f"{verb} does not take {task.kind.noun}, which task {task.name!r} holds. If its labels are of "
        "another kind, say so with kind= (--kind). Otherwise leave that task out."
    )
