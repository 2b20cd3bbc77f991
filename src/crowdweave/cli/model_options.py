"""The options that every command which fits a model shares."""

import csv
import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import click

import crowdweave as cw
from crowdweave.cli.completion import names_in
from crowdweave.cli.output import INPUTS, with_options
from crowdweave.cli.read_options import Command, reads_labels
from crowdweave.cli.terminal import progress_bar, say, say_receipt
from crowdweave.core.address import name_of_source
from crowdweave.core.errors import CrowdweaveError, listed, unknown
from crowdweave.core.watching import step

if TYPE_CHECKING:
    from crowdweave.models.base import Model

Remember = Callable[["cw.Result"], None]

gold_option = click.option(
    "--gold",
    metavar="FILE",
    help="Known true answers for some items, best drawn at random: a table of item and label, and "
    "task if there are several.",
)
settled_option = click.option(
    "--settled",
    metavar="FILE",
    help="Answers that a reviewer decided, as a table like --gold's or the file of a review. "
    "Unlike gold, they change only their own items.",
)
kind_option = click.option(
    "--kind",
    metavar="[TASK=]KIND",
    multiple=True,
    help="What the labels are: class, ordinal, number, tags, pair, spans, boxes or text. Guessed "
    "if left out.",
    shell_complete=names_in("kinds.registry", "KINDS"),
)
classes_option = click.option(
    "--classes",
    metavar="[TASK=]A,B,...",
    multiple=True,
    help="All the possible classes. For a scale, list them from low to high.",
)
_HISTORY_OPTIONS = [
    click.option(
        "--history",
        metavar="FILE",
        help="Start returning workers from their record in this file of past batches.",
    ),
    click.option("--remember", is_flag=True, help="Afterwards, add these labels to the history."),
]
_OPTIONS = [
    gold_option,
    settled_option,
    click.option(
        "--model",
        metavar="NAME",
        multiple=True,
        help="How to weigh the labels: auto (the default), majority, dawid-skene and more. If you name"
        " several, the best on the gold is used.",
        shell_complete=names_in("models.registry", "MODELS"),
    ),
    click.option(
        "--set",
        "settings",
        metavar="NAME=VALUE[,...]",
        multiple=True,
        help="Change a setting of the model. If you give several values, the best on the gold is used.",
    ),
    kind_option,
    classes_option,
    click.option(
        "--features",
        metavar="FILE",
        help="Also judge each item by its content: a table with a row for each item, or {text} for the"
        " text in the labels.",
    ),
    click.option("--seed", default=0, show_default=True, help="Seeds whatever the model draws at random."),
]


def fits_model(command: Command) -> Command:
    """Give a command the options for reading and fitting, and hand it `result`."""

    @functools.wraps(command)
    def fitting(
        labels: "cw.Labels",
        gold: str | None,
        settled: str | None,
        model: Sequence[str],
        settings: Sequence[str],
        kind: Sequence[str],
        classes: Sequence[str],
        features: str | None,
        seed: int,
        history: "cw.History | None",
        remember: Remember,
        client: object = None,
        output: Any = None,
        **options: Any,
    ) -> None:

        with progress_bar() as progress:
            result = cw.aggregate(
                labels,
                gold,
                models_of(model, settings),
                *declarations(kind, classes),
                history=history,
                features=features,
                seed=seed,
                progress=progress,
                settled=settled,
                client=client,
                output=output,
            )
        say_receipt(result.receipt)
        with result._opened() as live:
            command(result=live, **options)
            remember(live)

    return reads_labels(with_options(uses_history(fitting), _OPTIONS))


def uses_history(command: Command) -> Command:
    """Hand a command `history`, and `remember` to call with its result once all else has gone well."""

    @functools.wraps(command)
    def opening(history: str | None, remember: bool, **options: Any) -> None:
        store = None
        if history is not None:
            from crowdweave.history.file import existing

            store = cw.History(history)
            if not remember:
                existing(store.path)
        elif remember:
            raise CrowdweaveError("--remember needs a file to add to. Give --history FILE as well.")

        def add(result: "cw.Result") -> None:
            if store is not None and remember:
                with progress_bar() as progress, step("Adding to the history"):
                    receipt = store.add(result, name=batch_name(), progress=progress)
                say("\n".join(receipt.notes[len(result.receipt.notes) :]))

        command(history=store, remember=add, **options)

    return with_options(opening, _HISTORY_OPTIONS)


def batch_name() -> str | None:
    """After the first file of labels."""
    first = click.get_current_context().meta[INPUTS][0]
    return None if first == "-" else name_of_source(first)


def models_of(names: Sequence[str], settings: Sequence[str]) -> "list[Model]":
    return [variant for name in names or ["auto"] for variant in _variants(name, settings)]


def declarations(kind: Sequence[str], classes: Sequence[str]) -> tuple[Any, Any]:
    """Give the values of `kind=` and `classes=`, as functions of the tasks' names once those are known."""
    return (
        functools.partial(by_task, "--kind", kind) if kind else None,
        lambda names: {task: _split(text) for task, text in by_task("--classes", classes, names).items()},
    )


def by_task(flag: str, values: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """`TASK=VALUE` is for one task, and a bare value for all the others."""
    given: dict[str | None, str] = {}
    for value in values:
        if name := max((name for name in names if value.startswith(f"{name}=")), key=len, default=None):
            value = value[len(name) + 1 :]
        elif value.split(",")[0].partition("=")[2] and value.partition("=")[0].isidentifier():
            raise unknown("task", value.partition("=")[0], names)
        if given.setdefault(name, value) != value:
            raise CrowdweaveError(
                f"{flag} was given both {given[name]!r} and {value!r} for the same task. Keep one, or name "
                f"each one's task: {flag} TASK=..."
            )
    return {name: given[key] for name in names if (key := name if name in given else None) in given}


def _split(text: str) -> list[str]:
    """As a line of CSV, so that a class with a comma can be quoted."""
    try:
        return next(csv.reader([text], skipinitialspace=True), [])
    except csv.Error:
        raise CrowdweaveError(
            f"Cannot read --classes {listed([text])}. Part the classes with commas, and put one that holds a "
            "comma or a line break in double quotes."
        ) from None


def _variants(name: str, settings: Sequence[str]) -> "list[Model]":
    from crowdweave.models.registry import model_of

    model = model_of(name)
    grid: dict[str, list[Any]] = {}
    for setting in settings:
        key, has_value, values = setting.partition("=")
        if not has_value:
            raise CrowdweaveError(f"--set takes NAME=VALUE, such as max_iter=50, not {setting!r}.")
        key, known = key.replace("-", "_"), [field.name for field in fields(model)]
        if key not in known:
            raise unknown(f"setting of {name} named", key, known)
        grid[key] = [*grid.get(key, []), *(_parsed(value.strip()) for value in values.split(","))]
    return [
        replace(model, **dict(zip(grid, values, strict=True))) for values in itertools.product(*grid.values())
    ]


def _parsed(text: str) -> object:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)
