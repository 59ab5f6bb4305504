"""Ratings into and out of a store, as plain rows."""

from cdlcca_store.importing import import_ratings


def load(store, rows, scale="auto", domain="book", **flags):
    """Imports rows of user, item and perhaps rating and timestamp, and returns the tally."""
    columns = dict(zip(["user", "item", "rating", "timestamp"], zip(*rows, strict=True), strict=False))
    return import_ratings(store, domain, [columns], scale, **flags).tally


def stored(store, domain="book"):
    users = store.ratings.users(store.domains.get(domain))
    return {(user, each.item): each.rating for user in users for each in store.ratings.of_user(user, domain)}
