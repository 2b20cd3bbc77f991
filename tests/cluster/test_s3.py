"""A cluster on a real S3-compatible server, which `.ci/s3` starts."""

import gzip
import io
import os
import pickle
import uuid

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from crowdweave.cluster.buckets import BucketPlace
from crowdweave.cluster.destination import INCOMPLETE
from crowdweave.cluster.places import place_of
from tests.cluster.support import assert_same, aws_settings, use_aws

ENDPOINT, SECRET = os.environ.get("CROWDWEAVE_TEST_S3"), os.environ.get("CROWDWEAVE_TEST_S3_SECRET")
CROWD = cw.simulate(items=1000, workers=20, seed=2)
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not ENDPOINT and not os.environ.get("CI"), reason="needs CROWDWEAVE_TEST_S3"),
]


@pytest.fixture
def bucket(monkeypatch):
    from s3fs import S3FileSystem

    assert ENDPOINT, "Start a server with .ci/s3, as docs/developing.md says."
    assert ENDPOINT.startswith("http://127.0.0.1:")
    use_aws(monkeypatch, aws_settings(ENDPOINT, SECRET))
    storage, name = S3FileSystem(skip_instance_cache=True), f"test-{uuid.uuid4().hex}"
    storage.mkdir(name)
    place = place_of(f"s3://{name}")
    (place / "labels.csv").write(CROWD.labels.head(300).write_csv().encode())
    yield place
    storage.call_s3("delete_bucket", Bucket=name)


def names_in(place):
    """Hidden ones too."""
    return sorted({own.address.removeprefix(f"{place}/").partition("/")[0] for own in place._sizes()})


def test_nodes_read_and_write_every_format_as_one_machine_does(client, bucket, tmp_path):
    client.run(lambda settings: os.environ.update(settings), aws_settings(ENDPOINT, SECRET))
    rows = CROWD.labels.sample(fraction=1, shuffle=True, seed=0)
    rows[:1500].write_parquet(parquet := io.BytesIO(), row_group_size=400)
    files = {
        "labels/day [1]*.parquet": parquet.getvalue(),
        "labels/more/2.csv": rows[1500:4000].write_csv(quote_style="always").encode(),
        "labels/more/3.jsonl.gz": gzip.compress(rows[4000:].write_ndjson().encode()),
        "labels/_SUCCESS": b"",
        "labels/.hidden/4.csv": b"junk",
        "labels-old/5.csv": b"junk",
        "gold.csv": CROWD.gold.head(40).write_csv().encode(),
    }
    for name, data in files.items():
        (bucket / name).write(data)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    out = bucket / "out"
    result = cw.aggregate(
        f"{bucket}/labels/", f"{bucket}/gold.csv", "one-coin", client=client, output=str(out)
    )
    assert_same(result, alone := cw.aggregate(tmp_path / "labels", tmp_path / "gold.csv", "one-coin"))
    assert names_in(out) == [
        "answers",
        "blocks",
        "dataset",
        "probabilities",
        "tasks.parquet",
        "workers.parquet",
    ]
    answers = pl.concat(pl.read_parquet(part.read()) for part in (out / "answers").files())
    assert_frame_equal(answers.sort("item"), alone.answers)
    kept = pickle.dumps(result)
    assert SECRET.encode() not in kept
    assert_frame_equal(pickle.loads(kept).explain("i0007"), alone.explain("i0007"))


def test_the_command_writes_its_report_there(client, bucket, cli, tmp_path):
    client.run(lambda settings: os.environ.update(settings), aws_settings(ENDPOINT, SECRET))
    flags = "--model", "majority", "--scheduler", client.scheduler.address, "-o", bucket / "out"
    assert f"{bucket}/out/report.html" in cli("aggregate", bucket / "labels.csv", *flags).stderr
    assert b"</html>" in (bucket / "out/report.html").read()
    assert "already holds" in cli("aggregate", bucket / "labels.csv", *flags).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("changes", "settings", "cause"),
    [
        ({"labels": "s3://no-such-bucket/a"}, {}, "no such bucket"),
        ({"output": "s3://no-such-bucket/a"}, {}, "no such bucket"),
        ({"labels": __file__, "output": "{}/labels.csv"}, {}, "is a file"),
        ({"labels": "{}/label"}, {}, "nothing at s3://"),
        ({"gold": "{}/gold.csv"}, {}, "nothing at s3://.*/gold.csv"),
        ({"gold": "{}/labels.csv", "labels": "{}"}, {}, "would be read as labels"),
        ({}, {"AWS_SECRET_ACCESS_KEY": "a-wrong-secret"}, "does not accept the credentials"),
        ({}, {"AWS_ACCESS_KEY_ID": "reader"}, "Cannot write to .*: access is denied"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_nothing(
    no_nodes, bucket, monkeypatch, changes, settings, cause
):
    places = {"labels": "{}/labels.csv", "output": "{}/out"} | changes
    with monkeypatch.context() as patch:
        use_aws(patch, aws_settings(ENDPOINT, SECRET) | settings)
        with pytest.raises(cw.CrowdweaveError, match=cause) as error:
            cw.aggregate(**{name: own.format(bucket) for name, own in places.items()}, client=no_nodes)
    assert SECRET not in str(error.value)
    assert "wrong-secret" not in str(error.value)
    assert names_in(bucket) == ["labels.csv"]


def test_what_cannot_be_undone_stays_marked(no_nodes, bucket, monkeypatch):
    move = BucketPlace.move

    def losing_the_right_to_write(place, target):
        move(place, target)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "reader")

    monkeypatch.setattr(BucketPlace, "move", losing_the_right_to_write)
    arguments = {"model": "majority", "client": no_nodes, "output": f"{bucket}/out"}
    with pytest.raises(cw.CrowdweaveError, match="access is denied"):
        cw.aggregate(f"{bucket}/labels.csv", **arguments)
    assert names_in(bucket / "out")[1:] == [INCOMPLETE, "answers"]
    with pytest.raises(cw.CrowdweaveError, match=f"already holds '{INCOMPLETE}'"):
        cw.aggregate(f"{bucket}/labels.csv", **arguments)
