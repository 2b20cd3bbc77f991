"""Several blocks give the verdicts of one, with every sign and every further table."""

import pickle
import threading
from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from crowdweave.cluster import totals
from crowdweave.cluster.lockstep import served, together
from crowdweave.history import stream
from crowdweave.quality import meetings, quantiles
from tests.cluster.support import scattered
from tests.history.weeks import SKILLS, week

pytestmark = pytest.mark.filterwarnings("ignore::crowdweave.CrowdweaveWarning")

CLOSE = {"rel_tol": 1e-6, "abs_tol": 1e-7}
GUESSER, CONSTANT, HASTY, TIRED, COPIER, COPIED, LOW = range(7)


def cheating_crowd(kind, n_items=330, n_workers=12, seed=0):
    """Labels on a scale of 0 to 3 with planted faults, and gold for some items."""
    rng = np.random.default_rng(seed)
    truth, shape = rng.integers(4, size=n_items), (n_items, n_workers)
    accuracy = np.full(shape, 0.85)
    accuracy[:, GUESSER], accuracy[n_items // 2 :, TIRED], accuracy[:, COPIED] = 0, 0, 0.5
    given = np.where(rng.random(shape) < accuracy, truth[:, None], rng.integers(4, size=shape))
    given[:, CONSTANT], given[:, COPIER], given[:, LOW] = 2, given[:, COPIED], (truth - 1).clip(0)
    item, worker = np.nonzero(rng.random(shape) < 0.7)
    write = {
        "tags": lambda values: np.array(["a", "a|b", "b|c", "c"])[values],
        "number": lambda values: values + 0.5,
    }.get(kind, np.asarray)
    labels = pl.DataFrame(
        {
            "item": item,
            "worker": worker,
            "label": write(given[item, worker]),
            "time": 1_735_689_600 + 60 * item,
            "seconds": rng.uniform(5, 15, len(item)) / np.where(worker == HASTY, 10, 1),
            "text": [f"about {own}" for own in item],
        }
    )
    return labels, pl.DataFrame({"item": np.arange(n_items), "label": write(truth)})[::11]


def assert_same_verdicts(spread, alone, names=None):
    assert spread.warnings == alone.warnings
    assert_frame_equal(spread.workers, alone.workers, **CLOSE)
    assert list(spread.details) == list(alone.details)
    for name in alone.details if names is None else names:
        assert_frame_equal(spread.details[name], alone.details[name], **CLOSE)


@pytest.mark.parametrize(
    ("kind", "signs"),
    [
        ("class", {COPIER: "same wrong answer", LOW: "Leans toward"}),
        pytest.param("ordinal", {COPIER: "same wrong answer", LOW: "steps lower"}, marks=pytest.mark.slow),
        ("number", {LOW: "lower than the rest"}),
        pytest.param("tags", {}, marks=pytest.mark.slow),
    ],
)
def test_every_sign_is_found_as_on_one_machine(no_nodes, tmp_path, monkeypatch, kind, signs):
    # So that these few labels are more than any block may hand over.
    monkeypatch.setattr(meetings, "_MOST_ITEMS", 100)
    monkeypatch.setattr(quantiles, "_MARKS", 20)
    monkeypatch.setattr(totals, "_MOST_HANDS", 2)
    labels, gold = cheating_crowd(kind)
    job = partial(cw.aggregate, scattered(labels, tmp_path / "labels"), gold, kind=kind)
    model = "auto" if kind == "number" else "majority"
    spread = job(model=model, client=no_nodes, output=tmp_path / "out")
    assert len(list((tmp_path / "out" / "answers").iterdir())) > 2
    assert_same_verdicts(spread, job(model=model))
    assert_frame_equal(pl.read_parquet(tmp_path / "out" / "workers.parquet"), spread.workers)
    usual = {GUESSER: "guessing", CONSTANT: "where others or gold gave it", HASTY: "took", TIRED: "Fell from"}
    for worker, words in (usual | signs).items():
        assert words in spread.workers["evidence"][worker]


def test_tasks_share_their_trips(no_nodes, tmp_path, monkeypatch):
    trips, trip = [], totals._trip
    monkeypatch.setattr(totals, "_trip", lambda requests: trips.append(len(requests)) or trip(requests))
    folder = scattered(cw.simulate(items=30, tasks=8).labels, tmp_path / "labels")
    spread = cw.aggregate(folder, model="majority", client=no_nodes)
    assert len(trips) < 50 < sum(trips) / 3
    assert_same_verdicts(spread, cw.aggregate(folder, model="majority"), ["mistakes"])


def test_a_failed_trip_ends_every_thread():
    def serve(requests):
        if 2 in requests:
            raise OSError("lost")
        return requests

    def count(first):
        return [served(serve, [first + step]) for step in range(2)]

    before = set(threading.enumerate())
    assert together([partial(count, 0), partial(count, 5)]) == [[[0], [1]], [[5], [6]]]
    with pytest.raises(OSError, match="lost"):
        together([partial(count, first) for first in range(600)])
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()


def test_a_history_is_read_and_added_to_as_on_one_machine(no_nodes, tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "ROWS_AT_ONCE", 500)
    first, _ = week(0, items=250, day=0)
    second, gold = week(1, SKILLS | {"w11": 0.5}, items=250, day=7)
    folder = scattered(pl.concat([first, second]), tmp_path / "labels")  # A cumulative export.
    there, here = (cw.History(tmp_path / name) for name in ("there.db", "here.db"))
    there.add(first)
    here.path.write_bytes(there.path.read_bytes())
    spread = cw.aggregate(folder, gold[::9], history=there, client=no_nodes)
    alone = cw.aggregate(folder, gold[::9], history=here)
    spread = pickle.loads(pickle.dumps(spread))
    assert_same_verdicts(spread, alone, ["drift", "worker_history"])
    assert "750 labels already in the history, and counted once" in spread.receipt.notes
    assert "Clearly under their record" in spread.workers["evidence"][-1]

    assert there.add(spread).notes[-2:] == here.add(alone).notes[-2:]
    for table in "batches", "workers", "labels":
        assert_frame_equal(getattr(there, table)(), getattr(here, table)(), **CLOSE)
    monkeypatch.setattr(stream, "MOST_HELD", 1000)
    with pytest.raises(cw.CrowdweaveError, match="Give only the new labels"):
        there.add(spread)
