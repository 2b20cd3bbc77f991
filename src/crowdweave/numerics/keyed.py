"""Statistics on a few rows of a long table, which add at a cost that follows those rows."""

from dataclasses import dataclass

import numpy as np

from crowdweave.numerics.arrays import Floats, Ints, sum_by

_FEW_ROWS = 1 << 20


@dataclass(frozen=True)
class SumsByKey:
    """Values, or rows of them, that add up by an integer key.

    Adding only lays them side by side, until the later ones outnumber the first.
    """

    keys: tuple[Ints, ...]
    values: tuple[Floats, ...]

    @classmethod
    def of(cls, keys: Ints, values: Floats | Ints) -> "SumsByKey":
        return cls((keys,), (np.asarray(values, float),))

    def __add__(self, other: "SumsByKey") -> "SumsByKey":
        both = SumsByKey(self.keys + other.keys, self.values + other.values)
        first, *later = map(len, both.keys)
        return self.of(*both.merged()) if sum(later) > max(first, _FEW_ROWS) else both

    def merged(self) -> tuple[Ints, Floats]:
        """Give the distinct keys in order, and their sums."""
        keys, place = np.unique(np.concatenate(self.keys), return_inverse=True)
        return keys, sum_by(place, np.concatenate(self.values), len(keys))

    def table(self, n_keys: int) -> Floats:
        """Give a sum for each key from 0 up to `n_keys`."""
        return sum_by(np.concatenate(self.keys), np.concatenate(self.values), n_keys)
