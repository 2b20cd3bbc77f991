"""The one EM loop."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from crowdweave.core.fit import Ending
from crowdweave.engine.momentum import Momentum
from crowdweave.engine.shards import Call, Shard, Shards
from crowdweave.numerics.arrays import Bools, Floats

Parameters = TypeVar("Parameters")


class Steps(ABC, Generic[Shard, Parameters]):
    """A model's part in the loop. Variational models fit too, with their bound as the objective."""

    @abstractmethod
    def expect(self, shard: Shard, parameters: Any) -> Any:
        """A named tuple of statistics that add, with the shard's share of the objective as `evidence`."""

    @abstractmethod
    def update(self, statistics: Any, parameters: Parameters) -> Parameters: ...

    def needed(self, parameters: Parameters) -> Any:
        """Give the part of the parameters that `expect` is handed. On a cluster, only that is sent."""
        return parameters

    def log_prior(self, parameters: Parameters) -> float:
        """The rest of the objective."""
        return 0.0

    def refine(self, shards: Shards[Shard], parameters: Parameters) -> Shards[Shard]:
        """Improve what belongs to single items, and so stays with their shard."""
        return shards

    def either(self, takes_first: Bools, first: Any, second: Any) -> Any:
        """Give each task one of two statistics. Only steps whose tasks stop apart need it."""
        raise NotImplementedError


class ClosedFormSteps(Steps[Shard, Parameters]):
    """Steps whose parameters follow from the statistics alone, and hold their own `log_prior`."""

    @abstractmethod
    def maximise(self, statistics: Any) -> Parameters: ...

    def update(self, statistics: Any, parameters: Parameters) -> Parameters:
        return self.maximise(statistics)

    def log_prior(self, parameters: Any) -> float:
        return cast(float, parameters.log_prior)


class Stopping(NamedTuple):
    """Stop when an iteration gains less than `tol` a label. With `tol=0` all the iterations run.

    Where `n_labels` is by task, each task of a batch has its own momentum, and stops as it would alone.
    """

    name: str
    max_iter: int
    tol: float | Floats
    n_labels: int | Floats
    has_momentum: bool = False
    """Whether rounds run ahead. One that is worth several is then judged by its gain for each."""
    until: Callable[[Any, Any, Any], bool] | None = None
    """A further rule, which sees each round's objective (by task, in a batch), statistics and parameters."""


class Rounds(Generic[Shard, Parameters]):
    """One fit, under way or ended. It ends on the parameters of its last expectation step."""

    def __init__(self, steps: Steps[Shard, Parameters], parameters: Parameters, stopping: Stopping) -> None:
        self.steps, self.parameters, self.stopping = steps, parameters, stopping
        self.ending: Ending | None = None
        self.statistics: Any = None
        """Of the last expectation step, once the fit has ended."""
        self._objective: list[float] = []
        self._momentum, self._is_by_task = Momentum(), np.ndim(stopping.n_labels) > 0
        self._reached: Any = -math.inf
        self._gain: Any = math.inf
        self._was_calm: Any = False
        self._has_ended: Any = False
        self._pushed: Any = None
        self._call: Call = steps.expect, steps.needed(parameters)

    def finish(
        self, shards: Shards[Shard], beside: Sequence["Rounds[Shard, Any]"] = ()
    ) -> tuple[Parameters, Shards[Shard], Ending]:
        """Run the remaining rounds. Each pass also serves the fits `beside`, as far as they get."""
        while self.ending is None:
            shards = self.steps.refine(shards, self.parameters)
            fits = [fit for fit in (self, *beside) if fit.ending is None]
            totals = shards.totals([fit._call for fit in fits])
            shards.run.progress(self.stopping.name, len(self._objective) + 1, self.stopping.max_iter)
            shards.run.map(lambda own: own[0]._take(own[1]), [*zip(fits, totals, strict=True)])
        return self.parameters, shards, self.ending

    def _take(self, statistics: Any) -> None:
        """End the fit on a round's statistics, or update from them."""
        steps, stopping, objective = self.steps, self.stopping, self._objective
        reached = statistics.evidence + steps.log_prior(self.parameters)
        objective.append(float(np.sum(reached)))
        before, self._reached = self._reached, reached if self._is_by_task else objective[-1]
        gain = self._reached - before
        self._has_ended |= self._has_settled(gain)
        is_enough = stopping.until and stopping.until(reached, statistics, self.parameters)
        if np.all(self._has_ended) or is_enough:
            self.ending, self.statistics = Ending("converged", len(objective), tuple(objective)), statistics
        elif len(objective) == stopping.max_iter:
            self.ending, self.statistics = out_of_iterations(stopping, objective), statistics
        else:
            self.parameters = steps.update(self._to_update_from(statistics, gain), self.parameters)
            self._call = steps.expect, steps.needed(self.parameters)

    def _to_update_from(self, statistics: Any, gain: Any) -> Any:
        if self.stopping.has_momentum:
            statistics = self._momentum.push(statistics, gain, self.steps.either)
        if np.any(self._has_ended):  # These tasks wait for the rest of their batch.
            statistics = self.steps.either(self._has_ended, self._pushed, statistics)
        self._pushed = statistics if self._is_by_task else None
        return statistics

    def _has_settled(self, gain: Any) -> Any:
        """A round that ran ahead may gain nothing by overshooting, so the next must gain nothing too.

        If the next gains more, the fit is picking up again after a bend, and goes on. If it loses more than
        a plain round may, the fit has overshot, and must come back.
        """
        stride, was_calm, last_gain = self._momentum.stride, self._was_calm, self._gain
        least = self.stopping.tol * self.stopping.n_labels
        self._was_calm, self._gain = (stride > 1) & (gain < stride * least), gain
        stays_calm = (-least < gain) & (gain < np.clip(last_gain, least, stride * least))
        return np.where(was_calm, stays_calm, (stride == 1) & (abs(gain) < least))


def run_em(
    steps: Steps[Shard, Parameters], parameters: Parameters, shards: Shards[Shard], stopping: Stopping
) -> tuple[Parameters, Shards[Shard], Ending]:
    """Iterate from `parameters`. Give those of the last expectation step, whose objective ends the trace."""
    return Rounds(steps, parameters, stopping).finish(shards)


def out_of_iterations(stopping: Stopping, objective: list[float]) -> Ending:
    warning = f"{stopping.name} had not converged after {stopping.max_iter} iterations. Raise max_iter."
    return Ending("out of iterations", stopping.max_iter, tuple(objective), warning)
