"""The verbs that take a result give a cluster's what they give one machine's, and so do features."""

import warnings

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from crowdweave.cluster import shuffle
from tests.cluster.support import scattered

pytestmark = pytest.mark.filterwarnings("ignore::crowdweave.CrowdweaveWarning")
CLOSE = {"rel_tol": 1e-6, "abs_tol": 1e-7}
SIGNAL = np.random.default_rng(0).normal(size=(90, 2))


def crowd(kind):
    """Make up labels on the first 80 items, and gold on every third of them."""
    rng, item, worker = np.random.default_rng(1), np.repeat(np.arange(80), 4), np.tile(np.arange(4), 80)
    said = np.vstack([SIGNAL[item] + rng.normal(size=(320, 2)) * (0.2 + worker[:, None] / 5), SIGNAL[:80]])
    label = {
        "class": np.digitize(said[:, 0], [-0.5, 0.5]),
        "number": np.r_[99, said[1:, 0].round(2)],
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


@pytest.mark.parametrize("kind", ["class", "number", pytest.param("tags", marks=pytest.mark.slow)])
def test_rates_and_differences(both, kind):
    labels, gold = crowd(kind)
    results = both(labels, gold[:15], kind=kind)
    assert_alike(results, cw.rate)
    assert_alike(results, lambda own: cw.compare(own, gold[15:], drawn="random", by="system", pair="prompt"))


def test_later_gold_may_bring_a_class_or_turn_scores_into_numbers(both):
    labels, gold = crowd("class")
    results = both(labels, model="auto")
    assert_alike(results, lambda own: cw.rate(own, gold.with_columns(pl.col("label") - 1), mean=True))
    assert_alike(results, lambda own: cw.rate(own, gold.with_columns(pl.col("label") + 0.5), mean=True))
    assert_alike(results, lambda own: cw.panels(own, gold.with_columns(pl.col("label").replace(2, -1))))
