"""Reads a table of items: their own fields, and every other column as an attribute.

An empty cell changes nothing. A column's type depends on all its cells, so the whole table is read first.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cdlcca_store.attributes import FIELD_NAMES, check_attribute_count, check_value
from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files import numbers
from cdlcca_store.files.attribute_types import FALSE_WORDS, TRUE_WORDS, AttributeType, meaningful, type_of
from cdlcca_store.files.cells import BadCells, Distinct, cell_text, is_text, read_ids
from cdlcca_store.files.formulas import unguard
from cdlcca_store.files.layout import Layout
from cdlcca_store.files.lists import find_separator, split_list
from cdlcca_store.files.mistakes import KnownIds, whole_ids
from cdlcca_store.files.opening import ReadOptions, Understanding, name_of, open_table
from cdlcca_store.files.roles import CATEGORIES, DESCRIPTION, HIDDEN, ITEM, ITEM_ID, ITEM_ROLES, TITLE, Role
from cdlcca_store.files.table import BadRows, Chunk, Table
from cdlcca_store.items.fields import ItemUpdate, check_categories, check_description, check_title

_FLAGS = dict.fromkeys([*TRUE_WORDS, "1", "t", "yes", "y", "x"], True)
_FLAGS |= dict.fromkeys([*FALSE_WORDS, "0", "f", "no", "n"], False)
_TOTALS = {"Total", "TOTAL", "Totals", "Grand Total", "Subtotal", "Sum", "Summe", "Gesamt"}

_Rule = Callable[[str], Any]


@dataclass(frozen=True)
class _Cells:
    """A chunk, with each column but the ids as its distinct texts."""

    chunk: Chunk
    texts: dict[Role, Distinct]
    names: pa.Array
    """Each row's id."""
    problems: list[BadCells]


def read_catalogue(
    source: Path | Any, domain: str, options: ReadOptions
) -> tuple[list[ItemUpdate], Understanding]:
    """Reads a whole table of items, as `read_in_batches` does with the same arguments.

    Returns:
        The updates as one list, and how the table was understood.
    """
    updates: list[ItemUpdate] = []
    return updates, read_in_batches(source, domain, options, updates.extend)


def read_in_batches(
    source: Path | Any,
    domain: str,
    options: ReadOptions,
    keep: Callable[[list[ItemUpdate]], None],
    on_progress: Callable[[float], None] = lambda _: None,
    known: KnownIds | None = None,
) -> Understanding:
    """Reads and checks every row of a table of items.

    Args:
        source: A file, a folder, or anything that `pyarrow.table` takes.
        domain: The domain that the updates are to name.
        options: How to read the table.
        keep: Takes each batch of good rows, as updates that can be stored. A later batch may still be bad.
        on_progress: Called with the share that is done.
        known: What the store holds, which says whether the id `12.0` is the item `12`.

    Returns:
        How the table was understood.
    """
    rows, skipped = 0, BadRows()
    with open_table(source, ITEM_ROLES, options) as table:
        parts = []
        for parse, done in table.parts:
            parts.append(_cells(parse(), table, options))
            on_progress(done / 2)
        rules, types = _rules(parts, table, options)
        ids = [cells.names for cells in parts]
        if not (_is_our_export(table.layout) or table.layout.given >= set(ITEM_ROLES)):
            ids = whole_ids(ids, ITEM, known) or ids
        for done, names in enumerate(ids, 1):
            found, bad = _check(parts.pop(0), names, rules, table, domain)
            if bad.count and not options.skip_bad_rows:
                raise bad.refusal(table.unit, options.wording)
            keep(found)
            rows, skipped = rows + len(found), skipped + bad
            on_progress((1 + done / len(ids)) / 2)
    return Understanding(name_of(source), table, rows, skipped, types)


def _cells(chunk: Chunk, table: Table, options: ReadOptions) -> _Cells:
    texts, counts = {}, np.zeros(len(chunk), np.int32)
    is_bare = np.full(len(chunk), table.is_delimited and len(chunk.columns) > 1)
    for role, column in chunk.columns.items():
        if role is not ITEM_ID:
            texts[role] = distinct = Distinct(column)
            distinct.values = _tidy(distinct.values, role, guarded=table.is_delimited)
            is_bare &= column.is_null().to_numpy(zero_copy_only=False)
            counts += role.is_attribute & (pc.binary_length(distinct.values).to_numpy() > 0)[distinct.index]
    check_attribute_count(counts.max(initial=0), _advice(options))
    # Such a row is more likely a footer than an item.
    bare = BadCells(np.flatnonzero(is_bare), lambda _: "The row has nothing but an id.")
    names, index, bad_ids = read_ids(chunk.columns[ITEM_ID], ITEM_ID, guarded=table.is_delimited)
    names = names.take(index)
    return _Cells(replace(chunk, columns={ITEM_ID: names}), texts, names, [bad_ids, bare])


