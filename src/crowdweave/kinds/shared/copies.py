"""Give copied labels back their place in a fit that heard each of them once."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.core.fit import Answers, TaskFit
from crowdweave.core.labels import Task
from crowdweave.numerics.arrays import Ints, ratio, sum_by
from crowdweave.quality.acceptance import FEWEST_GOLD
from crowdweave.quality.twins import Twins, sources_in

_COPIES = (
    "has {} who repeat one another's labels, errors and all. Each such label counts once. Find out whether "
    "they copied, or accepted the same draft."
)
_UNEXPLAINED = (
    "has {} who give the very same label as another on nearly every item. If they copied, or accepted the "
    "same draft, the confidence is far too high. About 50 gold answers drawn at random would check it."
)


class Heard(NamedTuple):
    """A task as the model hears it, with each copied label once."""

    task: Task
    place: Ints
    """For each label that was given: the place of its source among those that are heard."""

    @classmethod
    def of(cls, task: Task) -> "Heard":
        twins: Twins | None = task.survey
        if twins is None:
            return cls(task, np.arange(task.layout.n_labels))
        source = sources_in(task, twins.ring)
        is_heard = source == np.arange(len(source))
        return cls(task.keeping(is_heard), np.cumsum(is_heard)[source] - 1)


def with_copies(fit: TaskFit[Answers], twins: Twins | None) -> TaskFit[Answers]:
    """Warn of twins. A copy takes the ability of its source."""
    if twins is None:
        return fit
    found = (_COPIES, twins.n_copies), (_UNEXPLAINED, twins.n_unexplained * (twins.n_gold < FEWEST_GOLD))
    said = [text.format(counted(n, "worker")) for text, n in found if n]
    fit = replace(fit, caution=" It also ".join(filter(None, [*said, fit.caution])))
    if not twins.n_copies or fit.ability is None:
        return fit
    (keys, times), n = twins.sources.merged(), len(twins.ring)
    worker, source = np.divmod(keys, n)
    borrowed = ratio(sum_by(worker, times * fit.ability[source], n), sum_by(worker, times, n))
    ability = np.where(sum_by(worker, worker != source, n) > 0, borrowed, fit.ability)
    return replace(fit, ability=ability, facts={**fit.facts, "n_copies": twins.n_copies})
