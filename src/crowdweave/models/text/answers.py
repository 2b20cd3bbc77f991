"""From a fit to each item's text and confidence, and each label's expected mistakes."""

from typing import NamedTuple

import numpy as np

from crowdweave.core.fit import Tally
from crowdweave.engine.shards import Shards
from crowdweave.models.text.ballots import first_best
from crowdweave.models.text.comparisons import Peers
from crowdweave.models.text.fit import Fitted
from crowdweave.models.text.question import Strings, Wording
from crowdweave.models.text.spread import wide_items
from crowdweave.models.text.wording import written
from crowdweave.numerics.arrays import Bools, Floats, sum_by
from crowdweave.numerics.logspace import safe_log

_POWERS = np.exp(np.linspace(-3, 3, 121))
_POWER_SPREAD = 0.5
"""Of the prior on the log of the power to which gold raises the confidences."""


def answered(shards: Shards[Fitted], is_wide: bool) -> Wording:
    """Gather the answers, with their confidences raised to the power that best fits the gold items."""
    drafts = shards.map(_drafted, is_wide)
    best = np.argmax(drafts.total(_evidence) - (np.log(_POWERS) / _POWER_SPREAD) ** 2 / 2)
    return drafts.gather(_finished, _POWERS[best])


class _Draft(NamedTuple):
    """A shard's answers, by labelled item, as they were given without gold."""

    fitted: Fitted
    text: Strings
    log_confidence: Floats
    is_right: Bools
    """Where there is gold."""


def _drafted(fitted: Fitted, is_wide: bool) -> _Draft:
    """Merge each item word by word, or else take one whole label as it was typed."""
    (_, texts, peers, _), ballots, skill, _, chances = fitted
    is_whole, logs = is_wide | wide_items(texts, peers, skill.weight), safe_log(chances)
    has_votes = np.bincount(ballots.votes.indices, minlength=len(logs)) > 0
    winners = ballots.winners(np.where(has_votes, fitted.log_odds, -np.inf))
    merged = ballots.spelled(winners, texts.n_items)
    is_whole = is_whole | (merged.lengths == 0) | (texts.per_item == 1)
    # Of equal votes on case and punctuation, the better worker's wins.
    composed = written(texts, ballots, winners, skill.weight * (1 + np.tanh(skill.tilt) / 10))
    # The best whole text has the fewest expected mistakes.
    label = first_best(texts.item, ballots.votes @ (chances - 1), texts.n_items)
    text = np.where(is_whole, texts.typed[label], composed)

    # Other wordings of a whole text are not slips, so it is at least as sure as it is commonly given.
    of_whole = np.maximum(ballots.votes @ logs, safe_log(_commonness(peers, skill.weight)))[label]
    sure = np.where(is_whole, of_whole, sum_by(ballots.item, logs[winners], len(label)))
    # Where nobody gave a word there is no slot to doubt, so the rule of succession stands in.
    is_silent = np.bincount(ballots.item, minlength=len(label)) == 0
    sure[is_silent] = np.log1p(-1 / (texts.by_item(skill.weight)[is_silent] + 2))
    is_right = merged.replaced(is_whole, texts.said.take(label)).strings == texts.gold.strings
    return _Draft(fitted, text, sure, is_right)


def _evidence(draft: _Draft) -> Floats:
    """Give the log chance of the gold items' outcomes under each power."""
    known = draft.fitted.said.texts.has_gold
    logs = np.outer(_POWERS, draft.log_confidence[known])
    return np.asarray(np.where(draft.is_right[known], logs, safe_log(-np.expm1(logs))).sum(axis=1))


def _finished(draft: _Draft, power: float) -> Wording:
    """Items with no label have no answer."""
    whole, skill = draft.fitted.said.whole, draft.fitted.skill
    (text, confidence, _, _), items = whole.blank(), whole.per_item > 0
    text[items], confidence[items] = draft.text, np.exp(draft.log_confidence * power)
    return Wording(text, confidence, _tally(draft.fitted), skill.weight * np.exp(skill.tilt))


def _commonness(peers: Peers, weight: Floats) -> Floats:
    """Give the share of each label's peers that have the same words, with one more peer that has not."""
    theirs = weight[peers.other]
    same, every = (sum_by(peers.one, own, len(weight)) for own in (theirs * (peers.overlap == 1), theirs))
    return same / (every + 1)


def _tally(fitted: Fitted) -> Tally:
    ballots, chances, is_word = fitted.ballots, fitted.chances, fitted.ballots.is_word
    empty = ballots.by_slot(chances * ~is_word)[ballots.slot]
    parts = (
        chances * is_word,
        (1 - chances - empty).clip(0) * is_word,
        empty * is_word,
        (1 - empty) * ~is_word,
    )
    return Tally(*(ballots.votes @ own for own in parts))
