"""An audit as a notebook shows it."""

from crowdweave.certify import tables, words
from crowdweave.certify.progress import State
from crowdweave.certify.review import Review
from crowdweave.core.errors import counted
from crowdweave.core.prices import money
from crowdweave.view.page import Cell, Column, Notice, Overview, Stat, Table
from crowdweave.view.words import joined

_WHILE_OPEN = "next(20)", "record(decisions)", "estimates"
_WHEN_DONE = "dataset", "decisions", 'certificate("certificate.html")'
_COLUMNS = (
    Column("At most this share wrong", "number"),
    Column("More reviews", "number"),
    Column("Reviewed in all", "number"),
    Column("Cost", "number"),
    Column("Note", "prose"),
)


def card_of(review: Review) -> str:
    from crowdweave.report.html import render_card

    notices = [Notice("warn", "Take care.", text) for text in words.troubles(review)]
    title = f"Audit of {counted(len(review.frozen), 'answer')}"
    overview = Overview(title, words.headline(review), (), (), _stats(review), notices, ())
    if review.is_done:
        return render_card(overview, _WHEN_DONE)
    return render_card(overview, _WHILE_OPEN, [_estimates(review)])


def _stats(review: Review) -> list[Stat]:
    counts = words.counts_by_way(review)
    n_wrong, n_waiting = (len(review.progress.that_are(own)) for own in (State.WRONG, State.WAITING))
    ways = joined([f"{n:,} {way}" for way, (n, _) in counts.items()]) if counts else ""
    stats = [
        Stat("Reviewed", f"{sum(n for n, _ in counts.values()):,}", ways),
        Stat("Found wrong and mended", f"{n_wrong:,}", ""),
    ]
    if n_waiting and not review.is_done:
        stats.append(Stat("Waiting for a decision", f"{n_waiting:,}", ""))
    return stats


def _estimates(review: Review) -> Table:
    rows = [
        [
            Cell(words.exactly(rate)),
            Cell(f"about {n:,}" if n else "met"),
            Cell(f"{share:.0%}"),
            Cell("" if cost is None else f"about {money(cost)}"),
            Cell(note or ""),
        ]
        for rate, n, share, cost, note in tables.estimates(review).rows()
    ]
    return Table.of("Reviews still needed", "These are what the model expects.", _COLUMNS, rows)
