"""What the report shows of single pairs."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from crowdweave.core.labels import Task
from crowdweave.core.values import places
from crowdweave.kinds.pair.sides import LABELS, SIDES, readable
from crowdweave.models.pairs.question import BOTH_BAD, LEFT, RIGHT, TIE
from crowdweave.report.data import ReportData
from crowdweave.report.handing_back import as_part
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import Chart, Row, Rows, share_axis
from crowdweave.view.page import Cell, Column, Passage, Said, Stretch, Table, figure
from crowdweave.view.words import percent, shown, shown_id

_LONGEST_NAME, _LONGEST_PROMPT, _LONGEST_ANSWER = 60, 200, 400
_MOST_DISPUTED = 20
_ENDINGS = {"One side is better": [LEFT, RIGHT], "Tie": [TIE], "Both bad": [BOTH_BAD]}


def outcome_chart(view: TaskView) -> Iterator[Chart]:
    """Left and right are counted together, since they only follow the candidates' names."""
    said, answers = view.fit.answers.inferred.asked.outcome, places(view.decisions.label.drop_nulls(), LABELS)
    if not (said > RIGHT).any():
        return
    rows = [
        Row(name, share := float(np.isin(answers, own).mean()), percent(share))
        for name, own in _ENDINGS.items()
        if np.isin(said, own).any()
    ]
    caption = (
        f"Workers picked no side in {percent((said > RIGHT).mean())} of their labels. Pairs with no better "
        "side have no chosen and no rejected in the dataset."
    )
    yield Chart(
        "outcomes", "How the pairs came out", caption, Rows(share_axis("Share of the pairs"), rows, True)
    )


def disputed_table(data: ReportData, view: TaskView, most_items: int) -> Iterator[Table]:
    """List the pairs on which the most labels go against each other."""
    tally, task = view.fit.answers.inferred.tally, view.task
    against = np.minimum(tally[:, LEFT], tally[:, RIGHT]) / np.sqrt(tally.sum(axis=1).clip(1))
    items = np.flatnonzero(against > 0)
    rows = [
        [
            Cell(_prompt(task, item)),
            *(Cell(_candidate(task, item, side)) for side in SIDES),
            *(figure(count, "{:,g}".format) for count in tally[item, [LEFT, RIGHT]]),
            figure(tally[item, RIGHT + 1 :].sum() or np.nan, "{:,g}".format),
            Cell(view.decisions.label[item]),
            figure(view.decisions.confidence[item], percent),
        ]
        for item in items[np.argsort(-against[items], kind="stable")][
            : min(most_items, _MOST_DISPUTED)
        ].tolist()
    ]
    columns = [Column("Prompt", "prose"), Column("Left"), Column("Right")]
    columns += [Column(name, "number") for name in ("For left", "For right", "For neither")]
    caption = (
        f"Each side had its backers on {len(items):,} of {len(tally):,} pairs. The most divided come first."
    )
    if rows:
        columns += [Column("Answer"), Column("Confidence", "number")]
        yield as_part(view, Table.of("Disputed pairs", caption, columns, rows))


def drawn(task: Task, item: int, labels: pl.Series, who: Sequence[str]) -> Cell:
    """Show the prompt, each label by the name of its winner, and both answers' texts."""
    names = {side: _candidate(task, item, side) for side in SIDES}
    row = task.inputs[item]
    texts = {side: readable(row[f"{side}_text"]).item() for side in SIDES if f"{side}_text" in row}
    if not texts and any(len(str(task.inputs[side][item])) > _LONGEST_NAME for side in SIDES):
        # The candidates are the answers themselves.
        names, texts = {side: side for side in SIDES}, {side: task.inputs[side][item] for side in SIDES}
    named = (names.get(label, label) for label in labels)
    said = [Said(own, name, place == 0) for place, (own, name) in enumerate(zip(named, who, strict=True))]
    passages = [
        Passage(names[side], [Stretch(shown(text or "", _LONGEST_ANSWER))], side == labels[0])
        for side, text in texts.items()
    ]
    is_plain = passages or all(name in shown_id(task.items[item]) for name in names.values())
    note = "" if is_plain else " against ".join(names.values())
    return Cell("" if task.texts is None else _prompt(task, item), note=note, said=said, passages=passages)


def _candidate(task: Task, item: int, side: str) -> str:
    return shown(task.inputs[side][item], _LONGEST_NAME)


def _prompt(task: Task, item: int) -> str:
    prompt = task.inputs["prompt"][item] if "prompt" in task.inputs else None
    return "" if prompt is None else shown(prompt, _LONGEST_PROMPT)
