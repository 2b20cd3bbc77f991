"""`Result`: a fit with the user's ids. Tables are built when first asked for."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import polars as pl

from crowdweave.api.export import write_export
from crowdweave.api.settled import load_settled
from crowdweave.core.errors import CrowdweaveError, counted
from crowdweave.core.fit import Columns
from crowdweave.core.labels import are_classes
from crowdweave.core.receipt import Receipt
from crowdweave.models.registry import name_of
from crowdweave.pipeline import tables
from crowdweave.pipeline.acceptance import acceptance
from crowdweave.pipeline.explanation import explanation
from crowdweave.pipeline.exports import sheets_of
from crowdweave.pipeline.held_out import held_out
from crowdweave.pipeline.mistakes import has_mistakes_table, mistakes, styled_mistakes
from crowdweave.pipeline.outcome import Outcome
from crowdweave.pipeline.stages.settled import Settle
from crowdweave.pipeline.views import report_data, views_of
from crowdweave.pipeline.worker_tables import worker_checks
from crowdweave.report.data import ReportData
from crowdweave.report.summary import summary
from crowdweave.report.task_view import TaskView
from crowdweave.writers.exports.sheet import Sheet
from crowdweave.writers.files import replacing
from crowdweave.writers.frames import Table, styled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_USUAL_ERROR_RATE = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What `aggregate` found. It can be pickled. Tables come in the labels' own frame library."""

    _outcome: Outcome
    _built: dict[str, Any] = field(default_factory=dict)
    """The tables by name, and the held-out gold."""

    @property
    def answers(self) -> Table:
        """A row an item: task, item, label, confidence, n_labels, flag; and for numbers, low and high."""
        return self._table("answers", _by_item(tables.answers))

    @property
    def dataset(self) -> Table:
        """The items, ready to train on: task, item, their inputs, label, confidence and source."""
        labels, table = self._outcome.labels, self._polars("dataset", _by_item(tables.dataset))
        inputs = table.columns[2 : table.get_column_index("label")]
        return styled(table, labels.style, are_classes(labels), inputs)

    @property
    def marks(self) -> Table:
        """A row for each merged span or box: task, item, its coordinates, label and confidence."""
        return self._table("marks", _by_item(tables.marks))

    @property
    def probabilities(self) -> Table:
        """A row for each item and class: task, item, label, probability."""
        return self._table("probabilities", _by_item(tables.probabilities))

    @property
    def workers(self) -> Table:
        """A row for each worker in each task: n_labels, ability, accuracy, low, high, verdict, evidence."""
        return self._table("workers", tables.workers)

    @property
    def tasks(self) -> Table:
        """A row for each task: counts, class shares, expected errors, and how the fit ended."""
        return self._table("tasks", tables.tasks)

    @property
    def details(self) -> Mapping[str, Table]:
        """Further tables, by name: the model's own, the evidence behind the verdicts, and `mistakes`."""
        return _Details(self)

    @property
    def receipt(self) -> Receipt:
        """The account of the labels and the gold."""
        return self._outcome.labels.receipt

    @property
    def warnings(self) -> tuple[str, ...]:
        """The text of each warning that `aggregate` gave."""
        return self._outcome.warnings

    def settle(self, decisions: object) -> "Result":
        """Return a new result in which a reviewer's decisions fix their own items. Nothing is fitted again.

        Args:
            decisions: A table of `[task,] item, label`, a mapping from item to answer, or an audit's file.

        Example:
            >>> result = cw.aggregate(cw.simulate(items=50).labels).settle({"i01": "c2"})
            >>> result.dataset.row(0)
            ('t1', 'i01', 'c2', 1.0, 'settled')
        """
        decided = self._outcome.blocks.decided(self._outcome, load_settled(decisions, self._outcome.labels))
        return Result(Settle().after(decided))

    def explain(self, item: object, *, task: object = None) -> Table:
        """Show who said what of an item. Returns a table of task, item, worker, label and weight.

        For classes, `weight` is how far the label raised the log odds of the class that it names. For
        numbers it is the label's share of the estimate. Only the default model gives it. With `features=`,
        they have a row of their own, and the column `source` tells it from the workers'.

        Example:
            >>> cw.aggregate(cw.simulate(items=50).labels).explain("i01").shape
            (5, 5)
        """
        with self._outcome.opened() as outcome:
            return styled(explanation(outcome, item, task), outcome.labels.style)

    def acceptance(self, error_rate: float = _USUAL_ERROR_RATE) -> Table:
        """Find for each task the confidence from which to accept answers unseen, at this expected error rate.

        Returns a table of task, confidence, n_accepted, expected_errors and n_to_review. The rate is the
        model's belief, which real crowds beat or miss. `gold_error` is the share wrong among the `gold_items`
        that reach that confidence with their gold hidden, from `gold_low` to `gold_high` at 95%. `note` says
        if gold contradicts the rate or cannot check it, or why the task cannot be trusted.

        The expected error is no ceiling, but `cw.audit` (`crowdweave audit`) certifies one.

        Example:
            >>> cw.aggregate(cw.simulate().labels).acceptance(0.1)["note"].item().split(". ")[0]
            'Not checked against gold'
        """
        with self._opened() as live:
            return styled(
                acceptance(self._outcome.labels, live._views(error_rate)), self._outcome.labels.style
            )

    def report(
        self, path: str | os.PathLike[str], *, anonymise: bool = False, error_rate: float = _USUAL_ERROR_RATE
    ) -> None:
        """Write one HTML file, for a reader who knows the labelling job and no statistics.

        Args:
            anonymise: Replace the workers' ids with aliases.
            error_rate: The expected share of wrong answers among those accepted unseen. It is no ceiling.

        Example:
            >>> cw.aggregate(cw.simulate(items=50).labels).report("report.html")
        """
        from crowdweave.report.page import html_of

        if not isinstance(path, str | os.PathLike):
            raise CrowdweaveError(f"report takes a path such as 'report.html', not {type(path).__name__}.")
        with self._opened() as live:
            html = html_of(live._report_data(error_rate, anonymise))
        with replacing(path) as draft:
            draft.write_bytes(html.encode())

    def export(self, path: str | os.PathLike[str], format: str, *, task: object = None) -> None:
        """Write the merged spans, boxes or texts for another tool, and warn of what its format cannot hold.

        Args:
            format: "jsonl", "label-studio" (as predictions), "conll" for spans, or "coco" for boxes.
            task: Write this task alone. A file of CoNLL or COCO holds only one.

        Example:
            >>> crowd = cw.simulate(items=20, kind="spans")
            >>> cw.aggregate(crowd.labels, kind="spans").export("merged.jsonl", "jsonl")
        """
        write_export(self._sheets(), path, format, task)

    def figures(
        self, *, anonymise: bool = False, error_rate: float = _USUAL_ERROR_RATE
    ) -> Mapping[str, "Figure"]:
        """Return the report's charts as matplotlib figures, by name. Each is drawn when it is looked up.

        Example:
            >>> cw.aggregate(cw.simulate().labels).figures()["t1/confidence"].savefig("confidence.png")
        """
        from crowdweave.report.page import page_of
        from crowdweave.view.figures import Figures

        with self._opened() as live:
            page = page_of(live._report_data(error_rate, anonymise), most_detailed=None)
        return Figures(chart for section in page.sections for chart in section.charts())

    @contextmanager
    def _opened(self) -> Iterator["Result"]:
        """Give the same result with its blocks ready for passes, as its views and its report's data need."""
        with self._outcome.opened() as outcome:
            yield self if outcome is self._outcome else Result(outcome, self._built)

    def _sheets(self) -> list[Sheet]:
        with self._outcome.opened() as outcome:
            return sheets_of(outcome)

    def _views(self, error_rate: float) -> list[TaskView]:
        if not isinstance(error_rate, Real) or not 0 < error_rate < 1:
            raise CrowdweaveError(
                f"The error rate must lie between 0 and 1, such as 0.02, not {error_rate!r}."
            )
        if "held out" not in self._built:
            self._built["held out"] = held_out(self._outcome)
        return views_of(self._outcome, self._built["held out"], error_rate)

    def _report_data(self, error_rate: float = _USUAL_ERROR_RATE, anonymise: bool = False) -> ReportData:
        workers = partial(self._polars, "workers", tables.workers)
        return report_data(self._outcome, self._views(error_rate), workers, anonymise)

    def _polars(self, name: str, build: Callable[[Outcome], pl.DataFrame]) -> pl.DataFrame:
        if name not in self._built:
            with self._outcome.opened() as outcome:
                self._built[name] = build(outcome)
        table: pl.DataFrame = self._built[name]
        return table

    def _table(self, name: str, build: Callable[[Outcome], pl.DataFrame]) -> Table:
        return styled(
            self._polars(name, build), self._outcome.labels.style, are_classes(self._outcome.labels)
        )

    def __str__(self) -> str:
        with self._opened() as live:
            return summary(live._report_data())

    def _repr_html_(self) -> str:
        from crowdweave.report.page import card_of

        with self._opened() as live:
            return card_of(live._report_data())

    def __repr__(self) -> str:
        tasks = self._polars("tasks", tables.tasks)
        where = "" if self._outcome.blocks.is_at_hand else " on a cluster"
        sizes = f"{counted(int(tasks['n_items'].sum()), 'item')} in {counted(len(tasks), 'task')}"
        return f"<Result of {name_of(self._outcome.model)}{where}: {sizes}>"


