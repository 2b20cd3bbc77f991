"""Verdicts on the whole record."""

import re

import numpy as np
import polars as pl
import pytest

import crowdweave as cw
from crowdweave.numerics.intervals import wilson
from crowdweave.quality.track_record import Stints, track_record
from tests.history.weeks import week
from tests.quality.crowds import full_panel, table_of

GOOD = {f"w{n:02}": 0.9 for n in range(8)}
GUESSING = {**GOOD, "w00": 0.5}


def judged(labels, store=None, **options):
    """The first worker's verdict and evidence."""
    return cw.aggregate(labels, history=store, **options).workers.select("verdict", "evidence").row(0)


def with_few(labels, first="w00"):
    """The first worker keeps three of their labels."""
    return labels.filter((pl.col("worker") != first) | (pl.int_range(pl.len()).over("worker") < 3))


def record_of(accuracies, n=40, typical=0.9, weight=1.0):
    """One worker, scored on gold, with the newest batch first."""
    columns = 0, np.arange(len(accuracies)), weight, n, n, np.array(accuracies), 1.0 * n, 0.5, typical
    return track_record(Stints(*np.broadcast_arrays(*columns)), 1, is_correlation=False)


def test_on_gold_the_record_is_the_share_right_by_weight_with_wilsons_interval():
    skill = record_of([0.75, 0.85, 0.9], weight=np.array([1, 0.5, 0.25])).standing.skill
    right, n = np.array(30 + 17 + 9.0), np.array(70)
    assert np.ravel(skill[:3]) == pytest.approx([right / n, *wilson(right, n)])


@pytest.mark.parametrize(
    ("accuracies", "typical", "reach"),
    [
        ([0.8, 0.9, 0.9, 0.9], 0.9, 4),
        ([0.5, 0.5, 0.9, 0.9], 0.9, 2),
        ([0.9, 0.9, 0.5, 0.5, 0.5, 0.9, 0.9, 0.9, 0.9, 0.9], 0.9, 2),
        ([0.7, 0.7, 0.98, 0.98], np.array([0.7, 0.7, 0.98, 0.98]), 4),
    ],
)
def test_the_record_reaches_back_to_the_last_change_that_is_the_workers_own(accuracies, typical, reach):
    assert record_of(accuracies, typical=typical).reach.item() == reach


def test_luck_seldom_looks_like_a_change():
    (worker, age), rng = np.indices((2000, 10)).reshape(2, -1), np.random.default_rng(0)
    columns = worker, age, 1.0, 40, 40, rng.binomial(40, 0.75, len(age)) / 40, 40.0, 0.5, 0.85
    assert (track_record(Stints(*np.broadcast_arrays(*columns)), 2000, False).reach < 10).mean() < 0.015


def test_one_unlucky_week_stops_nobody(store):
    crowd, alone, whole = {f"w{n:02}": 0.75 if n < 3 else 0.9 for n in range(12)}, [], []
    for seed in (260, 261, 262):
        labels = week(seed, crowd)[0]
        alone.append(judged(labels)[0])
        whole.append(judged(labels, store)[0])
        store.add(labels)
    assert alone == ["keep", "stop inviting", "keep"]
    assert whole[:2] == ["keep", "watch"]
    assert whole[2] != "stop inviting"


def test_a_week_with_few_labels_clears_no_guesser_and_doubts_no_good_worker(store):
    store.add(week(0, GUESSING, 300)[0])
    labels = with_few(with_few(week(1, GUESSING)[0]), "w01")
    alone, whole = (cw.aggregate(labels, history=own).workers for own in (None, store))
    assert alone["verdict"][:2].to_list() == ["too few to tell"] * 2
    assert whole["verdict"][:2].to_list() == ["stop inviting", "keep"]
    assert "whole record of" in whole["evidence"][0]
    assert "in 2 batches, older ones counting for less" in whole["evidence"][0]


@pytest.mark.parametrize(
    ("before", "after", "verdict"), [(GOOD, GUESSING, "stop inviting"), (GUESSING, GOOD, "keep")]
)
def test_work_from_before_a_clear_change_is_left_out(store, before, after, verdict):
    store.add(week(0, before, 1200)[0])
    second = week(1, after, 200)[0]
    assert judged(second, store)[0] == verdict
    store.add(second)
    found, evidence = judged(with_few(week(2, after)[0]), store)
    assert (found, "has clearly changed" in evidence) == (verdict, True)


def test_an_old_record_counts_for_less(store):
    store.add(week(0, GUESSING, 150, day=0)[0])
    soon, late = (judged(with_few(week(1, GUESSING, day=day)[0]), store)[0] for day in (7, 400))
    assert (soon, late) == ("stop inviting", "watch")


