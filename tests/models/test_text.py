"""The model of text: its maths against plain working, and its answers on awkward crowds."""

from dataclasses import replace
from functools import cache
from itertools import combinations, pairwise, product

import numpy as np
import polars as pl
import pytest

import crowdweave as cw
from crowdweave.core.questions import Reputation
from crowdweave.engine.run import Run
from crowdweave.kinds.text import Text
from crowdweave.models.text import fit, fit_text
from crowdweave.models.text.alignment import _best_pairs
from crowdweave.models.text.ballots import ballots_of
from crowdweave.models.text.edits import count_edits
from crowdweave.models.text.habits import Counts, Habits
from crowdweave.models.text.skill import Skill
from crowdweave.models.text.slots import log_odds_of
from tests.support import shared

pytestmark = pytest.mark.filterwarnings("ignore::crowdweave.CrowdweaveWarning")

CROWD = cw.simulate(items=300, workers=12, labels_per_item=3, spammers=0, kind="text", seed=1)
LABELS, GOLD = CROWD.labels.drop("task"), CROWD.gold.drop("task")


def table(*items):
    rows = [(i, f"w{j}", text) for i, texts in enumerate(items) for j, text in enumerate(texts)]
    return pl.DataFrame(rows, ["item", "worker", "label"], orient="row")


def question(labels):
    return cw.read(labels, kind="text").tasks[0].questions[0]


def judged(labels, gold):
    rows = labels.join(gold.select("item", true="label"), on="item")
    own = Text().tally(rows["label"], rows["true"])
    return rows.with_columns(edits=own.near + own.extra + own.missed, words=own.right + own.near + own.missed)


def error_rate(labels, truth=GOLD, **settings):
    rows = judged(cw.aggregate(labels, kind="text", **settings).answers, truth)
    return (rows["edits"] / rows["words"]).mean()


def test_edits_match_a_plain_recursion():
    @cache
    def fewest(a, b):
        """Edits, and the substitutions among them."""
        if not (a and b):
            return len(a + b), 0
        paired = tuple(n + (a[0] != b[0]) for n in fewest(a[1:], b[1:]))
        return min(paired, *((n + 1, near) for n, near in (fewest(a[1:], b), fewest(a, b[1:]))))

    texts = ["".join(own) for n in range(4) for own in product("abc", repeat=n)]
    said, true = np.array(list(product(texts, texts)), object).T
    tally = count_edits(said, true)
    assert list(zip(sum(tally[1:]), tally.near, strict=True)) == list(map(fewest, said, true))
    assert (tally.right + tally.near + tally.missed).tolist() == list(map(len, true))


def test_the_best_pairs_match_enumeration():
    rng = np.random.default_rng(0)
    tables = [rng.random(rng.integers(1, 5, 2)) for _ in range(30)]
    cells = np.array([(*at, own.shape[1]) for own in tables for at in np.ndindex(own.shape)])
    worth, ends = np.concatenate([own.ravel() for own in tables]), np.cumsum([own.size for own in tables])
    chosen = _best_pairs(worth, *cells.T, ends - 1)
    for own, (start, end) in zip(tables, pairwise([0, *ends]), strict=True):
        paths = (
            path for n in range(1, 5) for path in product(*(combinations(range(k), n) for k in own.shape))
        )
        assert (worth * chosen)[start:end].sum() == pytest.approx(max(own[path].sum() for path in paths))


def test_a_slots_odds_match_drawing_its_votes_one_by_one():
    votes = ["a", "b", "a", "-", "b", "a", "c", "-"]
    texts, habits = question(table(votes)), Habits(error=0.2, sharing=0.25, echo=0.4, skips=0.3)
    firmness, variety = 3, 1.5

    def chance(true):
        """Each word's rarity is a factor of every outcome, and is left out."""
        found, wrong = 1.0, []
        for n, vote in enumerate(votes):
            errs = (firmness * 0.2 + len(wrong)) / (firmness + n)
            fresh = 0.3 if vote == "-" else vote not in wrong
            found *= 1 - errs if vote == true else errs * (wrong.count(vote) + variety * fresh)
            found /= 1 if vote == true else len(wrong) + variety
            wrong += [vote] * (vote != true)
        return found

    ballots = ballots_of(texts, texts.said.take(np.array([0])))
    counts = Counts.of(ballots, Skill(np.ones(8), np.zeros(8)), texts.repeats)
    expected = [chance(true) / chance("unsaid") for true in "-abc"]
    assert np.exp(log_odds_of(ballots, counts, habits)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("texts", "answer"),
    [
        (
            ["The cat sat on a mat.", "The bat sat on the mat.", "A cat sat on the mat."],
            "The cat sat on the mat.",
        ),
        (["One, two, three.", "One, two, three, four, five.", "Won, two, three, four, five."], None),
        (["天气很好。我们去公圆", "天汽很好。我们去公园", "天气很好。我门去公园"], "天气很好。我们去公园"),
        (["私はiPad Proを買う", "私わiPad Proを買う", "私はiPad Proを飼う"], "私はiPad Proを買う"),
        (["วันนีอากาศดีมาก", "วันนี้อากาดดีมาก", "วันนี้อากาศดีมา"], "วันนี้อากาศดีมาก"),
        (["We went", "We went to the sea by bus."], None),
        (["dog", "Cat", "Cat"], None),
    ],
)
def test_words_are_merged_with_their_case_and_punctuation(texts, answer):
    assert cw.aggregate(table(texts), kind="text").answers["label"][0] == (answer or texts[1])


