import tracemalloc

import numpy as np
import polars as pl
import pytest

import crowdweave as cw
from tests.models.auto.crowds import beside, chance, crowd, tables
from tests.support import accuracy, gold_of, panel, shared

SKILLS = np.linspace(0.5, 0.98, 30)


def test_an_earlier_task_with_gold_overturns_a_new_vote():
    old, gold = crowd([0.95, 0.6, 0.6], 400, task="old")
    new = pl.DataFrame({"task": "new", "item": [0, 0, 0, 1], "worker": [0, 1, 2, 3], "label": [0, 1, 1, 0]})
    result = cw.aggregate(pl.concat([old, new]), gold)
    assert 0.65 < chance(result, task="new", item=0, label=0) < 0.95
    assert 0.6 < chance(result, task="new", item=1, label=0) < 0.8, "a stranger has the crowd's accuracy"
    assert chance(cw.aggregate(new), item=0, label=0) < 0.5


@pytest.mark.parametrize(
    ("accuracies", "vote", "best"), [([0.8] * 3, 0.896, 0.896), ([0.95, 0.6, 0.6], 0.816, 0.95)]
)
def test_it_nears_the_best_rule_and_shows_the_vote_beside_it(accuracies, vote, best):
    labels, gold = crowd(accuracies, 3000)
    assert accuracy(cw.aggregate(labels), gold) == pytest.approx(best, abs=0.015)
    (task,) = cw.aggregate(labels, gold.head(1000)).tasks.to_dicts()
    scores = [task[name] for name in ("gold_accuracy", "vote_accuracy", "best_worker_accuracy")]
    assert scores == pytest.approx([best, vote, max(accuracies)], abs=0.03)


def test_copies_count_once_and_are_reported():
    labels, _ = crowd([0.8, 0.8], 200)
    labels = pl.concat(
        [labels, pl.DataFrame({"task": "label", "item": [200, 200], "worker": [0, 1], "label": [0, 1]})]
    )
    copies = [labels.filter(worker=0).with_columns(pl.col("worker") + step) for step in (2, 3)]
    result = cw.aggregate(pl.concat([labels, *copies]))
    assert chance(result, item=200, label=0) == pytest.approx(0.5, abs=0.1)
    assert result.details["copies"].select("worker", "other_worker").rows() == [(0, 2), (0, 3), (2, 3)]
    assert result.tasks["effective_workers"].item() == pytest.approx(2, abs=0.25)


def test_independent_experts_are_not_copies():
    assert cw.aggregate(crowd([0.97, 0.97, 0.7, 0.7, 0.7], 1000)[0]).details["copies"].is_empty()


@pytest.mark.parametrize(("n_good", "n_guessing"), [(2, 1), (4, 1), (4, 6), (8, 6)])
def test_good_workers_beside_guessers_are_not_copies(n_good, n_guessing):
    result = cw.aggregate(crowd([0.95] * n_good + [0.5] * n_guessing, 1000)[0])
    assert result.details["copies"].is_empty()


def test_gold_keeps_the_members_from_overturning_lone_labels_wrongly():
    labels, gold = (pl.read_csv(shared("data", "relevance", name)) for name in ("labels.csv", "gold.csv"))
    lone = labels.sample(fraction=1, shuffle=True, seed=0).unique("item", keep="first")
    gold = gold.sample(fraction=1, shuffle=True, seed=0)
    own, vote = (
        accuracy(cw.aggregate(lone, gold.head(200), m), gold.tail(-200)) for m in ("auto", "majority")
    )
    assert own > vote - 0.01


def test_two_opposed_camps_are_not_copies():
    assert cw.aggregate(crowd([0.1] * 3 + [0.9] * 4, 300)[0]).details["copies"].is_empty()


def test_shared_errors_lower_the_confidence_and_the_effective_workers():
    labels, _ = crowd([0.85] * 12, 600)
    rng = np.random.default_rng(1)
    # On a third of the items everyone guesses, so errors come together.
    guessed = (
        pl.when(pl.col("item") % 3 == 0).then(pl.Series(rng.integers(0, 2, len(labels)))).otherwise("label")
    )
    apart, together = (cw.aggregate(table).tasks for table in (labels, labels.with_columns(label=guessed)))
    assert apart["effective_workers"].item() > 10 > 8 > together["effective_workers"].item()
    assert together["expected_errors"].item() > 4 * apart["expected_errors"].item()


