"""The classes that workers gave, as evidence of the candidates' classes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crowdweave.core.questions import Reputation
from crowdweave.models.spans.candidates import Candidates
from crowdweave.models.spans.overlaps import likeness
from crowdweave.numerics.arrays import Floats, Ints, compact, sum_by
from crowdweave.numerics.keyed import SumsByKey

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_USUALLY_KNOWN = 0.8
_CROWD_PRIOR, _WORKER_PRIOR, _STRAY_PRIOR = 20, 12, 50
"""In marks: how firmly the crowd is drawn toward the usual one, and a worker toward the crowd."""


class Named(NamedTuple):
    """The namings in one shard. Each is a cell of a worker's confusion matrix."""

    cell: Ints
    """By naming: its key, or once it is `placed` its place among all the shards' namings."""
    of_mark: Ints
    """By mark: its naming, were its own candidate true."""
    weights: "csr_array"
    """Candidates by namings. A mark speaks of a candidate's class as far as the two cover the same text."""

    @classmethod
    def of(cls, candidates: Candidates) -> "Named":
        from scipy.sparse import csr_array

        (near, mark), place, task = candidates.meetings, candidates.place, candidates.task
        label, n_classes = candidates.spans.label, task.n_classes
        use = (candidates.marker * n_classes + label[place]) * n_classes
        keys, cell = compact(use[mark] + label[near], task.n_workers * n_classes**2)
        of_mark, is_own = np.empty(len(place), int), near == place[mark]
        of_mark[mark[is_own]] = cell[is_own]
        alike = likeness(candidates.spans, near, place[mark])
        return cls(keys, of_mark, csr_array((alike, (near, cell)), shape=(len(candidates), len(keys))))

    def marks(self) -> SumsByKey:
        return SumsByKey.of(self.cell, np.bincount(self.of_mark, minlength=len(self.cell)))

    def placed(self, keys: Ints) -> "Named":
        return self._replace(cell=np.searchsorted(keys, self.cell))

    def counts(self, chance: Floats, stray: Floats) -> SumsByKey:
        """Count the namings of true spans and of false alarms. `chance` is by candidate, `stray` by mark."""
        both = self.weights.T @ chance, sum_by(self.of_mark, stray, len(self.cell))
        return SumsByKey.of(self.cell, np.column_stack(both))


@dataclass(frozen=True, eq=False)
class Namings:
    """The cells of the workers' confusion matrices that may have occurred. The rest are never stored."""

    reputation: Reputation
    worker: Ints
    true: Ints
    given: Ints
    row: Ints
    """A code for the worker and the true class."""
    in_crowd: Ints
    """A code for the true class and the given one."""
    use: Ints
    """A code for the worker and the given class."""
    share: Floats
    """Of all marks."""
    n_classes: int
    """That are in use."""

    @classmethod
    def of(cls, keys: Ints, n_marks: Floats, n_classes: int, reputation: Reputation) -> "Namings":
        """Spell out the sum of the shards' `Named.marks`."""

        def paired(first: Ints, second: Ints) -> Ints:
            return compact(first * n_classes + second, (int(first.max()) + 1) * n_classes)[1]

        use, true = np.divmod(keys, n_classes)
        worker, given = np.divmod(use, n_classes)
        codes = paired(worker, true), paired(given, true), paired(worker, given)
        return cls(reputation, worker, true, given, *codes, n_marks / n_marks.sum(), len(np.unique(true)))

    def evidence(self, counts: SumsByKey) -> Floats:
        """Give each naming's log chance, over that of its class on a false alarm of that worker's."""
        true, stray = counts.table(len(self.true)).T
        return np.log(self._when_true(true) / self._when_stray(stray))

    def _when_true(self, counts: Floats) -> Floats:
        true, is_right = self.true, self.true == self.given

        def within(group: Ints) -> Floats:
            return sum_by(group, counts, len(group))[group]

        usual = (1 - _USUALLY_KNOWN) / self.n_classes + _USUALLY_KNOWN * is_right
        crowd = (within(self.in_crowd) + _CROWD_PRIOR * usual) / (within(true) + _CROWD_PRIOR)
        right = np.full(true.max() + 1, _USUALLY_KNOWN)
        right[true[is_right]] = crowd[is_right]
        errors, firmness = (own[self.worker] for own in self.reputation)
        expected = crowd * np.where(is_right, 1, errors) / (right[true] + (1 - right[true]) * errors)
        firmness = _WORKER_PRIOR * firmness
        return np.asarray((counts + firmness * expected) / (within(self.row) + firmness))

    def _when_stray(self, stray: Floats) -> Floats:
        crowd = np.bincount(self.given, stray + _CROWD_PRIOR * self.share)
        own = np.bincount(self.use, stray)[self.use] + _STRAY_PRIOR * crowd[self.given] / crowd.sum()
        return np.asarray(own / (np.bincount(self.worker, stray)[self.worker] + _STRAY_PRIOR))
