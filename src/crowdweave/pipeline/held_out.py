"""What any model would answer on the gold items, if it had not seen their gold."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, cast

import numpy as np
import polars as pl

from crowdweave.core.fit import Estimates, HeldOut
from crowdweave.core.kind import Classed, Structured
from crowdweave.core.labels import Task, with_tasks
from crowdweave.core.watching import step
from crowdweave.numerics.arrays import Bools
from crowdweave.pipeline.outcome import Outcome, fit_model
from crowdweave.quality.acceptance import FEWEST_GOLD


@step("Checking the answers against gold")
def held_out(outcome: Outcome) -> list[HeldOut | None]:
    """For each task that has a confidence. If the model did not hold gold out, the job is fitted again."""
    tasks, fits = outcome.labels.tasks, outcome.fits
    found = [fit.held_out for fit in fits]
    n_gold = [len(task.scored) * isinstance(task.kind, Classed | Structured) for task in tasks]
    wanted = [place for place, n in enumerate(n_gold) if n and found[place] is None]
    if sum(n_gold[place] for place in wanted) < FEWEST_GOLD:
        return found
    for place, table in blind_answers(outcome, wanted).items():
        task, lift = tasks[place], fits[place].from_features
        items, kind = task.scored, cast(Classed, task.kind)
        table = table[items] if lift is None else kind.lifted(table[items], lift[items])
        found[place] = HeldOut(items, table)
    return found


def blind_answers(outcome: Outcome, places: Collection[int]) -> dict[int, Any]:
    """These tasks' answers from two more fits. Each hides half of the gold, and answers that half."""
    tasks = list(outcome.labels.tasks)
    halves = {place: _half(tasks[place], turn) for turn, place in enumerate(places)}
    fits = []
    for side in (True, False):
        for place, half in halves.items():
            tasks[place] = _hiding(outcome.labels.tasks[place], half == side)
        fits.append(fit_model(with_tasks(outcome.labels, tasks), outcome.model, outcome.run).fits)
    return {
        place: _either(half, *(_as_rows(outcome.labels.tasks[place], own[place].answers) for own in fits))
        for place, half in halves.items()
    }


def _as_rows(task: Task, answers: Any) -> Any:
    """Reduce answers that are no table of numbers to what `HeldOut` keeps of them."""
    if isinstance(task.kind, Classed) or not isinstance(task.kind, Structured):
        return answers
    is_right = np.zeros(len(task.items))
    is_right[task.scored] = task.kind.score(task, answers, task.scored)["accuracy"]
    return np.column_stack([task.kind.decide(task, answers).confidence, is_right])


def _half(task: Task, turn: int) -> Bools:
    """Every other gold item. Tasks take turns to start, since each may have only one."""
    half = np.zeros(len(task.items), bool)
    half[task.scored[turn % 2 :: 2]] = True
    return half


def _hiding(task: Task, items: Bools) -> Task:
    blank = task.without_gold_labels().without_gold()
    return replace(blank, gold=blank.gold.zip_with(pl.Series(items), task.gold))


def _either(is_first: Bools, first: Any, second: Any) -> Any:
    if isinstance(first, Estimates):
        return Estimates(*np.where(is_first, first, second))
    return np.where(is_first[:, None], first, second)
