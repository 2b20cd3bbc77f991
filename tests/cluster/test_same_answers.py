"""A cluster gives what one machine gives."""

import os
import signal
from dataclasses import fields, replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from crowdweave.cluster import shuffle
from crowdweave.models.registry import MODELS
from tests.cluster.support import assert_same, both_ways, scattered
from tests.quality.crowds import answers_of, full_panel, table_of

# Each job makes some hundreds of trips to real nodes. The other files run the same path in one process.
pytestmark = pytest.mark.slow

CROWD = cw.simulate(items=250, workers=25, tasks=2, classes=3, seed=1)
GOLD = CROWD.gold.gather_every(12)


def brief(name):
    """Each round costs a trip to the cluster."""
    short = {"max_iter": 4, "restarts": 2}
    return replace(MODELS[name], **{f.name: short[f.name] for f in fields(MODELS[name]) if f.name in short})


def one_task(**settings):
    crowd = cw.simulate(**{"items": 500, "workers": 20} | settings)
    return crowd.labels.drop("task"), crowd.gold.drop("task")


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if model.shardable])
def test_each_model_with_gold_and_two_tasks(client, tmp_path, name):
    labels, gold = (own.with_columns(pl.col("label").str.strip_prefix("c")) for own in (CROWD.labels, GOLD))
    both_ways(client, scattered(labels, tmp_path / "labels"), gold, brief(name))


def test_auto_with_copies_lone_workers_and_a_tree_of_sums(client, tmp_path, monkeypatch):
    monkeypatch.setattr(shuffle, "BUCKET_ROWS", 300)
    labels = one_task(labels_per_item=6, workers=10)[0].cast(pl.String)
    copy = labels.filter(worker=labels["worker"][0]).with_columns(worker=pl.lit("copy"))
    lone = labels.head(40).with_columns(
        item="lone " + pl.row_index().cast(pl.String), worker=pl.lit("hermit")
    )
    folder = scattered(pl.concat([labels, copy, lone]), tmp_path / "labels")
    result = both_ways(client, folder)
    assert len(result.details["copies"]) == 1


def test_every_kind_in_one_job(client, tmp_path):
    rng, (labels, truth) = np.random.default_rng(2), one_task(items=150, classes=4)
    code = labels["label"].rank("dense").to_numpy().astype(int) - 1
    given = {
        "grade": np.take(["poor", "fair", "good", "great"], code),
        "length": (code + rng.normal(0, 0.5, len(code))).round(3).astype(str),
        "topics": np.take(["a", "a|b", "B | a", "(none)"], code),
        "same": np.repeat("yes", len(code)),
        "blank": np.repeat("", len(code)),
    }
    table = pl.concat(labels.with_columns(task=pl.lit(name), label=own) for name, own in given.items())
    rare = table.head(1).with_columns(task=pl.lit("rare"))
    gold = pl.concat(
        truth.head(30).with_columns(
            task=pl.lit(name), label=pl.Series(values)[truth["label"].rank("dense")[:30] - 1]
        )
        for name, values in {"length": ["0", "1", "2", "3"], "topics": ["a", "a|b", "a|b", "(none)"]}.items()
    )
    kind, classes = {"grade": "ordinal", "topics": "tags"}, {"grade": ["poor", "fair", "good", "great"]}
    folder = scattered(pl.concat([table, rare]), tmp_path / "labels")
    result = both_ways(client, folder, gold, kind=kind, classes=classes)
    assert set(result.tasks["kind"]) == {"class", "ordinal", "number", "tags"}