def test_no_label_counts_twice(store):
    first, second = week(0, GOOD)[0], week(1, GOOD)[0]
    both = pl.concat([first, second])
    store.add(first)
    for _ in range(2):
        for labels in (second, both, both[150:], both[:-30]):
            n_labels = int(re.search(r"record of (\d+) labels in 2 batches", judged(labels, store)[1])[1])
            is_stored = len(store.batches()) == 2
            assert n_labels == len(
                (both if is_stored else pl.concat([first, labels]).unique()).filter(worker="w00")
            )
        store.add(second)
    # The later batch still informs the answers a little, which can tip a rounded percentage.
    stored, alone = (cw.aggregate(first, history=own).workers.row(0, named=True) for own in (store, None))
    assert stored["accuracy"] == pytest.approx(alone["accuracy"], abs=1e-3)
    assert stored["evidence"].partition("% right")[2] == alone["evidence"].partition("% right")[2] != ""


def test_ten_items_that_can_be_compared_give_a_verdict_however_they_are_spread_over_batches(store):
    def batch(seed):
        """The first worker shares six items, and labels twenty more alone."""
        labels = week(seed, dict.fromkeys(GOOD, 0.95))[0]
        labels = labels.filter((pl.col("worker") != "w00") | (pl.int_range(pl.len()).over("worker") < 6))
        return pl.concat([labels, week(seed, {"w00": 0.95}, 20, per_item=1, prefix=f"own{seed}-")[0]])

    store.add(batch(0))
    assert judged(batch(1), store)[0] == "keep"
    assert "too little" in judged(with_few(batch(1)), store)[1]


def test_a_good_record_does_not_vouch_for_a_batch_at_chance(store):
    store.add(week(0, GOOD, 300)[0])
    result = cw.aggregate(week(1, dict.fromkeys(GOOD, 0.5), 600)[0], history=store)
    assert "keep" not in result.workers["verdict"]


def test_two_workers_without_gold_make_no_record(store):
    pair = {"w00": 0.6, "w01": 0.95}
    store.add(week(0, pair, 200, per_item=2)[0])
    assert judged(week(1, pair, 200, per_item=2)[0], store)[0] == "too few to tell"


def test_a_record_from_other_tasks_is_named_as_such(store):
    store.add(week(0, GOOD)[0].with_columns(task=pl.lit("old")))
    assert "from other tasks" in judged(week(1, GOOD)[0], store)[1]


def test_one_answer_throughout_is_remembered_until_they_give_another(store):
    def batch(seed, first):
        rng = np.random.default_rng(seed)
        given = (rng.random((200, 1)) < 0.15) ^ (rng.random((200, 5)) < 0.05)
        given[:, 0] &= first != "always 0"
        return table_of(1 * given).with_columns(pl.col("item") + 1000 * seed)

    store.add(batch(0, "always 0"))
    verdict, evidence = judged(with_few(batch(1, "always 0"), 0), store)
    assert (verdict, "Still gives 0" in evidence) == ("stop inviting", True)
    assert judged(batch(1, "honest"), store)[0] == "keep"


def test_an_ordinal_rater_who_is_always_a_step_high_is_not_stopped_on_their_record(store):
    def batch(seed):
        given = full_panel([0.9] * 5, 150, classes=7, seed=seed)[0]
        given[:, 0] = (given[:, 0] + 1).clip(max=6)
        return table_of(given).with_columns(pl.col("item") + 1000 * seed)

    store.add(batch(0), kind="ordinal")
    assert judged(with_few(batch(1), 0), store, kind="ordinal")[0] == "watch"


@pytest.mark.parametrize("kind", ["number", "tags"])
def test_numbers_and_tags_have_a_record_too(store, kind):
    def batch(seed):
        given = full_panel([0.25, 0.9, 0.9, 0.9, 0.9], 100, classes=4, seed=seed)[0]
        values = np.array(["(none)", "a", "b", "a|b"] if kind == "tags" else [0.5, 1.5, 2.5, 3.5])
        return table_of(values[given]).with_columns(pl.col("item") + 1000 * seed)

    store.add(batch(0), kind=kind)
    verdicts = cw.aggregate(with_few(with_few(batch(1), 0), 1), history=store, kind=kind).workers["verdict"]
    assert verdicts[:2].to_list() == ["stop inviting", "keep"]


def test_the_plan_excludes_a_stopped_worker_who_has_not_come_back_and_one_who_was_left_out(store):
    store.add(week(1, {**GUESSING, "gone": 0.9})[0])
    labels = week(2, {name: 0.75 for name in GOOD if name != "w00"})[0]
    plan = cw.plan(cw.aggregate(cw.read(labels, without_workers="w01"), history=store), budget=10)
    assert len(plan)
    assert all({"w00", "w01", "gone"} & {*own} == {"w00", "w01"} for own in plan["exclude"])
