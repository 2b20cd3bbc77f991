"""A sum over blocks in a fixed tree of halves, so that its bits are the same wherever the blocks lie."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Subtotal(NamedTuple):
    first: int
    last: int
    """The block after its last."""
    value: Any


def folded(parts: Iterable[Subtotal], n_blocks: int, combine: Callable[[Any, Any], Any]) -> list[Subtotal]:
    """Combine neighbours, as far as the tree allows without the other blocks."""
    sums: list[Subtotal] = []
    for part in parts:
        while sums and _is_branch(sums[-1].first, part.last, n_blocks):
            before = sums.pop()
            part = Subtotal(before.first, part.last, combine(before.value, part.value))
        sums.append(part)
    return sums


def _is_branch(first: int, last: int, n_blocks: int) -> bool:
    low, high = 0, n_blocks
    while (low, high) != (first, last):
        middle = (low + high) // 2
        if first < middle < last:
            return False
        low, high = (low, middle) if last <= middle else (middle, high)
    return True
