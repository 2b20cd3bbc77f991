"""What gold says of the accepted answers, and that its scores are those of the answers delivered."""

import re

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

import crowdweave as cw
from crowdweave.quality.acceptance import NO_CEILING, gold_error
from crowdweave.quality.levels import levels_of
from tests.quality.crowds import answers_of, full_panel, table_of
from tests.report.jobs import html_of, text_of


def fooled(share, items=1000, seed=0):
    """Five good workers, who are all misled together on a share of the items."""
    given, seen = full_panel([0.9] * 5, items=items, seed=seed)
    return table_of(given), seen ^ (np.random.default_rng(seed + 1).random(items) < share)


def real_error(result, truth, n_gold):
    answers = result.answers[n_gold:].with_columns(truth=truth[n_gold:])
    taken = answers.filter(pl.col("confidence") >= result.acceptance()["confidence"].item())
    return (taken["label"] != taken["truth"]).mean()


def test_as_many_are_accepted_as_the_rate_allows():
    confidence, error = np.array([1, 0.9, 0.9, 0.8, 0.5]), np.array([0.2, 0, 0, 0.1, 0.5])
    assert levels_of(confidence, error).accepted(0.1) == pytest.approx((0.8, 4, 0.3))
    assert levels_of(confidence, error).accepted(0.01).n_accepted == 0


def test_the_error_on_gold_is_a_count_with_wilsons_interval():
    labels, truth = fooled(0.03)
    result = cw.aggregate(labels, answers_of(truth, slice(200)), "majority")
    (row,), blind = result.acceptance(0.005).to_dicts(), cw.aggregate(labels, model="majority").answers[:200]
    reached = blind.with_columns(truth=truth[:200]).filter(pl.col("confidence") >= row["confidence"])
    test = binomtest((reached["label"] != reached["truth"]).sum(), len(reached))
    assert 100 < row["gold_items"] == len(reached) < 200
    expected = test.statistic, *test.proportion_ci(method="wilson")
    assert (row["gold_error"], row["gold_low"], row["gold_high"]) == pytest.approx(expected)


@pytest.mark.parametrize("model", ["auto", "dawid-skene"])
def test_the_interval_covers_the_error_on_the_other_items(model):
    covered = []
    for seed in range(15):
        labels, truth = fooled(0.02, seed=seed)
        result = cw.aggregate(labels, answers_of(truth, slice(100)), model)
        low, high = result.acceptance().select("gold_low", "gold_high").row(0)
        covered.append(low <= real_error(result, truth, 100) <= high < 0.16)
    assert sum(covered) >= 13


def test_gold_that_contradicts_the_rate_is_said_everywhere(tmp_path):
    labels, truth = fooled(0.2)
    result = cw.aggregate(labels, answers_of(truth, slice(100)), "one-coin")
    (row,), page = result.acceptance().to_dicts(), text_of(html_of(result, tmp_path))
    figures = f"is {row['gold_error']:.1%} (95% interval {row['gold_low']:.1%} to {row['gold_high']:.1%})"
    assert row["note"] == f"Gold contradicts the expected 5%. {NO_CEILING}"
    assert all(f"{figures}. Gold contradicts the expected 5%." in text for text in (str(result), page))
    assert "with more errors on gold than the model expects" in page
    assert "Use the answers" not in page


def test_the_note_says_when_gold_cannot_check_the_rate():
    labels, truth = fooled(0)
    gold = answers_of(truth)

    def note(known, rate=0.05, **options):
        return cw.aggregate(labels, known, "majority", **options).acceptance(rate)["note"].item()

    assert note(gold[:100]) is None
    assert note(None) == note(gold[:9]) == f"Not checked against gold. {NO_CEILING}"
    assert re.match(r"Only \d gold items are sure enough to accept: too few", note(gold[:10], 0.0001))
    assert "does not look random" in note(gold.filter(label=1)[:40])
    wrong = gold[:100].with_columns(pl.col("label") ^ (pl.col("item") == 0).cast(int))
    assert "what the reviewer mended" in note(wrong, settled=gold[-20:])


def test_gold_spread_thinly_is_pooled_over_the_tasks():
    parts = [fooled(0.2, items=150, seed=seed) for seed in range(12)]
    labels = pl.concat(own.with_columns(task=task) for task, (own, _) in enumerate(parts))
    truth = pl.concat(answers_of(own).with_columns(task=task) for task, (_, own) in enumerate(parts))
    result = cw.aggregate(labels, truth.filter(pl.col("item") < 6), "one-coin")
    rest = result.answers.join(truth, on=["task", "item"]).filter(pl.col("item") >= 6)
    pooled = gold_error(result._report_data().views)
    assert pooled.n_items == result.acceptance()["gold_items"].sum() > 50
    assert 0.05 < pooled.low < (rest["label"] != rest["label_right"]).mean() < pooled.high
    assert re.search(r"Over \d+ tasks with gold: .* Gold contradicts", str(result))