@pytest.mark.parametrize("timed", [False, True])
def test_repeats_blanks_spellings_and_mixed_types(client, tmp_path, timed):
    rng, size = np.random.default_rng(3), 3000
    spellings = pl.Series(["Yes", "yes", " YES", "no", "No", "", None, "3", "3.0"])
    table = pl.DataFrame(
        {
            "unit_id": rng.integers(300, size=size),
            "annotator": rng.integers(12, size=size),
            "label": spellings[rng.integers(len(spellings), size=size)],
            **({"time": rng.integers(5, size=size)} if timed else {}),
        }
    )
    (folder := tmp_path / "labels").mkdir()
    table[:1700].write_parquet(folder / "a.parquet")
    table[1700:].cast({"unit_id": pl.String, "annotator": pl.Int16}).write_parquet(folder / "b.parquet")
    (folder / "_SUCCESS").touch()
    gold = {7: "YES", " 8 ": "maybe", "nowhere": "no"}
    result = both_ways(client, folder, gold, brief("dawid-skene"), settled={9: "NO"})
    assert set(result.receipt.dropped) == {"repeat", "blank label"}


def test_gold_in_the_files_and_gold_that_is_disputes(client, tmp_path):
    labels, truth = one_task(labels_per_item=4)
    split = labels.group_by("item").agg(pl.col("label").n_unique()).filter(label=2).sort("item").head(60)
    gold = truth.join(split.select("item"), on="item").rename({"label": "gold"})
    folder = scattered(labels.join(gold, on="item", how="left", maintain_order="left"), tmp_path / "labels")
    result = both_ways(client, folder, model="wawa")
    assert "settled disputes" in result.warnings[0]


def test_cautions_see_all_the_blocks(client, tmp_path):
    labels, _ = one_task(workers=6, spammers=0)
    flipped = pl.col("worker").rank("dense") <= 2
    camps = labels.with_columns(label=(pl.col("label").rank("dense") == 1) ^ flipped, task=pl.lit("camps"))
    alone = camps.unique("item", keep="first", maintain_order=True).with_columns(task=pl.lit("alone"))
    result = both_ways(client, scattered(pl.concat([camps, alone]), tmp_path / "labels"), model="one-coin")
    assert "two opposed camps" in "".join(result.warnings)
    assert "too few items with two workers" in "".join(result.warnings)
    assert str(result).count("Accept no answer without a review") == 2


def test_fits_that_cannot_be_trusted_are_found_over_all_the_blocks(client, tmp_path):
    crowds = {
        "reversed": [0.1] * 5,
        "guessing": [0.5] * 6 + [0.95] * 3,
        "noise": [0.5] * 5,
        "sound": [0.9] * 5,
    }
    panels = {task: full_panel(accuracies) for task, accuracies in crowds.items()}
    tables = [table_of(given, task) for task, (given, _) in panels.items()]
    tables.append(table_of(panels["guessing"][0], "numbers"))
    gold = answers_of(panels["reversed"][1], slice(40)).with_columns(task=pl.lit("reversed"))
    kinds = dict.fromkeys(crowds, "class") | {"numbers": "number"}
    result = both_ways(client, scattered(pl.concat(tables), tmp_path / "labels"), gold, kind=kinds)
    assert len(result.warnings) == 3
    for words in (
        "tasks 'guessing', 'numbers' has mostly",
        "'noise' has workers who agree",
        "'reversed' has gold",
    ):
        assert words in "".join(result.warnings)


def test_a_worker_killed_mid_fit_changes_no_bit(client, tmp_path):
    folder, killed = scattered(CROWD.labels, tmp_path / "labels"), []

    def kill_one(stage, done, total):
        if stage == "The ability model" and done == 3:
            address, held = max(client.has_what().items(), key=lambda pair: len(pair[1]))
            assert held
            os.kill(client.run(os.getpid, workers=[address])[address], signal.SIGKILL)
            killed.append(address)

    result = cw.aggregate(folder, GOLD, client=client, progress=kill_one)
    client.wait_for_workers(2, timeout=120)
    assert len(killed) == 1
    assert killed[0] not in client.has_what()
    assert_same(result, cw.aggregate(folder, GOLD))
    calm = cw.aggregate(folder, GOLD, client=client)
    assert_frame_equal(result.probabilities, calm.probabilities, check_exact=True)
