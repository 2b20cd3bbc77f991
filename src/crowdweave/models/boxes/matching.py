"""Group the boxes: each label in turn is taken out, and matched one-to-one to the groups of the others."""

import numpy as np

from crowdweave.models.boxes.crowd import Beliefs, Crowd
from crowdweave.models.boxes.geometry import best_pairs, overlapping
from crowdweave.models.boxes.naming import likeness
from crowdweave.models.boxes.placing import closeness
from crowdweave.models.boxes.question import NEAR, BoxList, rows_of
from crowdweave.models.boxes.scene import Groups, Scene
from crowdweave.numerics.arrays import Floats, Ints, compact, offsets_of, row_sums, runs, sum_by
from crowdweave.numerics.logspace import sigmoid

_ALONE = 0.1
"""About this share of the things that a worker finds are found by no other."""
_COUNT, _SUPPORT, _PRECISION, _EDGES = 0, 1, 2, slice(3, None)
"""The columns of what a box adds to its group."""


def regrouped(last: Beliefs, crowd: Crowd) -> Groups:
    return grouped(last.groups.scene, crowd, last)


def grouped(scene: Scene, crowd: Crowd, last: Beliefs | None = None) -> Groups:
    """Make one pass over each item's labels, the best worker first. All items take their turns together."""
    worker, n_boxes = scene.box_worker, len(scene.box_worker)
    boxes = BoxList(scene.box_item, crowd.hands.corrected(scene), scene.boxes.label)
    found = row_sums(sigmoid(crowd.eyes.log_odds) * crowd.eyes.rate)
    is_genuine = found / (found + crowd.eyes.strays)
    readiness = np.log(found / (crowd.eyes.strays + _ALONE * found))[worker]
    noise, slips = crowd.hands.noise[worker], (crowd.slips + crowd.slips.mean())[worker]
    parts = np.column_stack([np.ones(n_boxes), is_genuine[worker], 1 / noise, boxes.edges / noise[:, None]])

    # After the old groups, each box has a slot in which to start a new one.
    n_old = len(last.groups.size) if last else 0
    of, sums = n_old + np.arange(n_boxes), np.zeros((n_old + n_boxes, parts.shape[1]))
    item, label, live = boxes.row, boxes.label, np.arange(n_old)
    if last:
        sums[:n_old] = last.groups.total(parts)
        item, label = np.concatenate([last.groups.item, item]), np.concatenate([last.names.label, label])

    for turn, own in enumerate(_turns(scene, found * is_genuine / np.sqrt(crowd.hands.noise))):
        if last:
            sums[last.groups.of[own]] -= parts[own]
        live = live[(scene.per_item[item[live]] > turn) & (sums[live, _COUNT] > 0)]
        things = BoxList(item[live], sums[live, _EDGES] / sums[live, _PRECISION, None], label[live])
        box, thing, _ = overlapping(boxes.take(own), things, NEAR)
        box, group = own[box], live[thing]
        support, others = sums[group, _SUPPORT], scene.per_item[item[group]] - 1 if last else turn
        # The log odds that the box is of this thing, and not a stray or a new thing.
        worth = readiness[box] + np.log(support / (others + 1 - support))
        variance = noise[box] + 1 / sums[group, _PRECISION]
        worth += closeness(rows_of(boxes.edges, box), rows_of(things.edges, thing), variance)
        worth += likeness(scene, boxes.label[box] == label[group], slips[box])
        good = np.flatnonzero(worth > 0)
        chosen = good[best_pairs(box[good], group[good], worth[good])]
        of[box[chosen]] = group[chosen]
        sums[of[own]] += parts[own]
        live = np.concatenate([live, of[own][of[own] == n_old + own]])
    return _without_splits(Groups(scene, compact(of, len(sums))[1]), boxes.edges)


def _turns(scene: Scene, merit: Floats) -> list[Ints]:
    """List the boxes of every item's best worker, then of its second best, and so on."""
    n_labels, row = len(scene.item), scene.boxes.row
    # Ties go by what was drawn, so that the workers' names do not matter.
    drawn = sum_by(row, scene.boxes.edges[:, 0], n_labels), -np.bincount(row, minlength=n_labels)
    order = np.lexsort((*drawn, -merit.astype(np.float32)[scene.worker], scene.item))
    turn = np.empty(n_labels, np.int64)
    turn[order] = np.arange(n_labels) - offsets_of(scene.per_item)[scene.item[order]]
    return np.split(np.argsort(turn[row], kind="stable"), np.cumsum(np.bincount(turn[row]))[:-1])


def _without_splits(groups: Groups, edges: Floats) -> Groups:
    """Join overlapping groups of several boxes where nobody drew both: two camps outlined one thing."""
    size, n_labels = groups.size, len(groups.scene.item)
    several = np.flatnonzero(size > 1)
    things = BoxList(groups.item, groups.total(edges) / size[:, None], 0 * size).take(several)
    first, second, shared = overlapping(things, things, NEAR)
    once = first < second
    first, second, shared = several[first[once]], several[second[once]], shared[once]

    members = np.sort(groups.of * n_labels + groups.scene.boxes.row)
    pair, place = runs(offsets_of(size)[first], size[first])
    drew_both = np.isin(second[pair] * n_labels + members[place] % n_labels, members)
    is_split = sum_by(pair, drew_both, len(first)) == 0

    # Each pair is listed both ways round, so that no group is chosen once on each side.
    both = np.column_stack([first, second])[is_split]
    ones, others = both.ravel(), both[:, ::-1].ravel()
    chosen = best_pairs(ones, others, np.repeat(shared[is_split], 2))
    into = np.arange(len(size))
    into[ones[chosen]] = np.minimum(ones[chosen], others[chosen])
    return Groups(groups.scene, compact(into[groups.of], len(size))[1])
