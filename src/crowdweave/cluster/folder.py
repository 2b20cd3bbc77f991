"""From a folder of files to encoded blocks on a cluster, and their skeleton in the client."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from crowdweave.cluster import shuffle, skeleton
from crowdweave.cluster.pieces import Piece, pieces_of, whole_of
from crowdweave.cluster.places import Place, place_of
from crowdweave.cluster.remote import Cluster, Future, OpaqueValue
from crowdweave.cluster.shuffle import BucketFile
from crowdweave.cluster.skeleton import Encoded
from crowdweave.core.address import is_address
from crowdweave.core.errors import CrowdweaveError, listed, warn
from crowdweave.core.kind import Structured, unsupported
from crowdweave.core.labels import Labels, with_tasks
from crowdweave.encoding.codes import Rules
from crowdweave.encoding.declarations import Classes, Kinds, declare, for_each_task, with_own_gold
from crowdweave.numerics.arrays import Ints
from crowdweave.readers.containers import is_data
from crowdweave.readers.gold import load_gold
from crowdweave.readers.item_keys import part_columns
from crowdweave.readers.labels import doubts_on
from crowdweave.readers.options import PLACES, Options, Source
from crowdweave.readers.readings import in_a_line
from crowdweave.readers.repeats import Repeated, as_repeats
from crowdweave.readers.sources import format_of, joined, load_documents

Declared = tuple[object, object, Kinds, Classes]
"""The gold, the settled answers, the kinds and the classes, as the user gave them."""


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
    if rules.silence is not None or not set(PLACES).isdisjoint(options.columns):
        raise CrowdweaveError(
            f"--silence and {', '.join(PLACES)} do not work on a cluster. Put those labels or ids in the "
            "files."
        )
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
    gold, settled, kind, classes = declared
    known = [load_gold(own, folder.options.column_names) for own in (gold, settled)]
    dealt, source = _deal(cluster, folder, scratch)
    places = [own.place for own in dealt]
    encoded = cluster.each(
        list(map(OpaqueValue, shuffle.blocks_of(dealt))), _encode, places, source, folder.rules
    )
    named = [shuffle.loose(table["item"]) for table in known if table is not None]
    surveys = cluster.each(encoded, skeleton.survey, pl.concat([pl.Series(dtype=pl.String), *named]).unique())
    found = cluster.combined(cluster.watched("Encoding", surveys), skeleton.merged)
    labels, spelled = skeleton.skeleton(found, source, folder.rules)
    if len(found.gold):
        labels = with_own_gold(labels, found.gold)
    doubts = doubts_on(labels, None if folder.rules.repeats else in_a_line(as_repeats(source.repeats)))
    warn(*source.warnings, *doubts, depth=3)
    labels = with_tasks(labels, labels.tasks, *doubts)
    labels = skeleton.with_kinds(labels, spelled, for_each_task(kind, labels, "kind"))
    for task in labels.tasks:
        if isinstance(task.kind, Structured):
            raise unsupported(task, "A cluster")
    labels, codes = skeleton.bare(declare(labels, kind, classes, *known), spelled)
    return labels, cluster.each(encoded, skeleton.recoded, labels, codes)


def _deal(cluster: Cluster, folder: Folder, scratch: Place) -> tuple[list[BucketFile], Source]:
    """Also gives all the files as one source with no rows, whose column types every block takes."""
    files = list(map(OpaqueValue, folder.files.items()))
    cuts = cluster.each(files, pieces_of, folder.options, shuffle.BUCKET_ROWS, scratch)
    pieces = [piece for own in cluster.values(cuts) for piece in own]
    n_buckets = max(math.ceil(sum(piece.n_rows for piece in pieces) / shuffle.BUCKET_ROWS), 1)
    reads = cluster.each(
        list(map(OpaqueValue, pieces)), _read, folder.options, folder.rules, n_buckets, scratch
    )
    dealt, sources = zip(*cluster.values(cluster.watched("Reading", reads)), strict=True)
    return list(dealt), whole_of(pieces, sources, folder.notes)


def _read(
    piece: Piece, options: Options, rules: Rules, n_buckets: int, scratch: Place
) -> tuple[BucketFile, Source]:
    document = piece.document(options)
    if (format := format_of(document, options)) != "long":
        raise CrowdweaveError(
            f"A cluster reads tables with a row for each label, and {document.name} has the format "
            f"{format!r}. Convert it with `crowdweave convert --to parquet`."
        )
    source = load_documents([document], options)
    if rules.repeats is None and part_columns(source.table):
        repeated = Repeated(source, options)
        if (parts := repeated.item_parts()) and not repeated.look_like_revisions(parts):
            raise repeated.refusal(parts)  # Another piece might come to another choice.
    table = source.table.drop("text", "seconds", strict=False)
    return shuffle.deal(table, n_buckets, scratch), replace(source, table=pl.DataFrame(schema=table.schema))


def _encode(offsets: Ints, places: Sequence[Place], whole: Source, rules: Rules) -> Encoded:
    parts = [Source(table, whole.receipt) for table in shuffle.rows_of(offsets, places)]
    return skeleton.encoded(joined([whole, *parts]).table.rechunk(), rules, whole.stated_inputs)
