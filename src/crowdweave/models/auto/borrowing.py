"""What a task's confusion matrices take from the same workers' other tasks.

Every task lends a prediction of each worker's skill, through the ability model. A task with the same
classes also lends its counts, times the share of the variance in ability that the two have in common.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from crowdweave.core.record import VotesRecord
from crowdweave.core.votes import Votes
from crowdweave.engine.batches import Batch
from crowdweave.models.auto.loans import Loans
from crowdweave.models.fast_tlc.joint import Solution
from crowdweave.models.shared.start import PSEUDO_COUNT
from crowdweave.numerics.arrays import Floats, Ints, blocks_of, compact, sum_by
from crowdweave.numerics.logspace import vote_weight


class Borrowed(NamedTuple):
    """In a batch, `side` and `crowd` have a first axis of tasks."""

    side: Floats
    """1 if the crowd is better than chance, and -1 if it is reversed."""
    edge: Floats
    """By worker: the predicted log odds of being right, less the crowd's."""
    strength: Floats
    """By worker: how many labels that prediction is worth."""
    pairs: Floats
    """Counts, pairs by true classes."""
    rows: Floats
    """Counts, workers by true classes."""
    crowd: Floats
    """Counts, labels by true classes."""


def borrow(batch: Batch, solution: Solution, loans: Loans) -> Borrowed:
    """Gather what the solution's tasks lend to those of a batch."""
    votes, hierarchy, prior = batch.votes, solution.joint.hierarchy, solution.of_batch(batch)[0]
    indices, tasks = batch.by_task(batch.indices), votes.worker_tasks
    accuracy = solution.fitted(batch).response.accuracy(np.append(prior.mean, hierarchy.level[indices]))
    odds = vote_weight(accuracy.clip(1e-6, 1 - 1e-6), votes.n_classes)
    own, usual = odds[: votes.n_workers], odds[votes.n_workers :].reshape(tasks.shape)
    strength = PSEUDO_COUNT * tasks.spread(hierarchy.variance[indices]) * prior.precision
    pairs, rows, crowd = _counts(batch, loans)
    crowd = crowd.reshape(*tasks.shape, votes.n_classes, votes.n_classes)
    return Borrowed(np.copysign(1, usual), own - tasks.spread(usual), strength, pairs, rows, crowd)


def nothing_for(votes: Votes) -> Borrowed:
    """Give what `borrow` will for an ordinary crowd that is fitted alone, except for the `strength`."""
    heights = len(votes.pairs.worker), votes.n_workers, votes.n_classes
    edge, strength = np.zeros(votes.n_workers), np.full(votes.n_workers, float(PSEUDO_COUNT))
    return Borrowed(np.ones(()), edge, strength, *(np.zeros((height, votes.n_classes)) for height in heights))


def _counts(batch: Batch, loans: Loans) -> tuple[Floats, Floats, Floats]:
    """Add up the lenders' counts: by pair, by worker, and by task and label."""
    votes, n_tasks, n_classes = batch.votes, len(batch.tasks), batch.votes.n_classes
    share, lender = loans.share[batch.indices], loans.lender[batch.indices]
    if not share.any():
        heights = len(votes.pairs.worker), votes.n_workers, n_tasks * n_classes
        by_pair, by_worker, by_label = (np.zeros((height, n_classes)) for height in heights)
        return by_pair, by_worker, by_label
    # A lender is put into the terms of each list of classes once, however many tasks have that list.
    wanted = loans.names[batch.indices][:, None] * len(loans.records) + lender
    _, first, source = np.unique(wanted[share > 0], return_index=True, return_inverse=True)
    borrowers = (batch.tasks[place] for place in np.nonzero(share)[0][first])
    records = [
        _in_terms_of(own.names, loans.records[n])
        for own, n in zip(borrowers, lender[share > 0][first], strict=True)
    ]
    lender[:], lender[share > 0] = 0, source
    origin = np.repeat(np.arange(len(records)), [len(own[0]) for own in records])
    worker, label, counts = map(np.concatenate, zip(*records, strict=True))
    members, seat = compact(
        np.append(votes.members, worker), max(votes.members.max(), worker.max(initial=0)) + 1
    )
    own_seat, seat = seat[: votes.n_workers], seat[votes.n_workers :]

    def lent(task: Ints, key: Ints, their_key: Ints, n_keys: int) -> Floats:
        """For each of the batch's rows, add up the counts that have its key, times their lender's share."""
        keys, row = compact(origin * n_keys + their_key, len(records) * n_keys)
        table = np.vstack([sum_by(row, counts, len(keys)), np.zeros(n_classes)])
        find = _finder(keys, len(records) * n_keys, len(key) * share.shape[1])
        return _mixed(table, find, lender * n_keys, share, task, key)

    task, pairs = votes.worker_tasks.codes(votes.n_workers), votes.pairs
    said = own_seat[pairs.worker] * n_classes + pairs.label
    return (
        lent(task[pairs.worker], said, seat * n_classes + label, len(members) * n_classes),
        lent(task, own_seat, seat, len(members)),
        lent(*np.divmod(np.arange(n_tasks * n_classes), n_classes), label, n_classes),
    )


def _in_terms_of(names: Sequence[str], record: VotesRecord | None) -> tuple[Ints, Ints, Floats]:
    """Give a record's workers, labels and counts for these classes alone, in their order."""
    assert record is not None
    if record.names == names:
        return record.worker, record.label, record.counts
    own = {name: place for place, name in enumerate(names)}
    place = np.array([own.get(name, -1) for name in record.names])
    kept = place[record.label] >= 0
    counts = np.zeros((np.count_nonzero(kept), len(names)))
    counts[:, place[place >= 0]] = record.counts[kept][:, place >= 0]
    return record.worker[kept], place[record.label[kept]], counts


def _finder(keys: Ints, n_keys: int, n_wanted: int) -> Callable[[Ints], Ints]:
    """Make a function that gives each key's place among the sorted `keys`, or else their number."""
    if n_keys <= 4 * n_wanted:
        places = np.full(n_keys, len(keys), np.int32)
        places[keys] = np.arange(len(keys))
        return places.take
    ended = np.append(keys, -1)
    return lambda wanted: np.where(ended[at := np.searchsorted(keys, wanted)] == wanted, at, len(keys))


def _mixed(
    table: Floats, find: Callable[[Ints], Ints], first: Ints, share: Floats, task: Ints, key: Ints
) -> Floats:
    """Mix the table's rows. `first` and `share` are tasks by lenders: their first key, and their weight."""
    from scipy.sparse import csr_array

    mixed, width = np.empty((len(key), table.shape[1])), share.shape[1]
    for block in blocks_of(np.broadcast_to(0.0, (len(key), width))):
        row = find(first.take(task[block], axis=0) + key[block, None]).ravel()
        entries = (
            share.take(task[block], axis=0).ravel(),
            row,
            np.arange(0, len(row) + 1, width, dtype=row.dtype),
        )
        mixed[block] = csr_array(entries, (len(row) // width, len(table))) @ table
    return mixed
