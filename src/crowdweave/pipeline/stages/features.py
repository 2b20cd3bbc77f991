"""`aggregate(features=)`: the items' features as further evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.excerpts import taken
from crowdweave.core.fit import FromFeatures, HeldOut, TaskFit
from crowdweave.core.kind import needs
from crowdweave.core.labels import Labels, Task, with_tasks
from crowdweave.core.questions import Plain
from crowdweave.core.values import MISSING, as_text, places, text_of
from crowdweave.core.votes import Votes
from crowdweave.learn.digest import Digest, digest_of
from crowdweave.learn.encoder import fit_encoder
from crowdweave.learn.evidence import FeatureRows
from crowdweave.learn.inputs import TEXT_COLUMN
from crowdweave.learn.learnable import Learnable
from crowdweave.learn.tuning import FEWEST_ITEMS
from crowdweave.numerics.arrays import Bools
from crowdweave.pipeline.held_out import blind_answers
from crowdweave.pipeline.job import Stage
from crowdweave.pipeline.outcome import Outcome
from crowdweave.quality.answers import answered
from crowdweave.quality.items import column
from crowdweave.readers.features import ItemFeatures, features_for, load_features, no_match

OWN_TEXT = "{text}"


@dataclass
class UseFeatures(Stage):
    source: object

    def after(self, outcome: Outcome) -> Outcome:
        """Weigh the features. Items that have them and no labels join their task, after the others."""
        labels, is_own = outcome.with_every_item(), isinstance(self.source, str) and self.source == OWN_TEXT
        features = _own_texts(labels) if is_own else load_features(self.source)
        by_task = isinstance(features, pl.DataFrame) and "task" in features
        every_item = pl.concat([as_text(task.items) for task in labels.tasks]).unique()
        found = [features_for(task, features) for task in labels.tasks]
        if all((own.row_of(task) == MISSING).all() for task, own in zip(labels.tasks, found, strict=True)):
            raise no_match(labels.tasks[0], found[0])
        scored = [place for place, fit in enumerate(outcome.fits) if "gold_rmse" in fit.facts]
        blind = blind_answers(outcome, scored) if scored else {}
        tasks, fits, notes = [*outcome.labels.tasks], [*outcome.fits], []
        news: dict[int, _News] = {}
        for place, (task, total, own) in enumerate(zip(labels.tasks, outcome.totals, found, strict=True)):
            is_open = any(not isinstance(asked, Votes) or asked.n_classes > 1 for asked in task.questions)
            if (column(total, _answered) & (own.row_of(task) != MISSING)).sum() < FEWEST_ITEMS or not is_open:
                notes.append(
                    f"features not used in task {task.name!r}: they need {FEWEST_ITEMS} labelled items with "
                    "features, and two classes"
                )
                continue
            new = _typed(
                own.ids.filter(places(own.ids, as_text(task.items) if by_task else every_item) == MISSING),
                task,
            )
            tasks[place], fits[place], said = _weighed(_with_items(task, new), own, outcome, blind.get(place))
            news[place] = _News(tasks[place].items, len(new), fits[place].answers, tasks[place].from_features)
            notes += [*own.notes, *said]
        labels = with_tasks(labels, tasks, *dict.fromkeys(notes))
        return replace(outcome, labels=labels, fits=tuple(fits), blocks=outcome.blocks.map(_told, news))


class _News(NamedTuple):
    """What the blocks are told of a task, by item. The new items come last."""

    ids: pl.Series
    n_new: int
    answers: Any
    heard: FromFeatures | None


def _told(task: Task, answers: Any, news: Mapping[int, _News]) -> tuple[Task, Any]:
    if (own := news.get(task.layout.task)) is None:
        return task, answers
    if own.ids[0] in task.items:  # One block takes all the new items.
        task = _with_items(task, own.ids.tail(own.n_new))
    rows = places(task.items, own.ids)
    return replace(task, from_features=taken(own.heard, rows)), taken(own.answers, rows)


def _answered(task: Task, _: Any) -> Bools:
    return answered(task)


def _own_texts(labels: Labels) -> pl.DataFrame:
    parts = [
        pl.DataFrame({"task": text_of(task.name), "item": task.items, TEXT_COLUMN: task.texts}).drop_nulls()
        for task in labels.tasks
        if task.texts is not None
    ]
    if not parts:
        raise CrowdweaveError(
            f"The labels hold no text for {OWN_TEXT!r} to stand for. Name its column with text= (--text), "
            "or give a table of features."
        )
    return pl.concat(parts)


def _typed(ids: pl.Series, task: Task) -> pl.Series:
    new = ids.cast(task.items.dtype, strict=False)
    if len(misfits := ids.filter(as_text(new).ne_missing(ids))):
        raise CrowdweaveError(
            f"The labels' items are of type {task.items.dtype}, but the features' include {listed(misfits)}. "
            "Give both the same type."
        )
    return new.sort()


def _with_items(task: Task, new: pl.Series) -> Task:
    """The earlier items keep their numbers, by which the model's own tables know them."""
    known = {name: getattr(task, name) for name in ("gold", "settled", "disputed_gold", "originals", "texts")}
    return replace(
        task,
        items=pl.concat([task.items, new]),
        layout=replace(task.layout, offsets=np.pad(task.layout.offsets, (0, len(new)), mode="edge")),
        inputs=pl.concat([task.inputs, task.inputs.clear(len(new))]) if task.inputs.width else task.inputs,
        **{name: own.extend_constant(None, len(new)) for name, own in known.items() if own is not None},
    )


def _weighed(
    task: Task, found: ItemFeatures, outcome: Outcome, blind: HeldOut | None
) -> tuple[Task, TaskFit[Any], list[str]]:
    """`task` has every item, where the outcome's own may be a skeleton."""
    kind = needs(task, Learnable, "features= (--features)")
    before, fit = outcome.fitted[task.layout.task]
    answers, digests = column(outcome.blocks.total(before, fit.answers), _digested)
    held, blind = (
        own and own._replace(items=places(before.items[own.items], task.items))
        for own in (fit.held_out, blind)
    )
    digests = [_padded(own, len(task.items)) for own in digests]
    row, is_known = found.row_of(task), (digests[0].per_item > 0) | task.is_fixed
    items = np.flatnonzero(row != MISSING)
    encoder, notes = fit_encoder(found.rows[row[items]], standardize=True)
    encoded = encoder.encode(found.rows[row[items]])
    rows = FeatureRows(
        encoded, row != MISSING, is_known[items], outcome.run, outcome.model.shrinks, blind, digests
    )
    fit, heard = kind.with_features(task, replace(fit, answers=answers, held_out=held), rows)
    if n_new := np.count_nonzero(~rows.is_known):
        notes.append(f"{counted(int(n_new), 'item')} of task {task.name!r} answered from features alone")
    if len(bare := task.items.filter(is_known & (row == MISSING))):
        notes.append(
            f"{counted(len(bare), 'item')} of task {task.name!r} answered without features: {listed(bare)}"
        )
    return replace(task, from_features=heard), fit, notes


def _digested(task: Task, answers: Any) -> tuple[Any, tuple[Digest, ...]]:
    return answers, tuple(digest_of(cast(Plain, own)) for own in task.questions)


def _padded(digest: Digest, n_items: int) -> Digest:
    n_new = n_items - len(digest.per_item)
    return Digest(np.pad(digest.per_item, (0, n_new)), np.pad(digest.table, ((0, n_new), (0, 0))))
