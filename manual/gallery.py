"""The gallery: each of the report's charts, drawn from simulated labels."""

import io
import re
import tempfile
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import crowdweave as cw

_ITEMS = 400
_TOPICS = {"c1": "billing", "c2": "delivery", "c3": "returns", "c4": "other"}


class Picture(NamedTuple):
    group: str
    name: str
    """As `result.figures()` has it, less the task."""
    png: bytes

    @property
    def path(self) -> str:
        return f"gallery/{re.sub(r'[^a-z]', '-', self.name)}.png"


@cache
def pictures() -> list[Picture]:
    """Draw each chart once, from the first job that has it."""
    drawn: dict[str, Picture] = {}
    with warnings.catch_warnings(action="ignore", category=cw.CrowdweaveWarning):
        for group, result in _jobs():
            figures = result.figures()
            for key in figures:
                if (name := key.rpartition("/")[2]) not in drawn:
                    figures[key].savefig(png := io.BytesIO(), format="png", dpi=110)
                    drawn[name] = Picture(group if "/" in key else "The whole job", name, png.getvalue())
    return list(drawn.values())


def markdown() -> str:
    parts = []
    for group in dict.fromkeys(own.group for own in pictures()):
        cards = (
            f"-   `{own.name}`\n\n    [![The chart {own.name}]({own.path})]({own.path})"
            for own in pictures()
            if own.group == group
        )
        parts += [f"## {group}", '<div class="grid cards" markdown>', *cards, "</div>"]
    return "\n\n".join(parts)


def _jobs() -> Iterator[tuple[str, cw.Result]]:
    crowd = cw.simulate(items=_ITEMS, workers=20, classes=4, tasks=3)
    labels, gold = (own.with_columns(pl.col("label").replace_strict(_TOPICS)) for own in crowd[:2])
    gold = gold.group_by("task", maintain_order=True).head(120)
    yield "Classes", cw.aggregate(labels, gold)
    yield "Classes", _after_a_fall(labels.filter(task="t1"))
    yield "Tags", cw.aggregate(_tagged(), kind="tags")
    yield "Numbers", cw.aggregate(*_rated())
    yield "Comparisons", cw.aggregate(cw.simulate(kind="pair", items=1500, candidates=8).labels)


def _after_a_fall(labels: pl.DataFrame) -> cw.Result:
    """Four batches, in the last of which a good worker gives one answer throughout."""
    best = cw.aggregate(labels).workers.sort("accuracy")["worker"][-1]
    *earlier, last = (labels[part] for part in np.array_split(np.arange(len(labels)), 4))
    last = last.with_columns(label=pl.when(worker=best).then(pl.lit("other")).otherwise("label"))
    with tempfile.TemporaryDirectory() as folder:
        history = cw.History(Path(folder, "workers.db"))
        for week, batch in enumerate(earlier, 1):
            history.add(batch, date=f"2025-03-{7 * week:02}")
        result = cw.aggregate(last, history=history)
        result.workers  # noqa: B018 (read while the history is there)
        return result


def _tagged() -> pl.DataFrame:
    rng, names = np.random.default_rng(0), np.array(["dent", "leak", "rust", "scratch"])
    truth = rng.random((_ITEMS, len(names))) < [0.4, 0.1, 0.3, 0.5]
    rows = (
        (item, f"w{worker}", names[own ^ (rng.random(len(names)) < [0.05, 0.03, 0.1, 0.2])].tolist())
        for item, own in enumerate(truth)
        for worker in rng.choice(10, 4, replace=False)
    )
    return pl.DataFrame(list(rows), {"item": int, "worker": str, "label": pl.List(str)}, orient="row")


def _rated() -> tuple[pl.DataFrame, pl.DataFrame]:
    rng = np.random.default_rng(0)
    truth, bias, noise = rng.normal(50, 15, _ITEMS), rng.normal(0, 6, 10), rng.uniform(3, 12, 10)
    rows = (
        (item, f"w{worker}", round(rng.normal(own + bias[worker], noise[worker]), 1))
        for item, own in enumerate(truth)
        for worker in rng.choice(10, 4, replace=False)
    )
    labels = pl.DataFrame(list(rows), ["item", "worker", "label"], orient="row")
    return labels, pl.DataFrame({"item": range(60), "label": truth[:60]})
