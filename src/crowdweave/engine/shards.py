"""Shards of items, and the few things that a model may do with them."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np

from crowdweave.core.fit import Estimates
from crowdweave.core.questions import Structure
from crowdweave.core.votes import Ratings, Votes
from crowdweave.engine.run import Run
from crowdweave.engine.threads import in_order
from crowdweave.numerics.arrays import Ints, offsets_of

SHARD_LABELS = 1 << 17
# Each shard clears and adds a whole table of statistics, which its labels must repay.
LABELS_A_ROW = 4

Answers = TypeVar("Answers")
"""An array or `Estimates` by item, or anything that has a static method `concatenated`."""
Shard = TypeVar("Shard")
Labelled = TypeVar("Labelled", bound=Votes | Ratings | Structure)
Valued = TypeVar("Valued", Votes, Ratings)
Other = TypeVar("Other")
Statistics = TypeVar("Statistics")
"""An array, or a tuple of numbers and arrays, each of which adds across shards."""
Call = tuple[Any, ...]
"""A function of a shard, and its further arguments."""


class ByTask(dict[int, Statistics]):
    """Several tasks' statistics, which add task by task."""

    def __add__(self, other: "ByTask[Statistics]") -> "ByTask[Statistics]":
        return ByTask(self | other | {task: added(self[task], other[task]) for task in other if task in self})


class Several(list[Any]):
    """The statistics of several calls, which add call by call."""

    def __add__(self, other: list[Any]) -> "Several":
        return Several(map(added, self, other))


def added(one: Statistics, other: Any, sign: int = 1) -> Statistics:
    """Add two shards' statistics, or with `sign=-1` take the second from the first."""
    combine = operator.add if sign > 0 else operator.sub
    if isinstance(one, tuple):
        return cast(Statistics, getattr(one, "_make", tuple)(map(combine, one, other)))
    return cast(Statistics, combine(one, other))


@dataclass(frozen=True)
class Shards(Generic[Shard]):
    """Models reach their labels through this alone, so where the shards live is no concern of theirs."""

    parts: Sequence[Shard]
    run: Run

    def map(self, function: Callable[..., Other], *arguments: Any) -> "Shards[Other]":
        return Shards(self.run.map(lambda part: function(part, *arguments), self.parts), self.run)

    def total(self, function: Callable[..., Statistics], *arguments: Any) -> Statistics:
        """Sums run in shard order, so the bits are the same on any number of threads."""
        sums: list[Statistics] = []

        def take(part: Statistics) -> None:
            """As they come: kept apart, the shards' statistics could outweigh the labels."""
            sums[:] = [added(sums[0], part) if sums else part]

        in_order(take, lambda part: function(part, *arguments), self.parts, self.run.threads)
        return sums[0]

    def totals(self, calls: Sequence[Call]) -> list[Any]:
        """Give the `total` of each call, from one pass, which on a cluster is one trip."""
        if len(calls) == 1:
            return [self.total(*calls[0])]
        return self.total(_call_each, calls)

    def gather(self, function: Callable[..., Answers], *arguments: Any) -> Answers:
        """One row an item, in the items' order. A cluster keeps the rows, which only `beside` can read."""
        return concatenated(self.map(function, *arguments).parts)

    def at_once(self, function: Callable[..., Other], *arguments: Any) -> Other:
        """Call `function` with the list of all the shards, which must therefore be small."""
        return function(self.parts, *arguments)

    def merged(self, function: Callable[..., Other], *arguments: Any) -> "Shards[Other]":
        """Make one shard, by `function`, of each list of shards that lie in one place."""
        return Shards([function(self.parts, *arguments)], self.run)

    def where(self, other: "Shards[Any]") -> Self:
        """Keep the merged shards that lie in the same places as the other's."""
        return self

    def apart(self, groups: Sequence["Shards[Any]"]) -> list[Self]:
        """Undo `joined(groups)`."""
        ends = offsets_of(np.array([len(group.parts) for group in groups]))
        return [replace(self, parts=self.parts[first:last]) for first, last in pairwise(ends)]


def _call_each(shard: Any, calls: Iterable[Call]) -> Several:
    return Several(function(shard, *arguments) for function, *arguments in calls)


def concatenated(parts: Sequence[Answers]) -> Answers:
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], Estimates):
        return cast(Answers, Estimates(*map(np.concatenate, zip(*parts, strict=True))))
    join: Callable[[Any], Any] = getattr(parts[0], "concatenated", np.concatenate)
    return cast(Answers, join(parts))


def joined(groups: Sequence[Shards[Shard]]) -> Shards[Shard]:
    return replace(groups[0], parts=[part for group in groups for part in group.parts])


class Outline(ABC):
    """A task whose labels lie on a cluster. It has totals by worker and by pair, and nothing by item."""

    @abstractmethod
    def shards(self) -> Shards[Any]: ...

    @abstractmethod
    def beside(self, rows: Any) -> Shards[Any]: ...


def cut(votes: Labelled) -> list[Labelled]:
    """Shards of about equal size. Their boundaries depend on the data alone."""
    n_rows = len(votes.pairs.worker) if isinstance(votes, Votes) else votes.n_workers
    effort = votes.effort if isinstance(votes, Structure) else votes.offsets
    n_shards = round(effort[-1] / (SHARD_LABELS + LABELS_A_ROW * n_rows))
    if n_shards <= 1:
        return [votes]
    n_shards -= n_shards % 2  # An odd one out would leave a thread idle.
    inner: Ints = np.searchsorted(effort, np.arange(1, n_shards) * effort[-1] // n_shards)
    ends = np.unique([0, *inner, votes.n_items])
    return [cast(Labelled, votes.between(first, last)) for first, last in pairwise(ends)]


def split(votes: Labelled, run: Run) -> Shards[Labelled]:
    return votes.shards() if isinstance(votes, Outline) else Shards(cut(votes), run)


def uncut(votes: Labelled, run: Run) -> Shards[Labelled]:
    """The labels as they lie, for a single pass that would not repay the cutting."""
    return votes.shards() if isinstance(votes, Outline) else Shards([votes], run)


def beside(votes: Labelled, rows: Answers, run: Run) -> Shards[tuple[Labelled, Answers]]:
    """The labels as they lie, each shard with its own of the rows that `gather` gave."""
    return votes.beside(rows) if isinstance(votes, Outline) else Shards([(votes, rows)], run)


def on_gold(votes: Valued, run: Run, function: Callable[..., Other], *arguments: Any) -> Other:
    """Call `function` with all the items that have both labels and gold."""
    return on_gold_in(uncut(votes, run), function, *arguments)


def on_gold_in(shards: Shards[Valued], function: Callable[..., Other], *arguments: Any) -> Other:
    """`on_gold`, for the items of these shards."""
    outcome: Other = shards.map(_known).at_once(_on_whole, function, *arguments)
    return outcome


def _known(votes: Valued) -> Valued:
    return votes.known()


def _on_whole(parts: Sequence[Valued], function: Callable[..., Other], *arguments: Any) -> Other:
    def whole(name: str) -> Any:
        return np.concatenate([operator.attrgetter(name)(part) for part in parts])

    own: dict[str, Any] = {"offsets": offsets_of(whole("per_item")), "worker": whole("worker")}
    if isinstance(first := parts[0], Votes):
        own |= {"label": whole("label"), "shared_pairs": replace(first.pairs, code=whole("pairs.code"))}
        own["item_tasks"] = first.item_tasks.joined([part.item_tasks for part in parts[1:]])
    else:
        own |= {"value": whole("value")}
    return function(replace(first, gold=whole("gold"), **own), *arguments)
