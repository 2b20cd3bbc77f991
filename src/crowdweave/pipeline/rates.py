"""The table of true shares and mean scores, for whole tasks or for each group of their items."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed, warn
from crowdweave.core.labels import Task
from crowdweave.core.votes import Votes
from crowdweave.numerics.arrays import Floats, column_sums, shares
from crowdweave.pipeline.groups import Groups
from crowdweave.pipeline.scores import (
    Blind,
    Measured,
    Study,
    about_tasks,
    blind_answers,
    can_correct,
    decided_shares,
    doubt_about_gold,
    mean_of,
    measured,
    tallied,
)
from crowdweave.pipeline.tables import names_apart, stack, task_frame
from crowdweave.quality import rates
from crowdweave.quality.margins import margin_of
from crowdweave.quality.means import Estimator
from crowdweave.writers.frames import Table, styled

_COLUMNS = "task", "label", "share", "mean", "low", "high", "raw_share", "raw_mean", "n_gold", "method"
_UNCORRECTED = pl.col("method") == "uncorrected"
_LITTLE_GOLD = 10
_METHODS = {
    "random": ("prediction-powered", rates.from_random_gold),
    "by-class": ("Rogan-Gladen", rates.from_gold_by_class),
    "by-answer": ("stratified", rates.from_gold_by_answer),
}


def rates_of(study: Study, by: str | None, pair: str | None) -> Table:
    is_plain = by is None and pair is None
    if study.drawn == "by-class" and not is_plain:
        raise CrowdweaveError(
            "With by= or pair= (--by, --pair), rate does not take gold drawn 'by-class': such a set apart "
            "does not show how the workers err on each group. Check items drawn at 'random' or 'by-answer'."
        )
    fitted, notes = blind_answers(study, "rate", {"by": by, "pair": pair})
    parts, troubles = [], []
    for blind in fitted:
        task = blind.task
        if is_plain and not study.gives_mean(task):
            table = _whole(study, blind)
        else:
            table = _by_group(study, blind, by, pair)
        if by is not None:
            troubles.append((task, _little_gold(task, Groups(task, by))))
        troubles += [(task, trouble) for trouble in _troubles(study, blind, table)]
        parts.append(task_frame(study.labels, task, table))
    warn(*notes, *about_tasks(troubles), depth=2)
    table = stack(parts)
    groups = [] if by is None else [names_apart([by], _COLUMNS).get(by, by)]
    rest = (name for name in _COLUMNS[1:] if name in table)
    table = table.select("task", *(pl.col("group").alias(name) for name in groups), *rest)
    own_labels = not any(task.kind.takes_lists for task in study.labels.tasks)
    return styled(table, study.labels.style, own_labels, groups)


def _troubles(study: Study, blind: Blind, table: pl.DataFrame) -> Iterator[str]:
    """Say what is wrong with the task's rows, in sentences that lack their subject."""
    lacking, corrected = (table.filter(own) for own in (_UNCORRECTED, ~_UNCORRECTED))
    if len(lacking):
        yield _why_uncorrected(study, blind.task, lacking)
    if len(corrected):
        yield doubt_about_gold(blind, study.drawn)
    if corrected["low"].has_nulls():
        yield "has one number for every label and all its gold, so its mean has no interval."


def _why_uncorrected(study: Study, task: Task, rows: pl.DataFrame) -> str:
    figures = "mean is uncorrected and has" if "mean" in rows else "shares are uncorrected and have"
    outcome, advice = f"so its {figures} no interval.", "Check some items drawn at random."
    if not task.has_gold.any():
        return f"has no gold, {outcome} {advice}"
    if study.drawn == "hand-picked":
        return f"has hand-picked gold, which stands for no other item, {outcome} {advice}"
    if "mean" in rows and not can_correct(task, study.drawn):
        return f"has gold drawn {study.drawn!r}, which cannot correct a mean, {outcome} {advice}"
    if "group" in rows:
        within = " within some answer" if study.drawn == "by-answer" else ""
        return (
            f"has no gold{within} for {listed(rows['group'].unique(maintain_order=True))}, whose rows are "
            "uncorrected and have no interval. The workers may err differently on each group, so each needs "
            "gold of its own."
        )
    if study.drawn == "by-answer":
        return f"needs gold within every answer, {outcome}"
    return f"needs gold in every class, labels that tell the classes apart, and items without gold, {outcome}"