def _tidy(values: pa.Array, role: Role, *, guarded: bool) -> pa.Array:
    if values.type == pa.float32():  # Python would spell 9.99 as 9.989999771.
        values = values.cast(pa.string())
    cells = values.to_pylist() if is_text(values) else (cell_text(each, role) for each in values.to_pylist())
    texts = (normalize("NFC", cell or "").strip() for cell in cells)
    return pa.array(map(unguard, texts) if guarded else texts, pa.string(), size=len(values))


def _rules(
    parts: list[_Cells], table: Table, options: ReadOptions
) -> tuple[dict[Role, _Rule], dict[str, str]]:
    """For each role, what turns a cell into a stored value; and each attribute's type in words."""
    found = defaultdict(list)
    for cells in parts:
        for role, distinct in cells.texts.items():
            found[role].append(distinct.values)

    def filled(role: Role) -> pa.Array:
        values = pa.chunked_array(found[role], pa.string()).cast(pa.large_string()).unique()
        return values.filter(pc.not_equal(values, ""))

    separator = options.category_separator or _declared_separator(table.layout)
    separator = separator or find_separator(filled(CATEGORIES).to_pylist(), options.wording)
    rules: dict[Role, _Rule] = {
        TITLE: check_title,
        DESCRIPTION: check_description,
        CATEGORIES: lambda cell: check_categories(split_list(cell, separator)),
        HIDDEN: _flag,
    }
    columns = {role: filled(role) for role in found if role not in rules}
    # Where commas do not part the fields, they may mark decimals. Then 12.000 is twelve thousand.
    may_differ = table.is_delimited and not table.form.endswith("commas")
    mark = numbers.proven_mark(map(numbers.bare, map(meaningful, columns.values()))) if may_differ else None
    types = {}
    for role, values in columns.items():
        rules[role] = partial(_attribute, role, kind := type_of(values, mark or "."), _advice(options))
        types[role.name] = str(kind) if len(values) else "left out, since it has no plain values"
    return rules, types


def _check(
    cells: _Cells, names: pa.Array, rules: dict[Role, _Rule], table: Table, domain: str
) -> tuple[list[ItemUpdate], BadRows]:
    updates: list[dict[str, Any]] = [{"domain": domain, "item": name} for name in names.to_pylist()]
    for role, distinct in cells.texts.items():
        is_filled = pc.binary_length(distinct.values).to_numpy() > 0
        places = np.flatnonzero(is_filled).tolist()
        values = dict(zip(places, distinct.convert(places, rules[role], None), strict=True))
        rows = np.flatnonzero(is_filled[distinct.index])
        given: Iterable[Any] = map(values.__getitem__, distinct.index[rows].tolist())
        for update, value in zip(map(updates.__getitem__, rows.tolist()), given, strict=True):
            if value is not None:
                (update.setdefault("attributes", {}) if role.is_attribute else update)[role.name] = value
    totals = [
        row for row, update in enumerate(updates) if update["item"] in _TOTALS and "title" not in update
    ]
    total = BadCells(
        np.array(totals * (not _is_our_export(table.layout)), np.intp),
        lambda _: "The row is a total, and no item.",
    )
    good, bad = cells.chunk.sift([*cells.problems, total, *(each.problem() for each in cells.texts.values())])
    return [cast(ItemUpdate, updates[row]) for row in np.flatnonzero(good).tolist()], bad


def _attribute(role: Role, kind: AttributeType, advice: str, cell: str) -> Any:
    try:
        return check_value(role.name, kind.parse(cell))
    except InvalidError as error:
        raise InvalidError(f"{error}{advice}") from None


def _flag(cell: str) -> bool:
    flag = _FLAGS.get(cell.casefold().removesuffix(".0"))
    if flag is None:
        raise InvalidError(f"The hidden flag {quoted(cell)} is neither true nor false.")
    return flag


def _advice(options: ReadOptions) -> str:
    return f" Name the columns to keep with {options.wording.option('attributes')}."


def _declared_separator(layout: Layout) -> str | None:
    """RecBole's header says that spaces stand between categories, and our own export always has `|`."""
    if _is_our_export(layout):
        return "|"
    position = layout.positions.get(CATEGORIES)
    name = layout.header[position] if layout.header and position is not None else ""
    return " " if name.strip().endswith(":token_seq") else None


def _is_our_export(layout: Layout) -> bool:
    if tuple(layout.header[: len(FIELD_NAMES)]) != FIELD_NAMES:
        return False
    flags = set(layout.cells(FIELD_NAMES.index(HIDDEN.name)))
    return bool(flags) and flags <= {"true", "false"}
