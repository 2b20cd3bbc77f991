"""What rates and comparisons are made from: each item's score by a fit that saw no gold, and by the gold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.kind import Classed, Scaled, SingleChoice, unsupported
from crowdweave.core.labels import Labels, Task, Total, with_tasks
from crowdweave.core.values import as_numbers, as_ratings
from crowdweave.core.votes import Ratings, Votes
from crowdweave.engine.run import Run
from crowdweave.kinds.registry import usual_kind
from crowdweave.models.base import Model
from crowdweave.numerics.arrays import Floats, leaders, ratio, row_sums, shares
from crowdweave.pipeline.groups import having_inputs
from crowdweave.pipeline.hidden_gold import changed, with_gold_back
from crowdweave.pipeline.outcome import Blocks, fit_model
from crowdweave.quality.cautions import subject
from crowdweave.quality.checks import questions_of
from crowdweave.quality.gold import looks_hand_picked
from crowdweave.quality.items import column
from crowdweave.quality.means import Scores
from crowdweave.quality.score_scale import Scale, scale_of

Drawn = Literal["random", "by-class", "by-answer", "hand-picked"]


@dataclass(frozen=True, eq=False)
class Study:
    """Labels with their gold, how it was drawn, and how to fit them."""

    labels: Labels
    model: Model
    run: Run
    drawn: Drawn | None
    mean: bool
    """Whether classes that are numbers give their mean, and not their shares."""
    blocks: Blocks
    """Where the labels lie. Wherever that is, `labels` has every item."""

    def gives_mean(self, task: Task) -> bool:
        if isinstance(task.kind, SingleChoice):
            return self.mean and len(task.classes) > 0 and not as_numbers(task.classes).has_nulls()
        return isinstance(task.kind, Scaled)


class Measured(NamedTuple):
    """A question's shares, or a task's mean."""

    labels: pl.Series | None
    """The class or tag of each column. None for a mean."""
    scores: Scores
    raw: Floats
    """Items by columns: what the labels alone say. NaN for an item that has none."""
    decided: Floats
    """Likewise for the answers, with gold in their place where there is any."""


class Blind(NamedTuple):
    """A task, with what its labels say when the gold is hidden. The labels themselves must not be read."""

    task: Task
    answers: Any
    tallies: tuple[Floats, ...]
    """For each question with classes."""
    raw_mean: Floats | None
    """By item, where the task gives its mean."""
    scale: Scale | None
    is_hand_picked: bool


def blind_answers(study: Study, verb: str, inputs: Mapping[str, str | None]) -> tuple[list[Blind], list[str]]:
    """Fit without the gold. Gives each task that the verb takes with its answers, and notes on the rest."""
    tasks = [task.without_gold_labels() for task in study.labels.tasks]
    taken = [t for t in tasks if (isinstance(t.kind, Classed) and len(t.classes)) or study.gives_mean(t)]
    if not taken:
        raise unsupported(tasks[0], verb)
    if study.mean and not any(map(study.gives_mean, taken)):
        raise CrowdweaveError(
            f"A mean needs labels that are numbers, and task {taken[0].name!r} has "
            f"{listed(taken[0].classes)}. Read them as numbers with map= (--map), or leave out mean= "
            "(--mean)."
        )
    others = [task.name for task in tasks if task not in taken and not isinstance(task.kind, Classed)]
    taken, notes = having_inputs(taken, inputs)
    if others:
        notes.append(f"{subject(others)} has neither classes nor numbers, and is left out.")
    labels, blocks = changed(study.labels, study.blocks, _without_gold)
    totals = fit_model(labels, study.model, study.run, blocks).totals
    return blocks.together([partial(_blind, study, t, totals[t.layout.task]) for t in taken]), notes


def _without_gold(task: Task) -> Task:
    return task.without_gold_labels().without_gold()


def _blind(study: Study, task: Task, total: Total) -> Blind:
    total, gives_mean = with_gold_back(total, task), study.gives_mean(task)
    scale = scale_of(task, total) if gives_mean else None
    answers, tallies, raw_mean = column(total, _said, gives_mean)
    return Blind(task, answers, tallies, raw_mean, scale, looks_hand_picked(task, total))


def _said(task: Task, answers: Any, gives_mean: bool) -> tuple[Any, tuple[Floats, ...], Floats | None]:
    tallies = tuple(votes.tally() for votes, _ in questions_of(task, answers))
    if not gives_mean:
        return answers, tallies, None
    return (
        answers,
        tallies,
        ratio(task.layout.by_item(as_ratings(task.values)[task.label]), task.layout.per_item),
    )


def tallied(blind: Blind) -> Iterator[tuple[Votes, Floats, Floats]]:
    """Give each question with classes, its probabilities and its tally."""
    for question, tally in zip(questions_of(blind.task, blind.answers), blind.tallies, strict=True):
        yield *question, tally


def measured(study: Study, blind: Blind) -> list[Measured]:
    if study.gives_mean(blind.task):
        return [_mean(blind, study.drawn)]
    return [_shares(blind.task, *question, study.drawn) for question in tallied(blind)]


def can_correct(task: Task, drawn: Drawn | None) -> bool:
    """Whether gold drawn this way is a random sample of each stratum of the task's `Scores`."""
    return drawn in (None, "random") or (drawn == "by-answer" and isinstance(task.kind, Classed))


