"""crowd-kit's measures of labels and of workers."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdweave.compat.crowdkit._encoded import EncodedFrame, labelled_rows, warn
from crowdweave.compat.crowdkit._votes import MajorityVote
from crowdweave.core.errors import CrowdweaveError, listed, unknown
from crowdweave.numerics.arrays import Floats, Ints, ratio, shares

_VOTE = MajorityVote()
_SIDES = "task", "worker"


def alpha_krippendorff(answers: pd.DataFrame, distance: Callable[[Any, Any], float] | None = None) -> float:
    """Measure agreement by Krippendorff's alpha: 1 if it is perfect, and 0 if it is no more than chance.

    `distance` says how far apart two labels are. If it is left out, any two that differ are 1 apart.
    """
    from scipy import sparse

    answers = labelled_rows(answers)
    answers = answers[answers["task"].duplicated(keep=False).to_numpy()]
    if not len(answers):
        raise CrowdweaveError("Alpha needs a task with two labels or more. Give some tasks to two workers.")
    task, (label, names) = pd.factorize(answers["task"])[0], _factorized(answers["label"])
    counts = sparse.csr_array((np.ones(len(label)), (task, label)))
    sizes, totals = counts.sum(axis=1), counts.sum(axis=0)
    met = (counts.T @ sparse.diags_array(1 / (sizes - 1)) @ counts).tocoo()
    if distance is None:
        observed, expected = met.data @ (met.row != met.col), len(label) ** 2 - totals @ totals
    else:
        apart = np.array([[distance(one, other) for other in names] for one in names], float)
        observed, expected = met.data @ apart[met.row, met.col], totals @ apart @ totals
    if not expected:
        warn("Every label is the same, so agreement cannot be told from chance. Alpha is given as 1.")
        return 1.0
    return float(1 - (len(label) - 1) * observed / expected)


def consistency(
    answers: pd.DataFrame,
    workers_skills: pd.Series | None = None,
    aggregator: Any = _VOTE,
    by_task: bool = False,
) -> Any:
    """Give the chance that a task's answer is right, if each worker is right as often as their skill.

    Returns the mean over tasks, or with `by_task` a series. The skills are the aggregator's if left out.
    """
    aggregator = _own(aggregator)
    chosen, encoded = aggregator.fit_predict(answers), EncodedFrame(answers)
    right, wrong = _chances(encoded, _skills_of(aggregator) if workers_skills is None else workers_skills)
    votes, answer = encoded.votes, encoded.labels.names.get_indexer(chosen.reindex(encoded.tasks.names))

    def total(of: Callable[[Floats], Floats]) -> Floats:
        return _by_class(encoded, votes.item, of(right), of(wrong))

    # In logs, since a product over hundreds of labels underflows.
    is_possible = total(lambda chance: 1.0 * (chance == 0)) < 0.5
    scores = np.where(is_possible, total(lambda chance: np.log(chance + (chance == 0))), -np.inf)
    odds = np.exp(scores - np.nan_to_num(scores.max(axis=1, keepdims=True, initial=-np.inf)))
    chance = ratio(odds[np.arange(len(odds)), answer], odds.sum(axis=1), empty=0)
    return pd.Series(chance, encoded.tasks.names) if by_task else float(pd.Series(chance).mean())


def uncertainty(
    answers: pd.DataFrame,
    workers_skills: pd.Series | None = None,
    aggregator: Any = None,
    compute_by: str = "task",
    aggregate: bool = True,
) -> Any:
    """Give the entropy of each task's labels, or of each worker's, with every label softened by its skill.

    Returns the mean, or without `aggregate` a series. With no skills and no aggregator, every skill is 1.
    """
    from scipy.special import entr

    if compute_by not in _SIDES:
        raise unknown("compute_by", compute_by, _SIDES)
    encoded = EncodedFrame(answers)
    if workers_skills is None and aggregator is not None:
        workers_skills = _skills_of(_own(aggregator).fit(answers))
    skills = pd.Series(1.0, encoded.workers.names) if workers_skills is None else workers_skills
    votes, is_by_task = encoded.votes, compute_by == "task"
    group, axis = (votes.item, encoded.tasks) if is_by_task else (votes.worker, encoded.workers)
    spread = _by_class(encoded, group, *_chances(encoded, skills)).clip(0)
    entropy = pd.Series(entr(shares(spread)).sum(axis=1), axis.names)
    return float(entropy.mean()) if aggregate else entropy


def accuracy_on_aggregates(
    answers: pd.DataFrame, aggregator: Any = _VOTE, aggregates: pd.Series | None = None, by: str | None = None
) -> Any:
    """Give the share of the labels that equal their task's answer, overall or for each value of `by`.

    The answers are `aggregates`, or else the aggregator's. A column `weight` weighs the labels.
    """
    answers = labelled_rows(answers)
    if by is not None and by not in answers:
        raise unknown("column", by, list(answers.columns))
    if aggregates is None:
        if aggregator is None:
            raise CrowdweaveError("There are no answers to hold the labels against. Give aggregates.")
        aggregates = _own(aggregator).fit_predict(answers)
    answers = answers.reset_index(drop=True)
    answer = answers["task"].astype(object).map(aggregates)
    if len(answers) and answer.isna().all():
        raise CrowdweaveError(
            f"No task of aggregates is in the data: {listed(pd.Series(aggregates).index)}. Check their type."
        )
    answers, answer = answers[answer.notna()], answer.dropna()
    weight = answers["weight"] if "weight" in answers else pd.Series(1.0, answers.index)
    score = weight * (answers["label"].astype(object) == answer.astype(object))
    if by is None:
        return float(ratio(np.array(score.sum(), float), np.array(weight.sum(), float)))
    return (score.groupby(answers[by]).sum() / weight.groupby(answers[by]).sum()).rename(None)


def _own(aggregator: Any) -> Any:
    """The default is shared by every call, so it is never fitted itself."""
    return replace(_VOTE) if aggregator is _VOTE else aggregator


def _skills_of(aggregator: Any) -> pd.Series:
    if not hasattr(aggregator, "skills_"):
        raise CrowdweaveError(
            f"{type(aggregator).__name__} gives no skills. Give workers_skills, or use MajorityVote or Wawa."
        )
    return aggregator.skills_


def _factorized(labels: pd.Series) -> tuple[Ints, list[Hashable]]:
    try:
        codes, names = pd.factorize(labels)
    except TypeError as error:
        raise CrowdweaveError(f"Give each set of tags as a frozenset ({error}).") from None
    return codes, names.tolist()


def _chances(encoded: EncodedFrame, skills: pd.Series) -> tuple[Floats, Floats]:
    """By label: its chance if it names the true class, and if another class is true."""
    skill = encoded.workers.numbers(skills, "workers_skills")
    encoded.workers.require((skill >= 0) & (skill <= 1), "workers_skills", "a number from 0 to 1")
    right = skill[encoded.votes.worker]
    return right, (1 - right) / max(len(encoded.labels.names) - 1, 1)


def _by_class(encoded: EncodedFrame, group: Ints, named: Floats, others: Floats) -> Floats:
    """Sum over each group's labels, for each class: `named` where the label names it, or else `others`."""
    n_groups, n_classes = int(group.max(initial=-1)) + 1, len(encoded.labels.names)
    gains = np.bincount(group * n_classes + encoded.votes.label, named - others, n_groups * n_classes)
    return np.asarray(gains.reshape(n_groups, n_classes) + np.bincount(group, others, n_groups)[:, None])
