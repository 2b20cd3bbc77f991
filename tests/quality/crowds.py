"""Simulated crowds whose faults are known."""

from dataclasses import replace

import numpy as np
import polars as pl

import crowdweave as cw


def table_of(given, task=None):
    """Labels from an items-by-workers array, in which NaN is no label."""
    item, worker = np.nonzero(given == given)
    table = pl.DataFrame({"item": item, "worker": worker, "label": given[item, worker]})
    return table if task is None else table.with_columns(task=pl.lit(task))


def answers_of(truth, items=slice(None)):
    return pl.DataFrame({"item": np.arange(len(truth))[items], "label": truth[items]})


def full_panel(accuracies, items=300, classes=2, seed=0):
    """Everyone labels everything. Gives the items-by-workers array and the truth."""
    rng = np.random.default_rng(seed)
    truth, shape = rng.integers(classes, size=items), (items, np.shape(accuracies)[-1])
    slips = (rng.random(shape) > accuracies) * rng.integers(1, classes, shape)
    return (truth[:, None] + slips) % classes, truth


def thinned(given, per_item, seed=0):
    """The array with this many labels left on each item."""
    return np.where(np.random.default_rng(seed).random(given.shape).argsort(axis=1) < per_item, given, np.nan)


def with_fields(table, **fields):
    """Labels whose one task has these fields, each a function of the labels' items and workers."""
    labels = cw.read(table)
    (task,) = labels.tasks
    filled = {name: make(task.layout.item, task.layout.worker) for name, make in fields.items()}
    return replace(labels, tasks=(replace(task, **filled),))


def check(result, name):
    return result.details[name]
