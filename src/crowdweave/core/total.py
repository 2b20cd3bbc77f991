"""`Total`: the way to one task's items, wherever they lie."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crowdweave.core.labels import Task


class Total:
    """A task in blocks of items, each of which holds something beside its labels: at first, its answers.

    Every method calls `function(task, held, *arguments)` in each block. On a cluster the functions travel,
    and must change nothing that they are handed.
    """

    def __call__(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Add up what the blocks give. Tuples add field by field, and lists are joined."""
        raise NotImplementedError

    def map(self, function: Callable[..., tuple["Task", Any]], *arguments: Any) -> "Total":
        """Put the task and the value that `function` gives in the place of each block's own."""
        raise NotImplementedError

    def then(self, function: Callable[..., Any], *arguments: Any) -> "Total":
        """Have each block hold what `function` gives."""
        return self.map(_beside, function, *arguments)

    def dealt(self, function: Callable[..., Any], *arguments: Any) -> "Total":
        """Deal rows anew, so that one block holds all that have the same number in their first column.

        `function` gives a named tuple of arrays. The rows no longer belong to the items of their block.
        """
        return self.then(function, *arguments)


@dataclass(frozen=True, eq=False)
class _OneBlock(Total):
    task: "Task"
    held: Any

    def __call__(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(self.task, self.held, *arguments)

    def map(self, function: Callable[..., tuple["Task", Any]], *arguments: Any) -> Total:
        return _OneBlock(*self(function, *arguments))


def at_hand(task: "Task", answers: Any = None) -> Total:
    """Give the `Total` of a task that is all in this process."""
    return _OneBlock(task, answers)


def _beside(task: "Task", held: Any, function: Callable[..., Any], *arguments: Any) -> tuple["Task", Any]:
    return task, function(task, held, *arguments)
