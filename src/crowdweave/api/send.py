"""`send`: answers or items to a live Label Studio project."""

from crowdweave.api.audit import Audit
from crowdweave.api.result import Result
from crowdweave.certify import exports as audited
from crowdweave.core.errors import CrowdweaveError
from crowdweave.core.labels import with_tasks
from crowdweave.core.receipt import Receipt
from crowdweave.core.watching import told_to
from crowdweave.engine.run import Progress
from crowdweave.sending.predictions import send_answers
from crowdweave.sending.tables import answers_from, plan_from
from crowdweave.sending.tasks import send_plan, send_review


def send(
    source: Result | Audit, project: str, *, items: object = None, progress: Progress | None = None
) -> Receipt:
    """Send the answers to a Label Studio project as predictions, or else some `items` as new tasks.

    Sending twice makes no duplicates, and nothing of yours is changed or deleted. The token comes from the
    environment variable LABEL_STUDIO_API_KEY. Returns a receipt, whose `labels_kept` counts what was written.

    Args:
        source: What `aggregate` or `audit` returned. An audit's answers have the reviewer's corrections.
        project: Its address, as a browser shows it.
        items: For a result, the table from `plan`. For an audit, the table from its `next`.
        progress: Called with a stage's name, the steps done, and the most that it may take.

    Example:
        >>> result = cw.aggregate(cw.simulate(items=100).labels)
        >>> project = "http://localhost:8080/projects/7"
        >>> cw.send(result, project, items=cw.plan(result, budget=20)).labels_kept  # doctest: +SKIP
        20
    """
    if not isinstance(source, Result | Audit):
        raise CrowdweaveError(
            f"send takes what aggregate or audit returned, not {type(source).__name__}. A plan is items=."
        )
    with told_to(progress):
        if isinstance(source, Result) and items is None:
            return send_answers(source._sheets(), project)
        if isinstance(source, Result):
            labels = with_tasks(source._outcome.labels, (own.task for own in source._sheets()))
            return send_plan(plan_from(items, labels), labels, project)
        if items is None:
            return send_answers(source._now(audited.sheets_of), project)
        return send_review(source._review, answers_from(items, source._review), project)
