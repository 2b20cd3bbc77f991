"""The plan for a leaderboard: which candidates to compare next."""

from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.errors import counted
from crowdweave.core.fit import TaskFit
from crowdweave.core.kind import unsupported
from crowdweave.core.labels import Task, Total
from crowdweave.core.values import MISSING, pick
from crowdweave.encoding.inputs import INPUT
from crowdweave.kinds.pair.prompts import own_prompts, stands_in
from crowdweave.models.pairs.gains import Prompts
from crowdweave.models.pairs.next_pairs import next_pairs
from crowdweave.models.pairs.question import Comparisons
from crowdweave.pipeline.outcome import Outcome
from crowdweave.pipeline.plan import Plan
from crowdweave.readers.inputs import with_common_types

_JOINS = "joins groups"


def planned_pairs(outcome: Outcome, budget: int, top: int | None) -> Plan:
    """Spend one budget on all the tasks that hold comparisons, wherever it gains most."""
    labels = outcome.labels
    with outcome.opened() as live:
        tasks = [(*own, total) for own, total in zip(live.fitted, live.totals, strict=True)]
        parts = [_rows(*own, budget, top) for own in tasks if own[0].kind.asks is Comparisons]
    if not parts:
        raise unsupported(labels.tasks[0], "A plan for the order of candidates")
    rows = pl.concat(with_common_types(parts), how="diagonal").rename(lambda name: name.removeprefix(INPUT))
    rows = rows.sort("gain", descending=True, maintain_order=True)
    spent = pl.col("n_more").cum_sum().clip(upper_bound=budget)
    rows = rows.with_columns(spent - spent.shift(fill_value=0)).filter(pl.col("n_more") > 0)
    keys = [name for name in ("task", "prompt", "left", "right") if name in rows]
    pairs = rows.group_by(keys, maintain_order=True).agg(pl.sum("n_more"), pl.first("note"))
    table = _on_both_sides(pairs).with_columns(task=pl.lit(labels.task_names).gather(pl.col("task")))
    aim = "the order" if top is None else "who is first" if top == 1 else f"the top {top:,}"
    summary = f"{counted(budget, 'comparison')} of {counted(len(pairs), 'pair')}, to settle {aim}."
    if n_links := pairs["note"].count():
        summary += f" Groups that never met are joined by {counted(n_links, 'pair')}."
    return Plan(table, summary)


def _rows(task: Task, fit: TaskFit[Any], total: Total, budget: int, top: int | None) -> pl.DataFrame:
    prompts, own = own_prompts(stands := total(stands_in), total) or (None, None)
    buys = next_pairs(fit.answers.fitted, Prompts(own, stands.n_prompts > 1), budget, top)
    names, ends = task.survey.names, np.sort([buys.first, buys.second], axis=0)
    rows = pl.DataFrame(
        {
            "task": np.full(len(buys.times), task.layout.task),
            INPUT + "left": names[ends[0]],
            INPUT + "right": names[ends[1]],
            "n_more": buys.times,
            "gain": np.minimum.accumulate(buys.gain),  # Each buy counts on those before it.
            "note": pick(pl.Series([_JOINS]), np.where(np.isinf(buys.gain), 0, MISSING)),
        }
    )
    if prompts is None or own is None:
        return rows
    return rows.with_columns(prompts[own[buys.first]].alias(INPUT + "prompt"))


def _on_both_sides(pairs: pl.DataFrame) -> pl.DataFrame:
    """Share each pair's comparisons between its two orders, so that a liking for one side cancels."""
    is_ahead = pl.lit(pl.Series(np.random.default_rng(0).integers(2, size=len(pairs))))
    pairs = pairs.with_row_index().with_columns(ahead=(pl.col("n_more") + is_ahead) // 2)
    turned = pairs.with_columns(pl.col("n_more") - pl.col("ahead"), left="right", right="left")
    both = pl.concat([pairs.with_columns(n_more="ahead"), turned]).filter(pl.col("n_more") > 0)
    return both.sort("index", maintain_order=True).drop("index", "ahead")
