"""What an export is made from, and the capability by which a kind offers exports."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.kind import Kind
from crowdweave.core.labels import Task
from crowdweave.core.values import as_numbers

Mark = tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Sheet:
    """One task's final answers, from a fit or an audit."""

    task: Task
    """Only its name, kind, items, texts, inputs and originals are used."""
    classes: Sequence[str]
    answers: pl.DataFrame
    """A row an item: `label`, which is null where there is no answer, and `confidence`."""
    marks: pl.DataFrame | None
    """`row`, the coordinates, `label` and `confidence`, which may be null."""

    @property
    def rows(self) -> list[int]:
        """The places of the items that have an answer."""
        return self.answers["label"].is_not_null().arg_true().to_list()

    @property
    def is_percent(self) -> bool:
        """Whether the boxes are in percent of their images, and not in pixels."""
        return bool((self.input("box_unit") == "percent").any())

    @property
    def has_size(self) -> pl.Series:
        """Marks the items whose image has a known size."""
        width, height = self._sides()
        return ((width > 0) & (height > 0) & width.is_finite() & height.is_finite()).fill_null(False)

    def only(self, rows: Iterable[int]) -> "Sheet":
        """Blank the answers of all other items."""
        is_kept = pl.int_range(pl.len()).is_in(list(rows))
        return replace(self, answers=self.answers.with_columns(pl.when(is_kept).then("label")))

    def marks_by_row(self) -> dict[int, list[Mark]]:
        """Give each answered item its marks, as the coordinates, the class and the confidence."""
        found: dict[int, list[Mark]] = {row: [] for row in self.rows}
        assert self.marks is not None
        for row, *mark in self.marks.iter_rows():
            if row in found:
                found[row].append(tuple(mark))
        return found

    def input(self, name: str) -> pl.Series:
        blank = pl.Series(name, dtype=pl.String).clear(len(self.task.items))
        return self.task.inputs.get_column(name, default=blank)

    def texts(self, title: str) -> pl.Series:
        """Give the items' own texts, or refuse the format that needs them."""
        texts = self.input("").alias("text") if self.task.texts is None else self.task.texts
        self._require(
            texts.is_not_null(),
            f"{title} needs each item's text",
            "Name its column with text= (--text). If you have no texts, skip the export and use the tables",
        )
        return texts

    def sizes(self, title: str) -> list[tuple[float, float]]:
        """Give the images' widths and heights, or refuse the format that needs them."""
        self._require(
            self.has_size,
            f"{title} needs each image's size in pixels",
            "Give the labels the columns image_width and image_height, or put YOLO's images beside them",
        )
        return list(zip(*self._sides(), strict=True))

    def _sides(self) -> tuple[pl.Series, pl.Series]:
        return as_numbers(self.input("image_width")), as_numbers(self.input("image_height"))

    def _require(self, has: pl.Series, need: str, fix: str) -> None:
        if len(lacking := self.task.items.filter(~has & self.answers["label"].is_not_null())):
            raise CrowdweaveError(
                f"{need}, and task {self.task.name!r} lacks it for {counted(len(lacking), 'item')} "
                f"({listed(lacking, 3)}). {fix}."
            )


class Format(NamedTuple):
    name: str
    """As `format=` takes it."""
    suffix: str
    join: Callable[[Sequence[Any]], bytes]
    """Makes the file from its tasks' parts."""
    holds_one_task: bool = False


Part = Callable[[Sheet, list[str]], Any]
"""Makes a task's part of a file, and adds a warning for whatever the format cannot hold."""


class Exportable(Kind):
    """Its answers can be written in other tools' formats."""

    exports: ClassVar[Mapping[Format, Part]]
