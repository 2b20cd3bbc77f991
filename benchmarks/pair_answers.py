"""Each pair's own answer beside the vote, verdicts on workers who compare, the history's gain, and speed."""

import argparse
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

import crowdweave as cw
from benchmarks.common import DATA, hardware, print_table
from crowdweave.models.pairs.question import OUTCOMES

SETS = "pairs_pandalm", "pairs_llmfao", "pairs_convarg", "pairs_reading"
BAD = "guesser", "one-sided", "reversed"
WORDS = {"guesser": "no better than guessing", "one-sided": "One-sided", "reversed": "Reversed"}


def public_rows(name):
    """Read a public set. Of the largest, keep a quarter of the prompts."""
    if not (DATA / name).exists():
        sys.exit(f"{DATA / name} is missing. Set CROWDWEAVE_DATA to the folder of public data sets.")
    rows = pl.read_csv(DATA / name / "labels.csv", infer_schema=False)
    return rows.filter(pl.col("item").rank("dense") % 4 == 0) if len(rows) > 50_000 else rows


def in_item_order(rows):
    """Key each row by its prompt and its candidates in order, and turn its label to that order."""
    is_turned = pl.col("left") > pl.col("right")
    sides = pl.min_horizontal("left", "right"), pl.max_horizontal("left", "right")
    turned = pl.col("label").replace({"left": "right", "right": "left"})
    return rows.select(
        item=pl.concat_str(*["item"] * ("item" in rows), *sides, separator=" | "),
        said=pl.when(is_turned).then(turned).otherwise("label"),
    )


def vote_credit(train, test):
    """The chance that the plain vote, with ties broken at random, matches each row of `test`."""
    counts = in_item_order(train).group_by("item", "said").len()
    leaders = counts.filter(pl.col("len") == pl.col("len").max().over("item"))
    leaders = leaders.with_columns(credit=1 / pl.len().over("item"))
    return test.join(leaders, on=["item", "said"], how="left")["credit"].fill_null(0)


def held_out(name, most):
    """Hold out each fifth of the workers, and keep `most` labels a pair of the others."""
    rows, totals = public_rows(name), np.zeros(4)
    fold = rows["worker"].rank("dense") % 5
    for part in range(5):
        train = rows.filter(fold != part)
        train = train.filter(
            in_item_order(train).select(pl.int_range(pl.len()).over("item") < most).to_series()
        )
        result = cw.aggregate(train)
        inferred = result._outcome.fits[0].answers.inferred
        answer = result.answers["label"].replace_strict(OUTCOMES, range(4)).to_numpy()
        foreseen = (inferred.pairs.states * inferred.lesson.responses[answer]).sum(axis=1)
        answers = result.answers.with_columns(foreseen=foreseen)
        test = in_item_order(rows.filter(fold == part)).join(answers, on="item")
        matched = (test["said"] == test["label"]).sum()
        totals += len(test), vote_credit(train, test).sum(), matched, test["foreseen"].sum()
    vote, ours, foreseen = totals[1:] / totals[0]
    labels = "all" if most > 99 else most
    return {"set": name, "labels a pair": labels, "vote": vote, "crowdweave": ours, "it expected": foreseen}


def against_reading_levels(n_gold):
    """Score the pairs whose texts differ in reading level, less any that are given as gold."""
    rows = public_rows("pairs_reading")
    level = dict(pl.read_csv(DATA / "pairs_reading" / "gold.csv").rows())
    gap = pl.col("left").replace_strict(level) - pl.col("right").replace_strict(level)
    said = pl.when(gap > 0).then(pl.lit("left")).otherwise(pl.lit("right"))
    truth, figures = cw.aggregate(rows).answers.filter(gap != 0).select("item", said=said), []
    for seed in range(5):
        gold = truth.sample(n_gold, seed=seed).rename({"said": "label"})
        answers = cw.aggregate(rows, gold if n_gold else None).answers.join(truth, on="item")
        answers = answers.join(gold, on="item", how="anti")
        right = (answers["label"] == answers["said"]).mean()
        figures.append([vote_credit(rows, answers).mean(), right, answers["confidence"].mean()])
    names = "vote", "crowdweave", "confidence"
    return {"gold items": n_gold, **dict(zip(names, np.mean(figures, axis=0), strict=True))}


