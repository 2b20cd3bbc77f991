"""The matrix that takes every worker's weights to every label's score.

It has a column for each (worker, feature) pair that occurs. On any other feature a worker's weight equals the
base model's, so sparse features never cost a workers-by-features array.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crowdweave.numerics.arrays import Bools, Floats, Ints, offsets_of

Matrix = Any
"""A dense array, or a sparse one in CSR form."""

_MOST_ROTATED_FEATURES = 1024
# Above this many cells a worker, a product by BLAS repays a turn of a Python loop.
_LEAST_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Blocks:
    """A block-diagonal matrix whose blocks are rows of dense features, gathered as they are needed."""

    features: Floats
    item: Ints
    offsets: Ints
    transposed: bool = False

    @property
    def T(self) -> "Blocks":  # noqa: N802
        return Blocks(self.features, self.item, self.offsets, not self.transposed)

    def __pow__(self, power: int) -> "Blocks":
        return Blocks(self.features**power, self.item, self.offsets, self.transposed)

    def __matmul__(self, other: Floats) -> Floats:
        spans = [slice(*ends) for ends in pairwise(self.offsets)]
        blocks = (self.features.take(self.item[span], axis=0) for span in spans)
        if self.transposed:
            return np.concatenate([block.T @ other[span] for block, span in zip(blocks, spans, strict=True)])
        parts = other.reshape(len(spans), self.features.shape[1], -1)
        return np.concatenate([block @ part for block, part in zip(blocks, parts, strict=True)])


@dataclass(frozen=True, eq=False)
class Design:
    matrix: Any
    """Rows by pairs."""
    worker: Ints
    """Each pair's worker, in rising order."""
    feature: Ints
    """Each pair's feature."""
    features: Matrix
    """Items by features, turned by `basis`. The last one before turning is the intercept's constant."""
    item: Ints
    """Each row's item."""
    basis: Floats | None

    @property
    def is_dense(self) -> bool:
        """Then every worker has a pair for every feature."""
        return not sparse.issparse(self.features)

    @property
    def n_features(self) -> int:
        return int(self.features.shape[1])

    @cached_property
    def transposed(self) -> Any:
        return self.matrix.T

    @cached_property
    def core(self) -> "Core":
        matrix, n_pairs = self.matrix, len(self.feature)
        pairs, is_lone, lone_squares = np.arange(n_pairs), np.zeros((n_pairs, 1), bool), np.zeros((1, 1))
        if not self.is_dense:
            is_lone = np.bincount(matrix.indices, minlength=n_pairs)[:, None] == 1
            pairs, lone_squares = np.flatnonzero(~is_lone), squared(matrix) @ is_lone
            matrix = matrix[:, pairs]
        summing = _summing(self.feature[pairs], self.n_features)
        return Core(pairs, matrix, matrix.T, squared(matrix).T, summing, summing.T, is_lone, lone_squares)

    @cached_property
    def _by_feature(self) -> Any:
        return _summing(self.feature, self.n_features)

    @cached_property
    def _by_item(self) -> Any:
        return _summing(self.item, self.features.shape[0])

    def by_feature(self, values: Floats) -> Floats:
        """Add up rows of values by pair."""
        return np.asarray(self._by_feature @ values)

    def onto_base(self, features: Matrix, by_row: Floats) -> Floats:
        """Add up each row's features, or their squares, times its values."""
        return np.asarray(features.T @ (self._by_item @ by_row))

    def turned(self, weights: Floats) -> Floats:
        """Give every worker one model's weights, which are for the features as they were given."""
        return (weights if self.basis is None else self.basis.T @ weights).take(self.feature, axis=0)

    def unturned(self, weights: Floats) -> Floats:
        """One model's weights, or each worker's in turn, for the features as they were given."""
        if self.basis is None:
            return weights
        return (self.basis @ weights.reshape(-1, self.n_features, weights.shape[1])).reshape(weights.shape)


