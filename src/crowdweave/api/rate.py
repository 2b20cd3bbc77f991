"""`rate`: each class's true share, or the true mean score."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

from crowdweave.api.read import labels_of
from crowdweave.api.result import Result
from crowdweave.core.errors import unknown
from crowdweave.core.labels import Labels
from crowdweave.encoding.declarations import Classes, declare
from crowdweave.engine.run import Run
from crowdweave.models.registry import model_of
from crowdweave.pipeline.hidden_gold import told_of
from crowdweave.pipeline.outcome import ONE_BLOCK
from crowdweave.pipeline.rates import rates_of
from crowdweave.pipeline.scores import Drawn, Study, kinds_for_means, orders_of, with_gold_as_given
from crowdweave.readers.gold import load_gold
from crowdweave.writers.frames import Table


def rate(
    labels: object,
    gold: object = None,
    *,
    drawn: Drawn | None = None,
    by: str | None = None,
    pair: str | None = None,
    mean: bool = False,
) -> Table:
    """Estimate each class's true share, or the mean score, from a little gold, whatever the workers' bias.

    Returns a table of task, label, share, low, high, raw_share, n_gold and method. A mean has the columns
    mean and raw_mean in place of label, share and raw_share. The intervals cover 95%.

    Args:
        labels: A path, a frame or `Labels`; or a `Result`, with its gold, model, kinds and classes.
        gold: Known answers: a table of `[task,] item, label`, or a mapping from item to answer.
        drawn: How the gold was chosen: at "random"; "by-class", some of each true class; "by-answer",
            some of each answer that the labels gave; or "hand-picked", which allows no interval.
        by: An input of the items, such as "system". Each of its values gets its own rows, under that column.
        pair: An input that several items share, such as "prompt". Each of its values then counts once.
        mean: Give the mean of classes that are numbers, such as 1 to 5. Numbers always give their mean.

    Example:
        >>> crowd = cw.simulate(items=300)
        >>> cw.rate(crowd.labels, crowd.gold.sample(60, seed=0), drawn="random")["label"].to_list()
        ['c1', 'c2']
    """
    with study_of(labels, gold, drawn, mean) as study:
        return rates_of(study, by, pair)


@contextmanager
def study_of(labels: object, gold: object, drawn: Drawn | None, mean: bool) -> Iterator[Study]:
    """Check and open the arguments that `rate` and `compare` share."""
    if drawn is not None and drawn not in get_args(Drawn):
        raise unknown("way to draw gold called", drawn, get_args(Drawn))
    if not isinstance(labels, Result):
        given = _with_gold(with_gold_as_given(labels_of(labels)), gold, {}, mean)
        yield Study(given, model_of("auto"), Run(), drawn, mean, ONE_BLOCK)
        return
    with labels._outcome.opened() as outcome:
        given = with_gold_as_given(outcome.with_every_item())
        given = given if gold is None else _with_gold(given, gold, orders_of(given), mean)
        yield Study(given, outcome.model, outcome.run, drawn, mean, told_of(outcome.blocks, given))


def _with_gold(labels: Labels, gold: object, orders: Classes, mean: bool) -> Labels:
    known = load_gold(gold, labels.column_names, labels)
    return declare(labels, kinds_for_means(labels, known) if mean else None, orders, known)
