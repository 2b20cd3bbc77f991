"""Numbers as people type them: `2,5`, `1.234,5`, `1,234.5`, `3.0`."""

import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.receipt import Tally
from crowdweave.core.spelling import Spelling
from crowdweave.core.values import as_numbers

_GROUP = r"[ \u{a0}\u{202f}']"
_WITH_COMMA = rf"^\s*[+-]?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:\.|{_GROUP})[0-9]{{3}})+)(?:,[0-9]+)?\s*$"
_WITH_POINT = rf"^\s*[+-]?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:,|{_GROUP})[0-9]{{3}})+)(?:\.[0-9]+)?\s*$"
_ROUNDABOUT = r"^\s*[+-]?(?:(?:0|[1-9][0-9]{0,14})\.0+|[0-9](?:\.[0-9]+)?[eE][+-][0-9][0-9]?)\s*$"
_UNUSUAL_SIGNS = r"[\u{2212}\u{ff10}-\u{ff19}]"


def may_need_tidying(cells: pl.Series, decimal: str | None) -> bool:
    """Quick to say no to words, which sort after the digits, and to one or two digits."""
    if cells.dtype != pl.String or (str(cells.min()) > "9" and str(cells.max()) <= "~"):
        return False
    pattern = rf"[0-9],[0-9]|[0-9]\.0+\s*$|[0-9][eE][+-]|{_UNUSUAL_SIGNS}"
    return bool((cells.str.len_bytes() > 2).any() and (decimal or cells.str.contains(pattern).any()))


def plain_numbers(cells: pl.Series, decimal: str | None, where: str, notes: list[str]) -> pl.Series:
    """Each number in its plainest form, and every other cell as it is."""
    if not may_need_tidying(cells, decimal):
        return cells
    old = cells.drop_nulls().unique().sort()
    new = _with_points(old, decimal, where)
    hint = "" if new.equals(old) else " (--decimal sets the decimal mark)"
    odd = new.filter(new.str.contains(f"{_ROUNDABOUT}|{_UNUSUAL_SIGNS}")).unique()
    keys = pl.Series(list(map(Spelling().key, odd)), dtype=pl.String)
    is_number = as_numbers(keys).is_not_null()
    new = new.replace(odd.filter(is_number), keys.filter(is_number))
    if (changed := old != new).any():
        example = f"{listed(old.filter(changed).head(1))} as {listed(new.filter(changed).head(1))}"
        notes.append(Tally("in {about}, read numbers such as {examples}" + hint, 0, [example], about=where))
    return cells.replace(old.filter(changed), new.filter(changed))


def with_decimal_points(cells: pl.Series) -> pl.Series:
    """For a column that no flag speaks of, so one that is ambiguous stays as it is."""
    if not cells.str.contains("[0-9],[0-9]").any():
        return cells
    old = cells.drop_nulls().unique()
    try:
        return cells.replace(old, _with_points(old, None, ""))
    except CrowdweaveError:
        return cells


def _with_points(texts: pl.Series, decimal: str | None, where: str) -> pl.Series:
    """Where most of the distinct texts are numbers, those get a decimal point and lose their grouping."""
    fits = {",": texts.str.contains(_WITH_COMMA), ".": texts.str.contains(_WITH_POINT)}
    if decimal is None:
        has_comma, has_point = (texts.str.contains(mark, literal=True) for mark in ",.")
        possible = [mark for mark, fit in fits.items() if fit.filter(has_comma).all()]
        n_numbers = (has_comma | as_numbers(texts).is_not_null()).sum()
        if not (possible and has_comma.any()) or 2 * n_numbers < len(texts):
            return texts
        if len(possible) > 1 and (has_point & ~fits[","]).any():
            possible = ["."]
        if len(possible) > 1 or (possible == [","] and (has_point & fits[","] & fits["."]).any()):
            raise CrowdweaveError(
                f"In {where}, it is not clear whether the comma of {listed(texts.filter(has_comma), 3)} "
                "marks decimals or thousands. Name the decimal mark: --decimal , or --decimal . (decimal=)."
            )
        (decimal,) = possible
    plain = texts.str.replace_all(rf"[^0-9+\-{decimal}]", "").str.replace(",", ".", literal=True)
    return plain.zip_with(fits[decimal], texts)
