"""What the report shows of single pairs."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from crowdweave.core.labels import Task
from crowdweave.core.values import places
from crowdweave.kinds.pair.sides import LABELS, SIDES, readable
from crowdweave.models.pairs.question import BOTH_BAD, LEFT, RIGHT, TIE
from crowdweave.numerics.arrays import Floats, Ints
from crowdweave.quality.items import Decided, rows_on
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
    if not (said := view.fit.answers.fitted.census.said.sum(axis=0))[RIGHT + 1 :].any():
        return
    answers = view.decided(_answered)
    rows = [
        Row(name, share := float(answers[own].sum() / answers.sum()), percent(share))
        for name, own in _ENDINGS.items()
        if said[own].any()
    ]
    caption = (
        f"Workers picked no side in {percent(said[RIGHT + 1 :].sum() / said.sum())} of their labels. Pairs "
        "with no better side have no chosen and no rejected in the dataset."
    )
    yield Chart(
        "outcomes", "How the pairs came out", caption, Rows(share_axis("Share of the pairs"), rows, True)
    )


def _answered(_: Task, own: Decided) -> Ints:
    return np.bincount(places(own.decisions.label.drop_nulls(), LABELS), minlength=len(LABELS))


def _tally(_: Task, own: Decided) -> Floats:
    tally: Floats = own.fit.answers.inferred.tally
    return tally


def _disputed(task: Task, own: Decided) -> tuple[Ints, Floats]:
    """Give the items on which each side had its backers, and a key that puts the most divided first."""
    tally = _tally(task, own)
    against = np.minimum(tally[:, LEFT], tally[:, RIGHT]) / np.sqrt(tally.sum(axis=1).clip(1))
    return np.flatnonzero(against), -against[against > 0]


def _n_disputed(task: Task, own: Decided) -> int:
    return len(_disputed(task, own)[0])


def disputed_table(data: ReportData, view: TaskView, most_items: int) -> Iterator[Table]:
    """List the pairs on which the most labels go against each other."""
    if not len(ids := view.first(min(most_items, _MOST_DISPUTED), _disputed)):
        return
    task, answers, items = view.excerpt(ids)
    rows = [
        [
            Cell(_prompt(task, item)),
            *(Cell(_candidate(task, item, side)) for side in SIDES),
            *(figure(count, "{:,g}".format) for count in tally[[LEFT, RIGHT]]),
            figure(tally[RIGHT + 1 :].sum() or np.nan, "{:,g}".format),
            Cell(answers.label[item]),
            figure(answers.confidence[item], percent),
        ]
        for item, tally in zip(items, rows_on(view.decided, ids, _tally), strict=True)
    ]
    columns = [Column("Prompt", "prose"), Column("Left"), Column("Right")]
    columns += [Column(name, "number") for name in ("For left", "For right", "For neither")]
    columns += [Column("Answer"), Column("Confidence", "number")]
    share = f"{view.decided(_n_disputed):,} of {view.n_items:,}"
    caption = f"Each side had its backers on {share} pairs. The most divided come first."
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
