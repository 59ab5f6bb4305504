"""Finds the ratings and the vectors of the users whom requests are about."""

from collections.abc import Sequence
from dataclasses import dataclass

from cdlcca_inference.profiles import as_rows, laid_over, tokens_in
from cdlcca_inference.served import ServedRecommender
from cdlcca_inference.snapshot import ServingSnapshot
from cdlcca_models import Rows, UserVectors
from cdlcca_service.recommending.cache import VectorCache
from cdlcca_service.recommending.requests import AboutUser
from cdlcca_store import Store


@dataclass(slots=True)
class UserReader:
    """Reads the users who share a request. One that gives ratings is for one user, or for nobody stored."""

    snapshot: ServingSnapshot
    store: Store
    cache: VectorCache | None

    def ratings(self, request: AboutUser, ids: Sequence[str | None], *, times: bool) -> dict[int, Rows]:
        """Returns, by domain id, a row for each of a `request`'s user `ids`, with `times` if asked."""
        given, users = request.ratings, [user for user in ids if user]
        profiles = self.store.ratings.profiles_of(users, times=times or bool(given))
        ratings = as_rows(*(profiles[user] for user in users))
        for name in dict.fromkeys(each.domain for each in given):
            domain, more = self.snapshot.domain(name), [each for each in given if each.domain == name]
            ratings[domain.id] = laid_over(
                ratings.get(domain.id), more, domain, self.snapshot.catalogues[name]
            )
        return ratings

    def vectors(
        self,
        request: AboutUser,
        ids: Sequence[str | None],
        recommender: ServedRecommender,
        only: set[str] | None,
        include_seen: bool = False,
    ) -> UserVectors:
        """Returns the vectors of some users, from the cache where it has them.

        Args:
            request: What they all ask.
            ids: The users' ids.
            recommender: Encodes the users.
            only: The domains whose ratings count, or None for all.
            include_seen: Whether the list may hold items that the user has had.
        """
        stored, times = self.store.ratings, recommender.needs_times
        # The cache holds what all of a user's stored ratings give, and nothing for a user who has none.
        if self.cache is None or only is not None or include_seen or request.ratings or not ids[0]:
            return recommender.encode(self.ratings(request, ids, times=times), len(ids), only, include_seen)

        users = [user or "" for user in ids]
        tokens = {user: found for user, found in stored.tokens_of(users).items() if found}
        packed = self.cache.get(recommender, tokens)
        if missed := [user for user in users if user not in packed]:
            profiles = stored.profiles_of(missed, times=times)
            vectors = recommender.encode(as_rows(*profiles.values()), len(profiles))
            packed |= zip(profiles, vectors.pack(), strict=True)
            tokens = {user: tokens_in(found) for user, found in profiles.items() if found}
            self.cache.put(recommender, tokens, packed)
        return UserVectors.unpack([packed[user] for user in users])
