"""Lists of records, Arrow tables and Hugging Face datasets give what a frame gives."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from tests.support import shared

CROWD = cw.simulate(items=40, workers=6, labels_per_item=3, classes=3)
LABELS, GOLD = (
    own.drop("task").with_columns(pl.col("item").str.slice(1).cast(int)) for own in (CROWD.labels, CROWD.gold)
)


def as_arrow(frame):
    pytest.importorskip("pyarrow")
    return frame.to_arrow()


def as_dataset(frame):
    return pytest.importorskip("datasets").Dataset.from_dict(frame.to_dict(as_series=False))


WAYS = {
    "records": pl.DataFrame.to_dicts,
    "a tuple of records": lambda frame: tuple(frame.to_dicts()),
    "arrow": as_arrow,
    "arrow batches": lambda frame: as_arrow(frame).to_reader(max_chunksize=7),
    "dataset": as_dataset,
}


def refusal(source):
    with pytest.raises(cw.CrowdweaveError) as caught:
        cw.read(source)
    return str(caught.value)


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_labels_gold_and_decisions_give_the_frames_answers(way):
    expected = cw.aggregate(LABELS, gold=GOLD[:9], settled=GOLD[9:12]).dataset
    assert_frame_equal(
        cw.aggregate(way(LABELS), gold=way(GOLD[:9]), settled=way(GOLD[9:12])).dataset, expected
    )
    assert expected["item"].dtype == pl.Int64


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_features_and_prices_come_the_same_ways(way):
    features = GOLD.select("item", x=pl.col("label").str.slice(1).cast(float))
    prices = LABELS.select(pl.col("worker").unique().sort()).with_columns(price=pl.int_range(1, 7))
    one, other = (cw.train(LABELS, own, "majority", penalty=1) for own in (features, way(features)))
    assert np.array_equal(one.predict_proba(features), other.predict_proba(way(features)))
    result = cw.aggregate(LABELS, model="dawid-skene")
    assert_frame_equal(cw.plan(result, 30, prices=way(prices)), cw.plan(result, 30, prices=prices))


def test_records_lose_nothing_to_a_common_type():
    items = [7, "007", 2**70, 2.5]
    labels = cw.read([{"item": item, "worker": "a", "label": "x"} for item in items])
    assert sorted(cw.aggregate(labels).answers["item"]) == sorted(["7", "007", str(2**70), "2.5"])
    assert "read the column 'item' as text, since its values are of several types" in labels.receipt.notes


@pytest.mark.parametrize("gap", [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT, ...])
def test_a_record_with_no_label_is_counted(gap):
    records = [{"item": np.int64(n), "worker": "a", "label": "x"} for n in range(150)]
    records.append({"item": 0, "worker": "b"} | ({} if gap is ... else {"label": gap}))
    receipt = cw.read(records).receipt
    assert (receipt.rows_read, receipt.labels_kept) == (151, 150)


def test_records_may_hold_tags_and_late_columns():
    tags = [["a", "b"], ("a",), {"b", "a"}, np.array(["a", "b"]), []]
    records = [{"item": 1, "worker": n, "label": own} for n, own in enumerate(tags)]
    records += [{"item": 2, "worker": n, "label": ["b"], "text": "late"} for n in range(200)]
    dataset = cw.aggregate(records, model="majority").dataset
    assert dataset.select("label", "text").rows() == [(["a", "b"], None), (["b"], "late")]


def test_an_export_that_was_loaded_reads_as_its_file():
    path = next(
        path for path in sorted(shared("exports").glob("labelstudio*/*.json")) if "min" not in path.name
    )
    loaded = json.loads(path.read_text(encoding="utf-8"))
    assert_frame_equal(cw.aggregate(loaded).dataset, cw.aggregate(path).dataset)


def test_odd_lists_are_refused_with_the_cause():
    assert "not an empty list" in refusal([])
    assert "not a list of tuple" in refusal([(1, "a", "x")])
    assert "Record 2 of the table of labels is str" in refusal([{"item": 1}, "labels.csv"])


def test_records_with_keys_of_their_own_are_refused_before_they_are_laid_out():
    assert "20,000 keys" in refusal([{n: "x"} for n in range(20_000)])


def test_a_dataset_keeps_its_selection_and_names_its_classes():
    datasets = pytest.importorskip("datasets")
    coded = as_dataset(LABELS).class_encode_column("label").filter(lambda row: row["item"] > 10).shuffle(0)
    result = cw.aggregate(coded.with_format("numpy"))
    assert_frame_equal(result.answers, cw.aggregate(LABELS.filter(pl.col("item") > 10)).answers)
    assert "read the numbers in the column 'label' as their class names" in result.receipt.notes
    assert "Give one, as in data['train']" in refusal(datasets.DatasetDict(train=coded))
    assert "streaming" in refusal(coded.to_iterable_dataset())
    with pytest.raises(cw.CrowdweaveError, match="The gold has the splits"):
        cw.aggregate(LABELS, gold=datasets.DatasetDict(test=coded))


def test_a_dataset_gives_tags_no_label_and_the_paths_of_images():
    datasets = pytest.importorskip("datasets")
    classes, images = datasets.ClassLabel(names=["cat", "dog"]), ["1.png", "1.png", "2.png"]
    rows = {"item": [1, 1, 2], "worker": ["a", "b", "a"], "image": images}
    plain = datasets.Dataset.from_dict(rows | {"label": [1, -1, 0]}).cast_column("label", classes)
    result = cw.aggregate(plain.cast_column("image", datasets.Image()))
    assert result.dataset.select("image", "label").rows() == [("1.png", "dog"), ("2.png", "cat")]
    assert result.receipt.labels_kept == 2
    tags = datasets.Dataset.from_dict(rows | {"label": [[0, 1], [1, 0], []]})
    answers = cw.aggregate(tags.cast_column("label", datasets.Sequence(classes)), model="majority").answers
    assert answers["label"].to_list() == [["cat", "dog"], []]
