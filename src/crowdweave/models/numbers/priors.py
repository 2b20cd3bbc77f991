"""All tasks at once. Each trait has its own copy of TLC's hierarchy, which says how far tasks share it."""

from collections.abc import Sequence

import numpy as np

from crowdweave.core.record import RatingsRecord
from crowdweave.core.votes import Layout
from crowdweave.models.numbers.steps import N_TRAITS
from crowdweave.models.shared import hierarchy as ladder
from crowdweave.models.shared.hierarchy import Gaussians
from crowdweave.models.shared.kin import named_kin
from crowdweave.numerics.arrays import ratio


class RaterPriors:
    """The tasks being fitted come first, and then the records."""

    def __init__(self, tasks: Sequence[Layout], records: Sequence[RatingsRecord]) -> None:
        members = [task.members for task in tasks]
        self.names = [*(task.name for task in tasks), *(record.name for record in records)]
        crowds = [*members, *(record.worker for record in records)]
        self.cells = ladder.cells_of(crowds, np.zeros(len(crowds)))[0]
        self.ends = np.cumsum([len(own) for own in members])
        self.remembered = [Gaussians(ratio(r.pull, r.precision, empty=0), r.precision) for r in records]
        self.hierarchies = [ladder.first_hierarchy(self.cells)] * N_TRAITS

    def named_kin(self) -> list[str]:
        """List each task's most related, by their correlations averaged over the traits."""
        directions = np.hstack([own.directions for own in self.hierarchies]) / N_TRAITS**0.5
        return named_kin(self.cells, directions, self.names)

    def priors(self, readings: Sequence[Gaussians]) -> list[Gaussians]:
        """Learn from each task's readings, and give what the workers' other tasks predict for it."""
        mean, precision = map(np.hstack, zip(*readings, *self.remembered, strict=True))
        predicted = []
        for trait, own in enumerate(map(Gaussians, mean, precision)):
            self.hierarchies[trait] = ladder.refit(self.cells, own, self.hierarchies[trait])
            predicted.append(ladder.predict(self.cells, own, self.hierarchies[trait]))
        by_task = (np.split(np.array(part), self.ends, axis=1)[:-1] for part in zip(*predicted, strict=True))
        return list(map(Gaussians, *by_task))
