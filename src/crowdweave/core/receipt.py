"""The account of a read."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from crowdweave.core.errors import counted


@dataclass(frozen=True)
class Receipt:
    """Rows read, labels kept, labels dropped by reason, and every guess made on the way."""

    rows_read: int
    labels_kept: int = 0
    dropped: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [f"{counted(self.rows_read, 'row')} read, {counted(self.labels_kept, 'label')} kept"]
        lines += [f"{counted(n, reason)} dropped" for reason, n in self.dropped.items()]
        return "\n".join([*lines, *self.notes])


class Tally(str):
    """A note with a count or examples, which add up over the pieces of a file.

    Its `words` may hold `{n}`, `{s}` for a plural, `{about}`, and `{examples}` for the `most` least of them.
    """

    words: str
    n: int
    examples: Sequence[Any]
    most: int
    about: str

    def __new__(
        cls, words: str, n: int, examples: Sequence[Any] = (), most: int = 1, about: str = ""
    ) -> Self:
        examples = sorted(examples)[:most]
        shown = ", ".join(map(str, examples))
        note = super().__new__(cls, words.format(n=n, s="s" * (n != 1), examples=shown, about=about))
        note.words, note.n, note.examples, note.most, note.about = words, n, examples, most, about
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return Tally, (self.words, self.n, self.examples, self.most, self.about)


def notes_of_pieces(pieces: Iterable[Sequence[str]]) -> list[str]:
    """Give the notes on a file from those on its pieces."""
    found: dict[object, str] = {}
    for notes in pieces:
        seen = Counter[object]()
        for note in notes:
            if not isinstance(note, Tally):
                found[note] = note
                continue
            seen[topic := (note.words, note.about)] += 1
            if isinstance(before := found.get(key := (topic, seen[topic])), Tally):
                note = Tally(
                    note.words, before.n + note.n, [*before.examples, *note.examples], note.most, note.about
                )
            found[key] = note
    return list(found.values())


def noting(receipt: Receipt, *notes: str) -> Receipt:
    return replace(receipt, notes=(*receipt.notes, *notes))


def dropping(receipt: Receipt, reason: str, n: int) -> Receipt:
    """Count `n` more drops. The reason is a singular noun, such as "repeat"."""
    if not n:
        return receipt
    return replace(receipt, dropped={**receipt.dropped, reason: receipt.dropped.get(reason, 0) + int(n)})
