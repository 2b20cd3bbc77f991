import csv
import itertools
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import norm

import crowdweave as cw
from crowdweave.core.fit import TaskFit
from crowdweave.core.total import at_hand
from crowdweave.quality.gains import Outlook, outlook_of, walks, worth_of_turning
from crowdweave.quality.plan import buy
from crowdweave.quality.shortlist import Listed, Shortlist, Wish
from tests.quality.crowds import answers_of, full_panel, table_of, with_fields
from tests.support import accuracy, panel


@pytest.fixture(scope="module")
def crowd():
    return cw.simulate(items=400, workers=12, labels_per_item=3, spammers=0.2, classes=3, seed=1)


@pytest.fixture(scope="module")
def result(crowd):
    return cw.aggregate(crowd.labels, crowd.gold.head(20))


def test_walks_equal_enumeration():
    chances, leads = {1: 0.6, 0: 0.3, -1: 0.1}, np.zeros(9)
    for steps in itertools.product(chances, repeat=4):
        leads[sum(steps) + 4] += np.prod([chances[step] for step in steps])
    assert walks(np.array([0.6]), np.array([0.1]))[3][0] == pytest.approx(leads)


def test_two_labels_are_bought_where_one_could_change_nothing():
    gains = np.array([[0, 0.5, 0.5], [0.11, 0.13, 0.14], [0.4, 0.4, 0.4], [0, 0, 0]])
    for budget in range(7):
        every = (n for n in itertools.product(range(4), repeat=4) if sum(n) <= budget)
        best = max(np.pad(gains, ((0, 0), (1, 0)))[range(4), n].sum() for n in every)
        bought = buy(gains, np.full(4, 3), budget)
        assert bought.n_more.sum() <= budget
        assert bought.gain.sum() == pytest.approx(best)


def test_a_second_label_waits_unless_it_gains_twice_what_another_item_would():
    for second, expected in (0.19, [1, 1]), (0.21, [2]):
        bought = buy(np.array([[0.25, 0.25 + second], [0.1, 0.1]]), np.full(2, 2), 2)
        assert bought.n_more.tolist() == expected
        assert bought.gain.sum() == pytest.approx(0.25 + (0.1 if len(expected) == 2 else second))


def test_no_item_is_bought_that_the_wanted_gain_can_do_without():
    bought = buy(np.array([[0.25, 0.4], [0.1, 0.1]]), np.full(2, 2), None, wanted=0.39)
    assert (bought.item.tolist(), bought.n_more.tolist()) == ([0], [2])


@pytest.mark.parametrize("spread", [0, 0.3, 2])
def test_the_worth_of_turning_equals_its_integral(spread):
    mended, spoiled = np.array([0.3, 0.2, 0.01, 0, 0.5, 0]), np.array([0.1, 0.2, 0.4, 0.3, 0, 0])
    x, step = np.linspace(-12, 12, 100_001, retstep=True)
    either = np.outer(mended, norm.pdf(x, spread / 2)) - np.outer(spoiled, norm.pdf(x, -spread / 2))
    assert worth_of_turning(mended, spoiled, spread) == pytest.approx(either.clip(0).sum(1) * step, abs=1e-7)


def gains_of(task, fit):
    return outlook_of(task, fit, at_hand(task, fit.answers))(lambda _, outlook: outlook.gains)


def test_one_label_can_turn_a_lead_of_two_only_where_workers_differ():
    def gain(accuracies):
        given = full_panel(accuracies, 3000)[0].astype(float)
        given[:1000, 2:] = np.nan
        outcome = cw.aggregate(table_of(given).cast({"label": int}))._outcome
        gains = gains_of(*outcome.fitted[0])
        return gains[:1000, 0][given[:1000, 0] == given[:1000, 1]].mean()

    assert gain([0.65] * 6) < 0.001
    assert gain([0.65] * 3 + [0.95] * 3) > 0.02


def test_the_plan_keeps_its_budget_and_its_rules(crowd, result):
    plan = cw.plan(result, 200)
    assert plan["n_more"].sum() == 200
    assert plan["item"].is_unique().all()
    assert not set(plan["item"]) & set(crowd.gold["item"][:20])
    assert plan["error_after"].is_sorted(descending=True)
    stopped = set(result.workers.filter(verdict="stop inviting")["worker"])
    assert stopped
    for row in plan.iter_rows(named=True):
        assert sorted(row["exclude"]) == sorted({*crowd.labels.filter(item=row["item"])["worker"], *stopped})
        assert len(set(row["invite"])) == row["n_more"]
        assert not set(row["invite"]) & (stopped | set(row["exclude"]))
    invited = plan.select(worker=pl.col("invite").explode()).join(crowd.workers, on="worker")
    assert invited["ability"].mean() > crowd.workers["ability"].mean() + 0.5
    assert cw.plan(result, 200, max_labels=4)["n_more"].max() == 1


