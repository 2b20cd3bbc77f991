"""Find workers who are not independent: copies, reruns and siblings who share their errors.

If two workers err independently, their kappa is the product of their skills. A pair is linked when its
kappa is clearly above the product that their agreement with everyone else implies. With too few others to
imply anything, only near-exact copies are linked.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crowdweave.core.votes import Votes
from crowdweave.engine.batches import Batch
from crowdweave.numerics.arrays import Floats, Ints, compact, offsets_of, ratio, shares, sum_by
from crowdweave.numerics.intervals import CLEARLY

_MOST_WORKERS = 300
_FEWEST_SHARED_ITEMS = 20
_SKILL_SPREAD = 0.4
# Items differ in ways that the model leaves out, so no amount of overlap pins a kappa closer than this.
_MISFIT = 0.03
_CLEARLY = 4.5
_LEAST_SHARE = 0.5
_COPY_SLIPS, _COPY_MISSING_SLIPS, _COPY_EXCESS = 0.01, 8, 0.25
# Copies keep a little weight of their own, so that they decide an otherwise even item.
_MOST_SHARE = 0.98
_ROUNDS = 12


class Links(NamedTuple):
    """Each linked pair once."""

    worker: Ints
    other_worker: Ints
    n_items: Ints
    agreement: Floats
    shared: Floats
    """The share of their expected disagreement that is missing. An exact copy has about 1."""


_NO_LINKS = Links(*np.zeros((3, 0), int), *np.zeros((2, 0)))


def find_links(batch: Batch) -> list[Links]:
    """Find the copies among the busiest workers of each task."""
    busy, links = list(map(_busiest, batch.tasks)), [_NO_LINKS] * len(batch.tasks)
    sizes = np.array([len(own) for own in busy])
    if not sizes.any():
        return links
    seats = np.concatenate([own + crowd.start for own, crowd in zip(busy, batch.crowds, strict=True)])
    every_met, every_agreed, said = batch.shards.total(_count_meetings, seats, sizes)
    # Tasks with as many busy workers are worked out together, as a stack of tables.
    for size in np.unique(sizes[sizes > 0]):
        tasks, diagonal = np.flatnonzero(sizes == size), np.eye(size, dtype=bool)
        cells = offsets_of(sizes**2)[tasks, None, None] + np.arange(size**2).reshape(size, size)
        met = every_met[cells] * ~diagonal
        if not (have_met := met.max(axis=(1, 2)) >= _FEWEST_SHARED_ITEMS).any():
            continue
        tasks, met, agreed = tasks[have_met], met[have_met], every_agreed[cells[have_met]]
        agreement, habits = (
            ratio(agreed, met, empty=0),
            shares(said)[offsets_of(sizes)[tasks, None] + np.arange(size)],
        )
        room = (1 - np.einsum("tak,tbk->tab", habits, habits)).clip(1e-9)
        kappa, smoothed = 1 - (1 - agreement) / room, (agreed + 2 * (1 - room) + 1) / (met + 4)
        variance = ratio(smoothed * (1 - smoothed), met * room**2, empty=np.inf) + _MISFIT**2
        share = _shared_errors(kappa, variance, met, room, is_copy=agreement >= 1 - _COPY_SLIPS)
        for place in np.flatnonzero(share.any(axis=(1, 2))):
            own, (one, other) = busy[tasks[place]], np.nonzero(np.triu(share[place]))
            n_items, *figures = (table[place, one, other] for table in (met, agreement, share))
            links[tasks[place]] = Links(own[one], own[other], n_items.astype(int), *figures)
    return links


def _busiest(votes: Votes) -> Ints:
    """Ties for the last places are left out, so that no name matters. Fewer than three count as none."""
    least = np.sort(votes.per_worker)[::-1][_MOST_WORKERS : _MOST_WORKERS + 1].sum() + 1
    busy = np.flatnonzero(votes.per_worker >= max(least, _FEWEST_SHARED_ITEMS))
    return busy if len(busy) >= 3 else busy[:0]


def _count_meetings(votes: Votes, busy: Ints, sizes: Ints) -> tuple[Floats, Floats, Floats]:
    """Count how often each two busy workers met and agreed, and how often each named each class.

    `sizes` says how many are each task's. The tasks' square tables lie flat, one after another.
    """
    from scipy.sparse import csr_array

    is_busy = np.zeros(votes.n_workers, bool)
    is_busy[busy] = True
    kept = np.flatnonzero(is_busy.take(votes.worker))
    item, worker, label = votes.item[kept], (np.cumsum(is_busy) - 1)[votes.worker[kept]], votes.label[kept]
    said = np.bincount(worker * votes.n_classes + label, minlength=len(busy) * votes.n_classes)
    # In a large crowd, most of these labels are alone on their item.
    meets = np.flatnonzero((np.diff(item, prepend=-1) == 0) | (np.diff(item, append=-1) == 0))
    row_start = offsets_of(sizes.repeat(sizes))[:-1] - offsets_of(sizes)[:-1].repeat(sizes)

    def together(place: Ints) -> Floats:
        places, rows = compact(place[meets], votes.n_items * votes.n_classes)
        table = csr_array((np.ones(len(meets)), (rows, worker[meets])), (len(places), len(busy)))
        both = (table.T @ table).tocoo()
        return sum_by(row_start[both.row] + both.col, both.data, int((sizes**2).sum()))

    return together(item), together(item * votes.n_classes + label), said.reshape(len(busy), -1) * 1.0


def _shared_errors(kappa: Floats, variance: Floats, met: Floats, room: Floats, is_copy: np.ndarray) -> Floats:
    """Fit the skills on the pairs that look independent, and see what is left. Tables are stacked by task."""
    enough, eye = met >= _FEWEST_SHARED_ITEMS, np.eye(met.shape[1])
    side = _sides(kappa * enough)
    # Guessers agree with nobody, whatever the others' skill. Counted in, they would make experts look alike.
    side *= (enough & (kappa**2 > CLEARLY**2 * variance)).any(axis=2, keepdims=True)
    is_known = enough & (_outer(side) != 0)
    known = map(np.extract, is_known, kappa * _outer(side))
    low = np.array([np.quantile(own, 0.25) if len(own) else 0 for own in known])
    skill = usual = side * np.sqrt(low.clip(0.05, 1))[:, None, None]
    for _ in range(_ROUNDS):
        excess = kappa - _outer(skill)
        weight = 1 / variance / (1 + (excess.clip(0) ** 2 / variance / 4) ** 2) * ~(is_copy & enough)
        covariance = np.linalg.inv(weight * _outer(skill) + eye * (weight @ skill**2 + _SKILL_SPREAD**-2))
        step = covariance @ ((weight * excess) @ skill - (skill - usual) / _SKILL_SPREAD**2)
        skill = (skill + step.clip(-0.2, 0.2)).clip(-1, 1)
    own_doubt = np.einsum("taa->ta", covariance)[:, :, None]
    one_side = own_doubt * skill.mT**2
    doubt = one_side + one_side.mT + 2 * covariance * _outer(skill)
    # Two skills that are small but unknown may still have a large product.
    doubt += _outer(own_doubt) + covariance**2
    excess = kappa - _outer(skill)
    share = excess / (1 - _outer(skill)).clip(1e-9)
    is_clear = excess > _CLEARLY * np.sqrt(variance + doubt)
    is_copy = is_copy & (excess * room * met >= _COPY_MISSING_SLIPS) & (excess > _COPY_EXCESS)
    is_linked = (
        enough & (is_clear | is_copy) & (share >= _LEAST_SHARE) & is_known.any(axis=(1, 2), keepdims=True)
    )
    # Rounding keeps the linear algebra's last bits, which vary with its threads, out of the result.
    return np.where(is_linked, share.clip(0, _MOST_SHARE).round(2), 0)


def _outer(columns: Floats) -> Floats:
    return columns * columns.mT


def _sides(kappa: Floats) -> Floats:
    """-1 for the workers who oppose the rest. Taken for unskilled, such a camp would look like copies."""
    axis = np.linalg.eigh(kappa)[1][:, :, -1:].round(9)
    return np.where(axis * np.copysign(1, axis.sum(axis=1, keepdims=True)) < 0, -1.0, 1.0)


def discounted(votes: Votes, links: Links) -> Votes:
    """Each label weighs 1 / (1 + its shares with the other labels of its item). A repeat is a copy."""
    plain = replace(votes, weight=None, shared_pairs=votes.pairs)
    has_repeats = votes.workers_per_item.sum() < votes.n_labels
    if not votes.n_labels or not (len(links.shared) or has_repeats):
        return votes if votes.weight is None else plain
    from scipy.sparse import csr_array, eye_array

    shape = votes.n_workers, votes.n_workers
    one_way = csr_array((links.shared, (links.worker, links.other_worker)), shape)
    echo = plain.worker_matrix @ (one_way + one_way.T + _MOST_SHARE * eye_array(votes.n_workers))
    return replace(plain, weight=1 / (1 - _MOST_SHARE + csr_array(echo)[votes.item, votes.worker]))
