"""`crowdweave demo`."""

import random
from pathlib import Path
from typing import TYPE_CHECKING

import click

import crowdweave as cw
from crowdweave.cli.aggregate import USUAL_ERROR_RATE, deliver
from crowdweave.cli.completion import names_in
from crowdweave.cli.demo_export import tutorial_files
from crowdweave.cli.demo_texts import TASKS, message
from crowdweave.cli.help import CommandWithHelp
from crowdweave.cli.output import out_option, print_table, refuse_given, write_tables
from crowdweave.cli.review import SUFFIX, serve, server_options
from crowdweave.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    import polars as pl

_SHOWN_ANSWERS, _GOLD = 5, 50
_TARGET = 0.15
"""Loose, so that a visitor reaches the certificate within minutes."""


@click.command(cls=CommandWithHelp, examples=("-o demo", "--review"))
@click.option(
    "--model",
    default="auto",
    show_default=True,
    help="The model to try.",
    shell_complete=names_in("models.registry", "MODELS"),
)
@click.option("--seed", default=0, show_default=True, help="Seeds the simulation.")
@click.option("--review", is_flag=True, help="Open the review app on the simulated labels.")
@click.option("--tutorial", is_flag=True, help="Only write the files that the tutorial starts from.")
@server_options
@out_option
def demo(
    model: str, seed: int, review: bool, tutorial: bool, port: int | None, no_browser: bool, out: Path | None
) -> None:
    """Try crowdweave on simulated labels.

    It finds the answers, and scores them against the simulation's truth. With -o it also writes the tables
    and a report.
    """
    if tutorial:
        refuse_given(["model", "review", "port", "no_browser"], "--tutorial only writes files.")
        say("These labels are simulated: 25 workers gave a topic to 2,000 messages, five to each.")
        write_tables(tutorial_files(seed), out or Path())
        return
    if not review:
        refuse_given(["port", "no_browser"], "Only --review starts a server.")
    crowd = cw.simulate(items=400, workers=30, labels_per_item=5, classes=3, tasks=3, spammers=0.1, seed=seed)
    labels, truth = _named(crowd.labels), _named(crowd.gold)
    labels = _with_texts(labels, truth, seed) if review else labels
    gold = truth.group_by("task", maintain_order=True).head(_GOLD)
    hidden = truth.join(gold, on=["task", "item"], how="anti")
    say(
        f"These {len(labels):,} labels are simulated: 3 related tasks, 30 workers, 5 labels an item, "
        f"and {_GOLD} gold answers a task."
    )
    with progress_bar() as progress:
        result = cw.aggregate(labels, gold, model, seed=seed, progress=progress)
    for name, own in {"the majority vote": cw.aggregate(labels, model="majority"), model: result}.items():
        right = len(own.answers.join(hidden, on=["task", "item", "label"]))
        say(f"Right against the simulated truth of the other items, {name}: {right / len(hidden):.1%}")
    deliver(result, out, USUAL_ERROR_RATE)
    if review:
        path = (out or Path()) / f"demo-{model}-{seed}{SUFFIX}"
        audit = cw.audit(result, _TARGET, seed=seed, path=path)
        serve("Demo", result, audit, port=port, no_browser=no_browser)
    elif out is None:
        say("The first answers follow. Add -o FOLDER for all the results and a report, or try --review.")
        print_table(result.answers.head(_SHOWN_ANSWERS))


def _with_texts(labels: "pl.DataFrame", truth: "pl.DataFrame", seed: int) -> "pl.DataFrame":
    rng, items = random.Random(seed), truth.group_by("item", maintain_order=True).agg("label")
    texts = {item: message(classes, rng) for item, classes in items.rows()}
    return labels.with_columns(text=labels["item"].replace_strict(texts))


def _named(table: "pl.DataFrame") -> "pl.DataFrame":
    """The simulation's t1 and c1 as the tasks and classes of a help desk."""
    tasks = {f"t{n}": task for n, task in enumerate(TASKS, 1)}
    classes = {f"{t}c{n}": name for t, task in tasks.items() for n, name in enumerate(TASKS[task], 1)}
    return table.with_columns(
        task=table["task"].replace_strict(tasks),
        label=(table["task"] + table["label"]).replace_strict(classes),
    )
