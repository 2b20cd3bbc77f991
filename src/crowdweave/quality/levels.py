"""A task's answers by their confidence, in a table that stays small however many blocks add to it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from crowdweave.core.labels import Task
from crowdweave.core.total import Total
from crowdweave.numerics.arrays import Floats, Ints, sum_by

_MOST_LEVELS = 100_000
_CELLS = 100_000


class Accepted(NamedTuple):
    confidence: float = np.nan
    """The least that is accepted, or NaN where nothing is."""
    n_accepted: int = 0
    expected_errors: float = 0.0


@dataclass(frozen=True)
class Levels:
    """The distinct confidences, the surest first. Where blocks have too many, each cell of a grid is one."""

    confidence: Floats
    counts: Floats
    errors: Floats
    exact_cells: Ints
    """Those whose confidences stay apart in any case."""
    is_coarse: bool = False

    def __add__(self, other: "Levels") -> "Levels":
        confidence, counts, errors = (
            np.append(getattr(self, name), getattr(other, name))
            for name in ("confidence", "counts", "errors")
        )
        if is_coarse := self.is_coarse or other.is_coarse or len(confidence) > _MOST_LEVELS:
            cells = _cells_of(confidence)
            confidence = np.where(np.isin(cells, self.exact_cells), confidence, cells / _CELLS)
        return replace(
            levels_of(confidence, errors, counts), exact_cells=self.exact_cells, is_coarse=is_coarse
        )

    def accepted(self, error_rate: float) -> Accepted:
        """Take as many answers as an expected error rate allows, surest first. Equals go together."""
        taken, errors = np.cumsum(self.counts), np.cumsum(self.errors)
        if not len(allowed := np.flatnonzero(errors <= error_rate * taken + 1e-12)):
            return Accepted()
        last = allowed[-1]
        return Accepted(float(self.confidence[last]), int(taken[last]), float(errors[last]))


def levels_of(confidence: Floats, error: Floats, counts: Floats | None = None) -> Levels:
    levels, level = np.unique(-confidence, return_inverse=True)
    counts = np.ones(len(level)) if counts is None else counts
    return Levels(
        -levels, sum_by(level, counts, len(levels)), sum_by(level, error, len(levels)), np.zeros(0, int)
    )


def levels_in(answers: Total, error_rate: float) -> Levels:
    """Sum up blocks that hold confidences and errors. The levels are exact where acceptance ends."""
    levels: Levels = answers(_levels, np.zeros(0, int))
    if levels.is_coarse:
        n_taken = np.count_nonzero(levels.confidence >= levels.accepted(error_rate).confidence)
        levels = answers(_levels, _cells_of(levels.confidence[max(n_taken - 1, 0) : n_taken + 1]))
    return levels


def _levels(_: Task, held: tuple[Floats, Floats], exact_cells: Ints) -> Levels:
    return replace(levels_of(*held), exact_cells=exact_cells)


def _cells_of(confidence: Floats) -> Ints:
    return np.asarray((confidence * _CELLS).round(7).astype(int))
