"""A job on a cluster, from its files to its written tables."""

from collections.abc import Callable, Sequence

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
from crowdweave.readers.gold import load_gold


def run_on_cluster(
    client: object,
    folder: Folder,
    declared: Declared,
    models: Sequence[Model],
    run: Run,
    stages_of: Callable[[object, pl.DataFrame | None], Sequence[Stage]],
    output: object,
) -> tuple[Outcome, dict[str, pl.DataFrame]]:
    """Read the folder into blocks, run the job on them, and write its tables to `output`.

    `stages_of` takes the features, and the decisions that must wait for them.
    """
    _refuse_what_needs_one_process(models)
    output = output if isinstance(output, Output) else Output(output)
    with using(client, run) as cluster, destination(output.folder, folder.roots, output.names) as draft:
        with fetched(declared.gold) as gold, fetched(declared.settled) as settled:
            skeleton, futures = spread(
                cluster, folder, draft.scratch, declared._replace(gold=gold, settled=settled)
            )
            late = None if declared.features is None else load_gold(settled, skeleton.column_names, skeleton)
        with fetched(declared.features) as features:
            outcome = run_job(
                Job(skeleton, models, run, stages_of(features, late), DaskBlocks(cluster, futures))
            )
        return written(outcome, draft, output)


def _refuse_what_needs_one_process(models: Sequence[Model]) -> None:
    for refused in (one for one in models if not one.shardable):
        names = [name for name, model in MODELS.items() if model.shardable]
        raise CrowdweaveError(
            f"The model {name_of(refused)} runs on one machine only. On a cluster, choose from "
            f"{listed(names, len(names))}."
        )
