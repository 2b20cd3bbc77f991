"""`auto` with verdicts on a cluster of two capped nodes, beside one process, from files to written tables.

Name the sizes in millions of labels. The largest gives the figures for the estimate of a billion labels.
"""

import multiprocessing
import re
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from distributed import Client

import crowdweave as cw
from benchmarks.common import hardware, print_table
from benchmarks.speed import MILLION, crowd
from crowdweave.cluster import remote
from crowdweave.cluster.weights import arrays_in
from crowdweave.engine.run import Run
from tests.cluster.support import local_cluster

CAP_GIB = 4
N_WORKERS = 50_000
TABLES = "answers", "dataset", "probabilities", "workers", "tasks"
BILLION, LARGE_CROWD, MANY_NODES, BYTES_A_SECOND = 10**9, MILLION, 64, 10**9
CACHE_MISSES = 2


def peak_gib():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**20


def write_shuffled(n_labels, folder, n_workers=N_WORKERS):
    """An item's labels lie in several files, as they do when files are written by day."""
    labels = crowd(n_labels, 2, n_workers)[np.random.default_rng(0).permutation(n_labels)]
    for index, part in enumerate(labels.iter_slices(MILLION)):
        part.write_parquet(folder / f"{index}.parquet")


def compile_kernels():
    """So that neither way pays for what numba does once on each machine."""
    return len(cw.aggregate(crowd(MILLION, 2)).workers)


def alone(folder, out):
    start, cpu = time.perf_counter(), time.process_time()
    result = cw.aggregate(folder)
    for name in TABLES:
        getattr(result, name).write_parquet(out / f"{name}.parquet")
    return {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu, "GiB": peak_gib()}


def spread(folder, out):
    found, values, pickled = Counter(), remote.Cluster.values, remote.pickled

    def received(cluster, futures):
        own = values(cluster, futures)
        found.update(trips=1, received=sum(size for _, size in arrays_in(own[:1])))
        return own

    def sent(call):
        found.update(sent=len(data := pickled(call)))
        return data

    with local_cluster(out, memory_limit=f"{CAP_GIB}GiB") as cluster, Client(cluster) as client:
        nodes, idle_gib = client.run(time.process_time), max(client.run(peak_gib).values())
        with patch.object(remote.Cluster, "values", received), patch.object(remote, "pickled", sent):
            start, cpu = time.perf_counter(), time.process_time()
            cw.aggregate(folder, client=client, output=out / "spread")
            seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
        after = client.run(time.process_time)
        assert after.keys() == nodes.keys(), "A node was lost, most likely to its cap."
        return {
            **found,
            "seconds": seconds,
            "nodes' cpu": sum(after.values()) - sum(nodes.values()),
            "client's cpu": cpu,
            "idle GiB": idle_gib,
            "node's GiB": max(client.run(peak_gib).values()),
            "client's GiB": peak_gib(),
            "a task": seconds_a_task(client),
        }


def seconds_a_task(client, n_tasks=256):
    """Time Dask's own part in a trip of many tasks that do nothing."""
    with remote.using(client, Run()) as cluster:
        start = time.perf_counter()
        cluster.values(cluster.each(range(n_tasks), abs))
        return (time.perf_counter() - start) / n_tasks


def in_a_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def differences(answers, workers, other_answers, other_workers):
    """Compare two runs' tables."""
    ours, theirs = answers.sort("item"), other_answers.sort("item")
    verdicts = workers.sort("worker").select("worker", "verdict").rows()
    others = other_workers.sort("worker").select("worker", "verdict").rows()
    return {
        "answers that differ": (ours["label"] != theirs["label"]).sum(),
        "verdicts that differ": sum(one != other for one, other in zip(verdicts, others, strict=True)),
        "largest gap in confidence": f"{(ours['confidence'] - theirs['confidence']).abs().max():.0e}",
    }


def measure(n_labels):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as out:
        folder, out = Path(folder), Path(out)
        in_a_fresh_process(write_shuffled, n_labels, folder)
        one, many = (in_a_fresh_process(way, folder, out) for way in (alone, spread))
        names = "answers.parquet", "workers.parquet", "spread/answers", "spread/workers.parquet"
        return n_labels, one, many, differences(*(pl.read_parquet(out / name) for name in names))


def comparison(n_labels, one, many, differing):
    return {
        "labels": f"{n_labels:,}",
        "one process, s": one["seconds"],
        "its peak GiB": one["GiB"],
        "cluster, s": many["seconds"],
        "ratio": f"{many['seconds'] / one['seconds']:.2f}",
        "largest node's GiB": many["node's GiB"],
        "client's GiB": many["client's GiB"],
        **differing,
    }


def costs(n_labels, one, many, differing):
    return {
        "labels": f"{n_labels:,}",
        "one process, µs a label": one["cpu"] / n_labels * 1e6,
        "nodes, µs a label": many["nodes' cpu"] / n_labels * 1e6,
        "client and scheduler, µs a worker": f"""{many["client's cpu"] / N_WORKERS * 1e6:.0f}""",
        "trips": many["trips"],
        "kB a worker to each node": many["sent"] / N_WORKERS / 1e3,
        "kB a worker from each node": many["received"] / N_WORKERS / 1e3,
        "Dask, ms a task": many["a task"] * 1e3,
        "nodes, bytes a label": f"{bytes_a_label(n_labels, many):.0f}",
    }


def bytes_a_label(n_labels, many):
    return 2 * (many["node's GiB"] - many["idle GiB"]) * 2**30 / n_labels


def estimate(n_labels, one, many, differing):
    """Each node gets the parameters in turn. Sums pass two levels of eight, and then the scheduler."""
    traffic = (many["sent"] * (MANY_NODES + 1) + many["received"] * 24) / N_WORKERS * LARGE_CROWD
    seconds = {
        "Nodes' work": many["nodes' cpu"] / n_labels * BILLION / MANY_NODES * CACHE_MISSES,
        "Network": traffic / BYTES_A_SECOND,
        "Client's updates": many["client's cpu"] / N_WORKERS * LARGE_CROWD,
        "Scheduling": many["trips"] * 2 * MANY_NODES * many["a task"],
    }
    seconds["In all"] = sum(seconds.values())
    rows = [{"part": name, "estimate": f"{own / 60:.1f} minutes"} for name, own in seconds.items()]
    held = bytes_a_label(n_labels, many) * BILLION / MANY_NODES / 2**30
    return [*rows, {"part": "Each node's memory", "estimate": f"{held + many['idle GiB']:.1f} GiB"}]


if __name__ == "__main__":
    in_a_fresh_process(compile_kernels)
    runs = [measure(int(size * MILLION)) for size in sorted(map(float, sys.argv[1:] or (1, 10, 20)))]
    print_table(
        f"Two nodes capped at {CAP_GIB} GiB each, on {hardware()}", [comparison(*own) for own in runs], 1
    )
    print_table("What the job costs, in processor time and in bytes", [costs(*own) for own in runs], 1)
    print_table(f"A billion labels from {LARGE_CROWD:,} workers on {MANY_NODES} nodes", estimate(*runs[-1]))
