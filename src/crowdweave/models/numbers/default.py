"""The default for numbers, in order: standardise, fit without gold, let gold inform it, and restore units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from crowdweave.core.fit import Columns, Ending, Estimates, Fit, TaskFit, Weigher, stacked
from crowdweave.core.record import RatingsRecord
from crowdweave.core.votes import Ratings
from crowdweave.engine.run import Run
from crowdweave.engine.shards import Shards, on_gold, split
from crowdweave.models.numbers import gold, shared_error, steps
from crowdweave.models.numbers.gold import GoldItems
from crowdweave.models.numbers.line import Line, Lines, Spread, usual_lines
from crowdweave.models.numbers.priors import RaterPriors
from crowdweave.models.numbers.steps import Statistics, Workers
from crowdweave.models.numbers.units import StandardRatings, Units, standardised, units_of
from crowdweave.models.shared.hierarchy import Gaussians
from crowdweave.numerics.arrays import Floats
from crowdweave.numerics.intervals import Z

# Later rounds hand the answers to whichever workers share their errors.
_ROUNDS = 3
_LEAST_NOISE = 1e-12


@dataclass
class _Task:
    ratings: Ratings
    units: Units
    sheets: Shards[StandardRatings]
    workers: Workers
    is_measured: bool
    """Whether any two ratings meet, to show their noise."""


def fit_ratings(tasks: Sequence[Ratings], run: Run) -> Fit[Estimates]:
    states = [_start(ratings, run) for ratings in tasks]
    crowd = RaterPriors(tasks, run.number_records)
    for done in range(1, _ROUNDS):
        _, priors = _update(states, [task.sheets.total(steps.expect, task.workers) for task in states], crowd)
        run.progress("Ratings", done, _ROUNDS)
    statistics, lines, scores = zip(*map(_with_gold, states, priors), strict=True)
    readings, _ = _update(states, statistics, crowd)
    run.progress("Ratings", _ROUNDS, _ROUNDS)
    beliefs = shared_error.beliefs([own.lent for own in lines])
    chosen = [own.line(belief) for own, belief in zip(lines, beliefs, strict=True)]
    lent = _borrowing(crowd)
    fits = (
        _finish(task, chosen[index], readings[index], {**scores[index], **lent[index]})
        for index, task in enumerate(states)
    )
    biases = list(map(_biases, states, chosen))
    return Fit(tuple(fits), {"biases": partial(stacked, tasks, "worker", biases)})


def _start(ratings: Ratings, run: Run) -> _Task:
    shards = split(ratings, run)
    units = units_of(shards)
    sheets, noise = shards.map(standardised, units), 1.0
    for _ in range(3):
        squares, freedom = sheets.total(steps.measure_scatter, 2 * noise)
        # Where no two ratings meet, each is taken at its word.
        noise = max(squares / (freedom or np.inf), _LEAST_NOISE)
    return _Task(ratings, units, sheets, steps.first_workers(ratings, noise), freedom > 0)


def _update(
    tasks: Sequence[_Task], statistics: Sequence[Statistics], crowd: RaterPriors
) -> tuple[list[Gaussians], list[Gaussians]]:
    readings = [steps.read_traits(own, task.workers) for task, own in zip(tasks, statistics, strict=True)]
    priors = crowd.priors(readings)
    for task, own, reading, prior in zip(tasks, statistics, readings, priors, strict=True):
        task.workers = steps.update(own, task.workers, reading, prior)
    return readings, priors


def _with_gold(task: _Task, prior: Gaussians) -> tuple[Statistics, Lines, dict[str, float | str]]:
    blind = task.sheets.total(steps.expect, task.workers)
    # Noise that was not measured cannot be told from the shared error, and may fill the ratings' variance.
    spread = Spread.of(blind, task.workers.usual_noise if task.is_measured else 1.0)
    arguments = task.units, task.workers, blind, spread, prior
    statistics, lines, scores = on_gold(task.ratings, task.sheets.run, _check, *arguments)
    return statistics, lines, {"calibration": "checked on gold" if scores else "unchecked", **scores}


def _check(
    ratings: Ratings, units: Units, workers: Workers, statistics: Statistics, spread: Spread, prior: Gaussians
) -> tuple[Statistics, Lines, dict[str, float]]:
    if not ratings.n_items:
        return statistics, usual_lines(spread), {}
    known = GoldItems(standardised(ratings, units), units.standard(ratings.gold), workers, statistics, spread)
    return known.informed(np.ones(ratings.n_items, bool)), *gold.check(known, prior, units.size)


def _borrowing(crowd: RaterPriors) -> list[dict[str, str]]:
    return [{"borrowed_from": own} for own in crowd.named_kin()] if crowd.names[1:] else [{}]


def _finish(
    task: _Task, line: Line, readings: Gaussians, facts: dict[str, float | str]
) -> TaskFit[Estimates]:
    ratings, units, workers = task.ratings, task.units, task.workers
    weigh = Weigher([ratings], [partial(_label_weights, units, workers)])
    answers = task.sheets.gather(_estimates, units, workers, line)
    ability = np.sign(line.slope) * workers.scale * np.sqrt(workers.signal / workers.noise)
    pull = readings.mean * readings.precision
    record = RatingsRecord(name=ratings.name, worker=ratings.members, precision=readings.precision, pull=pull)
    facts = {**facts, "shared_error": units.size * line.shared**0.5 if task.is_measured else np.nan}
    ending = Ending("converged", _ROUNDS, warning=_warning(ratings.name, line, units))
    return TaskFit(answers, ability, ending, facts, weigh, record=record)


def _label_weights(units: Units, workers: Workers, item: Ratings) -> Floats:
    return steps.estimate(standardised(item, units), workers).share


def _warning(name: str, line: Line, units: Units) -> str:
    if line.finding == "near gold":
        return (
            f"The gold of task {name!r} lies nearer its ratings than their noise allows, as if easy items "
            "were picked. It does not narrow the intervals, and its scores are too good. Draw gold at random."
        )
    if line.finding == "another scale":
        offset = units.centre * (1 - line.slope) + units.size * line.shift
        how, sign = ("reversed", "-") if line.slope < 0 else ("on another scale", "+")
        return (
            f"By its gold, the ratings of task {name!r} are {how}, so each answer is {offset:.3g} {sign} "
            f"{abs(line.slope):.3g} times what the crowd says. Check that the gold and the ratings are in "
            "the same units."
        )
    if line.finding == "far gold":
        return (
            f"The gold of task {name!r} lies far from its ratings, as if hard items were picked. It widens "
            "the intervals and hardly moves the other answers. If the whole crowd is off, more gold, drawn "
            "at random, will correct it."
        )
    return ""


def _estimates(sheet: StandardRatings, units: Units, workers: Workers, line: Line) -> Estimates:
    mean, variance = line.applied(steps.estimate(sheet, workers).truths)
    value = units.centre + units.size * np.where(sheet.ratings.per_item > 0, mean, np.nan)
    width = Z * units.size * np.sqrt(variance)
    return Estimates(value, value - width, value + width).with_gold_fixed(sheet.ratings.gold)


def _biases(task: _Task, line: Line) -> Columns:
    """`bias` is how far a worker is off on an item of average truth."""
    workers, size = task.workers, task.units.size
    bias, scale = size * (workers.bias - line.shift), workers.scale / (line.slope or np.nan)
    return {"bias": bias, "scale": scale, "noise": size * np.sqrt(workers.noise)}
