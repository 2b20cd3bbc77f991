"""A task's table of agreement, with a sentence of meaning for each figure."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.core.kind import Kind, Structured
from crowdweave.core.labels import Task
from crowdweave.core.total import Total, at_hand
from crowdweave.quality import agreement
from crowdweave.quality.agreement import Figure
from crowdweave.quality.items import in_one_block
from crowdweave.quality.panel import Panels, panels_of

MEASURES = "raw", "krippendorff_alpha", "fleiss_kappa", "cohen_kappa", "gwet_ac1"
# Krippendorff's customary bars.
_RELIABLE, _TENTATIVE = 0.8, 0.667
_LOPSIDED = 0.8
_MOST_GATHERED = 200_000
_UNPAIRED = "no item has two labels"


class Measure(NamedTuple):
    measure: str
    value: float
    low: float
    high: float
    note: str


class Agreeing(Kind):
    """Agreement can be measured on its labels."""

    @abstractmethod
    def agreement(self, task: Task, panels: Panels) -> list[Measure]:
        """Give each of `MEASURES`, for panels that have labels."""

    def compared(self, task: Task) -> Task:
        """For a `Structured` kind: keep the labels that are to be held against one another."""
        return task


class AgreeingByClass(Agreeing):
    """It can be measured on each class against the rest, too."""

    @abstractmethod
    def class_agreement(self, task: Task, place: int) -> list[Measure]:
        """Give each of `MEASURES` for one of `Task.classes`, in a task where some item has two labels."""


def for_task(task: Task, total: Total) -> list[Measure]:
    if not isinstance(task.kind, Agreeing):
        return undefined(f"it is not measured on {task.kind.noun}")
    kind = task.kind
    if isinstance(kind, Structured):  # Their labels are held against those of other items.
        total = at_hand(task := kind.compared(in_one_block(total, _MOST_GATHERED)))
    panels = panels_of(total)
    return kind.agreement(task, panels) if panels.n_labels else undefined(_UNPAIRED)


def for_classes(task: Task) -> Iterator[list[Measure]]:
    """Measure each class, or each tag, against the rest."""
    assert isinstance(task.kind, AgreeingByClass)
    is_paired = (task.layout.per_item > 1).any()
    for place in range(len(task.classes)):
        yield task.kind.class_agreement(task, place) if is_paired else undefined(_UNPAIRED)


def undefined(reason: str) -> list[Measure]:
    return [Measure(name, *Figure()[:3], f"undefined: {reason}") for name in MEASURES]


def measures(panels: Panels, alpha: Figure, distance: str) -> list[Measure]:
    raw, cohen, gwet = agreement.raw(panels), agreement.cohen_kappa(panels), agreement.gwet_ac1(panels)
    fleiss, commonest = agreement.fleiss_kappa(panels), panels.totals.max() / panels.n_labels

    def note(figure: Figure, opening: str = "") -> str:
        if np.isnan(figure.value) and commonest < 1:
            return "undefined: each worker has too few labels to show their own shares of the classes"
        why = ""
        if figure.value < _TENTATIVE and min(commonest, raw.value) >= _LOPSIDED:
            why = (
                f" It is low although {raw.value:.0%} of pairs match, because {commonest:.0%} of the labels "
                "are one class, so chance alone matches nearly as often."
            )
        return meaning_of(figure, opening) + why

    items = counted(len(panels.size), "item")
    notes = (
        f"Two labels on one item match {raw.value:.0%} of the time, over {items}.",
        note(alpha, f"{distance}: "),
        note(fleiss),
        note(
            cohen, "" if np.count_nonzero(panels.per_worker) <= 2 else "Over all pairs of workers (Conger): "
        ),
        meaning_of(gwet, "")
        + " It stays high when one class is rare, even if nobody agrees on that class."
        * (bool(_LOPSIDED <= commonest < 1)),
    )
    figures = raw, alpha, fleiss, cohen, gwet
    return [
        Measure(name, *figure[:3], text) for name, figure, text in zip(MEASURES, figures, notes, strict=True)
    ]


def meaning_of(figure: Figure, opening: str) -> str:
    if np.isnan(figure.value):
        return "undefined: one class only"
    value = round(figure.value, 9)
    if value < 0:
        meaning = "workers agree less often than chance would have them."
    elif value == 0:
        meaning = "workers agree no more often than chance would have them."
    else:
        grade = ("weak", "enough for tentative conclusions", "reliable")[_band(value)]
        unsure = ", but the interval leaves that open" * (_band(figure.low) != _band(figure.high))
        meaning = f"{value:.0%} of the way from chance to full agreement, which is {grade}{unsure}."
    return opening + meaning if opening else meaning[0].upper() + meaning[1:]


def _band(value: float) -> int:
    return int(value >= _TENTATIVE) + int(value >= _RELIABLE)
