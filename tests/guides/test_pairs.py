from tests.guides.following import assert_shown, follow


def test_the_guide_can_be_followed(tmp_path_factory):
    job = follow("pairs", tmp_path_factory)
    scores = job.board.scores.join(job.truth, on="candidate")
    assert scores["truth"].is_between(scores["low"], scores["high"]).sum() >= 5
    assert (job.shell / "next" / "plan.csv").exists()
    assert_shown(job)
