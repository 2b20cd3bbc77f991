"""Sums over the rows of each of several groups, and the way back from groups to rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crowdweave.numerics.arrays import Bools, Floats, Ints, row_sums, sum_by


class Groups:
    """Rows that are all in one group. A figure by group then has no axis for the groups.

    Code that goes through these methods, and counts its axes from the last, serves `SeveralGroups` too.
    """

    shape: tuple[int, ...] = ()
    """Of an array with one figure for each group."""

    def sums(self, rows: Floats | Ints | Bools) -> Floats:
        return np.asarray(np.einsum("i...->...", rows if rows.dtype.kind == "f" else rows.astype(float)))

    def totals(self, rows: Floats) -> Any:
        """Add up all the figures in each group's rows."""
        return rows.sum(dtype=float)

    def spread(self, by_group: Any) -> NDArray[Any]:
        """Give each row its group's figure, in an array that broadcasts against the rows."""
        return np.asarray(by_group)

    def column(self, by_group: Any) -> NDArray[Any]:
        """`spread`, to set beside a table."""
        return self.spread(by_group)[..., None]

    def codes(self, n_rows: int) -> Ints:
        """Give each row's group."""
        return np.zeros(n_rows, int)

    def of(self, rows: Bools | Ints | slice) -> "Groups":
        """Give the groups of these rows."""
        return self

    def joined(self, others: "list[Groups]") -> "Groups":
        """Give the groups of these rows, and then of the others'."""
        return self


ONE_GROUP = Groups()


@dataclass(frozen=True, eq=False)
class SeveralGroups(Groups):
    """A figure by group has the groups as its first axis."""

    group: Ints
    shape: tuple[int, ...]

    def sums(self, rows: Floats | Ints | Bools) -> Floats:
        flat = rows.reshape(len(rows), int(np.prod(rows.shape[1:]))) if rows.ndim > 1 else rows
        return sum_by(self.group, flat, *self.shape).reshape(*self.shape, *rows.shape[1:])

    def totals(self, rows: Floats) -> Any:
        return self.sums(row_sums(rows) if rows.ndim > 1 else rows)

    def spread(self, by_group: Any) -> NDArray[Any]:
        return np.asarray(np.take(by_group, self.group, axis=0) if np.ndim(by_group) else by_group)

    def codes(self, n_rows: int) -> Ints:
        return self.group

    def of(self, rows: Bools | Ints | slice) -> Groups:
        return SeveralGroups(self.group[rows], self.shape)

    def joined(self, others: list[Groups]) -> Groups:
        return SeveralGroups(np.concatenate([own.codes(0) for own in (self, *others)]), self.shape)


def in_runs(sizes: Ints) -> SeveralGroups:
    """Group rows that lie in runs of these sizes."""
    return SeveralGroups(np.repeat(np.arange(len(sizes)), sizes), (len(sizes),))
