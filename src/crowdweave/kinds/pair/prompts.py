"""On how many prompts each candidate stands. A prompt lies in one block, so the blocks' counts add."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.labels import Task, Total
from crowdweave.core.values import factorise
from crowdweave.kinds.pair.sides import asked_in
from crowdweave.numerics.arrays import Ints


class Stands(NamedTuple):
    n_prompts: int
    n_unprompted: int
    """Items. In `by_candidate`, each counts as a prompt of its own."""
    by_candidate: Ints
    """1 for a candidate that has one prompt, and more for one that has several."""


def stands_in(task: Task, _: Any) -> Stands:
    asked = asked_in(task)
    prompt = np.where(asked.prompt < 0, -1 - np.arange(asked.n_items), asked.prompt)
    candidate, prompts = np.concatenate([asked.left, asked.right]), np.tile(prompt, 2)
    one, count = np.zeros((2, asked.n_candidates), int)
    one[candidate], count[candidate] = prompts, 1
    count[candidate[prompts != one[candidate]]] = 2
    return Stands(int(asked.prompt.max(initial=-1)) + 1, int(np.count_nonzero(asked.prompt < 0)), count)


def own_prompts(stands: Stands, total: Total) -> tuple[pl.Series, Ints] | None:
    """Give the prompts and each candidate's, if there are several and, like an answer, each has one."""
    if stands.n_prompts < 2 or stands.n_unprompted or (stands.by_candidate > 1).any():
        return None
    return factorise(pl.concat(total(_prompts)).sort("candidate")["prompt"])


def _prompts(task: Task, _: Any) -> list[pl.DataFrame]:
    asked = asked_in(task)
    sides = (task.inputs.select("prompt", candidate=pl.Series(own)) for own in (asked.left, asked.right))
    return [pl.concat(sides).unique("candidate")]