def _by_item(build: Callable[[Outcome], pl.DataFrame]) -> Callable[[Outcome], pl.DataFrame]:
    return lambda outcome: outcome.by_item(build)


def outcome_of(result: Result, *declarations: object) -> Outcome:
    """Open a result that was given in place of labels, and so must come with no gold, kind or classes."""
    if any(own is not None for own in declarations):
        raise CrowdweaveError("A Result has its gold, kind and classes already. Give them to aggregate.")
    return result._outcome


class _Details(Mapping[str, Table]):
    def __init__(self, result: Result) -> None:
        found = result._outcome
        self.builders: dict[str, Callable[[], Table]] = {
            name: partial(self._decoded, result, name, parts) for name, parts in found.details.items()
        }
        for name, build in worker_checks(found).items():
            self.builders[name] = partial(result._table, f"details/{name}", build)
        if has_mistakes_table(found):
            table = partial(result._polars, "details/mistakes", mistakes)
            self.builders["mistakes"] = lambda: styled_mistakes(table(), found.labels)

    @staticmethod
    def _decoded(result: Result, name: str, parts: Sequence[Callable[[], Columns]]) -> Table:
        labels = result._outcome.labels
        if (key := f"details/{name}") not in result._built:  # It needs no blocks.
            result._built[key] = tables.detail(labels, parts)
        return styled(result._built[key], labels.style, are_classes(labels))

    def __getitem__(self, name: str) -> Table:
        return self.builders[name]()

    def __contains__(self, name: object) -> bool:
        return name in self.builders

    def __iter__(self) -> Iterator[str]:
        return iter(self.builders)

    def __len__(self) -> int:
        return len(self.builders)

    def __repr__(self) -> str:
        return f"<tables: {', '.join(self) or 'none'}>"
