"""Each target item's closest companions: the detail, such as a sequel, that k components cannot hold."""

import numpy as np

from cdlcca_models import heap
from cdlcca_models.arrays import NO_ITEM, Codes, CodeTableOut, MatrixOut, Positions, Vector
from cdlcca_models.compiled import kernel
from cdlcca_models.fitting.columns import transposed
from cdlcca_models.fitting.domain import Domain
from cdlcca_models.rows import Rows
from cdlcca_models.settings import Settings
from cdlcca_models.threads import over_blocks

# A user with n ratings makes n² pairs. The heaviest users are left out to keep the work linear.
_LEAST_PAIRS = 100_000_000
_PAIRS_A_RATING = 5
# A link from i to j is their weighted count of common raters over nᵢ^0.7 · nⱼ^0.3.
_SYMMETRY = 0.3


def fit_neighbours(target: Domain, settings: Settings) -> Rows:
    """Items × items, scaled as the chance that a rater of one picks the other, which is the prior's scale."""
    view = target.interest(settings.target_liking, settings.decoder_user_power, 0)
    entries = view.weigh(target.ratings.take(_affordable_users(target.ratings.sizes)))[0]
    by_item = transposed(entries, target.width)
    raters = np.maximum(by_item.sizes, 1).astype(np.float32)
    damping = raters ** np.float32(-_SYMMETRY)
    shape = target.width, settings.neighbours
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


def _affordable_users(sizes: Positions) -> Positions:
    lightest = np.argsort(sizes, kind="stable")
    return np.sort(
        lightest[np.cumsum(sizes[lightest] ** 2) <= max(_LEAST_PAIRS, _PAIRS_A_RATING * sizes.sum())]
    )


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
    met = np.empty(len(damping) + 1, np.int32)
    for row in range(len(best_items)):
        item, count = first + row, 0
        for user in raters[rater_indptr[item] : rater_indptr[item + 1]]:
            for entry in range(indptr[user], indptr[user + 1]):
                other = met[count] = items[entry]
                count += tally[other, 0] == 0
                tally[other, 0] += 1
                tally[other, 1] += entries[entry]
        best, links = best_items[row], best_links[row]
        heap.clear(best, links)
        for other in met[:count]:
            link = tally[other, 1] * damping[other]
            if tally[other, 0] >= least_raters and link >= links[0] and link > 0 and other != item:
                heap.offer(best, links, other, link)
            tally[other, 0] = tally[other, 1] = 0
        heap.sort(best, links)
