"""What a model hands back: arrays, numbered like its input."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from crowdweave.core.record import RatingsRecord
from crowdweave.core.votes import Layout, Votes
from crowdweave.numerics.arrays import Bools, Floats, Ints
from crowdweave.numerics.intervals import Z

Columns = Mapping[str, NDArray[Any]]
"""A table. The columns `task`, `item`, `worker` and their `other_` forms hold codes."""


@dataclass(frozen=True)
class Ending:
    """How a fit ended."""

    state: Literal["exact", "converged", "out of iterations", "mixed", "not mixed"] = "exact"
    iterations: int = 0
    objective: tuple[float, ...] = ()
    """What EM raises, at each iteration."""
    warning: str = ""


class Estimates(NamedTuple):
    """Numeric answers with their intervals."""

    value: Floats
    low: Floats
    high: Floats

    def with_gold_fixed(self, gold: Floats) -> "Estimates":
        return Estimates(*(np.where(np.isnan(gold), column, gold) for column in self))

    def widened(self, variance: float) -> "Estimates":
        """With this much more variance in each interval, or less if it is negative."""
        reach = np.sqrt((((self.high - self.low) / 2) ** 2 + Z**2 * variance).clip(0))
        return Estimates(self.value, self.value - reach, self.value + reach)


class HeldOut(NamedTuple):
    """What a model says of the labelled gold items when their own gold is hidden from it."""

    items: Ints
    probabilities: Floats
    """For a kind that has none, two columns: each answer's confidence, and whether it is right."""


class FromFeatures(NamedTuple):
    """What a task's features said, by item."""

    predicted: Bools
    """The items that have an answer from their features, whether or not they have labels."""
    doubted: Bools
    """The items labelled once whose features speak against that label."""
    part: Floats
    """The factor by which features raised each probability, or each tag's odds. For numbers, their share."""


class Distrust(NamedTuple):
    """Why none of a task's answers may be accepted unseen."""

    reason: str
    """A sentence that lacks its subject, the task."""
    advice: str
    evidence: str = ""
    """A clause with the figures."""


class Tally(NamedTuple):
    """How the parts of each label, its marks or its words, stand against the truth."""

    right: Floats
    near: Floats
    """In the place of a true part, yet not it: another word, or a mark with other edges or class."""
    extra: Floats
    missed: Floats

    @property
    def is_perfect(self) -> Bools:
        return np.asarray(self.near + self.extra + self.missed == 0)

    @property
    def log_odds(self) -> Floats:
        """Of the F1, with one part more that is right and one that is wrong."""
        return np.log((2 * self.right + 1) / (2 * self.near + self.extra + self.missed + 1))

    @staticmethod
    def concatenated(parts: Sequence["Tally"]) -> "Tally":
        return Tally(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Weigher:
    """Tells how much each of an item's labels counted, as the mean over a task's questions."""

    questions: Sequence[Any]
    functions: Sequence[Callable[[Any], Floats]]
    """Each takes its question's part that has the one item."""

    def __call__(self, item: int) -> Floats:
        pairs = zip(self.functions, self.questions, strict=True)
        return np.asarray(np.mean([weigh(own.between(item, item + 1)) for weigh, own in pairs], axis=0))

    def on(self, questions: Sequence[Any]) -> "Weigher":
        """Move it from a whole task to one block's part of the same questions."""
        pairs = zip(questions, self.questions, strict=True)
        return replace(
            self, questions=[own.within(whole) if isinstance(own, Votes) else own for own, whole in pairs]
        )

    @staticmethod
    def of_all(each: Sequence[Any]) -> "Weigher":
        return Weigher([q for own in each for q in own.questions], [f for own in each for f in own.functions])


Answers = TypeVar("Answers")


@dataclass(frozen=True, eq=False)
class TaskFit(Generic[Answers]):
    answers: Answers
    """Probabilities (items by classes, or by tags), estimates, or what the task's kind defines."""
    ability: Floats | None = None
    """For each of the task's workers, on the model's own scale."""
    ending: Ending = Ending()
    facts: Mapping[str, float | str] = field(default_factory=dict)
    """Further columns for the table of tasks."""
    weigh: Callable[[int], Floats] | None = None
    """How much each of an item's labels counted."""
    held_out: HeldOut | None = None
    record: RatingsRecord | None = None
    """What a history keeps of a task with numbers."""
    caution: str = ""
    """What the model wants a user to know of its answers, in a sentence that lacks its subject, the task."""
    distrust: Distrust | None = None
    """Set after the fit, and alike for every model."""
    shared: Any = None
    """What a specialist found that is not by item, and that its kind's `join` needs in every block."""
    overall: Any = None
    """The same, for what is too large to send. Only the job's own task gets it, and no block."""


@dataclass(frozen=True, eq=False)
class Fit(Generic[Answers]):
    tasks: tuple[TaskFit[Answers], ...]
    details: Mapping[str, Callable[[], Columns]] = field(default_factory=dict)
    """The model's own tables, built when asked for."""


def stacked(tasks: Sequence[Layout], unit: Literal["item", "worker"], parts: Sequence[Columns]) -> Columns:
    """One table from each task's columns, which have a row for each of its items or workers."""
    codes = [np.arange(task.n_items) if unit == "item" else task.members for task in tasks]
    return {
        "task": np.repeat([task.task for task in tasks], [len(own) for own in codes]),
        unit: np.concatenate(codes),
        **{name: np.concatenate([part[name] for part in parts]) for name in parts[0]},
    }
