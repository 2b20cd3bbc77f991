"""Signs of trouble that accuracy alone does not show. Each maps a worker's number to a sentence."""

from collections.abc import Mapping

import numpy as np

from crowdweave.numerics.arrays import Floats, ratio
from crowdweave.quality.raters import Leaning

Sentences = Mapping[int, str]

FEWEST_LABELS = 10
ONE_ANSWER = 0.95
# Luck gives a surprise of 7 less than once in a thousand.
SURPRISING = 7.0
_NOTABLE_BIAS = 0.5
_NOTABLE_NOISE = 1.5


def surprise(hits: Floats, trials: Floats, chance: Floats) -> Floats:
    """Chernoff's bound on so many hits, as minus its logarithm. Zero for fewer than expected."""
    from scipy.special import rel_entr

    share, chance = ratio(hits, trials, empty=0).clip(0, 1), np.clip(chance, 1e-9, 1 - 1e-9)
    return np.where(share > chance, trials * (rel_entr(share, chance) + rel_entr(1 - share, 1 - chance)), 0)


def leans(leaning: Leaning, n_compared: Floats, unit: str) -> Sentences:
    """A bias that is both sure and large beside the usual noise, and noise well above the usual."""
    who = np.flatnonzero(n_compared >= FEWEST_LABELS)
    if not len(who):
        return {}
    (bias, low, high, noise), usual = leaning, float(np.median(leaning.noise[who]))
    is_biased = np.abs(bias) > np.maximum(high - low, max(_NOTABLE_BIAS * usual, 1e-9))
    is_noisy = noise[who] > usual * np.maximum(_NOTABLE_NOISE, 1 + 4 / np.sqrt(n_compared[who])) + 1e-9
    sentences = {
        w: f"Rates {abs(bias[w]):.3g}{unit} {'lower' if bias[w] < 0 else 'higher'} than the rest "
        f"(bias {low[w]:+.3g} to {high[w]:+.3g})."
        for w in who[is_biased[who]].tolist()
    }
    for worker in who[is_noisy].tolist():
        said = f"Ratings scatter by {noise[worker]:.3g}{unit}, where the usual is {usual:.3g}."
        sentences[worker] = f"{sentences.get(worker, '')} {said}".lstrip()
    return sentences
