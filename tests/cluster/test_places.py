"""Addresses, the output folder, and the faults of object storage that need no server."""

import socket
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from crowdweave.cluster import buckets
from crowdweave.cluster.destination import INCOMPLETE, destination
from crowdweave.cluster.parquet_pieces import parquet_pieces
from crowdweave.cluster.places import DiskPlace, place_of
from tests.cluster.support import aws_settings, use_aws

SECRET = "not-to-be-printed"


@pytest.fixture(autouse=True)
def storage_that_is_down(monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings = aws_settings(f"http://127.0.0.1:{deaf.getsockname()[1]}", SECRET)
        use_aws(monkeypatch, settings | {"AWS_MAX_ATTEMPTS": "1"})
        yield


def refusal(address):
    with pytest.raises(cw.CrowdweaveError) as error:
        place_of(address).files()
    assert SECRET not in str(error.value)
    return str(error.value)


def test_an_address_survives_being_taken_for_a_path():
    assert str(place_of(Path("s3://bucket/a/b/")) / "c") == "s3://bucket/a/b/c"
    assert place_of("s3://bucket/a/b").is_within(place_of("s3://bucket/a"))
    assert not place_of("s3://bucket/ab").is_within(place_of("s3://bucket/a"))


@pytest.mark.parametrize(
    "address", [f"s3://key:{SECRET}@bucket/a", f"s3://b/a?token={SECRET}", "gs://b/a", "s3://"]
)
def test_a_refused_address_is_not_repeated(address):
    assert "as s3://BUCKET/FOLDER" in refusal(address)


def test_storage_that_is_down_is_named():
    assert "cannot reach the storage" in refusal("s3://bucket/labels")


def test_missing_credentials_are_named(monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "has no credentials. Set AWS_ACCESS_KEY_ID" in refusal("s3://bucket/labels")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    assert "pip install 'crowdweave[s3]'" in refusal("s3://bucket/labels")


def test_the_metadata_address_is_a_source_of_credentials_only_on_request():
    assert "iam-role" not in [
        own.METHOD for own in buckets.session().get_component("credential_provider").providers
    ]
    assert not buckets.may_ask_metadata({})
    assert buckets.may_ask_metadata({"AWS_EC2_METADATA_DISABLED": "false"})


def test_one_machine_refuses_object_storage_and_makes_no_such_folder(cli, tmp_path):
    cw.simulate(items=20).labels.write_csv("labels.csv")
    assert "Only a cluster reads" in cli("aggregate", "s3://bucket/labels").stderr
    assert (
        "on a cluster writes"
        in cli("aggregate", "labels.csv", "--model", "majority", "-o", "s3://b/out").stderr
    )
    assert [path.name for path in tmp_path.iterdir()] == ["labels.csv"]


def test_a_move_is_marked_while_it_lasts_and_undone_if_it_fails(tmp_path, monkeypatch):
    move, seen = DiskPlace.move, []

    def failing(place, target):
        seen.append(sorted(path.name for path in tmp_path.glob("[!.]*")))
        if target.name == "b":
            raise cw.CrowdweaveError("The disk is gone.")
        move(place, target)

    monkeypatch.setattr(DiskPlace, "move", failing)
    with pytest.raises(cw.CrowdweaveError, match="gone"), destination(tmp_path, [], ["a", "b"]) as draft:
        [(draft.aside / name).write(b"1") for name in "ab"]
    assert seen == [[INCOMPLETE], [INCOMPLETE, "a"]]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("use_pyarrow", [False, True])
def test_a_piece_of_parquet_needs_only_its_own_bytes(tmp_path, use_pyarrow):
    if use_pyarrow:
        pytest.importorskip("pyarrow")
    labels, path = cw.simulate(items=400).labels, tmp_path / "labels.parquet"
    labels.write_parquet(path, row_group_size=150, use_pyarrow=use_pyarrow)
    whole, parts = path.read_bytes(), []
    for piece in parquet_pieces(place_of(path), len(whole), 500):
        holed = bytearray(len(whole))
        for first, last in piece.spans:
            holed[first:last] = whole[first:last]
        path.write_bytes(holed)
        assert piece.spans[1][1] - piece.spans[1][0] < len(whole) / 2
        parts.append(piece.document(None).content)
    assert_frame_equal(pl.concat(parts), labels)
