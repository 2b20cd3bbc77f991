"""What an anonymised report calls the workers."""

import hashlib
from functools import reduce
from operator import xor

import numpy as np
import polars as pl

from crowdweave.core.labels import Labels
from crowdweave.core.values import as_text


def key_of(labels: Labels) -> int:
    """Digest all of one block's labels."""
    key = hashlib.sha256(repr(as_text(labels.workers).to_list()).encode())
    for task in labels.tasks:
        for codes in (task.layout.offsets, task.layout.members[task.layout.worker], task.label):
            key.update(codes.astype("<i8").tobytes())
    return int.from_bytes(key.digest())


def aliases_of(workers: pl.Series, keys: list[int]) -> pl.Series:
    """Number them in an order that the blocks' keys decide, so that a list of the ids cannot rebuild it."""
    key, ids = reduce(xor, set(keys)).to_bytes(32), as_text(workers).to_list()
    tickets = [hashlib.sha256(key + own.encode()).hexdigest() for own in ids]
    places, width = np.argsort(np.argsort(tickets)) + 1, len(str(len(ids)))
    return pl.Series("alias", [f"Worker {place:0{width}}" for place in places], pl.String)
