"""All that the app's pages are made from."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from flask import current_app

from crowdweave.api.result import Result
from crowdweave.certify.queue import Queue
from crowdweave.certify.review import Review
from crowdweave.core.values import MISSING
from crowdweave.numerics.arrays import Ints, offsets_of
from crowdweave.report.data import ReportData
from crowdweave.report.task_view import TaskView


@dataclass(frozen=True, eq=False)
class Desk:
    """A result and its review. An `answer` is the number that the audit gives to one item of one task."""

    name: str
    """Of the job, for the pages' heads."""
    result: Result
    data: ReportData
    queue: Queue

    @property
    def review(self) -> Review:
        return self.queue.review

    def item_of(self, answer: int) -> tuple[TaskView, int]:
        """Give an answer's task, and its item's place there."""
        row = self.review.frozen.rows["place"][answer]
        place = int(np.searchsorted(self._starts, row, side="right")) - 1
        return self.data.views[place], row - int(self._starts[place])

    def answers_of(self, view: TaskView) -> Ints:
        """Give each of a task's items its answer, which is MISSING if the audit leaves the task out."""
        place = view.task.layout.task
        return self._answers[self._starts[place] : self._starts[place + 1]]

    @cached_property
    def _starts(self) -> Ints:
        return offsets_of(np.array([len(view.task.items) for view in self.data.views]))

    @cached_property
    def _answers(self) -> Ints:
        answers, frozen = np.full(self._starts[-1], MISSING), self.review.frozen
        answers[frozen.rows["place"].to_numpy()] = np.arange(len(frozen))
        return answers


def current_desk() -> Desk:
    return cast(Desk, current_app.extensions["desk"])
