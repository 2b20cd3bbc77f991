"""An audit's state in words, and its certificate."""

import math
from collections import Counter
from datetime import UTC, datetime
from importlib.metadata import version

import polars as pl

from crowdweave.certify import tables
from crowdweave.certify.progress import State
from crowdweave.certify.review import Review
from crowdweave.certify.sheets import code_of
from crowdweave.core.errors import counted
from crowdweave.core.prices import money
from crowdweave.view.words import joined, quoted, shown

WAYS = {"doubtful": "Most doubtful", "random": "Drawn at random", "chosen": "Chosen by the reviewer"}
_MOST_NAMED = 8


def exactly(share: float) -> str:
    return f"{100 * share:.10g}%"


def rounded_up(review: Review) -> str:
    """A bound is never rounded down, nor up past a target that it meets."""
    bound, target = review.bound, review.terms.error_rate
    steps = 10 ** (3 if not 0 < bound < 0.01 else 1 - math.floor(math.log10(bound)))
    rounded = math.ceil(round(bound * steps, 9)) / steps
    return exactly(min(rounded, target) if bound <= target else rounded)


def claim(review: Review) -> str:
    size, confidence = counted(len(review.frozen), "answer"), exactly(review.terms.confidence)
    return f"At most {rounded_up(review)} of the {size} are wrong, with {confidence} confidence."


def has_bound(review: Review) -> bool:
    """Whether the bound is worth stating. At first it says only that unreviewed answers may be wrong."""
    unreviewed = review.progress.n_undecided / len(review.frozen)
    return review.is_done or review.bound < max(unreviewed, 0.5)


def headline(review: Review) -> str:
    target = exactly(review.terms.error_rate)
    if has_bound(review):
        return f"{claim(review)} The target of {target} is {'met' if review.is_done else 'not met yet'}."
    size, confidence = counted(len(review.frozen), "answer"), exactly(review.terms.confidence)
    return (
        f"The target of {target} is not met yet. Doubtful answers are reviewed first, and then random ones. "
        f"The random ones will bound how many of the {size} are wrong, with {confidence} confidence."
    )


def status(review: Review) -> str:
    lines, progress = [headline(review)], review.progress
    if counts := counts_by_way(review):
        ways = [f"{n:,} {way}" for way, (n, _) in counts.items()]
        n_wrong = len(progress.that_are(State.WRONG))
        lines.append(f"Reviewed: {joined(ways)}. Found wrong and mended: {n_wrong:,}.{_spent(review)}")
    if (n_waiting := len(progress.that_are(State.WAITING))) and not review.is_done:
        lines.append(f"Handed out and waiting for a decision: {n_waiting:,}.")
    lines += troubles(review)
    if not review.is_done:
        lines += [
            "Reviews still needed, as the model expects:",
            *map(_estimate, tables.estimates(review).rows()),
        ]
    return "\n".join(lines)


def _estimate(row: tuple[float, int, float, float | None, str | None]) -> str:
    rate, n, share, cost, note = row
    price = "" if cost is None else f", at a cost of about {money(cost)}"
    needs = f"about {n:,}{price}, for {share:.0%} reviewed in all{f': {note}' if note else ''}"
    return f"  at most {exactly(rate):>4} wrong: {needs if n else 'met'}"


def _spent(review: Review) -> str:
    price = review.terms.price
    return "" if price is None else f" Spent: {money(price * len(review.progress.decisions))}."


def troubles(review: Review) -> list[str]:
    lines, n_skipped = [], len(review.progress.that_are(State.SKIPPED))
    if n_skipped:
        owed = review.n_owed(review.terms.error_rate)
        beyond = f" The target is out of reach until {owed:,} of them get a decision." if owed else ""
        lines.append(f"Skipped, and so counted as wrong: {n_skipped:,}.{beyond}")
    return lines + doubts(review)


