"""Each target item's closest companions: the detail, such as a sequel, that k components cannot hold."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from cdlcca_models.data.domain import MOST_COUNTED, DomainData
from cdlcca_models.data.interactions import Interactions
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels import heap, simd
from cdlcca_models.kernels.arrays import NO_ITEM, Codes, CodeTableOut, Doubles, MatrixOut, Positions, Vector
from cdlcca_models.kernels.columns import transposed
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.kernels.memory import prefetch
from cdlcca_models.kernels.rng import user_uniforms
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.kernels.threads import over_blocks
from cdlcca_models.settings import FitSettings
from cdlcca_models.terms.term import FitInputs, Share, Term, TermFit
from cdlcca_models.users import EncodedUsers

# A user with n ratings makes n² pairs. The heaviest users are left out to keep the work linear.
_LEAST_PAIRS = 100_000_000
_PAIRS_A_RATING = 5
# An item's nearest neighbours cannot be added up from blocks of users, so one process computes them.
_MOST_RATINGS = 50_000_000
# A link from i to j is their weighted count of common raters over √(nᵢ · nⱼ).
_SYMMETRY = 0.5
_CLOSEST = 5  # Under that stress, a link fades by a factor of e over so many places.


@dataclass(frozen=True)
class Neighbours(Term):
    """Item-based neighbours: each of the user's target items adds its entry times its links."""

    kind = "neighbours"
    domain: str = field()

    @classmethod
    def fit(cls, inputs: FitInputs) -> Iterable[TermFit]:
        """Returns the links between the target's items, as they are and with each item's closest stressed."""
        links = fit_neighbours(inputs.target, inputs.settings)
        ranks = np.arange(len(links.items)) - links.indptr[links.owners]
        closest = links.with_values(links.values * np.exp(-ranks / _CLOSEST, dtype=np.float32))
        return [TermFit(cls(inputs.target.name), [links, closest], np.array([0.5, 0], np.float32))]

    def encode(self, users: EncodedUsers) -> Rows:
        """Returns the entries of the `users` in the target."""
        return users.entries[self.domain]

    def explain(self, user: EncodedUsers, row: Vector) -> Share:
        """Splits the `user`'s score: each rating adds its entry times its item's link in `row`."""
        entries = user.entries[self.domain]
        return Share(0.0, {self.domain: entries.values * row.take(entries.items, mode="clip")})


def fit_neighbours(target: DomainData, settings: FitSettings) -> Rows:
    """Items × items, scaled as the chance that a rater of one picks the other, which is the prior's scale."""
    weighting = target.weighting(settings.target_liking, settings.decoder_user_power, 0)
    # Items that the same people pick are alike, whatever those people then thought of them.
    weighting = replace(weighting, dislike_limit=None)
    chances = _chances(target.users_by_size, target.size)
    drawn = target.ratings.map(_draw, target.ratings.spans(), chances, settings.seed)
    return drawn.together(_links, weighting, settings)


def _chances(users: Positions, ratings: int) -> Doubles:
    """That a user counts, by their number of ratings. The lightest come first."""
    sizes = np.arange(len(users), dtype=float)
    pairs = users * sizes**2
    left = max(_LEAST_PAIRS, _PAIRS_A_RATING * ratings) - (pairs.cumsum() - pairs)
    chances: Doubles = np.clip(left / np.maximum(pairs, 1), 0, 1)
    chances[[0, MOST_COUNTED]] = 0
    return chances / max(float(chances * users @ sizes) / _MOST_RATINGS, 1)


def _draw(ratings: Interactions, span: range, chances: Doubles, seed: int) -> Rows:
    return ratings.take_untimed(
        np.flatnonzero(user_uniforms(span, seed) < chances[np.minimum(ratings.sizes, MOST_COUNTED)])
    )


def _links(drawn: list[Rows], weighting: Weighting, settings: FitSettings) -> Rows:
    entries, width = weighting.entries(Interactions.join(drawn)), len(weighting.item_weights)
    by_item = transposed(entries, width)
    raters = np.maximum(by_item.sizes, 1).astype(np.float32)
    damping = raters ** np.float32(-_SYMMETRY)
    shape = width, settings.neighbours
    items, links = np.full(shape, NO_ITEM, np.int32), np.zeros(shape, np.float32)

    def block(first: int, stop: int) -> None:
        _closest(
            *(entries.indptr, entries.items, entries.values, by_item.indptr, by_item.items),
            *(damping, settings.least_raters, first, items[first:stop], links[first:stop]),
        )

    if settings.neighbours:
        over_blocks(block, by_item.indptr, _PAIRS_A_RATING)
    sizes = entries.sizes.astype(np.float64)
    mass = (sizes ** (2 - settings.decoder_user_power)).sum() / max(sizes.sum(), 1)
    links /= (raters * damping * np.float32(max(mass, 1)))[:, None]
    found = items != NO_ITEM
    return Rows(np.r_[0, found.sum(1).cumsum()], items[found], links[found])


@kernel
def _closest(
    indptr: Positions,
    items: Codes,
    entries: Vector,
    rater_indptr: Positions,
    raters: Codes,
    damping: Vector,
    least_raters: int,
    first: int,
    best_items: CodeTableOut,
    best_links: MatrixOut,
) -> None:
    tally = np.zeros((len(damping), 2), np.float32)  # common raters, and their weights
    met, everything = np.empty(len(damping) + 1, np.uint32), np.arange(len(damping), dtype=np.uint32)
    units = np.eye(2, dtype=np.float32)
    one_rater, one_weight = simd.load(units, 0, 0, 2), simd.load(units, 1, 0, 2)
    for row in range(len(best_items)):
        item, count = first + row, np.uint64(0)
        its_raters = raters[rater_indptr[item] : rater_indptr[item + 1]]
        if len(its_raters) < least_raters:
            continue
        # Where the pairs outnumber the items, reading every tally costs less than noting those that were met.
        noting = len(its_raters) * len(items) < len(damping) * len(indptr)
        for place, rater in enumerate(its_raters):
            soon = indptr[its_raters[min(place + 2, len(its_raters) - 1)]]
            for offset in range(0, 48, 16):
                prefetch(items, soon + offset)
                prefetch(entries, soon + offset)
            for entry in range(np.uint64(indptr[rater]), np.uint64(indptr[rater + 1])):
                other = np.uint32(items[entry])
                if noting:
                    met[count] = other
                    count += np.uint64(tally[other, 0] == 0)
                pair = simd.multiply_add(one_rater, entries[entry], one_weight)
                simd.store(tally, other, 0, simd.multiply_add(simd.load(tally, other, 0, 2), 1, pair))
        best, links = best_items[row], best_links[row]
        heap.clear(best, links)
        for other in met[:count] if noting else everything:
            link = tally[other, 1] * damping[other]
            if (tally[other, 0] >= least_raters) & (link >= links[0]) & (link > 0) & (other != item):
                heap.offer(best, links, other, link)
            tally[other, 0] = tally[other, 1] = 0
        heap.sort(best, links)
