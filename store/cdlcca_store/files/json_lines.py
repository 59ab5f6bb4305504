"""JSON Lines: one object on each line."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.json
from pydantic_core import from_json

from cdlcca_store.errors import InvalidError
from cdlcca_store.files.columns import Columns
from cdlcca_store.files.layout import HEAD_ROWS, MAX_COLUMNS
from cdlcca_store.files.roles import Role
from cdlcca_store.files.table import Chunk, Fault, Part, Table, chunk_of_rows
from cdlcca_store.files.text import Block, count_lines
from cdlcca_store.files.unpacking import check_sparse_rows

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64()}


def open_json_lines(first: Block, rest: Iterator[Block], columns: Columns) -> Table:
    """Returns the table in the `first` block and the `rest`, with the roles that `columns` finds."""
    faults: list[Fault] = []
    head = [record for _, record in _records(first, columns, faults)]
    if not head:
        raise InvalidError(
            f"Line {faults[0].number} is not a whole JSON object. JSON Lines has one object on each line, "
            "as `jq -c .` writes them."
        )
    keys = _keys(head)
    sample = [[str(record.get(key, "")) for key in keys] for record in head[:HEAD_ROWS]]
    layout = columns.of_names(keys, sample=sample)
    key_of = {role: keys[position] for role, position in layout.positions.items()}
    parse = partial(_parse, key_of=key_of, schema=_schema(key_of, head), columns=columns)
    return Table(
        "JSON Lines",
        "line",
        layout,
        (Part(partial(parse, block), block.done) for block in chain([first], rest)),
    )


def _records(block: Block, columns: Columns, faults: list[Fault]) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(block.data.splitlines(), block.first_line):
        if line.strip():
            try:
                record = from_json(line, cache_strings="keys")
            except ValueError:
                record = None
            if isinstance(record, dict):
                if columns.attributes and isinstance(record.get("attributes"), dict):  # as HTTP has them
                    record = record.pop("attributes") | record
                yield number, record
            else:
                faults.append(Fault(number, "The line is not a JSON object."))


def _keys(records: Iterable[dict[str, Any]]) -> list[str]:
    return list(islice(dict.fromkeys(chain.from_iterable(records)), MAX_COLUMNS))


def _schema(key_of: dict[Role, str], head: list[dict[str, Any]]) -> pa.Schema | None:
    fields = {}
    for role, key in key_of.items():
        kinds = {type(record[key]) for record in head if record.get(key) is not None}
        if role.is_numeric and kinds <= {int, float}:
            kinds = {float}
        if len(kinds) != 1 or (kind := kinds.pop()) not in _ARROW_TYPES:
            return None
        fields[key] = _ARROW_TYPES[kind]
    return pa.schema(fields)


def _parse(block: Block, key_of: dict[Role, str], schema: pa.Schema | None, columns: Columns) -> Chunk:
    # While a role has no key, one that Arrow was not told of may be the missing one.
    other_keys = "ignore" if len(key_of) == len(columns.roles) and not columns.attributes else "error"
    check_sparse_rows(len(block.data), count_lines(block.data), len(key_of))
    if schema and (table := _read_alike(block.data, schema, other_keys)):
        arrays = {role: table[key].combine_chunks() for role, key in key_of.items()}
        return Chunk(arrays, lambda row: block.first_line + row)

    others = {role: key for role, key in key_of.items() if role.is_attribute}
    faults: list[Fault] = []
    records: Iterable[tuple[int, dict[str, Any]]] = _records(block, columns, faults)
    if columns.attributes and not columns.is_ordered:
        records = list(records)
        keys = _keys(record for _, record in records)
        taken = [place for place, key in enumerate(keys) if key in key_of.values()]
        claimed = [place for role, place in columns.matches(keys).items() if role not in key_of]
        others |= {role: keys[at] for role, at in columns.attributes.find(keys, taken + claimed).items()}
        check_sparse_rows(len(block.data), len(records), len(others))

    @lru_cache(maxsize=1000)
    def keys_in(record_keys: tuple[str, ...]) -> list[str | None]:
        """A record may leave keys out, so a role can first turn up far down the file."""
        found = {role: record_keys[position] for role, position in columns.matches(record_keys).items()}
        late = (
            {}
            if columns.is_ordered
            else {role: key for role, key in found.items() if key not in key_of.values()}
        )
        return [(late | key_of).get(role) for role in columns.roles] + list(others.values())

    rows = (
        (number, [key and record.get(key) for key in keys_in(tuple(record))]) for number, record in records
    )
    chunk = chunk_of_rows([*columns.roles, *others], rows)
    chunk.faults += faults
    return chunk


def _read_alike(data: bytes, schema: pa.Schema, other_keys: str) -> pa.Table | None:
    """The quick way, for a block in which every line is an object with values of the expected types."""
    lines = count_lines(data)
    if not data.startswith(b"{") or data.count(b"\n{") != lines - 1:
        return None
    with suppress(pa.ArrowInvalid):
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=other_keys),
        )
        if len(table) == lines:
            return table
    return None
