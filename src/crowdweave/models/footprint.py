"""The least memory that each model takes on top of its labels. Tests hold it against measured peaks."""

from collections.abc import Sequence

from crowdweave.core import memory
from crowdweave.core.errors import counted
from crowdweave.core.questions import Question
from crowdweave.core.votes import Votes
from crowdweave.engine.shards import SHARD_LABELS, Outline
from crowdweave.models.base import Model

_FLOAT = 8


def least_bytes(model: Model, tasks: Sequence[Question], count_pairs: bool = True) -> float:
    """Estimate the least memory of a fit. Without `count_pairs` it is quicker, and may be too high."""
    held, kept, passing = model.footprint, 0, 0.0
    for task in tasks:
        if not isinstance(task, Votes):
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


def require_room(model: Model, tasks: Sequence[Question]) -> None:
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
        if model.footprint.pair_cell:
            ways.insert(0, "use one-coin, which keeps no table for each worker")
    memory.require(least_bytes(model, tasks), work, f"You could {'; or '.join(ways)}.")
