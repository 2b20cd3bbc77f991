"""What each label can be compared with."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from crowdweave.core.kind import Classed, SingleChoice
from crowdweave.core.labels import Task
from crowdweave.core.votes import Layout, Votes
from crowdweave.numerics.arrays import Bools, Floats, Ints, compact, ratio, sum_by


def questions_of(task: Task, answers: Any) -> list[tuple[Votes, Floats]]:
    """Give the task's questions with classes, each with its probabilities. Some kinds have none."""
    return task.kind.by_question(task, answers) if isinstance(task.kind, Classed) else []


@dataclass(frozen=True, eq=False)
class LabelChecks:
    """By label: what it can be compared with. A turn is one worker's labels on one item."""

    layout: Layout
    turn: Ints
    weight: Floats
    """Repeats share one label's weight."""
    on_gold: Bools
    """The item has gold, and this worker did not write it."""
    trusts_agreement: bool = True
    """False where the workers agree only by chance, so that another's label is nothing to compare with."""
    is_foreseen: bool = False
    """Whether the rest of the task says something of every item, so that a lone label can be judged too."""

    @cached_property
    def has_repeats(self) -> bool:
        return bool((self.weight < 1).any())

    @cached_property
    def has_company(self) -> Bools:
        is_shared = (self.layout.workers_per_item > 1) | self.is_foreseen
        return (is_shared & self.trusts_agreement)[self.layout.item]

    @cached_property
    def counted(self) -> Floats:
        """The weight, or zero where there is nothing to compare with."""
        is_compared = self.on_gold | self.has_company
        return self.weight if is_compared.all() else self.weight * is_compared

    def others(self, values: Floats) -> Floats:
        """The total of `values` over the other workers on each label's item, with repeats averaged."""
        weighted = values * self.weight
        own = np.bincount(self.turn, weighted)[self.turn] if self.has_repeats else weighted
        return np.asarray(self.layout.by_item(weighted)[self.layout.item] - own)


def checks_of(task: Task) -> LabelChecks:
    layout = task.layout
    starts = np.ones(layout.n_labels, bool)
    starts[1:] = (layout.worker[1:] != layout.worker[:-1]) | (layout.item[1:] != layout.item[:-1])
    turn = np.cumsum(starts) - 1
    weight = np.broadcast_to(1.0, len(turn)) if starts.all() else 1 / np.bincount(turn)[turn]
    on_gold = task.has_gold[layout.item]
    if task.is_gold is not None:
        on_gold = on_gold & (np.bincount(turn, task.is_gold) == 0)[turn]
    return LabelChecks(layout, turn, weight, on_gold)


def backing(task: Task, checks: LabelChecks, rows: Ints, asked: Ints) -> Floats:
    """For these labels: whether gold is the value `asked`, or else the share of other workers who gave it.

    The rows hold whole turns, each of which asks about one value. That may be MISSING.
    """
    layout, width = task.layout, len(task.values) + 1
    item, turn = layout.item[rows], np.cumsum(np.diff(checks.turn[rows], prepend=-1) != 0)
    met = np.flatnonzero((np.bincount(item, minlength=layout.n_items) > 0)[layout.item])
    cells = np.append(layout.item[met] * width + task.label[met], item * width + asked % width)
    keys, code = compact(cells, layout.n_items * width)
    everyone = sum_by(code[: len(met)], checks.weight[met], len(keys))[code[len(met) :]]
    own = sum_by(turn, checks.weight[rows] * (task.label[rows] == asked), len(rows) + 1)[turn]
    share = ratio(everyone - own, layout.workers_per_item[item] - 1, empty=0)
    if not isinstance(task.kind, SingleChoice):
        return share
    return np.where(checks.on_gold[rows], task.votes.gold[item] == asked, share)
