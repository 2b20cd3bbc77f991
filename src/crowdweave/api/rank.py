"""`rank`: from comparisons to a leaderboard."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from crowdweave.api.aggregate import stages_of
from crowdweave.api.read import ids_of, labels_of
from crowdweave.api.result import Result
from crowdweave.core.errors import CrowdweaveError, counted, warn
from crowdweave.core.receipt import Receipt
from crowdweave.core.values import series_of
from crowdweave.encoding.declarations import declare
from crowdweave.engine.run import Progress, Run, ignore_progress, seed_of
from crowdweave.kinds.pair import Pair
from crowdweave.models.auto import Auto
from crowdweave.pipeline import board, board_words, tables
from crowdweave.pipeline.board_forecasts import predictions
from crowdweave.pipeline.job import Job, run_job
from crowdweave.pipeline.outcome import Outcome
from crowdweave.readers.comparisons.asked import load_pairs
from crowdweave.readers.gold import load_gold
from crowdweave.writers.frames import Table, styled


def rank(
    comparisons: object,
    gold: object = None,
    *,
    control: str | Sequence[str] | None = None,
    workers: bool = True,
    history: object = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> "Board":
    """Score and rank the candidates in pairwise comparisons, and return them as a `Board`.

    Args:
        comparisons: A path, a frame or `Labels`, such as a table of `[task,] [item,] worker, left, right,
            label`, where the item is the prompt. Or a `Result` of these, which is not fitted again,
            and may be a cluster's.
        gold: Known outcomes of some pairs. They show who is reliable.
        control: One or more inputs that each side has, whose effect is kept out of the scores. "length"
            reads `left_length` and `right_length`, or else counts the characters of the two texts.
        workers: Whether to model each worker. Without that it is plain Bradley-Terry, with ties.
        history: A `History`, or its path. Returning workers start from their record. It is only read.
        seed: Seeds the draws behind the ranks' intervals.
        progress: Called with a stage's name, the steps done, and the most that it may take.

    Example:
        >>> board = cw.rank(cw.simulate(kind="pair", candidates=4).labels)
        >>> board.scores["rank"].to_list()
        [1, 2, 3, 4]
    """
    controls, seed = tuple(dict.fromkeys(ids_of(control))), seed_of(seed)
    if not all(isinstance(name, str) for name in controls):
        raise CrowdweaveError(f"control= takes the names of inputs, such as 'length', not {control!r}.")
    if not isinstance(workers, bool):
        raise CrowdweaveError(f"workers= takes True or False, not {workers!r}. To choose some, use cw.read.")
    if not workers and (gold is not None or history is not None):
        raise CrowdweaveError(
            "Gold and a history only tell who is reliable. Leave them out, or workers=False (--no-workers)."
        )
    if isinstance(comparisons, Result):
        if controls or not workers or seed or gold is not None or history is not None:
            raise CrowdweaveError("A Result is fitted already. For other settings, give rank the labels.")
        found = Board(comparisons)
        warn(*found.warnings[len(comparisons.warnings) :])
        return found
    labels = labels_of(comparisons, Pair.name)
    labels = declare(labels, gold=load_gold(gold, labels.column_names, labels))
    run = Run(seed, progress or ignore_progress)
    job = Job(board.for_boards(labels, controls, workers), [Auto()], run, stages_of(history, None))
    found = Board(Result(run_job(job)))
    warn(*found.warnings)
    return found


@dataclass(frozen=True, eq=False, repr=False)
class Board:
    """What `rank` found, with a leaderboard for each task. It can be pickled, and printed."""

    _result: Result

    @property
    def scores(self) -> Table:
        """A row a candidate, the best first: score, low, high, rank, rank_low, rank_high, and more."""
        return self._styled(self._scores)

    @property
    def elo(self) -> Table:
        """`scores` on the Elo scale: the mean is 1000, and 400 points more are odds of 10 to 1."""
        return self._styled(board.on_elo_scale(self._scores))

    @property
    def workers(self) -> Table:
        """A row for each worker in each task: reliability, side_bias, flip_rate, verdict, evidence..."""
        return self._styled(self._workers)

    @property
    def effects(self) -> Table:
        """A row for each control in each task: the log odds that one unit adds, as effect, low and high."""
        return self._styled(self._effects)

    @property
    def receipt(self) -> Receipt:
        """The account of the comparisons and the gold."""
        return self._result.receipt

    @property
    def warnings(self) -> tuple[str, ...]:
        """The text of each warning that `rank` gave."""
        return *self._result.warnings, *board_words.cautions(self._boards)

    def predict(self, pairs: object) -> Table:
        """Give the chance of each outcome, for each row of `[task,] left, right[, worker]`.

        `p_left`, `p_tie` and `p_right` add up to 1, and `p_both_bad` is a part of `p_tie`. They are for that
        worker, or else for one of the crowd, with their liking for a side. Controls count if the table has
        their columns. `note` marks a new worker, a new candidate, and groups that never met.

        Example:
            >>> board = cw.rank(cw.simulate(kind="pair", candidates=4).labels)
            >>> board.predict(pl.DataFrame({"left": ["m1"], "right": ["m2"]})).columns
            ['task', 'left', 'right', 'p_left', 'p_tie', 'p_right', 'p_both_bad', 'note']
        """
        asked, style = load_pairs(pairs)
        table, warnings = predictions(self._outcome.labels, self._boards, asked)
        warn(*warnings)
        return styled(table, style)

    def matchups(self, candidates: Iterable[object] | None = None) -> Table:
        """Set every two of these candidates against each other, or else of each task's top 20.

        Returns a table of task, first, second, difference, low, high, p_beats and p_better. `p_beats` is the
        chance that a reliable worker who picks one picks the first, and `p_better` that its true score is the
        higher. The figures are empty for two whose groups never met.

        Example:
            >>> cw.rank(cw.simulate(kind="pair").labels).matchups(["m01", "m02", "m03"]).shape
            (3, 8)
        """
        names = None if candidates is None else series_of(ids_of(candidates))
        return self._styled(board.matchups(self._outcome.labels, self._boards, names))

    def report(self, path: str | os.PathLike[str], *, anonymise: bool = False) -> None:
        """Write one HTML file, with the board, who beats whom, and the workers.

        Args:
            anonymise: Replace the workers' ids with aliases.

        Example:
            >>> cw.rank(cw.simulate(kind="pair", items=50).labels).report("board.html")
        """
        self._reported.report(path, anonymise=anonymise)

    @property
    def _outcome(self) -> Outcome:
        return self._result._outcome

    @cached_property
    def _reported(self) -> Result:
        """The report also shows each pair's own answer, which `rank` has not looked at for trouble."""
        return Result(board.with_pairs_examined(self._outcome, board_words.cautions(self._boards)))

    @cached_property
    def _boards(self) -> list[board.TaskBoard]:
        return board.boards_of(self._outcome)

    @cached_property
    def _scores(self) -> pl.DataFrame:
        return board.scores(self._outcome.labels, self._boards)

    @cached_property
    def _effects(self) -> pl.DataFrame:
        return board.effects(self._outcome.labels, self._boards)

    @cached_property
    def _workers(self) -> pl.DataFrame:
        return board.workers(
            self._outcome.labels, self._boards, self._result._polars("workers", tables.workers)
        )

    def _styled(self, table: pl.DataFrame) -> Table:
        return styled(table, self._outcome.labels.style)

    def __str__(self) -> str:
        return board_words.summary(self._boards, self._scores, self._effects)

    def _repr_html_(self) -> str:
        from crowdweave.pipeline.board_card import card_of

        return card_of(self._boards, self._scores, self._effects, self.warnings)

    def __repr__(self) -> str:
        n_candidates = sum(len(own.names) for own in self._boards)
        return f"<Board: {counted(n_candidates, 'candidate')} in {counted(len(self._boards), 'task')}>"
