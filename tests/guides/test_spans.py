"""docs/guides/spans.md, followed by its commands and by its Python."""

import polars as pl

from tests.guides.following import assert_shown, assert_written, follow


def test_the_guide_can_be_followed(tmp_path_factory):
    job = follow("spans", tmp_path_factory)
    assert_written(job, "merged/marks.csv", job.result.marks)
    assert "<mark" in (job.folder / "report.html").read_text(encoding="utf-8")
    assert 0 < len(job.sure) < len(job.result.marks)
    assert [job.result.workers.sort(fault)["worker"][-1] for fault in ("misses", "looseness")] == ["w4", "w5"]
    known = job.checked.answers.join(pl.read_csv(job.folder / "gold.csv"), on="item", how="semi")
    assert known["confidence"].to_list() == [1] * 30
    assert (job.shell / "final" / "merged.conll").read_bytes() == (job.folder / "merged.conll").read_bytes()
    assert_shown(job)
