"""Fit one task: align its labels, and learn the true words and the workers' skill in turn."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import Ending
from crowdweave.core.questions import Reputation
from crowdweave.engine.shards import Shards
from crowdweave.models.text.ballots import Ballots, ballots_of
from crowdweave.models.text.comparisons import central, first_slips, peers_of
from crowdweave.models.text.habits import USUAL_HABITS, Counts, Habits
from crowdweave.models.text.lessons import learned
from crowdweave.models.text.pasting import Weighed
from crowdweave.models.text.question import Runs
from crowdweave.models.text.reading import Reading, Said, Vote
from crowdweave.models.text.skill import Crowd, Skill, Slips, checked
from crowdweave.models.text.slots import chances_from, log_odds_of
from crowdweave.numerics.arrays import Floats, Ints
from crowdweave.numerics.keyed import SumsByKey

_NAME = "The model of text"
_FIRST_ROUNDS, _PLAIN_ROUNDS, _MOST_ROUNDS = 2, 20, 200
_SETTLED = 1e-3
"""The rounds end when the options' chances move by less than this, on average."""


class Fitted(NamedTuple):
    """A shard."""

    said: Said
    ballots: Ballots
    skill: Skill
    log_odds: Floats
    """By option, from the votes alone, even where there is gold."""
    chances: Floats
    """The same as chances, tempered because workers share mistakes."""


class _Aligned(NamedTuple):
    said: Said
    ballots: Ballots
    skill: Skill

    @classmethod
    def to(cls, centres: Runs, said: Said, skill: Skill) -> "_Aligned":
        texts = said.texts
        return cls(said, ballots_of(texts, centres.replaced(texts.has_gold, texts.gold)), skill)

    def words(self) -> SumsByKey:
        return SumsByKey.of(keys := self._keys(), np.zeros(len(keys)))

    def reading(self, keys: Ints, error: float) -> Reading:
        words = np.searchsorted(keys, self._keys())
        return Reading(*self, Habits(error), np.zeros(len(self.ballots.word)), words)

    def _keys(self) -> Ints:
        """An empty slot has the key 0."""
        words, keys = self.ballots.words[0], np.zeros(len(self.ballots.words[0]), int)
        keys[words >= 0] = self.said.texts.word_key[words[words >= 0]]
        return keys


def fit_slots(shards: Shards[Weighed], reputation: Reputation | None) -> tuple[Shards[Fitted], Crowd, Ending]:
    """Align to each item's most central label, merge, and align again to what came of that."""
    guessed = shards.map(_guessed)
    crowd = Crowd.of(guessed.total(_guessed_sums), reputation)
    draft, crowd, _ = _rounds(guessed.map(_to_central, crowd), crowd, reputation, _FIRST_ROUNDS)
    return _rounds(draft.map(_to_draft), crowd, reputation, _MOST_ROUNDS)


def _guessed(shard: Weighed) -> tuple[Said, Slips]:
    texts, sincere = shard.texts.labelled(), shard.sincere
    said = Said(shard.texts, texts, peers_of(texts), sincere)
    return said, Slips.of(texts, *first_slips(texts, said.peers, sincere), checked(texts, sincere))


def _guessed_sums(shard: tuple[Said, Slips]) -> Floats:
    said, slips = shard
    return slips.by_worker(said.texts, said.sincere)


def _to_central(shard: tuple[Said, Slips], crowd: Crowd) -> _Aligned:
    said, slips = shard
    skill = crowd.skill(said.texts, slips, said.sincere)
    labels = central(said.texts, said.peers, skill.weight * np.exp(skill.tilt / 2))
    return _Aligned.to(said.texts.said.take(labels), said, skill)


def _to_draft(draft: Fitted) -> _Aligned:
    centres = draft.ballots.spelled(draft.ballots.winners(draft.log_odds), draft.said.texts.n_items)
    return _Aligned.to(centres, draft.said, draft.skill)


def _rounds(
    aligned: Shards[_Aligned], crowd: Crowd, reputation: Reputation | None, most: int
) -> tuple[Shards[Fitted], Crowd, Ending]:
    keys = aligned.total(_Aligned.words).merged()[0]
    readings, shared = aligned.map(_Aligned.reading, keys, crowd.error), USUAL_HABITS
    ending = Ending("out of iterations", most, warning=f"{_NAME} had not converged after {most} iterations.")
    for done in range(1, most + 1):
        votes = readings.map(_vote, shared, done)
        sums, change, n_options = votes.total(_vote_sums)
        crowd = Crowd.of(sums, reputation)
        aligned.run.progress(_NAME, done, most)
        if change <= _SETTLED * n_options:
            ending = Ending("converged", done)
            break
        if done < most:
            readings, shared = learned(votes, crowd, len(keys))
    return votes.map(_fitted, crowd, shared[0]), crowd, ending


def _vote(reading: Reading, shared: tuple[float, ...], done: int) -> Vote:
    said, ballots, skill, habits, before, _ = reading
    texts, counts = said.texts, Counts.of(ballots, skill, said.texts.repeats)
    log_odds = log_odds_of(ballots, counts, Habits(habits.error, habits.odds, *shared))
    chances = np.where(
        texts.has_gold[ballots.option_item], ballots.is_centre, chances_from(ballots, log_odds)
    )
    # Late rounds are averaged, since in a tiny task two readings can take turns for ever.
    chances = before + (chances - before) / max(done - _PLAIN_ROUNDS, 1)
    slips, words = (ballots.shares @ (1 - own) for own in (chances, chances * ~ballots.is_word))
    return Vote(
        reading, counts, log_odds, chances, Slips.of(texts, slips, words, checked(texts, skill.weight))
    )


def _vote_sums(vote: Vote) -> tuple[Floats, float, int]:
    said, change = vote.reading.said, np.abs(vote.chances - vote.reading.before)
    return vote.slips.by_worker(said.texts, said.sincere), change.sum(), len(change)


def _fitted(vote: Vote, crowd: Crowd, sharing: float) -> Fitted:
    said, ballots = vote.reading.said, vote.reading.ballots
    # Correlated votes say less than their number suggests, by the design effect.
    temperature = 1 + (vote.counts.own + vote.counts.others - 1).clip(0) * sharing
    skill = crowd.skill(said.texts, vote.slips, said.sincere)
    return Fitted(said, ballots, skill, vote.log_odds, chances_from(ballots, vote.log_odds / temperature))
