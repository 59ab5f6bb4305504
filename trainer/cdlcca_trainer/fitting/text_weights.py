"""Chooses how much text likeness counts beside the regressed rows, on items that pass for new.

A fifth of the rated items are kept from the regression and taken out of users' ratings. They are then ranked
among themselves for the users who liked one, once with those users' other target ratings and once without.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cdlcca_models import Model, Rows
from cdlcca_models.data.domain import DomainData
from cdlcca_models.data.history import strengths_of
from cdlcca_models.kernels.arrays import NO_ITEM, Codes, Matrix, Positions, Vector
from cdlcca_models.kernels.columns import transposed
from cdlcca_models.kernels.compiled import kernel
from cdlcca_models.kernels.products import sparse_at
from cdlcca_models.kernels.rows import places_of, recode
from cdlcca_models.terms.text import TextLikeness
from cdlcca_models.text.corpus import Corpus, rater_counts
from cdlcca_models.text.regression import RowRegression
from cdlcca_models.text.text_model import TextModel
from cdlcca_trainer.measuring.latest import drawn_users
from cdlcca_trainer.measuring.metrics import DEPTH, FEW_USERS, ndcg_of_ranks

_MOST_ITEMS, _MOST_USERS, _DRAWN_USERS = 2000, 2000, 10_000
_WEIGHTS = 0, 12, 24, 48, 96, 192, 384, 768
_TOLERANCE = 0.02  # A smaller weight disturbs the rated items less, so it wins if it is nearly as good.


def choose_text_weights(
    model: Model,
    domains: Sequence[DomainData],
    seed: int,
    corpus: Corpus,
    text: TextModel,
    term: TextLikeness,
) -> Mapping[str, Vector]:
    """Gives the `weights` of the term: for each domain, one for cold users and one for warm ones.

    Args:
        model: The fitted model, as yet without text.
        domains: Its sources and then its target.
        seed: Draws the items.
        corpus: The items' vectors.
        text: What has been learnt from them all.
        term: The term. Its weights stay wherever too few users can say better.
    """
    assert model.raters is not None
    target, raters, random = model.target, model.raters[model.target], np.random.default_rng(seed)
    items, vectors = corpus.items[target], corpus.vectors[target]
    rated = random.permutation(np.flatnonzero(rater_counts(items, raters)))
    held, rest = np.split(rated, [min(len(rated) // 5, _MOST_ITEMS)])
    if len(held) <= DEPTH:
        return term.weights
    held = held[np.argsort(items[held])]
    regression = RowRegression.fit(model.ranker.index, items[rest], raters, vectors.take(rest))
    rows = regression.coordinates(vectors.take(held)) @ regression.basis
    links = text.links_to(items[held], vectors.take(held), target)[0]
    links = transposed(links, text.link_rows)
    ratings, liked = _users(model, domains, term, items[held], random)
    everything = np.tile(np.arange(len(held), dtype=np.int32), (len(liked), 1))

    weights = {domain: each.copy() for domain, each in term.weights.items()}
    plain = replace(term, weights=dict.fromkeys(weights, np.ones(2, np.float32)))
    likeness = {
        domain: sparse_at(plain.encode(model.encoded(ratings, len(liked), [domain])), links, everything)
        for domain in weights
    }
    for warm, counted in enumerate([[*weights][:-1], [*weights][::-1]]):
        scores = model.fitted_features(model.encoded(ratings, len(liked), counted)) @ rows.T
        for domain in counted:
            users = np.flatnonzero(ratings[domain].sizes * (ratings[target].sizes if warm else 1))
            if len(users) >= FEW_USERS:
                weights[domain][warm] = _best(scores[users], likeness[domain][users], liked.take(users))
            scores += weights[domain][warm] * likeness[domain]
    return weights


def _users(
    model: Model, domains: Sequence[DomainData], term: TextLikeness, held: Codes, random: np.random.Generator
) -> tuple[dict[str, Rows], Rows]:
    """Some users' ratings without the `held` items, and which of those items they liked, by place."""
    target = domains[-1]
    users = drawn_users(target, _DRAWN_USERS / target.users)
    own = target.rows_of(users)
    places = recode(own.items, places_of(held, target.width))
    likes = strengths_of(own, term.weightings[target.name]) > 0
    liked = Rows(own.indptr, places, own.values).where((places != NO_ITEM) & likes)
    tested = np.sort(random.permutation(np.flatnonzero(liked.sizes))[:_MOST_USERS])
    ratings: dict[str, Rows] = {domain.name: domain.rows_of(users[tested]) for domain in domains[:-1]}
    return ratings | {model.target: own.where(places == NO_ITEM).take(tested)}, liked.take(tested)


def _best(scores: Matrix, likeness: Matrix, liked: Rows) -> int:
    ranks = (_ranks(scores, likeness, weight, liked.indptr, liked.items) for weight in _WEIGHTS)
    found = np.array([ndcg_of_ranks(liked, each).mean() for each in ranks])
    return _WEIGHTS[np.argmax(found >= (1 - _TOLERANCE) * found.max())]


@kernel
def _ranks(scores: Matrix, likeness: Matrix, weight: float, indptr: Positions, items: Codes) -> Codes:
    """How many items come before each of the users' `items`, up to `DEPTH`. Most reach that at once."""
    ranks = np.zeros(len(items), np.int32)
    for user in range(len(scores)):
        for entry in range(indptr[user], indptr[user + 1]):
            item, rank = items[entry], 0
            own = scores[user, item] + weight * likeness[user, item]
            for other in range(scores.shape[1]):
                score = scores[user, other] + weight * likeness[user, other]
                rank += (score > own) & (other != item) | (score == own) & (other < item)
                if rank == DEPTH:
                    break
            ranks[entry] = rank
    return ranks