@pytest.mark.parametrize(("source", "sign"), [(SKILLS, 1), (SKILLS[::-1], -1)], ids=["same job", "opposed"])
def test_a_thin_task_borrows_with_the_right_sign(source, sign):
    old, _ = crowd(source, 400, seed=1, per_item=10, task="old")
    new, gold = crowd(SKILLS, 300, per_item=3, task="new")
    result = cw.aggregate(pl.concat([old, new]))
    assert accuracy(result, gold) > accuracy(cw.aggregate(new, model="majority"), gold) + 0.02
    assert sign * result.details["relatedness"]["correlation"][0] > 0.6
    assert (
        result.tasks.filter(task="new")["borrowed_from"].item().startswith("old: +" if sign > 0 else "old: -")
    )


def test_an_unrelated_task_lends_little():
    old, _ = crowd(np.random.default_rng(5).permutation(SKILLS), 400, seed=1, per_item=10, task="old")
    new, gold = crowd(SKILLS, 600, per_item=3, task="new")
    result = cw.aggregate(pl.concat([old, new]))
    assert result.tasks.filter(task="new")["borrowed"].item() < 0.2
    alone = cw.aggregate(new)
    assert accuracy(result, gold) == pytest.approx(accuracy(alone, gold), abs=0.02)
    assert result.workers.filter(task="new")["ability"].std() == pytest.approx(
        alone.workers["ability"].std(), rel=0.2
    )


def test_tasks_with_different_classes_lend_ability():
    old, _ = crowd(SKILLS, 400, seed=1, n_classes=5, per_item=10, task="old")
    new, _ = crowd(SKILLS, 60, per_item=3, task="new")

    def recovery(labels):
        workers = cw.aggregate(labels).workers.filter(task="new")
        return np.corrcoef(workers["ability"], SKILLS[workers["worker"]])[0, 1]

    assert recovery(pl.concat([old, new])) > max(0.8, recovery(new) + 0.1)


def test_a_tiny_task_keeps_to_the_vote():
    for seed in range(10):
        labels, _ = crowd(SKILLS, 10, seed, per_item=5)
        vote = cw.aggregate(labels, model="majority")
        assert cw.aggregate(labels).answers["label"].equals(vote.answers["label"])


def test_a_few_experts_lead_a_misled_crowd_on_a_short_quiz():
    gains = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        truth, knows = rng.integers(5, size=25), np.r_[[0.9] * 8, [0.15] * 42]
        item, worker = np.indices((25, 50)).reshape(2, -1)
        # Whoever does not know is drawn to one wrong option.
        tempting = (truth + rng.integers(1, 5, 25)) % 5
        guess = np.where(rng.random(len(item)) < 0.3, tempting[item], rng.integers(5, size=len(item)))
        label = np.where(rng.random(len(item)) < knows[worker], truth[item], guess)
        labels, gold = tables("label", item, worker, label, truth)
        auto, vote = (
            accuracy(cw.aggregate(labels, model=m, kind="class"), gold) for m in ("auto", "majority")
        )
        gains.append(auto - vote)
    assert np.mean(gains) > 0.15


def test_wrong_labels_that_coincide_lower_the_confidence():
    labels, gold = crowd([0.7] * 7, 1000, n_classes=5)
    truth = gold["label"].gather(labels["item"])
    alike = labels.with_columns(
        label=pl.when(pl.col("label") == truth).then(truth).otherwise((truth + 1 + pl.col("item") % 4) % 5)
    )
    apart, together = (cw.aggregate(table, kind="class") for table in (labels, alike))
    assert apart.tasks["effective_workers"].item() > 6 > 3 > together.tasks["effective_workers"].item()
    assert apart.answers["confidence"].mean() == pytest.approx(accuracy(apart, gold), abs=0.03)
    assert together.answers["confidence"].mean() < accuracy(together, gold)


