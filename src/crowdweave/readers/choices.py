"""Choices on how to read a task that rest on all of its rows, which on a cluster lie in many blocks.

Each block first chooses by its own rows. If all the rows together say otherwise, the blocks are read again.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

Evidence = TypeVar("Evidence")
Chosen = TypeVar("Chosen")
Key = tuple[object, str]
"""A task, and the name of a choice."""


class _Choice(NamedTuple):
    evidence: Any
    combine: Callable[[Any, Any], Any]
    judge: Callable[[Any], Any]
    chosen: tuple[Any, ...]
    """Each thing that some block chose. It is empty for a note."""

    def beside(self, other: "_Choice") -> "_Choice":
        more = tuple(own for own in other.chosen if own not in self.chosen)
        return self._replace(evidence=self.combine(self.evidence, other.evidence), chosen=self.chosen + more)


@dataclass(frozen=True)
class Choices:
    """One reading's choices. Those of several blocks add."""

    is_part: bool = False
    """Whether other blocks hold more of the rows."""
    known: Mapping[Key, Any] = field(default_factory=dict)
    """The evidence of all the blocks, from the reading before."""
    made: dict[Key, _Choice] = field(default_factory=dict)
    task: object = None

    def of(self, task: object) -> "Choices":
        return replace(self, task=task)

    def choose(
        self,
        name: str,
        evidence: Evidence,
        combine: Callable[[Evidence, Evidence], Evidence],
        judge: Callable[[Evidence], Chosen],
    ) -> Chosen:
        """Give what `judge` makes of the evidence of all the blocks, which `combine` joins."""
        chosen = judge(self.known.get((self.task, name), evidence))
        self.made[self.task, name] = _Choice(evidence, combine, judge, (chosen,))
        return chosen

    def anywhere(self, name: str, holds: object) -> bool:
        return self.choose(name, bool(holds), operator.or_, bool)

    def everywhere(self, name: str, holds: object) -> bool:
        return self.choose(name, bool(holds), operator.and_, bool)

    def note(
        self,
        name: str,
        evidence: Evidence,
        combine: Callable[[Evidence, Evidence], Evidence],
        word: Callable[[Evidence], list[str]],
    ) -> list[str]:
        """Word notes for the receipt. A block leaves that to `notes`, once all the evidence is in."""
        self.made[self.task, name] = _Choice(evidence, combine, word, ())
        return [] if self.is_part else word(evidence)

    def __add__(self, other: "Choices") -> "Choices":
        shared = {key: own.beside(other.made[key]) for key, own in self.made.items() if key in other.made}
        return replace(self, made=self.made | other.made | shared)

    def tasks_that_chose(self, name: str) -> list[object]:
        return [task for (task, own), made in self.made.items() if own == name and all(made.chosen)]

    @property
    def notes(self) -> list[str]:
        return [note for own in self.made.values() if not own.chosen for note in own.judge(own.evidence)]

    def to_revise(self) -> dict[Key, Any]:
        """Give what the next reading must know, or nothing if each block chose as all together would."""
        made = {key: own for key, own in self.made.items() if own.chosen}
        if all(own.chosen == (own.judge(own.evidence),) for own in made.values()):
            return {}
        return {key: own.evidence for key, own in made.items()}
