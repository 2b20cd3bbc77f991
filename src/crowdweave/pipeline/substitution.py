"""The table that says whether each judge can stand in for the humans."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed, unknown, warn
from crowdweave.core.kind import Classed, Scaled
from crowdweave.core.labels import Labels, Task, Total
from crowdweave.core.values import MISSING, as_text, text_of
from crowdweave.pipeline.outcome import Blocks
from crowdweave.pipeline.tables import decoded
from crowdweave.quality.items import has_repeats
from crowdweave.quality.substitution import (
    FEWEST_ITEMS,
    Contest,
    Sides,
    always_saying,
    commonest_of,
    contest_of,
)

PASSED, FAILED, UNTESTED = "can stand in", "not shown", "not tested"
_FEWEST_HUMANS, _ADVISED_HUMANS = 2, 3
_SCHEMA = {
    "verdict": pl.String,
    "winning_rate": pl.Float64,
    "advantage": pl.Float64,
    "n_humans": pl.Int64,
    "n_items": pl.Int64,
    "evidence": pl.String,
}
Row = dict[str, object]


def substitution_of(labels: Labels, blocks: Blocks, judges: Sequence[object], epsilon: float) -> pl.DataFrame:
    """Test each judge on each task. Warns of those that cannot be tested, and refuses if none can."""
    names = as_text(labels.workers).to_list()
    for name in sorted(set(map(text_of, judges)) - set(names)):
        raise unknown("worker", name, names)
    codes = sorted({names.index(text_of(judge)) for judge in judges})
    rows, doubted = [], dict[tuple[str, str], list[object]]()
    for task in labels.tasks:
        for judge in codes:
            row, said = _tested(task, blocks.total(task).then(_sides, codes, judge), epsilon)
            rows.append(row)
            for doubt in said:
                doubted.setdefault((names[judge], doubt), []).append(task.name)
    doubts = [f"For {name!r} in task {listed(tasks)}: {doubt}" for (name, doubt), tasks in doubted.items()]
    if all(row["verdict"] == UNTESTED for row in rows):
        raise CrowdweaveError(doubts[0])
    warn(*doubts, depth=2)
    task_of, judge_of = np.indices((len(labels.tasks), len(codes))).reshape(2, -1)
    ids = decoded(labels, {"task": task_of, "worker": np.array(codes)[judge_of]})
    return ids.with_columns(*pl.DataFrame(rows, _SCHEMA))


def _sides(task: Task, _: Any, judges: Sequence[int], judge: int) -> Sides:
    worker, said = task.layout.members[task.layout.worker], np.full(len(task.items), MISSING)
    said[task.layout.item[worker == judge]] = task.label[worker == judge]
    return Sides(~np.isin(worker, judges), said)


def _judged(task: Task, sides: Sides) -> tuple[int, int]:
    """Count the items that the judge labelled, and those of the humans' that it skipped."""
    is_judged = sides.said != MISSING
    return int(is_judged.sum()), int(((task.layout.by_item(sides.is_human) > 1) & ~is_judged).sum())


def _tested(task: Task, sides: Total, epsilon: float) -> tuple[Row, list[str]]:
    """Give one judge's row, and the reasons to doubt it."""
    if not isinstance(task.kind, Classed | Scaled):
        return _untested(f"The test does not take {task.kind.noun}.")
    if has_repeats(sides):
        return _untested("A worker has several labels on one item. Use repeats='last' (--repeats last).")
    contest, (n_judged, n_skipped) = contest_of(sides, epsilon), sides(_judged)
    n_humans = len(contest.p_value)
    if n_humans < _FEWEST_HUMANS:
        return _untested(
            f"The test needs {_FEWEST_HUMANS} humans, and better {_ADVISED_HUMANS}, who each share "
            f"{FEWEST_ITEMS} items with the judge and another human. It has {n_humans}, of "
            f"{counted(n_humans + contest.n_untested, 'human')}. The judge labelled "
            f"{counted(n_judged, 'item')}: have it and three people label the same 50 to 100."
        )
    doubts = _doubts(sides, contest, epsilon)
    row: Row = {
        "verdict": PASSED if contest.is_passed else FAILED,
        "winning_rate": contest.n_won / n_humans,
        "advantage": contest.advantage.mean(),
        "n_humans": n_humans,
        "n_items": contest.n_items,
        "evidence": " ".join([_evidence(contest, epsilon, n_skipped), *doubts]),
    }
    return row, doubts


def _untested(reason: str) -> tuple[Row, list[str]]:
    return {"verdict": UNTESTED, "evidence": reason}, [reason]


def _evidence(contest: Contest, epsilon: float, n_skipped: int) -> str:
    finding = "It can" if contest.is_passed else "The test does not show that it can"
    text = (
        f"{finding} stand in for the humans: given a margin of {epsilon:g}, it beats {contest.n_won:,} of "
        f"{len(contest.p_value):,}, and needs half. It is at least as close to the other humans as the one "
        f"left out on {contest.advantage.mean():.0%} of items."
    )
    if contest.n_untested:
        text += (
            f" {counted(contest.n_untested, 'human')} had under {FEWEST_ITEMS} shared items to be tested on."
        )
    if n_skipped:
        text += (
            f" It gave no label on {counted(n_skipped, 'item')} of the humans', which the test leaves out."
        )
    return text


def _doubts(sides: Total, contest: Contest, epsilon: float) -> list[str]:
    """Where one label is very common, or the humans seldom agree, the margin lets nearly anything pass."""
    found = []
    if len(contest.p_value) < _ADVISED_HUMANS:
        found.append("With two humans, beating one is enough, and neither is held against a consensus.")
    if not contest.is_passed:
        return found
    if contest_of(sides.map(always_saying, commonest := commonest_of(sides)), epsilon).is_passed:
        found.append(
            f"Always saying {listed([commonest[0]])} would pass too, so passing shows little. "
            "Lower the margin with epsilon= (--epsilon), or test on items whose answers vary more."
        )
    return found
