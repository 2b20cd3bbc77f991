"""`compare`: which of several systems is better."""

from crowdweave.api.rate import study_of
from crowdweave.pipeline.comparisons import comparisons_of
from crowdweave.pipeline.scores import Drawn
from crowdweave.writers.frames import Table


def compare(
    labels: object,
    gold: object = None,
    *,
    drawn: Drawn | None = None,
    by: str,
    pair: str | None = None,
    mean: bool = False,
) -> Table:
    """Estimate the true difference between every two groups of items, even if the workers flatter one.

    Returns a table of task, label, first, second, difference, low, high, told_apart, more_gold and note. The
    difference is the first group's share of the label less the second's; for mean scores the label is empty.
    Each interval covers 95%, and `told_apart` also allows for the number of comparisons in the task.

    Args:
        labels: A path, a frame or `Labels`; or a `Result`, with its gold, model, kinds and classes.
        gold: Known answers: a table of `[task,] item, label`, or a mapping from item to answer.
        drawn: How the gold was chosen: at "random", or "by-answer", some of each answer that the labels gave.
        by: The input of the items whose values are compared, such as "system".
        pair: An input that the groups share, such as "prompt". Two groups are compared on the values that
            both have, each counting once.
        mean: Compare the means of classes that are numbers, such as 1 to 5. Numbers always give their mean.

    Example:
        >>> said = ["pass"] * 90 + ["fail"] * 10 + ["pass"] * 30 + ["fail"] * 70
        >>> systems = ["new"] * 100 + ["old"] * 100
        >>> labels = pl.DataFrame({"item": range(200), "worker": "judge", "label": said, "system": systems})
        >>> gold = labels.select("item", "label").sample(60, seed=0)
        >>> table = cw.compare(labels, gold, drawn="random", by="system")
        >>> table.filter(label="pass").select("first", "second", "told_apart").rows()
        [('new', 'old', True)]
    """
    with study_of(labels, gold, drawn, mean) as study:
        return comparisons_of(study, by, pair)[0]
