"""The default model of text. docs/models/text.md describes it."""

from collections.abc import Sequence

from crowdweave.core.fit import Fit, TaskFit
from crowdweave.engine.run import Run
from crowdweave.engine.shards import split
from crowdweave.models.base import Specialist
from crowdweave.models.text.answers import answered
from crowdweave.models.text.fit import fit_slots
from crowdweave.models.text.pasting import weighed
from crowdweave.models.text.question import Texts, Wording
from crowdweave.models.text.spread import is_reworded

_WHOLE = (
    "has texts that differ widely, as translations do, so each answer is one worker's whole text. Its "
    "confidence is the chance of matching one reference word for word, which is low even for a good answer. "
    "It does not say whether the meaning is right, and a worker's word error rate counts other wordings "
    "as errors."
)


def fit_text(tasks: Sequence[Texts], run: Run) -> Fit[Wording]:
    return Fit(tuple(_fit_task(texts, run) for texts in tasks))


def _fit_task(texts: Texts, run: Run) -> TaskFit[Wording]:
    shards = split(texts, run)
    if not texts.n_labels:
        return TaskFit(shards.gather(Texts.blank))
    fitted, crowd, ending = fit_slots(weighed(shards, texts.per_worker), texts.reputation)
    is_wide = is_reworded(fitted)
    return TaskFit(
        answered(fitted, is_wide),
        crowd.ability,
        ending,
        facts={"merged": "whole texts" if is_wide else "word by word"},
        caution=_WHOLE if is_wide else "",
    )


SPECIALIST = Specialist(
    Texts,
    fit_text,
    "aligning the texts and voting on each word (after Fiscus, 1997), weighted by each worker's error rate "
    "and each word's difficulty, or by choosing one worker's whole text where the texts differ widely",
    (
        "Fiscus, J. G. (1997). A post-processing system to yield reduced word error rates: Recognizer Output "
        "Voting Error Reduction (ROVER). IEEE Workshop on Automatic Speech Recognition and Understanding.",
    ),
)
