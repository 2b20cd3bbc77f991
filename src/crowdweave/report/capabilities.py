"""What a kind may add to the report."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import polars as pl

from crowdweave.core.kind import Kind
from crowdweave.core.labels import Task
from crowdweave.view.charts import Chart
from crowdweave.view.page import Cell, Notice, Stat, Step, Table

if TYPE_CHECKING:
    from crowdweave.report.data import ReportData
    from crowdweave.report.task_view import TaskView


class Charted(Kind):
    """It adds to what the report shows of every task."""

    @abstractmethod
    def charts(self, view: "TaskView") -> Iterable[Chart]: ...

    @abstractmethod
    def tables(self, data: "ReportData", view: "TaskView", most_items: int) -> Iterable[Table]: ...

    def first_screen(self, data: "ReportData") -> tuple[Iterable[Stat], Iterable[Notice]]:
        """Sum up a job in which no answer has a confidence, and this kind comes first."""
        return (), ()


class Conclusion(NamedTuple):
    """What a task's labels come to as a whole."""

    headline: str
    stat: Stat
    lines: Sequence[str]
    """For a terminal."""
    steps: Sequence[Step] = ()


class Concluding(Kind):
    """Its labels add up to something beyond their items' answers, which the report puts first."""

    heading: ClassVar[str]
    """What that is called."""
    answers_are: ClassVar[str]
    """A sentence that tells the items' answers from it."""

    @abstractmethod
    def conclusion(self, view: "TaskView") -> Conclusion | None:
        """Give None for a task whose labels add up to nothing worth showing."""

    @abstractmethod
    def grounds(self, view: "TaskView") -> tuple[str, Sequence[Chart | Table]]:
        """Give a sentence or two, and the charts and tables behind the conclusion."""


class Drawn(Kind):
    """Its labels are too much to spell out in a line, so it draws them."""

    @abstractmethod
    def draw(self, task: Task, item: int, labels: pl.Series, who: Sequence[str]) -> Cell:
        """Show an item with its answer, which comes first, and some workers' labels."""
