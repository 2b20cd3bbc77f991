"""Fit all of a job's comparisons together. Tasks share nothing but what they tell of their workers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from crowdweave.core.fit import Ending, TaskFit
from crowdweave.core.votes import crowd_size
from crowdweave.engine.run import Run
from crowdweave.engine.shards import Outline, beside, concatenated
from crowdweave.models.pairs.evidence import gaps_in
from crowdweave.models.pairs.hints import Heard, start_of
from crowdweave.models.pairs.lessons import Lesson, taught
from crowdweave.models.pairs.noise import Block, Noise
from crowdweave.models.pairs.question import Comparisons, Gaps
from crowdweave.models.pairs.standings import RECORD, Standings
from crowdweave.models.pairs.task import TaskState
from crowdweave.models.pairs.uncertainty import noise_of

# The first rounds carry the records from task to task, so none may stop in them.
_FEWEST_ROUNDS, _MOST_ROUNDS = 4, 200
# A task is done once a step moves its scores by this many standard errors.
_TOLERANCE = 0.05


class Findings(NamedTuple):
    """What every block is told of the fit."""

    standings: Standings
    lesson: Lesson | None
    """For the pairs' own answers, if it has been worked out."""


def fit_standings(tasks: Sequence[Comparisons], run: Run) -> list[TaskFit[Gaps]]:
    """Each fit has its `Findings` as `shared`, and its whole `Standings` as `overall`."""
    states = [TaskState(task, run) for task in tasks]
    records = np.zeros((crowd_size(tasks), len(RECORD)))
    # Where two tasks disagree on which way is up, the one with more workers has spoken first.
    in_turn = sorted(states, key=lambda state: -state.task.n_workers)
    for rounds in range(1, _MOST_ROUNDS + 1):
        moving = [own for own in in_turn if rounds <= _FEWEST_ROUNDS or own.step.stride > _TOLERANCE]
        if not moving:
            break
        for state in moving:
            others = records[state.task.members] - state.record
            state.improve(others)
            records[state.task.members] = others + state.record
        run.progress("comparisons", rounds, _MOST_ROUNDS)
    return [_fit_of(state, run) for state in states]


def _fit_of(state: TaskState, run: Run) -> TaskFit[Gaps]:
    """What only some verbs need is left until one asks. A cluster cannot wait, since its blocks will go."""
    task, ending = state.task, Ending("converged", state.rounds)
    gaps = state.shards.gather(gaps_in, state.step.item_variance)
    run = Run(run.seed, threads=run.threads)
    blocks = beside(task, gaps, run).merged(_whole_block)
    noise = partial(noise_of, blocks, state.design, state.census.has_prompts, run.seed)
    standings, lesson = state.standings(noise, run), None
    if isinstance(task, Outline):
        standings = state.standings(partial(Noise, *noise()), run)
        lesson, _ = taught(blocks.map(_unmarked), start_of(standings), Run(threads=1))
    if state.step.stride > _TOLERANCE:
        warning = f"The scores were still moving after {state.rounds} rounds, so they may be a little off."
        ending = Ending("out of iterations", state.rounds, warning=warning)
    shared = Findings(replace(standings, information=cast(Any, None)), lesson)
    return TaskFit(gaps, standings.workers.reliability, ending, shared=shared, overall=standings)


def _whole_block(shards: Sequence[Block]) -> Block:
    tasks, gaps = zip(*shards, strict=True)
    return concatenated(tasks), concatenated(gaps)


def _unmarked(block: Block) -> Heard:
    return Heard(block[0], block[1].gap)
