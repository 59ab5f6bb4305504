"""A domain's items in from a file, and out to one that reads back the same."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
from sqlalchemy import Connection, text

from cdlcca_store.attributes import FIELD_NAMES, Attribute
from cdlcca_store.database.base import read_in_parts
from cdlcca_store.files.attribute_types import spell, type_of
from cdlcca_store.files.catalogue import read_in_batches
from cdlcca_store.files.lists import join_list
from cdlcca_store.files.opening import ReadOptions, Understanding
from cdlcca_store.files.writing import write_table
from cdlcca_store.items import ItemUpdate, rows
from cdlcca_store.known_ids import known_ids
from cdlcca_store.progress import Progress
from cdlcca_store.store import Store

_ITEMS_PER_BATCH = 5000
_FIELDS = [(name, pa.bool_() if name == "hidden" else pa.string()) for name in FIELD_NAMES]
_TYPED = {(int,): pa.int64(), (float,): pa.float64(), (float, int): pa.float64(), (bool,): pa.bool_()}


@dataclass(frozen=True)
class ItemsReport:
    """What an import of items did, or would do."""

    files: list[Understanding]
    described: int
    new: int
    passed_over: int
    """The items that stay out because they were removed."""


def import_items(
    store: Store,
    domain: str,
    sources: Sequence[Path | Any],
    options: ReadOptions,
    *,
    restore_deleted: bool = False,
    dry_run: bool = False,
    on_progress: Progress = lambda stage, fraction: None,
) -> ItemsReport:
    """Checks every row, and only then describes the items.

    Args:
        store: The store.
        domain: The name of a domain that exists.
        sources: Files, folders, or anything that `pyarrow.table` takes.
        options: How to read them.
        restore_deleted: Whether a row brings back an item that was removed.
        dry_run: Whether to count only, and store nothing.
        on_progress: Called with the current stage and the share of it that is done.
    """
    found = store.domains.get(domain)
    names: set[str] = set()
    batches: list[bytes] = []

    def keep(updates: list[ItemUpdate]) -> None:
        names.update(update["item"] for update in updates)
        batches.append(orjson.dumps(updates))  # As Python objects, they would take three times the room.

    reading, known = partial(on_progress, "Reading"), known_ids(store, found)
    files = [read_in_batches(each, domain, options, keep, reading, known) for each in sources]
    removed = set() if restore_deleted else names & store.items.removed(found)
    new = len(names) - len(store.items.codes(found, list(names)))
    for done, batch in enumerate(() if dry_run else batches):
        on_progress("Storing", done / len(batches))
        store.items.load([update for update in orjson.loads(batch) if update["item"] not in removed])
    return ItemsReport(files, len(names) - len(removed), new, len(removed))


def export_items(store: Store, domain: str, out: Path | None) -> int:
    """Writes the `domain`'s described items as of one moment to `out`, and returns how many there were.

    They are sorted by id, and None is standard output.
    """
    domain_id = store.domains.get(domain).id
    with store.database.read() as connection:
        columns = _survey(connection, domain_id)
        schema = pa.schema([*_FIELDS, *((column.name, column.type) for column in columns.values())])
        return write_table(schema, _batches(connection, domain_id, columns, schema), out)


@dataclass(frozen=True)
class _Column:
    name: str
    type: pa.DataType
    is_marked: bool

    def cells(self, values: list[Attribute | None]) -> Sequence[object]:
        if self.type != pa.string():
            return values
        return [None if value is None else spell(value, is_marked=self.is_marked) for value in values]


def _survey(connection: Connection, domain_id: int) -> dict[str, _Column]:
    """A column for each attribute that any item has, by casefolded name and in that order."""
    names: dict[str, str] = {}
    types: dict[str, set[type]] = defaultdict(set)
    is_plain: set[str] = set()
    for part in rows.read_changed(connection, rows.ATTRIBUTES, domain_id, 0):
        found = defaultdict(list)
        for (stored,) in part:
            for name, value in (rows.from_json(stored) or {}).items():
                found[name].append(value)
        for name, values in found.items():
            names.setdefault(key := name.casefold(), name)
            types[key].update(map(type, values))
            if key not in is_plain and _shows_its_type(values):
                is_plain.add(key)
    kinds = {key: tuple(sorted(each, key=str)) for key, each in types.items()}
    return {
        key: _Column(names[key], _TYPED.get(kinds[key], pa.string()), key not in is_plain)
        for key in sorted(names)
    }


def _shows_its_type(values: list[Any]) -> bool:
    """Whether these values of text or lists would make the reader take their column for what it is."""
    if any(isinstance(value, list) for value in values):
        return any(isinstance(value, list) and len(value) > 1 for value in values)
    texts = {spell(value, is_marked=False) for value in values if isinstance(value, str)}
    return type_of(pa.array(texts, pa.string())).name == "text" and bool(texts)


def _batches(
    connection: Connection, domain_id: int, columns: dict[str, _Column], schema: pa.Schema
) -> Iterator[pa.RecordBatch]:
    wanted = f"domain_id = {domain_id:d} AND listed + 0 > 0 AND NOT removed"
    query = text(f"SELECT {rows.ITEM} FROM items WHERE {wanted} ORDER BY name")
    for part in read_in_parts(connection, query, _ITEMS_PER_BATCH):
        items = list(map(rows.item_of, part))
        fields = [
            (each.name, each.title, join_list(each.categories), each.hidden, each.description)
            for each in items
        ]
        values = [{name.casefold(): value for name, value in each.attributes.items()} for each in items]
        cells = (column.cells([each.get(key) for each in values]) for key, column in columns.items())
        yield pa.record_batch([*zip(*fields, strict=True), *cells], schema)