def test_planned_labels_beat_an_even_spread():
    given, truth = full_panel(np.tile(0.5 + np.random.default_rng(1).beta(2.4, 1.6, (4000, 1)) / 2, 12), 4000)

    def fitted(counts):
        return cw.aggregate(
            table_of(np.where(np.arange(12) < np.c_[counts], given, np.nan)).cast({"label": int})
        )

    counts, gold = np.full(4000, 3), answers_of(truth)
    before = fitted(counts)
    plan = cw.plan(before, 3000, max_labels=12)
    counts[plan["item"]] += plan["n_more"].to_numpy()
    after = accuracy(fitted(counts), gold)
    assert after > accuracy(fitted(3 + (np.arange(4000) < 3000)), gold) + 0.01


def test_gains_match_simulation_when_confidence_is_exact():
    rng, n_items = np.random.default_rng(0), 60_000
    accuracies = 0.5 + rng.beta(2.4, 1.6, (n_items, 1)) / 2
    given, truth = full_panel(np.tile(accuracies, 9), n_items)
    a, ones = accuracies[:2000], np.arange(6)
    chance = (a**ones * (1 - a) ** (5 - ones)).mean(axis=0)
    yes = (chance / (chance + chance[::-1]))[given[:, :5].sum(axis=1)]
    (task,) = cw.read(table_of(given[:, :5])).tasks
    gains = gains_of(task, TaskFit(np.c_[1 - yes, yes])).mean(axis=0)
    five, seven, nine = (((given[:, :n].mean(axis=1) > 0.5) == truth).mean() for n in (5, 7, 9))
    assert (gains[1], gains[3]) == pytest.approx((seven - five, nine - five), rel=0.15)


def test_a_target_says_how_many_labels_remain_or_to_stop(result):
    now = result.tasks["expected_errors"].item() / 400
    plan = cw.plan(result, target_error=now * 0.7).filter(pl.col("n_more") > 0)
    assert plan["error_after"][-1] <= now * 0.7 < plan["error_after"][-2]
    assert cw.plan(result, target_error=now * 1.01)["n_more"].sum() == 0
    with pytest.warns(cw.CrowdweaveWarning, match="beyond the budget"):
        cw.plan(result, 5, target_error=now * 0.7)
    with pytest.warns(cw.CrowdweaveWarning, match="beyond what more labels can do"):
        cw.plan(result, target_error=0)


def test_an_item_that_splits_a_good_crowd_is_ambiguous_and_a_thin_one_is_bought():
    text = "aaaaaaaaaaaa bbbbbbbbbbbb aaaaaaaaaaab bbbabbbbbbbb " * 20 + "abababababab ab.........."
    plan = cw.plan(cw.aggregate(panel(text)), 2)
    assert plan.select("item", "n_more", "note").rows() == [("i082", 2, None), ("i081", 0, "ambiguous")]


def test_items_noted_as_ambiguous_are_mostly_those_on_which_all_guess():
    guessed = np.arange(4000) < 200
    given, _ = full_panel(np.tile(np.where(guessed, 1 / 3, 0.85)[:, None], 9), 4000, classes=3)
    noted = cw.plan(cw.aggregate(table_of(given)), 0)
    assert guessed[noted["item"]].sum() > 80
    assert guessed[noted["item"]].mean() >= noted["ambiguity"].mean() > 0.5


def test_one_label_is_not_certainty_under_the_vote():
    plan = cw.plan(cw.aggregate(panel("aab bbb aaa abb " * 5 + "a.. ..."), model="majority"), 60)
    assert plan["item"][0] == "i022"
    assert "i021" in plan["item"]


def test_an_expert_gets_the_least_sure_first_until_the_rest_can_pass_unseen(result):
    unseen = (1 - result.answers["confidence"][20:]).sort(descending=True)
    assert cw.plan(result, 50, expert=True)["expected_gain"].to_list() == pytest.approx(unseen[:50].to_list())
    n = len(cw.plan(result, target_error=0.1, expert=True))
    assert unseen[n:].mean() <= 0.1 < unseen[n - 1 :].mean()


