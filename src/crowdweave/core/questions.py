"""What a model can be asked: plain labels, or labels that have parts."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

from crowdweave.core.votes import Layout, Ratings, Votes
from crowdweave.numerics.arrays import Bools, Floats, Ints


class Reputation(NamedTuple):
    """What each of a task's workers has shown in other tasks, now or in a history."""

    errors: Floats
    """The factor on the crowd's usual odds of an error. It is 1 for a stranger."""
    firmness: Floats
    """The factor on the weight of that prior. It is 1 for a stranger, and never less."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Structure(Layout):
    """Labels that have parts. Each sort is defined beside the one model that takes it."""

    holds: ClassVar[str]
    has_gold: Bools
    reputation: Reputation | None = None
    past: Floats | None = None
    """By worker: the sum of a history's `EvidenceRecord` rows for this type of question."""
    whole: ClassVar[tuple[str, ...]] = ()
    """Its own fields that are neither by label nor by item, and so stay in an outline."""

    @property
    def effort(self) -> Ints:
        """Like `offsets`, for the work of a fit. A label that is a class counts 1."""
        return self.offsets

    def between(self, first: int, last: int) -> Self:
        """Give the items from `first` up to `last`. A subclass adds its own fields."""
        labels, offsets = self.labels_between(first, last), self.offsets[first : last + 1]
        worker, has_gold = self.worker[labels], self.has_gold[first:last]
        return replace(self, offsets=offsets - offsets[0], worker=worker, has_gold=has_gold)

    def with_past(self, past: Floats) -> Self:
        return replace(self, past=past)

    def labels_between(self, first: int, last: int) -> slice:
        return slice(self.offsets[first], self.offsets[last])

    def blank(self) -> Any:
        """Give the model's answers for these items, none of which has a label."""
        raise NotImplementedError


Plain = Votes | Ratings
"""A question whose labels are single values. It can be cut into shards, and can teach a classifier."""
Question = Plain | Structure
"""What a model is asked: a task, or one part of it."""
