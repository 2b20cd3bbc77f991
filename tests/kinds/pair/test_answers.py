"""Each pair's own answer, and the tables, gold and warnings around it."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import crowdweave as cw
from tests.kinds.pair.crowds import crowd, scored, votes
from tests.support import shared

OUTCOMES = votes("""
    q1 ann a b left
    q1 bob b a right
    q2 ann a c right
    q2 bob c a left
    q3 ann b c tie
    q3 bob c b tie
    q4 ann a b both bad
    q4 bob b a both bad
""")


def item_of(result, prompt):
    return result.dataset.filter(prompt=prompt)["item"].item()


def test_both_orders_are_one_item_and_the_dataset_names_the_winner():
    result = cw.aggregate(OUTCOMES)
    assert result.answers.select("left", "right", "label", "n_labels").rows() == [
        ("a", "b", "left", 2),
        ("a", "c", "right", 2),
        ("b", "c", "tie", 2),
        ("a", "b", "both bad", 2),
    ]
    assert result.dataset.select("prompt", "chosen", "rejected").rows() == [
        ("q1", "a", "b"),
        ("q2", "c", "a"),
        ("q3", None, None),
        ("q4", None, None),
    ]
    by_item = result.probabilities.group_by("item", maintain_order=True).agg(
        total=pl.col("probability").sum(), top=pl.col("probability").max()
    )
    assert by_item["total"].to_list() == pytest.approx([1] * 4)
    assert by_item["top"].to_list() == pytest.approx(result.answers["confidence"].to_list())


def test_the_dataset_has_the_texts_where_there_are_any_in_the_callers_frames():
    labels = OUTCOMES.with_columns(left_text="by " + pl.col("left"), right_text="by " + pl.col("right"))
    dataset = cw.aggregate(pd.DataFrame(labels.to_dict(as_series=False))).dataset.dropna(subset="chosen")
    assert dataset[["chosen", "rejected"]].to_numpy().tolist() == [["by a", "by b"], ["by c", "by a"]]


def test_a_job_with_other_kinds_leaves_their_sides_blank():
    topics = OUTCOMES.select("worker", item="prompt", task=pl.lit("a topic"), label=pl.lit("cats"))
    pairs = OUTCOMES.rename({"prompt": "item"}).with_columns(task=pl.lit("better"))
    result = cw.aggregate(pl.concat([topics, pairs], how="diagonal"), kind={"better": "pair"})
    assert result.answers["left"].to_list() == [None] * 4 + ["a", "a", "b", "a"]
    assert result.dataset["chosen"].to_list() == [None] * 4 + ["a", "c", None, None]
    assert cw.audit(result).dataset.equals(result.dataset)


@pytest.mark.parametrize(
    "design", [{"per_item": 1, "items": 1500}, {"quirk": 0.3}, {"scores": (0, 0), "quirk": 2.5}]
)
def test_it_beats_the_vote_and_knows_how_often_it_is_right(design):
    labels, truth = crowd(bad=["guesser", "reversed"], **{"items": 600} | design)
    won = pl.when(pl.col("label") == "left").then("left").otherwise("right") == pl.col("winner")
    vote = labels.join(truth, on="prompt").group_by("prompt").agg(right=won.mean() > 0.5)["right"].mean()
    confidence, right = scored(cw.aggregate(labels), truth).mean().row(0)
    assert right > vote + 0.03
    assert confidence == pytest.approx(right, abs=0.04)


def test_the_board_counts_as_far_as_the_labels_bear_it_out():
    upset = votes("odd w0 m0 m4 left\nodd w1 m4 m0 right")

    def chosen(quirk):
        result = cw.aggregate(pl.concat([crowd(quirk=quirk)[0], upset]))
        return result.dataset.filter(prompt="odd")["chosen"].item(), result.explain(item_of(result, "odd"))

    (steady, _), (quirky, explained) = chosen(0), chosen(3)
    assert (steady, quirky) == ("m4", "m0")
    assert explained.select("label", "left", "right").unique().rows() == [("left", "m0", "m4")]
    assert (explained["weight"] > 0.5).all()


def test_two_orders_from_one_judge_count_for_less_than_two_judges():
    extra = votes("one w0 m2 m3 left\none w0 m3 m2 right\ntwo w0 m2 m3 left\ntwo w1 m3 m2 right")
    table = cw.aggregate(pl.concat([crowd()[0], extra])).dataset.filter(
        pl.col("prompt").is_in(["one", "two"])
    )
    assert table["confidence"][0] + 0.05 < table["confidence"][1]


@pytest.mark.parametrize(("given", "label"), [("b", "right"), (" Right", "right"), ("both_bad", "both bad")])
def test_a_known_answer_is_an_outcome_or_the_winners_name(given, label):
    result = cw.aggregate(OUTCOMES)
    known = {item_of(result, "q1"): given}
    for found in (cw.aggregate(OUTCOMES, known), cw.aggregate(OUTCOMES, settled=known), result.settle(known)):
        assert found.answers.select("label", "confidence").row(0) == (label, 1)
    assert result.answers["label"][0] == "left"


def test_gold_lowers_the_confidence_where_the_workers_share_mistakes():
    labels, truth = crowd()
    alone = cw.aggregate(labels).dataset.join(truth, on="prompt")
    other = pl.when(pl.col("winner") == pl.col("left")).then("right").otherwise("left")
    real = alone.select(
        "item", label=pl.when(pl.int_range(pl.len()) % 4 == 0).then(other).otherwise("winner")
    )
    rest = cw.aggregate(labels, real.head(120)).dataset.tail(280).join(real, on="item")
    right = (rest["chosen"] == rest["label_right"]).mean()
    assert alone["confidence"].mean() > right + 0.1
    assert rest["confidence"].mean() == pytest.approx(right, abs=0.07)


def test_gold_that_names_another_candidate_is_refused():
    with pytest.raises(cw.CrowdweaveError, match="two candidates, but there is 'c' in its gold"):
        cw.aggregate(OUTCOMES, {item_of(cw.aggregate(OUTCOMES), "q1"): "c"})


def test_pairs_labelled_once_get_a_caution_and_no_alarm():
    result = cw.aggregate(crowd(per_item=1)[0])
    (warning,) = result.warnings
    assert "A leaderboard does not need them" in warning
    assert result.acceptance(0.1)["n_accepted"].item() > 0
    assert cw.aggregate(crowd()[0]).warnings == ()


def test_noise_one_side_and_contrary_gold_are_warned_of():
    labels = crowd()[0]
    noise = labels.with_columns(label=np.random.default_rng(0).choice(["left", "right"], len(labels)))
    assert "Accept none" in cw.aggregate(noise).warnings[0]
    assert any(
        "on one side" in own for own in cw.aggregate(labels.with_columns(label=pl.lit("left"))).warnings
    )
    losers = cw.aggregate(labels).dataset.head(40).select("item", label="rejected")
    assert "gold that contradicts the vote" in cw.aggregate(labels, losers).warnings[0]


def test_agreement_does_not_count_a_judges_two_orders_as_two_workers():
    labels = crowd(per_item=2)[0]
    turned = labels.with_columns(
        pl.col("label").replace({"left": "right", "right": "left"}), left="right", right="left"
    )
    assert cw.agreement(pl.concat([labels, turned])).equals(cw.agreement(labels))


def test_the_plan_buys_labels_for_the_doubtful_pairs():
    result = cw.aggregate(crowd(per_item=2)[0])
    plan = cw.plan(result, budget=60).filter(pl.col("n_more") > 0)
    bought = result.answers.join(plan, on=["item", "left", "right"])
    assert bought["n_more"].sum() == 60
    assert bought["confidence"].max() < result.answers["confidence"].median()
    assert (bought["expected_gain"] < 1 - bought["confidence"]).all()


def test_a_reviewer_sees_both_sides_and_may_name_the_winner(cli):
    labels, truth = crowd(items=60)
    labels.with_columns(left_text="by " + pl.col("left"), right_text="by " + pl.col("right")).write_csv(
        "in.csv"
    )
    assert cli("audit", "start", "a.db", "in.csv").exit_code == 0
    cli("audit", "next", "a.db", "-n", 20, "-o", "review")
    sheet = pl.read_csv("review/review.csv")
    assert sheet["left_text"].equals("by " + sheet["left"])
    sheet.join(truth, on="prompt").with_columns(label="winner").drop("winner").write_csv("filled.csv")
    assert cli("audit", "record", "a.db", "filled.csv").exit_code == 0
    audit = cw.audit(path="a.db")
    settled = audit.dataset.filter(source="settled").join(truth, on="prompt")
    assert len(settled) == 20
    assert settled["chosen"].equals("by " + settled["winner"])
    assert audit.next(1).columns[-2:] == ["left", "right"]


@pytest.mark.parametrize(
    "verb",
    [
        lambda gold: cw.rate(OUTCOMES, gold, drawn="random"),
        lambda gold: cw.compare(OUTCOMES, gold, drawn="random", by="left"),
        lambda gold: cw.panels(OUTCOMES, gold),
        lambda gold: cw.aggregate(OUTCOMES, gold, classes=["left", "right"]),
        lambda gold: cw.aggregate(OUTCOMES, gold, model="majority"),
        lambda _: cw.agreement(OUTCOMES, by_class=True),
    ],
)
def test_what_cannot_take_comparisons_says_so(verb):
    with pytest.raises(cw.CrowdweaveError, match="comparisons"):
        verb({"q1 | a | b": "left"})


def test_on_a_real_crowd_it_foresees_other_workers_better_than_the_vote():
    rows = pl.read_csv(shared("data", "pairs_llmfao", "labels.csv"))
    is_kept = pl.col("worker").rank("dense") % 3 > 0
    kept, held = (cw.aggregate(rows.filter(own)) for own in (is_kept, ~is_kept))
    task = kept._outcome.labels.tasks[0]
    vote = task.values.gather(task.votes.tally().argmax(axis=1))
    both = kept.answers.with_columns(vote=vote).join(held.answers.select("item", theirs="label"), on="item")
    assert (both["label"] == both["theirs"]).mean() > (both["vote"] == both["theirs"]).mean() + 0.05


def test_two_opposed_camps_leave_no_answer_to_accept_unseen():
    labels, _ = crowd(0, 200, honest=6)
    opposite = pl.col("label").replace({"left": "right", "right": "left"})
    split = labels.with_columns(label=pl.when(pl.col("worker") < "w3").then(opposite).otherwise("label"))
    with pytest.warns(cw.CrowdweaveWarning, match="two opposed camps"):
        assert "Accept no answer without a review" in str(cw.aggregate(split))


def test_conversations_have_a_length_and_are_shown(tmp_path):
    labels, _ = crowd(0, 60)
    said = {
        side: [name * int(name[1]) + "!" * (len(q) % 2) for q, name in labels["prompt", side].rows()]
        for side in ("left", "right")
    }
    chats = {
        f"{side}_text": [
            [{"role": "user", "content": "Well?"}, {"role": "assistant", "content": own}] for own in texts
        ]
        for side, texts in said.items()
    }
    plain = labels.hstack(pl.DataFrame({f"{side}_text": texts for side, texts in said.items()}))
    board = cw.rank(labels.hstack(pl.DataFrame(chats)), control="length")
    assert board.effects.equals(cw.rank(plain, control="length").effects)
    board.report(tmp_path / "report.html")
    assert "m3m3m3" in (tmp_path / "report.html").read_text()


def test_gold_that_was_read_as_labels_keeps_its_winners():
    labels = crowd(0, 60)[0].rename({"prompt": "item"})
    gold = labels.unique("item", keep="first", maintain_order=True)
    assert cw.aggregate(labels, gold=cw.read(gold)).answers.equals(cw.aggregate(labels, gold=gold).answers)


def test_a_bare_side_for_a_pair_shown_both_ways_draws_a_warning():
    labels = votes("q a x y left\nq b y x right\nr a y x left\nr b y x left").rename({"prompt": "item"})
    with pytest.warns(cw.CrowdweaveWarning, match="only left or right of 1 pair .*'q'"):
        cw.aggregate(labels, gold={"q": "left", "r": "left"})


def test_a_filled_sheet_may_mix_names_and_sides():
    labels = votes("q a x y left\nr a x y left")
    sheet = votes("q b x y y\nr b y x left").drop("worker")
    assert cw.aggregate(labels, settled=sheet).dataset["chosen"].to_list() == ["y", "y"]
