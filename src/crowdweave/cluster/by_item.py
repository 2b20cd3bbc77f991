"""A block as an outcome of its own, and its part of a table by item."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from crowdweave.cluster.skeleton import Block
from crowdweave.core.fit import FromFeatures, Weigher
from crowdweave.core.labels import Task, with_tasks
from crowdweave.core.values import as_text
from crowdweave.engine.run import Run
from crowdweave.numerics.arrays import Floats
from crowdweave.pipeline.outcome import Outcome

Build = Callable[..., pl.DataFrame]


def common_to_blocks(outcome: Outcome) -> Outcome:
    """Keep what the blocks need of the client's outcome, which is little enough to send."""
    fits = tuple(replace(fit, answers=None, held_out=None, record=None) for fit in outcome.fits)
    return Outcome(with_tasks(outcome.labels, ()), outcome.model, fits, {}, Run(threads=1))


def on_block(block: Block, common: Outcome, function: Callable[..., Any], *arguments: Any) -> Any:
    tasks, fits = [], []
    for index, fit in enumerate(common.fits):
        task, answers = block.fresh(index)
        weigh = (
            partial(_weights, fit.weigh, task) if isinstance(fit.weigh, Weigher) else block.weighs.get(index)
        )
        tasks.append(task)
        fits.append(replace(fit, answers=answers, weigh=weigh))
    return function(replace(common, labels=with_tasks(common.labels, tasks), fits=tuple(fits)), *arguments)


def schema_of(skeleton: Outcome, build: Build, *arguments: Any) -> pl.Schema:
    """Give the whole table's columns. A block may lack some of the tasks, and with them their types."""
    labels = with_tasks(skeleton.labels, map(_all_answered, skeleton.labels.tasks))
    return build(replace(skeleton, labels=labels), *arguments).schema


def part_of(block: Outcome, schema: pl.Schema, build: Build, *arguments: Any) -> pl.DataFrame:
    table = build(block, *arguments)
    if schema["label"] == pl.String:
        table = table.with_columns(as_text(table["label"]))
    return pl.concat([schema.to_frame(), table], how="diagonal_relaxed").cast(schema)


def _all_answered(task: Task) -> Task:
    every = np.ones(len(task.items), bool)
    return replace(task, from_features=FromFeatures(every, ~every, np.ones(len(every))))


def _weights(weigher: Weigher, task: Task, item: int) -> Floats:
    return weigher.on(task.without_gold_labels().questions)(item)
