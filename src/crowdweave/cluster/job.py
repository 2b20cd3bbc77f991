"""A job on a cluster, from its files to its written tables."""

from collections.abc import Sequence

import polars as pl

from crowdweave.cluster.agreement import Declared
from crowdweave.cluster.blocks import DaskBlocks
from crowdweave.cluster.destination import destination
from crowdweave.cluster.folder import Folder, spread
from crowdweave.cluster.output import Output, written
from crowdweave.cluster.places import fetched
from crowdweave.cluster.remote import using
from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.engine.run import Run
from crowdweave.models.base import Model
from crowdweave.models.registry import MODELS, name_of
from crowdweave.pipeline.job import Job, Stage, run_job
from crowdweave.pipeline.outcome import Outcome


def run_on_cluster(
    client: object,
    folder: Folder,
    declared: Declared,
    models: Sequence[Model],
    run: Run,
    stages: Sequence[Stage],
    output: object,
) -> tuple[Outcome, dict[str, pl.DataFrame]]:
    """Read the folder into blocks, run the job on them, and write its tables to `output`."""
    _refuse_what_needs_one_process(models, stages)
    output = output if isinstance(output, Output) else Output(output)
    with using(client, run) as cluster, destination(output.folder, folder.roots, output.names) as draft:
        with fetched(declared[0]) as gold, fetched(declared[1]) as settled:
            skeleton, futures = spread(cluster, folder, draft.scratch, (gold, settled, *declared[2:]))
        outcome = run_job(Job(skeleton, models, run, stages, DaskBlocks(cluster, futures)))
        return written(outcome, draft, output)


def _refuse_what_needs_one_process(models: Sequence[Model], stages: Sequence[Stage]) -> None:
    for name in filter(None, (stage.needs_labels_for for stage in stages)):
        raise CrowdweaveError(
            f"{name}= (--{name}) does not work on a cluster. Leave it out, or run on one machine."
        )
    for refused in (one for one in models if not one.shardable):
        names = [name for name, model in MODELS.items() if model.shardable]
        raise CrowdweaveError(
            f"The model {name_of(refused)} runs on one machine only. On a cluster, choose from "
            f"{listed(names, len(names))}."
        )
