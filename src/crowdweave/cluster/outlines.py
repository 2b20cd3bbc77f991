"""What a model is handed in place of a task whose labels lie on the cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from typing import Any, NamedTuple, cast

import numpy as np

from crowdweave.cluster.remote import Cluster, Future
from crowdweave.cluster.remote_shards import Held, RemoteShards
from crowdweave.cluster.skeleton import Block
from crowdweave.core.labels import Labels
from crowdweave.core.questions import Question, Structure
from crowdweave.core.votes import Pairs, Votes
from crowdweave.engine.shards import Outline, cut
from crowdweave.numerics.arrays import Floats, Ints
from crowdweave.pipeline.questions import ask

Questions = Mapping[int, Question]
_BY_LABEL_OR_ITEM = {"offsets", "worker", "label", "value", "gold"}
_OF_ANY_STRUCTURE = "task", "members", "name", "tag", "reputation", "past"


class _Census(NamedTuple):
    n_items: int
    per_worker: Ints
    pairs: Ints
    """Each as worker * classes + label, in order."""
    blocks: tuple[int, ...]


class _Remote(Outline):
    """It lacks the arrays by label and by item, so that code which reads them fails aloud."""

    empty: Any
    census: _Census
    remote: RemoteShards[Any]

    def __init__(self, empty: Question, census: _Census, remote: RemoteShards[Any]) -> None:
        if isinstance(empty, Structure):
            names = {*_OF_ANY_STRUCTURE, *empty.whole}
        else:
            names = {own.name for own in fields(empty)} - _BY_LABEL_OR_ITEM
        own = {name: getattr(empty, name) for name in names}
        vars(self).update(own, empty=empty, census=census, remote=remote, per_worker=census.per_worker)

    @property
    def n_items(self) -> int:
        return self.census.n_items

    @property
    def n_labels(self) -> int:
        return int(self.census.per_worker.sum())

    def between(self, first: int, last: int) -> Any:
        assert first == last, "The items lie on the cluster."
        return self.empty

    def with_past(self, past: Floats) -> Any:
        return type(self)(self.empty.with_past(past), self.census, self.remote)

    def shards(self) -> RemoteShards[Any]:
        return self.remote

    def beside(self, rows: RemoteShards[Any]) -> RemoteShards[Any]:
        return self.remote.beside(rows)

    def __reduce__(self) -> tuple[Any, ...]:
        """A model's steps may hold their task, and they travel to the nodes."""
        return _bare, (type(self.empty),), {name: own for name, own in vars(self).items() if name != "remote"}

    def __repr__(self) -> str:
        return f"<outline of {self.empty.name!r}>"


@cache
def _outline_of(asks: type) -> Any:
    """Make the class that is both an outline and this type of question."""
    return type(f"{asks.__name__}Outline", (_Remote, asks), {})


def _bare(asks: type) -> Any:
    return object.__new__(_outline_of(asks))


def outlines(cluster: Cluster, blocks: Sequence[Future], skeleton: Labels) -> dict[int, Any]:
    """Each of the skeleton's questions, by its number. Each of `blocks` holds a `Block`."""
    asked = cluster.each(blocks, _questions)
    totals = cluster.combined(cluster.over([*enumerate(asked)], _census), _merged)
    found = {}
    for number, question in _questions(Block(skeleton, ())).items():
        census, pairs = totals[number], None
        n_labels = int(census.per_worker.sum())
        if isinstance(question, Votes):
            worker, label = np.divmod(census.pairs, max(question.n_classes, 1))
            pairs = Pairs(worker, label, code=question.label)
            question = replace(question, shared_pairs=pairs, n_task_labels=n_labels)
        futures = cluster.each([asked[block] for block in census.blocks], _shards, number, pairs, n_labels)
        shards = RemoteShards[Any](list(map(Held, census.blocks, futures)), cluster.run, cluster)
        census = census._replace(pairs=census.pairs[:0])
        found[number] = _outline_of(cast(type, type(question)))(question.between(0, 0), census, shards)
    return found


def _questions(block: Block) -> Questions:
    return {own.task: own for each in ask(block.labels) for own in each}


def _census(inputs: tuple[int, Questions]) -> dict[int, _Census]:
    block, questions = inputs

    def count(own: Question) -> _Census:
        pairs = _keys(replace(own).pairs, own.n_classes) if isinstance(own, Votes) else np.zeros(0, int)
        per_worker = np.bincount(own.worker, minlength=own.n_workers)
        return _Census(own.n_items, per_worker, pairs, (block,) if own.n_items else ())

    return {number: count(own) for number, own in questions.items()}


def _merged(one: dict[int, _Census], other: dict[int, _Census]) -> dict[int, _Census]:
    def both(a: _Census, b: _Census) -> _Census:
        pairs = np.union1d(a.pairs, b.pairs)
        return _Census(a.n_items + b.n_items, a.per_worker + b.per_worker, pairs, a.blocks + b.blocks)

    return {number: both(own, other[number]) for number, own in one.items()}


def _keys(pairs: Pairs, n_classes: int) -> Ints:
    return pairs.worker * n_classes + pairs.label


def _shards(questions: Questions, number: int, pairs: Pairs | None, n_labels: int) -> Sequence[Question]:
    question = questions[number]
    if not isinstance(question, Votes):
        return cut(replace(question))
    assert pairs is not None
    own, n_classes = replace(question).pairs, question.n_classes
    code = np.searchsorted(_keys(pairs, n_classes), _keys(own, n_classes)).take(own.code)
    return cut(replace(question, shared_pairs=replace(pairs, code=code), n_task_labels=n_labels))
