"""How far the scores may be off: Laplace's approximation, widened for labels that err together.

With H the curvature and N the covariance of its slope, which `noise` sums, the covariance is H^-1 N H^-1.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crowdweave.engine.run import Run
from crowdweave.engine.shards import Shards
from crowdweave.models.pairs.bottlenecks import offset_errors
from crowdweave.models.pairs.design import Design, solve
from crowdweave.models.pairs.noise import N_SAMPLES, Block, Noise, noise_in
from crowdweave.numerics.arrays import Floats, Ints, blocks_of, compact
from crowdweave.numerics.blas import one_thread
from crowdweave.numerics.intervals import Z95

COVERAGE, Z = 0.95, Z95
MOST_EXACT = 600
"""With more candidates the covariance is sampled, so that memory follows the comparisons."""
PSEUDO_CANDIDATES = 2.0
"""How many well-known candidates the first guess at the scores' spread counts for."""
# Pooled over prompts, a score is nearer 0 than on a typical prompt. The intervals allow for that up to this
# share. Past it the two are plainly different figures, and the board gives the pooled one.
_MOST_POOLING = 0.05
_AT_ONCE, _SLACK = 8, 0.01


class Uncertainty(NamedTuple):
    """The scores' covariance is `root @ root.T`. With many candidates `root` is narrow.

    Its last column is the error of the unit, which stretches all the scores alike.
    """

    root: Floats
    error: Floats
    """Each score's standard error."""
    effect_error: Floats
    prompt_spread: float
    """The standard deviation of a candidate's score from prompt to prompt."""
    is_barely_joined: bool = False
    """Whether most of the error is in the offsets between sets of candidates that seldom met."""

    def variance_between(self, first: Ints, second: Ints) -> Floats:
        """Give the variance of each difference of two scores."""
        pairs, pair = compact(first.astype(np.int64) * len(self.root) + second, len(self.root) ** 2)
        first, second = np.divmod(pairs, max(len(self.root), 1))
        blocks = blocks_of(np.broadcast_to(0.0, (len(pairs), self.root.shape[1])))
        parts = [_squares(self.root[first[own]] - self.root[second[own]]) for own in blocks]
        return np.concatenate([np.zeros(0), *parts])[pair]

    @property
    def of_order(self) -> "Uncertainty":
        """The same without the error of the unit, which changes no order."""
        return self._replace(root=self.root[:, :-1])


class Information(NamedTuple):
    """What the labels told."""

    design: Design
    noise: Callable[[], Noise]
    """On one machine it is summed when asked for, and on a cluster while the blocks are at hand."""
    prior: Floats
    """By unknown: the precision that comes from no item."""
    unit_variance: float
    """The relative variance of a factor on all the scores."""
    run: Run

    def uncertainty(self, score: Floats) -> Uncertainty:
        from scipy.special import stdtrit

        design, noise, n = self.design, self.noise(), len(score)
        alone, by_spread = _from_prior(self, noise.curvature.diagonal() + self.prior, score)
        offsets: Floats = np.zeros((n, 0))
        if noise.draws.size:
            root = _sampled(self, noise, alone, by_spread)
        else:
            told, covariance = noise.curvature.toarray(), np.outer(by_spread, by_spread)
            offsets = offset_errors(design, told[:n, :n], self.prior[0], score) if n else offsets
            covariance += noise.variance
            covariance[np.diag_indices_from(told)] += alone**2
            told[np.diag_indices_from(told)] += self.prior
            root = _exact(told, covariance)
        root *= stdtrit(noise.freedom, (1 + COVERAGE) / 2) / Z
        effect_error = np.sqrt(_squares(root[n:-1])) / design.extras.units
        pooling = min(np.sqrt(1 + np.pi / 4 * noise.prompt_variance) - 1, _MOST_POOLING)
        root = design.centred(root[:n])
        is_barely_joined = bool(offsets.size and (offsets**2).sum() > _squares(root).sum())
        root = np.column_stack([root, offsets, score * np.sqrt(self.unit_variance + pooling**2)])
        error = np.sqrt(_squares(root))
        return Uncertainty(root, error, effect_error, float(np.sqrt(noise.prompt_variance)), is_barely_joined)


def _squares(rows: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def noise_of(blocks: Shards[Block], design: Design, has_prompts: bool, seed: int) -> Noise:
    return noise_in(blocks, design, has_prompts, None if design.n_candidates <= MOST_EXACT else seed)


def _from_prior(told: Information, precision: Floats, score: Floats) -> tuple[Floats, Floats]:
    """Give the noise that the prior adds to each unknown, and to all by having learned its spread from them.

    Too narrow a prior loses more coverage than too wide a one gains, so it is taken at its upper limit.
    """
    prior, n = told.prior, len(score)
    variance = 1 / (2 * (((1 - prior[:n] / precision[:n]) ** 2).sum() + PSEUDO_CANDIDATES))
    wider = np.pad(np.full(n, Z * np.sqrt(variance + told.unit_variance)), (0, len(prior) - n))
    return np.sqrt(prior) * (1 + wider), np.pad(score, (0, len(prior) - n)) * prior * 2 * np.sqrt(variance)


def _exact(curvature: Floats, covariance: Floats) -> Floats:
    from scipy.linalg import cho_factor, cho_solve, cholesky

    # Both are symmetric and may be overwritten, and their transposes lie as LAPACK wants them.
    with one_thread():
        root = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
        factor = cho_factor(curvature.T, lower=True, overwrite_a=True, check_finite=False)
        return np.asarray(cho_solve(factor, root, overwrite_b=True, check_finite=False))


def _sampled(told: Information, noise: Noise, alone: Floats, by_spread: Floats) -> Floats:
    """Give each unknown's draws of the noise their exact variance, and solve for what they do."""
    from scipy.sparse import diags_array

    rng, curvature = np.random.default_rng(told.run.seed), noise.curvature + diags_array(told.prior)
    # Signs alone could cancel in every draw, so these are normal.
    draws = noise.draws + alone[:, None] * rng.standard_normal(noise.draws.shape)
    draws += np.outer(by_spread, rng.choice([-1.0, 1.0], N_SAMPLES))
    draws *= np.sqrt((noise.variance + alone**2 + by_spread**2) / _squares(draws))[:, None]
    diagonal = curvature.diagonal()

    def improve(some: Floats) -> None:
        some[:] = solve(curvature.__matmul__, diagonal, some.copy(), _SLACK)

    told.run.map(improve, np.hsplit(draws, N_SAMPLES // _AT_ONCE))
    return np.asarray(draws)
