"""What a history keeps of one worker in one stored task, packed as bytes.

A row holds a question (0, or a tag's place), a label, and for each true class the expected number of such
labels. With many classes it holds only how many labels were right and how many wrong.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crowdweave.core.labels import Task, Total
from crowdweave.core.votes import Votes
from crowdweave.engine.shards import ByTask
from crowdweave.numerics.arrays import Floats, Ints, offsets_of, ratio, row_sums, sum_by
from crowdweave.numerics.keyed import SumsByKey

MOST_CLASSES = 50

Expected = ByTask[SumsByKey]
"""By question: the rows' counts, under the key worker * width + label."""


def row_type_of(n_classes: int) -> np.dtype[Any]:
    width = n_classes if n_classes <= MOST_CLASSES else 2
    return np.dtype([("question", "<u2"), ("label", "<u2"), ("counts", "<f4", (width,))])


def packed(questions: Expected, n_workers: int) -> list[bytes]:
    """By worker."""
    workers, tables = [], []
    for place, sums in questions.items():
        keys, counts = sums.merged()
        worker, label = np.divmod(keys, counts.shape[1])
        table = np.empty(len(worker), row_type_of(counts.shape[1]))
        table["question"], table["label"], table["counts"] = place, label, counts
        used = row_sums(counts) > 0
        workers.append(worker[used])
        tables.append(table[used])
    if not tables:
        return [b""] * n_workers
    worker = np.concatenate(workers)
    return blobs_of(np.concatenate(tables)[np.argsort(worker, kind="stable")], worker, n_workers)


def blobs_of(rows: NDArray[Any], worker: Ints, n_workers: int) -> list[bytes]:
    """`rows` are sorted by worker."""
    data, ends = rows.tobytes(), offsets_of(np.bincount(worker, minlength=n_workers)) * rows.itemsize
    return [data[start:end] for start, end in pairwise(ends.tolist())]


def expected(votes: Votes, probabilities: Floats, weight: Floats) -> SumsByKey:
    """Count one block's rows of a question. `weight` says how much each label counts."""
    if votes.n_classes > MOST_CLASSES:
        right = votes.support(probabilities)
        counts = sum_by(votes.worker, np.column_stack([right, 1 - right]) * weight[:, None], votes.n_workers)
        return SumsByKey.of(2 * np.arange(votes.n_workers), counts)
    matrix = votes.matrix.copy()
    matrix.data = weight
    return SumsByKey.of(votes.pairs.worker * votes.n_classes + votes.pairs.label, matrix.T @ probabilities)


def share_of(weighted: Total) -> Floats:
    """By worker: the mean weight of their labels."""
    weight, n_labels = weighted(_weights)
    return ratio(weight, n_labels, empty=0)


def _weights(task: Task, held: tuple[Any, Floats]) -> tuple[Floats, Ints]:
    return task.layout.by_worker(held[1]), task.layout.per_worker


def rows_in(blobs: pl.Series, row_type: np.dtype[Any]) -> tuple[Ints, NDArray[Any]]:
    """Give the place of the blob that each row came from, and the rows."""
    sizes = blobs.bin.size().to_numpy() // row_type.itemsize
    return np.repeat(np.arange(len(blobs)), sizes), np.frombuffer(b"".join(blobs.to_list()), row_type)
