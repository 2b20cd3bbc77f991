"""The leaderboard's section: scores with their intervals, who beats whom, and what the controls add."""

from collections.abc import Iterator, Sequence

import numpy as np

from crowdweave.core.errors import counted
from crowdweave.kinds.pair.report.conclusion import Ranking
from crowdweave.models.pairs.forecast import beats
from crowdweave.models.pairs.uncertainty import COVERAGE, Z
from crowdweave.numerics.logspace import sigmoid
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import Chart, Grid, Row, Rows, Tone, axis
from crowdweave.view.page import Cell, Column, Table, figure
from crowdweave.view.words import fitted, fixed, number, percent

_MOST_DRAWN, _MOST_MAPPED, _MOST_LISTED, _MOST_GROUPS = 20, 12, 500, 4
_ROOM_IN_MAP = 22
_LEGEND: list[tuple[Tone, str]] = [("main", "May be first"), ("quiet", "Behind")]
_signed = "{:+z.2f}".format


def grounds_of(view: TaskView, controls: Sequence[str]) -> tuple[str, list[Chart | Table]]:
    ranking = Ranking(view)
    lede = (
        f"{counted(len(ranking.names), 'candidate')}. A score is in log odds: with a lead of 1, a reliable "
        "worker who picks a side prefers the leader about 73% of the time, over all prompts."
    )
    if ranking.n_groups > 1:
        lede += f" They fall into {ranking.n_groups:,} groups that never met. Compare only within a group."
    charts = [_scores(ranking, group) for group in range(min(ranking.n_groups, _MOST_GROUPS))]
    return lede, [*charts, *_who_beats_whom(ranking), *_effects(ranking, controls), _table(ranking)]


def _scores(ranking: Ranking, group: int) -> Chart:
    board, score = ranking.board, ranking.standings.score
    every = ranking.order[ranking.standings.group[ranking.order] == group]
    tied, is_alone = board.tied_for_first, ranking.n_groups == 1
    rows = [
        Row(ranking.name(own), score[own], _signed(score[own]), board.low[own], board.high[own], tone)
        for own in every[: _MOST_DRAWN // (1 if is_alone else 2)]
        for tone, _ in [_LEGEND[not tied[own]]]
    ]
    leaders = every[tied[every]]
    caption = (
        f"{ranking.listed(leaders)} {'is first' if len(leaders) == 1 else 'cannot be ruled out for first'}."
    )
    caption += f" Shown are the top {len(rows)} of {len(every):,}." * (len(rows) < len(every))
    scale = axis(
        f"Score, with its {COVERAGE:.0%} interval", (end for row in rows for end in (row.low, row.high))
    )
    legend = [(tone, name) for tone, name in _LEGEND if any(row.tone == tone for row in rows)]
    name, title = (
        ("scores", "Scores") if is_alone else (f"scores {group + 1}", f"Scores in group {group + 1}")
    )
    return Chart(name, title, caption, Rows(scale, rows, legend=legend), wide=is_alone)


def _who_beats_whom(ranking: Ranking) -> Iterator[Chart]:
    if (size := len(chosen := ranking.largest[:_MOST_MAPPED])) < 3:
        return
    chance = beats(ranking.standings, np.repeat(chosen, size), np.tile(chosen, size)).reshape(size, size)
    np.fill_diagonal(chance, np.nan)
    names = [fitted(ranking.name(own), _ROOM_IN_MAP) for own in chosen]
    texts = [["" if np.isnan(own) else percent(own) for own in row] for row in chance]
    caption = "The model's chance that a reliable worker who picks a side prefers the row to the column."
    caption += f" Shown are the top {size} of {len(ranking.largest):,}" * (size < len(ranking.largest))
    caption = caption.removesuffix(".") + (", in the largest group." if ranking.n_groups > 1 else ".")
    shades = (chance - 0.5) / max(float(np.nanmax(chance)) - 0.5, 0.25)
    yield Chart("wins", "Who beats whom", caption, Grid(names, names, shades, texts), wide=True)


def _effects(ranking: Ranking, controls: Sequence[str]) -> Iterator[Table]:
    standings, rows = ranking.standings, []
    for place, name in enumerate(controls):
        effect, reach = standings.effects[place], Z * standings.uncertainty.effect_error[place]
        leads = np.abs(ranking.inferred.asked.controls[:, place])
        usual = float(np.median(leads[leads > 0])) if leads.any() else 0.0
        low, wins, high = map(percent, sigmoid(usual * (effect + reach * np.array([-1, 0, 1]))))
        per_unit = figure(effect, number, f"{number(effect - reach)} to {number(effect + reach)}")
        rows.append([Cell(name), per_unit, figure(usual, number), Cell(wins, note=f"{low} to {high}")])
    names = "Log odds a unit", "Usual difference", "Wins with that much more"
    caption = f"The scores are what is left once these are taken out. Intervals cover {COVERAGE:.0%}."
    if rows:
        columns = [Column("Control"), *(Column(name, "number") for name in names)]
        yield Table.of("What the controls add", caption, columns, rows)


def _table(ranking: Ranking) -> Table:
    board, standings, counts = ranking.board, ranking.standings, ranking.standings.results
    rows, has_drawn = [], counts.any(axis=0)
    for own in ranking.order[:_MOST_LISTED]:
        span = f"{board.rank_low[own]:,} to {board.rank_high[own]:,}" * bool(
            board.rank_low[own] < board.rank_high[own]
        )
        rows.append(
            [
                Cell(ranking.name(own)),
                figure(standings.group[own] + 1 if ranking.n_groups > 1 else np.nan),
                figure(board.rank[own], note=span),
                figure(standings.score[own], _signed, f"{fixed(board.low[own])} to {fixed(board.high[own])}"),
                figure(board.p_first[own] or np.nan, percent),
                *map(figure, np.where(has_drawn, counts[own], np.nan)),
            ]
        )
    names = "Group", "Rank", "Score", "Chance of first", "Won", "Lost", "Ties", "Both bad"
    caption = (
        f"Under each rank and score is its {COVERAGE:.0%} interval. The counts are of all workers' labels."
    )
    caption += f" Listed are {len(rows):,} of {len(counts):,}." * (len(rows) < len(counts))
    return Table.of(
        "All candidates", caption, [Column("Candidate"), *(Column(n, "number") for n in names)], rows
    )
