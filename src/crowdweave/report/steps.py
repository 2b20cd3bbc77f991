"""What to do next, the most useful first."""

from collections.abc import Sequence

from crowdweave.core.errors import counted
from crowdweave.quality.workers import WATCH
from crowdweave.report.data import ReportData
from crowdweave.report.gold import contradicted
from crowdweave.report.plan import Offer
from crowdweave.report.reading import fitness_of
from crowdweave.report.task_view import TaskView
from crowdweave.view.page import Step
from crowdweave.view.words import quoted, roughly, shown

_MOST_STEPS = 4
_WEAK_AGREEMENT = 0.4
_REVIEW = "crowdweave review"


def next_steps(
    data: ReportData, detailed: Sequence[TaskView], offer: Offer | None, first_list: str
) -> list[Step]:
    """`first_list` is the anchor of the items to review first."""
    steps, classed = [], [view for view in data.views if view.n_ranked]
    doubts = [view.fit.distrust for view in data.views if view.fit.distrust is not None]
    if doubts:
        text = doubts[0].advice if len({own.advice for own in doubts}) == 1 else "Each says what to do."
        steps.append(Step(f"Act on the warning{'s' * (len(data.alarms) > 1)}", text))
    concluded = (
        own for view in detailed if view.conclusion and view.is_trusted for own in view.conclusion.steps
    )
    steps += {own.title: own for own in concluded}.values()
    if missed := contradicted(classed):
        text = "Gold found more errors among them than expected. Review more, or ask for a lower rate with"
        steps.append(Step("Look at accepted answers too", text, data.anchor(missed[0]), "--error-rate"))
    if n_review := sum(view.n_to_review for view in classed):
        caught = sum(view.expected_wrong - view.accepted.expected_errors for view in classed)
        held = f"They are expected to hold {roughly(caught)} of the errors. "
        text = held if caught >= 1 and not doubts else ""
        text += "Decide them with"
        steps.append(Step(f"Review {counted(n_review, 'answer')}", text, first_list, _REVIEW))
    if not classed and first_list:
        text = "Each task lists those whose ratings differ most. Decide them with"
        steps.append(Step("Review the disputed items", text, first_list, _REVIEW))
    if all(view.is_tiny for view in data.views) and any(view.n_open for view in data.views):
        steps.append(Step("Label more items", "So few say little about the workers, or about the answers."))
    if n_flagged := int((data.levels >= WATCH).sum()):
        text = "Read the evidence first. It is no reason to withhold pay."
        steps.append(Step(f"Look at {counted(n_flagged, 'worker')}", text, "workers"))
    if unchecked := [view for view in data.views if view.n_open > 50 and view.n_gold < 10]:
        each = " in each task" if len(unchecked) > 1 else ""
        text = f"Answer about 50 random items{each} yourself, and run again with"
        steps.append(Step("Add some gold", text, command="--gold FILE"))
    if offer and offer.mended >= 1 and n_review:
        text = f"On the right items, they are expected to mend {roughly(offer.mended)} of the errors."
        steps.append(Step(f"Buy {counted(offer.n_labels, 'more label')}", text, "plan"))
    alphas = {view: view.agreement["krippendorff_alpha"] for view in detailed if not view.is_tiny}
    if weak := [view for view, alpha in alphas.items() if alpha.high < _WEAK_AGREEMENT]:
        worst = min(weak, key=lambda view: alphas[view].value)
        most = ", most of all" if len(alphas) == len(data.views) else ""
        where = f"{most} in {quoted(shown(worst.name, 32))}" if len(data.views) > 1 else ""
        text = f"Workers often disagree{where}. See where they split."
        steps.append(Step("Check the instructions", text, data.anchor(worst)))
    is_rough = any(own and not own.is_fit for own in map(fitness_of, data.views))
    if not (n_review or doubts or missed or is_rough) and any(view.n_answers for view in data.views):
        text = (
            "All are sure enough for the expected error that you asked for."
            if classed
            else "Each estimate comes with its own interval."
        )
        steps.append(
            Step(
                "Use the answers",
                text if any(s.n_open for s in data.views) else "They were all known already.",
            )
        )
    return steps[:_MOST_STEPS] or [Step("Collect labels", "No item has any yet.")]
