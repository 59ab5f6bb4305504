"""One list across several targets.

Each model scores on a scale of its own, so an item is ranked by the chance that it is the user's next pick:

    P(item) = P(its domain) · P(item | its domain)

The first factor comes from where the user has picked lately. The second is the item's share of the scores
of the domain's best items, smoothed towards Zipf's law so that a domain with flat scores is not starved.
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from typing import NamedTuple

import numpy as np

from cdlcca_models.data.interactions import UNDATED, Interactions
from cdlcca_models.kernels.arrays import NO_ITEM, CodeTable, Doubles, Matrix
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.recommending.options import Options
from cdlcca_models.recommending.recommender import Recommender, check_options
from cdlcca_models.recommending.reranking import pool_size
from cdlcca_models.recommending.retrieval import Candidate, Candidates
from cdlcca_models.recommending.rules import Quota
from cdlcca_models.users import UserVectors

_HEAD = 100  # items, over which a domain's scores are made to add up to 1
_SMOOTHING = 0.2
_ZIPF_TOTAL = sum(1 / rank for rank in range(1, _HEAD + 1))
_HALF_LIFE = 20  # picks
_PRIOR_PICKS = 8  # Every domain is credited with these, since a few picks say little of the next.


class Target(NamedTuple):
    """One domain of a mixed list.

    Attributes:
        recommender: The domain's.
        users: The users, as its model encodes them.
        options: The list's options. Only `exclude` and `candidates` may differ between the targets.
        history: The users' entries in the domain, or None if those are not to count.
        excluded: More items to leave out, with a row for each user.
    """

    recommender: Recommender
    users: UserVectors
    options: Options
    history: Rows | None = None
    excluded: Rows | None = None


class MixedPage(NamedTuple):
    """As a `Page`, with each item's place among the targets in `domains`."""

    items: CodeTable
    scores: Matrix
    ratings: Matrix
    domains: CodeTable


def recommend_across(targets: Sequence[Target]) -> MixedPage:
    """Returns each user's one list over all the `targets`.

    A rule applies to the domains that have its attribute.
    """
    options, count = targets[0].options, len(targets[0].users)
    check_options(options, *(target.recommender for target in targets))
    items, domains = np.full((2, count, options.k), NO_ITEM, np.int32)
    scores, ratings = np.full((2, count, options.k), np.nan, np.float32)
    quota = Quota(options.max_per)
    streams = (
        each.recommender.candidates(each.users, each.options, quota, excluded=each.excluded, least=_HEAD)
        for each in targets
    )
    for row, candidates in enumerate(zip(*streams, strict=True)):
        quota.clear()
        merged = _merged(targets, candidates, domain_shares([each.history for each in targets], row), quota)
        if page := list(islice(merged, options.offset, options.offset + options.k)):
            filled = row, slice(len(page))
            domains[filled], items[filled], scores[filled] = zip(*page, strict=True)
    for number, target in enumerate(targets):
        own = domains == number
        np.copyto(ratings, target.recommender.ratings(target.users, np.where(own, items, NO_ITEM)), where=own)
    return MixedPage(items, scores, ratings, domains)


def domain_shares(histories: Sequence[Rows | None], row: int) -> Doubles:
    """Returns the chance of a pick in each domain, from the `row` of one user in the domains' `histories`."""
    times = []
    for history in histories:
        first, stop = history.indptr[row : row + 2] if history else (0, 0)
        dated = Interactions.of(history).times if history else None
        times.append(np.full(stop - first, UNDATED) if dated is None else dated[first:stop])
    _, moments, sizes = np.unique(np.concatenate(times), return_inverse=True, return_counts=True)
    # A pick counts half as much as one `_HALF_LIFE` picks later. Those of one time share their weights.
    rate, later = np.log(2) / _HALF_LIFE, sizes.sum() - sizes.cumsum()
    weights = np.exp(-rate * later) * -np.expm1(-rate * sizes) / (rate * sizes)
    domains = np.repeat(np.arange(len(times)), list(map(len, times)))
    picks = _PRIOR_PICKS + np.bincount(domains, weights[moments], len(times))
    shares: Doubles = picks / picks.sum()
    return shares


def _merged(
    targets: Sequence[Target], streams: Sequence[Candidates], shares: Doubles, quota: Quota
) -> Iterator[tuple[int, int, float]]:
    """Yields one user's domains, items and chances, in order."""
    ranked, listed = list(map(_normalised, targets, streams)), [0] * len(targets)
    admitters = [quota.admitter(each.recommender.catalogue) for each in targets]
    heads: list[tuple[float, int, int]] = []

    def advance(domain: int) -> None:
        for item, share in islice(ranked[domain], 1):
            chance = (1 - _SMOOTHING) * share + _SMOOTHING / ((listed[domain] + 1) * _ZIPF_TOTAL)
            heapq.heappush(heads, (-shares[domain] * chance if share == share else 0, domain, item))

    for domain in range(len(targets)):
        advance(domain)
    while heads:
        negated, domain, item = heapq.heappop(heads)
        if admitters[domain](item):
            listed[domain] += 1
            yield domain, item, -negated or np.nan
        advance(domain)


def _normalised(target: Target, candidates: Candidates) -> Iterator[Candidate]:
    """A re-ranked item takes the score of the place that it moves to, so that it holds up no other."""
    _, head = candidates.head(max(_HEAD, pool_size(target.options)))
    total = float(np.fmax(head[:_HEAD], 0).sum(dtype=float)) or 1
    ranked = target.recommender.rerank(candidates, target.options)
    for (item, own), placed in zip(ranked, chain(map(float, head), repeat(None)), strict=False):
        score = own if placed is None else placed
        yield item, (0 if score < 0 else score / total)
