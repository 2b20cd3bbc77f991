"""TLC without sampling: a deterministic fit over statistics that add across shards."""

from collections.abc import Sequence
from dataclasses import dataclass

from crowdweave.core.fit import Fit, TaskFit
from crowdweave.core.votes import Votes
from crowdweave.engine.batches import batches_of
from crowdweave.engine.run import Run
from crowdweave.engine.shards import split
from crowdweave.models.base import ClassModel, Footprint
from crowdweave.models.fast_tlc.joint import solve, start_for
from crowdweave.models.fast_tlc.tables import ability_of, borrowing_facts, tables
from crowdweave.models.fast_tlc.task import posterior
from crowdweave.models.tlc import TLC
from crowdweave.numerics.arrays import Floats


@dataclass(frozen=True, kw_only=True)
class FastTLC(ClassModel):
    """The default model's first member, on its own."""

    name = "tlc-fast"
    method = "a deterministic fit of a hierarchical model of ability across tasks (after Mo et al., 2013)"
    works = TLC.works
    footprint = Footprint(shard_cell=1)
    uses_history = shares_workers = True

    def fit_votes(self, tasks: Sequence[Votes], run: Run) -> Fit[Floats]:
        starts = [start_for(votes, split(votes, run)) for votes in tasks]
        batches = batches_of(tasks, run, [start.sort for start in starts])
        solution = solve(tasks, batches, [batch.shards for batch in batches], starts, run.records)
        facts, fits = borrowing_facts(solution), {}
        for batch in batches:
            fitted = solution.fitted(batch)
            answers, ability = batch.gather(batch.shards, posterior, fitted), ability_of(fitted)
            for index, *own in zip(batch.indices, answers, batch.each_crowd(ability), strict=True):
                fits[index] = TaskFit(own[0], own[1], solution.ending, facts[index])
        return Fit(tuple(fits[index] for index in range(len(tasks))), tables(tasks, batches, solution))
