"""What is remembered of a task that is not being fitted: its workers' labels against its answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from crowdweave.core.questions import Question
from crowdweave.numerics.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class VotesRecord:
    """A past task with classes. Its counts are already scaled down for their age.

    Workers are numbered as in the labels being fitted. Those who have not returned are numbered after them.
    """

    name: str
    names: tuple[str, ...]
    """The classes as text."""
    worker: Ints
    """For each (worker, label) pair that occurred."""
    label: Ints
    counts: Floats
    """Pairs by classes: the expected number of such labels on items of each class."""


@dataclass(frozen=True, eq=False)
class RatingsRecord:
    """A past task with numbers. Both tables add over batches, and are already scaled down for their age."""

    name: str
    worker: Ints
    precision: Floats
    """Traits by workers: how much the ratings tell of each worker's bias, scale, noise and distance."""
    pull: Floats
    """What they tell, times `precision`."""


@dataclass(frozen=True, eq=False)
class SkillRecord:
    """A task of any kind, of which only the workers' scores are told."""

    name: str
    asks: type[Question]
    worker: Ints
    accuracy: Floats
    seen: Floats
    """The number of gold items that would tell as much."""
    weight: float = 1
    """Less for an older one."""


@dataclass(frozen=True, eq=False)
class EvidenceRecord:
    """A past task whose labels have parts, as its own model summed it up."""

    asks: type
    """The type of question whose model can read it."""
    worker: Ints
    evidence: Floats
    """A row for each of `worker`. Rows add over tasks and batches, and are already scaled down for age."""


Record = VotesRecord | RatingsRecord | EvidenceRecord
Records = Sequence[Record]
