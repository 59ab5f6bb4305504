"""Ratings, items, jobs and the model registry, on SQLite or PostgreSQL."""

from cdlcca_store.domain import Domain
from cdlcca_store.domains import DomainSize
from cdlcca_store.errors import ConflictError, InvalidError, NotFoundError, StoreError, UnavailableError
from cdlcca_store.items import Item, ItemUpdate
from cdlcca_store.jobs import Job
from cdlcca_store.keys import Keys
from cdlcca_store.ratings.changes import Changes, Cursor
from cdlcca_store.ratings.deletions import user_digest
from cdlcca_store.ratings.live import Profile, Rating
from cdlcca_store.ratings.snapshot import DomainRatings, Snapshot
from cdlcca_store.registry import ModelRecord
from cdlcca_store.revision import Revision
from cdlcca_store.scale import Scale
from cdlcca_store.settings import Settings
from cdlcca_store.store import Store

__all__ = [
    "Changes",
    "ConflictError",
    "Cursor",
    "Domain",
    "DomainRatings",
    "DomainSize",
    "InvalidError",
    "Item",
    "ItemUpdate",
    "Job",
    "Keys",
    "ModelRecord",
    "NotFoundError",
    "Profile",
    "Rating",
    "Revision",
    "Scale",
    "Settings",
    "Snapshot",
    "Store",
    "StoreError",
    "UnavailableError",
    "user_digest",
]
