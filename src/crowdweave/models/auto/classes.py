"""The default for classes, in order: discount copies, fit the members, pool them, check on gold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crowdweave.core.fit import Columns, Fit, HeldOut, TaskFit, Weigher
from crowdweave.core.record import VotesRecord
from crowdweave.core.votes import Votes
from crowdweave.engine.batches import Batch, Seating, batches_of, in_task_order, seated
from crowdweave.engine.run import Run
from crowdweave.engine.shards import Outline, Several, Shards, on_gold_in, split
from crowdweave.models.auto import gold
from crowdweave.models.auto.borrowing import Borrowed, borrow, nothing_for
from crowdweave.models.auto.copies import Links, discounted, find_links
from crowdweave.models.auto.loans import loans_of
from crowdweave.models.auto.members import AbilityMember, fit_confusions, is_affordable
from crowdweave.models.auto.pool import Calibration, Member, Pool, Standing, label_weights, probabilities_of
from crowdweave.models.auto.sharing import count_errors, effective_workers, measure_sharing
from crowdweave.models.auto.subtypes import Subtypes, start_subtypes
from crowdweave.models.fast_tlc.joint import Solution, Start, solve, start_for
from crowdweave.models.fast_tlc.tables import ability_of, borrowing_facts, tables
from crowdweave.models.fast_tlc.task import TaskParameters, posterior
from crowdweave.models.shared import confusion
from crowdweave.models.shared.confusion import Counts
from crowdweave.models.shared.start import joined_weights
from crowdweave.numerics.arrays import Floats

# Of a pool for two classes. The ability model has the rest.
_SUBTYPES_SHARE = 0.8


class Prepared(NamedTuple):
    """A batch of tasks, with their copies discounted."""

    batch: Batch
    shards: Shards[Votes]
    links: Sequence[Links]
    """By task, as is `starts`."""
    starts: Sequence[Start]


class Survey(NamedTuple):
    """What one pass finds, when it holds the labels against the ability model's answers."""

    errors: tuple[Floats, Floats]
    counts: Counts | None = None


def fit_classes(tasks: Sequence[Votes], run: Run) -> Fit[Floats]:
    prepared, pools, solution = fit_pools(tasks, run)
    batches, lent = [own.batch for own in prepared], borrowing_facts(solution)
    fits = in_task_order(batches, map(partial(_finish, solution=solution, lent=lent), prepared, pools))
    copies = partial(_copies, tasks, in_task_order(batches, [own.links for own in prepared]))
    return Fit(tuple(fits), {**tables(tasks, batches, solution), "copies": copies})


def fit_pools(tasks: Sequence[Votes], run: Run) -> tuple[list[Prepared], list[Pool], Solution]:
    """Fit each batch's members, and pool them. The pools are not yet calibrated."""
    starts = [start_for(votes, split(votes, run)) for votes in tasks]
    sorts = [(own.sort, _is_checked(own), is_affordable(t)) for t, own in zip(tasks, starts, strict=True)]
    batches = batches_of(tasks, run, sorts)
    prepared = [_prepare(batch, [starts[index] for index in batch.indices]) for batch in batches]
    is_alone = len(tasks) == 1 and not run.records
    early = _start_early(prepared[0]) if is_alone else None
    shards = [own.shards for own in prepared]
    solution = solve(tasks, batches, shards, starts, run.records, beside=[early] if early else [])
    surveys = [_survey(own, solution.fitted(own.batch), lends=len(tasks) > 1) for own in prepared]
    records: list[VotesRecord | None] = [*[None] * len(tasks), *run.records]
    for batch, (_, counts) in zip(batches, surveys, strict=True):
        for index, votes, pairs in zip(batch.indices, batch.tasks, batch.pairs, strict=True):
            records[index] = counts and _record(votes, counts.pairs[pairs])
    loans = loans_of(solution, records, len(tasks))
    pools = [
        _pool(own, solution, survey, borrow(own.batch, solution, loans), early)
        for own, survey in zip(prepared, surveys, strict=True)
    ]
    return prepared, pools, solution


def _has_subtypes(own: Prepared) -> bool:
    return own.batch.votes.n_classes == 2 and is_affordable(own.batch.tasks[0])


def _start_early(own: Prepared) -> Subtypes | None:
    """Subtypes that have nothing to borrow need not wait for the ability model, and can share its passes."""
    if not _has_subtypes(own) or own.starts[0].weights is not None:
        return None
    return start_subtypes(own.batch.votes, own.shards, nothing_for(own.batch.votes), None)


def _subtypes(own: Prepared, borrowed: Borrowed, begun: Subtypes | None) -> Member:
    if begun is None or borrowed.side < 0:
        weights = joined_weights([start.weights for start in own.starts])
        begun = start_subtypes(own.batch.votes, own.shards, borrowed, weights)
    return replace(begun.finish(own.shards)[0], borrowed=borrowed)


def _is_checked(start: Start) -> bool:
    return start.vote.n_known >= gold.FEWEST_GOLD


def _prepare(batch: Batch, starts: Sequence[Start]) -> Prepared:
    links = find_links(batch)
    return Prepared(batch, batch.shards.map(discounted, _joined(batch, links)), links, starts)


def _joined(batch: Batch, links: Sequence[Links]) -> Links:
    """Number the tasks' links as their batch does."""
    every = Links(*map(np.concatenate, zip(*links, strict=True)))
    first = np.repeat([crowd.start for crowd in batch.crowds], [len(own.worker) for own in links])
    return every._replace(worker=every.worker + first, other_worker=every.other_worker + first)


