"""The default model."""

from collections.abc import Sequence
from dataclasses import dataclass

from crowdweave.core.fit import Estimates, Fit
from crowdweave.core.questions import Question
from crowdweave.core.votes import Ratings, Votes
from crowdweave.engine.run import Run
from crowdweave.models import boxes, pairs, spans, text
from crowdweave.models.auto.classes import fit_classes
from crowdweave.models.base import ClassModel, Footprint, NumberModel
from crowdweave.models.dawid_skene import DawidSkene
from crowdweave.models.ebcc import EBCC
from crowdweave.models.numbers.default import fit_ratings
from crowdweave.models.tlc import TLC
from crowdweave.numerics.arrays import Floats

SPECIALISTS = {own.SPECIALIST.asks: own.SPECIALIST for own in (pairs, spans, boxes, text)}


@dataclass(frozen=True, kw_only=True)
class Auto(ClassModel, NumberModel):
    """The default, for every kind of label. It has no settings."""

    name = "auto"
    method = (
        "a calibrated pool of a hierarchical model of worker ability (after Mo et al., 2013), a confusion "
        "matrix for each worker (Dawid and Skene, 1979; for two classes also with subtypes, after Li et al.,"
        " 2019, ICML) and the vote, discounting workers who copy one another"
    )
    works = (*TLC.works, *DawidSkene.works, *EBCC.works)
    footprint = Footprint(label=5, shard_cell=7)
    uses_history = shrinks = shares_workers = True
    accepts = Votes, Ratings, *SPECIALISTS

    def cited(self, question: type[Question]) -> tuple[str, Sequence[str]]:
        if question in SPECIALISTS:
            return SPECIALISTS[question].method, SPECIALISTS[question].works
        for_numbers = "a model of each worker's bias, scale and noise", ()
        return for_numbers if question is Ratings else super().cited(question)

    def fit_votes(self, tasks: Sequence[Votes], run: Run) -> Fit[Floats]:
        return fit_classes(tasks, run)

    def fit_ratings(self, tasks: Sequence[Ratings], run: Run) -> Fit[Estimates]:
        return fit_ratings(tasks, run)
