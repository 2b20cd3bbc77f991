"""Where a job's data lies, what it leaves behind, and what it refuses."""

import gc
import pickle
import time

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from crowdweave.cluster import remote, shuffle
from tests.cluster.support import scattered

CROWD = cw.simulate(items=400, workers=20, seed=2)
WRITTEN = ["answers", "blocks", "dataset", "probabilities", "tasks.parquet", "workers.parquet"]


@pytest.fixture
def folder(tmp_path):
    return scattered(CROWD.labels, tmp_path / "labels")


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def assert_holds_nothing(client):
    for _ in range(300):
        if not any(client.has_what().values()):
            return
        time.sleep(0.1)
    pytest.fail(f"The cluster still holds {client.has_what()}")


def test_nothing_as_large_as_the_labels_reaches_the_client(client, tmp_path, monkeypatch):
    monkeypatch.setattr(shuffle, "BUCKET_ROWS", 50_000)
    labels, sizes, unpacked = cw.simulate(items=20_000, workers=20).labels, [], remote.Cluster.values

    def weighed(cluster, futures):
        values = unpacked(cluster, futures)
        sizes.append(len(remote.pickled(values)))
        return values

    monkeypatch.setattr(remote.Cluster, "values", weighed)
    cw.aggregate(scattered(labels, tmp_path / "labels"), client=client)
    assert 0 < max(sizes) < len(labels) / 4  # In bytes.


def test_each_block_writes_its_own_file_and_the_cluster_is_left_empty(client, folder, tmp_path):
    out = tmp_path / "out"
    result = cw.aggregate(folder, model="wawa", client=client, output=out)
    assert names_in(out) == WRITTEN
    assert names_in(out / "answers") == ["part-00000.parquet", "part-00001.parquet"]
    assert_frame_equal(pl.read_parquet(out / "answers").sort("item"), result.answers)
    assert_holds_nothing(client)

    with pytest.raises(cw.CrowdweaveError, match="already holds"):
        cw.aggregate(folder, client=client, output=out)
    assert len(result.explain(result.answers["item"][0])) == 5
    assert_holds_nothing(client)


def test_an_input_is_one_that_no_block_contradicts(client, tmp_path):
    item, is_last = pl.col("item"), pl.int_range(pl.len()) == pl.len() - 1
    labels = CROWD.labels.with_columns(
        prompt="about " + item,
        rare=pl.when(item == "i007").then(7),
        nearly=pl.when(is_last).then(1).otherwise(0),
    )
    folder = scattered(labels, tmp_path / "labels")
    spread, alone = (cw.aggregate(folder, model="majority", client=own) for own in (client, None))
    assert spread.dataset.columns == ["task", "item", "prompt", "rare", "label", "confidence", "source"]
    assert_frame_equal(spread.dataset, alone.dataset)
    assert "differing within an item: 'nearly'" in str(spread.receipt)


def test_a_pickled_result_outlives_its_temporary_folder(client, folder):
    result = cw.aggregate(folder, client=client)
    kept, answers, said, place = (
        pickle.dumps(result),
        result.answers,
        str(result),
        result._outcome.blocks.store.folder,
    )
    del result
    gc.collect()
    assert not place.exists()
    assert_frame_equal(pickle.loads(kept).answers, answers)
    assert str(pickle.loads(kept)) == said
    assert len(pickle.loads(kept).dataset) == len(answers)


def test_an_interrupted_job_leaves_nothing(client, folder, tmp_path):
    def interrupt(stage, done, total):
        if stage == "Writing" and done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cw.aggregate(folder, model="wawa", client=client, output=tmp_path / "out", progress=interrupt)
    assert_holds_nothing(client)
    assert not any(path.is_file() for path in (tmp_path / "out").rglob("*"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"labels": CROWD.labels}, "from files, not from DataFrame"),
        ({"labels": "nowhere"}, "nowhere"),
        ({"model": "tlc"}, "one machine only"),
        ({"model": ["auto", "dare"]}, "dare runs on one machine only"),
        ({"client": "127.0.0.1"}, "takes a dask.distributed.Client"),
        ({"client": None, "output": "out"}, "Give client= too"),
        ({"output": "labels/out"}, "would be read as labels"),
    ],
)
def test_refusals_name_the_cause(client, folder, monkeypatch, arguments, cause):
    monkeypatch.chdir(folder.parent)
    with pytest.raises(cw.CrowdweaveError, match=cause):
        cw.aggregate(**{"labels": folder, "client": client} | arguments)
    assert names_in(folder.parent) == ["labels"]


@pytest.mark.parametrize(
    ("name", "cut", "cause"), [("more.zip", 0, "a zip archive"), ("torn.parquet", 200, "Write it again")]
)
def test_a_file_that_cannot_be_read_is_named(client, folder, name, cut, cause):
    (folder / name).write_bytes((folder / "0.parquet").read_bytes()[:cut] or b"PK\x03\x04")
    with pytest.raises(cw.CrowdweaveError, match=cause) as error:
        cw.aggregate(folder, client=client)
    assert name in str(error.value)


@pytest.mark.parametrize("room", [100, 3000])
def test_a_node_whose_disk_fills_leaves_nothing(client, tmp_path, room):
    """Its dealt rows do not fit in the first, nor its answers in the second."""
    resource = pytest.importorskip("resource")
    folder = scattered(CROWD.labels.head(900), tmp_path / "labels", n_files=30)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    client.run(resource.setrlimit, resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        with pytest.raises(cw.CrowdweaveError, match="File too large"):
            cw.aggregate(folder, model="one-coin", client=client, output=tmp_path / "out")
    finally:
        client.run(resource.setrlimit, resource.RLIMIT_FSIZE, before)
    assert not names_in(tmp_path / "out")


def test_a_node_keeps_the_limits_on_expansion(client, folder):
    text = pl.Series("text", ["x" * 10**5]).gather([0] * 900)
    CROWD.labels.head(900).with_columns(text).write_parquet(folder / "more.parquet")
    with pytest.raises(cw.CrowdweaveError, match="With its repeated texts"):
        cw.aggregate(folder, client=client)


def test_the_command_reads_with_its_flags(client, cli, tmp_path):
    scattered(CROWD.labels.rename({"worker": "who"}), tmp_path / "labels")
    flags = "--worker", "who", "--model", "wawa", "--to", "parquet"
    spread = cli("aggregate", "labels", *flags, "-o", "spread", "--scheduler", client.scheduler.address)
    assert spread.exit_code == cli("aggregate", "labels", *flags, "-o", "alone").exit_code == 0
    assert "400 items, about" in spread.stderr
    assert "2,000 labels" in (tmp_path / "spread/report.html").read_text()
    assert_frame_equal(
        pl.read_parquet("spread/answers").sort("item"), pl.read_parquet("alone/answers.parquet")
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "needs -o"),
        (("-o", "out"), "it is blank"),
    ],
)
def test_the_command_refuses_before_it_connects(cli, folder, flags, cause):
    run = cli("aggregate", folder, "--scheduler", "", *flags)
    assert run.exit_code == 2
    assert cause in run.stderr
