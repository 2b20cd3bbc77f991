"""The answers that deserve a look where there is no target, in the order in which to take them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crowdweave.certify.frozen import Frozen
from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of
from crowdweave.quality.acceptance import Screening
from crowdweave.quality.answers import doubted


class Disputes(NamedTuple):
    answers: Ints
    n_advised: int
    """How many of the first are those that the report advises to review."""


def disputes_in(frozen: Frozen, tasks: Sequence[Screening]) -> Disputes:
    """List the answers that the report advises to review, and then the others on which workers differ."""
    places = frozen.rows["place"].to_numpy()
    is_advised, is_disputed, doubt = (
        np.concatenate([own(task) for task in tasks])[places] for own in (_advised, _disputed, _doubt)
    )
    order = np.lexsort((-doubt.round(12), ~is_advised))
    return Disputes(order[(is_advised | is_disputed)[order]], int(is_advised.sum()))


def _advised(own: Screening) -> Bools:
    is_advised = np.zeros(len(own.task.items), bool)
    confidence = np.nan_to_num(own.decisions.confidence[own.whole.is_open])
    least_sure = np.argsort(confidence, kind="stable")[: own.n_ranked - own.accepted.n_accepted]
    is_advised[np.flatnonzero(own.whole.is_open)[least_sure]] = True
    return is_advised


def _disputed(own: Screening) -> Bools:
    """Also the items with no answer, and those whose features go against their labels."""
    task, layout = own.task, own.task.layout
    first = task.label[offsets_of(layout.per_item)[layout.item]]
    differ = np.bincount(layout.item[task.label != first], minlength=len(task.items)) > 0
    return np.asarray((differ | doubted(task) | ~own.whole.is_open) & ~task.is_fixed)


def _doubt(own: Screening) -> Floats:
    """A number has no confidence, so it goes by the rank of its interval's width."""
    if own.whole.decisions.interval is None:
        return np.nan_to_num(1 - own.whole.decisions.confidence, nan=1)
    low, high = own.whole.decisions.interval
    return np.asarray(np.argsort(np.argsort(high - low, kind="stable")) / len(low))
