"""What a notebook shows of a board and of an audit. tests/report has a result's."""

import re
from html import unescape

import polars as pl

import crowdweave as cw


def text_of(shown):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", shown._repr_html_())).split())


def test_a_board_shows_its_ranking_with_names_as_text():
    labels = cw.simulate(kind="pair", candidates=4, items=60).labels
    board = cw.rank(labels.with_columns(pl.col("left", "right").replace("m1", "<img src=x>")))
    rows = board.scores.select("rank", "candidate", "score", "low", "high").rows()
    text = text_of(board)
    places = [
        text.index(f"{rank} {name} {mid:+.2f} {low:+.2f} to {high:+.2f}")
        for rank, name, mid, low, high in rows
    ]
    assert places == sorted(places)
    assert "<img" not in board._repr_html_()


def test_a_board_shows_its_warnings_and_groups():
    labels = pl.DataFrame({"worker": "a", "left": ["x", "p"], "right": ["y", "q"], "label": "left"})
    board = cw.rank(labels)
    assert board.warnings
    assert all(warning in text_of(board) for warning in board.warnings)
    assert "Group Rank" in text_of(board)


def test_an_audit_shows_what_is_left_and_then_its_bound():
    crowd = cw.simulate(items=80)
    audit = cw.audit(cw.aggregate(crowd.labels), error_rate=0.2)
    n_needed = audit.estimates.filter(error_rate=0.2)["n_reviews"].item()
    assert f"20% about {n_needed}" in text_of(audit)
    assert "At most" not in text_of(audit).split("Reviews still needed")[0]
    while not audit.done:
        audit.record(audit.next(10).select("task", "item").join(crowd.gold, on=["task", "item"]))
    assert "The target of 20% is met" in text_of(audit)
    assert f"Reviewed {len(audit.decisions)} " in text_of(audit)
    assert "still needed" not in text_of(audit)
