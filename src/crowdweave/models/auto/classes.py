"""The default for classes, in order: discount copies, fit the members, pool them, check on gold."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import Columns, Fit, HeldOut, TaskFit, Weigher
from crowdweave.core.record import VotesRecord
from crowdweave.core.votes import Votes
from crowdweave.engine.run import Run
from crowdweave.engine.shards import Outline, Shards, on_gold, split, uncut
from crowdweave.models.auto import gold
from crowdweave.models.auto.borrowing import borrow
from crowdweave.models.auto.copies import Links, discounted, find_links
from crowdweave.models.auto.members import AbilityMember, fit_confusions, fit_subtypes, is_affordable
from crowdweave.models.auto.pool import Calibration, Member, Pool, Standing, label_weights, probabilities_of
from crowdweave.models.auto.sharing import effective_workers, measure_sharing
from crowdweave.models.fast_tlc.joint import Solution, solve
from crowdweave.models.fast_tlc.tables import ability_of, borrowing_facts, tables
from crowdweave.models.fast_tlc.task import TaskParameters, expect, posterior
from crowdweave.models.shared import confusion
from crowdweave.models.shared.confusion import Counts
from crowdweave.models.shared.start import score_vote
from crowdweave.numerics.arrays import Floats

# Of a pool for two classes. The ability model has the rest.
_SUBTYPES_SHARE = 0.8


class PooledTask(NamedTuple):
    """One task, fitted but not yet calibrated."""

    votes: Votes
    shards: Shards[Votes]
    links: Links
    pool: Pool


def fit_classes(tasks: Sequence[Votes], run: Run) -> Fit[Floats]:
    pooled, solution = fit_pools(tasks, run)
    fits = tuple(_finish(task, index, solution) for index, task in enumerate(pooled))
    copies = partial(_copies, tasks, [task.links for task in pooled])
    return Fit(fits, {**tables(tasks, solution), "copies": copies})


def fit_pools(tasks: Sequence[Votes], run: Run) -> tuple[list[PooledTask], Solution]:
    shards = [split(votes, run) for votes in tasks]
    links = [find_links(votes, own) for votes, own in zip(tasks, shards, strict=True)]
    shards = [own.map(discounted, found) for own, found in zip(shards, links, strict=True)]
    solution = solve(tasks, shards, run.records)
    counts = [
        own.total(_count, solution.joint.tasks[votes.task]) if is_affordable(votes) else None
        for votes, own in zip(tasks, shards, strict=True)
    ]
    records = [*(own and _record(votes, own) for votes, own in zip(tasks, counts, strict=True)), *run.records]
    pooled = []
    for index, (votes, own, counted) in enumerate(zip(tasks, shards, counts, strict=True)):
        ability, prior = solution.joint.tasks[votes.task], solution.of_task(index)[0]
        members: list[Member] = [AbilityMember(ability, prior, own.total(expect, ability))]
        shares = [1.0]
        if counted and votes.n_classes == 2:
            members.append(fit_subtypes(votes, own, borrow(votes, index, solution, records)))
            shares = [1 - _SUBTYPES_SHARE, _SUBTYPES_SHARE]
        elif counted:
            members.append(fit_confusions(votes, own, counted, borrow(votes, index, solution, records)))
            shares = [0.5, 0.5]
        standing = _standing(votes, own, index, solution)
        pool = Pool(members, shares, standing, ability.response, _unheard(ability))
        pooled.append(PooledTask(votes, own, links[index], pool))
    return pooled, solution


def _unheard(ability: TaskParameters) -> Floats:
    """Even shares, but for next to none to a class that nobody names."""
    named = (ability.voted + 1 / (ability.voted.sum() + 1)).clip(max=1)
    return np.asarray(named / named.sum())


def _standing(votes: Votes, shards: Shards[Votes], index: int, solution: Solution) -> Standing:
    """Means are over labels. A worker's other tasks, records and gold all narrow the doubt about them."""
    fitted = solution.joint.tasks[votes.task]
    variance = 1 / sum(part.precision for part in solution.of_task(index))
    mean, size, square, doubt = (
        float((votes.per_worker * own).sum())
        for own in (fitted.ability, np.abs(fitted.ability), fitted.ability**2, variance)
    )
    # What gold says of a worker is not circular, so the doubt bears only on the other items.
    known = shards.total(score_vote)
    doubt *= (1 - known.n_known / known.n_labelled) / (doubt + square)
    side = float(np.clip(2 * mean / (size or 1), -1, 1))
    return Standing(measure_sharing(votes, shards, fitted), doubt, side)


def _count(votes: Votes, ability: TaskParameters) -> Counts:
    return confusion.count(votes, posterior(votes, ability))


def _record(votes: Votes, counts: Counts) -> VotesRecord:
    worker = votes.members[votes.pairs.worker]
    return VotesRecord(votes.name, votes.names, worker, votes.pairs.label, counts.pairs)


def _check(known: Votes, links: Links, pool: Pool, voted: gold.VoteSums) -> gold.Checked:
    return gold.check(discounted(known, links), pool, voted)


def _finish(task: PooledTask, index: int, solution: Solution) -> TaskFit[Floats]:
    votes, shards, links, pool = task
    calibration, scores, held_out = pool.usual_calibration, dict[str, float](), None
    if uncut(votes, shards.run).total(score_vote).n_known >= gold.FEWEST_GOLD:
        voted = shards.total(gold.count_votes)
        standing, calibration, scores, blind = on_gold(votes, shards.run, _check, links, pool, voted)
        pool = pool._replace(standing=standing)
        # A cluster numbers the items afterwards.
        is_scored = (
            np.ones(len(blind)) if isinstance(votes, Outline) else votes.has_gold & (votes.per_item > 0)
        )
        held_out = HeldOut(np.flatnonzero(is_scored), blind)
    facts = {
        "calibration": "checked on gold" if scores else "unchecked",
        **scores,
        "effective_workers": effective_workers(shards, pool.standing.sharing),
        "n_copies": len({*links.worker, *links.other_worker}),
        **borrowing_facts(index, solution),
    }
    probabilities = shards.gather(probabilities_of, pool, calibration)
    ability = ability_of(solution.joint.tasks[votes.task])
    weigh = Weigher([votes], [partial(_label_weights, links, pool, calibration)])
    return TaskFit(probabilities, ability, solution.ending, facts, weigh, held_out=held_out)


def _label_weights(links: Links, pool: Pool, calibration: Calibration, item: Votes) -> Floats:
    return label_weights(discounted(item, links), pool, calibration)


def _copies(tasks: Sequence[Votes], links: Sequence[Links]) -> Columns:
    named = [
        own._replace(worker=votes.members[own.worker], other_worker=votes.members[own.other_worker])
        for votes, own in zip(tasks, links, strict=True)
    ]
    task = np.repeat([votes.task for votes in tasks], [len(own.worker) for own in links])
    return {"task": task, **Links(*map(np.concatenate, zip(*named, strict=True)))._asdict()}
