"""A batch of small tasks whose items lie in several blocks."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import crowdweave as cw
from tests.cluster.support import scattered
from tests.engine.test_batches import tasks_of

pytestmark = pytest.mark.filterwarnings("ignore::crowdweave.CrowdweaveWarning")


@pytest.mark.parametrize("model", ["auto", "dawid-skene"])
def test_tasks_that_miss_some_blocks_get_their_own_answers(no_nodes, tmp_path, model):
    labels, gold = tasks_of(2)
    labels = labels.with_columns(task=pl.when(pl.col("item") >= 278).then("item").otherwise("task"))
    labels = labels.with_columns(
        label=pl.when(pl.col("item") >= 278).then(pl.col("worker") % 2).otherwise("label")
    )
    folder = scattered(labels, tmp_path / "labels")
    spread, alone = (cw.aggregate(folder, gold, model=model, client=own) for own in (no_nodes, None))
    for table in "probabilities", "tasks":
        assert_frame_equal(getattr(spread, table), getattr(alone, table))
    assert_frame_equal(spread.explain(85, task=2), alone.explain(85, task=2))