def test_gold_picked_by_class_does_not_tilt_the_answers():
    labels, gold = crowd([0.65] * 3, 2000)
    picked = pl.concat([gold.filter(label=1).head(180), gold.filter(label=0).head(20)])
    rest = beside(cw.aggregate(labels, picked), gold.join(picked, on="item", how="anti"))
    assert rest["label"].mean() == pytest.approx(0.5, abs=0.07)


def test_confidence_is_unchecked_until_there_is_gold():
    labels, gold = crowd(SKILLS, 200, per_item=3)
    assert cw.aggregate(labels).tasks["calibration"].item() == "unchecked"
    assert cw.aggregate(labels, gold.head(30)).tasks["calibration"].item() == "checked on gold"


def test_gold_recalibrates_a_crowd_that_is_wrong_together():
    labels, gold = crowd([0.95] * 5, 1500)
    gold = gold.with_columns(
        label=pl.when(pl.col("item") % 4 == 0).then(1 - pl.col("label")).otherwise("label")
    )
    rest = gold.tail(1200)
    assert beside(cw.aggregate(labels), rest)["confidence"].mean() > 0.9
    assert beside(cw.aggregate(labels, gold.head(300)), rest)["confidence"].mean() == pytest.approx(
        0.75, abs=0.05
    )


def test_the_cross_validated_score_does_not_see_its_own_gold():
    labels, _ = crowd([0.5] * 40, 200, per_item=8)
    _, unrelated = crowd([0.5], 200, seed=9)
    assert cw.aggregate(labels, unrelated).tasks["gold_accuracy"].item() < 0.6


def test_accepted_answers_keep_within_the_error_rate():
    rates = []
    for seed in range(6):
        labels, gold = crowd(SKILLS, 3000, seed, per_item=5)
        result = cw.aggregate(labels, gold.head(300))
        (row,) = result.acceptance(0.03).to_dicts()
        taken = beside(result, gold.tail(2700)).filter(pl.col("confidence") >= row["confidence"])
        assert 1500 < len(taken) == row["n_accepted"] == 2700 - row["n_to_review"]
        rates.append((taken["label"] != taken["truth"]).mean())
    assert np.mean(rates) == pytest.approx(0.03, abs=0.008)
    with pytest.raises(cw.CrowdweaveError, match="between 0 and 1"):
        result.acceptance(5)


def test_explain_shows_how_much_each_label_counted():
    labels, _ = crowd([0.95, 0.75, 0.75, 0.5], 1000)
    result = cw.aggregate(labels)
    table = result.explain(7)
    assert sorted(table.select("worker", "label").rows()) == sorted(labels.filter(item=7)[:, 2:].rows())
    assert (table["worker"][0], table["worker"][-1]) == (0, 3)
    assert abs(table["weight"][-1]) < 0.3 < 1.5 < table["weight"][0]
    with pytest.raises(cw.CrowdweaveError, match="no item 'x'"):
        result.explain("x")


@pytest.mark.parametrize(("n_classes", "is_one_off"), [(500, False), (20, True)])
def test_memory_follows_the_labels(n_classes, is_one_off):
    rng, item = np.random.default_rng(0), np.repeat(np.arange(1500), 4)
    truth = rng.integers(0, n_classes, 1500)
    label = np.where(rng.random(len(item)) < 0.8, truth[item], rng.integers(0, n_classes, len(item)))
    worker = np.arange(len(item)) % (len(item) if is_one_off else 1001)
    labels, gold = tables("label", item, worker, label, truth)
    tracemalloc.start()
    result = cw.aggregate(labels, kind="class")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6
    assert accuracy(result, gold) > 0.93


def test_gold_on_four_items_outweighs_the_majority():
    assert chance(cw.aggregate(panel("abb baa abb baa abb"), gold_of("abab")), item="i005", label="a") > 0.65


def test_real_labels_get_calibrated_answers_better_than_the_vote():
    labels, gold = (pl.read_csv(shared("data", "rte", name)) for name in ("labels.csv", "gold.csv"))
    result = cw.aggregate(labels)
    assert accuracy(result, gold) > accuracy(cw.aggregate(labels, model="majority"), gold) + 0.005
    assert result.answers["confidence"].mean() == pytest.approx(accuracy(result, gold), abs=0.03)
