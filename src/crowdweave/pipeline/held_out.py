"""What any model would answer on the gold items, if it had not seen their gold."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, cast

import numpy as np
import polars as pl

from crowdweave.core.fit import Estimates, HeldOut, TaskFit
from crowdweave.core.kind import Classed, Structured
from crowdweave.core.labels import Task
from crowdweave.core.total import Total
from crowdweave.core.values import MISSING, places
from crowdweave.core.watching import step
from crowdweave.numerics.arrays import Bools
from crowdweave.pipeline.hidden_gold import changed, with_gold_back
from crowdweave.pipeline.outcome import Outcome, fit_model
from crowdweave.quality.acceptance import FEWEST_GOLD
from crowdweave.quality.items import ids_in, rows_on

Ids = Mapping[int, pl.Series]
"""Of some items, by the place of their task."""


@step("Checking the answers against gold")
def held_out(outcome: Outcome) -> list[HeldOut | None]:
    """For each task that has a confidence. If the model did not hold gold out, the job is fitted again."""
    tasks, found = outcome.labels.tasks, [fit.held_out for fit in outcome.fits]
    scored = {place: ids for place, ids in enumerate(outcome.each(_unscored)) if len(ids)}
    if sum(map(len, scored.values())) < FEWEST_GOLD:
        return found
    for place, own in _blind_rows(outcome, scored).items():
        if (heard := tasks[place].from_features) is not None:
            lifted = cast(Classed, tasks[place].kind).lifted(own.probabilities, heard.part[own.items])
            own = own._replace(probabilities=lifted)
        found[place] = own
    return found


def blind_answers(outcome: Outcome, wanted: Collection[int]) -> dict[int, HeldOut]:
    """Give these tasks' answers to their labelled gold items, each made without its own gold."""
    return _blind_rows(outcome, {at: ids_in(outcome.totals[at], attrgetter("scored")) for at in wanted})


def _blind_rows(outcome: Outcome, scored: Ids) -> dict[int, HeldOut]:
    tasks, (halves, fits) = outcome.labels.tasks, _fitted_by_halves(outcome, scored)
    blind = [own.each(partial(_rows_on, tasks, scored)) for own in fits]
    return {
        place: HeldOut(
            places(ids, tasks[place].items),
            _either(places(ids, halves[place]) != MISSING, *(own[place] for own in blind)),
        )
        for place, ids in scored.items()
    }


def _unscored(task: Task, fit: TaskFit[Any], total: Total) -> pl.Series:
    """Give the ids of the labelled gold items, unless the model has held them out."""
    is_wanted = fit.held_out is None and isinstance(task.kind, Classed | Structured) and task.has_gold.any()
    return ids_in(total, attrgetter("scored")) if is_wanted else task.items.clear()


def _fitted_by_halves(outcome: Outcome, scored: Ids) -> tuple[Ids, list[Outcome]]:
    """Fit twice more: with every other gold item hidden, and then with the rest. Also gives the first half.

    Tasks take turns to start, since each may have only one.
    """
    halves = {place: ids[turn % 2 :: 2] for turn, (place, ids) in enumerate(scored.items())}
    sides = (changed(outcome.labels, outcome.blocks, _hiding, halves, side) for side in (True, False))
    return halves, [fit_model(labels, outcome.model, outcome.run, blocks) for labels, blocks in sides]


def _hiding(task: Task, halves: Ids, side: bool) -> Task:
    if task.layout.task not in halves:
        return task
    is_hidden = task.items.is_in(halves[task.layout.task].implode()) == side
    blank = task.without_gold_labels().without_gold()
    return replace(blank, gold=blank.gold.zip_with(is_hidden, task.gold))


def _rows_on(tasks: Sequence[Task], scored: Ids, blind: Task, _: TaskFit[Any], total: Total) -> Any:
    if (place := blind.layout.task) not in scored:
        return None
    return rows_on(with_gold_back(total, tasks[place]), scored[place], _as_rows)


def _as_rows(task: Task, answers: Any) -> Any:
    """Reduce answers that are no table of numbers to what `HeldOut` keeps of them."""
    if not isinstance(task.kind, Structured):
        return answers
    is_right = np.zeros(len(task.items))
    is_right[task.scored] = task.kind.score(task, answers, task.scored)["accuracy"]
    return np.column_stack([task.kind.decide(task, answers).confidence, is_right])


def _either(is_first: Bools, first: Any, second: Any) -> Any:
    if isinstance(first, Estimates):
        return Estimates(*np.where(is_first, first, second))
    return np.where(is_first[:, None], first, second)
