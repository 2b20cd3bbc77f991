"""Boxes: a label is all the upright rectangles that one worker drew on one image."""

from collections.abc import Sequence

import polars as pl

from crowdweave.core.fit import Tally
from crowdweave.core.kind import MadeUpCrowd
from crowdweave.core.labels import Task
from crowdweave.core.marks import as_labels, classes_in, marks_in
from crowdweave.kinds.boxes.coding import COORDINATES, box_list, marks_of
from crowdweave.kinds.boxes.drawing import drawn
from crowdweave.kinds.boxes.editing import SIZE, UNIT, frame_of
from crowdweave.kinds.boxes.simulation import simulated_boxes
from crowdweave.kinds.shared.marked import MarkSets
from crowdweave.kinds.shared.merged import Merged
from crowdweave.models.boxes.geometry import tally_of
from crowdweave.models.boxes.question import Boxes as Asked
from crowdweave.models.boxes.question import Found
from crowdweave.view.editor import Editable, Editor, Showing, own_text
from crowdweave.view.page import Cell
from crowdweave.writers.exports.offers import FOR_BOXES
from crowdweave.writers.exports.sheet import Exportable


class Boxes(MarkSets, Exportable, Editable):
    name, noun, asks = "boxes", "boxes", Asked
    exports = FOR_BOXES
    coordinates = COORDINATES
    right_if, flaw = "every box matches", "have a box wrong or missing"

    def question(self, task: Task) -> Asked:
        said = box_list(marks_in(task.values, COORDINATES), task.classes).of_rows(task.label)
        gold = box_list(marks_in(task.gold, COORDINATES), task.classes)
        n_classes = max(len(task.classes), 1)
        return task.asked(Asked, drawn=said, gold=gold, has_gold=task.has_gold, n_classes=n_classes)

    def merge(self, task: Task, answers: Found) -> Merged:
        marks = marks_of(answers.boxes, task.classes).with_columns(confidence=answers.confidence)
        label = as_labels(marks, COORDINATES, len(task.items))
        return Merged(label, answers.item_confidence, answers.tally, marks.sort(pl.all()))

    def tally(self, said: pl.Series, true: pl.Series) -> Tally:
        first, second = marks_in(said, COORDINATES), marks_in(true, COORDINATES)
        classes = pl.concat([first["label"], second["label"]]).unique()
        return tally_of(box_list(first, classes), box_list(second, classes), len(said))

    def simulate(self, crowd: MadeUpCrowd) -> tuple[pl.DataFrame, pl.DataFrame]:
        return simulated_boxes(crowd)

    def draw(self, task: Task, item: int, labels: pl.Series, who: Sequence[str]) -> Cell:
        return drawn(task, item, labels, who)

    def editor(self, task: Task, item: int) -> Editor:
        return Editor("boxes", {"classes": task.classes.to_list(), **frame_of(task, item)}, "drawn")

    def showing(self, task: Task, item: int, is_blind: bool) -> Showing:
        return Showing(own_text(task, item), left_out={*SIZE, UNIT})

    def worded(self, task: Task, item: int, label: str) -> str:
        return "1 box" if (n_boxes := len(classes_in(label))) == 1 else f"{n_boxes:,} boxes"
