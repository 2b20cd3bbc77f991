"""Labels that are probably not what they seem: failed answers, marks for a gap, and free text."""

import re
import shlex
from collections.abc import Iterator

import numpy as np
import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.kind import Classed
from crowdweave.core.labels import Task
from crowdweave.core.spelling import Spelling
from crowdweave.core.values import TAG_SEPARATOR, as_numbers, as_text
from crowdweave.kinds.registry import are_measurements
from crowdweave.numerics.arrays import Bools

# What programs and spreadsheets write for no value. Nobody chooses these as a class beside numbers.
_NO_VALUE = r"^([+-]?(nan|inf|infinity)|<?na>?|null|undefined|#[a-z/0]+[!?]|#n/a|err:\d+)$"
# These may be a point of a short scale, but hardly a measurement.
_NO_ANSWER = (
    r"^(n/a|n\.a\.?|none|nil|[-.?]+|missing|unknown|skip(ped)?|invalid|refus(ed|al)|time.?out|"
    r".*\b(error|fail(ed|ure)?)\b.*)$"
)
_ORNAMENTS = re.compile(r"""^[\s"'`*_(\[\u201c\u2018]+|[\s"'`*_)\]\u201d\u2019.,;:!]+$""")
_FEWEST_TEXTS, _LONG_TEXT = 12, 25


def failed_answers(values: pl.Series, spelling: Spelling) -> Bools:
    """Mark the distinct labels that stand for a failed answer among numbers, such as `nan` or `#DIV/0!`."""
    numbers = as_numbers(values)
    if numbers.null_count() in (0, len(values)):
        return np.zeros(len(values), bool)
    is_word, is_void = numbers.is_null(), _matches(values, _NO_VALUE, spelling)
    is_lapse = _matches(values, _NO_ANSWER, spelling)
    if are_measurements(numbers.drop_nulls()):
        return (is_void | is_lapse).to_numpy()
    return (is_void & (is_void | is_lapse | ~is_word).all()).to_numpy()


def _matches(values: pl.Series, pattern: str, spelling: Spelling) -> pl.Series:
    """A label that the user maps to is meant, whatever it looks like."""
    texts = as_text(values)
    is_meant = texts.is_in(list(spelling.mapping.values()))
    return texts.str.strip_chars().str.to_lowercase().str.contains(pattern) & ~is_meant


def warnings_on(task: Task, spelling: Spelling) -> Iterator[str]:
    """Warn of each oddity among the labels of a task whose kind was guessed."""
    if task.kind.is_verbatim:
        return
    values, numbers = task.values, as_numbers(task.values)
    meant = list(spelling.mapping.values())
    if (mark := _gap_mark(numbers.filter(~as_text(values).is_in(meant)) if meant else numbers)) is not None:
        yield (
            f"Task {task.name!r} holds {mark}, which lies outside its other numbers and often marks a failed "
            f"answer. If it does, say --abstain {mark}. If it is a real label, say --map {mark}={mark}."
        )
    if not task.kind_is_guessed or values.dtype != pl.String or not numbers.has_nulls():
        return
    words = values.filter(numbers.is_null())
    if _is_free_text(task):
        yield _as_free_text(task)
    elif _has_stray_words(task, numbers):
        yield _with_stray_words(task, words)
    else:
        pattern = f"{_NO_VALUE}|{_NO_ANSWER}" if 2 * len(words) < len(values) else _NO_VALUE
        for word in words.filter(_matches(words, pattern, spelling)).head(3):
            yield (
                f"Task {task.name!r} has {word!r} as a class. If it marks a missing answer, say --abstain "
                f"{shlex.quote(word)}. If it is a real class, say --map {shlex.quote(f'{word}={word}')}."
            )
        yield from () if spelling.exact else _lookalikes(task, words, spelling)


def refuse_unfit_guess(task: Task) -> None:
    """Refuse to fit as classes what plainly is none, unless the user has named the kind."""
    if not (task.kind_is_guessed and isinstance(task.kind, Classed) and task.values.dtype == pl.String):
        return
    numbers = as_numbers(task.values)
    if _is_free_text(task) and 10 * len(task.values) > 9 * task.layout.n_labels > 9 * len(task.items):
        raise CrowdweaveError(_as_free_text(task))
    if _has_stray_words(task, numbers) and (numbers % 1 != 0).any():
        raise CrowdweaveError(_with_stray_words(task, task.values.filter(numbers.is_null())))


def _gap_mark(numbers: pl.Series) -> int | None:
    """Find a -1 among three or more numbers that are never negative, or a 99 far beyond all the others."""
    known = np.sort(numbers.to_numpy())[: numbers.count()]
    if len(known) < 4:
        return None
    if known[1] >= 0 and re.fullmatch(r"-(1|9+)", f"{known[0]:g}"):
        return int(known[0])
    return int(known[-1]) if re.fullmatch(r"99+", f"{known[-1]:g}") and known[-1] > 5 * known[-2] else None


def is_free_text(distinct: pl.Series, n_labels: int) -> bool:
    """Whether these distinct texts are most of the labels and long, or nearly all of many."""
    words = distinct.filter(as_numbers(distinct).is_null())
    is_long = words.str.len_chars().sum() > _LONG_TEXT * len(words)
    return (is_long and 2 * len(words) > n_labels > 3) or 10 * len(words) > 9 * n_labels >= 9 * _FEWEST_TEXTS


def _is_free_text(task: Task) -> bool:
    has_tags = task.values.str.contains(TAG_SEPARATOR, literal=True).sum() * 4 > len(task.values)
    return not has_tags and is_free_text(task.values, task.layout.n_labels)


def _as_free_text(task: Task) -> str:
    return (
        f"Task {task.name!r} seems to hold free text, and not classes: {len(task.values):,} of its "
        f"{counted(task.layout.n_labels, 'label')} differ, such as {listed(task.values.head(2))}. To "
        "merge transcripts or translations, say kind='text' (--kind text). Otherwise name another column "
        "with label= (--label). If they are classes, say kind='class' (--kind class)."
    )


def _has_stray_words(task: Task, numbers: pl.Series) -> bool:
    if numbers.null_count() in (0, len(numbers)):
        return False
    is_rare = 2 * np.count_nonzero(numbers.is_null().to_numpy()[task.label]) < len(task.label)
    return bool(is_rare) and are_measurements(numbers.drop_nulls())


def _with_stray_words(task: Task, words: pl.Series) -> str:
    return (
        f"Task {task.name!r} holds numbers, and also {listed(words)}. Drop those with abstain= (--abstain), "
        "or replace them with map= (--map). If all are classes, say kind='class' (--kind class)."
    )


def _lookalikes(task: Task, words: pl.Series, spelling: Spelling) -> Iterator[str]:
    """Find classes that differ only in quotes, stars or the like, as model judges write them."""
    plain = {spelling.key(word): word for word in words}
    bare = {word: plain.get(spelling.key(_ORNAMENTS.sub("", word)), word) for word in words}
    if pairs := [f"{word}={other}" for word, other in bare.items() if word != other]:
        yield (
            f"Task {task.name!r} has classes that differ only in punctuation. If they are one, say "
            f"{' '.join(f'--map {shlex.quote(pair)}' for pair in pairs[:5])}. If not, say --keep-spellings."
        )
