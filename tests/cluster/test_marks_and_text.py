"""A cluster gives spans, boxes and text what one machine gives."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from crowdweave.cluster import shuffle
from crowdweave.core.excerpts import with_items
from crowdweave.core.total import at_hand
from crowdweave.engine.shards import added
from crowdweave.quality.part_troubles import gold_items
from crowdweave.quality.sample import sample_of
from tests.cluster.support import assert_same, scattered

pytestmark = pytest.mark.filterwarnings("ignore::crowdweave.CrowdweaveWarning")
KINDS = "spans", "boxes", "text"
CLOSE = {"rel_tol": 1e-6, "abs_tol": 1e-7}


def awkward(kind):
    """A worker has a copy, another leaves rows blank, and a few items have gold or only one label."""
    crowd = cw.simulate(kind=kind, items=45, workers=6, labels_per_item=5, spammers=0, seed=3)
    labels, worker, ids = crowd.labels, pl.col("worker"), crowd.labels["item"].unique().sort()
    first, second = labels["worker"].unique().sort()[:2]
    of_a_mark = pl.col("^(start|end|x|y|width|height|label)$")
    is_blank = (worker == second) & pl.col("item").is_in(ids.gather_every(3).implode())
    labels = labels.with_columns(pl.when(~is_blank).then(of_a_mark)).unique(maintain_order=True)
    labels = labels.filter((pl.col("item") != ids[-1]) | (worker == worker.min().over("item")))
    if kind == "text":  # Twins who hardly err would be taken for experts.
        labels = labels.with_columns(
            pl.col("label") + pl.when(worker == first).then(pl.lit(" uh um er ah")).otherwise(pl.lit(""))
        )
    labels = pl.concat([labels, labels.filter(worker == first).with_columns(worker=pl.lit("copy"))])
    return labels, crowd.gold.filter(pl.col("item") < ids[6])


def both_ways(client, labels, gold, kind, tmp_path, monkeypatch):
    monkeypatch.setattr(shuffle, "BUCKET_ROWS", len(labels) // 2 + 1)
    folder = scattered(labels, tmp_path / "labels", 2)
    spread, whole = (cw.aggregate(folder, gold, kind=kind, client=own) for own in (client, None))
    assert_same(spread, whole)
    if kind != "text":
        assert_frame_equal(spread.marks, whole.marks, **CLOSE)
    return spread, whole


@pytest.mark.parametrize("kind", KINDS)
def test_blocks_give_the_same_tables(kind, no_nodes, tmp_path, monkeypatch):
    spread, _ = both_ways(no_nodes, *awkward(kind), kind, tmp_path, monkeypatch)
    assert spread.tasks["n_copies"].item() == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "where"), [("spans", "no_nodes"), ("boxes", "no_nodes"), ("text", "client")]
)
def test_the_plan_the_audit_and_the_report_are_the_same(kind, where, request, tmp_path, monkeypatch):
    results = both_ways(request.getfixturevalue(where), *awkward(kind), kind, tmp_path, monkeypatch)
    item = results[1].answers["item"][-2]
    assert_frame_equal(*(own.explain(item) for own in results), **CLOSE)
    assert_frame_equal(*(cw.plan(own, budget=15) for own in results), **CLOSE)
    assert_frame_equal(*(cw.audit(own).next(10) for own in results))
    pages = []
    for result in results:
        result.report(path := tmp_path / "report.html")
        # The receipt's notes may come in another order.
        pages.append(sorted(path.read_text().splitlines()))
    assert pages[0] == pages[1]


@pytest.mark.parametrize("appeal", [None, gold_items])
def test_a_sample_is_the_same_however_the_items_lie(appeal):
    crowd = cw.simulate(kind="text", items=60, labels_per_item=3)
    task = cw.aggregate(crowd.labels, crowd.gold.head(30), kind="text")._outcome.labels.tasks[0]
    blocks = [with_items(task, task.layout.item[::3][first::3]) for first in range(3)]

    def total(function, *arguments):
        one, two, three = (function(own, None, *arguments) for own in blocks)
        return added(added(one, two), three)

    whole, parted = (sample_of(own, 40, appeal) for own in (at_hand(task), total))
    assert whole.layout.n_labels == 42
    assert whole.has_gold.all() == (appeal is not None)
    assert parted.items.equals(whole.items)
    assert parted.values.gather(parted.label).equals(whole.values.gather(whole.label))
    assert sample_of(at_hand(task), 180).items.equals(task.items)
