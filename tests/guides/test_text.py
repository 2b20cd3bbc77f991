from tests.guides.following import assert_shown, follow


def test_the_guide_can_be_followed(tmp_path_factory):
    job = follow("text", tmp_path_factory)
    assert job.cw.aggregate(job.labels, kind="text").answers["label"].to_list() == ["The cat sat on the mat."]
    assert job.result.workers["word_error_rate"].max() > 0.5
    assert_shown(job)
