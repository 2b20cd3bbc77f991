"""Timestamps, as seconds since 1970. One with no zone is taken for UTC.

polars' `str.to_datetime` takes one format a column, ignores zones such as PST, and reads 3/4 as 3 April.
"""

import re
from datetime import UTC, datetime

import polars as pl

from crowdweave.core.errors import CrowdweaveError, listed
from crowdweave.core.receipt import Tally
from crowdweave.core.values import as_numbers

_ZONES = {
    "UTC": 0,
    "GMT": 0,
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
}
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?\s*(?P<half>[ap]m)?"
    rf"\s*(?:z|(?P<zone>{'|'.join(_ZONES)})|(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?"
)
_LATER = rf"(?:(?:t|,?\s+){_CLOCK})?"
_YEAR, _MONTH, _DAY = r"(?P<year>\d{4})", r"(?P<month>\d\d?)", r"(?P<day>\d\d?)"
_NAME = r"(?P<name>[a-z]{3})[a-z]*"
_PLAIN = [
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}{_LATER}",
    rf"[a-z]{{3}} {_NAME} +{_DAY} {_CLOCK} {_YEAR}",
    rf"(?:[a-z]{{3}}, )?{_DAY}[ -]{_NAME}[ -]{_YEAR}{_LATER}",
    rf"{_NAME} {_DAY},? {_YEAR}{_LATER}",
    rf"{_DAY}\.{_MONTH}\.{_YEAR}{_LATER}",
]
_MONTH_FIRST = rf"{_MONTH}[-/]{_DAY}[-/]{_YEAR}{_LATER}"
_DAY_FIRST = rf"{_DAY}[-/]{_MONTH}[-/]{_YEAR}{_LATER}"
_LATEST_SECONDS = 1e11


def seconds_of(column: pl.Series, notes: list[str], month_first: bool = False) -> pl.Series:
    """Plain numbers are kept, since they give an order. `month_first` is for a platform that writes so."""
    if column.dtype in (pl.Datetime, pl.Date):
        return column.dt.epoch("us") / 1e6
    if column.dtype != pl.String:
        return _scaled(column.to_physical().cast(pl.Float64, strict=False))
    cells = column.str.strip_chars().replace("", None)
    if (numbers := as_numbers(cells)).null_count() == cells.null_count():
        return _scaled(numbers)
    texts = cells.drop_nulls().unique()
    seconds = _parsed(texts, _PLAIN)
    if seconds.has_nulls():
        seconds = seconds.fill_null(_slashed(texts, seconds, month_first, notes))
    if seconds.has_nulls():
        unread = listed(texts.filter(seconds.is_null()).sort(), 3)
        raise CrowdweaveError(f"Cannot read the times {unread}. Write them as 2024-05-31T14:30:00.")
    return cells.replace_strict(texts, seconds, default=None, return_dtype=pl.Float64)


def between(started: str | None, finished: str | None) -> float | None:
    """The seconds from one ISO time to another, if both can be read."""
    try:
        first, last = (datetime.fromisoformat(text or "") for text in (started, finished))
        return (
            last.replace(tzinfo=last.tzinfo or UTC) - first.replace(tzinfo=first.tzinfo or UTC)
        ).total_seconds()
    except (TypeError, ValueError):
        return None


def _scaled(numbers: pl.Series) -> pl.Series:
    """Milliseconds, and finer, are told by their size."""
    top, scale = float(numbers.filter(numbers.is_finite()).to_numpy().max(initial=0)), 1.0
    while top / scale > _LATEST_SECONDS:
        scale *= 1000
    return numbers / scale


def _slashed(texts: pl.Series, plain: pl.Series, month_first: bool, notes: list[str]) -> pl.Series:
    months, days = (plain.fill_null(_parsed(texts, [pattern])) for pattern in (_MONTH_FIRST, _DAY_FIRST))
    if months.null_count() != days.null_count():
        return min(months, days, key=pl.Series.null_count)
    if not (month_first or months.has_nulls() or months.equals(days)):
        example = listed(texts.filter(months != days).sort().head(1))
        if not months.rank().equals(days.rank()):
            raise CrowdweaveError(
                f"The time {example} may start with the month or the day. Write it as 2024-05-31."
            )
        words = "read times such as {examples} with the month first; the other way gives the same order"
        notes.append(Tally(words, 0, [example]))
    return months


def _parsed(texts: pl.Series, patterns: list[str]) -> pl.Series:
    seconds = pl.repeat(None, len(texts), dtype=pl.Float64, eager=True)
    for pattern in patterns:
        if seconds.has_nulls():
            parts = texts.str.extract_groups("(?i)^" + re.sub(r"\\d", "[0-9]", pattern) + "$").struct.unnest()
            seconds = seconds.fill_null(parts.select(_seconds("name" in parts)).to_series())
    return seconds


def _seconds(has_month_name: bool) -> pl.Expr:
    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)

    month = pl.col("month")
    if has_month_name:
        month = pl.col("name").str.to_lowercase().replace(_MONTHS, [str(n) for n in range(1, 13)])
    date = pl.concat_str("year", month, "day", separator="-").str.to_date("%Y-%m-%d", strict=False)
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "pm"))
    zone = pl.col("zone").str.to_uppercase().replace_strict(_ZONES, default=0)
    offset = (number("hours") + number("minutes") / 60) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    start = date.cast(pl.Float64) * 86400 + (hour - zone - offset) * 3600
    return start + number("minute") * 60 + number("second")
