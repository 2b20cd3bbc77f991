"""`substitute`: whether a model judge can stand in for the humans."""

from numbers import Real

from crowdweave.api.read import ids_of, labels_of
from crowdweave.api.result import Result, outcome_of
from crowdweave.core.errors import CrowdweaveError
from crowdweave.encoding.declarations import Classes, Kinds, declare
from crowdweave.pipeline.outcome import ONE_BLOCK
from crowdweave.pipeline.substitution import substitution_of
from crowdweave.writers.frames import Table, styled


def substitute(
    labels: object, judges: object, *, epsilon: float = 0.1, kind: Kinds = None, classes: Classes = None
) -> Table:
    """Test whether a judge can stand in for the human workers, by the alternative annotator test.

    Returns a row for each task and judge: task, worker, verdict, winning_rate, advantage, n_humans, n_items
    and evidence. The verdict is "can stand in", "not shown" or "not tested". No gold is needed.

    Args:
        labels: A path, a frame, `Labels` or a `Result`, with the labels of both the humans and the judges.
        judges: A worker's id, or a list of them. Every other worker is taken for a human.
        epsilon: The margin that a judge is given for being cheaper. The test's authors advise 0.1 against
            crowd workers, 0.15 against trained ones and 0.2 against experts.
        kind: "class", "ordinal", "number" or "tags", or a mapping by task. It sets how labels are compared.
        classes: Every class, in order for an ordinal task, or a mapping from task to classes.

    Example:
        >>> crowd = cw.simulate(items=100, workers=3, labels_per_item=3)
        >>> judge = crowd.gold.with_columns(worker=pl.lit("judge"))
        >>> cw.substitute(pl.concat([crowd.labels, judge], how="diagonal"), "judge")["verdict"].item()
        'can stand in'
    """
    if isinstance(epsilon, bool) or not (isinstance(epsilon, Real) and 0 <= float(epsilon) < 1):
        raise CrowdweaveError(f"epsilon must be a share from 0 up to 1, such as 0.1, not {epsilon!r}.")
    if not (named := ids_of(judges)):
        raise CrowdweaveError("Name the workers that are judges, with judges= (--judge).")
    if isinstance(labels, Result):
        with outcome_of(labels, kind, classes).opened() as outcome:
            table = substitution_of(given := outcome.labels, outcome.blocks, named, float(epsilon))
    else:
        given = declare(labels_of(labels, kind), kind, classes)
        table = substitution_of(given, ONE_BLOCK, named, float(epsilon))
    return styled(table, given.style)
