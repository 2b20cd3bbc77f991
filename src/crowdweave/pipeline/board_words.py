"""A leaderboard in words: its warnings, and its lines for a terminal."""

from collections.abc import Iterator

import polars as pl

from crowdweave.core.errors import counted
from crowdweave.core.values import as_text
from crowdweave.kinds.pair.troubles import has_two_camps
from crowdweave.models.pairs.standings import RELIABLE, REVERSED
from crowdweave.pipeline.board import TaskBoard
from crowdweave.quality.cautions import subject
from crowdweave.quality.signs import FEWEST_LABELS
from crowdweave.view.words import fitted, isolated, joined, number, shown, width_of

MOST_TASKS, MOST_LISTED, _ROOM_FOR_NAME = 10, 20, 40
# The least share of the labels by workers who look that makes a board.
_LOOKING = 1 / 3

_APART = (
    "has groups of candidates that never met. Each group is scored and ranked on its own, so compare only "
    "within one: see the column group. For one ranking, compare some candidates across groups."
)
_BARELY_JOINED = (
    "has sets of candidates that seldom met. The scores draw those sets toward each other, so go by the "
    "intervals. Compare more candidates across them: plan(board) (plan --order) chooses which."
)
_FIXED_SIDES = (
    "keeps each candidate to one side, so a liking for the left cannot be told from a better candidate, and "
    "is counted in the scores. Show the sides in random order. If the table puts the winner first, name its "
    "columns chosen and rejected."
)
_TWO_CAMPS = (
    "has two opposed camps of workers. The board follows the larger, and would be upside down if the other "
    "is right. Give gold for 20 or more clear pairs."
)
_NOBODY_LOOKS = (
    "shows no worker to do better than guessing or keeping to one side, so it does not judge who is "
    "reliable. Either the candidates are about level, or nobody looked. Gold for some clear pairs would tell."
)
_MOSTLY_BLIND = (
    "has most of its labels from workers who seem to guess or to keep to one side, so the board rests on "
    "little. Read the verdicts on workers."
)


def cautions(boards: list[TaskBoard]) -> list[str]:
    """Give a message for each kind of trouble, naming the tasks that have it."""
    troubled: dict[str, list[object]] = {}
    for board in boards:
        for trouble in _troubles(board):
            troubled.setdefault(trouble, []).append(board.inferred.task.name)
    return [f"{subject(names)} {trouble}" for trouble, names in troubled.items()]


def _troubles(board: TaskBoard) -> Iterator[str]:
    asked, standings = board.inferred.asked, board.inferred.standings
    if standings.group.any():
        yield _APART
    if standings.uncertainty.is_barely_joined:
        yield _BARELY_JOINED
    is_told = standings.information.design.extras.tells_side
    if asked.models_workers and not is_told and standings.census.n_placed >= FEWEST_LABELS:
        yield _FIXED_SIDES
    camps = standings.stranger.types[0, [RELIABLE, REVERSED]]
    if asked.models_workers and not standings.weighs_workers:
        yield _NOBODY_LOOKS
    elif camps.sum() < _LOOKING:
        yield _MOSTLY_BLIND
    elif has_two_camps(standings):
        yield _TWO_CAMPS


def summary(
    boards: list[TaskBoard], scores: pl.DataFrame, effects: pl.DataFrame, digits: str = "+z.2f"
) -> str:
    """Write the top of each task's board, from its tables."""
    blocks = []
    for board in boards[:MOST_TASKS]:
        own, controls = (
            table.filter(pl.col("task") == board.inferred.task.name) for table in (scores, effects)
        )
        blocks.append("\n  ".join([*heading(board, own), *_rows(own, digits), *effects_in_words(controls)]))
    if len(boards) > MOST_TASKS:
        blocks.append(f"and {counted(len(boards) - MOST_TASKS, 'more task')}")
    return "\n".join(blocks)


def heading(board: TaskBoard, scores: pl.DataFrame) -> Iterator[str]:
    per_worker = board.inferred.standings.census.per_worker
    counts = len(scores), int(per_worker.sum()), len(per_worker)
    sizes = map(counted, counts, ("candidate", "comparison", "worker"))
    yield f"{shown(board.inferred.task.name)}: {', '.join(sizes)}"
    if (n_groups := scores["group"].n_unique()) > 1:
        yield f"{n_groups:,} groups never met, and are ranked apart"
    elif len(names := as_text(scores.filter("tied_for_first")["candidate"])):
        leaders = [isolated(shown(name, _ROOM_FOR_NAME)) for name in names[:4]] + [""] * (len(names) - 4)
        yield f"{'first' if len(names) == 1 else 'tied for first'}: {joined(leaders)}"


def _rows(scores: pl.DataFrame, digits: str) -> Iterator[str]:
    rows = [["group", "rank", "candidate", "score", "95% interval", "ranks"]]
    for row in scores.head(MOST_LISTED).iter_rows(named=True):
        name = isolated(fitted(shown(row["candidate"]), _ROOM_FOR_NAME))
        figures = f"{row['score']:{digits}}", f"{row['low']:{digits}} to {row['high']:{digits}}"
        ranks = " to ".join(dict.fromkeys(f"{row[end]:,}" for end in ("rank_low", "rank_high")))
        rows.append([str(row["group"]), str(row["rank"]), name, *figures, ranks])
    rows = [row[scores["group"].n_unique() < 2 :] for row in rows]
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    for cells in rows:
        padded = (cell + " " * (width - width_of(cell)) for cell, width in zip(cells, widths, strict=True))
        yield "  ".join(padded).rstrip()
    if len(scores) > MOST_LISTED:
        yield f"and {counted(len(scores) - MOST_LISTED, 'more candidate')}"


def effects_in_words(effects: pl.DataFrame) -> Iterator[str]:
    for _, name, effect, low, high in effects.iter_rows():
        interval = f"{number(low)} to {number(high)}"
        yield f"one unit of {shown(name)} adds {number(effect)} to the log odds ({interval})"
