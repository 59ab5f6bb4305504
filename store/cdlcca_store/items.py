"""Items: their names and codes, and what a catalogue says of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

from sqlalchemy import ColumnElement, Connection, bindparam, select, update

from cdlcca_store import codes
from cdlcca_store.database import Database, schema
from cdlcca_store.domains import Domain, pick, read_domains
from cdlcca_store.errors import InvalidError
from cdlcca_store.revision import announce
from cdlcca_store.words import clean_id

MAX_TITLE_LENGTH = 2000
MAX_CATEGORIES = 100

_ITEMS_PER_STEP = 5000
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_items = schema.items


class ItemUpdate(TypedDict):
    """A field that is left out keeps its stored value."""

    domain: str
    item: str
    title: NotRequired[str | None]
    categories: NotRequired[Sequence[str]]
    hidden: NotRequired[bool]


@dataclass(frozen=True, slots=True)
class Item:
    code: int
    name: str
    title: str | None
    categories: tuple[str, ...]
    hidden: bool


class Items:
    def __init__(self, database: Database) -> None:
        self._database = database

    def names(self, domain: Domain, first: int = 0) -> list[str]:
        """Every item's name in order of code, from the code `first` on."""
        with self._database.read() as connection:
            return codes.all_names(connection, domain.id, first)

    def codes(self, domain: Domain, names: Sequence[str]) -> dict[str, int]:
        """The codes of those names that the domain has."""
        with self._database.read() as connection:
            return codes.find_codes(self._database, connection, domain.id, names)

    def listed(self, domain: Domain, since: int = 0) -> list[Item]:
        """The items that `update` has described after the revision `since`, in order of code."""
        return self._read(domain, _items.c.listed > since)

    def with_codes(self, domain: Domain, wanted: Sequence[int]) -> list[Item]:
        """A page of items, described or not, in the order asked."""
        found = {item.code: item for item in self._read(domain, _items.c.code.in_(wanted))}
        return [found[code] for code in wanted if code in found]

    def update(self, updates: Iterable[ItemUpdate]) -> int:
        """Applies all of the updates or none, and returns how many there were."""
        checked = [check_update(change) for change in updates]
        with self._database.write() as connection:
            self._apply(connection, checked)
        return len(checked)

    def load(self, updates: Sequence[ItemUpdate], on_progress: Callable[[float], None]) -> None:
        """A whole catalogue, already through `check_update`, in short transactions."""
        for start in range(0, len(updates), _ITEMS_PER_STEP):
            with self._database.write_in_turn() as connection:
                self._apply(connection, updates[start : start + _ITEMS_PER_STEP])
            on_progress(min(1, (start + _ITEMS_PER_STEP) / len(updates)))

    def _read(self, domain: Domain, wanted: ColumnElement[bool]) -> list[Item]:
        query = select(*_items.c["code", "name", "title", "categories", "hidden"]).order_by(_items.c.code)
        with self._database.read() as connection:
            rows = connection.execute(query.where(_items.c.domain_id == domain.id, wanted)).all()
        return [
            Item(code, name, title, tuple(kinds or ()), hidden) for code, name, title, kinds, hidden in rows
        ]

    def _apply(self, connection: Connection, updates: Sequence[ItemUpdate]) -> None:
        domains = read_domains(connection)
        changes: dict[int, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
        for change in updates:
            fields = {key: value for key, value in change.items() if key not in ("domain", "item")}
            changes[pick(domains, change["domain"]).id][change["item"]] |= fields
        revision = announce(connection, "items").items  # so updates commit in the order of their stamps
        for domain_id, by_name in sorted(changes.items()):
            self._database.lock(connection, [f"items {domain_id}"])
            code_of = codes.assign_codes(self._database, connection, domain_id, list(by_name))
            alike = defaultdict(list)  # one statement serves the updates that set the same fields
            for name, fields in by_name.items():
                alike[frozenset(fields)].append({"wanted": code_of[name], "listed": revision, **fields})
            one = update(_items).where(_items.c.domain_id == domain_id, _items.c.code == bindparam("wanted"))
            for rows in alike.values():
                connection.execute(one, rows)


def check_update(change: ItemUpdate) -> ItemUpdate:
    """The update as it is stored."""
    checked = change.copy()
    checked["item"] = clean_id(change["item"], "item id")
    if title := change.get("title"):
        if len(title) > MAX_TITLE_LENGTH:
            raise InvalidError(f"The title is longer than {MAX_TITLE_LENGTH:,} characters.")
        if _UNSTORABLE.search(title):
            raise InvalidError("The title holds a NUL character or broken Unicode.")
    if "categories" in change:
        checked["categories"] = list(
            dict.fromkeys(clean_id(name, "category") for name in change["categories"])
        )
        if len(checked["categories"]) > MAX_CATEGORIES:
            raise InvalidError(f"An item can have at most {MAX_CATEGORIES} categories.")
    return checked
