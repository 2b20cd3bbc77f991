"""What the checks on marks have to tell the user."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from crowdweave.engine.shards import added
from crowdweave.readers.choices import Choices


@dataclass
class Account:
    where: str = ""
    """The task at hand, as the subject of a sentence."""
    choices: Choices = field(default_factory=Choices)
    """Those of that task."""
    is_in_percent: bool = False
    """Whether that task's boxes stay in percent."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)

    @property
    def in_task(self) -> str:
        """Opens a note."""
        return f"in t{self.where[1:]},"

    def count(self, name: str, word: Callable[..., str], *counts: int) -> None:
        """Note what `word` says of these counts, summed over all the blocks, unless they are all 0."""
        opening = self.in_task
        self.notes += self.choices.note(
            name, counts, added, lambda sums: [f"{opening} {word(*sums)}"] if any(sums) else []
        )

    def drop(self, reason: str, n: int) -> None:
        self.dropped[reason] += n
