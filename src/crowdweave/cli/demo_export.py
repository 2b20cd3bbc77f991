"""The tutorial's files: a simulated batch, as Label Studio would export it."""

import json
import random
from typing import TYPE_CHECKING, Any

import crowdweave as cw
from crowdweave.cli.demo_texts import TASKS, message

if TYPE_CHECKING:
    import polars as pl

_QUESTION, _GOLD = "topic", 100


def tutorial_files(seed: int) -> "dict[str, str | pl.DataFrame]":
    """Give the export, a random sample of the true answers as gold, and all of them."""
    crowd = cw.simulate(items=2000, workers=25, labels_per_item=5, classes=3, spammers=0.1, seed=seed)
    topics = {f"c{n}": name for n, name in enumerate(TASKS[_QUESTION], 1)}
    labels, truth = (
        table.with_columns(table["item"].str.slice(1).cast(int), table["label"].replace_strict(topics))
        for table in (crowd.labels.drop("task"), crowd.gold.drop("task"))
    )
    rng, by_item = random.Random(seed), labels.rows_by_key("item")
    tasks = [
        {
            "id": item,
            "data": {"text": message([topic, rng.choice(TASKS["sentiment"])], rng)},
            "annotations": [_annotation(*own) for own in by_item[item]],
        }
        for item, topic in truth.rows()
    ]
    gold = truth[sorted(rng.sample(range(len(truth)), _GOLD))]
    return {"export.json": json.dumps(tasks), "gold": gold, "truth": truth}


def _annotation(worker: str, label: str) -> dict[str, Any]:
    answer = {"from_name": _QUESTION, "to_name": "text", "type": "choices", "value": {"choices": [label]}}
    return {"completed_by": int(worker[1:]), "result": [answer]}
