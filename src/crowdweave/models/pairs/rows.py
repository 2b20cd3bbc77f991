"""A shard's labels, sorted by worker so that a worker's sums are over one stretch of memory."""

from dataclasses import dataclass

import numpy as np

from crowdweave.core.caching import cached
from crowdweave.models.pairs.question import LEFT, RIGHT, Comparisons
from crowdweave.numerics.arrays import Floats, Ints, offsets_of, sum_by

LEAN = np.zeros(4)
"""By outcome: half a point to the side that won."""
LEAN[[LEFT, RIGHT]] = 0.5, -0.5


@dataclass(frozen=True, eq=False)
class Rows:
    per_worker: Ints
    item: Ints
    lean: Floats
    shown: Floats
    weight: Floats | None = None
    """How much of an independent label each one is. None means all 1."""
    has_prompts: bool = True
    """Without them, a worker's labels on one pair may be of different prompts, so each stands alone."""

    @classmethod
    def of(cls, task: Comparisons) -> "Rows":
        # numpy sorts short integers by radix.
        order = np.argsort(task.worker.astype(np.min_scalar_type(task.n_workers)), kind="stable")
        weight = None if task.weight is None else task.weight[order]
        lean, shown = LEAN[task.outcome[order]], task.shown[order].astype(float)
        return cls(task.per_worker, task.item[order], lean, shown, weight)

    def each(self, by_worker: Floats) -> Floats:
        """Give each label its worker's value."""
        return np.repeat(by_worker, self.per_worker)

    def weighted(self, values: Floats) -> Floats:
        return values if self.weight is None else values * self.weight

    def by_worker(self, values: Floats) -> Floats:
        """Add up by worker, with the labels' weights."""
        totals, (present, starts) = np.zeros(len(self.per_worker)), self._stretches
        totals[present] = np.add.reduceat(self.weighted(values), starts)
        return totals

    def over_repeats(self, values: Floats) -> Floats:
        """Give each label the sum over all of its worker's labels on its item."""
        return values if self._visit is None else sum_by(self._visit, values, 0).take(self._visit)

    @cached
    def _stretches(self) -> tuple[Ints, Ints]:
        """The workers who have labels here, and where those start."""
        present = np.flatnonzero(self.per_worker)
        return present, offsets_of(self.per_worker)[present]

    @cached
    def _visit(self) -> Ints | None:
        is_new = np.diff(self.item, prepend=-1) != 0
        is_new[self._stretches[1]] = True
        return None if is_new.all() or not self.has_prompts else np.cumsum(is_new) - 1
