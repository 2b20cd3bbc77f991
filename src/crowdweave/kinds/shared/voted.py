"""All that follows from asking a model for votes on classes."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from crowdweave.core.fit import FromFeatures, HeldOut, TaskFit
from crowdweave.core.kind import Classed, Remembered
from crowdweave.core.labels import Task, Total
from crowdweave.core.record import Records, VotesRecord
from crowdweave.core.total import at_hand
from crowdweave.engine.shards import ByTask
from crowdweave.kinds.shared import counts
from crowdweave.learn.learnable import Learnable
from crowdweave.numerics.arrays import Floats, Ints, row_maxima, shares, winners
from crowdweave.quality.agreement import nominal_alpha
from crowdweave.quality.agreement_table import AgreeingByClass, Measure, measures
from crowdweave.quality.assessment import Assessable, Assessment, Suspicion
from crowdweave.quality.checks import LabelChecks
from crowdweave.quality.credits import credited
from crowdweave.quality.gains import Plannable, outlook_by_votes
from crowdweave.quality.misses import is_typical, trial_on_classes
from crowdweave.quality.one_answer import one_answer
from crowdweave.quality.panel import panels_of
from crowdweave.quality.reference import Habits
from crowdweave.quality.scoring import scored_assessment, unmeasured
from crowdweave.quality.suspicions import suspect_votes
from crowdweave.quality.sweeps import Referenced, referenced
from crowdweave.report.capabilities import Charted

if TYPE_CHECKING:
    from crowdweave.learn.evidence import FeatureRows

_LEAST_PROBABILITY = 1e-6


class Voted(Classed, Assessable, AgreeingByClass, Plannable, Remembered, Learnable, Charted):
    """A kind whose questions are all `Votes`. Each verb goes question by question."""

    outlook = staticmethod(outlook_by_votes)

    @abstractmethod
    def question_names(self, task: str, classes: pl.Series) -> list[tuple[str, tuple[str, ...]]]:
        """Name each question and its classes. By these a model matches it with a stored one."""

    @abstractmethod
    def merged(self, tables: Sequence[Floats], as_odds: bool = False) -> Floats:
        """Undo `by_question`, for probabilities or for factors on them."""

    @abstractmethod
    def labels_from(self, task: Task, choices: Ints) -> pl.Series:
        """Make a label of each row, which has a class for each question."""

    def with_mistakes(self, measured: Assessment, habits: Habits) -> Assessment:
        """Add what the last question shows of the way in which workers err."""
        return measured

    def fix(self, task: Task, answers: Floats) -> Floats:
        tables = [votes.with_gold_fixed(table.copy()) for votes, table in self.by_question(task, answers)]
        return self.merged(tables) if tables else answers

    def score(self, task: Task, answers: Floats, items: Ints) -> dict[str, Floats]:
        hits, chances = [], []
        for votes, table in self.by_question(task, answers):
            truth = np.arange(len(items)), votes.gold[items]
            hits.append(winners(table[items])[truth])
            chances.append(table[items][truth])
        return {"accuracy": np.ravel(hits), "log_loss": -np.log(np.ravel(chances).clip(_LEAST_PROBABILITY))}

    def assess(self, task: Task, graded: Total) -> Assessment:
        # Workers who give one answer whatever the item would vouch for each other.
        constant = one_answer(graded)
        graded, habits = referenced(task, graded, constant[0])
        if not habits:
            return replace(unmeasured(task, graded), one_answer=constant)
        chance = 1 / len(habits[0].log_shares)
        trial, is_fair = trial_on_classes(task, graded, chance), is_typical(task, graded)
        measured = scored_assessment(task, credited(graded, len(habits)), chance, trial, is_fair)
        del graded  # The nodes may let go of the credits.
        return self.with_mistakes(replace(measured, one_answer=constant), habits[-1])

    def suspect(self, task: Task, answers: Referenced, checks: LabelChecks) -> Suspicion:
        questions = self.by_question(task, answers.fitted)
        return suspect_votes(task, questions, answers.references, partial(self.labels_from, task))

    def class_agreement(self, task: Task, place: int) -> list[Measure]:
        panels = panels_of(at_hand(task), place)
        return measures(panels, nominal_alpha(panels), "Nominal")

    def pack(self, task: Task, fit: TaskFit[Floats], weighted: Total) -> list[bytes]:
        return counts.packed(weighted(self._counts), task.layout.n_workers)

    def _counts(self, task: Task, held: tuple[Referenced, Floats]) -> counts.Expected:
        answers, weight = held
        questions = (own for own in self.by_question(task, answers.fitted) if own[0].n_classes > 1)
        # The answers are tempered for errors that workers share. Counted so, they would blur good with poor.
        return ByTask(enumerate(counts.expected(v, shares(table**2), weight) for v, table in questions))

    def unpack(self, name: str, classes: pl.Series, blobs: pl.Series, worker: Ints, weight: float) -> Records:
        records = []
        for place, (question, names) in enumerate(self.question_names(name, classes)):
            if not place:
                owner, every = counts.rows_in(blobs, counts.row_type_of(len(names)))
            if (own := every["question"] == place).any():
                # Nameless classes match no others, as they must where only right and wrong were kept.
                names, rows = names if len(names) <= counts.MOST_CLASSES else ("",) * len(names), every[own]
                label, table = rows["label"].astype(np.int64), rows["counts"].astype(float) * weight
                records.append(VotesRecord(question, names, worker[owner[own]], label, table))
        return records

    def targets(self, task: Task, answers: Floats) -> list[Floats]:
        return [table for _, table in self.by_question(task, answers)]

    def with_features(
        self, task: Task, fit: TaskFit[Floats], rows: "FeatureRows"
    ) -> tuple[TaskFit[Floats], FromFeatures]:
        """The held-out gold gets the same evidence, so that its scores are those of the answers delivered."""
        from crowdweave.learn.evidence import weigh_classes

        before = np.pad(fit.answers, ((0, len(task.items) - len(fit.answers)), (0, 0)))
        questions = zip(self.by_question(task, before), rows.digests, strict=True)
        weighed = [weigh_classes(votes, table, digest, rows) for (votes, table), digest in questions]
        tables, lifts, doubts = zip(*weighed, strict=True)
        lift = self.merged(lifts, as_odds=True)
        fit = replace(fit, answers=self.merged(tables))
        heard = FromFeatures(rows.has_row, np.any(doubts, axis=0), lift)
        if fit.held_out is None:
            return fit, heard
        items = fit.held_out.items
        blind = self.lifted(fit.held_out.probabilities, lift[items])
        scores = [
            (winners(table)[np.arange(len(items)), votes.gold[items]], row_maxima(table))
            for votes, table in self.by_question(task, blind)
        ]
        accuracy, confidence = np.mean(scores, axis=(0, 2)).tolist()
        facts = {**fit.facts, "gold_accuracy": accuracy, "gold_confidence": confidence}
        return replace(fit, facts=facts, held_out=HeldOut(items, blind)), heard
