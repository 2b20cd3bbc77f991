"""`crowdweave train`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import crowdweave as cw
from crowdweave.cli.cluster import may_use_cluster
from crowdweave.cli.completion import names_in
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.model_options import (
    Remember,
    classes_option,
    declarations,
    gold_option,
    kind_option,
    settled_option,
    uses_history,
)
from crowdweave.cli.output import INPUTS, print_table
from crowdweave.cli.read_options import reads_labels
from crowdweave.cli.terminal import progress_bar, say
from crowdweave.core.errors import CrowdweaveError

if TYPE_CHECKING:
    from crowdweave.learn.estimators import CrowdEstimator

_SOURCES = {
    "answers": "the aggregated answers",
    "majority": "the majority vote",
    "all-in-one": "all the labels as given",
    "personal": "each worker's own way of labelling",
    "latent-class": "the labels corrected for each worker's mistakes",
}


@click.command(cls=CommandWithHelp, examples=("labels.csv --features items.csv -o model.zip",))
@may_use_cluster
@reads_labels
@click.option("--features", metavar="FILE", help="A table with an item column, or a .npy or .npz matrix.")
@click.option(
    "--model",
    metavar="NAME",
    default="auto",
    help="auto (the default), personal, answers, majority, all-in-one or latent-class.",
    shell_complete=names_in("learn.estimators", "MODELS"),
)
@click.option("--learn", metavar="TASK", help="Which of several tasks to learn.")
@click.option("--tag", metavar="TAG", help="Which tag of a task of tags to learn.")
@gold_option
@settled_option
@kind_option
@classes_option
@click.option(
    "--penalty", type=float, help="The penalty on large weights. Chosen from the labels if left out."
)
@click.option(
    "--worker-penalty",
    type=float,
    help="With --model personal, the penalty on each worker's distance from the shared classifier."
    " Chosen if left out.",
)
@click.option(
    "--embedding",
    metavar="MODEL",
    help="Add sentence embeddings of text: `default`, a model's name on the Hugging Face Hub, or its folder.",
)
@uses_history
@click.option(
    "--seed", default=0, show_default=True, help="Seeds how the items are split for choosing the settings."
)
@click.option(
    "-o",
    "--out",
    metavar="FILE",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the classifier here.",
)
def train(
    labels: "cw.Labels",
    learn: str | None,
    gold: str | None,
    settled: str | None,
    kind: Sequence[str],
    classes: Sequence[str],
    embedding: str | None,
    out: Path,
    history: "cw.History | None",
    remember: Remember,
    client: object = None,
    output: str | None = None,
    **options: Any,
) -> None:
    """Train a classifier straight from the noisy labels.

    FILE is a table with the columns item, worker and label, or a labelling platform's export. It may also be
    several files, or a folder. For labels that are numbers it trains a regressor.

    With --model personal, it also prints how far each worker's own classifier lies from the shared one.
    """
    import polars as pl

    from crowdweave.api.train import train

    sources = click.get_current_context().meta[INPUTS]
    _refuse_to_overwrite(out, [*sources, gold, settled, options["features"], history and history.path])
    kinds, declared = declarations(kind, classes)
    with progress_bar() as progress:
        fitting = {"history": history, "seed": options["seed"], "progress": progress, "settled": settled}
        result = cw.aggregate(labels, gold, "auto", kinds, declared, client=client, output=output, **fitting)
        wanted = True if embedding == "default" else embedding
        estimator = train(result, task=learn, embedding=wanted, progress=progress, **options)
    estimator.save(out)
    say("\n".join([str(result.receipt), *estimator.notes_]))
    say(f"{_in_words(estimator)}\nWrote {out}. Use it with `crowdweave predict`.")
    if hasattr(estimator, "distances_"):
        print_table(pl.DataFrame({"worker": estimator.workers_.tolist(), "distance": estimator.distances_}))
    remember(result)


def _in_words(estimator: "CrowdEstimator") -> str:
    """Say what it learned from, and the settings that would train it again."""
    if not (blend := estimator.blend_):
        return "The features told nothing, so it predicts the same for every item."
    sources = [
        _SOURCES[name] + (f" ({blend[name] / sum(blend.values()):.0%})" if len(blend) > 1 else "")
        for name in sorted(blend, key=blend.__getitem__, reverse=True)
    ]
    pull = (
        f" --worker-penalty {estimator.worker_penalty_:.3g}" if hasattr(estimator, "worker_penalty_") else ""
    )
    return f"It learned from {', '.join(sources)}.\nIts settings: --penalty {estimator.penalty_:.3g}{pull}"


def _refuse_to_overwrite(out: Path, inputs: Sequence[Any]) -> None:
    if out.exists() and any(path and Path(path).exists() and out.samefile(path) for path in inputs):
        raise CrowdweaveError(f"The classifier would overwrite its own input, {out}. Give another -o.")
