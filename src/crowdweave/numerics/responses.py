"""The ability model's tables by worker, each made in one pass. `Response` is their numpy twin.

`boost` is eases by workers, `guess` classes by workers, and `exposure` workers by eases by classes. A worker
names the truth with a chance of `boost * guess / total`, where `total = 1 + (boost - 1) * guess`.
"""

from crowdweave.numerics.arrays import Floats
from crowdweave.numerics.jit import jit


@jit
def totals(boost: Floats, guess: Floats, out: Floats) -> None:
    """Fill in each `total`, as workers by eases by classes."""
    for worker in range(len(out)):
        for ease in range(len(boost)):
            for truth in range(len(guess)):
                out[worker, ease, truth] = 1 + (boost[ease, worker] - 1) * guess[truth, worker]


@jit
def hits_by_ease(boost: Floats, guess: Floats, exposure: Floats, mean: Floats, variance: Floats) -> None:
    """Fill in the moments of the number of right labels, as eases by workers."""
    for worker in range(len(exposure)):
        for ease in range(len(boost)):
            own, hits, spread = boost[ease, worker], 0.0, 0.0
            for truth in range(len(guess)):
                right = own * guess[truth, worker] / (1 + (own - 1) * guess[truth, worker])
                hits += exposure[worker, ease, truth] * right
                spread += exposure[worker, ease, truth] * right * (1 - right)
            mean[ease, worker], variance[ease, worker] = hits, spread


@jit
def hits_by_class(
    boost: Floats, guess: Floats, exposure: Floats, mean: Floats, variance: Floats, scaled: Floats
) -> None:
    """Fill in the same moments, and the sum of `exposure / total`, as classes by workers."""
    for worker in range(len(exposure)):
        for truth in range(len(guess)):
            own, hits, spread, seen = guess[truth, worker], 0.0, 0.0, 0.0
            for ease in range(len(boost)):
                share = 1 / (1 + (boost[ease, worker] - 1) * own)
                right = boost[ease, worker] * own * share
                hits += exposure[worker, ease, truth] * right
                spread += exposure[worker, ease, truth] * right * (1 - right)
                seen += exposure[worker, ease, truth] * share
            mean[truth, worker], variance[truth, worker], scaled[truth, worker] = hits, spread, seen
