"""CSV and JSON Lines in pieces give what one machine reads from the whole file."""

import gzip

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from crowdweave.api.read import rules_of
from crowdweave.cluster import shuffle
from crowdweave.cluster.agreement import Declared
from crowdweave.cluster.alone import alone
from crowdweave.cluster.folder import folder_of, spread
from crowdweave.cluster.pieces import pieces_of
from crowdweave.cluster.places import place_of
from crowdweave.core.labels import long_table
from crowdweave.engine.run import Run

ROWS = [(f"{n % 40:03}" if n % 3 else f"{n % 40}", f"w{n % 7}", "ab"[n % 5 > 1]) for n in range(240)]


@pytest.fixture(autouse=True)
def small_buckets(monkeypatch):
    """A piece then has about 1,000 bytes, and a block 30 rows."""
    monkeypatch.setattr(shuffle, "BUCKET_ROWS", 30)


def csv(separator=",", note=lambda n: "", end="\n", header=("item", "worker", "label", "note")):
    rows = [header, *((*row, note(n % 40)) for n, row in enumerate(ROWS))]
    return "".join(separator.join(row) + end for row in rows)


def jsonl(more=lambda n: ""):
    lines = (
        f'{{"item": "{i}", "worker": "{w}", "label": "{x}"{more(n)}}}\n' for n, (i, w, x) in enumerate(ROWS)
    )
    return "".join(lines)


def with_lines(text, lines):
    own = text.splitlines(keepends=True)
    return "".join(lines.get(number, "") + line for number, line in enumerate(own))


FILES = {
    "plain": csv().encode(),
    "rows within quotes": csv(note=lambda n: f'"say ""{n}""\n9,w9,c,\n9,w8,c,\n"').encode(),
    "BOM, title, semicolons": ("\ufeffAn export\r\n\r\n" + csv(";", end="\r\n")).encode(),
    "tabs and bare returns": csv("\t", end="\r").encode(),
    "stray quotes": csv(
        note=lambda n: {0: '"a 5" disk"', 7: '5" disk', 9: '"x\n9,w9,c,"'}.get(n, "")
    ).encode(),
    "no header": "".join(f"{','.join(row)}\n" for row in ROWS * 2).encode(),
    "repeated header": with_lines(
        csv(), {50: "item,worker,label,note\n,,,\n", 200: "item,worker,label,note\n"}
    ).encode(),
    "other names": csv(header=("image_id", "annotator", "answer", "note")).encode(),
    "spaces in ids": with_lines(csv(), {5: "9,w1 ,a,\n 007,W1,b,\n", 230: "5,zoe ,a,\n"}).encode(),
    "decimal commas": "".join(
        ["item;worker;label\n", *(f"{i};{w};{n},5\n" for n, (i, w, _) in enumerate(ROWS))]
    ).encode(),
    "a word among work times": (
        csv(note=str, header=("item", "worker", "label", "seconds")) + "9,w9,a,n/a\n"
    ).encode(),
    "UTF-16": csv(note=lambda n: "né").encode("utf-16"),
    "a late accent": (csv() + "9,Renée Müller,a,déjà vu\n").encode("cp1252"),
    "gzip": gzip.compress(csv(note=lambda n: '"a\nb"').encode()),
    "JSON Lines": jsonl().encode(),
    "a late key": jsonl(lambda n: ', "gold": "a", "seconds": 3' if n == 239 else "").encode(),
    "packed JSON Lines": gzip.compress(jsonl().replace("\n", "\r\n").encode()),
}


def read_apart(path, **flags):
    """Give the skeleton, and all the blocks' labels."""
    with alone(Run()) as cluster:
        folder = folder_of(path, *rules_of(**flags))
        skeleton, blocks = spread(cluster, folder, place_of(path.parent), Declared(None, None, None, None))
        return skeleton, pl.concat(long_table(block.labels) for block in cluster.values(blocks))


@pytest.mark.parametrize("name", FILES)
def test_pieces_give_the_labels_and_the_receipt_of_the_whole(tmp_path, monkeypatch, name):
    (path := tmp_path / "labels.csv").write_bytes(FILES[name])
    file = place_of(path), len(FILES[name])
    assert len(pieces_of(file, rules_of()[0], shuffle.BUCKET_ROWS, place_of(tmp_path))) > 1
    monkeypatch.setattr(shuffle, "n_buckets_for", lambda n_rows: 3)
    flags = {"format": "long"} if name == "no header" else {}
    (skeleton, labels), whole = read_apart(path, **flags), cw.read(path, **flags)
    assert_frame_equal(labels, long_table(whole), check_row_order=False)
    assert sorted(str(skeleton.receipt).splitlines()) == sorted(str(whole.receipt).splitlines())
    assert {"007", "7"} <= set(labels["item"])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (with_lines(csv(), {200: "1,w1,a,b,c\n"}).encode(), "Line 201 of .*labels.csv has 5 cells"),
        (
            (csv() + "é,w1,a,\n" + csv()).encode() + csv().encode() + b"\xff,w,a,\n",
            "Line 725 of .* is not valid",
        ),
        (gzip.compress(csv().encode())[:-20], "Cannot unpack .*labels.csv"),
        (gzip.compress(b""), "is empty"),
    ],
    ids=["ragged", "two encodings", "torn", "empty"],
)
def test_a_fault_in_a_late_piece_is_placed(tmp_path, data, cause):
    (path := tmp_path / "labels.csv").write_bytes(data)
    with pytest.raises(cw.CrowdweaveError, match=cause):
        read_apart(path)


def test_dates_that_pieces_would_read_in_two_ways_are_refused(tmp_path):
    rows = (f"{','.join(row)},{13 if n > 200 else 3}/04/2024\n" for n, row in enumerate(ROWS))
    (path := tmp_path / "labels.csv").write_text("item,worker,label,time\n" + "".join(rows))
    with pytest.raises(cw.CrowdweaveError, match="the guess differs"):
        read_apart(path)


def test_files_that_each_hold_the_same_lone_worker_are_doubted(tmp_path):
    (folder := tmp_path / "labels").mkdir()
    for name in "ab":
        (folder / f"{name}.csv").write_text(f"item,worker,label\n{name}1,me,x\n{name}2,me,y\n")
    with pytest.warns(cw.CrowdweaveWarning, match="each hold only the worker 'me'"):
        read_apart(folder)