def _little_gold(task: Task, groups: Groups) -> str:
    counts = np.array([task.has_gold[items].sum() for items in groups.items])
    if not len(names := groups.names.filter((counts > 0) & (counts < _LITTLE_GOLD))):
        return ""
    return (
        f"has fewer than {_LITTLE_GOLD} gold items for {listed(names)}. Their figures may be far off, as "
        "their intervals show. Check more of them."
    )


def _by_group(study: Study, blind: Blind, by: str | None, pair: str | None) -> pl.DataFrame:
    task = blind.task
    groups, prompts = Groups(task, by), None if pair is None else Groups(task, pair)
    method = _METHODS[study.drawn or "random"][0] if can_correct(task, study.drawn) else None
    table = pl.concat(_group_rows(own, groups, prompts, method) for own in measured(study, blind))
    table = table.sort("group", maintain_order=True)
    names = groups.names.gather(table["group"])
    return table.drop("group") if by is None else table.with_columns(group=names)


def _group_rows(
    question: Measured, groups: Groups, prompts: Groups | None, method: str | None
) -> pl.DataFrame:
    """Give a row for each group and column. With no method, all are uncorrected."""
    scores, width, is_mean = question.scores, question.raw.shape[1], question.labels is None
    estimator, figures, methods = Estimator(scores, groups.items), list[Floats](), []
    for place, members in enumerate(groups.items):
        items, prompt = (members, None) if prompts is None else prompts.among(members)
        if estimate := method and estimator.estimate(place, items, prompt):
            value, (low, high) = estimate.value, margin_of(scores, estimate).interval()
        else:
            value, (low, high) = mean_of(question.decided[members]), np.full((2, width), np.nan)
        raw, truth = mean_of(question.raw[items]), scores.truth[items[scores.known[items]]]
        figures.append(np.array([value, low, high, raw, [len(truth)] if is_mean else column_sums(truth)]))
        methods += [method if estimate else "uncorrected"] * width
    name = "mean" if is_mean else "share"
    columns = dict(zip((name, "low", "high", f"raw_{name}", "n_gold"), np.hstack(figures), strict=True))
    group, column = np.divmod(np.arange(len(methods)), width)
    table = pl.DataFrame({"group": group, **columns, "method": methods}, nan_to_null=True)
    table = table.cast({"n_gold": pl.Int64})
    return table if question.labels is None else table.with_columns(label=question.labels.gather(column))


def _whole(study: Study, blind: Blind) -> pl.DataFrame:
    task = blind.task
    drawn = (study.drawn or "random") if task.has_gold.any() and study.drawn != "hand-picked" else None
    table = pl.concat(
        # A tag's share is that of its "yes".
        _for_question(votes, own, tally, drawn)[int(votes.tag is not None) :]
        for votes, own, tally in tallied(blind)
    )
    return table.with_columns(label=task.classes)


def _for_question(votes: Votes, predicted: Floats, tally: Floats, drawn: str | None) -> pl.DataFrame:
    # Gold drawn class by class is a set apart, whose mix says nothing of the items'.
    counted = tally.any(axis=1) & ~(votes.has_gold & (drawn == "by-class"))
    raw = shares(tally[counted]).mean(axis=0) if counted.any() else np.full(votes.n_classes, np.nan)
    nothing = np.full(votes.n_classes, np.nan)
    uncorrected = mean_of(decided_shares(votes, predicted, tally))
    method, estimate = "uncorrected", rates.Shares(uncorrected, nothing, nothing)
    if drawn and not np.isnan((corrected := _METHODS[drawn][1](predicted, votes.gold)).share).any():
        method, estimate = _METHODS[drawn][0], corrected
    n_gold = np.bincount(votes.gold[votes.gold_items], minlength=votes.n_classes)
    columns = {**estimate._asdict(), "raw_share": raw, "n_gold": n_gold}
    return pl.DataFrame(columns, nan_to_null=True).with_columns(method=pl.lit(method))
