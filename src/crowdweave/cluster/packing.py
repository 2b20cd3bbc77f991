"""Part a value into its arrays, which may go to a shared folder, and the recipe that puts them together.

Only the recipe is a pickle, and it never leaves the result. So nothing that others can write is ever run.
"""

import hashlib
import io
import pickle
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.numerics.arrays import Ints, offsets_of


class Recipe(NamedTuple):
    steps: bytes
    ends: Ints
    """Of each array among the data."""
    digest: bytes

    def fits(self, data: bytes) -> bool:
        return hashlib.sha256(data).digest() == self.digest


def packed(value: object) -> tuple[Recipe, bytes]:
    """Give the recipe, and the arrays as bare numbers and Arrow."""
    steps, arrays = io.BytesIO(), list[pickle.PickleBuffer]()
    _Packer(steps, protocol=5, buffer_callback=arrays.append).dump(value)
    parts = [own.raw() for own in arrays]
    data, ends = b"".join(parts), offsets_of(np.array([len(own) for own in parts], int))
    return Recipe(steps.getvalue(), ends, hashlib.sha256(data).digest()), data


def unpacked(recipe: Recipe, data: bytes) -> Any:
    """Undo `packed`, for data that the recipe `fits`."""
    whole = np.frombuffer(data, np.uint8)
    # Copied, so that each array is aligned and can be written to.
    return pickle.loads(recipe.steps, buffers=(whole[a:b].copy() for a, b in pairwise(recipe.ends.tolist())))


class _Packer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, pl.Series) and len(value):
            arrow = value.to_frame().write_ipc(None, compression="lz4", compat_level=pl.CompatLevel.oldest())
            return _series, (pickle.PickleBuffer(arrow.getbuffer()),)
        if isinstance(value, pl.DataFrame) and value.width:
            return pl.DataFrame, (value.get_columns(),)
        if type(value) is np.ndarray and value.size and value.dtype == np.int64 and value.min() >= 0:
            return _widened, (value.astype(np.min_scalar_type(value.max())),)
        if type(value) is np.ndarray and not (value.flags.c_contiguous or value.flags.f_contiguous):
            return value.copy().__reduce_ex__(5)
        return NotImplemented


def _series(arrow: Any) -> pl.Series:
    return pl.read_ipc(io.BytesIO(arrow)).to_series()


def _widened(codes: Ints) -> Ints:
    return codes.astype(np.int64)
