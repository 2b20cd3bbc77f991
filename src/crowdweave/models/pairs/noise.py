"""The sums over items that the scores' uncertainty rests on. Each pass reads whole blocks.

Labels on one item share its quirks, and items on one prompt share how well it suits each candidate. So each
item is a source of noise, and so is each cell, which is a candidate on a prompt.
"""

from functools import reduce
from operator import add
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crowdweave.engine.shards import Shards
from crowdweave.models.pairs.design import Design, Extras, gap_matrix, gram_matrices
from crowdweave.models.pairs.question import Comparisons, Gaps
from crowdweave.numerics.arrays import Bools, Floats, Ints, compact, ratio, sum_by

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Block = tuple[Comparisons, Gaps]
N_SAMPLES = 64
"""One for each bit of a lot."""
# Draws the prompts' variance toward 0 where few items share a candidate and a prompt.
_SHRINKING = 4.0


class Noise(NamedTuple):
    curvature: "csr_array"
    """Of the labels' log likelihood: unknowns by unknowns."""
    variance: Floats
    """Of its slope. It is a matrix like the curvature, or by unknown if there are `draws`."""
    draws: Floats
    """Unknowns by draws of that slope, or by none."""
    prompt_variance: float = 0.0
    freedom: float = np.inf
    """The degrees of freedom of the prompts' variance."""


class _Cells(NamedTuple):
    block: Block
    cell: Ints
    """By item, first for its left candidate and then for its right."""
    owner: Ints
    """By cell, as are the rest."""
    has_prompt: Bools
    firmness: Floats
    pull: Floats
    is_varied: Bools
    """Whether it has a prompt, and its candidate has another. Otherwise the score is for that prompt."""

    def by_cell(self, by_item: Floats) -> Floats:
        return sum_by(self.cell, np.repeat(by_item, 2), len(self.owner))


class _Owners(NamedTuple):
    """By candidate: sums over its cells."""

    firmness: Floats
    pull: Floats
    squares: Floats
    """Of the firmness on each prompt."""
    unprompted: Floats
    """The firmness on no prompt, which is one cell however many blocks it lies in."""

    @property
    def concentration(self) -> Floats:
        return ratio(self.squares + self.unprompted**2, self.firmness**2, empty=0)


def noise_in(blocks: Shards[Block], design: Design, has_prompts: bool, seed: int | None) -> Noise:
    """With a seed, draw the noise. Without one, give its whole covariance."""
    if not has_prompts or blocks.total(_n_prompts) < 2:
        return Noise(*blocks.total(_summed, design.extras, seed))
    owners = (cells := blocks.map(_cells)).total(_owners)
    excess, weight, n_varied = (cells := cells.map(_varied, owners)).total(_excess, owners)
    variance = max(float(excess / (weight + _SHRINKING)), 0.0)
    free = 1 - 1 / np.bincount(design.group)[design.group]
    freedom = ((ratio(np.ones(len(free)), owners.concentration, empty=1) - 1) * free).sum()
    sums = cells.total(_summed_with_cells, design.extras, seed, variance)
    return Noise(*sums, variance, max(float(freedom), 1.0) if n_varied else np.inf)


def _n_prompts(block: Block) -> int:
    return int(block[0].prompt.max(initial=-1)) + 1


def _cells(block: Block) -> _Cells:
    (task, gaps), width = block, _n_prompts(block) + 1
    ends = np.column_stack([task.left, task.right]).astype(np.int64)
    cells, cell = compact((ends * width + task.prompt[:, None] + 1).ravel(), task.n_candidates * width)
    owner, prompt = np.divmod(cells, width)
    firmness = sum_by(cell, np.repeat(gaps.firmness, 2), len(cells))
    pull = sum_by(cell, np.outer(gaps.pull, [1, -1]).ravel(), len(cells))
    return _Cells(block, cell, owner, prompt > 0, firmness, pull, prompt > 0)


def _owners(cells: _Cells) -> _Owners:
    figures = cells.firmness, cells.pull, cells.firmness**2 * cells.has_prompt
    unprompted, n = cells.firmness * ~cells.has_prompt, cells.block[0].n_candidates
    return _Owners(*(sum_by(cells.owner, own, n) for own in (*figures, unprompted)))


