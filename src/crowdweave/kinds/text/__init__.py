"""Free text: transcripts, translations, and whatever else is typed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.fit import Columns, Tally
from crowdweave.core.kind import MadeUpCrowd, SkillWords
from crowdweave.core.labels import Task
from crowdweave.core.spelling import Spelling
from crowdweave.core.values import as_text, factorise
from crowdweave.kinds.shared.compared import Compared
from crowdweave.kinds.shared.merged import Merged
from crowdweave.kinds.text.drawing import aligned
from crowdweave.kinds.text.simulation import transcripts
from crowdweave.kinds.text.words import hashed, stand_alone, words_of
from crowdweave.models.text.edits import count_edits
from crowdweave.models.text.question import Texts, Wording
from crowdweave.numerics.arrays import ratio
from crowdweave.numerics.logspace import safe_log
from crowdweave.quality.items import rows_on
from crowdweave.report.task_view import TaskView
from crowdweave.view.charts import evenly
from crowdweave.view.editor import Editable, Editor
from crowdweave.view.page import Cell
from crowdweave.view.words import percent
from crowdweave.writers.exports.offers import FOR_TEXT
from crowdweave.writers.exports.sheet import Exportable

MOST_CHARACTERS = 20_000
"""In one text. Aligning two takes time in proportion to the product of their lengths."""
_MOST_COUNTED = 2000


class Text(Compared, Exportable, Editable):
    """A label is the text as typed. Texts are compared by their words, without case or punctuation."""

    name, noun, asks = "text", "free text", Texts
    exports = FOR_TEXT
    is_verbatim = True
    right_if, flaw = "every word matches", "have a word wrong"
    skill = SkillWords("F1 of words", "An F1 of about {} on words")

    def spell(self, counts: Mapping[str, int], spelling: Spelling) -> tuple[Mapping[str, str], list[str]]:
        return {text: text for text in counts}, []

    def parse(self, task: Task, known: pl.Series, spelling: Spelling) -> pl.Series:
        return as_text(known)

    def declare(self, task: Task, classes: pl.Series | None, spelling: Spelling) -> tuple[Task, list[str]]:
        task = replace(task, values=as_text(task.values), gold=as_text(task.gold))
        _refuse_long(task)
        return task, []

    def question(self, task: Task) -> Texts:
        values = as_text(task.values)
        words = words_of(pl.concat([values, as_text(task.gold)]))
        return task.asked(
            Texts,
            has_gold=task.has_gold,
            said=words.runs.take(task.label),
            gold=words.runs.take(len(values) + np.arange(len(task.items))),
            vocabulary=np.array(words.vocabulary, object),
            word_key=hashed(words.vocabulary),
            stands_alone=stand_alone(words.vocabulary),
            typed=np.array(values.to_list(), object)[task.label],
            form=words.form[words.runs.places(task.label)],
            forms=np.array(words.forms, object),
        )

    def merge(self, task: Task, answers: Wording) -> Merged:
        label = pl.Series("label", answers.text.tolist(), pl.String)
        return Merged(label, answers.confidence, answers.tally, weight=answers.weight)

    def tally(self, said: pl.Series, true: pl.Series) -> Tally:
        both = pl.concat([as_text(said), as_text(true)])
        texts, code = factorise(both)
        strings = words_of(texts).runs.strings[code]
        return count_edits(strings[: len(said)], strings[len(said) :])

    def figures(self, totals: Tally) -> Columns:
        edits = totals.near + totals.extra + totals.missed
        return {"word_error_rate": ratio(edits, totals.right + totals.near + totals.missed)}

    def remark(self, *figures: float) -> str:
        return f"A word error rate of about {figures[0]:.0%}." if np.isfinite(figures[0]) else ""

    def nearly_right(self, view: TaskView) -> str:
        """Find the chance for one word that, multiplied over each answer's words, gives the confidences."""
        ids, is_open = view.column(lambda task, own: (task.items, own.is_open))
        some = ids.gather(evenly(np.flatnonzero(is_open), _MOST_COUNTED))
        answers, confidence = rows_on(view.decided, some, lambda _, own: own.decisions[:2])
        if not (n_words := words_of(answers).runs.lengths.sum()):
            return ""
        share = np.exp(safe_log(confidence).sum() / n_words)
        return f"About {percent(share)} of the words are expected to be right."

    def draw(self, task: Task, item: int, labels: pl.Series, who: Sequence[str]) -> Cell:
        return aligned(as_text(labels), who)

    def editor(self, task: Task, item: int) -> Editor:
        return Editor("text", {"longest": MOST_CHARACTERS}, "drawn")

    def simulate(self, crowd: MadeUpCrowd) -> tuple[pl.DataFrame, pl.DataFrame]:
        return transcripts(crowd)


def _refuse_long(task: Task) -> None:
    lengths = task.values.str.len_chars().to_numpy()[task.label]
    longest = task.gold.str.len_chars().fill_null(0).to_numpy().astype(int)
    np.maximum.at(longest, task.layout.item, lengths)
    if len(items := task.items.filter(longest > MOST_CHARACTERS)):
        raise CrowdweaveError(
            f"Task {task.name!r} has a text of {longest.max():,} characters, and the limit is "
            f"{MOST_CHARACTERS:,}. Look at the labels and gold of {counted(len(items), 'item')}: "
            f"{listed(items)}. Remove those rows, or cut such items into shorter ones."
        )
