"""From a folder of files to encoded blocks on a cluster, and their skeleton in the client."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from crowdweave.cluster import shuffle
from crowdweave.cluster.agreement import Declared, Surveyed, agreed, surveyed
from crowdweave.cluster.pieces import Piece, are_typed, pieces_of, unusable_in, whole_of
from crowdweave.cluster.places import Place, place_of
from crowdweave.cluster.remote import Cluster, Future, OpaqueValue
from crowdweave.cluster.shuffle import BucketFile
from crowdweave.cluster.survey import Encoded, encoded, kinds_with_parts
from crowdweave.core.address import is_address
from crowdweave.core.errors import CrowdweaveError, counted, listed
from crowdweave.core.labels import DEFAULT_TASK, Labels
from crowdweave.core.receipt import noting
from crowdweave.encoding.codes import Rules
from crowdweave.numerics.arrays import Ints
from crowdweave.readers.choices import Choices
from crowdweave.readers.chosen_workers import accounted
from crowdweave.readers.comparisons.items import meeting_keys
from crowdweave.readers.comparisons.prompts import BESIDE_IDS
from crowdweave.readers.containers import is_data
from crowdweave.readers.gold import opened
from crowdweave.readers.labels import with_stated_kinds
from crowdweave.readers.options import PLACES, Options, Source
from crowdweave.readers.sources import format_of, joined, load_rows


class Folder(NamedTuple):
    """The files of labels, and how to read them."""

    roots: list[Place]
    files: dict[Place, int]
    """With their sizes."""
    notes: list[str]
    options: Options
    rules: Rules


def folder_of(source: object, options: Options, rules: Rules) -> Folder:
    paths: Sequence[Any] = source if isinstance(source, list | tuple) and source else [source]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise CrowdweaveError(
            f"A cluster reads its labels from files, not from {type(source).__name__}. "
            "Write them to files, or leave out client= for labels that are in memory already."
        )
    if any(map(is_address, paths)):
        raise CrowdweaveError("A cluster reads files, not a live project. Read it on one machine.")
    if not set(PLACES).isdisjoint(options.columns):
        raise CrowdweaveError(f"{', '.join(PLACES)} do not work on a cluster. Put those ids in the files.")
    roots, files, skipped = list(map(place_of, paths)), dict[Place, int](), list[str]()
    for root in roots:
        own = {
            place: size
            for place, size in root.files().items()
            if place == root or is_data(place.name, skipped)
        }
        if not own:
            raise CrowdweaveError(f"{root} holds no Parquet, CSV or JSON Lines file. Check the path.")
        files |= own
    notes = [f"left out the files {listed(skipped)}, whose names are not those of data files"]
    return Folder(roots, files, notes if skipped else [], options, rules)


def spread(
    cluster: Cluster, folder: Folder, scratch: Place, declared: Declared
) -> tuple[Labels, list[Future]]:
    """Read the folder into blocks on the nodes. Gives their skeleton, and the future of each `Block`."""
    declared = declared._replace(gold=opened(declared.gold), settled=opened(declared.settled))
    files = list(map(OpaqueValue, folder.files.items()))
    cuts = cluster.each(files, pieces_of, folder.options, shuffle.BUCKET_ROWS, scratch)
    pieces = [piece for own in cluster.values(cuts) for piece in own]
    read, source = _read_blocks(cluster, folder, pieces, scratch)
    if by_prompt := read.found.reading.choices.tasks_that_chose(BESIDE_IDS):
        # Only now is it known that an item's rows will also meet if they are dealt by their prompt.
        read, source = _read_blocks(cluster, folder, pieces, scratch, by_prompt)
    return agreed(cluster, read, source, folder.options, folder.rules, declared)


def _read_blocks(
    cluster: Cluster,
    folder: Folder,
    pieces: Sequence[Piece],
    scratch: Place,
    by_prompt: Sequence[object] = (),
) -> tuple[Surveyed, Source]:
    dealt, source = _deal(cluster, folder, pieces, scratch, by_prompt)
    if mixed := kinds_with_parts(source).keys() & _tasks_in(source.table):
        raise CrowdweaveError(
            f"Only some of the files show the kind of {listed(mixed)}. Say it with kind= (--kind)."
        )
    source = replace(source, table=source.table.clear())
    blocks, places = list(map(OpaqueValue, shuffle.blocks_of(dealt))), [own.place for own in dealt]
    options, rules, is_typed = folder.options, folder.rules, are_typed(pieces)
    encode = partial(cluster.each, blocks, _encode, places, source, options, is_typed)
    read = surveyed(cluster, partial(encode, replace(rules, silence=None), None))
    source = accounted(source, read.found.reading.workers, options, is_typed and not rules.spelling.exact)
    if rules.silence is None:
        return read, source
    # Only now is it known who was silent.
    filled = surveyed(cluster, partial(encode, rules, read.found.workers))
    note = f"read {counted(filled.found.kept - read.found.kept, 'silence')} as {listed([rules.silence])}"
    return filled, replace(source, receipt=noting(source.receipt, note))


def _tasks_in(table: pl.DataFrame) -> set[object]:
    return {*table["task"]} if "task" in table else {DEFAULT_TASK} if len(table) else set()


def _deal(
    cluster: Cluster, folder: Folder, pieces: Sequence[Piece], scratch: Place, by_prompt: Sequence[object]
) -> tuple[list[BucketFile], Source]:
    """Also gives all the files as one source, whose column types every block takes.

    It has a row for each task that some piece did not read as a kind with parts.
    """
    n_buckets = shuffle.n_buckets_for(sum(piece.n_rows for piece in pieces))
    read = partial(
        cluster.each, list(map(OpaqueValue, pieces)), _read, folder.options, by_prompt, n_buckets, scratch
    )
    dealt, sources, workers = zip(*cluster.values(cluster.watched("Reading", read({}))), strict=True)
    if unusable := unusable_in(pieces, sources):
        dealt, sources, workers = zip(
            *cluster.values(cluster.watched("Reading", read(unusable))), strict=True
        )
    return list(dealt), whole_of(pieces, sources, workers, folder.notes)


def _read(
    piece: Piece,
    options: Options,
    by_prompt: Sequence[object],
    n_buckets: int,
    scratch: Place,
    unusable: Mapping[Place, Mapping[str, str]],
) -> tuple[BucketFile, Source, pl.DataFrame]:
    """Also gives the piece's least and greatest worker."""
    document = piece.document(options)
    if (format := format_of(document, options)) != "long":
        raise CrowdweaveError(
            f"A cluster reads tables with a row for each label, and {document.name} has the format "
            f"{format!r}. If it has such rows, say format='long' (--format long). Otherwise convert it with "
            "`crowdweave convert --to parquet`."
        )
    source = load_rows([replace(document, is_part=True, unusable=unusable.get(piece.place, {}))], options)
    stated = kinds_with_parts(with_stated_kinds(source, options))
    source = replace(source, kinds={**source.kinds, **stated})
    dealt = shuffle.deal(source.table, meeting_keys(source.table, by_prompt), n_buckets, scratch)
    plain = source.table.unique("task") if "task" in source.table else source.table.head(1)
    is_plain = ~plain["task"].is_in([*stated]) if "task" in plain else not stated
    workers = source.table.select(pl.col("worker").min().append(pl.col("worker").max()))
    return dealt, replace(source, table=plain.filter(is_plain)), workers


def _encode(
    offsets: Ints,
    places: Sequence[Place],
    whole: Source,
    options: Options,
    is_typed: bool,
    rules: Rules,
    crowd: pl.DataFrame | None,
    choices: Choices,
) -> Encoded:
    parts = [Source(table, whole.receipt) for table in shuffle.rows_of(offsets, places)]
    rows = replace(whole, table=joined([whole, *parts]).table.rechunk())
    return encoded(rows, options, rules, replace(choices, made={}), is_typed, crowd)
