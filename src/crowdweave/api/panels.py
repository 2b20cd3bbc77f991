"""`panels`: which workers are worth their price."""

from collections.abc import Iterator
from contextlib import contextmanager

from crowdweave.api.read import labels_of
from crowdweave.api.result import Result, outcome_of
from crowdweave.core.labels import Labels
from crowdweave.encoding.declarations import Classes, Kinds, declare
from crowdweave.engine.run import seed_of
from crowdweave.pipeline.hidden_gold import told_of
from crowdweave.pipeline.outcome import ONE_BLOCK, Blocks
from crowdweave.pipeline.panels import panels_of
from crowdweave.pipeline.scores import orders_of, with_gold_as_given
from crowdweave.readers.gold import load_gold
from crowdweave.readers.prices import load_prices
from crowdweave.writers.frames import Table, styled


def panels(
    labels: object,
    gold: object = None,
    *,
    prices: object = 1,
    kind: Kinds = None,
    classes: Classes = None,
    seed: int = 0,
) -> Table:
    """Find the cheapest panel of workers for each level of accuracy on held-out gold.

    Returns a table of task, workers, cost, accuracy, low, high, answered, n_gold, verdict and evidence. A
    task's cheapest panel comes first, and all its workers together come last. The cost is for one item. The
    95% intervals allow for picking any row. The verdict says which cannot be told apart from the best.

    Args:
        labels: A path, a frame or `Labels`; or a `Result`, with its gold, kinds and classes.
        gold: Known answers to items drawn at random: a table of `[task,] item, label`, or a mapping.
        prices: The price of one label: a mapping from worker to price, a table or file of worker and price,
            or one number for all.
        kind: "class", "ordinal" or "tags", or a mapping from task to kind. Guessed if left out.
        classes: Every class, in order for an ordinal task, or a mapping from task to classes.
        seed: Seeds the folds, and who wins a tied vote.

    Example:
        >>> crowd = cw.simulate(items=100, workers=4, labels_per_item=4)
        >>> cw.panels(crowd.labels, crowd.gold, prices=0.25)["cost"].to_list()
        [0.25, ...1.0]
    """
    with checked(labels, gold, kind, classes, seed) as (given, blocks):
        return styled(panels_of(given, blocks, load_prices(prices), int(seed)).table, given.style)


@contextmanager
def checked(
    labels: object, gold: object, kind: Kinds, classes: Classes, seed: object
) -> Iterator[tuple[Labels, Blocks]]:
    """Refuse unsound arguments, and give the labels with their gold, and their blocks."""
    seed_of(seed)
    if not isinstance(labels, Result):
        given = labels_of(labels, kind)
        yield declare(given, kind, classes, load_gold(gold, given.column_names, given)), ONE_BLOCK
        return
    with outcome_of(labels, kind, classes).opened() as outcome:
        given = with_gold_as_given(outcome.with_every_item())
        given = declare(given, None, orders_of(given), load_gold(gold, given.column_names, given))
        yield given, told_of(outcome.blocks, given)