def test_predicted_ability_brings_in_workers_from_other_tasks():
    crowd = cw.simulate(items=60, workers=10, tasks=2, labels_per_item=4, spammers=0, seed=2)
    star = crowd.workers.filter(task="t1").sort("ability")["worker"][-1]
    labels = crowd.labels.filter((pl.col("task") == "t1") | (pl.col("worker") != star))
    plan = cw.plan(cw.aggregate(labels, model=cw.TLC(burn_in=50, draws=100)), 60)
    assert star in plan.filter(task="t2")["invite"].explode()


def test_numbers_go_where_ratings_are_fewest():
    given = np.random.default_rng(0).normal(size=(50, 6)) + np.arange(50)[:, None] / 5
    given[:5, 1:] = np.nan
    assert set(cw.plan(cw.aggregate(table_of(given)), 5)["item"]) == set(range(5))


@pytest.mark.parametrize("kind", ["class", "ordinal", "number", "tags"])
@pytest.mark.parametrize("text", ["1", "1. .2", "12", "11 22 .."])
@pytest.mark.parametrize("expert", [False, True])
def test_thin_input_gets_a_plan(text, kind, expert):
    plan = cw.plan(
        cw.aggregate(pl.concat([panel(text, "thin"), panel("..", "blank")]), kind=kind), 3, expert=expert
    )
    assert "blank" in plan["task"]
    assert plan["n_more"].sum() <= 3
    assert plan["expected_gain"].is_between(0, 1).all()


def test_row_order_and_frame_library_change_nothing(crowd):
    plan = cw.plan(cw.aggregate(crowd.labels), 50)
    assert_frame_equal(plan, cw.plan(cw.aggregate(crowd.labels.reverse()), 50))
    theirs = cw.plan(cw.aggregate(pd.DataFrame(crowd.labels.to_dict(as_series=False))), 50)
    assert theirs["invite"].to_list() == plan["invite"].to_list()


@pytest.mark.parametrize(
    "options", [{}, {"budget": -1}, {"budget": 2.5}, {"target_error": 2}, {"budget": 1, "max_labels": "3"}]
)
def test_unsound_requests_are_refused(result, options):
    with pytest.raises(cw.CrowdweaveError, match=next(reversed(options), "budget")):
        cw.plan(result, **options)


def test_upload_files_hold_the_plan_and_keep_text_as_text(tmp_path):
    text, table = (
        "<b>x</b>\n\N{GRINNING FACE}",
        table_of(full_panel([0.8] * 6, 60)[0]).filter(pl.col("worker") < 3),
    )
    labels = with_fields(table, texts=lambda *_: pl.Series([text] * 60))
    plan = cw.plan(cw.aggregate(labels), 40, out=tmp_path).filter(pl.col("n_more") > 0)
    tasks = [task["data"] for task in json.loads((tmp_path / "label_studio.json").read_text("utf-8"))]
    assert [(int(t["item"]), t["n_more"]) for t in tasks] == plan.select("item", "n_more").rows()
    assert (tasks[0]["text"], tasks[0]["exclude"]) == (text, ["0", "1", "2"])
    hits = {}
    for file in tmp_path.glob("mturk_x*.csv"):
        for row in csv.DictReader(file.read_text("utf-8").splitlines()):
            hits[int(row["item"])] = int(file.stem.removeprefix("mturk_x"))
            assert (row["text"], row["exclude"]) == ("&lt;b&gt;x&lt;/b&gt;<br>&#128512;", "0|1|2")
    assert hits == dict(plan.select("item", "n_more").rows())


@pytest.mark.parametrize("seed", range(20))
def test_a_shortlist_keeps_all_that_a_budget_would_buy(seed):
    rng, n = np.random.default_rng(seed), 200
    gains = np.cumsum(rng.random((n, 10)) * (rng.random((n, 10)) < 0.3), axis=1).round(1)
    room, budget = rng.integers(0, 11, n), int(rng.integers(0, 30))
    listed = Listed(pl.Series(range(n)), Outlook(gains[:, -1], gains, *np.zeros((2, n))), room, room >= 0)
    short = Shortlist(listed, Wish(budget, None, None, False, False), True, 0, n, n).pruned().listed
    few, every = buy(short.outlook.gains, short.room, budget), buy(gains, room, budget)
    assert len(short.ids) < n
    assert (short.ids[few.item].to_list(), [*few.n_more]) == ([*every.item], [*every.n_more])