def test_rewordings_give_a_whole_text_and_a_warning():
    texts = [
        "Watch out for cars when you cross the street.",
        "When you cross the street, look out for cars.",
        "Be careful of cars when crossing the road.",
        "When crossing the road, please mind the traffic.",
    ]
    result = cw.aggregate(table(texts), kind="text")
    assert result.answers["label"][0] in texts
    assert any("whether the meaning is right" in warning for warning in result.warnings)


def test_noisy_transcripts_are_still_merged():
    rng = np.random.default_rng(0)
    truths = rng.integers(500, size=(40, 10))
    said = np.where(rng.random((5, 40, 10)) < 0.3, rng.integers(500, size=(5, 40, 10)), truths).astype(str)
    result = cw.aggregate(
        table(*([" ".join(own) for own in item] for item in said.swapaxes(0, 1))), kind="text"
    )
    assert result.tasks["merged"][0] == "word by word"


def test_confidences_and_error_rates_match_the_truth():
    crowd = cw.simulate(items=600, kind="text")
    result = cw.aggregate(crowd.labels, kind="text")
    answers = judged(result.answers, crowd.gold)
    assert answers["confidence"].mean() == pytest.approx((answers["edits"] == 0).mean(), abs=0.03)
    true = judged(crowd.labels, crowd.gold).group_by("worker").agg(pl.sum("edits") / pl.sum("words"))
    workers = result.workers.join(true, on="worker")
    assert (workers["word_error_rate"] - workers["edits"]).abs().max() < 0.03
    assert np.corrcoef(workers["ability"], workers["edits"])[0, 1] < -0.8


@pytest.mark.parametrize("cheat", ["pastes", "babbles"])
def test_a_majority_of_spammers_does_not_spoil_the_answers(cheat):
    rng = np.random.default_rng(0)
    spam = GOLD.select("item").join(pl.DataFrame({"worker": list("wxyz")}), how="cross")
    babble = [" ".join(rng.integers(999, size=9).astype(str)) for _ in range(len(spam))]
    spam = spam.with_columns(label=pl.lit("I cannot hear it") if cheat == "pastes" else pl.Series(babble))
    assert error_rate(pl.concat([LABELS, spam])) < error_rate(LABELS) + 0.01


def test_hundreds_of_workers_on_an_item_get_it_right():
    crowd = cw.simulate(items=4, workers=400, labels_per_item=400, kind="text")
    assert error_rate(crowd.labels, crowd.gold) == 0


def test_a_workers_repeats_count_once():
    once, twice = (cw.read(pl.concat([LABELS] * n), repeats="all", kind="text") for n in (1, 2))
    sure, repeated = (cw.aggregate(own).answers["confidence"].mean() for own in (once, twice))
    assert repeated == pytest.approx(sure, abs=0.03)


def test_gold_finds_the_one_good_worker_and_keeps_its_items():
    wrong = GOLD.with_columns(pl.col("label").str.replace_all(r"\b\w{6,}", "thing"))
    labels = pl.concat([GOLD.with_columns(worker=pl.lit("good")), wrong.with_columns(worker=pl.lit("bad"))])
    gold = GOLD.head(20).with_columns(pl.col("label").str.to_uppercase())
    assert error_rate(labels, gold=gold) < 0.01
    assert error_rate(labels, wrong, gold=wrong.head(20)) < 0.01
    assert cw.aggregate(labels, gold=gold, kind="text").answers["label"].head(20).equals(gold["label"])


@pytest.mark.parametrize(("errors", "answer"), [([0.2, 5], "a b c d"), ([5, 0.2], "a x c d")])
def test_reputation_breaks_a_tie(errors, answer):
    texts = question(table(["a b c d", "a x c d"]))
    known = replace(texts, reputation=Reputation(np.array(errors), np.ones(2)))
    assert fit_text([known], Run()).tasks[0].answers.text.tolist() == [answer]


def test_a_lone_worker_is_taken_at_their_word_but_not_for_sure():
    answers = cw.aggregate(table(["Hello,  world! "], ["-"], [None]), kind="text").answers
    assert answers["label"].to_list() == ["Hello,  world! ", "-", None]
    assert answers["confidence"].head(2).is_between(0.5, 0.9).all()


def test_the_order_of_rows_changes_nothing():
    shuffled = LABELS.sample(fraction=1, shuffle=True, seed=0)
    assert cw.aggregate(LABELS, kind="text").answers.equals(cw.aggregate(shuffled, kind="text").answers)


def test_running_out_of_iterations_is_reported(monkeypatch):
    monkeypatch.setattr(fit, "_MOST_ROUNDS", 1)
    assert any("not converged" in text for text in cw.aggregate(LABELS, kind="text").warnings)


@pytest.mark.parametrize(("name", "most"), [("text_speech", 0.062), ("text_translation", 0.5)])
def test_public_sets(name, most):
    labels, gold = (
        pl.read_csv(shared("data", name, f"{n}.csv"), infer_schema=False) for n in ("labels", "gold")
    )
    assert error_rate(labels, gold) < most


def test_neither_of_two_equal_workers_wins_every_dispute():
    rng, words = np.random.default_rng(0), np.array([f"w{n}" for n in range(5_000)])
    true = rng.integers(len(words), size=(150, 1, 12))
    is_wrong = rng.random((150, 2, 12)) < rng.beta(0.7, 3, (150, 2, 1))
    said = words[np.where(is_wrong, rng.integers(len(words), size=is_wrong.shape), true)].reshape(300, 12)
    labels = pl.DataFrame({"item": np.arange(300) // 2, "worker": np.arange(300) % 2})
    result = cw.aggregate(labels.with_columns(label=pl.Series(map(" ".join, said))), kind="text")
    assert result.workers["word_error_rate"].to_list() == pytest.approx(is_wrong.mean(axis=(0, 2)), abs=0.05)
