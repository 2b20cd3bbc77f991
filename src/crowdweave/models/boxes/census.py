"""What is known of a whole task's workers before any boxes are matched."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import Tally
from crowdweave.core.questions import Reputation
from crowdweave.engine.shards import Shards
from crowdweave.models.boxes.geometry import tally_of
from crowdweave.models.boxes.question import Boxes
from crowdweave.models.boxes.scene import Scene
from crowdweave.numerics.arrays import Floats, Ints, sum_by


class Census(NamedTuple):
    """The arrays are by worker, with the truth last. An item is compared if it has two labels or more."""

    reputation: Reputation
    n_labels: Ints
    n_boxes: Ints
    n_compared: Floats
    """Labels on compared items."""
    n_compared_boxes: Floats
    n_compared_items: int
    n_on_gold: Ints
    on_gold: Floats
    """The sums of the tallies of those labels, a row for each of `Tally`'s fields."""

    @classmethod
    def of(cls, task: Boxes, scenes: Shards[Scene]) -> "Census":
        reputation = task.reputation or np.ones((2, task.n_workers))
        return cls(Reputation(*(np.append(column, 1) for column in reputation)), *scenes.total(_counted))

    @property
    def n_workers(self) -> int:
        return len(self.n_labels)

    def usual_count(self) -> float:
        """Give the boxes in a label of the median worker who draws any. Busy workers count for more."""
        if not (draws := self.n_boxes > 0).any():
            return 1 / (int(self.n_labels.sum()) + 1)
        return median_of(self.n_boxes[draws] / self.n_labels[draws], self.n_labels[draws])


def median_of(values: Floats, counts: Ints) -> float:
    """Give the median of a list that has each value so many times."""
    order = np.argsort(values)
    ends = np.cumsum(counts[order])
    return float(values[order[np.searchsorted(ends, [(ends[-1] - 1) // 2, ends[-1] // 2], "right")]].mean())


def _counted(scene: Scene) -> tuple[Ints, Ints, Floats, Floats, int, Ints, Floats]:
    task, n = scene.task, scene.n_workers
    rows = np.flatnonzero(task.has_gold[task.item])
    tally = Tally(*np.zeros((4, 0)))
    if len(rows):
        tally = tally_of(task.drawn.of_rows(rows), task.gold.of_rows(task.item[rows]), len(rows))
    return (
        np.bincount(scene.worker, minlength=n),
        np.bincount(scene.box_worker, minlength=n),
        sum_by(scene.worker, scene.is_compared[scene.item], n),
        scene.by_worker(scene.is_compared[scene.box_item]),
        scene.is_compared.sum(),
        np.bincount(task.worker[rows], minlength=n),
        np.array([sum_by(task.worker[rows], column, n) for column in tally]),
    )
