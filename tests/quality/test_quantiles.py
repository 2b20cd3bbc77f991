"""Statistics of numbers that lie in blocks, against numpy's of them all."""

from functools import reduce

import numpy as np
import pytest

from crowdweave.core.total import Total
from crowdweave.engine.shards import added
from crowdweave.numerics.moments import moments_of
from crowdweave.quality.quantiles import quantile_of


class Parts(Total):
    def __init__(self, parts):
        self.parts = parts

    def __call__(self, function, *arguments):
        return reduce(added, (function(None, part, *arguments) for part in self.parts))

    def map(self, function, *arguments):
        return Parts([function(None, part, *arguments)[1] for part in self.parts])


@pytest.mark.parametrize("share", [0, 0.5, 0.9, 1])
@pytest.mark.parametrize("digits", [0, 9])
def test_a_quantile_is_exact_among_uneven_blocks_and_ties(share, digits):
    rng = np.random.default_rng(0)
    parts = [rng.normal(place, 1, n).round(digits) for place, n in enumerate([5000, 0, 1, 12_345, 700])]
    found = quantile_of(Parts(parts), lambda _, part: part, share)
    assert found == pytest.approx(np.quantile(np.concatenate(parts), share), rel=1e-12)


def test_moments_keep_their_digits_far_from_zero():
    table = 1e9 + np.random.default_rng(0).normal(size=(2, 100)).cumsum(axis=0)
    found = moments_of(*table[:, :0]) + moments_of(*table[:, :30]) + moments_of(*table[:, 30:])
    np.testing.assert_allclose(found.products / 99, np.cov(table), rtol=1e-6)
