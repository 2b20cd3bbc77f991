"""The least memory that each model takes on top of its labels. Tests hold it against measured peaks."""

from collections.abc import Sequence
from typing import NamedTuple

from crowdweave.core import memory
from crowdweave.core.errors import counted
from crowdweave.core.votes import Ratings, Votes
from crowdweave.engine.shards import SHARD_LABELS, Outline
from crowdweave.models.base import Model

_FLOAT = 8


class _Floats(NamedTuple):
    """How many it holds at once, for each of these."""

    label: int = 2
    shard_cell: int = 0
    """A cell of one shard's items by classes, besides the answers."""
    pair_cell: int = 0
    """A cell of (worker, label) pairs by classes."""


_HELD = {
    "auto": _Floats(label=5, shard_cell=8),
    "tlc-fast": _Floats(shard_cell=1),
    "dawid-skene": _Floats(label=4, pair_cell=2),
    "ibcc": _Floats(label=4, pair_cell=4),
    "ebcc": _Floats(label=4, shard_cell=1, pair_cell=4),
    "glad": _Floats(label=5, shard_cell=1),
    "dare": _Floats(label=5),
    "tlc": _Floats(label=10),
}


def least_bytes(model: Model, tasks: Sequence[Votes | Ratings], count_pairs: bool = True) -> float:
    """Without `count_pairs` it is quicker, and may be too high."""
    held, kept, passing = _HELD.get(model.name, _Floats()), 0, 0.0
    for task in tasks:
        if isinstance(task, Ratings):
            kept += task.n_labels + 3 * task.n_items
            continue
        cells, n_pairs = task.n_items * task.n_classes, min(task.n_labels, task.n_workers * task.n_classes)
        if count_pairs and held.pair_cell:
            n_pairs = len(task.pairs.worker)
        kept += cells + task.n_labels * (held.label if model.shares_workers else 0)
        # The answers are held twice as the shards' parts are joined.
        in_shard = cells * held.shard_cell * min(1, SHARD_LABELS / task.n_labels)
        tables = max(cells, in_shard, held.pair_cell * n_pairs * task.n_classes)
        passing = max(passing, tables + task.n_labels * (0 if model.shares_workers else held.label))
    return _FLOAT * (kept + passing)


def require_room(model: Model, tasks: Sequence[Votes | Ratings]) -> None:
    if any(isinstance(task, Outline) for task in tasks):
        return
    if memory.fits(least_bytes(model, tasks, count_pairs=False)):
        return
    n_classes = max(task.n_classes if isinstance(task, Votes) else 0 for task in tasks)
    work = f"Fitting {model.name} to {counted(sum(task.n_labels for task in tasks), 'label')}"
    ways = ["fit fewer items at a time", memory.ON_A_CLUSTER]
    if n_classes > 2:
        work += f" of {n_classes:,} classes"
        ways.insert(0, "merge rare classes with map= (--map)")
        if _HELD.get(model.name, _Floats()).pair_cell:
            ways.insert(0, "use one-coin, which keeps no table for each worker")
    memory.require(least_bytes(model, tasks), work, f"You could {'; or '.join(ways)}.")
