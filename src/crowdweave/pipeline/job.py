"""The one way through a fit: prepare, choose a model, fit it, amend the answers, and measure last."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from crowdweave.core.labels import Labels
from crowdweave.engine.run import Run, ignore_progress
from crowdweave.models.base import Model
from crowdweave.pipeline.outcome import ONE_BLOCK, Blocks, Outcome, fit_model
from crowdweave.pipeline.selection import with_best_model
from crowdweave.quality.cautions import alarms, examined


@dataclass(frozen=True, eq=False)
class Job:
    labels: Labels
    """With their kinds, classes and gold declared."""
    models: Sequence[Model]
    """Of several, the best on the gold is used."""
    run: Run
    stages: Sequence["Stage"] = ()
    blocks: Blocks = ONE_BLOCK
    warnings: tuple[str, ...] = ()


class Stage:
    """Something that a job does around its fit. At each step the stages take their turns in order."""

    def before(self, job: Job) -> Job:
        return job

    def after(self, outcome: Outcome) -> Outcome:
        """Change the answers."""
        return outcome

    def measure(self, outcome: Outcome) -> Outcome:
        """Add figures and warnings on answers that are now final."""
        return outcome


def run_job(job: Job) -> Outcome:
    for stage in job.stages:
        job = stage.before(job)
    if len(job.models) > 1:
        outcome = with_best_model(job.labels, job.models, job.run, job.blocks)
    else:
        outcome = fit_model(job.labels, job.models[0], job.run, job.blocks)
    for stage in job.stages:
        outcome = stage.after(outcome)
    fits, cautions = examined(
        outcome.labels.tasks, outcome.fits, outcome.totals, outcome.run, outcome.blocks.together
    )
    warnings = *alarms(outcome.labels.tasks, fits), *job.warnings, *cautions
    outcome = replace(
        outcome, fits=fits, warnings=warnings, run=replace(outcome.run, progress=ignore_progress)
    )
    for stage in job.stages:
        outcome = stage.measure(outcome)
    return outcome
