"""Follow a guide twice, in a folder each: by its commands alone, and by its Python alone."""

import polars as pl
from polars.testing import assert_frame_equal

import crowdweave as cw
from manual.examples import GUIDES, followed


def follow(name, folders):
    job = followed(page := GUIDES / f"{name}.md", folders.mktemp(name), folders.mktemp(name))
    job.shown_page = page.read_text(encoding="utf-8")
    return job


def assert_shown(job):
    """The guide's output blocks hold what was printed."""
    assert job.true_page == job.shown_page, "Run: python dev.py python -m manual.examples"


def assert_written(job, path, table):
    """The commands wrote what Python returned."""
    table = table.select(~pl.selectors.by_dtype(pl.List(pl.String)))
    written = pl.read_csv(job.shell / path, columns=table.columns, schema_overrides=table.schema)
    assert_frame_equal(written, table, abs_tol=1e-6)


def assert_certified(job):
    """Both ways end with a claim of at most 5% wrong, which the simulation's truth bears out."""
    shipped = pl.read_csv(job.shell / "certified" / "dataset.csv", infer_schema=False)
    for dataset, folder in (job.dataset, job.folder), (shipped, job.shell):
        bound = cw.audit(path=folder / "audit.db").bound
        assert 0 < 1 - scored(job, dataset)["right"].mean() <= bound <= 0.05
    assert "The target of 5% is met" in (job.shell / "certified" / "certificate.html").read_text("utf-8")


def scored(job, answers):
    """With a column `right`, by the simulation's truth."""
    truth = pl.read_csv(job.folder / "truth.csv", infer_schema=False).rename({"label": "truth"})
    both = answers.join(truth, on=[name for name in ("task", "item") if name in truth])
    assert len(both) == len(answers)
    return both.with_columns(right=pl.col("label") == pl.col("truth"))
