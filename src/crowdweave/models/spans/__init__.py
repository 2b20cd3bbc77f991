"""The default model of spans. docs/models/spans.md describes it."""

from collections.abc import Sequence
from dataclasses import replace

from crowdweave.core.errors import counted
from crowdweave.core.fit import Ending, Fit, TaskFit
from crowdweave.engine.run import Run
from crowdweave.engine.shards import split
from crowdweave.models.base import Specialist
from crowdweave.models.shared.tallies import Answered, tallied_fit
from crowdweave.models.spans.answers import answered
from crowdweave.models.spans.calibration import calibrated
from crowdweave.models.spans.candidates import Census, candidates_in
from crowdweave.models.spans.crowd import learned
from crowdweave.models.spans.flooding import Heard, flooders
from crowdweave.models.spans.question import Found, Spans


def fit_spans(tasks: Sequence[Spans], run: Run) -> Fit[Found]:
    return Fit(tuple(fit_task(task, run) for task in tasks))


def fit_task(task: Spans, run: Run) -> TaskFit[Found]:
    """A worker's ability is the log odds of their expected F1. Gold items' answers are left to the kind."""
    shards = split(task, run)
    floods = flooders(task, shards)
    heard = shards.map(Heard.of, floods)
    if (census := Census.of(task, heard)).n_marks.any():
        scored, ending = learned(candidates_in(heard, census), census)
        found = answered(calibrated(scored, census))
    else:
        found, ending = heard.map(_unmarked), Ending()
    if floods.any():
        left_out = (
            f"The answers of task {task.name!r} leave out {counted(int(floods.sum()), 'worker')} who marked "
            "nearly all of every text. If that is right, give a few gold items that show it."
        )
        ending = replace(ending, warning=f"{left_out} {ending.warning}".strip())
    return tallied_fit(found, ending)


def _unmarked(heard: Heard) -> Answered[Found]:
    return heard.restored(heard.task.blank())


SPECIALIST = Specialist(
    Spans,
    fit_spans,
    "a sequence model of each worker's misses, false alarms, edges and classes (after Simpson and Gurevych, "
    "2019), over the spans that any worker marked",
    (
        "Simpson, E. and Gurevych, I. (2019). A Bayesian approach for sequence tagging with crowds. "
        "Proceedings of EMNLP-IJCNLP 2019.",
    ),
)