def test_a_task_with_much_gold_counts_for_its_answers_and_no_more():
    (small, small_truth), (large, large_truth) = fooled(0.3, items=300), fooled(0, items=2000)
    labels = pl.concat([small.with_columns(task=0), large.with_columns(task=1)])
    gold = [answers_of(small_truth, slice(200)), answers_of(large_truth, slice(50))]
    result = cw.aggregate(
        labels, pl.concat(own.with_columns(task=n) for n, own in enumerate(gold)), "majority"
    )
    table = result.acceptance()
    expected = np.average(table["gold_error"], weights=table["n_accepted"])
    assert gold_error(result._report_data().views).error == pytest.approx(expected, abs=0.002)


def with_features(kind, model="auto"):
    """Poor labels and telling features. Gives the result with 150 gold, the truth and the features."""
    rng = np.random.default_rng(0)
    given, truth = full_panel([0.68] * 3, items=500)
    if kind == "number":
        truth = rng.normal(size=500)
        given = truth[:, None] + rng.normal(0, 1.5, (500, 3))
    features = pl.DataFrame({"item": range(500), "x": truth + rng.normal(0, 0.2, 500)})
    if kind == "tags":
        given, truth = np.array(["a", "b"])[given], np.array(["a", "b"])[truth]
    arguments = table_of(given), answers_of(truth, slice(150)), model, kind
    return cw.aggregate(*arguments), cw.aggregate(*arguments, features=features), truth


@pytest.mark.parametrize(("kind", "model"), [("class", "auto"), ("tags", "auto"), ("class", "one-coin")])
def test_gold_scores_the_answers_that_features_mended(kind, model):
    plain, result, truth = with_features(kind, model)
    before, real = ((own.answers["label"].to_numpy() == truth)[150:].mean() for own in (plain, result))
    assert real > before + 0.12
    assert result._report_data().views[0].gold_check.right.mean() == pytest.approx(real, abs=0.06)
    if model == "auto":
        assert result.tasks["gold_accuracy"].item() == pytest.approx(real, abs=0.06)


def test_gold_scores_the_numbers_that_features_mended():
    plain, result, truth = with_features("number")
    before, real = (
        np.sqrt(((own.answers["label"].to_numpy() - truth)[150:] ** 2).mean()) for own in (plain, result)
    )
    assert real < 0.7 * before
    assert result.tasks["gold_rmse"].item() == pytest.approx(real, rel=0.25)
    weights = dict(result.explain(200).group_by("source").agg(pl.col("weight").sum()).rows())
    assert weights["features"] > 0.5
    assert weights["worker"] == pytest.approx((1 - weights["features"]) * plain.explain(200)["weight"].sum())


def test_explain_gives_how_far_the_features_moved_an_answer():
    plain, result, _ = with_features("class")
    item = result.answers.filter(pl.col("label") != plain.answers["label"])["item"][0]
    (row,) = result.explain(item).filter(source="features").to_dicts()
    before, after = (
        own.probabilities.filter(item=item, label=row["label"])["probability"].item()
        for own in (plain, result)
    )
    assert (row["worker"], row["label"]) == (None, result.answers["label"][item])
    assert row["weight"] == pytest.approx(np.log(after / (1 - after)) - np.log(before / (1 - before)))
    assert result.explain(0)["source"].to_list() == ["worker"] * 3
    assert "source" not in plain.explain(item)


def test_gold_is_answered_with_the_history_as_the_other_items_are(tmp_path):
    """Each item has one expert and two near guessers, whom only the history can tell apart."""
    accuracies = [0.98] * 40 + [0.55] * 80
    history = cw.History(tmp_path / "workers.db")
    given, truth = full_panel(accuracies, items=60, seed=1)
    history.add(
        table_of(given).with_columns(pl.col("item") + 1000),
        answers_of(truth).with_columns(pl.col("item") + 1000),
    )
    given, truth = full_panel(accuracies, items=200)
    labels = table_of(given).filter(
        (pl.col("worker") * (1 + 2 * (pl.col("worker") // 40)) - pl.col("item")) % 40 == 0
    )
    result = cw.aggregate(labels, answers_of(truth, slice(80)), "tlc-fast", history=history)
    real = (result.answers["label"].to_numpy() == truth)[80:].mean()
    check = result._report_data().views[0].gold_check
    assert check.vote_right.mean() + 0.1 < check.right.mean() == pytest.approx(real, abs=0.06)
