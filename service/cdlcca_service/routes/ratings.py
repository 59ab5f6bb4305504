"""Storing, reading and deleting ratings."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, Field

from cdlcca_service.fields import (
    Count,
    DomainName,
    EventName,
    Form,
    ItemId,
    Many,
    Number,
    Search,
    Timestamp,
    UserId,
)
from cdlcca_service.service import TheService
from cdlcca_store import Rating
from cdlcca_store.ratings.batch import IgnoreReason

router = APIRouter(tags=["Ratings"])

_EXAMPLE = {"ratings": [{"user": "example-user", "domain": "book", "item": "book-1", "rating": 5}]}
_MERGE_EXAMPLE = {"from": "example-visitor", "into": "example-user"}


class OneUser(Form):
    """Names a user."""

    user: UserId


class OneUsersRatings(OneUser):
    """Names a user's ratings, in one domain or in all."""

    domain: DomainName | None = None


class OneRating(OneUser):
    """Names what a user has of one item."""

    domain: DomainName
    item: ItemId
    event: EventName | None = None
    """One of the domain's events."""


class NewRating(OneRating):
    """A rating or an event to store."""

    rating: Number | None = None
    """Null, or 0 on a scale that starts above 0, means "seen, not rated"."""
    timestamp: Timestamp | None = None
    """ISO 8601, or Unix seconds or milliseconds; by default, now. The latest rating of an item wins."""


class NewRatings(Form):
    """The ratings and events to store."""

    ratings: Many[NewRating]


class Stored(BaseModel):
    """How many rows were stored."""

    stored: int


class StoredAndIgnored(Stored):
    """How many rows were stored, and how many changed nothing."""

    ignored: int
    """How many rows changed nothing."""
    reasons: dict[IgnoreReason, int]
    """How many rows were ignored for each reason."""


class Merge(Form):
    """The two ids of one person that are to become one."""

    visitor: UserId = Field(alias="from")
    """The id that is given up."""
    into: UserId
    """The id that gains its history."""


class Moved(BaseModel):
    """How many ratings and events were moved."""

    moved: int


class StoredRating(BaseModel):
    """One stored rating or event, with its item's title."""

    user: str
    domain: str
    item: str
    title: str | None
    rating: float | None
    timestamp: datetime | None
    event: str | None


class StoredRatings(BaseModel):
    """A user's ratings and events, by domain, item and time."""

    ratings: list[StoredRating]


class UsersQuery(Form):
    """Which users' ids to find."""

    domain: DomainName | None = None
    """Only users with a rating in this domain."""
    search: Search = ""
    """How the ids start, spelt exactly."""
    k: Count = 10
    """How many ids to return."""


class Users(BaseModel):
    """The ids that were found, in order."""

    users: list[str]


@router.post("/ratings")
def store_ratings(
    new: Annotated[NewRatings, Body(examples=[_EXAMPLE])], service: TheService
) -> StoredAndIgnored:
    """Stores all of the ratings or none. They are on disk, and count in every answer, once this returns."""
    ratings = (
        Rating(row.user, row.domain, row.item, row.rating, row.timestamp, row.event) for row in new.ratings
    )
    written = service.store.ratings.write(ratings)
    return StoredAndIgnored(
        stored=written.stored, ignored=sum(written.ignored.values()), reasons=written.ignored
    )


@router.get("/ratings")
def list_ratings(request: Annotated[OneUsersRatings, Query()], service: TheService) -> StoredRatings:
    """A user's ratings and events, by domain, item and time. An undated one has a null `timestamp`."""
    ratings = service.store.ratings.of_user(request.user, request.domain)
    title = service.watcher.snapshot.title
    return StoredRatings(
        ratings=[StoredRating(**each._asdict(), title=title(each.domain, each.item)) for each in ratings]
    )


@router.get("/admin/users")
def find_users(request: Annotated[UsersQuery, Query()], service: TheService) -> Users:
    """The first ids, in order, of the users who have a rating."""
    return Users(users=service.store.ratings.users_starting(request.search, request.k, request.domain))


@router.delete("/ratings", status_code=204)
def delete_rating(request: Annotated[OneRating, Query()], service: TheService) -> None:
    """Deletes for good all that a user has of an item, or only one `event`. An old file does not undo it."""
    service.store.ratings.delete(request.user, request.domain, request.item, request.event)


@router.delete("/users", status_code=204)
def delete_user(request: Annotated[OneUser, Query()], service: TheService) -> None:
    """Deletes a user's ratings in every domain, for good. Their share in the models goes with retraining."""
    service.store.ratings.delete_user(request.user)
    if service.cache:
        service.cache.forget(request.user, service.watcher.snapshot.domains)


@router.post("/users/merge")
def merge_users(request: Annotated[Merge, Body(examples=[_MERGE_EXAMPLE])], service: TheService) -> Moved:
    """Moves a visitor's ratings and events to their account, in every domain, and deletes the visitor."""
    moved = service.store.ratings.merge_users(request.visitor, request.into)
    if service.cache:
        service.cache.forget(request.visitor, service.watcher.snapshot.domains)
    return Moved(moved=moved)
