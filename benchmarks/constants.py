"""Refit the pool's constants with one source left out at a time, and score each source by the others' fit.

python -m benchmarks.constants

They are fitted to the log loss over several shapes of job. Each counts once, and whole sets three times.
"""

import warnings
from collections import Counter
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl
from scipy.optimize import minimize

import crowdweave as cw
from benchmarks.awkward import cut
from benchmarks.common import print_table, public_set
from benchmarks.scores import QUIZZES, SEVERAL_TASKS, SOURCES, Scores, score_table
from crowdweave.engine import batches
from crowdweave.engine.run import Run
from crowdweave.models.auto.classes import fit_pools
from crowdweave.models.auto.pool import Constants, blend

WHOLE = "whole sets"
# Items and labels an item, and the number of draws.
SHAPES = {"30 items": (30, None, 3), "100 items with 3 labels": (100, 3, 3)}
MOST_SCORED = 2500


class Job(NamedTuple):
    shape: str
    source: str
    tasks: list
    """For each: its pool, the evidence on its scored items, and their truth."""

    def score(self, constants):
        parts = []
        for pool, evidence, truth in self.tasks:
            pool = pool._replace(constants=constants)
            parts.append(score_table(blend(pool.scores(evidence), pool.usual_calibration), truth))
        return np.average(parts, axis=0, weights=[len(truth) for *_, truth in self.tasks])


def job_of(shape, source, labels, gold):
    """Fit the members once. The constants only change how they are pooled."""
    tasks, scored = [task for task in cw.read(labels).tasks if len(task.classes) > 1], []
    with patch.object(batches, "BATCH_CELLS", 0):  # Each task then has a pool of its own.
        prepared, pools, _ = fit_pools([votes for task in tasks for votes in task.questions], Run())
    for task, fitted, pool in zip(tasks, prepared, pools, strict=True):
        known = (
            pl.DataFrame({"item": task.items}).with_row_index().join(gold.filter(task=task.name), on="item")
        )
        known = known.sort("index").gather_every(len(known) // MOST_SCORED + 1)
        parts = zip(*(pool.evidence(shard) for shard in fitted.shards.parts), strict=True)
        evidence = [np.concatenate(own)[known["index"]] for own in parts]
        scored.append((pool, evidence, known["label"].to_numpy()[:, None] == task.classes.to_numpy()))
    return Job(shape, source, scored)


def jobs():
    for source, names in SOURCES.items():
        for labels, gold in map(public_set, names):
            yield job_of(WHOLE, source, labels, gold)
            for shape, (n_items, per_item, n_draws) in SHAPES.items():
                for seed in range(n_draws):
                    yield job_of(shape, source, *cut(labels, gold, n_items, per_item, seed))
    for name in QUIZZES:
        yield job_of("quizzes", "Quizzes", *public_set(name))
    for name in SEVERAL_TASKS:
        for per_item in (5, None):
            yield job_of("several tasks", name, *cut(*public_set(name), 100, per_item, 0))
    for classes, per_item in (2, 3), (2, 7), (3, 5), (5, 3), (5, 7):
        yield job_of(
            "simulated", "Simulated", *cw.simulate(classes=classes, labels_per_item=per_item, seed=7)[:2]
        )


def best_constants(some):
    sizes = Counter(job.shape for job in some)
    weights = [(3 if job.shape == WHOLE else 1) / sizes[job.shape] for job in some]

    def loss(point):
        return 100 * np.average([job.score(Constants(*np.exp(point)))[1] for job in some], weights=weights)

    start = np.log(Constants())
    found = minimize(loss, start, bounds=np.add.outer(start, [-3, 3]), options={"ftol": 1e-5})
    return Constants(*np.exp(found.x).tolist())


def main():
    every = list(jobs())
    sources = dict.fromkeys(job.source for job in every)
    without = {source: best_constants([job for job in every if job.source != source]) for source in sources}
    named = {**without, "(nothing)": best_constants(every), "(as shipped)": Constants()}
    print_table("Constants", [{"left out": name, **own._asdict()} for name, own in named.items()])
    rows = []
    for shape in dict.fromkeys(job.shape for job in every):
        for name, chosen in ("as shipped", {}), ("source left out", without):
            runs = [job.score(chosen.get(job.source, Constants())) for job in every if job.shape == shape]
            rows.append(
                {"jobs": shape, "constants": name, **Scores(*np.mean(runs, axis=0).tolist())._asdict()}
            )
    print_table("Mean scores", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
