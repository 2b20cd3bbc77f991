"""Check a reviewer's decisions against the items that they name, and pass them on to the blocks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from crowdweave.cluster.shuffle import loose
from crowdweave.core.labels import Labels, Task, with_tasks
from crowdweave.core.values import pick, places
from crowdweave.encoding.declarations import with_decisions
from crowdweave.numerics.arrays import Ints
from crowdweave.pipeline.hidden_gold import changed
from crowdweave.pipeline.outcome import Outcome
from crowdweave.quality.items import ids_in, named_in

_EXAMPLE_ITEMS = 3


class Known(NamedTuple):
    """Has every item of a task whose answer is known."""

    ids: pl.Series
    gold: pl.Series
    settled: pl.Series | None
    classes: pl.Series


def decided(outcome: Outcome, decisions: pl.DataFrame | None) -> Outcome:
    if decisions is None:
        return outcome
    with outcome.opened() as live:
        labels, known = _checked(live, decisions)
    labels, blocks = changed(labels, outcome.blocks, _told, known)
    return replace(outcome, labels=labels, blocks=blocks)


def _checked(outcome: Outcome, decisions: pl.DataFrame) -> tuple[Labels, list[Known]]:
    """Give the skeleton with the decisions on its receipt, and what is now known of each task."""
    which = partial(_concerned, loose(decisions["item"]))
    named = with_tasks(
        outcome.labels, outcome.each(lambda _, __, total: named_in(total, ids_in(total, which)))
    )
    named = with_decisions(named, decisions)
    known = [Known(own.items, own.gold, own.settled, own.classes) for own in named.tasks]
    return replace(outcome.labels, account=named.account), known


def _told(task: Task, known: Sequence[Known]) -> Task:
    ids, gold, settled, classes = known[task.layout.task]
    rows = places(task.items, ids)
    return replace(
        task,
        gold=pick(gold, rows),
        settled=None if settled is None else pick(settled, rows),
        kept_classes=classes,
    )


def _concerned(ids: pl.Series, task: Task) -> Ints:
    """A message may name the first few."""
    is_named = loose(task.items).is_in(ids.implode()).to_numpy()
    return np.flatnonzero(is_named | task.is_fixed | (np.arange(len(is_named)) < _EXAMPLE_ITEMS))
