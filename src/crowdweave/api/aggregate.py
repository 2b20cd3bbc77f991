"""`aggregate`: from labels to answers."""

import os
from collections.abc import Sequence
from functools import partial

import polars as pl

from crowdweave.api.read import labels_of, rules_before
from crowdweave.api.result import Result
from crowdweave.api.settled import as_table, load_settled
from crowdweave.core.errors import CrowdweaveError, warn
from crowdweave.core.votes import Votes
from crowdweave.core.watching import told_to
from crowdweave.encoding.declarations import Classes, Kinds, declare
from crowdweave.engine.run import Progress, Run, ignore_progress, seed_of
from crowdweave.kinds.registry import usual_kind
from crowdweave.models.base import Model
from crowdweave.models.registry import model_of
from crowdweave.pipeline.job import Job, Stage, run_job
from crowdweave.pipeline.stages.reputation import CarryAbility
from crowdweave.pipeline.stages.settled import SetAsideDisputes, Settle
from crowdweave.readers.gold import load_gold


def aggregate(
    labels: object,
    gold: object = None,
    model: str | Model | Sequence[str | Model] = "auto",
    kind: Kinds = None,
    classes: Classes = None,
    history: object = None,
    features: object = None,
    seed: int = 0,
    *,
    progress: Progress | None = None,
    settled: object = None,
    client: object = None,
    output: str | os.PathLike[str] | None = None,
) -> Result:
    """Find the best answer for each item and each worker's ability, and return them as a `Result`.

    Args:
        labels: A path, a Label Studio project's address, a pandas or polars frame, or `Labels`.
        gold: Known answers: a table of `[task,] item, label`, or a mapping from item to answer.
        model: A name, or settings such as `TLC(chains=2)`. Of a list, the best on the gold is used.
        kind: "class", "ordinal", "number", "tags", "pair", "spans", "boxes" or "text", or a mapping from
            task to kind. Guessed if left out.
        classes: Every class, in order for an ordinal task, or a mapping from task to classes.
        history: A `History`, or its path. Returning workers start from their record. It is only read.
        features: A frame with an `item` column, or a matrix with a row an item, to use as further evidence.
            "{text}" stands for the items' own text in the labels.
        seed: Seeds whatever a model draws at random.
        progress: Called with a stage's name, the steps done, and the most that it may take.
        settled: A reviewer's decisions, shaped like `gold`, or the file of a review or an audit. They fix
            their own items' answers, but are no random sample, so they teach no model and score nobody.
        client: A `dask.distributed.Client`, whose cluster then reads `labels`, a folder of files.
        output: With `client`, the folder for the tables and the result's blocks. A temporary one if left out.

    Example:
        >>> crowd = cw.simulate(items=100)
        >>> cw.aggregate(crowd.labels, gold=crowd.gold.head(10)).answers.columns
        ['task', 'item', 'label', 'confidence', 'n_labels', 'flag']
    """
    models = [model_of(one) for one in (model if isinstance(model, list | tuple) and model else [model])]
    seed = seed_of(seed)
    if output is not None and client is None:
        raise CrowdweaveError(
            "output= is where a cluster writes. Give client= too, or save the result's tables."
        )
    if kind is None and not any(Votes in one.accepts for one in models):
        kind = usual_kind(models[0].accepts[0]).name
    run, built = Run(seed, progress or ignore_progress), dict[str, pl.DataFrame]()
    if client is None:
        with told_to(progress):
            given = labels_of(labels, kind)
            known, decisions = load_gold(gold, given.column_names, given), load_settled(settled, given)
        # Features can add items, on which a reviewer may have decided too.
        late = None if features is None else decisions
        given = declare(given, kind, classes, known, decisions, settles_later=late is not None)
        outcome = run_job(Job(given, models, run, stages_of(history, features, late)))
    else:
        from crowdweave.cluster.agreement import Declared
        from crowdweave.cluster.folder import Folder, folder_of
        from crowdweave.cluster.job import run_on_cluster

        folder = labels if isinstance(labels, Folder) else folder_of(labels, *rules_before(kind))
        declared, stages = (
            Declared(gold, as_table(settled), kind, classes, features),
            partial(stages_of, history),
        )
        outcome, built = run_on_cluster(client, folder, declared, models, run, stages, output)
    warn(*outcome.warnings)
    return Result(outcome, built)


def stages_of(history: object, features: object, late: pl.DataFrame | None = None) -> list[Stage]:
    """List the stages in order. Settled answers come last, so that nothing learns from them."""
    stages: list[Stage] = []
    if history is not None:
        from crowdweave.api.history import path_of
        from crowdweave.history.stage import UseHistory

        stages.append(UseHistory(partial(path_of, history)))
    stages.append(CarryAbility())
    if features is not None:
        from crowdweave.pipeline.stages.features import UseFeatures

        stages.append(UseFeatures(features))
    return [SetAsideDisputes(), *stages, Settle(late)]
