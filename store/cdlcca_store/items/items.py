"""Reads and changes the items of the store's domains."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from cdlcca_store import codes
from cdlcca_store.attributes import merge_attributes
from cdlcca_store.database import Database
from cdlcca_store.domain import Domain
from cdlcca_store.domains import pick, read_domains
from cdlcca_store.errors import NotFoundError, quoted
from cdlcca_store.items import rows
from cdlcca_store.items.fields import Item, ItemUpdate, check_update
from cdlcca_store.revision import announce

if TYPE_CHECKING:
    import pyarrow as pa

_ITEMS_PER_STEP = 5000


class Items:
    """Reads and changes the items in a `database`, one domain at a time."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def names(self, domain: Domain, first: int = 0) -> list[str]:
        """Returns every item's name in order of code, from the code `first` on."""
        with self._database.read() as connection:
            return codes.all_names(connection, domain.id, first)

    def codes(self, domain: Domain, names: Sequence[str]) -> dict[str, int]:
        """Returns the codes of those `names` that the domain has."""
        with self._database.read() as connection:
            return codes.find_codes(self._database, connection, domain.id, names)

    def changed(self, domain: Domain, since: int = 0, *, attributes: bool = True) -> Iterator[list[Item]]:
        """Reads the items that were described, changed or removed, without their descriptions.

        Args:
            domain: The items' domain.
            since: The revision after which they changed.
            attributes: Whether to read their attributes too.

        Yields:
            Some items at a time, in order of code.
        """
        columns = rows.ITEM_WITHOUT_DESCRIPTION
        columns = columns if attributes else columns.replace(rows.ATTRIBUTES, "NULL")
        with self._database.read() as connection:
            for part in rows.read_changed(connection, columns, domain.id, since):
                yield list(map(rows.item_of, part))

    def texts(self, domain: Domain, since: int = 0) -> Iterator["pa.RecordBatch"]:
        """Yields batches of the items whose text has changed after the revision `since`, in order of code.

        An item's text is its title, description, categories, and those attributes that are not numbers or
        flags. A removed item comes with none. The batches have `texts.TEXT_SCHEMA`.
        """
        from cdlcca_store.items.texts import read_texts  # Only those who ask pay for Arrow.

        with self._database.read() as connection:
            yield from read_texts(connection, domain.id, since)

    def text_revision(self, domain: Domain) -> int:
        """Returns the revision that last changed any item's text, or 0.

        Read it before `texts`, to miss nothing.
        """
        sql = f"SELECT max(text_revision) FROM items WHERE domain_id = {domain.id:d} AND text_revision > 0"
        return int(self._database.fetch(sql)[0][0] or 0)

    def removed(self, domain: Domain) -> set[str]:
        """Returns the names of the items that have been removed."""
        # Without `+ 0`, SQLite would walk all the domain's items and not the index of the removed ones.
        sql = f"SELECT name FROM items WHERE domain_id + 0 = {domain.id:d} AND removed"
        return {name for (name,) in self._database.fetch(sql)}

    def with_codes(self, domain: Domain, wanted: Sequence[int]) -> list[Item]:
        """Returns the items with the `wanted` codes, described or not, in the order asked."""
        with self._database.read() as connection:
            found = rows.read_items(self._database, connection, domain.id, wanted)
        return [found[code][0] for code in wanted if code in found]

    def update(self, updates: Iterable[ItemUpdate]) -> int:
        """Applies all of the `updates` or none, and returns how many there were.

        An update of a removed item brings it back, with nothing of what it had.
        """
        checked = [check_update(change) for change in updates]
        with self._database.write() as connection:
            self._apply(connection, checked)
        return len(checked)

    def load(self, updates: Sequence[ItemUpdate]) -> None:
        """Applies many `updates` that are already checked, in short transactions."""
        for start in range(0, len(updates), _ITEMS_PER_STEP):
            with self._database.write_in_turn() as connection:
                self._apply(connection, updates[start : start + _ITEMS_PER_STEP])

    def mark_removed(self, domain: Domain, names: Sequence[str]) -> list[int]:
        """Empties and hides the items with these `names`, and returns their codes. All of them must exist.

        Their rows stay, because stored models know items by code. `remove_items` takes the ratings too.
        """
        with self._database.write() as connection:
            revision = announce(connection, "items").items
            self._database.lock(connection, [f"items {domain.id}"])
            code_of = codes.find_codes(self._database, connection, domain.id, names)
            if unknown := [name for name in names if name not in code_of]:
                raise NotFoundError(f"The domain {domain.name} has no item {quoted(unknown[0])}.")
            stored = rows.read_items(self._database, connection, domain.id, list(code_of.values()))
            gone = [Item(code, name, hidden=True, removed=True) for name, code in code_of.items()]
            rows.write_items(self._database, connection, domain.id, stored, gone, revision)
        return list(stored)

    def _apply(self, connection: Connection, updates: Sequence[ItemUpdate]) -> None:
        domains = read_domains(connection)
        by_domain = defaultdict(list)
        for change in updates:
            by_domain[pick(domains, change["domain"]).id].append(change)
        revision = announce(connection, "items").items  # so updates commit in the order of their stamps
        for domain_id, changes in sorted(by_domain.items()):
            self._database.lock(connection, [f"items {domain_id}"])
            names = list({change["item"] for change in changes})
            code_of = codes.assign_codes(self._database, connection, domain_id, names)
            stored = rows.read_items(self._database, connection, domain_id, list(code_of.values()))
            items = {item.name: item for item, _, _ in stored.values()}
            for change in changes:
                items[change["item"]] = _updated(items[change["item"]], change)
            rows.write_items(self._database, connection, domain_id, stored, list(items.values()), revision)


def _updated(item: Item, change: ItemUpdate) -> Item:
    return Item(
        item.code,
        item.name,
        change.get("title", item.title),
        tuple(change.get("categories", item.categories)),
        change.get("hidden", item.hidden and not item.removed),
        change.get("description", item.description),
        merge_attributes(item.attributes, change.get("attributes", {})),
    )
