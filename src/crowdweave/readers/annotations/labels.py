"""From a format's files to a long table of labels."""

import re
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, cast

import polars as pl

from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.kind import Marked
from crowdweave.core.labels import DEFAULT_TASK
from crowdweave.core.receipt import Receipt
from crowdweave.encoding.inputs import INPUT
from crowdweave.kinds.registry import kind_named
from crowdweave.readers.annotations.entries import Paths
from crowdweave.readers.annotations.formats import load
from crowdweave.readers.annotations.names import by_file_name, with_workers
from crowdweave.readers.annotations.work import Findings, Format, Work
from crowdweave.readers.choices import Choices
from crowdweave.readers.marks.gathering import gathered
from crowdweave.readers.options import FILE_NAME, Options, Source

_FOR_TABLES = {"item", "item_parts", "label", "task", "time", "seconds", "text", "gold_column"}
_FOR_TABLES |= {"separator", "decimal", "sheet"}
_GOLD = re.compile(r"gold([ _-]?standard)?|(ground[ _-]?)?truth|gt|curat(ed|ion)", re.IGNORECASE)
_LAYOUT = "Give one folder with a file or a folder for each worker, or a path for each worker."


def read_annotations(paths: Paths, format: Format, options: Options) -> Source:
    _check_options(format, options)
    found, roots = load(paths, format, options)
    if options.worker == FILE_NAME:
        found.files = by_file_name(found.files)
    else:
        found.files = with_workers(found.files, roots, format.is_file_an_item)
    format.read(found)
    workers = sorted({work.worker for work in found.works})
    read = f"read {counted(len(found.files), 'file')} of {format.title}, by the workers {listed(workers, 12)}"
    found.notes.insert(0, read)
    if len(workers) > 1 and (known := [name for name in workers if _GOLD.fullmatch(name)]):
        found.warnings.append(
            f"Read {listed(known)} as a worker. If it holds known answers, give it as gold= (--gold), and "
            "leave it out here with without_workers= (--without-worker)."
        )
    if len(workers) > 1 and len({work.item for work in found.works}) == len(found.works):
        found.warnings.append(
            f"No item has more than one of the workers {listed(workers, 3)}. If those are not workers, or "
            f"their items should meet, check the files' names. {_LAYOUT}"
        )
    return source_of(found, format)


def _check_options(format: Format, options: Options) -> None:
    given = [own.name for own in fields(options) if own.name in _FOR_TABLES and getattr(options, own.name)]
    given += ["include"] * bool({*options.include} - {*format.includes})
    given += ["worker"] * (options.worker not in (None, FILE_NAME) and not format.has_worker_fields)
    for name in given:
        raise CrowdweaveError(
            f"{name}= (--{name.replace('_', '-')}) does not apply to {format.title}. Leave it out, or if "
            "this is a table, say format='long' (--format long) or 'wide'."
        )
    if (kind := options.kind_for(DEFAULT_TASK)) not in (None, kind_named(format.kind)):
        raise CrowdweaveError(
            f"{format.title} holds {format.kind}, and not {kind and kind.noun}. Leave out kind= (--kind), or "
            "if this is a table, say format='long' (--format long) or 'wide'."
        )


def source_of(found: Findings, format: Format) -> Source:
    """Check the work and gather it, with a row for each worker and item."""
    if not found.works:
        raise CrowdweaveError(f"{found.files[0].name} holds no work: it has no items. Check the export.")
    _refuse_repeats(found.works)
    _refuse_other_sizes(found.works)
    table = _table(found, format)
    notes, warnings = (tuple(dict.fromkeys(own)) for own in (found.notes, found.warnings))
    receipt = Receipt(len(table) + found.dropped.total(), 0, dict(+found.dropped), (*notes, *warnings))
    kinds: dict[object, str] = {DEFAULT_TASK: format.kind}
    source = Source(table, receipt, kinds=kinds, warnings=warnings, stated_inputs=("text", "image"))
    return gathered(source, found.options, Choices())


def _refuse_repeats(works: Sequence[Work]) -> None:
    seen: dict[tuple[str, str], Work] = {}
    for work in works:
        if (first := seen.setdefault((work.worker, work.item), work)) is not work:
            raise CrowdweaveError(
                f"{listed([work.worker])} has the item {listed([work.item])} twice, in "
                f"{' and '.join(dict.fromkeys([first.file, work.file]))}. Remove one if they are the same "
                f"worker's. Otherwise export each worker's apart. {_LAYOUT}"
            )


def _refuse_other_sizes(works: Sequence[Work]) -> None:
    sized: dict[str, Work] = {}
    for work in works:
        if work.size and (first := sized.setdefault(work.item, work)).size != work.size:
            sizes = (f"{own.size[0]:g} by {own.size[1]:g} in {own.file}" for own in (first, work) if own.size)
            raise CrowdweaveError(
                f"The image {listed([work.item])} is {' but '.join(sizes)}, so its boxes cannot be compared. "
                "Give every worker the same image, or give different images different names."
            )


def _table(found: Findings, format: Format) -> pl.DataFrame:
    """Make a row for each mark, and one with no coordinates for each work that has none."""
    works, coordinates = found.works, cast(Marked, kind_named(format.kind)).coordinates
    schema: dict[str, Any] = {**dict.fromkeys(coordinates, pl.Float64), "label": pl.String}
    schema |= {"quote": pl.String} if "start" in coordinates else {}
    rows = [mark for work in works for mark in work.marks or [(None,) * len(schema)]]
    owners = [place for place, work in enumerate(works) for _ in range(len(work.marks) or 1)]
    shared = {name: [getattr(work, name) for work in works] for name in ("item", "worker", "text", "image")}
    table = pl.DataFrame(shared, dict.fromkeys(shared, pl.String)).rename({"image": f"{INPUT}image"})
    for side, name in enumerate(("image_width", "image_height")):
        sides = pl.Series(INPUT + name, [work.size and float(work.size[side]) for work in works], pl.Float64)
        table = table.with_columns(
            sides.cast(pl.Int64) if ((sides % 1 == 0) & (sides.abs() < 2**53)).all() else sides
        )
    table = table.with_columns(pl.col("text").alias(f"{INPUT}text"), is_percent=found.is_percent)
    marks = pl.DataFrame(rows, schema, orient="row")
    return table.select(column.name for column in table if column.count())[owners].hstack(marks)
