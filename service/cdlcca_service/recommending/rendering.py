"""Turns what the recommender gives, which is codes and arrays, into the parts of a response."""

from collections.abc import Sequence
from functools import cache
from typing import Any, cast

import numpy as np

from cdlcca_inference.arms import Assignment
from cdlcca_inference.served import ServedRecommender
from cdlcca_inference.snapshot import ServingSnapshot
from cdlcca_models import NO_ITEM, Reason
from cdlcca_models.recommending import Page
from cdlcca_models.recommending.mixing import MixedPage, Target
from cdlcca_service.recommending import responses
from cdlcca_store.scale import as_written


def origin(recommender: ServedRecommender) -> responses.Origin:
    """Says which model a `recommender` answers from, and how fresh it is."""
    return {"model": recommender.model.name, "revision": recommender.revision, "as_of": recommender.as_of}


def envelope(recommender: ServedRecommender, user: str | None, sources: list[str]) -> responses.Envelope:
    """Returns what stands around a `recommender`'s items for a `user`, whose ratings in the
    `sources` counted.
    """
    return {
        "user": user,
        "target": recommender.model.target,
        **origin(recommender),
        "basis": "personal" if sources else "popular",
        "sources": sources,
    }


def entries(recommender: ServedRecommender, page: Page) -> list[responses.Entry]:
    """Returns an entry for each place of a `recommender`'s `page`, row after row.

    An empty place's item is empty.
    """
    catalogue, codes = recommender.catalogue, page.items.ravel().tolist()
    numbers: tuple[Any, Any] = page.scores.flat, page.ratings.flat  # float32, which has shorter digits
    new = recommender.model.is_new(page.items).ravel().tolist()
    found = zip(
        catalogue.names.take_often(codes), *numbers, catalogue.titles.take_often(codes), new, strict=True
    )
    return [
        {"item": name, "score": score, "rating": rating, "title": title or None, "new": is_new}
        for name, score, rating, title, is_new in found
    ]


def lists(recommender: ServedRecommender, page: Page) -> list[list[responses.Entry]]:
    """Returns each user's list in a `recommender`'s `page`."""
    flat, width = entries(recommender, page), page.items.shape[1]
    return [
        [each for each in flat[first : first + width] if each["item"]] for first in range(0, len(flat), width)
    ]


def mixed_lists(
    users: Sequence[str | None], assignments: Sequence[Assignment], targets: Sequence[Target], page: MixedPage
) -> list[responses.MixedRecommendations]:
    """Builds the responses for lists that mix several targets.

    Args:
        users: The id of the user in each row of the page.
        assignments: What answered these users in each target.
        targets: The users as each target encoded them.
        page: The lists.

    Returns:
        A response for each user.
    """
    recommenders, width = [each.recommender for each in assignments], page.items.shape[1]
    names = [each.model.target for each in recommenders]
    by_domain = [
        entries(each, Page(np.where(page.domains == number, page.items, NO_ITEM), page.scores, page.ratings))
        for number, each in enumerate(recommenders)
    ]
    used = zip(*(each.recommender.model.sources_used(each.users) for each in targets), strict=True)
    found: list[responses.MixedRecommendations] = []
    for row, (user, sources, domains) in enumerate(zip(users, used, page.domains.tolist(), strict=True)):
        places = [(place, domain) for place, domain in enumerate(domains, row * width) if domain >= 0]
        found.append(
            {
                "user": user,
                "target": names,
                "model": [each.model.name for each in recommenders],
                "revision": [each.revision for each in recommenders],
                "as_of": [each.as_of for each in recommenders],
                "basis": "personal" if any(sources) else "popular",
                "sources": sorted(set().union(*sources)),
                "items": [_in_domain(by_domain[domain][place], names[domain]) for place, domain in places],
            }
        )
        if any(each.arm for each in assignments):
            found[-1]["arm"] = [each.arm for each in assignments]
    return found


def _in_domain(entry: responses.Entry, domain: str) -> responses.MixedEntry:
    return cast(responses.MixedEntry, {"domain": domain, **entry})


def reasons(snapshot: ServingSnapshot, found: Sequence[Reason]) -> list[responses.Reason]:
    """Returns the reasons that a model `found`, with a `snapshot`'s names for their items and events."""
    texts, written = {}, cache(as_written)
    for domain in {each.domain for each in found}:
        catalogue, codes = snapshot.catalogues[domain], [each.item for each in found if each.domain == domain]
        texts[domain] = zip(catalogue.names.take(codes), catalogue.titles.take(codes), strict=True)
    return [
        {
            "domain": domain,
            "item": name,
            "title": title or None,
            "rating": written(rating),
            "event": snapshot.domains[domain].event_names[event - 1] if event else None,
            "disliked": disliked,
            "contribution": contribution,
        }
        for domain, _, rating, contribution, disliked, event in found
        for name, title in [next(texts[domain])]
    ]
