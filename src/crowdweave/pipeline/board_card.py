"""A leaderboard as a notebook shows it."""

from collections.abc import Sequence

import polars as pl

from crowdweave.core.errors import counted
from crowdweave.pipeline.board import TaskBoard
from crowdweave.pipeline.board_words import MOST_LISTED, MOST_TASKS, effects_in_words, heading
from crowdweave.report.html import render_card
from crowdweave.view.page import Cell, Column, Notice, Overview, Table
from crowdweave.view.words import shown

_MEMBERS = "scores", "elo", "workers", "matchups()", 'report("board.html")'
_COLUMNS = (
    Column("Group", "number"),
    Column("Rank", "number"),
    Column("Candidate"),
    Column("Score", "number"),
    Column("95% interval"),
    Column("Possible ranks", "number"),
)


def card_of(
    boards: list[TaskBoard], scores: pl.DataFrame, effects: pl.DataFrame, warnings: Sequence[str]
) -> str:
    some = f" The first {MOST_TASKS} of {len(boards):,} tasks are shown." * (len(boards) > MOST_TASKS)
    meaning = f"A score is in log odds: a lead of 1 wins about 73% of the comparisons that are no tie.{some}"
    alarms = [Notice("warn", "Take care.", text) for text in warnings]
    tables = [_table(board, scores, effects) for board in boards[:MOST_TASKS]]
    return render_card(Overview("Leaderboard", meaning, alarms, (), (), (), ()), _MEMBERS, tables)


def _table(board: TaskBoard, scores: pl.DataFrame, effects: pl.DataFrame) -> Table:
    scores, effects = (own.filter(pl.col("task") == board.inferred.task.name) for own in (scores, effects))
    top, first = scores.head(MOST_LISTED), int(scores["group"].n_unique() < 2)
    lowest, highest = top.select(pl.min("low"), pl.max("high")).row(0)
    rows = []
    for row in top.iter_rows(named=True):
        score, low, high = ((row[end] - lowest) / (highest - lowest) for end in ("score", "low", "high"))
        rows.append(
            [
                Cell(str(row["group"])),
                Cell(f"{row['rank']:,}"),
                Cell(shown(row["candidate"])),
                Cell(f"{row['score']:+z.2f}"),
                Cell(f"{row['low']:+z.2f} to {row['high']:+z.2f}", interval=(score, low, high)),
                Cell(" to ".join(dict.fromkeys(f"{row[end]:,}" for end in ("rank_low", "rank_high")))),
            ][first:]
        )
    title, *findings = heading(board, scores)
    caption = " ".join(f"{own[0].upper()}{own[1:]}." for own in [*findings, *effects_in_words(effects)])
    unlisted = f"And {counted(len(scores) - len(top), 'more candidate')}." * (len(scores) > len(top))
    return Table(title, caption, _COLUMNS[first:], rows, unlisted=unlisted)
