"""A cluster's result gives what one machine's does, whatever becomes of the cluster."""

import pickle
import re
from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from crowdweave.cli import cluster as command
from crowdweave.cluster import kept, shuffle
from crowdweave.cluster.packing import packed, unpacked
from crowdweave.models.ratings import Mean
from crowdweave.quality import levels
from tests.cluster.support import scattered

pytestmark = pytest.mark.filterwarnings("ignore::crowdweave.CrowdweaveWarning")
CROWD = cw.simulate(items=90, workers=8, classes=3, seed=2)
LABELS = CROWD.labels.with_columns(text=pl.when(pl.col("item") > "i80").then("about " + pl.col("item")))
GOLD = CROWD.gold.gather_every(5)
CLOSE = {"rel_tol": 1e-6, "abs_tol": 1e-7}
DECIMAL = re.compile(r"(\d+\.\d+)")


@pytest.fixture(autouse=True)
def three_blocks(small_buckets, monkeypatch):
    monkeypatch.setattr(shuffle, "BUCKET_ROWS", 150)


@pytest.fixture
def folder(tmp_path):
    return scattered(LABELS, tmp_path / "labels", 2)


@pytest.fixture
def both(no_nodes, tmp_path):
    def fit(labels, *arguments, **settings):
        folder = scattered(labels, tmp_path / "given", 2)
        return [cw.aggregate(folder, *arguments, client=own, **settings) for own in (no_nodes, None)]

    return fit


@pytest.fixture
def on_cluster(no_nodes, monkeypatch):
    monkeypatch.setattr(command, "_connected", lambda address: nullcontext(no_nodes))
    return "--scheduler", "anywhere"


def other_kind(kind, n_tasks=1):
    """Make up numbers or tags, and their gold."""
    rng, parts = np.random.default_rng(0), []
    for task in range(n_tasks):
        item, worker, truth = np.repeat(np.arange(80), 4), np.arange(320) % 7, rng.normal(size=(80, 3))
        said = np.vstack([truth[item] + rng.normal(size=(320, 3)) * (0.2 + worker[:, None] / 7), truth])
        tags = ["|".join(np.array([*"abc"])[row > 0]) or "d" for row in said]
        rows = {"item": np.r_[item, :80], "worker": np.r_[worker, [-1] * 80]}
        rows["label"] = tags if kind == "tags" else said[:, 0]
        parts.append(pl.DataFrame(rows).with_columns(task=pl.lit(task)))
    table = pl.concat(parts)
    return table.filter(pl.col("worker") >= 0), table.filter(worker=-1).drop("worker").gather_every(5)


def assert_same_verbs(spread, alone, tmp_path):
    assert str(spread) == str(alone)
    for name, result in ("spread", spread), ("alone", alone):
        result.report(tmp_path / name)
    one, other = (DECIMAL.split((tmp_path / name).read_text()) for name in ("spread", "alone"))
    assert one[::2] == other[::2]
    for ours, theirs in zip(one[1::2], other[1::2], strict=True):
        last_digit = 10.0 ** -len(ours.partition(".")[2])
        assert float(ours) == pytest.approx(float(theirs), abs=max(1.01 * last_digit, 1e-6))
    item = alone.answers["item"][1]
    for verb in (
        lambda own: own.explain(item),
        lambda own: own.acceptance(0.02),
        lambda own: cw.plan(own, 13),
        lambda own: cw.plan(own, 9, expert=True, target_error=0.001, disputed=True),
    ):
        assert_frame_equal(verb(spread), verb(alone), **CLOSE)


def test_every_verb_is_one_machines_even_after_pickling_and_settling(both, tmp_path):
    spread, alone = both(LABELS, GOLD)
    # The first of these takes the place of gold.
    decisions = CROWD.gold.gather_every(15).head(1).vstack(CROWD.gold[1::15]).with_columns(label=pl.lit("c1"))
    spread, alone = pickle.loads(pickle.dumps(spread.settle(decisions))), alone.settle(decisions)
    assert_frame_equal(spread.dataset, alone.dataset, **CLOSE)
    assert spread.receipt.notes[-1] == alone.receipt.notes[-1]
    assert_same_verbs(spread, alone, tmp_path)
    assert_frame_equal(*(cw.audit(own, 0.3).next(40) for own in (spread, alone)))
    with pytest.raises(cw.CrowdweaveError, match="name a class that was not fitted"):
        spread.settle({"i02": "other"})


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["tags", "number"])
def test_other_kinds_have_every_verb(both, tmp_path, kind):
    assert_same_verbs(*both(*other_kind(kind), kind=kind), tmp_path)


@pytest.mark.slow
def test_a_chosen_vote_is_fitted_again_to_hold_gold_out(both, tmp_path):
    spread, alone = both(LABELS, GOLD, ["majority", "wawa"])
    assert_frame_equal(spread.details["selection"], alone.details["selection"])
    assert spread.acceptance(0.2)["gold_items"].item() > 0
    assert_same_verbs(spread, alone, tmp_path)


@pytest.mark.parametrize("model", [Mean(transfer=True), "median"])
def test_the_plain_models_of_numbers_run(both, model):
    spread, alone = both(*other_kind("number", 2), model)
    assert_frame_equal(spread.answers, alone.answers, **CLOSE)


