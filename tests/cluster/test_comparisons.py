"""Comparisons give on a cluster, and in any number of shards, what they give in one."""

import pickle
import re

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from benchmarks.pair_crowds import arena, rankings
from crowdweave.cluster import shuffle
from crowdweave.engine import shards
from crowdweave.models.pairs import lessons, uncertainty
from tests.cluster.support import assert_same, scattered

pytestmark = pytest.mark.filterwarnings("ignore::crowdweave.CrowdweaveWarning")
CROWD = cw.simulate(kind="pair", items=150, workers=12, labels_per_item=3, candidates=6, seed=3)
GOLD = CROWD.gold.gather_every(6)


@pytest.fixture(autouse=True)
def three_blocks(small_buckets, monkeypatch):
    monkeypatch.setattr(shuffle, "BUCKET_ROWS", 160)


def assert_close(one, other):
    assert_frame_equal(one, other, rel_tol=1e-6, abs_tol=1e-7)


def both_ways(client, rows, tmp_path, gold=None):
    folder = scattered(rows, tmp_path / "labels", 2)
    results = cw.aggregate(folder, gold, kind="pair", client=client), cw.aggregate(folder, gold, kind="pair")
    assert len(results[0]._outcome.blocks.store.tickets) > 1
    assert_same(*results)
    spread, alone = map(cw.rank, results)
    assert_close(spread.scores, alone.scores)
    assert_close(cw.plan(spread, budget=9), cw.plan(alone, budget=9))
    assert (spread.warnings, str(spread)) == (alone.warnings, str(alone))
    return results


def test_every_verb(no_nodes, tmp_path):
    def words(result, name):
        result.report(tmp_path / name)
        return re.sub(r"<[^>]*>", " ", (tmp_path / name).read_text()).split()

    spread, alone = both_ways(no_nodes, CROWD.labels, tmp_path, GOLD)
    assert_close(cw.plan(spread, budget=20), cw.plan(alone, budget=20))
    assert_close(spread.explain("i002"), alone.explain("i002"))
    boards = cw.rank(pickle.loads(pickle.dumps(spread))), cw.rank(alone)
    for table in lambda own: own.workers, lambda own: own.matchups(), lambda own: own.predict(CROWD.labels):
        assert_close(*map(table, boards))
    assert sorted(words(boards[0], "spread.html")) == sorted(words(boards[1], "alone.html"))


def test_without_prompts_and_with_samples_for_the_errors_and_the_answers(no_nodes, tmp_path, monkeypatch):
    monkeypatch.setattr(uncertainty, "MOST_EXACT", 0)
    monkeypatch.setattr(lessons, "_MOST_SHARED", 100)
    both_ways(no_nodes, arena(slopes=[1, 1, 1, -1, 0], candidates=12, rows=400, tie_level=-1).rows, tmp_path)


@pytest.mark.slow
def test_prompts_that_suit_some_candidates_with_sampled_errors(no_nodes, tmp_path, monkeypatch):
    monkeypatch.setattr(uncertainty, "MOST_EXACT", 0)
    spread, _ = both_ways(no_nodes, arena(candidates=8, rows=450, prompts=9, suits=1.5).rows, tmp_path)
    assert spread._outcome.fits[0].answers.fitted.uncertainty.prompt_spread > 0


@pytest.mark.slow
def test_rankings_of_answers_that_each_have_one_prompt(no_nodes, tmp_path):
    rng = np.random.default_rng(0)
    rows = [(n // 3, n % 3, [f"{n // 3}{own}" for own in rng.permutation([*"abc"])]) for n in range(180)]
    both_ways(no_nodes, pl.DataFrame(rows, ["item", "worker", "ranking"], orient="row"), tmp_path)


@pytest.mark.slow
def test_beside_classes_that_tell_of_the_workers(no_nodes, tmp_path):
    classes = cw.simulate(items=60, workers=12, labels_per_item=3).labels.with_columns(task=pl.lit("other"))
    folder = scattered(pl.concat([CROWD.labels.head(150), classes], how="diagonal_relaxed"), tmp_path / "all")
    assert_same(cw.aggregate(folder, client=no_nodes), cw.aggregate(folder))


@pytest.mark.slow
def test_on_real_nodes_the_bits_are_those_of_the_same_blocks_in_one_process(client, tmp_path, request):
    spread, _ = both_ways(client, CROWD.labels, tmp_path, GOLD)
    here = cw.aggregate(tmp_path / "labels", GOLD, kind="pair", client=request.getfixturevalue("no_nodes"))
    assert spread.answers.equals(here.answers)
    assert cw.rank(spread).scores.equals(cw.rank(here).scores)


def test_shards_change_only_the_rounding_and_threads_nothing(monkeypatch):
    rows = rankings(ballots=60).rows
    whole = cw.rank(rows).scores
    monkeypatch.setattr(shards, "SHARD_LABELS", 50)
    monkeypatch.setattr(shards, "LABELS_A_ROW", 0)
    boards = [monkeypatch.setenv("CROWDWEAVE_THREADS", n) or cw.rank(rows).scores for n in "13"]
    assert boards[0].equals(boards[1])
    assert not boards[0].equals(whole)
    assert_close(boards[0], whole)
