"""What ten times the tasks, tags, classes or workers cost each command, in CPU time and in peak memory.

Name commands or sizes to run only those, as in `python -m benchmarks.scaling train classes`. It needs Linux.
The labels are simulated. It exits with 1 if any ratio is over 13.
"""

import contextlib
import io
import multiprocessing
import os
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import polars as pl

from benchmarks.common import hardware, print_table
from crowdweave.engine.run import default_threads

MOST = 13
# A smaller cost is lost in the noise, so it counts as this much.
LEAST_SECONDS, LEAST_MIB = 0.05, 8
PER_ITEM = 4


class Size(NamedTuple):
    """Each task has so many items and workers, and a judge who labels everything."""

    items: int = 80
    workers: int = 8
    tasks: int = 1
    classes: int = 3
    tags: int = 0


# The empty job, the small one and the large one. Tasks and workers bring their own labels with them.
SIZES = {
    "tasks": [Size(tasks=2), *(Size(tasks=n) for n in (10, 100))],
    "tags": [Size(tags=2), *(Size(items=300, workers=30, tags=n) for n in (10, 100))],
    "classes": [Size(), *(Size(items=1000, workers=50, classes=n) for n in (100, 1000))],
    "workers": [Size(classes=2), *(Size(items=8 * n, workers=n, classes=2) for n in (1000, 10_000))],
}
COMMANDS = {
    "aggregate": ["aggregate {labels} --gold gold.csv -o out"],
    "plan": ["plan {labels} --budget 100 -o out"],
    "audit": ["audit start audit.db {labels}", "audit next audit.db", "audit finish audit.db -o out"],
    "agreement": ["agreement {labels}"],
    "rate": ["rate {labels} --gold gold.csv --drawn random"],
    "compare": ["compare {labels} --gold gold.csv --drawn random --by system --pair prompt"],
    "panels": ["panels {labels} --gold gold.csv"],
    "substitute": ["substitute {labels} --judge judge"],
    "rank": ["rank pairs.csv -o out"],
    "train": ["train {labels} --features features.csv {learn} -o model.zip"],
    "predict": ["predict trained.zip features.csv -o out"],
    "history": ["history add history.db {labels} --gold gold.csv", "history show history.db"],
    "convert": ["convert {labels}"],
    "review": ["review {labels} --port 0 --no-browser"],
}
QUICK_TRAINING = "train {labels} --features features.csv {learn} --model majority --penalty 1 -o trained.zip"


