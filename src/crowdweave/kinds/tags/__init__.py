"""Tags: each label is a set of them, and each tag is a yes-or-no question."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from crowdweave.core.fit import HeldOut, TaskFit, Weigher
from crowdweave.core.kind import Decisions, SkillWords
from crowdweave.core.labels import Task
from crowdweave.core.spelling import Spelling, merge_notes, tags_in
from crowdweave.core.values import NO_TAGS, TAG_SEPARATOR, as_text, pick, text_of
from crowdweave.core.votes import NO_GOLD, Votes
from crowdweave.kinds.shared.limits import refuse_too_many, refuse_undeclared
from crowdweave.kinds.shared.voted import Voted
from crowdweave.kinds.tags.report import disputed_table, tag_charts, tags_right
from crowdweave.kinds.tags.sets import held_in, lists_of, merged_tags, respelled, split_tags
from crowdweave.numerics.arrays import TIE, Bools, Floats, Ints
from crowdweave.numerics.logspace import safe_log
from crowdweave.quality.agreement import set_alpha
from crowdweave.quality.agreement_table import Measure, measures
from crowdweave.quality.panel import Panels
from crowdweave.report.reading import Strict
from crowdweave.view.editor import Editable, Editor


class Tags(Voted, Strict, Editable):
    """`Task.values` are the sets that were given, and the answers have each tag's chance of applying."""

    name = noun = "tags"
    takes_lists = True
    skill = SkillWords("Tags right", "About {} of tags right")
    charts, tables = staticmethod(tag_charts), staticmethod(disputed_table)
    right_if, flaw = "every tag matches", "have a tag wrong or missing"
    nearly_right = staticmethod(tags_right)

    def spell(self, counts: Mapping[str, int], spelling: Spelling) -> tuple[Mapping[str, str], list[str]]:
        merged = merged_tags(counts, spelling)
        return {text: respelled(text, merged) for text in counts}, merge_notes("tags", merged)

    def parse(self, task: Task, known: pl.Series, spelling: Spelling) -> pl.Series:
        texts = dict.fromkeys(as_text(known).drop_nulls().unique(), 1)
        tags = dict.fromkeys(tag for text in as_text(task.values) for tag in tags_in(text)) if texts else {}
        given = {spelling.key(tag): tag for tag in tags}
        spelled = {
            tag: given.get(spelling.key(tag), own) for tag, own in merged_tags(texts, spelling).items()
        }
        return as_text(known).replace({text: respelled(text, spelled) for text in texts})

    def declare(self, task: Task, classes: pl.Series | None, spelling: Spelling) -> tuple[Task, list[str]]:
        task = replace(task, gold=self.parse(task, task.gold, spelling))
        if classes is not None:
            classes = pick(task.classes, spelling.places(classes, task.classes)).fill_null(classes)
            refuse_undeclared(task, task.classes, classes)
            task = replace(task, kept_classes=classes)
        refuse_too_many(task.classes, task.name)
        return task, []

    def classes(self, task: Task) -> pl.Series:
        sets = split_tags(pl.concat([as_text(task.values), as_text(task.gold.drop_nulls())])).to_list()
        kept = [] if task.kept_classes is None else as_text(task.kept_classes).to_list()
        return pl.Series(sorted({*kept, *(tag for tags in sets for tag in tags)}), dtype=pl.String)

    def questions(self, task: Task) -> list[Votes]:
        """Whoever skipped the item is in none of them."""
        said, gold = (held_in(own, task.classes) for own in (task.values, task.gold))
        questions = []
        for place, (name, names) in enumerate(self.question_names(text_of(task.name), task.classes)):
            label = said[place].take(task.label).astype(np.int64)
            known = np.where(task.has_gold, gold[place], NO_GOLD)
            own = {"name": name, "tag": names[1], "names": names}
            questions.append(task.asked(Votes, label=label, gold=known, n_classes=2, **own))
        return questions

    def question_names(self, task: str, classes: pl.Series) -> list[tuple[str, tuple[str, ...]]]:
        return [(f"{task}/{tag}", (f"not {tag}", tag)) for tag in classes]

    def by_question(self, task: Task, answers: Floats) -> list[tuple[Votes, Floats]]:
        tables = (np.stack([1 - yes, yes], axis=1) for yes in answers.T)
        return list(zip(_votes(task), tables, strict=True))

    def merged(self, tables: Sequence[Floats], as_odds: bool = False) -> Floats:
        return np.stack([own[:, 1] / own[:, 0] if as_odds else own[:, 1] for own in tables], axis=1)

    def labels_from(self, task: Task, choices: Ints) -> pl.Series:
        return lists_of(choices > 0, task.classes)

    def join(self, task: Task, fits: Sequence[TaskFit[Floats]]) -> TaskFit[Floats]:
        """Average the figures over the tags, and tell the rest of the tag whose fit ended worst."""
        if not fits:
            return TaskFit(np.empty((len(task.items), 0)))
        worst = max(fits, key=lambda fit: (fit.ending.warning, fit.ending.iterations))
        figures = [name for name, value in worst.facts.items() if isinstance(value, float)]
        means = {name: float(np.mean([float(fit.facts[name]) for fit in fits])) for name in figures}
        ability = None if worst.ability is None else np.mean([np.asarray(f.ability) for f in fits], axis=0)
        weigh = worst.weigh and Weigher.of_all([fit.weigh for fit in fits])
        yes = np.array([fit.answers[:, 1] for fit in fits]).T
        blind = [fit.held_out.probabilities[:, 1] for fit in fits if fit.held_out]
        held_out = worst.held_out and HeldOut(worst.held_out.items, np.transpose(blind))
        return TaskFit(yes, ability, worst.ending, {**worst.facts, **means}, weigh, held_out=held_out)

    def decide(self, task: Task, answers: Floats) -> Decisions:
        """Choose the tags that are more likely than not. The confidence is that of the whole set."""
        holds, is_overturned = answers > 0.5 + TIE, np.zeros(len(task.items), bool)
        for votes, own in zip(_votes(task), holds.T, strict=True):
            is_overturned |= np.diff(votes.tally()).ravel() * np.where(own, 1, -1) < 0
        confidence, is_tie = np.where(holds, answers, 1 - answers).prod(axis=1), np.abs(answers - 0.5) <= TIE
        return Decisions(lists_of(holds, task.classes), confidence, is_tie.any(axis=1), is_overturned)

    def editor(self, task: Task, item: int) -> Editor:
        settings = {"classes": task.classes.to_list(), "separator": TAG_SEPARATOR, "none": NO_TAGS}
        return Editor("tags", settings, "listed")

    def worded(self, task: Task, item: int, label: str) -> str:
        return ", ".join(tags_in(label)) or NO_TAGS

    def says(self, task: Task, place: int) -> Bools:
        return _votes(task)[place].label > 0

    def lifted(self, answers: Floats, lift: Floats) -> Floats:
        return answers * lift / (answers * lift + 1 - answers)

    def agreement(self, task: Task, panels: Panels) -> list[Measure]:
        holds = held_in(task.values, task.classes)
        return measures(panels, set_alpha(panels, holds.T), "On sets (MASI)")

    def weight_of_features(
        self, fit: TaskFit[Floats], part: Floats, item: int
    ) -> tuple[int | None, float, float]:
        return None, np.abs(safe_log(part[item])).mean(), 1


def _votes(task: Task) -> Sequence[Votes]:
    return cast(Sequence[Votes], task.questions)
