"""Sets of candidates that few comparisons join, such as two leagues, or the ends of a ladder.

The prior takes candidates one by one, so it holds that two large sets are level on average. But sets that
seldom meet are often kept apart because they differ. So the error of their offset is taken under a wider
prior, by which they differ as much as single candidates do.
"""

from functools import cache
from typing import Any

import numpy as np

from crowdweave.models.pairs.design import Design
from crowdweave.numerics.arrays import Floats, Ints, column_sums

# A way to move the scores is a bottleneck if the labels resist it by under this share of what they would if
# pairs were drawn at random.
_NARROW = 0.1
_LEAST_SPREAD, _TINY = 1.0, 1e-9


def one_thread() -> Any:
    """Hold LAPACK to one thread within this context, since its rounding depends on their number."""
    return _libraries().limit(limits=1, user_api="blas")


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def offset_errors(design: Design, curvature: Floats, prior: float, score: Floats) -> Floats:
    """Give the error that the usual prior hides, with a column for each bottleneck.

    `curvature` is the labels' alone, candidates by candidates, and `prior` is the precision of one score.
    """
    scale = 1 / np.sqrt(curvature.diagonal().clip(_TINY))[:, None]
    curvature_in_shares = curvature * scale * scale.T
    with one_thread():
        if _has_none(curvature_in_shares, design.group, 1 / scale[:, 0]):
            return np.zeros((len(score), 0))
        shares, ways = np.linalg.eigh(curvature_in_shares)
        # The first few move whole groups, which are not compared.
        ways = ways[:, shares < _NARROW][:, design.group.max() + 1 :]
        if not ways.size:
            return ways
        ways = design.centred(scale * ways)
        ways /= np.sqrt(column_sums(ways**2)).clip(_TINY)
        told, fitted = column_sums(ways * (curvature @ ways)), score @ ways
    share_each = column_sums(ways**4).clip(_TINY)  # One over the number of candidates that move together.
    wide = min(prior, _LEAST_SPREAD**-2) * share_each
    held_back = fitted * (prior - wide) / (told + wide)
    return np.asarray(ways * np.sqrt(held_back**2 + 1 / (told + wide) - 1 / (told + prior)))


def _has_none(shares: Floats, group: Ints, size: Floats) -> bool:
    """Whether all but the moves of whole groups are resisted enough. Cholesky tells far sooner than eigh."""
    size = size / np.sqrt(np.bincount(group, size**2))[group]
    whole_groups = np.outer(size, size) * (group[:, None] == group)
    try:
        np.linalg.cholesky(shares + whole_groups - _NARROW * np.eye(len(size)))
    except np.linalg.LinAlgError:
        return False
    return True
