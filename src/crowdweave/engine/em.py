"""The one EM loop."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from crowdweave.core.fit import Ending
from crowdweave.engine.momentum import Momentum
from crowdweave.engine.shards import Shard, Shards

Parameters = TypeVar("Parameters")


class Steps(ABC, Generic[Shard, Parameters]):
    """A model's part in the loop. Variational models fit too, with their bound as the objective."""

    @abstractmethod
    def expect(self, shard: Shard, parameters: Parameters) -> Any:
        """A named tuple of statistics that add, with the shard's share of the objective as `evidence`."""

    @abstractmethod
    def update(self, statistics: Any, parameters: Parameters) -> Parameters: ...

    def log_prior(self, parameters: Parameters) -> float:
        """The rest of the objective."""
        return 0.0

    def refine(self, shards: Shards[Shard], parameters: Parameters) -> Shards[Shard]:
        """Improve what belongs to single items, and so stays with their shard."""
        return shards


class ClosedFormSteps(Steps[Shard, Parameters]):
    """Steps whose parameters follow from the statistics alone, and hold their own `log_prior`."""

    @abstractmethod
    def maximise(self, statistics: Any) -> Parameters: ...

    def update(self, statistics: Any, parameters: Parameters) -> Parameters:
        return self.maximise(statistics)

    def log_prior(self, parameters: Any) -> float:
        return cast(float, parameters.log_prior)


class Stopping(NamedTuple):
    """Stop when an iteration gains less than `tol` a label. With `tol=0` all the iterations run."""

    name: str
    max_iter: int
    tol: float
    n_labels: int
    has_momentum: bool = False
    """Whether rounds run ahead. One that is worth several is then judged by its gain for each."""
    until: Callable[[Any, Any, Any], bool] | None = None
    """A further rule, which sees each round's objective (by task, in a batch), statistics and parameters."""


def run_em(
    steps: Steps[Shard, Parameters], parameters: Parameters, shards: Shards[Shard], stopping: Stopping
) -> tuple[Parameters, Shards[Shard], Ending]:
    """Iterate from `parameters`. Give those of the last expectation step, whose objective ends the trace."""
    objective: list[float] = []
    momentum = Momentum()
    for iteration in range(1, stopping.max_iter + 1):
        shards = steps.refine(shards, parameters)
        statistics = shards.total(steps.expect, parameters)
        reached = statistics.evidence + steps.log_prior(parameters)
        objective.append(float(np.sum(reached)))
        shards.run.progress(stopping.name, iteration, stopping.max_iter)
        gain = objective[-1] - objective[-2] if iteration > 1 else math.inf
        is_enough = stopping.until and stopping.until(reached, statistics, parameters)
        if is_enough or abs(gain) < momentum.stride * stopping.tol * stopping.n_labels:
            return parameters, shards, Ending("converged", iteration, tuple(objective))
        if iteration < stopping.max_iter:
            pushed = momentum.push(statistics, gain) if stopping.has_momentum else statistics
            parameters = steps.update(pushed, parameters)
    return parameters, shards, out_of_iterations(stopping, objective)


def out_of_iterations(stopping: Stopping, objective: list[float]) -> Ending:
    warning = f"{stopping.name} had not converged after {stopping.max_iter} iterations. Raise max_iter."
    return Ending("out of iterations", stopping.max_iter, tuple(objective), warning)
