"""Workers who mark nearly all of every text, where other workers and the gold do not.

Two of them agree perfectly, so a model that learns from agreement would take them for the best workers.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import Tally
from crowdweave.engine.shards import Shards
from crowdweave.models.shared.tallies import Answered
from crowdweave.models.spans.overlaps import of_rows, on_a_line, tally_of
from crowdweave.models.spans.question import Found, SpanList, Spans
from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of, sum_by

_NEARLY_ALL, _TIMES_USUAL = 0.7, 2


class Heard(NamedTuple):
    """A shard, and as `task` those of its labels that the model hears."""

    everyone: Spans
    task: Spans
    is_heard: Bools

    @classmethod
    def of(cls, task: Spans, floods: Bools) -> "Heard":
        is_heard = ~floods[task.worker]
        return cls(task, _only(task, is_heard), is_heard)

    def restored(self, found: Found) -> Answered[Found]:
        """Give the labels that were left out their tallies, against the answers."""
        rest, tally = _only(self.everyone, ~self.is_heard), np.zeros((4, len(self.is_heard)))
        tally[:, self.is_heard] = found.tally
        if rest.n_labels:
            tally[:, ~self.is_heard] = tally_of(
                rest.marked, of_rows(found.spans, rest.item)[0], rest.n_labels
            )
        return Answered(self.everyone, found._replace(tally=Tally(*tally)))


def flooders(task: Spans, shards: Shards[Spans]) -> Bools:
    """Mark these workers."""
    total, n_used, in_gold, n_gold = shards.total(_coverage)
    if not n_used.any():
        return n_used > 0
    median = np.quantile(total[n_used > 0] / n_used[n_used > 0], 0.5, method="lower")
    usual = max(float(median), in_gold / (n_gold + 3))
    return np.asarray((total + usual) / (task.per_worker + 1) > max(_NEARLY_ALL, _TIMES_USUAL * usual))


def _coverage(task: Spans) -> tuple[Floats, Floats, float, int]:
    """Add up the shares covered, and count the labels, by worker and for the gold.

    A text's length is unknown, so it is taken to end with its last span.
    """
    length = np.ones(task.n_items, int)
    np.maximum.at(length, task.item[task.marked.row], task.marked.end)
    np.maximum.at(length, task.gold.row, task.gold.end)
    covered, in_gold = _covered(task.marked, length[task.item]), _covered(task.gold, length)[task.has_gold]
    return task.by_worker(covered), task.by_worker(covered > 0), in_gold.sum(), len(in_gold)


def _covered(spans: SpanList, length: Ints) -> Floats:
    """Give the share of each row's length that lies in some span."""
    start, end = on_a_line(spans)
    fresh = (end - np.maximum(start, np.maximum.accumulate(np.append(0, end))[:-1])).clip(0)
    return sum_by(spans.row, fresh, len(length)) / length


def _only(task: Spans, labels: Bools) -> Spans:
    """Keep the same items, workers and gold, with these labels alone."""
    if labels.all():
        return task
    offsets = offsets_of(np.bincount(task.item[labels], minlength=task.n_items))
    marked = of_rows(task.marked, np.flatnonzero(labels))[0]
    return replace(task, offsets=offsets, worker=task.worker[labels], marked=marked)
