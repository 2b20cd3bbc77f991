from itertools import chain, combinations, pairwise

import pytest

from crowdweave.cluster.tree import Subtotal, folded


def halves(first, last):
    middle = (first + last) // 2
    return first if middle == first else (halves(first, middle), halves(middle, last))


@pytest.mark.parametrize("n_blocks", [1, 2, 5, 10])
def test_however_the_blocks_are_seated_they_add_in_the_same_tree(n_blocks):
    def fold(parts):
        return folded(parts, n_blocks, lambda *pair: pair)

    for cuts in chain.from_iterable(combinations(range(1, n_blocks), n) for n in range(4)):
        runs = (range(*ends) for ends in pairwise([0, *cuts, n_blocks]))
        seats = [fold(Subtotal(block, block + 1, block) for block in run) for run in runs]
        assert fold(chain(*seats)) == [(0, n_blocks, halves(0, n_blocks))]
        assert cuts != (n_blocks // 2,) or [len(own) for own in seats] == [1, 1]
