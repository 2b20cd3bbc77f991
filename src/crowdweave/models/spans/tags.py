"""The labels as tags on pieces of text.

Each layer of an item is cut at every candidate's ends, so it does not matter what the offsets count. A piece
runs from one cut to the next, and one more follows the last cut. Where one candidate ends and another begins,
a piece lies between them, as a blank would between two words.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from crowdweave.models.spans.candidates import Candidates
from crowdweave.models.spans.question import Spans
from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of, runs, sum_by

if TYPE_CHECKING:
    from scipy.sparse import csr_array

OUTSIDE, BEGINS, INSIDE, AFTER = range(4)
"""A piece's tags. A worker gives the first three. `AFTER` is a piece outside that follows a true span."""
_STEPS = 2, 3
"""What a worker does at a piece: whether they marked the piece before, by the tag that they give this one."""
_SKIPPING = 8
"""A blank label counts half from a worker who leaves one in this many items with spans blank."""


@dataclass(frozen=True, eq=False)
class Tags:
    first: Ints
    after: Ints
    """By candidate: its first piece, and the piece after its last."""
    item: Ints
    """By piece."""
    steps: "csr_array"
    """Pieces by workers' steps."""

    @classmethod
    def of(cls, candidates: Candidates, skips: Floats) -> "Tags":
        """Tag the pieces. `skips` is by worker, from `skipped`."""
        from scipy.sparse import csr_array

        task, place, row = candidates.task, candidates.place, candidates.task.marked.row
        first, after, item = candidates.pieces
        counts = np.bincount(item, minlength=task.n_items)
        firsts, counts = offsets_of(counts)[task.item], counts[task.item]
        label, piece = runs(firsts, counts)
        shift = (offsets_of(counts)[:-1] - firsts)[row]
        opened, closed = (np.bincount(own[place] + shift, minlength=len(piece)) for own in (first, after))
        is_marked = np.cumsum(opened - closed) > 0
        tag = np.where(opened, BEGINS, np.where(is_marked, INSIDE, OUTSIDE))
        step = np.ravel_multi_index(
            (task.worker[label], np.roll(is_marked, 1), tag), (task.n_workers, *_STEPS)
        )
        # A blank label may be one decision to skip, the more so from a worker who often does.
        weight = (1 / (1 + _SKIPPING * skips[task.worker] * _is_blank(task)))[label]
        steps = csr_array((weight, (piece, step)), shape=(len(item), task.n_workers * np.prod(_STEPS)))
        return cls(first, after, item, steps)

    def truth(self, chance: Floats) -> Floats:
        """From the candidates' chances, give those of the pieces' true tags, as pieces by tags."""
        begins, ends = (sum_by(own, chance, len(self.item)) for own in (self.first, self.after))
        covered = np.cumsum(begins - ends).clip(0, 1)
        after = np.minimum(ends, 1 - covered)
        return np.column_stack([1 - covered - after, begins, (covered - begins).clip(0), after])

    def counts(self, truth: Floats) -> Floats:
        """Count workers by true tags by steps."""
        counts: Floats = self.steps.T @ truth
        return np.moveaxis(counts.reshape(-1, *_STEPS, truth.shape[1]), -1, 1)

    def scores(self, by_piece: Floats) -> Floats:
        """From pieces by tags, add up how much better each candidate's tags score than `OUTSIDE`."""
        gain = by_piece - by_piece[:, [OUTSIDE]]
        inside = np.cumsum(gain[:, INSIDE])
        edges = gain[self.first, BEGINS] + gain[self.after, AFTER]
        return np.asarray(edges + inside[self.after - 1] - inside[self.first])


def skipped(shard: tuple[Candidates, Floats]) -> tuple[Floats, Floats]:
    """Count each worker's blank labels on items with spans, and all their labels on such items."""
    (candidates, chance), task = shard, shard[0].task
    # The power keeps one doubtful mark from showing that all the others skipped.
    has_spans = sum_by(candidates.item, chance, task.n_items).clip(max=1)[task.item] ** 3
    return task.by_worker(has_spans * _is_blank(task)), task.by_worker(has_spans)


def _is_blank(task: Spans) -> Bools:
    return np.asarray(np.bincount(task.marked.row, minlength=task.n_labels) == 0)
