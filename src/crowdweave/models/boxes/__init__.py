"""The default model of boxes. docs/models/boxes.md describes it."""

from collections.abc import Sequence

from crowdweave.core.fit import Fit, TaskFit
from crowdweave.engine.run import Run
from crowdweave.engine.shards import split
from crowdweave.models.base import Specialist
from crowdweave.models.boxes.answers import answered
from crowdweave.models.boxes.census import Census
from crowdweave.models.boxes.crowd import Crowd, learned
from crowdweave.models.boxes.matching import grouped, regrouped
from crowdweave.models.boxes.question import Boxes, Found
from crowdweave.models.boxes.scene import Scene
from crowdweave.models.shared.tallies import tallied_fit

_ITERATIONS = 4, 8, 300
"""At most, after each matching."""


def fit_boxes(tasks: Sequence[Boxes], run: Run) -> Fit[Found]:
    return Fit(tuple(fit_task(task, run) for task in tasks))


def fit_task(task: Boxes, run: Run) -> TaskFit[Found]:
    """Match boxes and learn the workers in turn. Gold items' answers are left to the kind."""
    shards = split(task, run)
    if not task.n_labels:
        return TaskFit(shards.gather(Boxes.blank))
    scenes = shards.map(Scene.of)
    crowd = Crowd.at_first(census := Census.of(task, scenes))
    crowd, beliefs, ending = learned(scenes.map(grouped, crowd), census, crowd, _ITERATIONS[0])
    for iterations in _ITERATIONS[1:]:
        crowd, beliefs, ending = learned(beliefs.map(regrouped, crowd), census, crowd, iterations)
    return tallied_fit(answered(beliefs, crowd), ending)


SPECIALIST = Specialist(
    Boxes,
    fit_boxes,
    "matching the workers' boxes to objects one-to-one, under a model of each worker's misses, false alarms, "
    "class errors, and bias and noise at the edges",
    (),
)
