"""Items: their names and codes, and what a catalogue says of them."""

from cdlcca_store.items.fields import MAX_TITLE_LENGTH, Item, ItemUpdate, check_update
from cdlcca_store.items.items import Items

__all__ = ["MAX_TITLE_LENGTH", "Item", "ItemUpdate", "Items", "check_update"]
