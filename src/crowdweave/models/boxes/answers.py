"""Predict what the truth would draw: the boxes, their confidences, and how each label stands against them."""

from functools import cache

import numpy as np

from crowdweave.core.fit import Tally
from crowdweave.engine.shards import Shards
from crowdweave.models.boxes.crowd import Beliefs, Crowd
from crowdweave.models.boxes.geometry import overlap, sizes
from crowdweave.models.boxes.placing import BLUR_EDGES, TAILS
from crowdweave.models.boxes.question import NEAR, RIGHT, Boxes, BoxList, Found, rows_of
from crowdweave.models.boxes.scene import TRUTH
from crowdweave.models.shared.tallies import Answered
from crowdweave.numerics.arrays import Floats, row_sums, sum_by

_DRAWS, _FEW_DRAWS = 2048, 24
_SCALES = np.geomspace(0.005, 2, 40)
_PRIOR_OBJECTS = 2
"""How firmly an image is taken to be as full as any other."""


def answered(beliefs: Shards[Beliefs], crowd: Crowd) -> Shards[Answered[Found]]:
    n_marked, n_items = beliefs.total(_marked, crowd.eyes.true_share)
    return beliefs.map(_answers, crowd, n_marked / n_items)


def _marked(beliefs: Beliefs, true_share: Floats) -> tuple[float, int]:
    """Count the true objects that were marked, and the images that have labels."""
    return (beliefs.sightings.level * true_share).sum(), int(np.count_nonzero(beliefs.groups.scene.per_item))


def _answers(beliefs: Beliefs, crowd: Crowd, usual_marked: float) -> Answered[Found]:
    groups, places, sightings, names, _ = beliefs
    task, eyes, hands = groups.scene.task, crowd.eyes, crowd.hands
    is_true = row_sums(sightings.level * eyes.true_share)
    edges = _as_the_truth_draws(beliefs, hands.bias[TRUTH])
    # How far the truth's edges may lie from these: by the doubt of the place, and by its own noise.
    scale = np.sqrt(row_sums(places.doubt) / 4 + hands.noise[TRUTH] * places.blur)
    confidence = is_true * names.confidence * np.interp(scale, _SCALES, _hit_rates())

    marked = sum_by(groups.item, is_true, task.n_items)
    unmarked = row_sums(sightings.unmarked * eyes.true_share) + eyes.strays[TRUTH]
    # More are missed where more were found.
    unmarked *= (marked + _PRIOR_OBJECTS) / (usual_marked + _PRIOR_OBJECTS)
    keep = is_true > 0.5
    log_right = np.log(np.where(keep, confidence, 1 - is_true).clip(1e-300))
    # Unmarked objects come in huddles, so their number is taken to be geometric.
    whole = np.exp(sum_by(groups.item, log_right, task.n_items)) / (1 + unmarked)
    tally = _tally(task, beliefs, edges, scale, is_true, marked + unmarked)
    kept = np.flatnonzero(keep)[np.argsort(groups.item[keep], kind="stable")]
    boxes = BoxList(groups.item, edges, names.label).take(kept)
    return Answered(task, Found(boxes, confidence[kept], whole, tally))


def _tally(
    task: Boxes, beliefs: Beliefs, edges: Floats, scale: Floats, is_true: Floats, n_true: Floats
) -> Tally:
    """Count each label's expected boxes right and wrong. The arrays are by group, but `n_true` is by item."""
    row, own = task.drawn.row, slice(len(task.drawn.row))
    of = beliefs.groups.of[own]
    hits, nears = is_true[of] * _reaches(task.drawn.edges, rows_of(edges, of), scale[of])
    right = sum_by(row, hits * beliefs.names.is_right[own], task.n_labels)
    placed, n_drawn = sum_by(row, nears, task.n_labels), np.bincount(row, minlength=task.n_labels)
    return Tally(right, placed - right, n_drawn - placed, n_true[task.item] - placed)


def _as_the_truth_draws(beliefs: Beliefs, bias: Floats) -> Floats:
    """Add the truth's bias. An image's border is unknown here, so the outermost edges drawn stand for it."""
    scene, item = beliefs.groups.scene, beliefs.groups.item
    low, high = np.full((scene.n_items, 2), np.inf), np.full((scene.n_items, 2), -np.inf)
    np.minimum.at(low, scene.box_item, scene.boxes.edges[:, :2])
    np.maximum.at(high, scene.box_item, scene.boxes.edges[:, 2:])
    low, high = np.tile(low[item], 2), np.tile(high[item], 2)
    edges = beliefs.places.edges.clip(low, high)
    return np.asarray((edges + bias * sizes(edges)).clip(low.clip(max=0)))


@cache
def _errors() -> Floats:
    """Draw the four errors of true boxes about their answers, at a scale of 1."""
    rng = np.random.default_rng(0)
    return rng.standard_t(TAILS, (_DRAWS, 4)) * np.sqrt(BLUR_EDGES / rng.chisquare(BLUR_EDGES, (_DRAWS, 1)))


@cache
def _hit_rates() -> Floats:
    """Give the chance that an answer overlaps its true box enough, at each of the scales."""
    unit = np.array([[0.0, 0, 1, 1]])
    return np.array([np.mean(overlap(unit, unit + scale * _errors()) >= RIGHT) for scale in _SCALES])


def _reaches(boxes: Floats, answers: Floats, scale: Floats) -> Floats:
    """Give each box's chance of overlapping its true box enough to be right, and enough to be near."""
    # Draws that are spaced evenly by their size stand for all.
    by_size = _errors()[np.argsort(row_sums(np.abs(_errors())))]
    reach, counts = scale[:, None] * sizes(answers), np.zeros((2, len(boxes)))
    for error in by_size[_DRAWS // _FEW_DRAWS // 2 :: _DRAWS // _FEW_DRAWS][:_FEW_DRAWS]:
        counts += overlap(boxes, answers + reach * error) >= np.array([[RIGHT], [NEAR]])
    return counts / _FEW_DRAWS
