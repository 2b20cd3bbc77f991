"""What rates and comparisons are made from: each item's score by a fit that saw no gold, and by the gold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.kind import Classed, Scaled, SingleChoice, needs, unsupported
from crowdweave.core.labels import Labels, Task, with_tasks
from crowdweave.core.values import as_numbers, as_ratings
from crowdweave.core.votes import Ratings, Votes
from crowdweave.engine.run import Run
from crowdweave.kinds.registry import usual_kind
from crowdweave.models.base import Model
from crowdweave.numerics.arrays import Floats, leaders, ratio, row_sums, shares
from crowdweave.pipeline.groups import having_inputs
from crowdweave.pipeline.outcome import fit_model
from crowdweave.quality.cautions import subject
from crowdweave.quality.checks import questions_of
from crowdweave.quality.gold import looks_hand_picked
from crowdweave.quality.means import Scores, unseen_error

Drawn = Literal["random", "by-class", "by-answer", "hand-picked"]
# In a kind's usual distances. Farther labels are drawn in, so that one slip cannot blow up every interval.
_FAR = 4


@dataclass(frozen=True, eq=False)
class Study:
    """Labels with their gold, how it was drawn, and how to fit them."""

    labels: Labels
    model: Model
    run: Run
    drawn: Drawn | None
    mean: bool
    """Whether classes that are numbers give their mean, and not their shares."""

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


def blind_answers(
    study: Study, verb: str, inputs: Mapping[str, str | None]
) -> tuple[list[tuple[Task, Any]], list[str]]:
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
    blind = fit_model(
        with_tasks(study.labels, (task.without_gold() for task in tasks)), study.model, study.run
    )
    return [(task, fit.answers) for task, fit in zip(tasks, blind.fits, strict=True) if task in taken], notes


def measured(study: Study, task: Task, answers: Any) -> list[Measured]:
    if study.gives_mean(task):
        return [_mean(task, answers, study.drawn)]
    return [_shares(task, votes, own, study.drawn) for votes, own in questions_of(task, answers)]


def can_correct(task: Task, drawn: Drawn | None) -> bool:
    """Whether gold drawn this way is a random sample of each stratum of the task's `Scores`."""
    return drawn in (None, "random") or (drawn == "by-answer" and isinstance(task.kind, Classed))


def doubt_about_gold(task: Task, drawn: Drawn | None) -> str:
    """Say why gold that is taken as random may not be, in a sentence that lacks its subject. Or nothing."""
    if drawn in (None, "random") and looks_hand_picked(task):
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
    return replace(
        task, gold=task.disputed_gold.extend_constant(None, len(task.items) - len(task.disputed_gold))
    )


def _shares(task: Task, votes: Votes, predicted: Floats, drawn: Drawn | None) -> Measured:
    truth = np.where(votes.has_gold[:, None], votes.gold[:, None] == np.arange(votes.n_classes), np.nan)
    raw = np.where(votes.per_item[:, None] > 0, shares(votes.tally()), np.nan)
    stratum = predicted.argmax(axis=1) * (drawn == "by-answer")
    # A tag's share is that of its "yes".
    labels, shown = (
        (task.classes, slice(None)) if votes.tag is None else (pl.Series([votes.tag]), slice(1, 2))
    )
    scores = Scores(predicted[:, shown], truth[:, shown], stratum)
    return Measured(labels, scores, raw[:, shown], decided_shares(votes, predicted)[:, shown])


def decided_shares(votes: Votes, predicted: Floats) -> Floats:
    """Count each answer in full. With few workers and no gold, probabilities lie too near the middle."""
    decided = votes.with_gold_fixed(shares(leaders(predicted).astype(float)))
    return np.where(((votes.per_item > 0) | votes.has_gold)[:, None], decided, np.nan)


def mean_of(table: Floats) -> Floats:
    """Average each column, less its gaps."""
    return ratio(np.nansum(table, axis=0), (~np.isnan(table)).sum(axis=0))


def _mean(task: Task, answers: Any, drawn: Drawn | None) -> Measured:
    values, truth = as_ratings(task.values), as_numbers(task.gold).to_numpy()
    given, stratum, bounds = values[task.label], np.zeros(len(truth), int), (-np.inf, np.inf)
    raw = ratio(task.layout.by_item(given), task.layout.per_item)
    if isinstance(task.kind, Classed):
        predicted, bounds = row_sums(answers * values), (values.min(), values.max())
        stratum = answers.argmax(axis=1) * (drawn == "by-answer")
        decided = row_sums(decided_shares(task.votes, answers) * values)
    else:
        centre, reach = needs(task, Scaled, "rate").usual_range(task)
        given = given.clip(centre - _FAR * reach, centre + _FAR * reach)
        predicted = task.kind.decide(task, answers).label.fill_null(centre).to_numpy()
        decided = np.where(task.has_gold | np.isnan(raw), truth, predicted)
    error_size = unseen_error(np.concatenate([given, truth[task.has_gold]]))
    scores = Scores(predicted[:, None], truth[:, None], stratum, error_size, bounds)
    return Measured(None, scores, raw[:, None], decided[:, None])
