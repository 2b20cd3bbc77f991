"""Tasks fitted side by side come out as they do one by one."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from crowdweave.engine import batches
from crowdweave.engine.run import Run

pytestmark = pytest.mark.filterwarnings("ignore::crowdweave.CrowdweaveWarning")


def tasks_of(n_classes):
    """Seven tasks with a copier. Three have gold, of which one is reversed, and the last lacks a class."""
    rng = np.random.default_rng(n_classes)
    item, worker = np.nonzero(rng.random((280, 8)) < 0.7)
    is_right = rng.random(len(item)) < np.linspace(0.5, 0.9, 8)[worker]
    label = np.where(is_right, item, item + rng.integers(1, n_classes, len(item))) % n_classes
    labels = pl.DataFrame({"task": item // 40, "item": item, "worker": worker, "label": label})
    copy = labels.filter(pl.col("task") % 2 == 0, worker=0).with_columns(pl.col("worker") + 8)
    known = np.flatnonzero(np.arange(120) % 40 < 30)
    gold = pl.DataFrame({"task": known // 40, "item": known, "label": (known + (known >= 80)) % n_classes})
    return pl.concat([labels, copy]).filter((pl.col("task") < 6) | (pl.col("label") < 3)), gold


def both_ways(monkeypatch, labels, **settings):
    together = cw.aggregate(labels, **settings)
    monkeypatch.setattr(batches, "BATCH_CELLS", 0)
    return together, cw.aggregate(labels, **settings)


@pytest.mark.parametrize(("n_classes", "kind"), [(2, "class"), (4, "class"), (4, "ordinal")])
def test_the_default_gives_the_same_in_batches(monkeypatch, n_classes, kind):
    labels, gold = tasks_of(n_classes)
    together, alone = both_ways(monkeypatch, labels, gold=gold, kind=kind)
    for table in "probabilities", "tasks":
        assert_frame_equal(getattr(together, table), getattr(alone, table))
    for name in "abilities", "copies":
        assert_frame_equal(together.details[name], alone.details[name])
    assert len(together.details["copies"])
    for one, other in zip(together._outcome.fits, alone._outcome.fits, strict=True):
        assert one.weigh(35) == pytest.approx(other.weigh(35))


@pytest.mark.parametrize("max_iter", [12, 500])
def test_each_task_of_dawid_skene_stops_in_its_own_round(monkeypatch, max_iter):
    labels, gold = tasks_of(4)
    together, alone = both_ways(monkeypatch, labels, gold=gold, model=cw.DawidSkene(max_iter=max_iter))
    assert together.tasks["iterations"].n_unique() > 2
    for table in "probabilities", "tasks":
        assert_frame_equal(getattr(together, table), getattr(alone, table))
    for one, other in zip(together._outcome.fits, alone._outcome.fits, strict=True):
        assert one.ending.objective == pytest.approx(other.ending.objective)


def test_batches_hold_alike_tasks_up_to_a_size(monkeypatch):
    tasks = [task.votes for task in cw.read(tasks_of(4)[0]).tasks]

    def dealt(most_cells, sorts=()):
        monkeypatch.setattr(batches, "BATCH_CELLS", most_cells)
        return [batch.indices for batch in batches.batches_of(tasks, Run(), sorts)]

    assert dealt(10**6) == [[0, 1, 2, 3, 4, 5], [6]]
    assert dealt(10**6, "abababa") == [[0, 2, 4], [1, 3, 5], [6]]
    assert [len(own) in (2, 3, 4) for own in dealt(3500)] == [True, True, False]
    assert dealt(1000) == [[index] for index in range(7)]
