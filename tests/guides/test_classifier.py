import polars as pl

from tests.guides.following import assert_shown, assert_written, follow


def test_the_guide_can_be_followed(tmp_path_factory):
    job = follow("classifier", tmp_path_factory)
    assert_written(job, "predictions.csv", job.predictions)
    assert_written(job, "out/answers.csv", job.answers)
    assert len(job.both.filter(pl.col("label") == pl.col("label_true"))) > 0.8 * len(job.new)
    assert_shown(job)
