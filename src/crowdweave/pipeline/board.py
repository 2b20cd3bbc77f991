"""A leaderboard's tables, in polars, with the user's ids."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.labels import Labels, with_tasks
from crowdweave.core.values import MISSING, as_text, pick, places
from crowdweave.kinds.pair import Pair
from crowdweave.kinds.pair.answers import Inference
from crowdweave.kinds.pair.sides import Field
from crowdweave.models.pairs.forecast import beats, is_better
from crowdweave.models.pairs.uncertainty import Z
from crowdweave.numerics.arrays import Ints
from crowdweave.pipeline import tables
from crowdweave.pipeline.outcome import Outcome
from crowdweave.quality.cautions import alarms, examined

ELO_CENTRE, ELO_UNIT = 1000, 400 / math.log(10)
MOST_MATCHED, _USUALLY_MATCHED = 1000, 20


@dataclass(frozen=True, eq=False)
class TaskBoard:
    """One task's leaderboard."""

    inferred: Inference

    @property
    def names(self) -> pl.Series:
        return cast(Field, self.inferred.task.survey).names

    @cached_property
    def order(self) -> Ints:
        """The candidates by group, the largest first, and then by rank."""
        return np.lexsort((self.inferred.board.rank, self.inferred.standings.group))

    @property
    def controls(self) -> tuple[str, ...]:
        return cast(Pair, self.inferred.task.kind).controls

    def place_of(self, candidates: pl.Series) -> Ints:
        """Find candidates by their text, so that 7 finds "7". Unknown ones are MISSING."""
        return places(as_text(candidates), as_text(self.names))


def for_boards(labels: Labels, controls: tuple[str, ...], models_workers: bool) -> Labels:
    """Give the tasks that hold comparisons these settings. Any others stay, and tell of the workers."""
    kind = Pair(controls=controls, models_workers=models_workers, for_board=True)
    _require_comparisons(labels)
    return with_tasks(
        labels, (replace(t, kind=kind) if isinstance(t.kind, Pair) else t for t in labels.tasks)
    )


def boards_of(outcome: Outcome) -> list[TaskBoard]:
    _require_comparisons(outcome.labels)
    return [TaskBoard(fit.answers.inferred) for task, fit in outcome.fitted if isinstance(task.kind, Pair)]


def _require_comparisons(labels: Labels) -> None:
    if not any(isinstance(task.kind, Pair) for task in labels.tasks):
        raise CrowdweaveError(
            f"rank takes comparisons, and there are none in {listed(task.name for task in labels.tasks)}. "
            "Give a table of left, right and label, and say kind='pair' (--kind pair) where it is read."
        )


def _stacked(
    labels: Labels, boards: list[TaskBoard], columns: Callable[[TaskBoard], dict[str, Any]]
) -> pl.DataFrame:
    parts = [tables.task_frame(labels, board.inferred.task, columns(board)) for board in boards]
    return tables.stack(parts, [name for name in ("candidate", "first", "second") if name in parts[0]])


def scores(labels: Labels, boards: list[TaskBoard]) -> pl.DataFrame:
    def columns(board: TaskBoard) -> dict[str, Any]:
        standings, ranked = board.inferred.standings, board.inferred.board
        counts = standings.results
        by_candidate = {
            "score": standings.score,
            "low": ranked.low,
            "high": ranked.high,
            **{name: getattr(ranked, name).astype(np.int64) for name in ("rank", "rank_low", "rank_high")},
            "n_comparisons": counts.sum(axis=1),
            "group": standings.group.astype(np.int64) + 1,
            "tied_for_first": ranked.tied_for_first,
            "p_first": ranked.p_first,
            **dict(zip(("n_won", "n_lost", "n_ties", "n_both_bad"), counts.T, strict=True)),
        }
        in_order = {name: values[board.order] for name, values in by_candidate.items()}
        return {"candidate": pick(board.names, board.order), **in_order}

    return _stacked(labels, boards, columns)


def on_elo_scale(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col("score", "low", "high") * ELO_UNIT + ELO_CENTRE)


def effects(labels: Labels, boards: list[TaskBoard]) -> pl.DataFrame:
    def columns(board: TaskBoard) -> dict[str, Any]:
        standings, names = board.inferred.standings, pl.Series(board.controls, dtype=pl.String)
        effect, reach = standings.effects, Z * standings.uncertainty.effect_error
        return {"control": names, "effect": effect, "low": effect - reach, "high": effect + reach}

    return _stacked(labels, boards, columns)


def matchups(labels: Labels, boards: list[TaskBoard], candidates: pl.Series | None) -> pl.DataFrame:
    """Set every two of these candidates against each other, or else of each task's leaders."""
    if candidates is not None:
        _require_known(boards, candidates)

    def columns(board: TaskBoard) -> dict[str, Any]:
        standings, order = board.inferred.standings, board.order
        chosen = (
            order[:_USUALLY_MATCHED]
            if candidates is None
            else order[np.isin(order, board.place_of(candidates))]
        )
        first, second = (chosen[own] for own in np.triu_indices(len(chosen), 1))
        difference = standings.score[first] - standings.score[second]
        reach = Z * np.sqrt(standings.uncertainty.variance_between(first, second))
        figures = {
            "difference": difference,
            "low": difference - reach,
            "high": difference + reach,
            "p_beats": beats(standings, first, second),
            "p_better": is_better(standings, first, second),
        }
        have_met = standings.group[first] == standings.group[second]
        names = {"first": pick(board.names, first), "second": pick(board.names, second)}
        return names | {name: np.where(have_met, values, np.nan) for name, values in figures.items()}

    return _stacked(labels, boards, columns)


def _require_known(boards: list[TaskBoard], candidates: pl.Series) -> None:
    if len(candidates) > MOST_MATCHED:
        raise CrowdweaveError(
            f"matchups takes at most {MOST_MATCHED:,} candidates, not {len(candidates):,}. Try predict."
        )
    is_unknown = np.all([board.place_of(candidates) == MISSING for board in boards], axis=0)
    if is_unknown.any():
        raise CrowdweaveError(
            f"No comparison has the candidate {listed(candidates.filter(is_unknown))}. Choose from "
            f"{listed(boards[0].names)}."
        )


def workers(labels: Labels, boards: list[TaskBoard], table: pl.DataFrame) -> pl.DataFrame:
    """Keep those rows of the table of workers whose task has a board."""
    names = pick(labels.task_names, np.array([board.inferred.task.layout.task for board in boards]))
    return table.filter(pl.col("task").is_in(names.implode()))


def with_pairs_examined(outcome: Outcome, cautions: list[str]) -> Outcome:
    """Examine the pairs' own answers, which `for_boards` passes over, and add these warnings."""
    tasks = [
        replace(task, kind=replace(task.kind, for_board=False)) if isinstance(task.kind, Pair) else task
        for task in outcome.labels.tasks
    ]
    outcome = replace(outcome, labels=with_tasks(outcome.labels, tasks))
    with outcome.opened() as live:
        fits, more = examined(tasks, live.fits, live.totals, live.run, live.blocks.together)
    warnings = dict.fromkeys([*alarms(tasks, fits), *cautions, *outcome.warnings, *more])
    return replace(outcome, fits=fits, warnings=tuple(warnings))
