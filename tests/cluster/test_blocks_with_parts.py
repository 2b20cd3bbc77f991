"""Labels that have parts are read on a cluster as on one machine, wherever their rows lie."""

import warnings

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from crowdweave.api.read import labels_of, rules_before
from crowdweave.cluster import shuffle
from crowdweave.cluster.agreement import Declared
from crowdweave.cluster.alone import alone
from crowdweave.cluster.folder import folder_of, spread
from crowdweave.cluster.places import place_of
from crowdweave.core.labels import long_table
from crowdweave.encoding.declarations import declare
from crowdweave.engine.run import Run
from crowdweave.readers.gold import load_gold
from tests.cluster.support import scattered


@pytest.fixture(autouse=True)
def tiny_buckets(small_buckets, monkeypatch):
    monkeypatch.setattr(shuffle, "BUCKET_ROWS", 120)


def blocks_of(folder, gold=None, kind=None):
    (scratch := folder.parent / "scratch").mkdir(exist_ok=True)
    with alone(Run()) as cluster:
        read = folder_of(folder, *rules_before(kind))
        skeleton, futures = spread(cluster, read, place_of(scratch), Declared(gold, None, kind, None))
        return skeleton, [block.labels for block in cluster.values(futures)]


def by_item(labels):
    parts = (
        pl.DataFrame([own.items.alias("item"), own.gold.alias("gold"), *own.inputs]).with_columns(
            task=pl.lit(own.name), own_text=own.texts
        )
        for own in labels.tasks
    )
    return pl.concat(parts, how="diagonal_relaxed")


def read_both_ways(table, tmp_path, gold=None, kind=None):
    folder = scattered(table, tmp_path / "labels", 2)
    with warnings.catch_warnings(record=True) as there:
        warnings.simplefilter("always")
        skeleton, blocks = blocks_of(folder, gold, kind)
    with warnings.catch_warnings(record=True) as here:
        warnings.simplefilter("always")
        whole = labels_of(folder, kind)
        whole = declare(whole, kind, None, load_gold(gold, whole.column_names, whole))
    assert len(blocks) > 1
    for build in long_table, by_item:
        parts = pl.concat(map(build, blocks), how="diagonal_relaxed")
        assert_frame_equal(parts, build(whole), check_row_order=False, check_column_order=False)
    for own in skeleton, *blocks:
        assert [task.classes.to_list() for task in own.tasks] == [t.classes.to_list() for t in whole.tasks]
    assert sorted(str(skeleton.receipt).splitlines()) == sorted(str(whole.receipt).splitlines())
    assert sorted(str(own.message) for own in there) == sorted(str(own.message) for own in here)
    return skeleton, blocks


@pytest.mark.parametrize("kind", ["spans", "boxes", "text", "pair"])
def test_each_kind_with_gold(tmp_path, kind):
    crowd = cw.simulate(kind=kind, items=30, workers=6, labels_per_item=3, tasks=2, seed=1)
    gold = crowd.gold.filter(pl.col("item") < "i06")
    skeleton, _ = read_both_ways(crowd.labels, tmp_path, gold, kind)
    assert all(len(task.values) <= 4 and len(task.items) <= 5 for task in skeleton.tasks)


def test_classes_of_marks_are_spelled_by_the_counts_of_all_blocks(tmp_path):
    labels = cw.simulate(kind="spans", items=30, workers=6, labels_per_item=3).labels
    odd = pl.when(item="i07").then(pl.col("label").str.to_uppercase()).when(item="i09").then(pl.lit("rare"))
    labels = labels.with_columns(label=pl.when(pl.col("start") >= 0).then(odd.otherwise("label")))
    assert read_both_ways(labels, tmp_path, kind="spans")[0].tasks[0].classes.to_list() == [
        "c1",
        "c2",
        "rare",
    ]


PAIRS = cw.simulate(kind="pair", items=100, workers=10, labels_per_item=3, seed=2).labels.drop("task")
FIRST = pl.row_index() == 0
LAYOUTS = {
    "no ids": PAIRS.drop("item"),
    "no prompts": PAIRS.drop("item", "prompt"),
    "ids of prompts": PAIRS.drop("item").rename({"prompt": "item"}),
    "one id on two pairs": PAIRS.drop("prompt").with_columns(pl.col("item").replace("i002", "i001")),
    "one id with two prompts": PAIRS.with_columns(
        prompt=pl.when(FIRST).then(pl.lit("x")).otherwise("prompt")
    ),
    "one stray space": PAIRS.with_columns(left=pl.when(FIRST).then(pl.col("left") + " ").otherwise("left")),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_comparisons_get_the_ids_that_all_their_rows_call_for(tmp_path, name):
    read_both_ways(LAYOUTS[name], tmp_path)


def test_the_items_on_one_prompt_share_a_block(tmp_path):
    gold = dict.fromkeys(PAIRS["item"].unique().sort().head(9), "left")
    _, blocks = read_both_ways(PAIRS, tmp_path, gold)
    assert sum(own.tasks[0].inputs["prompt"].n_unique() for own in blocks) == PAIRS["prompt"].n_unique()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"worker": ["ann", "bob"], "ranking": ["a > b > c", "b > a > c"]}, "Give them an item column"),
        ({"item": [1, 1], "worker": "ann", "model": ["a", "b"], "rank": [1, 2]}, "each ranking in one row"),
    ],
)
def test_rankings_that_could_be_torn_apart_are_refused(tmp_path, columns, message):
    with pytest.raises(cw.CrowdweaveError, match=message):
        blocks_of(scattered(pl.DataFrame(columns), tmp_path / "labels", 1))


@pytest.mark.parametrize("more", [PAIRS.select("item", "worker", label=pl.lit("cat")), PAIRS.drop("item")])
def test_files_whose_rows_could_not_meet_are_refused(tmp_path, more):
    folder = scattered(PAIRS, tmp_path / "labels", 1)
    more.write_parquet(folder / "more.parquet")
    with pytest.raises(cw.CrowdweaveError, match=r"Only some (of the )?files"):
        blocks_of(folder)
