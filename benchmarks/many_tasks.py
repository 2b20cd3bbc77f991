"""What many small tasks or tags cost `aggregate`, from a frame to the answers. It needs Linux.

Name labels to run only those, as in `python -m benchmarks.many_tasks tags`. The labels are simulated.
It exits with 1 if ten times the tasks or tags ever cost over 13 times the CPU time or the memory.
"""

import os
import sys
import time
import warnings

import numpy as np
import polars as pl

from benchmarks.common import hardware, print_table
from benchmarks.scaling import LEAST_MIB, MOST, in_new_process, peak_mib
from benchmarks.speed import crowd

LABELS = {
    "2 classes": ("class", 2),
    "4 classes": ("class", 4),
    "ordinal": ("ordinal", 5),
    "numbers": ("number", 5),
    "tags": ("tags", 2),
}
TASKS, TAGS = (20, 200, 2000), (10, 100, 1000)
LABELS_A_TASK, LABELS_A_TAG = 100, 500
WORKERS = 1000


def labels_of(kind, n_classes, n_parts, n_labels):
    """`n_labels` in all, over so many tasks or tags. Each task draws on the whole crowd."""
    rng = np.random.default_rng(0)
    if kind == "tags":
        labels = crowd(n_labels // n_parts, n_classes, 20)
        truth = rng.random((len(labels), n_parts)) < 0.2
        sets = truth[labels["item"]] ^ (rng.random(truth.shape) < 0.08)
        return labels.with_columns(label=pl.Series(["|".join(map(str, np.flatnonzero(own))) for own in sets]))
    labels = crowd(n_labels, n_classes, WORKERS).with_columns(task=pl.col("item") * 5 * n_parts // n_labels)
    return labels.with_columns(pl.col("label") + rng.normal(0, 0.3, n_labels)) if kind == "number" else labels


def costs(model, kind, n_classes):
    """Seconds and peak MiB for each size, first with the labels in step and then with as many as the last."""
    import crowdweave as cw

    warnings.simplefilter("ignore", cw.CrowdweaveWarning)
    sizes, each = (TAGS, LABELS_A_TAG) if kind == "tags" else (TASKS, LABELS_A_TASK)
    jobs = [(10, 10 * each), *((n, n * each) for n in sizes), *((n, sizes[-1] * each) for n in sizes[:-1])]
    found = []
    for job in jobs:
        labels, started = labels_of(kind, n_classes, *job), time.process_time()
        assert len(cw.aggregate(labels, kind=kind, model=model).answers)
        found.append((time.process_time() - started, peak_mib()))
    seconds, mib = np.transpose(found)
    return seconds[1:4], seconds[[4, 5, 3]], (mib[1:4] - mib[0]).clip(LEAST_MIB)


def main(names):
    os.environ.update(dict.fromkeys(["CROWDWEAVE_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS"], "1"))
    rows, worst = [], 0
    for name in names or LABELS:
        for model in ["auto"] if name == "numbers" else ["auto", "dawid-skene"]:
            in_step, fixed, mib = in_new_process(costs, model, *LABELS[name])
            of_time, of_memory = (max(own[1:] / own[:-1]) for own in (in_step, mib))
            worst = max(worst, of_time, of_memory, *fixed[1:] / fixed[:-1])
            rows.append(
                {
                    "labels": name,
                    "model": f"`{model}`",
                    "labels in step, s": ", ".join(f"{own:.2f}" for own in in_step),
                    "highest ratio": f"{of_time:.1f}",
                    "of memory": f"{of_memory:.1f}",
                    "labels fixed, s": ", ".join(f"{own:.2f}" for own in fixed),
                }
            )
    print_table(f"20, 200 and 2,000 tasks, or 10, 100 and 1,000 tags ({hardware()})", rows)
    return worst > MOST


if __name__ == "__main__":
    sys.exit(int(main(sys.argv[1:])))
