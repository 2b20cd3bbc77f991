"""How a kind has its workers measured, in passes over the blocks, and the one assessment of each fit."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import polars as pl

from crowdweave.core.fit import TaskFit
from crowdweave.core.kind import Kind
from crowdweave.core.labels import Task, Total, at_hand
from crowdweave.numerics.arrays import Floats, Ints
from crowdweave.quality.chance import at_chance
from crowdweave.quality.checks import LabelChecks
from crowdweave.quality.gold import without_peers_gold
from crowdweave.quality.graded import ungraded
from crowdweave.quality.measures import Assessment, Finding
from crowdweave.quality.scoring import unmeasured
from crowdweave.quality.shift import Shift, shifts_of

__all__ = ["Assessable", "Assessment", "Finding", "Suspicion", "assess", "shifts_in"]


class Suspicion(NamedTuple):
    """By label: how sure it is to be a mistake."""

    confidence: Floats
    distance: Floats
    """From the answer. It ranks mistakes that are equally sure."""
    shown: Callable[[Ints], tuple[pl.Series, pl.Series]]
    """Gives these labels, and the answers that they are held against."""
    tolerance: float | None = None
    """For a kind whose labels may be this far from the truth and still be right."""


class Assessable(Kind):
    """Its workers can be measured, and so get verdicts."""

    @abstractmethod
    def assess(self, task: Task, graded: Total) -> Assessment:
        """Measure the workers of a task that has labels. Its blocks hold `Graded` answers."""

    def suspicious(self, graded: Total) -> Total:
        """Add to the blocks' answers whatever else `suspect` must know of the whole task."""
        return graded

    @abstractmethod
    def suspect(self, task: Task, answers: Any, checks: LabelChecks) -> Suspicion:
        """Hold each label against its item's known answer, or else against the other workers'.

        It runs in each block, on the answers and checks that `assess` left there.
        """


# The table of workers, the further tables and the plan all ask for the same assessment.
_made: WeakKeyDictionary[TaskFit[Any], tuple[Task, Assessment]] = WeakKeyDictionary()


def assess(task: Task, fit: TaskFit[Any], total: Total | None = None) -> Assessment:
    """Measure a task's workers, once for each fit. On a cluster, the first call must bring the `total`."""
    if fit not in _made or _made[fit][0] is not task:
        _made[fit] = task, _assess(task, total or at_hand(task, fit.answers))
    return _made[fit][1]


def shifts_in(tasks: Sequence[Task], fits: Sequence[TaskFit[Any]]) -> list[Shift]:
    """The shift of each of a job's tasks."""
    return shifts_of([assess(task, fit).clues for task, fit in zip(tasks, fits, strict=True)])


def _assess(task: Task, total: Total) -> Assessment:
    total = without_peers_gold(task, total)
    graded = total.then(ungraded, not at_chance(task, total, surely=False))
    if isinstance(task.kind, Assessable) and (task.layout.n_labels or total(_n_labels)):
        return task.kind.assess(task, graded)
    return unmeasured(task, graded)


def _n_labels(task: Task, _: Any) -> int:
    return task.layout.n_labels
