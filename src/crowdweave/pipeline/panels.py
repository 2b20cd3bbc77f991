"""The table of panels with their cost and held-out accuracy, and its summary."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed, warn
from crowdweave.core.kind import Classed
from crowdweave.core.labels import Labels, Task, Total
from crowdweave.core.prices import Prices, money
from crowdweave.core.votes import Votes
from crowdweave.core.watching import step
from crowdweave.numerics.arrays import Bools, Floats, Ints
from crowdweave.pipeline.invitations import id_lists
from crowdweave.pipeline.outcome import Blocks
from crowdweave.pipeline.scores import about_tasks
from crowdweave.pipeline.tables import stack, task_frame
from crowdweave.quality.acceptance import FEWEST_GOLD
from crowdweave.quality.ballots import ballots_of
from crowdweave.quality.gold import looks_hand_picked
from crowdweave.quality.items import has_repeats, named_in
from crowdweave.quality.panels import Offers, offers_of

BEST, ALIKE, WORSE = "most accurate", "cannot be told apart", "less accurate"
_HAND_PICKED = (
    "has gold that looks hand-picked: workers disagree on it much more or less than on the other items. The "
    "panels' accuracy holds only for items like it."
)
_GAPS = (
    "{} labelled under half of a task's gold items, and can be on none of its panels.",
    "{} left some gold items without a label. That counts as a refusal to answer, which is paid for and "
    "never right. If they were not asked, their panels are better than stated: give only the gold that all "
    "were asked about.",
)


class Panels(NamedTuple):
    table: pl.DataFrame
    summary: str


@step("Trying panels of workers")
def panels_of(labels: Labels, blocks: Blocks, prices: Prices, seed: int) -> Panels:
    """Offer panels for each task that allows it. Warns of the others, and refuses if none does."""
    each, tables, troubled = prices.of(labels.workers), [], list[tuple[Task, str]]()
    absent, patchy = set[int](), set[int]()
    for whole in labels.tasks:
        total = blocks.total(whole).map(_without_gold_labels)
        task = named_in(total, whole.items.filter(whole.has_gold))
        members, seen = task.layout.members, task.layout.by_worker(task.has_gold[task.layout.item])
        is_candidate = 2 * seen >= len(task.scored)
        if obstacle := _obstacle(task, total, is_candidate):
            troubled.append((task, obstacle))
            continue
        if looks_hand_picked(task, total):
            troubled.append((task, _HAND_PICKED))
        absent.update(members[~is_candidate].tolist())
        patchy.update(members[is_candidate & (seen < len(task.scored))].tolist())
        tables.append(_table(labels, task, np.flatnonzero(is_candidate), each, seed))
    troubles = about_tasks(troubled)
    if not tables:
        raise CrowdweaveError(" ".join(troubles))
    gaps = (
        text.format(listed(labels.workers[sorted(own)]))
        for text, own in zip(_GAPS, (absent, patchy), strict=True)
        if own
    )
    warn(*troubles, *gaps, depth=3)
    return Panels(stack(tables), "\n".join(map(_summary, tables)))


def _without_gold_labels(task: Task, _: Any) -> tuple[Task, None]:
    return task.without_gold_labels(), None


def _obstacle(task: Task, total: Total, is_candidate: Bools) -> str:
    """Say why the task gets no panels, if it does not."""
    if not isinstance(task.kind, Classed):
        return (
            f"holds {task.kind.noun}, and gets no panels, which are scored by the share of right answers. If "
            "its labels are steps on a scale, say kind='ordinal' (--kind ordinal)."
        )
    if len(task.scored) < FEWEST_GOLD:
        return (
            f"has labels on under {FEWEST_GOLD} gold items, and gets no panels. Check a hundred or so drawn "
            "at random, and give them as gold= (--gold)."
        )
    if not len(task.classes):
        return "has no classes, and gets no panels."
    if has_repeats(total):
        return (
            "has several labels by one worker on an item, and gets no panels. Use repeats='last' "
            "(--repeats last), or make each run a worker."
        )
    if not is_candidate.any():
        return (
            "has no worker who labelled half of its gold items, and gets no panels. Have the candidates "
            "label the same gold."
        )
    return ""


def _table(labels: Labels, task: Task, workers: Ints, prices: Floats, seed: int) -> pl.DataFrame:
    members, questions = task.layout.members[workers], [q for q in task.questions if isinstance(q, Votes)]
    offers = offers_of(ballots_of(questions, task.scored, workers), prices[members], seed)
    verdict, evidence = zip(*(_verdict(offers, place) for place in range(len(offers.panels))), strict=True)
    columns = {
        "workers": id_lists(labels.workers, [members[list(own.members)].tolist() for own in offers.panels]),
        "cost": [panel.cost for panel in offers.panels],
        **{name: getattr(offers, name) for name in ("accuracy", "low", "high", "answered")},
        "n_gold": np.full(len(verdict), len(task.scored)),
        "verdict": verdict,
        "evidence": evidence,
    }
    return task_frame(labels, task, columns)


def _verdict(offers: Offers, place: int) -> tuple[str, str]:
    whose = "All the workers together. " * (place == len(offers.panels) - 1)
    least, most = 100 * offers.least_behind[place], 100 * offers.most_behind[place]
    if place == offers.accuracy.argmax():
        return BEST, f"{whose}No panel did better on held-out gold."
    if least > 0:
        return WORSE, f"{whose}It is {least:.1f} to {most:.1f} points behind the most accurate."
    return ALIKE, f"{whose}It may match the most accurate, or be as far as {most:.1f} points behind."


def _summary(table: pl.DataFrame) -> str:
    def told(row: pl.DataFrame) -> str:
        workers, cost, accuracy, low, high = row.select("workers", "cost", "accuracy", "low", "high").row(0)
        return (
            f"{listed(workers)}, at {money(cost)} an item: about {accuracy:.1%} right "
            f"({low:.1%} to {high:.1%})"
        )

    cheapest = table.filter(pl.col("verdict") != WORSE)
    text = f"Task {table['task'][0]!r}: the most accurate panel is {told(table.filter(verdict=BEST))}."
    if cheapest["verdict"][0] == BEST:
        return text
    return f"{text} {table['n_gold'][0]:,} gold items cannot tell it apart from {told(cheapest)}."
