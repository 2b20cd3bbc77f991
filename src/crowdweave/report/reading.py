"""How to read a job's figures, in its kinds' words: what counts as wrong, and if estimates can be used."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar, NamedTuple

from crowdweave.core.kind import Kind
from crowdweave.report.data import ReportData
from crowdweave.report.gold import in_quotes
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import Tone
from crowdweave.view.page import Notice


class Strict(Kind):
    """Its answer counts as wrong even if it is nearly right, which a count of wrong answers must say."""

    right_if: ClassVar[str]
    """Follows "an answer is right only if"."""
    flaw: ClassVar[str] = "be wrong"
    """Follows "expected to"."""

    @abstractmethod
    def nearly_right(self, view: TaskView) -> str:
        """Give a milder measure of the inferred answers in a sentence, or nothing if there is none."""


class Fitness(NamedTuple):
    is_fit: bool
    verdict: str
    """Follows "the answers"."""
    advice: str
    """Holds for any task with this verdict."""
    grounds: str = ""


class Estimated(Kind):
    """No confidence tells which of its answers to accept, so it judges them as a whole."""

    @abstractmethod
    def fitness(self, view: TaskView) -> Fitness:
        """Say whether a trusted task's answers can be used."""


def flaw_in(views: Sequence[TaskView]) -> str:
    """Say what is amiss with a wrong answer, in words that hold for all these tasks."""
    kinds = [view.task.kind for view in views if view.has_forecast]
    flaws = {kind.flaw if isinstance(kind, Strict) else Strict.flaw for kind in kinds}
    return flaws.pop() if len(flaws) == 1 else Strict.flaw


def right_only_if(views: Sequence[TaskView]) -> str:
    """Say what a right answer takes, if nearly right is wrong in any of these tasks."""
    strict: dict[str, list[TaskView]] = {}
    for view in views:
        if isinstance(view.task.kind, Strict):
            strict.setdefault(view.task.kind.right_if, []).append(view)
    if [*strict.values()] == [[*views]]:
        return f"An answer is right only if {next(iter(strict))}."
    return " ".join(f"In {in_quotes(own)} an answer is right only if {rule}." for rule, own in strict.items())


def strictness(views: Sequence[TaskView]) -> str:
    """Say what a right answer takes, and for one task how near its answers should come."""
    kind = views[0].task.kind
    if len(views) == 1 and isinstance(kind, Strict) and views[0].has_forecast:
        return f"{right_only_if(views)} {kind.nearly_right(views[0])}".strip()
    return right_only_if(views)


def fitness_of(view: TaskView) -> Fitness | None:
    kind = view.task.kind
    return kind.fitness(view) if isinstance(kind, Estimated) and view.is_trusted and view.n_open else None


def fitness_in_all(data: ReportData) -> str:
    """Finish a headline, if every task with inferred answers has the same verdict."""
    found = [fitness_of(view) for view in data.views if view.n_open]
    verdicts = {own.verdict if own else "" for own in found}
    return f"which {verdict}" if len(verdicts) == 1 and (verdict := verdicts.pop()) else ""


def fitness_notices(data: ReportData) -> Iterator[Notice]:
    alike: dict[str, tuple[Fitness, list[TaskView]]] = {}
    for view in data.views:
        if fitness := fitness_of(view):
            alike.setdefault(fitness.verdict, (fitness, []))[1].append(view)
    for (is_fit, verdict, advice, grounds), views in sorted(alike.values(), key=lambda own: own[0]):
        tone: Tone = "main" if is_fit else "warn"
        grounds = grounds if len(views) == 1 else ""
        if len(views) == len(data.views):  # The headline has the verdict.
            yield Notice(tone, advice, grounds)
        else:
            yield Notice(tone, f"The answers in {in_quotes(views)} {verdict}.", f"{advice} {grounds}".strip())
