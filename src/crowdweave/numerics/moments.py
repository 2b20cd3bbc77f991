"""Means and covariances that can be put together from those of parts, without losing digits."""

from dataclasses import dataclass

import numpy as np

from crowdweave.numerics.arrays import Floats


@dataclass(frozen=True)
class Moments:
    """Of a few columns of numbers."""

    n: int
    mean: Floats
    products: Floats
    """Columns by columns: the sums of the products of their departures from the mean."""
    low: Floats
    high: Floats

    @property
    def variance(self) -> Floats:
        return np.asarray(self.products.diagonal() / max(self.n, 1))

    def __add__(self, other: "Moments") -> "Moments":
        if not (self.n and other.n):
            return self if self.n else other
        n, gap = self.n + other.n, other.mean - self.mean
        products = self.products + other.products + np.outer(gap, gap) * (self.n * other.n / n)
        ends = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Moments(n, self.mean + gap * (other.n / n), products, *ends)


def moments_of(*columns: Floats) -> Moments:
    table = np.array(columns, float)
    mean = table.sum(axis=1) / max(table.shape[1], 1)
    centred, ends = table - mean[:, None], (table.min(1, initial=np.inf), table.max(1, initial=-np.inf))
    return Moments(table.shape[1], mean, np.einsum("in,jn->ij", centred, centred), *ends)
