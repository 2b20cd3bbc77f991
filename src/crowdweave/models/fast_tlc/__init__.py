"""TLC without sampling: a deterministic fit over statistics that add across shards."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

from crowdweave.core.fit import Fit, TaskFit
from crowdweave.core.votes import Votes
from crowdweave.engine.batches import batches_of, in_task_order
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
        facts, fits = borrowing_facts(solution), []
        for batch in batches:
            fitted, endings = solution.fitted(batch), repeat(solution.ending)
            answers, ability = (
                batch.gather(batch.shards, posterior, fitted),
                batch.each_crowd(ability_of(fitted)),
            )
            fits.append([*map(TaskFit, answers, ability, endings, (facts[index] for index in batch.indices))])
        return Fit(tuple(in_task_order(batches, fits)), tables(tasks, batches, solution))
