import io

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import crowdweave as cw
from tests.learn.worlds import reviews, world

TRAIN = "train", "labels.csv", "--features", "items.csv", "-o", "model.zip"


@pytest.fixture
def files(cli):
    features, labels, _ = reviews()
    features.write_csv("items.csv")
    labels.write_csv("labels.csv")
    return features, labels


def table(run):
    assert run.exit_code == 0, run.stderr
    return pl.read_csv(io.StringIO(run.stdout))


def test_the_commands_give_what_the_library_does(cli, files):
    run = cli(*TRAIN)
    assert (run.exit_code, run.stdout) == (0, "")
    assert "read 1 feature as text: 'text'" in run.stderr
    predictions, expected = table(cli("predict", "model.zip", "items.csv")), cw.train(files[1], files[0])
    assert predictions.select("item", "label").rows() == list(
        zip(files[0]["item"], expected.predict(files[0]), strict=True)
    )
    np.testing.assert_allclose(predictions["confidence"], expected.predict_proba(files[0]).max(axis=1))


def test_a_folder_also_gets_the_probabilities(cli, files):
    cli(*TRAIN)
    assert cli("predict", "model.zip", "items.csv", "-o", "out").exit_code == 0
    best = pl.read_csv("out/probabilities.csv").sort("probability").unique("item", keep="last").sort("item")
    assert best.rows() == pl.read_csv("out/predictions.csv").rows()


def test_personal_prints_distances_and_predicts_for_a_worker(cli, files):
    distances = table(cli(*TRAIN, "--model", "personal", "--penalty", 1, "--worker-penalty", 2))
    model = cw.load_classifier("model.zip")
    assert distances.rows() == list(zip(["ann", "bo", "cy"], model.distances_, strict=True))
    assert (model.penalty_, model.worker_penalty_) == (1, 2)
    own = table(cli("predict", "model.zip", "items.csv", "--as-worker", "bo"))
    np.testing.assert_allclose(own["confidence"], model.of_worker("bo").predict_proba(files[0]).max(axis=1))


@pytest.mark.parametrize("name", ["items.npy", "items.npz"])
def test_ratings_from_a_matrix_file(cli, name):
    made = world(classes=None)
    made.labels.write_csv("labels.csv")
    np.save("items.npy", made.features)
    sparse.save_npz("items.npz", sparse.csr_array(made.features))
    cli("train", "labels.csv", "--features", name, "-o", "model.zip")
    predictions = table(cli("predict", "model.zip", name))
    assert predictions["item"].to_list() == list(range(300))
    assert (predictions["label"] - made.truth).abs().mean() < 1


def test_aggregate_takes_a_file_of_features(cli, files):
    files[1].filter(pl.col("item") != "r000").write_csv("labels.csv")
    answers = table(cli("aggregate", "labels.csv", "--features", "items.csv"))
    assert answers.filter(flag="no labels").select("item", "label").rows() == [("r000", reviews()[2][0])]


def test_a_file_without_rows_gets_no_predictions(cli, files):
    cli(*TRAIN)
    files[0].clear().write_csv("none.csv")
    assert cli("predict", "model.zip", "none.csv").stdout == "item,label,confidence\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((*TRAIN, "--model", "forest"), "no model 'forest'"),
        ((*TRAIN, "--learn", "tone"), "no task 'tone'"),
        ((*TRAIN[:-2], "-o", "items.csv/model.zip"), "Cannot write"),
        ((*TRAIN[:-2], "-o", "labels.csv"), "overwrite its own input"),
        ((*TRAIN[:-2], "-o", "./items.csv"), "overwrite its own input"),
        (("predict", "absent.zip", "items.csv"), "Cannot open absent.zip"),
        (("predict", "items.csv", "model.zip"), "not a saved classifier"),
        (("predict", "model.zip", "labels.csv"), "lack 'text', 'shop', 'price'"),
    ],
)
def test_bad_input_exits_2(cli, files, arguments, message):
    cli(*TRAIN)
    run = cli(*arguments)
    assert (run.exit_code, run.stdout) == (2, "")
    assert message in run.stderr


def test_ids_under_another_name_are_no_feature_and_reach_the_predictions(cli, files):
    cli(*TRAIN)
    expected = table(cli("predict", "model.zip", "items.csv"))
    files[0].rename({"item": "Image ID", "text": "tweet"}).write_csv("items.csv")
    assert "took the features' 'Image ID' for the item" in cli(*TRAIN).stderr
    assert table(cli("predict", "model.zip", "items.csv")).equals(expected)
    files[0].rename({"item": "clip"}).write_csv("items.csv")
    assert "Each item is its row's number" in cli("predict", "model.zip", "items.csv").stderr
