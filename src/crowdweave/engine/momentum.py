"""Momentum for EM, on the statistics, so that it needs nothing of a model.

After its first rounds, EM drifts a little further the same way in each round. So the update is handed
statistics that run ahead along their last change, as in Nesterov's method. That follows EM's own path.
Anderson's method seeks any fixed point instead, and stops on the saddles that a mixture must pass.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

Statistics = TypeVar("Statistics")

# The first rounds turn too sharply to be carried on.
PLAIN_ROUNDS = 3


class Momentum:
    """The state of one fit."""

    def __init__(self) -> None:
        self.stride: Any = 1
        """How many plain rounds the last round was worth. It is by task if the gains are."""
        self._n_rounds = 0
        self._last: Any = None

    def push(self, statistics: Statistics, gain: Any, either: Callable[..., Statistics]) -> Statistics:
        """Give the statistics to update from. After a round that gained nothing, they are the plain ones.

        Where the gain is by task, `either` chooses between the two for each.
        """
        last, self._last, self._n_rounds = self._last, statistics, self._n_rounds + 1
        runs_ahead = (self._n_rounds > PLAIN_ROUNDS) & (gain > 0)
        self.stride = 1 + self.stride * runs_ahead
        if not np.any(runs_ahead):
            return statistics
        ahead = _ahead(statistics, last)
        return ahead if np.all(runs_ahead) else either(runs_ahead, ahead, statistics)


def _ahead(now: Statistics, before: Any) -> Statistics:
    """Carry each array on. No entry goes more than halfway to zero, so counts stay positive."""
    if isinstance(now, dict):
        return cast(Statistics, type(now)({key: _ahead(own, before[key]) for key, own in now.items()}))
    if isinstance(now, tuple):
        return cast(Statistics, getattr(now, "_make", tuple)(map(_ahead, now, before)))
    if not isinstance(now, np.ndarray) or now.dtype.kind != "f":
        return now
    ahead, half = now - before, now / 2
    ahead += now
    if now.min(initial=0) >= 0:
        return cast(Statistics, np.maximum(ahead, half, out=ahead))
    return cast(Statistics, np.where(now < 0, np.minimum(ahead, half), np.maximum(ahead, half)))
