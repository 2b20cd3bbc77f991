import json

from tests.guides.following import assert_shown, assert_written, follow


def test_the_guide_can_be_followed(tmp_path_factory):
    job = follow("boxes", tmp_path_factory)
    assert_written(job, "merged/marks.csv", job.cw.aggregate(job.crowd.labels, kind="boxes").marks)
    assert len(json.loads((job.folder / "merged.json").read_text("utf-8"))["annotations"]) == len(
        job.result.marks
    )
    assert_shown(job)