def test_an_export_has_each_mark_on_its_own_item(both, tmp_path):
    for name, result in zip(
        "ab", both(cw.simulate(items=25, kind="spans").labels, kind="spans"), strict=True
    ):
        result.export(tmp_path / name, "label-studio")
    assert_frame_equal(*(pl.read_json(tmp_path / name) for name in "ab"), **CLOSE)


def test_blocks_that_were_changed_or_lost_are_refused(no_nodes, folder, tmp_path, monkeypatch):
    result = cw.aggregate(folder, model="majority", client=no_nodes, output=tmp_path / "out")
    (part := tmp_path / "out/blocks/part-00001.bin").write_bytes(pickle.dumps("something else"))
    with pytest.raises(cw.CrowdweaveError, match="no longer the file that this result wrote"):
        result.explain("i01")
    part.unlink()
    with pytest.raises(cw.CrowdweaveError, match=r"needs blocks/part-00001\.bin"):
        result.explain("i01")
    monkeypatch.setattr(kept, "_release", lambda: "99")
    with pytest.raises(cw.CrowdweaveError, match="99 cannot read its blocks"):
        result.explain("i01")
    assert len(result.workers) == 8


def test_a_blocks_arrays_are_all_outside_its_recipe():
    task = cw.read(cw.simulate(items=2000).labels.with_columns(about=pl.col("item"))).tasks[0]
    recipe, data = packed((task, strided := np.arange(9000.0)[::2]))
    assert len(recipe.steps) < 3000
    again = unpacked(recipe, data)
    assert again[0].inputs.equals(task.inputs)
    assert again[0].label.dtype == task.label.dtype
    assert np.array_equal(again[0].layout.worker, task.layout.worker)
    assert np.array_equal(again[1], strided)


@pytest.mark.slow
def test_the_commands_take_the_flags_of_one_machine(cli, on_cluster, folder, tmp_path):
    flags = "--model", "wawa", "--without-worker", "w1", "--silence", "c1", "--to", "csv", "--explain", "i02"
    spread = cli("aggregate", folder, *flags, "-o", "spread", *on_cluster)
    alone = cli("aggregate", folder, *flags, "-o", "alone")
    assert (spread.exit_code, spread.stdout) == (0, alone.stdout)
    assert {*alone.stderr.splitlines()[:-2]} == {*spread.stderr.splitlines()[:-2]}
    for name in "report.html", "details/comparisons.csv":
        assert (tmp_path / "spread" / name).read_text().count("\n") == (
            tmp_path / "alone" / name
        ).read_text().count("\n")
    assert_frame_equal(
        pl.read_csv("spread/answers/*.csv").sort("item"), pl.read_csv("alone/answers.csv"), **CLOSE
    )


def test_a_cluster_cuts_the_probabilities_as_one_machine_does(cli, on_cluster, tmp_path):
    folder = scattered(cw.simulate(items=60, classes=15).labels, tmp_path / "labels")
    flags = "aggregate", folder, "--model", "one-coin", "--likeliest", "--to", "csv"
    for run in cli(*flags, "-o", "spread", *on_cluster), cli(*flags, "-o", "alone"):
        assert "has only each item's likeliest classes" in run.stderr
    spread, alone = pl.read_csv("spread/probabilities/*.csv"), pl.read_csv("alone/probabilities.csv")
    assert len(alone) <= 60 * 10
    assert_frame_equal(spread.sort("item", "label"), alone.sort("item", "label"), **CLOSE)


@pytest.mark.slow
def test_plan_and_audit_leave_nothing_in_their_scratch(cli, on_cluster, folder, tmp_path):
    plain, room = (folder, "--model", "majority"), (*on_cluster, "--scratch", "room")
    assert cli("audit", "start", "a.db", *plain, *room).stderr == cli("audit", "start", "b.db", *plain).stderr
    assert cli("plan", *plain, "--budget", 5, *room).stdout.count("i") == cli(
        "plan", *plain, "--budget", 5
    ).stdout.count("i")
    assert not [*(tmp_path / "room").rglob("*")]
    assert "there is no --scheduler" in cli("plan", *plain, "--budget", 5, "--scratch", "room").stderr


@pytest.mark.parametrize("unnamed", [[], ["task"]])
def test_a_choice_may_leave_a_block_with_no_rows(cli, on_cluster, tmp_path, unnamed):
    rare = pl.when(pl.col("item") == "i07").then(pl.lit("rare")).otherwise("worker")
    folder = scattered(LABELS.with_columns(worker=rare).drop(unnamed), tmp_path / "labels")
    flags = folder, "--model", "majority", "--repeats", "all", "--only-worker"
    said = cli("aggregate", *flags, "rare", "-o", "out", *on_cluster).stderr
    assert "took every label from 89 of 90 items ('i01', 'i02', 'i03' and 86 more)" in said
    assert "no worker" in cli("aggregate", *flags, "rear", "-o", "none", *on_cluster).stderr


def test_acceptance_is_exact_though_the_blocks_send_only_a_coarse_table(both, monkeypatch):
    spread, alone = both(LABELS, model="one-coin")
    monkeypatch.setattr(levels, "_MOST_LEVELS", 5)
    monkeypatch.setattr(levels, "_CELLS", 8)
    for rate in 1e-9, 0.003, 0.01, 0.03, 0.9:
        assert_frame_equal(spread.acceptance(rate), alone.acceptance(rate), **CLOSE)