def _pool(
    own: Prepared, solution: Solution, survey: Survey, borrowed: Borrowed, begun: Subtypes | None
) -> Pool:
    votes, ability, prior = own.batch.votes, solution.fitted(own.batch), solution.of_batch(own.batch)[0]
    members: list[Member] = [AbilityMember(ability, prior, solution.statistics[votes.task])]
    shares = [1.0]
    if _has_subtypes(own):
        members.append(_subtypes(own, borrowed, begun))
        shares = [1 - _SUBTYPES_SHARE, _SUBTYPES_SHARE]
    elif survey.counts:
        members.append(fit_confusions(votes, own.shards, survey.counts, borrowed))
        shares = [0.5, 0.5]
    return Pool(members, shares, _standing(own, solution, survey), ability.response, _unheard(ability))


def _unheard(ability: TaskParameters) -> Floats:
    """Even shares, but for next to none to a class that nobody names."""
    named = (ability.voted + 1 / (ability.voted.sum(axis=-1, keepdims=True) + 1)).clip(max=1)
    return np.asarray(named / named.sum(axis=-1, keepdims=True))


def _standing(own: Prepared, solution: Solution, survey: Survey) -> Standing:
    """Means are over labels. A worker's other tasks, records and gold all narrow the doubt about them."""
    votes, fitted = own.batch.votes, solution.fitted(own.batch)
    variance = 1 / sum(part.precision for part in solution.of_batch(own.batch))
    mean, size, square, doubt = (
        votes.worker_tasks.sums(votes.per_worker * figure)
        for figure in (fitted.ability, np.abs(fitted.ability), fitted.ability**2, variance)
    )
    # What gold says of a worker is not circular, so the doubt bears only on the other items.
    known = own.batch.by_task([start.vote.n_known / start.vote.n_labelled for start in own.starts])
    doubt = doubt * (1 - known) / (doubt + square)
    side = np.clip(2 * mean / np.where(size, size, 1), -1, 1)
    return Standing(measure_sharing(votes, own.shards, fitted, survey.errors), doubt, side)


def _survey(own: Prepared, ability: TaskParameters, lends: bool) -> Survey:
    """The counts start the confusion member, and are what a task lends to others."""
    counts = is_affordable(own.batch.tasks[0]) and (lends or not _has_subtypes(own))
    looks = [count_errors, confusion.count] if counts else [count_errors]
    return Survey(*own.shards.total(_look_at_answers, ability, looks))


def _look_at_answers(votes: Votes, ability: TaskParameters, looks: Sequence[Callable[..., Any]]) -> Several:
    answers = posterior(votes, ability)
    return Several(look(votes, answers) for look in looks)


def _record(votes: Votes, counts: Floats) -> VotesRecord:
    return VotesRecord(votes.name, votes.names, votes.members[votes.pairs.worker], votes.pairs.label, counts)


def _check(known: Votes, links: Links, *arguments: Any) -> tuple[Standing, list[gold.Checked]]:
    return gold.check(discounted(known, links), *arguments)


def _finish(
    own: Prepared, pool: Pool, solution: Solution, lent: Sequence[Mapping[str, float | str]]
) -> Iterator[TaskFit[Floats]]:
    batch, links, calibration = own.batch, _joined(own.batch, own.links), pool.usual_calibration
    checked: list[gold.Checked] = []
    if _is_checked(own.starts[0]):
        voted = own.shards.total(gold.count_votes)
        standing, checked = on_gold_in(batch.shards, _check, links, pool, voted, batch.crowds)
        pool = pool._replace(standing=standing)
        calibration = Calibration(*map(batch.by_task, zip(*(c.calibration for c in checked), strict=True)))
    worth = effective_workers(own.shards, pool.standing.sharing)
    probabilities = batch.gather(own.shards, probabilities_of, pool, calibration)
    ability = batch.each_crowd(ability_of(solution.fitted(batch)))
    weigh = partial(_label_weights, batch.seating, links, pool, calibration)
    for place, (index, votes) in enumerate(zip(batch.indices, batch.tasks, strict=True)):
        facts = {
            "calibration": "checked on gold" if checked else "unchecked",
            **(checked[place].facts if checked else {}),
            "effective_workers": float(batch.of_task(worth, place)),
            "n_copies": len({*own.links[place].worker, *own.links[place].other_worker}),
            **lent[index],
        }
        held_out = _held_out(votes, checked[place].probabilities) if checked else None
        weigher = Weigher([votes], [weigh])
        yield TaskFit(
            probabilities[place], ability[place], solution.ending, facts, weigher, held_out=held_out
        )


def _held_out(votes: Votes, blind: Floats) -> HeldOut:
    # A cluster numbers the items afterwards.
    is_scored = np.ones(len(blind)) if isinstance(votes, Outline) else votes.has_gold & (votes.per_item > 0)
    return HeldOut(np.flatnonzero(is_scored), blind)


def _label_weights(
    seating: Seating | None, links: Links, pool: Pool, calibration: Calibration, item: Votes
) -> Floats:
    return label_weights(discounted(seated([item], seating), links), pool, calibration)


def _copies(tasks: Sequence[Votes], links: Sequence[Links]) -> Columns:
    named = [
        own._replace(worker=votes.members[own.worker], other_worker=votes.members[own.other_worker])
        for votes, own in zip(tasks, links, strict=True)
    ]
    task = np.repeat([votes.task for votes in tasks], [len(own.worker) for own in links])
    return {"task": task, **Links(*map(np.concatenate, zip(*named, strict=True)))._asdict()}