def crowd(seed, n_items, per_item, n_workers, n_candidates=20, spread=1.0, quirk=1.5, bad=0.15, named=True):
    """Simulate labels, each pair's better side, and the workers' types. A pair has a `quirk` of its own."""
    rng, people = np.random.default_rng(seed), np.random.default_rng(seed // 100)
    n_bad = round(bad * n_workers)
    types = np.array([*np.resize(BAD, n_bad), *["honest"] * (n_workers - n_bad)])
    slope = np.select([types == "honest", types == "reversed"], [people.uniform(0.6, 1.4, n_workers), -1], 0)
    bias = np.where(types == "one-sided", 6, people.normal(0, 0.3, n_workers))
    score, first = rng.normal(0, spread, n_candidates), rng.integers(n_candidates, size=n_items)
    first, second = np.sort([first, (first + rng.integers(1, n_candidates, n_items)) % n_candidates], axis=0)
    lead = score[first] - score[second] + rng.normal(0, quirk, n_items)
    if not named:
        first, second = 2 * np.arange(n_items), 2 * np.arange(n_items) + 1
    item = np.repeat(np.arange(n_items), per_item)
    steps = rng.integers(1, max(n_workers // per_item, 2), (n_items, per_item)).cumsum(axis=1)
    worker = ((rng.integers(n_workers, size=(n_items, 1)) + steps) % n_workers).ravel()
    order = rng.choice([1, -1], len(item))
    label = np.where(
        rng.random(len(item)) < expit(slope[worker] * lead[item] * order + bias[worker]), *OUTCOMES[:2]
    )
    label = np.where(rng.random(len(item)) < 0.3 * np.exp(-np.abs(lead[item])), "tie", label)
    left, right = np.where(order > 0, [first[item], second[item]], [second[item], first[item]])
    ids = {"item": item + seed * n_items, "worker": worker, "left": left, "right": right, "label": label}
    truth = pl.DataFrame(
        {"prompt": np.arange(n_items) + seed * n_items, "winner": np.where(lead > 0, first, second)}
    )
    return pl.DataFrame(ids), truth, pl.DataFrame({"worker": np.arange(n_workers), "type": types})


def scored(result, truth):
    table = result.dataset.join(truth, on="prompt")
    return table.select("confidence", right=(pl.col("chosen") == pl.col("winner")).fill_null(False))


def calibration(name, **design):
    parts, votes = [], []
    for seed in range(0, 500, 100):
        labels, truth, _ = crowd(seed, **design)
        parts.append(scored(cw.aggregate(labels), truth))
        votes.append(scored_vote(labels, truth))
    table = pl.concat(parts)
    bins = table.group_by((pl.col("confidence") * 10).floor().alias("bin")).agg(
        off=(pl.col("confidence") - pl.col("right")).sum().abs()
    )
    figures = {
        "vote": np.mean(votes),
        "crowdweave": table["right"].mean(),
        "confidence": table["confidence"].mean(),
    }
    return {"design": name, **figures, "calibration error": bins["off"].sum() / len(table)}


def scored_vote(labels, truth):
    """Ties among the labels are left out, which favours the vote, since the truth has none."""
    picked = pl.when(pl.col("label") == "left").then("left").when(pl.col("label") == "right").then("right")
    rows = labels.join(truth, left_on="item", right_on="prompt")
    lead = rows.group_by("item").agg(lead=(2 * (picked == pl.col("winner")) - 1).sum())["lead"]
    return (lead.sign().mean() + 1) / 2


def verdict_shares(name, tables):
    table = pl.concat(tables).with_columns(stopped=pl.col("verdict") == "stop inviting")
    honest, row = table.filter(type="honest"), {"design": name}
    for kind in BAD:
        own = table.filter(type=kind)
        row[f"{kind} named"] = (own["stopped"] & own["evidence"].str.contains(WORDS[kind])).mean()
    return row | {
        "others stopped": honest["stopped"].mean(),
        "watched": (honest["verdict"] == "watch").mean(),
    }


def simulated_verdicts(name, **design):
    crowds = (crowd(seed, **design) for seed in range(0, 500, 100))
    return verdict_shares(
        name, [cw.aggregate(labels).workers.join(types, on="worker") for labels, _, types in crowds]
    )


def real_verdicts(name, each=100):
    """Add bad workers to a real crowd. Its own workers are the "others", and some of them do guess."""
    rows, rng, tables = public_rows(name), np.random.default_rng(0), []
    for _ in range(3):
        added = []
        for number, kind in enumerate(BAD * 3):
            own = rows[rng.choice(len(rows), each, replace=False)]
            opposite = pl.col("label").replace({"left": "right", "right": "left"})
            label = {"guesser": pl.Series(rng.choice(OUTCOMES[:2], each)), "one-sided": pl.lit("left")}
            added.append(own.with_columns(worker=pl.lit(f"{kind} {number}"), label=label.get(kind, opposite)))
        workers = cw.aggregate(pl.concat([rows, *added])).workers
        tables.append(workers.with_columns(type=pl.col("worker").str.extract(r"(.*) ").fill_null("honest")))
    return verdict_shares(name, tables)


def history_gain(name, weeks=4, **design):
    """The same workers come back each week, to new prompts and new candidates."""
    figures = []
    for first in range(0, 500, 100):
        with tempfile.TemporaryDirectory() as folder:
            history = cw.History(Path(folder) / "crowd.db")
            for week in range(weeks):
                history.add(crowd(first + week, **design)[0])
            labels, truth, types = crowd(first + weeks, **design)
            results = cw.aggregate(labels), cw.aggregate(labels, history=history)
            bad = [own.workers.join(types, on="worker").filter(pl.col("type") != "honest") for own in results]
            right = [scored(own, truth)["right"].mean() for own in results]
            figures.append([*right, *((own["verdict"] == "stop inviting").mean() for own in bad)])
    names = "right alone", "with history", "bad stopped alone", "stopped with history"
    return {"design": name, **dict(zip(names, np.mean(figures, axis=0), strict=True))}


def replay(budget=1000, **design):
    """Start with two labels a pair, and buy more where the plan says, or on pairs drawn at random."""
    figures = []
    for seed in range(0, 500, 100):
        labels, truth, _ = crowd(seed, per_item=12, **design)
        turn = pl.int_range(pl.len()).over("item")
        first = cw.aggregate(labels.filter(turn < 2))
        plan = cw.plan(first, budget=budget)
        planned = plan.join(first.dataset, on="item").select("n_more", item="prompt")
        drawn = truth.sample(budget, seed=seed).select(n_more=1, item="prompt")
        right = [scored(first, truth)["right"].sum()]
        for bought in (planned, drawn):
            rows = labels.join(bought, on="item", how="left", maintain_order="left")
            rows = rows.filter(turn < 2 + pl.col("n_more").fill_null(0)).drop("n_more")
            right.append(scored(cw.aggregate(rows), truth)["right"].sum())
        figures.append([plan["expected_gain"].sum(), right[1] - right[0], right[2] - right[0]])
    names = "expected to mend", "mended", "mended at random"
    return {"labels bought": budget, **dict(zip(names, np.mean(figures, axis=0), strict=True))}


def speed(n_items=900_000):
    labels = pl.concat([crowd(0, n_items, 1, 20_000, 200)[0], crowd(1, n_items // 18, 2, 20_000, 200)[0]])
    row, start = {"labels": len(labels)}, time.process_time()
    for step, work in {
        "read": cw.read,
        "answers": lambda read: (result := cw.aggregate(read), result.answers)[0],
        "workers": lambda result: (result, result.workers)[0],
        "plan": lambda result: cw.plan(result, budget=1000),
    }.items():
        labels = work(labels)
        row[f"{step}, s"], start = time.process_time() - start, time.process_time()
    return row


DESIGNS = {
    "arena: 1 label a pair, 100 a worker": {"n_items": 6000, "per_item": 1, "n_workers": 60},
    "arena: 1 label a pair, 30 a worker": {"n_items": 6000, "per_item": 1, "n_workers": 200},
    "3 labels a pair, 100 a worker": {"n_items": 2000, "per_item": 3, "n_workers": 60},
    "3 labels a pair, prompts matter little": {"n_items": 2000, "per_item": 3, "n_workers": 60, "quirk": 0.4},
    "3 labels a pair, no systems named": {"n_items": 2000, "per_item": 3, "n_workers": 60, "named": False},
    "two equal systems, 3 labels a pair": {
        "n_items": 2000,
        "per_item": 3,
        "n_workers": 60,
        "n_candidates": 2,
        "spread": 0,
        "quirk": 2.5,
    },
}
WEEKS = {
    "1 label a pair, 15 a worker": {"n_items": 900, "per_item": 1, "n_workers": 60, "bad": 0.25},
    "3 labels a pair, 15 a worker": {"n_items": 300, "per_item": 3, "n_workers": 60, "bad": 0.25},
}
PARTS = {
    "held-out": lambda: [held_out(name, most) for name in SETS for most in (1, 1000)],
    "levels": lambda: [against_reading_levels(n_gold) for n_gold in (0, 50, 200)],
    "calibration": lambda: [calibration(name, **design) for name, design in DESIGNS.items()],
    "verdicts": lambda: [
        *(simulated_verdicts(name, **design) for name, design in DESIGNS.items()),
        *map(real_verdicts, SETS[1:]),
    ],
    "history": lambda: [history_gain(name, **design) for name, design in WEEKS.items()],
    "plan": lambda: [replay(n_items=2000, n_workers=60)],
    "speed": lambda: [speed()],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(PARTS)}. All by default.")
    warnings.simplefilter("ignore", cw.CrowdweaveWarning)
    print(hardware())
    for part in parser.parse_args().parts or PARTS:
        print_table(part, PARTS[part]())
