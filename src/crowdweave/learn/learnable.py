"""What `train` and `features=` ask of a kind. It loads none of the training code."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

from crowdweave.core.fit import FromFeatures, TaskFit
from crowdweave.core.kind import Kind
from crowdweave.core.labels import Task
from crowdweave.numerics.arrays import Floats

if TYPE_CHECKING:
    from crowdweave.learn.evidence import FeatureRows


class Learnable(Kind):
    """Its answers can be predicted from the items' features."""

    @abstractmethod
    def targets(self, task: Task, answers: Any) -> list[Floats]:
        """Give what to learn for each of the task's questions, with a row an item."""

    @abstractmethod
    def with_features(
        self, task: Task, fit: TaskFit[Any], rows: "FeatureRows"
    ) -> tuple[TaskFit[Any], FromFeatures]:
        """Weigh the features as evidence. The task may end with new items, which the fit lacks.

        Its labels may lie on a cluster, and must not be read.
        """

    @abstractmethod
    def weight_of_features(
        self, fit: TaskFit[Any], part: Floats, item: int
    ) -> tuple[int | None, float, float]:
        """Give the label that an item's features back if any, their weight, and the factor on the labels'."""
