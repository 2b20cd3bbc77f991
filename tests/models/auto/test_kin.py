"""The search for related tasks and what they lend, against every task held to every other."""

import numpy as np
import polars as pl
import pytest

import crowdweave as cw
from crowdweave.core.record import VotesRecord
from crowdweave.engine.batches import batches_of
from crowdweave.engine.run import Run
from crowdweave.models.auto import borrowing
from crowdweave.models.auto.loans import Loans
from crowdweave.models.shared.hierarchy import cells_of
from crowdweave.models.shared.kin import closest
from crowdweave.numerics.axes import leading_axes


@pytest.mark.parametrize("size", [4, 200])
def test_leading_axes_are_the_top_eigenvectors(size):
    rng = np.random.default_rng(0)
    noise, signal = rng.normal(size=(size, size)), rng.normal(size=(size, 3))
    matrix = noise + noise.T + signal * [3, 2, -5] @ signal.T
    sizes, axes = leading_axes(matrix.dot, np.ones(size), 2)
    every, vectors = np.linalg.eigh(matrix)
    assert sizes == pytest.approx(every[:-3:-1])
    assert np.abs(axes) == pytest.approx(np.abs(vectors[:, :-3:-1]), abs=1e-6)


def test_a_matrix_of_zeros_has_no_axes():
    assert not any(part.any() for part in leading_axes(lambda axis: 0 * axis, np.zeros(3), 2))


def test_kin_are_the_tasks_that_share_a_worker():
    rng = np.random.default_rng(0)
    works, directions = rng.random((60, 200)) < 0.04, rng.uniform(-0.5, 0.5, (60, 3))
    cells = cells_of([np.flatnonzero(row) for row in works], np.zeros(60))[0]
    kin = closest(cells, directions, lambda own: own.correlation.clip(0), 3)
    table = directions @ directions.T * (works @ works.T) * ~np.eye(60, dtype=bool)
    best = [
        (task, other)
        for task in range(60)
        for other in np.argsort(-table[task])[:3]
        if table[task, other] > 0
    ]
    assert [*zip(kin.task, kin.other, strict=True)] == best
    assert kin.correlation == pytest.approx(table[kin.task, kin.other])


def test_a_worker_in_every_task_does_not_pair_them_all():
    directions = np.random.default_rng(0).random((1000, 1))
    kin = closest(
        cells_of([np.arange(9)] * 1000, np.zeros(1000))[0], directions, lambda own: own.correlation, 999
    )
    assert len(kin.task) < 50 * 1000
    assert np.count_nonzero(kin.other == directions.argmax()) == 999


@pytest.mark.parametrize("n_strangers", [5, 2000])
def test_lent_counts_are_matched_by_worker_and_class(n_strangers):
    rng = np.random.default_rng(0)
    task, item, worker = np.nonzero(rng.random((2, 6, 7)) < 0.4)
    label = np.array([list("abc"), list("bcd")])[task, rng.integers(0, 3, len(task))]
    labels = cw.read(pl.DataFrame({"task": task, "item": item, "worker": worker, "label": label}))
    (batch,) = batches_of([own.votes for own in labels.tasks], Run())
    records = []
    for names in "abc", "dcba":
        who, said = np.nonzero(rng.random((7 + n_strangers, len(names))) < 0.6)
        records.append(VotesRecord("", tuple(names), who, said, rng.random((len(who), len(names)))))
    loans = Loans(np.array([[0, 1], [1, 0]]), np.array([[0.5, 0.2], [0.9, 0.0]]), np.arange(2), records)
    pairs, rows, crowd = borrowing._counts(batch, loans)

    for place, votes in enumerate(batch.tasks):
        table = np.zeros((7 + n_strangers, 3, 3))
        for lender, share in zip(loans.lender[place], loans.share[place], strict=True):
            record = records[lender]
            seats = [record.names.index(name) for name in votes.names if share]
            for own, seat in enumerate(seats):
                given = record.label == seat
                table[record.worker[given], own] += share * record.counts[given][:, seats]
        assert pairs[batch.pairs[place]] == pytest.approx(
            table[votes.members[votes.pairs.worker], votes.pairs.label]
        )
        assert rows[batch.crowds[place]] == pytest.approx(table.sum(axis=1)[votes.members])
        assert crowd[3 * place : 3 * place + 3] == pytest.approx(table.sum(axis=0))
