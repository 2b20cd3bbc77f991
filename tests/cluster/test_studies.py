"""The verbs that take a result give a cluster's what they give one machine's, and so do features."""

import warnings
from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from crowdweave.cli import cluster as command
from crowdweave.cluster import shuffle
from tests.cluster.support import assert_same, scattered

pytestmark = pytest.mark.filterwarnings("ignore::crowdweave.CrowdweaveWarning")
CLOSE = {"rel_tol": 1e-6, "abs_tol": 1e-7}
PLAIN = {"class": "majority", "number": "mean"}
SIGNAL = np.random.default_rng(0).normal(size=(90, 2))


def crowd(kind):
    """Make up labels on the first 80 items, and gold on every third of them."""
    rng, item, worker = np.random.default_rng(1), np.repeat(np.arange(80), 4), np.tile(np.arange(4), 80)
    said = np.vstack([SIGNAL[item] + rng.normal(size=(320, 2)) * (0.2 + worker[:, None] / 5), SIGNAL[:80]])
    label = {
        "class": np.digitize(said[:, 0], [-0.5, 0.5]),
        "number": said[:, 0].round(2),
        "tags": ["|".join(np.array([*"ab"])[row > 0]) or "c" for row in said],
    }[kind]
    table = pl.DataFrame({"item": np.r_[item, :80], "worker": np.r_[worker, [-1] * 80], "label": label})
    is_kept = (pl.col("worker") == 3) | (pl.col("item") % 10 != 1) & (pl.col("worker") >= 0)
    labels = table.filter(is_kept).with_columns(system=pl.col("item") % 2, prompt=pl.col("item") // 2)
    return labels, table.filter(worker=-1).drop("worker").gather_every(3)


@pytest.fixture
def both(no_nodes, small_buckets, tmp_path, monkeypatch):
    monkeypatch.setattr(shuffle, "BUCKET_ROWS", 120)

    def fit(labels, *arguments, **settings):
        folder = scattered(labels, tmp_path / "given", 2)
        return [cw.aggregate(folder, *arguments, client=own, **settings) for own in (no_nodes, None)]

    return fit


def assert_alike(results, verb):
    tables, said = [], []
    for result in results:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            tables.append(verb(result))
        said.append([str(own.message) for own in caught])
    assert_frame_equal(*tables, **CLOSE)
    assert said[0] == said[1]


@pytest.mark.parametrize("kind", ["number", pytest.param("tags", marks=pytest.mark.slow)])
def test_rates_and_differences(both, kind):
    labels, gold = crowd(kind)
    results = both(labels, gold[:15], kind=kind)
    assert_alike(results, cw.rate)
    assert_alike(results, lambda own: cw.compare(own, gold[15:], drawn="random", by="system", pair="prompt"))


@pytest.mark.slow
def test_later_gold_may_bring_a_class_or_turn_scores_into_numbers(both):
    labels, gold = crowd("class")
    results = both(labels)
    assert_alike(results, lambda own: cw.rate(own, gold.with_columns(pl.col("label") - 1), mean=True))
    assert_alike(results, lambda own: cw.rate(own, gold.with_columns(pl.col("label") + 0.5), mean=True))
    assert_alike(results, lambda own: cw.panels(own, gold.with_columns(pl.col("label").replace(2, -1))))


@pytest.mark.parametrize("kind", ["class", "number"])
def test_a_judge_is_tested_and_a_constant_answer_too(both, kind):
    results = both(crowd(kind)[0], model=PLAIN[kind], kind=kind)
    assert_alike(results, lambda own: cw.substitute(own, 0, epsilon=0.9))
    with pytest.warns(cw.CrowdweaveWarning, match="Always saying"):
        cw.substitute(results[0], 0, epsilon=0.9)


@pytest.mark.parametrize("kind", ["class", "number"])
def test_training_gives_one_machines_model(both, kind):
    spread, alone = both(*crowd(kind), PLAIN[kind], kind=kind)
    for model in "auto", "answers", "personal", "latent-class" if kind == "class" else "all-in-one":
        one, other = (cw.train(own, SIGNAL, model, penalty=1) for own in (spread, alone))
        assert one.coef_ == pytest.approx(other.coef_, abs=1e-6)
        assert one.notes_ == other.notes_


def test_the_commands_take_a_scheduler(cli, no_nodes, monkeypatch, tmp_path):
    monkeypatch.setattr(command, "_connected", lambda address: nullcontext(no_nodes))
    labels, gold = crowd("class")
    folder, on_cluster = scattered(labels, tmp_path / "labels"), ("--scheduler", "anywhere")
    gold.write_csv("gold.csv")
    np.save("features.npy", SIGNAL)
    for verb in "rate", "compare":
        flags = verb, folder, "--gold", "gold.csv", "--by", "system", "--model", "majority"
        spread = cli(*flags, *on_cluster)
        assert (spread.exit_code, spread.stdout) == (0, cli(*flags).stdout)
    flags = "train", folder, "--features", "features.npy", "--penalty", 1, "-o", "model.zip", *on_cluster
    assert cli(*flags, "--model", "personal").exit_code == 0
    assert cw.load_classifier("model.zip").coef_[0, 0] < 0


@pytest.mark.parametrize(
    "kind", ["class", *(pytest.param(k, marks=pytest.mark.slow) for k in ("number", "tags"))]
)
def test_features_are_weighed_and_answer_new_items(both, kind):
    labels, gold = crowd(kind)
    # Gold items with the very same labels could swap their folds.
    labels = labels.with_columns((pl.col("worker") + pl.col("item")) % 29)
    settled = gold.head(2).with_columns(item=pl.Series([1, 85]))
    results = both(labels, gold, kind=kind, features=SIGNAL, settled=settled)
    assert_same(*results)
    assert results[0].dataset["source"][84:86].to_list() == ["model", "settled"]
    for verb in lambda own: own.explain(11), lambda own: own.acceptance(0.1), lambda own: cw.plan(own, 9):
        assert_alike(results, verb)
