"""What is counted of a task's comparisons, before any fit. An edge is a left candidate with a right."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.votes import NO_GOLD
from crowdweave.models.pairs.question import LEFT, OUTCOMES, RIGHT, Comparisons
from crowdweave.models.pairs.rows import LEAN, Rows
from crowdweave.numerics.arrays import Floats, Ints, column_sums, compact, sum_by
from crowdweave.numerics.keyed import SumsByKey


class Census(NamedTuple):
    """It adds across shards."""

    n_items: int
    n_gold: int
    n_prompted: int
    """The items that have a prompt."""
    n_placed: int
    """The labels that pick a side, and whose order of showing is known."""
    control_squares: Floats
    said: Floats
    """Workers by `OUTCOMES`: their labels."""
    size: Floats
    """By worker, as are all the rest: how many independent labels they gave."""
    sided: Floats
    """On how many of these the side is known."""
    leftward: Floats
    """Their total lean to what was shown on the left."""
    draws: Floats
    with_gold: Floats
    """Their labels that pick the side that gold picks."""
    against_gold: Floats

    @property
    def per_worker(self) -> Ints:
        return np.asarray(self.said.sum(axis=1), np.int64)

    @property
    def has_prompts(self) -> bool:
        return self.n_prompted > 0


class Counted(NamedTuple):
    """A shard, with what all the passes need of it."""

    task: Comparisons
    rows: Rows
    edges: Ints
    """Its distinct edges, each as left * candidates + right."""
    edge: Ints
    """By item: a place among those."""


class Edges(NamedTuple):
    """By edge, in the order of their keys."""

    key: Ints
    left: Ints
    right: Ints
    said: Floats
    """Edges by `OUTCOMES`: the labels."""
    net_shown: Floats
    n_sided: Floats

    @classmethod
    def of(cls, sums: SumsByKey, n_candidates: int) -> "Edges":
        key, table = sums.merged()
        return cls(key, *np.divmod(key, max(n_candidates, 1)), table[:, :-2], *table[:, -2:].T)

    def results(self, n_candidates: int) -> Ints:
        """Count each candidate's wins, losses, ties and "both bad"."""
        turned = self.said[:, [RIGHT, LEFT, *range(RIGHT + 1, len(OUTCOMES))]]
        both = sum_by(self.left, self.said, n_candidates) + sum_by(self.right, turned, n_candidates)
        return both.astype(np.int64)


def counted(task: Comparisons) -> Counted:
    n = task.n_candidates
    return Counted(task, Rows.of(task), *compact(task.left.astype(np.int64) * n + task.right, n**2))


def census_of(shard: Counted) -> Census:
    task, rows, *_ = shard
    known = np.flatnonzero((task.gold != NO_GOLD)[task.item])
    agreement = LEAN[task.gold[task.item[known]]] * LEAN[task.outcome[known]]
    return Census(
        task.n_items,
        int(np.count_nonzero(task.has_gold)),
        int(np.count_nonzero(task.prompt >= 0)),
        int(np.count_nonzero((task.shown != 0) & (task.outcome <= RIGHT))),
        column_sums(task.controls**2),
        _by_outcome(task.worker, task.outcome, task.n_workers),
        size=rows.by_worker(np.ones(task.n_labels)),
        sided=rows.by_worker(np.abs(rows.shown)),
        leftward=rows.by_worker(rows.lean * rows.shown),
        draws=rows.by_worker(1.0 * (rows.lean == 0)),
        with_gold=sum_by(task.worker[known], agreement > 0, task.n_workers),
        against_gold=sum_by(task.worker[known], agreement < 0, task.n_workers),
    )


def by_edge(shard: Counted) -> SumsByKey:
    """Give the sums for `Edges.of`."""
    task, edges, edge = shard.task, shard.edges, shard.edge[shard.task.item]
    shown = (sum_by(edge, own, len(edges)) for own in (task.shown, task.shown != 0))
    return SumsByKey.of(edges, np.column_stack([_by_outcome(edge, task.outcome, len(edges)), *shown]))


def _by_outcome(group: Ints, outcome: Ints, n_groups: int) -> Floats:
    n = len(OUTCOMES)
    return np.bincount(group * n + outcome, minlength=n_groups * n).reshape(-1, n).astype(float)
