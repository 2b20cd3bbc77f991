"""One item as the reviewer gets it. What a blind item must hide is left out here, so no page can show it."""

from typing import Any, NamedTuple

import polars as pl
from flask import render_template

from crowdweave.certify.progress import Event
from crowdweave.core.values import MISSING, as_cells, as_text
from crowdweave.report.capabilities import Drawn
from crowdweave.report.items import labels_on
from crowdweave.report.task_view import TaskView
from crowdweave.view.editor import Editable, Editor
from crowdweave.view.page import Cell
from crowdweave.view.words import shown
from crowdweave.web.desk import Desk
from crowdweave.web.shown import Shown, shown_of

_MOST_LISTED = 12


class Given(NamedTuple):
    """One label as text, and the workers who gave it."""

    label: str
    workers: list[str]


class Card(NamedTuple):
    answer: int
    view: TaskView
    item: int
    """Its place in the task."""
    why: str
    """"doubtful", "random", "chosen", or else "gold" or "settled"."""
    decision: Event | None
    is_blind: bool = True
    suggested: str | None = None
    """The model's answer."""
    confidence: float | None = None
    said: tuple[Given, ...] = ()
    """The commonest first."""

    @property
    def editor(self) -> Editor:
        task = self.view.task
        return task.kind.editor(task, self.item) if isinstance(task.kind, Editable) else Editor()

    @property
    def offers_starts(self) -> bool:
        """Whether the workers' labels can be taken into an editor."""
        return self.answer != MISSING and self.editor.starts is not None

    @property
    def shown(self) -> Shown:
        return shown_of(self.view.task, self.item, self.is_blind)

    @property
    def listed(self) -> list[Given]:
        """The part of `said` for which there is room."""
        return list(self.said[:_MOST_LISTED])

    @property
    def drawing(self) -> Cell | None:
        """The model's answer and then the listed labels, as the report draws them."""
        task = self.view.task
        if self.suggested is None or self.editor.starts != "drawn" or not isinstance(task.kind, Drawn):
            return None
        labels = pl.Series([self.suggested, *(own.label for own in self.listed)])
        return task.kind.draw(task, self.item, labels, ["Answer", *(own.workers[0] for own in self.listed)])

    def worded(self, label: str, longest: int = 80) -> str:
        """Put one of the item's labels into a few words."""
        task = self.view.task
        if isinstance(task.kind, Editable):
            label = task.kind.worded(task, self.item, label)
        return shown(label, longest)

    @property
    def for_script(self) -> dict[str, Any]:
        """What `card.js` needs, and hands on to the editor."""
        decided = self.decision and self.decision.label
        return {
            **self.editor._asdict(),
            "answer": self.answer,
            "seen": self.decision and self.decision.time,
            "label": decided or self.suggested,
            "suggested": self.suggested,
            "decided": decided,
            "said": [own._asdict() for own in self.said],
        }


def card_of(desk: Desk, answer: int) -> Card:
    """Call it within the review's `turn`."""
    (view, item), progress = desk.item_of(answer), desk.review.progress
    frozen = desk.review.frozen
    why = frozen.rows["source"][answer] if frozen.is_known[answer] else progress.why.get(answer, "chosen")
    card = Card(answer, view, item, why, progress.decisions.get(answer))
    if why == "random" and answer in desk.queue.blind:
        return card
    return card._replace(
        is_blind=False,
        suggested=frozen.rows["answer"][answer],
        confidence=frozen.rows["confidence"][answer],
        said=_said(desk, view, item),
    )


def card_outside(desk: Desk, view: TaskView, item: int) -> Card:
    """Make the card of an item in a task that the review leaves out. It can only be looked at."""
    suggested = as_text(as_cells(view.decisions.label.slice(item, 1))).item()
    return Card(MISSING, view, item, "chosen", None, False, suggested, None, _said(desk, view, item))


def html_of(card: Card) -> str:
    return render_template("card.html", card=card)


def _said(desk: Desk, view: TaskView, item: int) -> tuple[Given, ...]:
    task, own = view.task, labels_on(desk.data, view.task, item)
    workers = as_text(desk.data.labels.workers.gather(task.layout.members[task.layout.worker[own]]))
    givers: dict[str, list[str]] = {}
    for label, worker in zip(as_text(task.values.gather(task.label[own])), workers, strict=True):
        givers.setdefault(label, []).append(worker)
    return tuple(sorted(map(Given._make, givers.items()), key=lambda given: -len(given.workers)))