def write_job(size, folder):
    """Write labels with gold and features, and comparisons among as many candidates as there are classes."""
    rng, n_items = np.random.default_rng(0), size.items * size.tasks
    item = np.repeat(np.arange(n_items), PER_ITEM + 1)
    steps = rng.integers(1, size.workers // PER_ITEM + 1, (n_items, PER_ITEM)).cumsum(axis=1)
    humans = (rng.integers(size.workers, size=(n_items, 1)) + steps) % size.workers
    worker = np.column_stack([humans, np.full(n_items, size.workers)]).ravel()
    is_right = rng.random(len(item)) < np.append(rng.uniform(0.6, 0.95, size.workers), 0.85)[worker]
    n_classes = size.tags or size.classes
    truth = rng.permuted(np.tile(np.arange(n_items) % n_classes, (2, 1)), axis=1)
    said = np.where(is_right, truth[:, item], rng.integers(n_classes, size=(2, len(item))))

    def texts(prefix, numbers):
        return prefix + pl.Series(numbers).cast(pl.String)

    def labels(choices):
        return texts("c", choices[0]) + "|" + texts("c", choices[1]) if size.tags else texts("c", choices[0])

    own = np.arange(n_items) % size.items
    items = pl.DataFrame({"task": texts("t", np.arange(n_items) // size.items), "item": texts("i", own)})
    # From one task to the next, two workers leave and two join.
    names = texts("w", worker + 2 * (item // size.items)).scatter(
        np.flatnonzero(worker == size.workers), "judge"
    )
    rows = items[item].with_columns(worker=names)
    inputs = {"system": texts("s", own[item] % 2), "prompt": texts("p", own[item] // 2)}
    rows.with_columns(label=labels(said), **inputs).write_csv(folder / "labels.csv")
    items.with_columns(label=labels(truth)).filter(own // 2 % 3 == 0).write_csv(folder / "gold.csv")
    features = rng.normal(size=(n_classes, 20))[truth[0, : size.items]] + rng.normal(size=(size.items, 20))
    pl.DataFrame(features).with_columns(item=items["item"][: size.items]).write_csv(folder / "features.csv")
    n_candidates = max(size.classes, 6)
    left = rng.integers(n_candidates, size=n_items)[item]
    right = (left + rng.integers(1, n_candidates, n_items)[item]) % n_candidates
    sides = {"left": texts("m", left), "right": texts("m", right)}
    winner = np.where((left > right) == is_right, "left", "right")
    rows.with_columns(**sides, label=pl.Series(winner)).write_csv(folder / "pairs.csv")


def run(lines, size):
    """Run commands in this process, and give their CPU seconds. The review app stops once it is ready."""
    from crowdweave.cli.main import main
    from crowdweave.web.server import Server

    for path in Path().glob("*.db"):
        path.unlink()
    labels = "labels.csv" + " --kind tags" * bool(size.tags)
    learn = "--learn t0" + " --tag c0" * bool(size.tags)
    started = time.process_time()
    with Path(os.devnull).open("w", encoding="utf-8") as nowhere, mock.patch.object(Server, "run"):
        for line in lines:
            with contextlib.redirect_stdout(nowhere), contextlib.redirect_stderr(said := io.StringIO()):
                failed = main(line.format(labels=labels, learn=learn).split(), standalone_mode=False)
            if failed:
                raise RuntimeError(f"{line}: {said.getvalue()[-500:]}")
    return time.process_time() - started


def peak_mib():
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text(encoding="utf-8"))[0]) / 1024


def costs(lines, sizes, folders):
    """Seconds and peak MiB at each size in turn. The first runs twice, so that imports do not count."""
    found = []
    for size, folder in [(sizes[0], folders[0]), *zip(sizes, folders, strict=True)]:
        os.chdir(folder)
        found.append((run(lines, size), peak_mib()))
    return np.array(found[1:])


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def ratios(command, grown):
    """Measure one cell of the table, and print the costs behind it."""
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in SIZES[grown]]
        for size, folder in zip(SIZES[grown], folders, strict=True):
            write_job(size, folder)
        if command == "predict":
            in_new_process(costs, [QUICK_TRAINING], SIZES[grown], folders)
        empty, *jobs = in_new_process(costs, COMMANDS[command], SIZES[grown], folders)
    small, large = np.maximum(jobs - empty, (LEAST_SECONDS, LEAST_MIB))
    seconds, mib = large / small
    print(
        f"{command}, {grown}: {small[0]:.2f} to {large[0]:.2f} s ({seconds:.1f}), "
        f"{small[1]:.0f} to {large[1]:.0f} MiB ({mib:.1f})",
        file=sys.stderr,
    )
    return seconds, mib


def main(words):
    if unknown := set(words) - {*COMMANDS, *SIZES}:
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from {', '.join([*COMMANDS, *SIZES])}.")
    commands, growths = ([name for name in own if name in words] or [*own] for own in (COMMANDS, SIZES))
    n_at_once = min(default_threads(), 2)
    os.environ.update(dict.fromkeys(["CROWDWEAVE_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS"], "1"))
    cells = [(own, grown) for own in commands for grown in growths if (own, grown) != ("rank", "tags")]
    with ThreadPoolExecutor(n_at_once) as pool:
        found = dict(zip(cells, pool.map(ratios, *zip(*cells, strict=True)), strict=True))
    shown = {cell: f"{seconds:.1f}, {mib:.1f}" for cell, (seconds, mib) in found.items()}
    rows = [{"command": f"`{own}`"} | {g: shown.get((own, g), "") for g in growths} for own in commands]
    print_table(f"Ten times the size: the ratios of time and of memory ({hardware()})", rows)
    return any(max(own) > MOST for own in found.values())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
