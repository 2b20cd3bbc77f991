"""The leading eigenvectors of a symmetric matrix that is too large to write out."""

from collections.abc import Callable

import numpy as np

from crowdweave.numerics.arrays import Floats

_MOST_STEPS = 32
_NOTHING_NEW = 1e-10


def leading_axes(times: Callable[[Floats], Floats], start: Floats, n_axes: int) -> tuple[Floats, Floats]:
    """Give the highest eigenvalues, and their vectors as columns, by Lanczos's method from `start`.

    `times` multiplies a vector by the matrix. Unlike ARPACK, this draws no random numbers and cannot fail:
    it is exact up to 32 rows, and an axis that it does not reach is zero.
    """
    basis, images = np.zeros((2, max(min(len(start), _MOST_STEPS), n_axes), len(start)))
    image = start
    for step in range(len(basis)):
        new = image
        for _ in range(2):  # Once leaves rounding errors that grow.
            new = new - np.einsum("s,sr->r", np.einsum("sr,r->s", basis, new), basis)
        if (length := np.sqrt((new**2).sum())) <= _NOTHING_NEW * np.sqrt((image**2).sum()):
            break
        basis[step] = new / length
        images[step] = image = times(basis[step])
    sizes, axes = (
        own[..., ::-1][..., :n_axes] for own in np.linalg.eigh(np.einsum("sr,tr->st", basis, images))
    )
    return sizes, np.einsum("sr,sa->ra", basis, axes)
