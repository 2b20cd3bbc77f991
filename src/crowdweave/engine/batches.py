"""Small tasks side by side, so that one pass over arrays serves them all.

A batch looks to a model like one task whose workers are cells: one worker in one task. No item has labels
from two tasks, so whatever is by item, worker or pair is computed as for each task alone. What belongs to a
task as a whole goes through `item_tasks` and `worker_tasks`. A large task is a batch of its own.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import accumulate, chain, pairwise, starmap
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from crowdweave.core.votes import Pairs, Votes
from crowdweave.engine.run import Run
from crowdweave.engine.shards import Shards, joined, split
from crowdweave.numerics.arrays import Floats, Ints, offsets_of
from crowdweave.numerics.groups import SeveralGroups, in_runs

Found = TypeVar("Found")

# Labels times classes. A batch's tables should stay in the processor's cache.
BATCH_CELLS = 1 << 16


class _Outline(Votes):
    """A batch's workers and pairs, which count its labels without holding them."""

    @property
    def n_labels(self) -> int:
        return int(self.per_worker.sum())


class Seating(NamedTuple):
    """How a batch numbers its tasks' workers and pairs."""

    blank: Votes
    """The batch with no items."""
    places: dict[int, int]
    """By task code."""
    first_worker: Ints
    first_pair: Ints


@dataclass(frozen=True, eq=False)
class Batch:
    indices: Sequence[int]
    """Where its tasks stood among all."""
    tasks: Sequence[Votes]
    apart: Sequence[Shards[Votes]]
    """Each task's own shards."""

    @cached_property
    def seating(self) -> Seating | None:
        """A lone task keeps its own numbers."""
        if len(self.tasks) == 1:
            return None
        tasks, pairs = self.tasks, [votes.pairs for votes in self.tasks]
        n_workers, n_pairs = np.array([[votes.n_workers, len(votes.pairs.worker)] for votes in tasks]).T
        first_worker, first = offsets_of(n_workers), tasks[0].between(0, 0)
        owner = np.concatenate([own.worker for own in pairs]) + np.repeat(first_worker[:-1], n_pairs)
        blank = replace(
            first,
            members=np.concatenate([votes.members for votes in tasks]),
            shared_pairs=Pairs(owner, np.concatenate([own.label for own in pairs]), first.pairs.code),
            n_task_labels=0,
            item_tasks=in_runs(0 * n_workers),
            worker_tasks=in_runs(n_workers),
        )
        places = {votes.task: place for place, votes in enumerate(tasks)}
        return Seating(blank, places, first_worker, offsets_of(n_pairs))

    @cached_property
    def votes(self) -> Votes:
        """What an update needs to know. The items are to be reached through `shards`."""
        if self.seating is None:
            return self.tasks[0]
        blank = self.seating.blank
        outline = _Outline(**{field.name: getattr(blank, field.name) for field in fields(blank)})
        vars(outline)["per_worker"] = np.concatenate([votes.per_worker for votes in self.tasks])
        return outline

    @cached_property
    def shards(self) -> Shards[Votes]:
        return joined(self.apart).merged(seated, self.seating) if self.seating else self.apart[0]

    def by_task(self, values: Sequence[Any]) -> NDArray[Any]:
        """Stack a figure from each task."""
        return np.asarray(values if self.seating else values[0])

    def of_task(self, by_task: Any, place: int) -> Any:
        """Take one task's figure from such a stack."""
        return by_task[place] if self.seating else by_task

    def only(self, places: Sequence[int]) -> "Batch":
        """Make a batch of some of its tasks."""
        whole: tuple[Sequence[Any], ...] = self.indices, self.tasks, self.apart
        return Batch(*([own[place] for place in places] for own in whole))

    @cached_property
    def crowds(self) -> list[slice]:
        """Each task's workers."""
        return _slices([votes.n_workers for votes in self.tasks])

    @cached_property
    def pairs(self) -> list[slice]:
        """Each task's (worker, label) pairs."""
        return _slices([len(votes.pairs.worker) for votes in self.tasks])

    def each_crowd(self, by_worker: NDArray[Any]) -> list[NDArray[Any]]:
        """Give each task the rows of its own workers."""
        return [by_worker[crowd] for crowd in self.crowds]

    def gather(self, shards: Shards[Votes], function: Callable[..., Floats], *arguments: Any) -> list[Floats]:
        """Give each task its rows of what `Shards.gather` would. `shards` are made of the batch's."""
        if self.seating is None:
            return [shards.gather(function, *arguments)]
        rows = shards.map(_rows_by_task, function, *arguments)
        return [rows.where(own).gather(list.__getitem__, place) for place, own in enumerate(self.apart)]


def batches_of(tasks: Sequence[Votes], run: Run, sorts: Sequence[Hashable] = ()) -> list[Batch]:
    """Put together tasks with as many classes, and the same of `sorts`. It depends on the data alone."""
    alike: dict[Hashable, list[int]] = {}
    for index, votes in enumerate(tasks):
        is_large = 2 * votes.n_labels * votes.n_classes > BATCH_CELLS
        key = index if is_large else (votes.n_classes, votes.ordered, sorts and sorts[index])
        alike.setdefault(key, []).append(index)
    batches = []
    for indices in alike.values():
        ends = np.cumsum([tasks[index].n_labels * tasks[index].n_classes for index in indices])
        number = (ends - 1) * np.ceil(ends[-1] / max(BATCH_CELLS, 1)) // ends[-1]
        for own in np.split(np.array(indices), np.flatnonzero(np.diff(number)) + 1):
            chosen = [tasks[index] for index in own]
            batches.append(Batch(own.tolist(), chosen, [split(votes, run) for votes in chosen]))
    return batches


def in_task_order(batches: Sequence[Batch], found: Iterable[Iterable[Found]]) -> list[Found]:
    """Put what each batch gave for each of its tasks back in the tasks' order."""
    each = (zip(batch.indices, own, strict=True) for batch, own in zip(batches, found, strict=True))
    by_index = dict(chain.from_iterable(each))
    return [by_index[index] for index in range(len(by_index))]


def seated(parts: Sequence[Votes], seating: Seating | None) -> Votes:
    """Lay items of a batch's tasks side by side, in the batch's numbers."""
    if seating is None:
        return parts[0]
    blank, place = seating.blank, np.array([seating.places[part.task] for part in parts])
    n_items, n_labels = np.array([[part.n_items, part.n_labels] for part in parts]).T
    worker = np.concatenate([part.worker for part in parts]) + seating.first_worker[place].repeat(n_labels)
    code = np.concatenate([part.pairs.code for part in parts]) + seating.first_pair[place].repeat(n_labels)
    return replace(
        blank,
        offsets=offsets_of(np.concatenate([part.per_item for part in parts])),
        worker=worker,
        label=np.concatenate([part.label for part in parts]),
        gold=np.concatenate([part.gold for part in parts]),
        shared_pairs=replace(blank.pairs, code=code),
        item_tasks=SeveralGroups(place.repeat(n_items), blank.item_tasks.shape),
    )


def _slices(sizes: list[int]) -> list[slice]:
    return list(starmap(slice, pairwise(accumulate(sizes, initial=0))))


def _rows_by_task(votes: Votes, function: Callable[..., Floats], *arguments: Any) -> list[Floats]:
    ends = np.searchsorted(votes.item_tasks.codes(votes.n_items), np.arange(1, *votes.item_tasks.shape))
    return np.split(function(votes, *arguments), ends)