def doubt_about_gold(blind: Blind, drawn: Drawn | None) -> str:
    """Say why gold that is taken as random may not be, in a sentence that lacks its subject. Or nothing."""
    if drawn in (None, "random") and blind.is_hand_picked:
        return (
            "has gold that looks hand-picked: workers disagree on it much more or less than on the other "
            "items. If it was not drawn at random, the interval does not hold."
        )
    return (
        "" if drawn else "has its gold taken as drawn at random. Say how it was drawn with drawn= (--drawn)."
    )


def about_tasks(troubles: Sequence[tuple[Task, str]]) -> list[str]:
    """Make one sentence for all the tasks that share a trouble."""
    names = dict[str, list[object]]()
    for task, trouble in troubles:
        names.setdefault(trouble, []).append(task.name)
    return [f"{subject(own)} {trouble}" for trouble, own in names.items() if trouble]


def kinds_for_means(labels: Labels, gold: pl.DataFrame | None) -> dict[Any, str]:
    """Take whole scores for numbers if the gold has fractions, as an average of two experts does."""
    if gold is None or not (as_numbers(gold["label"]) % 1 != 0).any():
        return {}
    guessed = (task for task in labels.tasks if task.kind_is_guessed and task.values.dtype.is_integer())
    return dict.fromkeys((task.name for task in guessed), usual_kind(Ratings).name)


def orders_of(labels: Labels) -> dict[Any, pl.Series]:
    """Give the classes of each ordered task, so that declaring further gold keeps their order."""
    return {t.name: t.classes for t in labels.tasks if isinstance(t.kind, Scaled) and len(t.classes)}


def with_gold_as_given(labels: Labels) -> Labels:
    """Gold drawn by answer or by class may well be disputed more than the rest, and `drawn` says so."""
    return with_tasks(labels, map(_with_disputed_gold, labels.tasks))


def _with_disputed_gold(task: Task) -> Task:
    if task.disputed_gold is None:
        return task
    return replace(task, gold=task.disputed_gold)


def _shares(task: Task, votes: Votes, predicted: Floats, tally: Floats, drawn: Drawn | None) -> Measured:
    truth = np.where(votes.has_gold[:, None], votes.gold[:, None] == np.arange(votes.n_classes), np.nan)
    raw = np.where(tally.any(axis=1, keepdims=True), shares(tally), np.nan)
    stratum = predicted.argmax(axis=1) * (drawn == "by-answer")
    # A tag's share is that of its "yes".
    labels, shown = (
        (task.classes, slice(None)) if votes.tag is None else (pl.Series([votes.tag]), slice(1, 2))
    )
    scores = Scores(predicted[:, shown], truth[:, shown], stratum)
    return Measured(labels, scores, raw[:, shown], decided_shares(votes, predicted, tally)[:, shown])


def decided_shares(votes: Votes, predicted: Floats, tally: Floats) -> Floats:
    """Count each answer in full. With few workers and no gold, probabilities lie too near the middle."""
    decided = votes.with_gold_fixed(shares(leaders(predicted).astype(float)))
    return np.where((tally.any(axis=1) | votes.has_gold)[:, None], decided, np.nan)


def mean_of(table: Floats) -> Floats:
    """Average each column, less its gaps."""
    return ratio(np.nansum(table, axis=0), (~np.isnan(table)).sum(axis=0))


def _mean(blind: Blind, drawn: Drawn | None) -> Measured:
    task, answers, tallies, raw, scale, _ = blind
    assert raw is not None
    assert scale is not None
    truth = as_numbers(task.gold).to_numpy()
    stratum, bounds = np.zeros(len(truth), int), (-np.inf, np.inf)
    if isinstance(task.kind, Classed):
        values = as_ratings(task.values)
        predicted, bounds = row_sums(answers * values), (values.min(), values.max())
        stratum = answers.argmax(axis=1) * (drawn == "by-answer")
        decided = row_sums(decided_shares(task.votes, answers, tallies[0]) * values)
    else:
        predicted = task.kind.decide(task, answers).label.fill_null(scale.centre).to_numpy()
        decided = np.where(task.has_gold | np.isnan(raw), truth, predicted)
    scores = Scores(predicted[:, None], truth[:, None], stratum, scale.error_size, bounds)
    return Measured(None, scores, raw[:, None], decided[:, None])
