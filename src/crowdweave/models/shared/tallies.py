"""The end of a fit whose answers say how many of each label's parts are right."""

from typing import Any, Generic, NamedTuple

from crowdweave.core.fit import Answers, Ending, Tally, TaskFit
from crowdweave.core.votes import Layout
from crowdweave.engine.shards import Shards


class Answered(NamedTuple, Generic[Answers]):
    """A shard, and its answers, which have a `tally` by label."""

    layout: Layout
    answers: Answers


def tallied_fit(shards: Shards[Answered[Answers]], ending: Ending) -> TaskFit[Answers]:
    """Gather the answers. A worker's ability is the log odds of their expected F1."""
    return TaskFit(shards.gather(_answers), shards.total(_by_worker).log_odds, ending)


def _answers(shard: Answered[Answers]) -> Answers:
    return shard.answers


def _by_worker(shard: Answered[Any]) -> Tally:
    return Tally(*map(shard.layout.by_worker, shard.answers.tally))
