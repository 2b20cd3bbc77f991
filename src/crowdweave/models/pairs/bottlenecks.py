"""Sets of candidates that few comparisons join, such as two leagues, or the ends of a ladder.

The prior takes candidates one by one, so it holds that two large sets are level on average. But sets that
seldom meet are often kept apart because they differ. So the error of their offset is taken under a wider
prior, by which they differ as much as single candidates do.
"""

import numpy as np

from crowdweave.models.pairs.design import Design
from crowdweave.numerics.arrays import Floats, column_sums
from crowdweave.numerics.blas import one_thread

# A way to move the scores is a bottleneck if the labels resist it by under this share of what they would if
# pairs were drawn at random.
_NARROW = 0.1
_LEAST_SPREAD, _TINY = 1.0, 1e-9


def offset_errors(design: Design, curvature: Floats, prior: float, score: Floats) -> Floats:
    """Give the error that the usual prior hides, with a column for each bottleneck.

    `curvature` is the labels' alone, candidates by candidates, and `prior` is the precision of one score.
    """
    from scipy.linalg import eigh

    scale = 1 / np.sqrt(curvature.diagonal().clip(_TINY))[:, None]
    shares = curvature * scale
    shares *= scale.T
    with one_thread():
        _, ways = eigh(shares.T, subset_by_value=(-np.inf, _NARROW), overwrite_a=True, check_finite=False)
        # The first few move whole groups, which are not compared.
        ways = ways[:, design.group.max() + 1 :]
        if not ways.size:
            return np.zeros(ways.shape)
        # The signs show in the draws of ranks, so rounding must not choose them.
        ways *= np.copysign(1, np.random.default_rng(0).random(len(ways)) @ ways)
        ways = design.centred(scale * ways)
        ways /= np.sqrt(column_sums(ways**2)).clip(_TINY)
        told, fitted = column_sums(ways * (curvature @ ways)), score @ ways
    share_each = column_sums(ways**4).clip(_TINY)  # One over the number of candidates that move together.
    wide = min(prior, _LEAST_SPREAD**-2) * share_each
    held_back = fitted * (prior - wide) / (told + wide)
    return np.asarray(ways * np.sqrt(held_back**2 + 1 / (told + wide) - 1 / (told + prior)))
