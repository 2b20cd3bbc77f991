"""Write merged words out with the case, punctuation and spaces that most workers gave them."""

from itertools import pairwise

import numpy as np

from crowdweave.models.text.ballots import Ballots, first_best
from crowdweave.models.text.question import Runs, Strings, Texts
from crowdweave.numerics.arrays import Floats, Ints, sum_by

_EDGE, _UNCHOSEN = -1, -2
_OUT_OF_PLACE = 1e-3
"""The factor on a word's say for each neighbour that differs from the answer's: `end.` suits only an end."""


def written(texts: Texts, ballots: Ballots, winners: Ints, weight: Floats) -> Strings:
    """Write each item's winning words. Each must have a vote. `weight` is by label."""
    answers, options = ballots.spelled(winners, texts.n_items), winners[ballots.is_word[winners]]
    places = np.full(len(ballots.word), _UNCHOSEN)
    places[options] = np.arange(len(options))
    said = Runs(places[ballots.option_of_word], texts.said.starts)
    voters = np.flatnonzero(said.word != _UNCHOSEN)
    place, say = said.word[voters], weight[said.text[voters]]
    sides = zip(_neighbours(said), _neighbours(Runs(np.arange(len(options)), answers.starts)), strict=True)
    fits_before, fits_after = (own[voters] == wanted[place] for own, wanted in sides)
    say = say * np.where(fits_before, 1, _OUT_OF_PLACE) * np.where(fits_after, 1, _OUT_OF_PLACE)
    keys, choice = np.unique(place * len(texts.forms) + texts.form[voters], return_inverse=True)
    owner, form = np.divmod(keys, len(texts.forms))
    best = first_best(owner, np.log(sum_by(choice, say, len(keys))), len(options))
    words = texts.forms[form[best]].tolist()

    # A form that nobody typed before the answer's next word may lack the space between them.
    is_spaced, is_joined = ~texts.stands_alone[answers.word], sum_by(choice, fits_after, len(keys))[best] > 0
    for at in np.flatnonzero(is_spaced & np.roll(is_spaced, -1) & ~is_joined).tolist():
        words[at] = words[at].rstrip() + " "
    return np.array(["".join(words[a:b]).strip() for a, b in pairwise(answers.starts.tolist())], object)


def _neighbours(runs: Runs) -> tuple[Ints, Ints]:
    """Give the word before each word, and the word after."""
    before, after, is_filled = np.roll(runs.word, 1), np.roll(runs.word, -1), runs.lengths > 0
    before[runs.starts[:-1][is_filled]] = after[runs.starts[1:][is_filled] - 1] = _EDGE
    return before, after
