"""What every model is: a frozen specification that fits tasks and returns arrays."""

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal, NamedTuple, get_args, get_origin, get_type_hints

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.fit import Estimates, Fit, TaskFit
from crowdweave.core.questions import Question, Structure
from crowdweave.core.votes import Ratings, Votes
from crowdweave.engine.run import Run
from crowdweave.numerics.arrays import Floats


class Footprint(NamedTuple):
    """How many floats a fit holds at once, at the least, for each of these."""

    label: int = 2
    shard_cell: int = 0
    """A cell of one shard's items by classes, besides the answers."""
    pair_cell: int = 0
    """A cell of (worker, label) pairs by classes."""


_WHOLE_SIZES, _REAL_SIZES = (1, 1e9), (1e-100, 1e15)


@dataclass(frozen=True, kw_only=True)
class Model:
    """A model's settings. Pass one to `aggregate` as `model=`. All but the settings is internal."""

    name: ClassVar[str]
    accepts: ClassVar[tuple[type[Question], ...]]
    method: ClassVar[str]
    """How a paper describes it, after "aggregated by"."""
    works: ClassVar[tuple[str, ...]] = ()
    """The references that `method` cites."""
    shardable: ClassVar[bool] = True
    """Whether it reaches its labels through `Shards` alone, and so runs on a cluster."""
    uses_history: ClassVar[bool] = False
    shrinks: ClassVar[bool] = False
    """Whether it draws its estimates of numbers toward their mean."""
    footprint: ClassVar[Footprint] = Footprint()
    estimates_skill: ClassVar[bool] = True
    gives_shares: ClassVar[bool] = False
    """Whether its probabilities are shares of a vote, which do not say how often it is right."""
    _may_be_zero: ClassVar[tuple[str, ...]] = ("tol", "burn_in")
    _may_be_negative: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        hints = get_type_hints(type(self))
        for setting in fields(self):
            value = getattr(self, setting.name)
            if wanted := self._unmet(setting.name, value, hints[setting.name]):
                raise CrowdweaveError(
                    f"{type(self).__name__}'s {setting.name} must be {wanted}, not {value!r}."
                )

    @property
    def shares_workers(self) -> bool:
        """Whether a worker's labels in one task bear on the others."""
        return False

    def cited(self, question: type[Question]) -> tuple[str, Sequence[str]]:
        """Give the method and its references, for one type of question."""
        return self.method, self.works

    def _unmet(self, name: str, value: Any, hint: Any) -> str:
        """What a setting should have been, or nothing if it is sound."""
        if get_origin(hint) is Literal:
            return "" if value in get_args(hint) else f"one of {listed(get_args(hint))}"
        if hint is bool:
            return "" if isinstance(value, bool) else "true or false"
        if value is None and type(None) in get_args(hint):
            return ""
        kind, noun = (numbers.Integral, "a whole number") if hint is int else (numbers.Real, "a number")
        is_number = _is_a(kind, value) and abs(value) < math.inf
        least, most = _WHOLE_SIZES if hint is int else _REAL_SIZES
        # A rule for stopping may be as strict as one likes.
        is_free = name == "max_iter" or (name == "tol" and is_number and value < most)
        if is_number and value and not is_free and not least <= abs(value) <= most:
            return f"{noun} between {least:g} and {most:g} in size"
        if name in self._may_be_negative:
            return "" if is_number else noun
        if name in self._may_be_zero:
            return "" if is_number and value >= 0 else f"{noun}, 0 or more"
        return "" if is_number and value > 0 else f"{noun} above 0"


def _is_a(kind: type, value: object) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


class Specialist(NamedTuple):
    """The part of the default model that takes one sort of `Structure`."""

    asks: type[Structure]
    fit: Callable[[Sequence[Any], Run], Fit[Any]]
    """Fits all such tasks of a job. Some may have no labels."""
    method: str
    works: tuple[str, ...]


class ClassModel(Model, ABC):
    """A model of classes. Each task that it is given has labels, and two classes or more."""

    accepts: ClassVar[tuple[type[Question], ...]] = (Votes,)

    @abstractmethod
    def fit_votes(self, tasks: Sequence[Votes], run: Run) -> Fit[Floats]: ...


class TaskByTask(ClassModel):
    """A model in which each task stands alone."""

    def fit_votes(self, tasks: Sequence[Votes], run: Run) -> Fit[Floats]:
        return Fit(tuple(self.fit_task(votes, run) for votes in tasks))

    @abstractmethod
    def fit_task(self, votes: Votes, run: Run) -> TaskFit[Floats]: ...


class NumberModel(Model, ABC):
    """A model of numeric ratings. Each task that it is given has labels."""

    accepts: ClassVar[tuple[type[Question], ...]] = (Ratings,)

    @abstractmethod
    def fit_ratings(self, tasks: Sequence[Ratings], run: Run) -> Fit[Estimates]: ...
