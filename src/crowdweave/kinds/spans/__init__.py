"""Spans: a label is all the stretches that one worker marked in one text."""

from collections.abc import Sequence

import polars as pl

from crowdweave.core.fit import Tally
from crowdweave.core.kind import MadeUpCrowd
from crowdweave.core.labels import Task
from crowdweave.core.marks import as_labels, in_words, marks_in
from crowdweave.kinds.shared.marked import MarkSets
from crowdweave.kinds.shared.merged import Merged
from crowdweave.kinds.spans.coding import COORDINATES, marks_of, span_list, spans_in
from crowdweave.kinds.spans.drawing import drawn
from crowdweave.kinds.spans.simulation import simulated_spans
from crowdweave.models.spans.overlaps import of_rows, tally_of
from crowdweave.models.spans.question import Found
from crowdweave.models.spans.question import Spans as Asked
from crowdweave.view.editor import Editable, Editor, own_text
from crowdweave.view.page import Cell
from crowdweave.writers.exports.offers import FOR_SPANS
from crowdweave.writers.exports.sheet import Exportable


class Spans(MarkSets, Exportable, Editable):
    name, noun, asks = "spans", "spans", Asked
    exports = FOR_SPANS
    coordinates = COORDINATES
    right_if, flaw = "every span matches exactly", "have a span wrong or missing"

    def question(self, task: Task) -> Asked:
        marked = of_rows(spans_in(task.values, task.classes), task.label)[0]
        gold, n_classes = spans_in(task.gold, task.classes), len(task.classes)
        return task.asked(Asked, marked=marked, gold=gold, has_gold=task.has_gold, n_classes=n_classes)

    def merge(self, task: Task, answers: Found) -> Merged:
        marks = marks_of(answers.spans, task.classes).with_columns(confidence=answers.confidence)
        label = as_labels(marks, COORDINATES, len(task.items))
        return Merged(label, answers.item_confidence, answers.tally, marks.sort("row", *COORDINATES, "label"))

    def tally(self, said: pl.Series, true: pl.Series) -> Tally:
        first, second = marks_in(said, COORDINATES), marks_in(true, COORDINATES)
        classes = pl.concat([first["label"], second["label"]]).unique()
        return tally_of(span_list(first, classes), span_list(second, classes), len(said))

    def simulate(self, crowd: MadeUpCrowd) -> tuple[pl.DataFrame, pl.DataFrame]:
        return simulated_spans(crowd)

    def draw(self, task: Task, item: int, labels: pl.Series, who: Sequence[str]) -> Cell:
        return drawn(own_text(task, item), spans_in(labels, task.classes), task.classes, who)

    def editor(self, task: Task, item: int) -> Editor:
        return Editor("spans", {"classes": task.classes.to_list(), "text": own_text(task, item)}, "drawn")

    def worded(self, task: Task, item: int, label: str) -> str:
        return in_words(label, own_text(task, item))
