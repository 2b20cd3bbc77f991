import polars as pl
import pytest

import crowdweave as cw
from tests.history.weeks import week

GOOD = {f"w{n:02}": 0.9 for n in range(12)}
GONE_BAD = {**GOOD, "w03": 0.6}


def drifted(result):
    return result.details["drift"].filter("drifted")["worker"].to_list()


@pytest.mark.parametrize("classes", [2, 5])
def test_a_good_account_gone_bad_is_shown(store, classes):
    store.add(week(0, GOOD, 600, classes=classes)[0])
    labels = week(1, GONE_BAD, 600, classes=classes)[0]
    result = cw.aggregate(labels, history=store)
    assert drifted(result) == ["w03"]
    row = result.details["drift"].row(3, named=True)
    assert (row["accuracy"], row["accuracy_before"]) == pytest.approx((0.6, 0.9), abs=0.1)
    named = result.workers.filter(pl.col("evidence").str.contains("Clearly under their record"))
    assert named["worker"].to_list() == ["w03"]
    assert named["verdict"].item() in ("watch", "stop inviting")
    assert "set aside the record of 1 worker whose accuracy has clearly fallen" in result.receipt.notes
    assert set(result._outcome.run.records[0].worker) == set(range(12)) - {3}


def test_a_fall_alone_turns_keep_into_watch(store):
    crowd = dict.fromkeys(GOOD, 0.8)
    store.add(*week(0, {**crowd, "w03": 0.99}, 1200))
    labels, gold = week(1, crowd, 1200)
    verdicts = [cw.aggregate(labels, gold, history=own).workers["verdict"][3] for own in (None, store)]
    assert verdicts == ["keep", "watch"]


def test_a_harder_batch_is_nobodys_fault_and_a_rise_is_no_drift(store):
    store.add(*week(0, GONE_BAD, 600))
    assert not drifted(cw.aggregate(*week(1, dict.fromkeys(GOOD, 0.7), 600), history=store))
    assert not drifted(cw.aggregate(*week(2, GOOD, 600), history=store))


def test_a_cumulative_export_is_judged_on_its_new_labels(store):
    first, second = week(0, GOOD, 1200)[0], week(1, GONE_BAD, 400)[0]
    store.add(first)
    both = pl.concat([first, second])
    for _ in range(2):
        result = cw.aggregate(both, history=store)
        assert drifted(result) == ["w03"]
        assert result.details["drift"]["n_labels"].sum() == len(second)
        store.add(both)


def test_later_batches_and_other_questions_are_no_standard(store):
    labels = week(0, GONE_BAD, 600, day=0)[0]
    store.add(week(1, GOOD, 600, day=7)[0])
    store.add(week(2, GOOD, 600, classes=6, day=-7)[0].with_columns(task=pl.lit("other")))
    result = cw.aggregate(labels, history=store)
    assert result.details["drift"].is_empty()
    assert result.details["worker_history"].filter(worker="w03")["current"].to_list() == [True, False]


def test_batches_with_names_of_their_own_are_matched_by_their_classes(store):
    store.add(week(0, GOOD, 600)[0].with_columns(task=pl.lit("week 1")))
    result = cw.aggregate(week(1, GONE_BAD, 600)[0].with_columns(task=pl.lit("week 2")), history=store)
    assert drifted(result) == ["w03"]


def test_the_record_over_time(store):
    store.add(week(1, GOOD, day=7)[0], name="second")
    store.add(week(0, GOOD)[0], name="first", date="2025-01-01")
    result = cw.aggregate(week(2, {"w00": 0.9, "w01": 0.9, "new": 0.9}, day=14)[0], history=store)
    table = result.details["worker_history"]
    assert table["worker"].to_list() == ["w00"] * 3 + ["w01"] * 3
    assert table.select("batch", "name", "date", "current").head(3).rows() == [
        (2, "first", "2025-01-01", False),
        (1, "second", "2025-01-08", False),
        (3, None, "2025-01-15", True),
    ]
    columns = "n_labels", "accuracy", "low", "high"
    assert table.filter("current").select(columns).equals(result.workers.select(columns).tail(2))
    assert table.select(columns).row(1) == store.workers(worker="w00", batch=1).select(columns).row(0)