def _shares(cells: _Cells, owners: _Owners) -> tuple[Floats, Floats]:
    """The fit has taken each candidate's mean out of its cells. Also gives the variance which that leaves."""
    share = ratio(cells.firmness, owners.firmness[cells.owner], empty=0)
    return share, 1 - 2 * share + owners.concentration[cells.owner]


def _varied(cells: _Cells, owners: _Owners) -> _Cells:
    return cells._replace(is_varied=cells.has_prompt & (_shares(cells, owners)[1] > 1e-9))


def _excess(cells: _Cells, owners: _Owners) -> tuple[float, float, int]:
    """Tell how much a prompt suits a candidate, from how that candidate's items on it err together."""
    gaps, (share, kept), is_varied = cells.block[1], _shares(cells, owners), cells.is_varied
    excess = (cells.pull - share * owners.pull[cells.owner]) ** 2 - kept * cells.by_cell(gaps.squares)
    per_variance = kept * (cells.firmness**2 - cells.by_cell(gaps.firmness**2))
    return excess[is_varied].sum(), per_variance[is_varied].sum(), int(np.count_nonzero(is_varied))


def _summed_with_cells(
    cells: _Cells, extras: Extras, seed: int | None, variance: float
) -> tuple["csr_array", Floats, Floats]:
    from scipy.sparse import csr_array

    if not variance:
        return _summed(cells.block, extras, seed)
    task, gaps = cells.block
    is_shared = (cells.is_varied & (np.bincount(cells.cell) > 1))[cells.cell]
    offsets = np.concatenate([[0], np.cumsum(is_shared)[1::2]])
    values = np.outer(gaps.firmness * np.sqrt(variance), [1, -1]).ravel()[is_shared]
    suits = csr_array((values, cells.cell[is_shared], offsets), shape=(task.n_items, len(cells.owner)))
    alone = np.maximum(gaps.noise - variance * gaps.firmness**2 * np.diff(offsets), 0)
    lot = cells.owner.astype(np.uint64) + 1
    np.add.at(lot, cells.cell, np.repeat(task.lot, 2))
    return _summed((task, gaps._replace(noise=alone)), extras, seed, (suits, lot))


def _summed(
    block: Block, extras: Extras, seed: int | None, *shared: tuple["csr_array", Ints]
) -> tuple["csr_array", Floats, Floats]:
    """Give the first fields of `Noise`. `shared` is items by further sources, and each source's lot."""
    (task, gaps), by_extra = block, extras.of(block[0])
    curvature, covariance = gram_matrices(task, by_extra, gaps.firmness, gaps.noise)
    if seed is None and not shared:
        return curvature, covariance.toarray(), np.zeros(0)
    matrix = gap_matrix(task.left, task.right, task.n_candidates, by_extra)
    sources = [(own.T @ matrix, lot) for own, lot in shared]
    if seed is None:
        return curvature, sum((own.T @ own for own, _ in sources), covariance).toarray(), np.zeros(0)
    variance = sum((own.power(2).sum(axis=0) for own, _ in sources), covariance.diagonal())
    matrix.data *= np.repeat(np.sqrt(gaps.noise), np.diff(matrix.indptr))
    draws = (_drawn(own, _mixed(lot, seed)) for own, lot in ((matrix, task.lot), *sources))
    return curvature, variance, reduce(add, draws)


def _drawn(sources: "csr_array", lot: Ints) -> Floats:
    """Let each bit of a source's lot give its sign in one draw. `sources` is sources by unknowns."""
    signs = 2.0 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) - 1
    octets = lot.astype("<u8").view(np.uint8).reshape(-1, 8)
    return np.hstack([sources.T @ signs.take(octet, axis=0) for octet in octets.T])


def _mixed(lot: Ints, seed: int) -> Ints:
    """Hash lots with a seed, by the last steps of SplitMix64."""
    bits = lot + np.random.default_rng(seed).integers(2**64, dtype=np.uint64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(bits ^ (bits >> np.uint64(31)))
