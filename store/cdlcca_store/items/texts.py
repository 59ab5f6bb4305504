"""What a catalogue says of its items in words, as Arrow batches for a model to read."""

from collections.abc import Iterator

import pyarrow as pa
from sqlalchemy import Connection

from cdlcca_store.attributes import text_values
from cdlcca_store.items.rows import ATTRIBUTES, CATEGORIES, from_json, read_changed

_TEXTS = pa.list_(pa.string())
TEXT_SCHEMA = pa.schema(
    {
        "code": pa.int32(),
        "title": pa.string(),
        "categories": _TEXTS,
        "description": pa.string(),
        "attributes": _TEXTS,
        "removed": pa.bool_(),
    }
)


def read_texts(connection: Connection, domain_id: int, since: int) -> Iterator[pa.RecordBatch]:
    """Yields the domain's items whose text has changed after the revision `since`, under `TEXT_SCHEMA`."""
    wanted = f"code, title, {CATEGORIES}, description, {ATTRIBUTES}, removed"
    for rows in read_changed(connection, wanted, domain_id, since, "text_revision"):
        codes, titles, categories, descriptions, attributes, removed = zip(*rows, strict=True)
        words = [text_values(from_json(each) or {}) for each in attributes]
        columns = [codes, titles, _lists(categories), descriptions, words, list(map(bool, removed))]
        yield pa.record_batch(columns, TEXT_SCHEMA)


def _lists(stored: tuple[str | None, ...]) -> pa.Array:
    """Many items have the same categories, so each distinct list is parsed only once."""
    distinct = pa.array(stored, pa.string()).dictionary_encode(null_encoding="encode")
    lists = [from_json(each) or [] for each in distinct.dictionary.to_pylist()]
    return pa.array(lists, _TEXTS).take(distinct.indices)
