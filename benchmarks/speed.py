"""Speed beside crowd-kit, and of each kernel, of threads, at scale, at start-up and after Ctrl-C.

Name the tables that you want, or none for all:
races passes kernels threads parts scale start interrupts awkward.
"""

import hashlib
import os
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

import crowdweave as cw
from benchmarks.common import DATA, hardware, print_table, public_set
from crowdweave.core import votes as votes_module
from crowdweave.engine import momentum
from crowdweave.engine.shards import Shards, cut
from crowdweave.models.fast_tlc import task
from crowdweave.models.registry import MODELS
from crowdweave.models.shared import coins, confusion

MILLION = 1_000_000
TWENTY_ROUNDS = cw.DawidSkene(max_iter=20, tol=0)


def crowd(n_labels, n_classes, n_workers=None):
    """Five workers an item, each right 50% to 95% of the time. The truth is the item modulo the classes."""
    rng, n_workers = np.random.default_rng(0), n_workers or n_labels // 100
    item = np.arange(n_labels) // 5
    worker = (np.repeat(rng.integers(0, n_workers, n_labels // 5), 5)).reshape(-1, 5)
    worker = (worker + rng.integers(1, n_workers // 5, worker.shape).cumsum(axis=1)).ravel() % n_workers
    slips = rng.random(n_labels) > rng.uniform(0.5, 0.95, n_workers)[worker]
    label = (item + slips * rng.integers(1, n_classes, n_labels)) % n_classes
    return pl.DataFrame({"item": item, "worker": worker, "label": label})


def timed(work, repeats=3, clock=time.perf_counter):
    """The best time, and the last outcome."""
    times = []
    for _ in range(repeats):
        start = clock()
        outcome = work()
        times.append(clock() - start)
    return min(times), outcome


def answers_of(labels, model):
    return cw.aggregate(labels, model=model, kind="class").answers


def races():
    import crowdkit.aggregation as peer
    import pandas as pd

    twenty = partial(peer.DawidSkene, n_iter=20, tol=-np.inf)
    for name, n_labels, n_classes, model, rival in [
        ("Dawid-Skene, 20 rounds", MILLION, 2, TWENTY_ROUNDS, twenty),
        ("Dawid-Skene, 20 rounds", MILLION, 10, TWENTY_ROUNDS, twenty),
        ("GLAD", 20_000, 2, "glad", peer.GLAD),
        ("MACE", 100_000, 2, "mace", peer.MACE),
        ("auto, beside default Dawid-Skene", MILLION, 2, "auto", peer.DawidSkene),
        ("auto, beside default Dawid-Skene", MILLION, 10, "auto", peer.DawidSkene),
    ]:
        labels = crowd(n_labels, n_classes)
        ours, answers = timed(partial(answers_of, labels, model))
        frame = pd.DataFrame(labels.rename({"item": "task"}).to_dict(as_series=False))
        theirs, found = timed(partial(rival().fit_predict, frame), repeats=1)
        yield {
            "work": name,
            "labels": f"{n_labels:,}",
            "classes": n_classes,
            "seconds": ours,
            "crowd-kit": f"{theirs:.1f}",
            "times faster": f"{theirs / ours:.1f}",
            "accuracy": (answers["label"] == answers["item"] % n_classes).mean(),
            "crowd-kit's": float((found == found.index % n_classes).mean()),
        }


def ns_a_byte():
    """To read an array that is far larger than the processor's cache, on one thread."""
    array = np.ones(2**26, np.int64)
    return timed(array.max, 7, time.process_time)[0] * 1e9 / array.nbytes


def sweeps_of(votes):
    """Each sweep's name, step, shards and parameters, and the bytes a label of its two sorts of array.

    First are the arrays by label and by item. Second are a row of the table, and one of counts twice.
    """
    rng, n_pairs, k = np.random.default_rng(0), len(votes.pairs.worker), votes.n_classes
    own = 8 + 16 * votes.n_items / votes.n_labels
    for name, width in [("Confusions", k), ("Three subtypes", 3 * k)][: 1 + (k == 2)]:
        table = -rng.random((n_pairs, width)).astype(votes.precision(n_pairs * width))
        parameters = confusion.Confusions(table, np.zeros(width))
        yield name, confusion.expected_counts, cut(votes), parameters, own, 3 * table[0].nbytes
    ballots, weights = [coins.ballots_of(shard) for shard in cut(votes)], rng.random(n_pairs)
    yield "Coins", coins.expected_agreement, ballots, coins.Coins(weights, np.zeros(k)), own + 8, 3 * 8
    fitted = task.first_parameters(votes, np.ones(k), None)
    yield "Abilities", task.expect, cut(votes), fitted, own + 8, 3 * (fitted.log_normaliser[0].nbytes + 8)


def kernels():
    def cost(step, shards, parameters):
        def sweep():
            for shard in shards:
                step(shard, parameters)

        return timed(sweep, 7, time.process_time)[0] * 1e9 / MILLION

    rate = ns_a_byte()
    print(f"Memory streams {1 / rate:.0f} GB a second.")
    for n_classes in 2, 10:
        votes = cw.read(crowd(MILLION, n_classes)).tasks[0].votes
        with patch.object(votes_module, "LARGE_LABELS", np.inf):
            twins = {name: cost(*work) for name, *work, _, _ in sweeps_of(votes)}
        for name, *work, labels, rows in sweeps_of(votes):
            yield {
                "sweep": name,
                "classes": n_classes,
                "kernel": f"{cost(*work):.1f}",
                "its numpy twin": f"{twins[name]:.0f}",
                "bytes": f"{labels + rows:.0f}",
                "streaming them": f"{(labels + rows) * rate:.1f}",
                "the labels' alone": f"{labels * rate:.1f}",
            }


def passes():
    """Of `auto`, with and without momentum. A cluster makes a trip for each."""
    for n_classes in 2, 10:
        labels, row = cw.read(crowd(MILLION, n_classes)), {"classes": n_classes}
        for how, plain_rounds in ("", momentum.PLAIN_ROUNDS), (" without", np.inf):
            with (
                patch.object(momentum, "PLAIN_ROUNDS", plain_rounds),
                patch.object(Shards, "total", autospec=True, side_effect=Shards.total) as total,
            ):
                answers = cw.aggregate(labels).answers
            right = (answers["label"] == answers["item"] % n_classes).mean()
            row |= {f"passes{how}": total.call_count, f"accuracy{how}": f"{right:.4f}"}
        yield row


def threads():
    for n_labels, n_classes, n_workers in (
        (MILLION, 2, 10_000),
        (5 * MILLION, 2, 10_000),
        (5 * MILLION, 10, 10_000),
    ):
        frame = crowd(n_labels, n_classes, n_workers)
        labels = cw.read(frame)
        for model in "auto", "dawid-skene":
            seconds, prints = {}, set()
            for count in "12" * 5:
                with patch.dict(os.environ, CROWDWEAVE_THREADS=count):
                    took, result = timed(partial(cw.aggregate, labels, model=model), repeats=1)
                seconds[count] = min(took, seconds.get(count, took))
                prints.add(hashlib.sha256(result._outcome.fits[0].answers.tobytes()).digest())
            yield {
                "model": model,
                "labels": f"{n_labels:,}",
                "classes": n_classes,
                "one thread": f"{seconds['1']:.2f}",
                "two": f"{seconds['2']:.2f}",
                "gain": f"{seconds['1'] / seconds['2']:.2f}",
                "same bits": "yes" if len(prints) == 1 else "NO",
            }


def parts():
    """Spans, boxes and text on one thread and on two, from labels already read."""
    for kind, n_items in ("spans", 50_000), ("boxes", 15_000), ("text", 15_000):
        labels = cw.read(cw.simulate(kind=kind, items=n_items, workers=500, classes=3).labels, kind=kind)
        seconds, prints = {}, set()
        for count in "12" * 3:
            with patch.dict(os.environ, CROWDWEAVE_THREADS=count):
                took, result = timed(partial(cw.aggregate, labels), repeats=1)
            seconds[count] = min(took, seconds.get(count, took))
            prints.add(hashlib.sha256(result.answers.write_csv().encode()).digest())
        yield {
            "kind": kind,
            "labels": f"{len(labels):,}",
            "one thread, s": f"{seconds['1']:.2f}",
            "two": f"{seconds['2']:.2f}",
            "gain": f"{seconds['1'] / seconds['2']:.2f}",
            "same bits": "yes" if len(prints) == 1 else "NO",
        }


# VmHWM starts afresh in a child. ru_maxrss would keep the parent's peak.
_FROM_PARQUET = """
import re, sys, time, crowdweave as cw
cw.aggregate(sys.argv[1]).answers
start = time.perf_counter()
cw.aggregate(sys.argv[2]).answers
print(time.perf_counter() - start, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def scale():
    sizes = (MILLION, 10_000), (10 * MILLION, 10_000), (10 * MILLION, 100_000)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.parquet") for index in range(len(sizes))]
        for (n_labels, n_workers), path in zip(sizes, paths, strict=True):
            crowd(n_labels, 2, n_workers).write_parquet(path)
        # In turns, so that a busy spell on the machine falls on all alike.
        runs = [[python("-c", _FROM_PARQUET, paths[0], path).split() for path in paths] for _ in range(3)]
    seconds, kib = np.median(np.array(runs, float), axis=0).T
    for (n_labels, n_workers), took, peak in zip(sizes, seconds, kib, strict=True):
        yield {
            "labels": f"{n_labels:,}",
            "workers": f"{n_workers:,}",
            "seconds": f"{took:.1f}",
            "ratio": f"{took / seconds[0]:.1f}",
            "peak GiB": f"{peak / 2**20:.2f}",
        }


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True).stdout


def start():
    public_set("rte")
    rte = DATA / "rte" / "labels.csv"
    peer = (
        "import sys, pandas, crowdkit.aggregation as peer\n"
        "frame = pandas.read_csv(sys.argv[1], usecols=['item', 'worker', 'label'])\n"
        "peer.DawidSkene().fit_predict(frame.rename(columns={'item': 'task'}))"
    )
    theirs = None
    with tempfile.TemporaryDirectory() as folder:
        for name, arguments in {
            "crowd-kit: import and Dawid-Skene": ("-c", peer, rte),
            "`crowdweave aggregate`": ("-m", "crowdweave", "aggregate", rte),
            "the same with `-o`, report included": ("-m", "crowdweave", "aggregate", rte, "-o", folder),
            "`crowdweave --help`": ("-m", "crowdweave", "--help"),
        }.items():
            seconds = timed(partial(python, *arguments), repeats=5)[0]
            theirs = theirs or seconds
            yield {
                "process": name,
                "seconds": f"{seconds:.2f}",
                "share of crowd-kit's": f"{seconds / theirs:.2f}",
            }


def longest_wait(work):
    """Python takes Ctrl-C where it takes any signal, so a repeating alarm finds the longest wait."""
    heard = [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
    signal.siginterrupt(signal.SIGALRM, False)  # As polars leaves Ctrl-C.
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        work()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return np.diff([*heard, time.perf_counter()]).max()


def interrupts():
    brief = {"max_iter": 3, "burn_in": 1, "draws": 8, "restarts": 2, "chains": 2}
    labels = crowd(MILLION, 4)
    gold = labels.select("item", label=pl.col("item") % 4).unique().sort("item").head(1000)
    fits = [
        (name, "number" if name in ("mean", "median") else "class")
        for name in MODELS
        if "-transfer" not in name
    ]
    for name, kind in [*fits, ("auto", "ordinal"), ("auto", "number")]:
        model = replace(MODELS[name], **{key: n for key, n in brief.items() if hasattr(MODELS[name], key)})
        row = {"model": name, "kind": kind}
        for count in "12":
            with patch.dict(os.environ, CROWDWEAVE_THREADS=count):
                row[f"threads: {count}"] = longest_wait(partial(cw.aggregate, labels, gold, model, kind))
        yield row


def awkward():
    one_off = crowd(180_000, 5).with_columns(worker=pl.int_range(180_000))
    for name, labels in {
        "180,000 labels of 5 classes, each from a different worker": one_off,
        "80,000 labels of 200 classes": crowd(80_000, 200),
        "250,000 labels in 50 tasks, from 10,000 workers": cw.simulate(
            items=1000, workers=10_000, tasks=50
        ).labels,
    }.items():
        yield {"job": name, "seconds": f"{timed(partial(answers_of, labels, 'auto'), repeats=2)[0]:.1f}"}


TABLES = {
    table.__name__: table
    for table in (races, passes, kernels, threads, parts, scale, start, interrupts, awkward)
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", cw.CrowdweaveWarning)
    if unknown := set(sys.argv[1:]) - set(TABLES):
        sys.exit(f"There is no table {min(unknown)}. Choose from {', '.join(TABLES)}.")
    print(hardware())
    for name in sys.argv[1:] or TABLES:
        print_table(name, list(TABLES[name]()))
