"""The parts of the model of boxes, each against a slow way of getting the same."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import linear_sum_assignment
from scipy.stats import multivariate_t, poisson

import crowdweave as cw
from crowdweave.core.questions import Reputation
from crowdweave.engine.run import Run
from crowdweave.engine.shards import Shards
from crowdweave.models import boxes
from crowdweave.models.boxes import geometry, naming, placing, sighting
from crowdweave.models.boxes.census import Census, median_of
from crowdweave.models.boxes.crowd import Crowd
from crowdweave.models.boxes.matching import grouped
from crowdweave.models.boxes.question import Boxes, BoxList
from crowdweave.models.boxes.scene import Groups, Scene


def jumble(rng, n, n_rows=4):
    corner, size = rng.integers(-6, 6, (n, 2)), rng.integers(1, 12, (n, 2))
    return BoxList(
        np.sort(rng.integers(n_rows, size=n)),
        np.hstack([corner, corner + size]) * 1.0,
        rng.integers(2, size=n),
    )


def by_pixels(first, second):
    """Every overlap, by counting the pixels of whole-numbered boxes."""
    ones, others = (
        [
            {(row, *p) for p in itertools.product(range(a, c), range(b, d))}
            for row, (a, b, c, d) in zip(own.row, own.edges.astype(int), strict=True)
        ]
        for own in (first, second)
    )
    return np.array([[len(one & other) / len(one | other) for other in others] for one in ones])


def question(**options):
    return cw.read(cw.simulate(kind="boxes", **options).labels, kind="boxes").tasks[0].questions[0]


def one_group(classes, workers, n_workers, n_classes=1):
    """An image that every worker saw, and on which some drew one box each."""
    drawn = BoxList(np.array(workers), np.tile([0.0, 0, 1, 1], (len(workers), 1)), np.array(classes))
    seats, layout = np.arange(n_workers), {"task": 0, "offsets": np.array([0, n_workers])}
    own = {"drawn": drawn, "gold": drawn.between(0, 0), "has_gold": np.zeros(1, bool), "n_classes": n_classes}
    scene = Scene.of(Boxes(**layout, worker=seats, members=seats, **own))
    return Groups(scene, np.zeros(len(workers), int))


def census_of(scene):
    return Census.of(scene.task, Shards([scene], Run()))


@pytest.mark.parametrize("least", [0.2, 0.5])
def test_the_search_finds_every_overlap(least, monkeypatch):
    monkeypatch.setattr(geometry, "_PAIRS_AT_ONCE", 50)
    rng = np.random.default_rng(0)
    first, second = jumble(rng, 120), jumble(rng, 150)
    found, every = np.zeros((120, 150)), by_pixels(first, second)
    ones, others, shared = geometry.overlapping(first, second, least)
    found[ones, others] = shared
    np.testing.assert_allclose(found, every * (every >= least))


@pytest.mark.parametrize("counts", [[1, 1, 1, 0], [2, 0, 1, 1], [1, 3, 2, 5], [0, 0, 2, 0]])
def test_a_median_by_counts_is_that_of_the_list(counts):
    values = np.array([3.0, 1, 7, 2])
    assert median_of(values, np.array(counts)) == np.median(np.repeat(values, counts))


def test_best_pairs_are_those_of_a_greedy_loop():
    rng = np.random.default_rng(0)
    first, second, worth = rng.integers(15, size=(3, 100))
    chosen = []
    for pair in np.argsort(-worth, kind="stable"):
        if first[pair] not in first[chosen] and second[pair] not in second[chosen]:
            chosen.append(pair)
    assert geometry.best_pairs(first, second, worth).tolist() == sorted(chosen)


def test_the_tally_is_that_of_the_largest_matching():
    rng = np.random.default_rng(1)
    said, true = jumble(rng, 120), jumble(rng, 150)
    tally, shared = geometry.tally_of(said, true, 4), by_pixels(said, true)
    is_right = (shared >= 0.5) & (said.label[:, None] == true.label)
    for count, allowed in (tally.right, is_right), (tally.right + tally.near, shared >= 0.2):
        rows, columns = linear_sum_assignment(allowed, maximize=True)
        assert count.tolist() == np.bincount(said.row[rows], allowed[rows, columns]).tolist()
    assert (tally.right + tally.near + tally.extra).tolist() == np.bincount(said.row).tolist()
    assert (tally.right + tally.near + tally.missed).tolist() == np.bincount(true.row).tolist()


def test_closeness_is_a_t_density_over_that_of_strays():
    first, second = np.array([[0.0, 0, 10, 20]]), np.array([[1.0, -1, 12, 19]])
    density = multivariate_t(shape=0.01 * np.eye(4), df=3).pdf((first - second) / [10.5, 20, 10.5, 20])
    assert placing.closeness(first, second, np.array([0.01])) == pytest.approx(np.log(density / 0.01))


def test_a_group_is_weighed_as_its_story_is_told():
    """Workers 0 and 2 marked it, and worker 1 did not."""
    groups, said = one_group([0, 0], [0, 2], 3), np.array([1, 0, 1])
    rate, keenness, strays = np.array([0.5, 1, 2]), np.array([0.3, -1, 1, 0]), np.array([0.2, 0.1, 0.9, 0.1])
    eyes = sighting.Eyes(rate, np.full(3, 0.9), keenness, strays, 1)
    chances = [
        *(1 / (1 + np.exp(-keenness[:3] - level)) for level in sighting.LEVELS),
        strays[:3] / (1 + strays[:3]),
    ]
    stories = [
        5 * own * np.where(said, p, 1 - p).prod() for own, p in zip([*rate, 0.1], chances, strict=True)
    ]
    stories.append((poisson.pmf(said, strays[:3]) / poisson.pmf(0, strays[:3])).prod())
    level = sighting.sighted(groups, eyes, np.log([5.0])).level
    np.testing.assert_allclose(level[0], np.array(stories[:3]) / sum(stories))


def test_the_rate_of_strays_is_its_posterior_mean():
    census = census_of(one_group([0], [0], 2).scene)

    def posterior(rate):
        return (rate / 0.05**2 * np.exp(-rate / 0.05) + 0.02 * np.exp(-rate)) * poisson.pmf(2, rate)

    mean = (
        quad(lambda rate: rate * posterior(rate), 0, 30, points=[0.2])[0]
        / quad(posterior, 0, 30, points=[0.2])[0]
    )
    assert sighting._strays(census, np.array([2.0, 0, 0]), np.full(3, 0.1), 1)[0] == pytest.approx(mean)


@pytest.mark.parametrize("said", [[1], [0, 1], [2, 0, 2, 1]])
def test_classes_follow_bayes_rule(said):
    slips = np.array([0.3, 0.05, 0.4, 0.2])[: len(said)]
    joint = np.array([np.where(np.equal(said, true), 1 - slips, slips / 2).prod() for true in range(3)])
    names = naming.named(one_group(said, range(len(said)), len(said), 3), np.append(slips, 0.1))
    assert names.label == joint.argmax()
    np.testing.assert_allclose(names.is_right, joint[said] / joint.sum())


def test_a_group_has_one_image_and_at_most_one_box_of_a_label():
    scene = Scene.of(question(items=40, labels_per_item=9, spammers=0.3))
    groups = grouped(scene, Crowd.at_first(census_of(scene)))
    assert (groups.item[groups.of] == scene.box_item).all()
    assert len(set(zip(groups.of, scene.boxes.row, strict=True))) == len(groups.of) > 2 * len(groups.size)


@pytest.mark.parametrize("trusted", [0, 1])
def test_reputation_settles_what_the_labels_cannot(trusted):
    drawn = BoxList(np.arange(2), np.array([[0.0, 0, 10, 10], [1, 0, 11, 10]]), np.arange(2))
    errors = np.where(np.arange(2) == trusted, 0.3, 3)
    task = question(items=1, workers=2, labels_per_item=2)
    task = replace(task, drawn=drawn, n_classes=2, reputation=Reputation(errors, np.full(2, 2.0)))
    found = boxes.fit_task(task, Run()).answers.boxes
    assert found.label.tolist() == [trusted]
    assert abs(found.edges[0, 0] - trusted) < 0.35


def test_a_fit_that_runs_out_of_iterations_says_so(monkeypatch):
    labels = cw.simulate(kind="boxes", items=20).labels
    assert cw.aggregate(labels, kind="boxes").tasks["ending"].item() == "converged"
    monkeypatch.setattr(boxes, "_ITERATIONS", (1,))
    with pytest.warns(cw.CrowdweaveWarning, match="had not converged"):
        assert cw.aggregate(labels, kind="boxes").tasks["ending"].item() == "out of iterations"