class Core(NamedTuple):
    """A design without its lone pairs: those that occur in one row only."""

    pairs: Ints
    matrix: Any
    transposed: Any
    squares: Any
    """The transpose, with each entry squared."""
    summing: Any
    """Features by pairs, with a one where they match. `spreading` is its transpose."""
    spreading: Any
    is_lone: Bools
    lone_squares: Floats
    """Each row's sum of squares over its lone pairs."""

    @property
    def has_lone(self) -> bool:
        return len(self.pairs) < len(self.is_lone)


def squared(matrix: Any) -> Any:
    """Entry by entry. Indicators are their own squares, which saves a copy."""
    if not sparse.issparse(matrix):
        return matrix**2
    if (matrix.data == 1).all():
        return matrix
    return sparse.csr_array((matrix.data**2, matrix.indices, matrix.indptr), shape=matrix.shape)


def _summing(feature: Ints, n_features: int) -> Any:
    entries = np.ones(len(feature)), feature.astype(np.int32), np.arange(len(feature) + 1, dtype=np.int32)
    return sparse.csc_array(entries, shape=(n_features, len(feature)))


def shared_design(features: Matrix) -> Design:
    """One model for everyone, and a row for each item."""
    features, basis = _turned_with_intercept(features)
    item, feature = map(np.arange, features.shape)
    return Design(features, np.zeros_like(feature), feature, features, item, basis)


def personal_design(features: Matrix, item: Ints, worker: Ints) -> Design:
    """A row for each label. `worker` is in rising order."""
    features, basis = _turned_with_intercept(features)
    present, per_worker = np.unique(worker, return_counts=True)
    offsets, n_features = offsets_of(per_worker), features.shape[1]
    if sparse.issparse(features):
        matrix, supports = _on_supports(features[item], offsets)
        owners = np.repeat(present, [len(support) for support in supports])
        return Design(matrix, owners, np.concatenate(supports), features, item, basis)
    if len(item) * n_features >= _LEAST_BLOCK * len(present):
        matrix = Blocks(features, item, offsets)
    else:
        columns = np.repeat(np.arange(len(present)), per_worker)[:, None] * n_features + np.arange(n_features)
        entries = features[item].ravel(), columns.ravel(), np.arange(len(item) + 1) * n_features
        matrix = sparse.csr_array(entries, shape=(len(item), len(present) * n_features))
    pairs = np.repeat(present, n_features), np.tile(np.arange(n_features), len(present))
    return Design(matrix, *pairs, features, item, basis)


def _on_supports(rows: Matrix, offsets: Ints) -> tuple[Matrix, list[Ints]]:
    """Give each worker's rows columns of their own, for the features that they hold."""
    supports: list[Ints] = []
    first = 0
    column = np.empty(rows.shape[1], rows.indices.dtype)
    for start, end in pairwise(rows.indptr[offsets]):
        support = _distinct(rows.indices[start:end])
        column[support] = np.arange(first, first + len(support))
        rows.indices[start:end] = column[rows.indices[start:end]]
        supports.append(support)
        first += len(support)
    return sparse.csr_array((rows.data, rows.indices, rows.indptr), shape=(rows.shape[0], first)), supports


def _distinct(codes: Ints) -> Ints:
    """Several times faster than `np.unique`."""
    ordered = np.sort(codes)
    return ordered[np.diff(ordered, prepend=-1) > 0]


def _turned_with_intercept(features: Matrix) -> tuple[Matrix, Floats | None]:
    """Add the intercept's constant, and turn dense features to their principal axes.

    The penalties are the same in any basis, and in this one a diagonal makes a good preconditioner.
    """
    ones = np.ones((features.shape[0], 1))
    if sparse.issparse(features):
        return sparse.hstack([features, sparse.csr_array(ones)], format="csr", dtype=float), None
    features = np.hstack([features, ones])
    if features.shape[1] > _MOST_ROTATED_FEATURES:
        return features, None
    basis = np.linalg.eigh(features.T @ features)[1]
    return features @ basis, basis
