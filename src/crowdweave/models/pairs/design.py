"""Who met whom, and the equations for the unknowns.

The unknowns are the scores, and then the extras: the controls' effects, and last the crowd's side bias.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crowdweave.models.pairs.census import Census, Edges
from crowdweave.models.pairs.question import Comparisons
from crowdweave.numerics.arrays import Bools, Floats, Ints, column_sums, compact, ratio, row_sums, sum_by

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_STEPS = 300
# The share of what the labels tell of the side that must be left once the candidates explain what they can.
_SIDE_APART = 0.02


class Extras(NamedTuple):
    units: Floats
    """What each control is divided by, so that its typical size is 1."""
    tells_side: bool
    """Whether a liking for the left can be told from the candidates that stand there."""

    def of(self, task: Comparisons) -> Floats:
        """Give extras by items: each control, and then the mean of `shown`, or 0 if that tells nothing."""
        side = ratio(task.by_item(task.shown), task.per_item, empty=0)  # type: ignore[arg-type]
        return np.vstack([(task.controls / self.units).T, side * self.tells_side])


@dataclass(frozen=True, eq=False)
class Design:
    left: Ints
    """By edge, as are the next two."""
    right: Ints
    n_labels: Floats
    extras: Extras
    group: Ints
    tells_spread: Bools
    """By candidate: whether its group has more labels than it takes to join it. A lone win has no size."""

    @property
    def n_candidates(self) -> int:
        return len(self.group)

    @property
    def n_unknowns(self) -> int:
        return self.n_candidates + len(self.extras.units) + 1

    def centred(self, scores: Floats) -> Floats:
        """Take each group's mean from its scores, or from its rows of them."""
        if len(sizes := np.bincount(self.group)) == 1:  # Several times as fast.
            return np.asarray(scores - scores.mean(axis=0))
        return scores - (sum_by(self.group, scores, len(sizes)).T / sizes).T[self.group]


def design_of(task: Comparisons, census: Census, edges: Edges) -> Design:
    units = np.sqrt(census.control_squares / max(census.n_items, 1))
    units[units == 0] = 1
    extras = Extras(units, task.models_workers and _tells_side(edges, task.n_candidates))
    n_labels = row_sums(edges.said)
    group = _groups(edges.left[n_labels > 0], edges.right[n_labels > 0], task.n_candidates)
    sizes = np.bincount(group)
    tells_spread = (sum_by(group[edges.left], n_labels, len(sizes)) >= sizes)[group]
    return Design(edges.left, edges.right, n_labels, extras, group, tells_spread)


def gap_matrix(left: Ints, right: Ints, n_candidates: int, extras: Floats) -> "csr_array":
    """Make the sparse matrix from the unknowns to these gaps. `extras` is extras by gaps, and may be none."""
    from scipy.sparse import csr_array

    width = len(extras) + 2
    values, columns = np.empty((len(left), width)), np.empty((len(left), width), np.int32)
    values[:, 0] = left != right
    values[:, 1], values[:, 2:] = -values[:, 0], extras.T
    columns[:, 0], columns[:, 1], columns[:, 2:] = left, right, n_candidates + np.arange(len(extras))
    entries = values.ravel(), columns.ravel(), np.arange(len(left) + 1, dtype=np.int32) * width
    return csr_array(entries, shape=(len(left), n_candidates + len(extras)))


def gram_matrices(task: Comparisons, extras: Floats, *weights: Floats) -> list["csr_array"]:
    """Give G' W G for the items' `gap_matrix` and each of these weights, from sums by edge."""
    from scipy.sparse import csr_array, diags_array, hstack, vstack

    n = task.n_candidates
    keys, edge = compact(task.left.astype(np.int64) * n + task.right, n**2)
    offsets = np.searchsorted(keys, n * np.arange(n + 1))

    def gram(weight: Floats) -> "csr_array":
        met = csr_array((sum_by(edge, weight, len(keys)), keys % n, offsets), (n, n))
        met, weighed = met + met.T, weight * extras
        crossed = csr_array(sum_by(task.left, weighed.T, n) - sum_by(task.right, weighed.T, n))
        corner = csr_array(np.einsum("ki,li->kl", weighed, extras))
        top, bottom = [csr_array(diags_array(met.sum(axis=1)) - met), crossed], [crossed.T.tocsr(), corner]
        return vstack([hstack(top), hstack(bottom)])

    return [*map(gram, weights)]


def _tells_side(edges: Edges, n: int) -> bool:
    """It cannot be told if each candidate keeps to one side, as a baseline may."""
    on_left = sum_by(edges.left, edges.net_shown, n) - sum_by(edges.right, edges.net_shown, n)
    seen = sum_by(edges.left, edges.n_sided, n) + sum_by(edges.right, edges.n_sided, n)
    return bool(ratio(on_left**2, seen, empty=0).sum() < (1 - _SIDE_APART) * seen.sum())


def _groups(left: Ints, right: Ints, n: int) -> Ints:
    """Number the connected groups, the largest first."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not n:
        return np.zeros(0, int)
    links = coo_array((np.ones(len(left), bool), (left, right)), shape=(n, n))
    group = connected_components(links, directed=False)[1]
    return np.asarray(np.argsort(np.argsort(-np.bincount(group), kind="stable"))[group])


def solve(times: Callable[[Floats], Floats], diagonal: Floats, targets: Floats, slack: float) -> Floats:
    """Solve for each column of `targets` by conjugate gradients, until its residual is `slack` of it."""
    solution, residual = np.zeros_like(targets), targets.copy()
    direction = residual / diagonal[:, None]
    size = first_size = column_sums(residual * direction)
    for _ in range(_MOST_STEPS):
        if (size <= slack**2 * first_size).all():
            break
        bent = times(direction)
        length = ratio(size, column_sums(direction * bent), empty=0)
        solution += length * direction
        residual -= length * bent
        conditioned, earlier = residual / diagonal[:, None], size
        size = column_sums(residual * conditioned)
        direction = conditioned + ratio(size, earlier, empty=0) * direction
    return solution
