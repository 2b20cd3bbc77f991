"""The digamma function for large tables: several times as fast as scipy's, whose loop is not vectorised."""

import numpy as np

from crowdweave.numerics.arrays import Floats
from crowdweave.numerics.jit import jit
from crowdweave.numerics.rows import log_of

# The asymptotic series in 1 / x**2, highest power first.
_SERIES = (-691 / 32760, 1 / 132, -1 / 240, 1 / 252, -1 / 120, 1 / 12)


def digamma(values: Floats) -> Floats:
    """Of positive values, to eleven digits."""
    found = np.empty(values.shape, values.dtype)
    _fill(found.ravel(), values.ravel())
    return found


@jit
def _fill(found: Floats, values: Floats) -> None:
    """From log(x + 6) to digamma(x + 6) by the series, and then six steps down."""
    for at in range(len(values)):
        x = np.float64(values[at])
        inverse, series = 1 / (x + 6), 0.0
        for term in range(len(_SERIES)):
            series = (series + _SERIES[term]) * (inverse * inverse)
        # 1 / x + ... + 1 / (x + 5), paired from both ends and put over one denominator.
        p = x * (x + 5)
        steps = (2 * x + 5) * ((3 * p + 20) * p + 24) / (p * (p + 4) * (p + 6))
        found[at] = log_of(x + 6) - (inverse / 2 + series + steps)