def doubts(review: Review) -> list[str]:
    """Say where the reviews have gone against what the bound rested on."""
    lines = []
    if n_overturned := review.progress.n_known_wrong:
        lines.append(
            f"Reviewers overturned {n_overturned:,} of the answers that were gold or settled. The bound "
            "takes the rest of those to be right, so review them too if they are in doubt."
        )
    if review.is_broken:
        lines.append(
            "Later reviews found more errors than the random ones allowed for, so the bound now counts every "
            "unreviewed answer as wrong. It is cheaper to settle these decisions and start a new audit."
        )
    return lines


def costly(review: Review) -> list[str]:
    """Warn if the target means reviewing nearly everything."""
    rows = tables.estimates(review).filter(error_rate=review.terms.error_rate, note=tables.NEARLY_ALL)
    return [
        f"A target of {exactly(rate)} means reviewing nearly everything: about {n:,} of the "
        f"{counted(review.progress.n_undecided, 'unchecked answer')}. A higher error rate takes fewer. So do "
        "better labels, or one audit of several batches."
        for rate, n in rows.select(pl.col("error_rate", "n_reviews")).rows()
    ]


def counts_by_way(review: Review) -> dict[str, tuple[int, int]]:
    """For each way of choosing answers: how many have a decision, and how many of those were wrong."""
    progress = review.progress
    n, wrong = (
        Counter(tables.why(review, progress.that_are(*states)))
        for states in ((State.RIGHT, State.WRONG), (State.WRONG,))
    )
    return {way: (n[way], wrong[way]) for way in WAYS if n[way]}


def certificate(review: Review) -> str:
    from crowdweave.report.html import render_certificate

    frozen, progress, counts = review.frozen, review.progress, counts_by_way(review)
    n_known = len(frozen) - progress.n_open
    n_skipped = len(progress.that_are(State.SKIPPED))
    rows = [(WAYS[way], f"{n:,}", f"{n_wrong:,}") for way, (n, n_wrong) in counts.items()]
    others = {
        "Gold or settled before the audit": n_known,
        "Skipped, and counted as wrong": n_skipped,
        "Not reviewed": progress.n_undecided - n_skipped,
    }
    n_overturned = progress.n_known_wrong
    overturned = [f"{n_overturned:,}" if n_overturned else "", "", ""]
    rows += [(what, f"{n:,}", own) for (what, n), own in zip(others.items(), overturned, strict=True) if n]
    return render_certificate(
        claim=claim(review),
        target=exactly(review.terms.error_rate),
        confidence=exactly(review.terms.confidence),
        is_met=review.is_done,
        doubts=doubts(review),
        rows=rows,
        total=(f"{len(frozen):,}", f"{len(progress.that_are(State.WRONG)) + n_overturned:,}"),
        facts=_facts(review),
        has_known=n_known > 0,
        has_tasks=len(frozen.questions) > 1,
        version=version("crowdweave"),
    )


def _facts(review: Review) -> dict[str, str]:
    frozen, standing = review.frozen, review.progress.decisions.values()
    tasks = [
        quoted(shown(own.name, 40))
        + (f" (wrong if off by over {t:g})" if (t := own.tolerance) is not None else "")
        for own in frozen.questions
    ]
    names = Counter(shown(event.reviewer or "not named", 40) for event in standing)
    reviewers = [f"{name} ({n:,})" for name, n in names.most_common()]
    days = sorted({f"{datetime.fromtimestamp(event.time, UTC):%Y-%m-%d}" for event in standing})
    made = Counter(event.answer for event in review.progress.events if event.label is not None)
    facts = {
        "Tasks" if len(tasks) > 1 else "Task": joined(tasks, _MOST_NAMED),
        "Reviewers": joined(reviewers, _MOST_NAMED),
        "Recorded": " to ".join(dict.fromkeys(days[:1] + days[-1:])),
        "Decisions corrected": f"{sum(n > 1 for n in made.values()):,}",
        "Audit": f"{code_of(frozen)}, seed {review.terms.seed}",
    }
    return {name: text for name, text in facts.items() if text}
