"""All of a job's items in one row of arrays, so that any filter is a pass over an array."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from crowdweave.core.kind import Marked
from crowdweave.core.labels import Task
from crowdweave.core.marks import marks_in
from crowdweave.core.values import MISSING, TAG_SEPARATOR, as_cells, as_text, class_order, text_of
from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of
from crowdweave.quality.answers import flags_of
from crowdweave.report.task_view import TaskView
from crowdweave.web.desk import Desk
from crowdweave.web.lookup.search import Concordance, folded, wording


class Index:
    """It holds what the review cannot change. A `row` is an item's place in the result's dataset."""

    def __init__(self, desk: Desk) -> None:
        self.views = views = desk.data.views

        def joined(column: Callable[[TaskView], Ints]) -> Ints:
            return np.concatenate([column(view) for view in views])

        def texts(column: Callable[[TaskView], pl.Series]) -> pl.Series:
            return pl.concat([column(view) for view in views], rechunk=True)

        self.starts = offsets_of(np.array([len(view.task.items) for view in views]))
        self.task = np.repeat(np.arange(len(views)), np.diff(self.starts))
        self.answer = joined(desk.answers_of)
        """The audit's number for each row, or MISSING."""
        self.row_of_answer = desk.review.frozen.rows["place"].to_numpy().astype(np.int64)
        self.ids = texts(lambda view: as_text(view.task.items))
        self.wording = texts(lambda view: wording(view.task))
        self.has_wording = bool((self.wording != "").any()) or any(v.task.kind.is_verbatim for v in views)
        self.concordance, self.folded_ids = Concordance(folded(self.wording)), folded(self.ids)
        self.labels = texts(lambda view: as_text(as_cells(view.decisions.label)))
        """The model's answers."""
        self.is_verbatim = np.array([view.task.kind.is_verbatim for view in views])[self.task]
        self.folded_transcripts = folded(self.labels.filter(self.is_verbatim).fill_null(""))
        self.flag = joined(lambda view: flags_of(view.task, view.decisions))
        self.is_disputed = np.concatenate([_disputed(view.task) for view in views])
        self.is_fixed = np.concatenate([view.task.is_fixed for view in views])
        self.by_doubt = np.lexsort(np.hstack([_sureness(view) for view in views]))
        self.by_id = joined(lambda view: self.first_row(view) + class_order(as_text(view.task.items)))
        self.classes = self.classes_of(np.arange(len(self)), self.labels)
        self.class_names = [as_text(view.task.classes).to_list() for view in views]
        self.task_places = {text_of(view.task.name): place for place, view in enumerate(views)}
        self.worker_ids = as_text(desk.data.labels.workers).to_list()
        self.worker_codes = {name: code for code, name in enumerate(self.worker_ids)}
        self._label_worker = joined(lambda view: view.task.layout.members[view.task.layout.worker])
        self._label_row = joined(lambda view: self.first_row(view) + view.task.layout.item)
        self._label_text = texts(lambda view: as_text(view.task.values).gather(view.task.label))

    def __len__(self) -> int:
        return len(self.task)

    def first_row(self, view: TaskView) -> int:
        return int(self.starts[view.task.layout.task])

    def item_at(self, row: int) -> tuple[TaskView, int]:
        """Give a row's task, and the item's place there."""
        view = self.views[self.task[row]]
        return view, row - self.first_row(view)

    def named(self, name: str) -> Ints:
        """List the rows that have exactly this id, which is one in each task at most."""
        return np.flatnonzero((self.ids == name).to_numpy())

    def labelled_by(self, worker: int) -> Ints:
        return self._label_row.compress(self._label_worker == worker)

    def labels_by(self, worker: int) -> pl.DataFrame:
        """List a worker's labels as `row, label`."""
        own = np.flatnonzero(self._label_worker == worker)
        return pl.DataFrame({"row": self._label_row[own], "label": self._label_text.gather(own)})

    def marking(self, rows: Ints | Sequence[int]) -> Bools:
        marks = np.zeros(len(self), bool)
        marks[rows] = True
        return marks

    def classes_of(self, rows: Ints, labels: pl.Series) -> pl.DataFrame:
        """List the classes that these rows' labels name, as `row, label`."""
        table = pl.DataFrame({"task": self.task[rows], "row": rows, "label": labels}).drop_nulls()
        parts = table.partition_by("task", as_dict=True, include_key=False)
        found = [_classes_in(self.views[task].task, part) for (task,), part in parts.items()]
        return pl.concat([table.clear().drop("task"), *found], rechunk=True)


def _classes_in(task: Task, labels: pl.DataFrame) -> pl.DataFrame:
    if not len(task.classes):
        return labels.clear()
    if isinstance(task.kind, Marked):
        marks = marks_in(labels["label"], task.kind.coordinates)
        return pl.DataFrame([labels["row"].gather(marks["row"]), marks["label"]])
    if task.kind.takes_lists:
        return labels.with_columns(pl.col("label").str.split(TAG_SEPARATOR)).explode("label")
    return labels


def _disputed(task: Task) -> Bools:
    layout = task.layout
    differs = task.label != task.label[layout.offsets[layout.item]]
    return np.bincount(layout.item[differs], minlength=len(task.items)) > 0


def _sureness(view: TaskView) -> Floats:
    """Give two keys, of which the second leads. A number has no confidence, and goes by its interval."""
    found = view.decisions
    width = np.zeros(len(found.label)) if found.interval is None else found.interval[1] - found.interval[0]
    confidence = np.where(found.label.is_null(), MISSING, np.nan_to_num(found.confidence, nan=1).round(12))
    return np.array([-width, np.where(view.task.is_fixed, 2, confidence)])
