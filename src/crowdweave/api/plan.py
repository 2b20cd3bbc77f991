"""`plan`: what to label next."""

import numbers
import os
from pathlib import Path
from typing import cast

from crowdweave.api.rank import Board
from crowdweave.api.result import Result
from crowdweave.core.errors import CrowdweaveError, warn
from crowdweave.core.prices import Prices
from crowdweave.pipeline.next_pairs import planned_pairs
from crowdweave.pipeline.outcome import Outcome
from crowdweave.pipeline.plan import Plan, planned
from crowdweave.readers.prices import load_prices
from crowdweave.writers.files import stale_warning, write_folder
from crowdweave.writers.frames import Table, styled
from crowdweave.writers.uploads import uploads

_MOST_COMPARISONS = 10**9


def plan(
    result: Result | Board,
    budget: int | None = None,
    *,
    target_error: float | None = None,
    max_labels: int | None = None,
    expert: bool = False,
    disputed: bool = False,
    out: str | os.PathLike[str] | None = None,
    prices: object = None,
    top: int | None = None,
) -> Table:
    """Choose the items on which more labels should mend the most answers, the best buys first.

    Returns a table of task, item, n_more, expected_gain, error_after, n_labels, ambiguity, invite, exclude
    and note, and for an expert `given`: each worker's label. Items that more labels will not settle come
    last, with the note "ambiguous". Those of a task that cannot be trusted come first, as "not trusted".

    For a `Board`, it chooses the pairs that should best settle the order of the candidates, and returns task,
    left, right, n_more and note. That takes only `budget`, `top` and `out`.

    Args:
        result: What `aggregate` or `rank` returned.
        budget: The most labels to buy.
        target_error: Buy only enough to reach this expected share of wrong answers. If that is none, stop.
        max_labels: The most labels that any item may end with, such as the size of a closed team.
        expert: The labels will come from someone whose word is final, so this is a queue for review.
        disputed: Choose only among the items whose labels differ.
        out: A folder to write the plan into, with upload files for MTurk and Label Studio.
        prices: The price of a label, which adds the column `cost`: one number, a mapping from worker to
            price, or a table or file of worker and price. For an expert, the price of one review.
        top: For a board, settle only this many of its first places.

    Example:
        >>> cw.plan(cw.aggregate(cw.simulate(items=100).labels), budget=20)["n_more"].sum()
        20
        >>> cw.plan(cw.rank(cw.simulate(kind="pair").labels), budget=20, top=3)["n_more"].sum()
        20
    """
    known = None if prices is None else load_prices(prices)
    if isinstance(result, Board):
        others = {"target_error": target_error, "max_labels": max_labels, "expert": expert}
        outcome, files = result._outcome, {}
        table = planned_order(outcome, budget, top, **others, disputed=disputed, prices=known).table
    else:
        outcome = checked(result, budget, target_error, max_labels, expert, known)
        if top is not None:
            raise CrowdweaveError("top= is for a leaderboard. Give plan what rank returned, or leave it out.")
        with outcome.opened() as live:
            table, _, named = planned(live, budget, target_error, max_labels, expert, disputed, known)
        files = {} if out is None or named is None else uploads(table, named)
    if out is not None and (stale := write_folder({"plan.csv": table, **files}, Path(out))):
        warn(stale_warning(stale, Path(out)))
    return styled(table, outcome.labels.style)


def planned_order(outcome: Outcome, budget: object, top: object, **others: object) -> Plan:
    """Refuse unsound arguments, and plan for a leaderboard. The `others` are those that do not apply."""
    if given := [name for name, value in others.items() if value is not None and value is not False]:
        flag = "price" if given[0] == "prices" else given[0].replace("_", "-")
        raise CrowdweaveError(f"{given[0]}= (--{flag}) is not for a plan on a leaderboard. Leave it out.")
    if not _is_count(budget, 0) or cast(int, budget) > _MOST_COMPARISONS:
        raise CrowdweaveError(
            f"Give a budget (--budget) of 0 to {_MOST_COMPARISONS:,} whole comparisons, not {budget!r}."
        )
    if top is not None and not _is_count(top, 1):
        raise CrowdweaveError(f"top (--top) must be a whole number, 1 or more, not {top!r}.")
    return planned_pairs(outcome, int(cast(int, budget)), cast(int | None, top))


def _is_count(value: object, least: int) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) >= least


def checked(
    result: object, budget: object, target: object, max_labels: object, expert: bool, prices: Prices | None
) -> Outcome:
    """Refuse unsound arguments, and give the result's outcome."""
    if not isinstance(result, Result):
        raise CrowdweaveError(f"plan takes what aggregate returned, or rank, not {type(result).__name__}.")
    if budget is None and target is None:
        raise CrowdweaveError("Give a budget (--budget), a target_error (--target-error), or both.")
    for name, value in (("budget", budget), ("max_labels", max_labels)):
        if value is not None and not _is_count(value, 0):
            raise CrowdweaveError(f"{name} must be a whole number of labels, 0 or more, not {value!r}.")
    if target is not None and not (isinstance(target, numbers.Real) and 0 <= float(target) < 1):
        raise CrowdweaveError(f"target_error must be a share from 0 up to 1, such as 0.02, not {target!r}.")
    if expert and max_labels is not None:
        raise CrowdweaveError("An expert looks at each item once. Leave out max_labels= (--max-labels).")
    if expert and prices is not None and (prices.by_worker or prices.usual is None):
        raise CrowdweaveError("For an expert, prices= (--price) takes one number: the price of one review.")
    return result._outcome
