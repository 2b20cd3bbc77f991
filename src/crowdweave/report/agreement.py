"""How far a task's workers agree, as a chart and in words."""

from collections.abc import Iterator

import numpy as np

from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import Chart, Row, Rows, score_axis
from crowdweave.view.words import fixed

RELIABLE = 0.8, "Usually called reliable"
_MEASURES = {
    "raw": "Labels that match",
    "krippendorff_alpha": "Krippendorff's \N{GREEK SMALL LETTER ALPHA}",
    "fleiss_kappa": "Fleiss's κ",
    "cohen_kappa": "Cohen's κ",
    "gwet_ac1": "Gwet's AC1",
}


def agreement_chart(view: TaskView) -> Iterator[Chart]:
    known = [row for row in view.agreement.values() if not np.isnan(row.value)]
    if not known or view.is_tiny:
        return
    rows = [Row(_MEASURES[row.measure], row.value, fixed(row.value), row.low, row.high) for row in known]
    axis = score_axis("Agreement, with its 95% interval", min(row.low for row in rows))
    caption = f"{view.agreement['raw'].note} {agreement_in_words(view)}"
    yield Chart("agreement", "How far workers agree", caption.strip(), Rows(axis, rows, guide=RELIABLE))


def agreement_in_words(view: TaskView) -> str:
    alpha = view.agreement["krippendorff_alpha"]
    meaning = alpha.note.partition(": ")[2].partition(". ")[0].removesuffix(".")
    if np.isnan(alpha.value) or view.is_tiny:
        return ""
    return f"Agreement is {meaning}." if meaning[0].isdigit() else f"{meaning.capitalize()}."
