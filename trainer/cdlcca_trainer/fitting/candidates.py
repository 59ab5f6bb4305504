"""What every variant of every term says of each held-out user's likeliest items."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cdlcca_models import NO_ITEM, Model, Rows
from cdlcca_models.fitted_terms import FittedTerms
from cdlcca_models.kernels.arrays import Mask, Matrix
from cdlcca_models.users import EncodedUsers
from cdlcca_trainer.measuring.metrics import hits
from cdlcca_trainer.measuring.splits import TestSet

_LENGTH = 200
_CATALOGUE = 8000  # Bounds skip few items for so long a list, so the rarest are left out.
# Picks are rarer further down a list and so vary less, which is why those places weigh more.
_DEPTH_POWER = 0.5
_PICKS_POWER = 0.35  # How far a user with many liked items is kept from outweighing the rest.
_LUKEWARM_WORTH = 0.5  # Of a hit: an item that the user picked, and neither liked nor disliked.
_DISLIKE_COST = 1.0  # Listing an item that the user dislikes undoes so many hits.


class CandidateScores(NamedTuple):
    """Arrays of users × candidate items, centred within each user's list.

    Attributes:
        counts: Users × domains: their numbers of usable ratings.
        picks: What is to be explained: which candidates they picked, by how well they liked them.
        terms: By a term's name, its variants × users × candidates, before any domain's weight.
    """

    counts: Matrix
    picks: Matrix
    terms: dict[str, Matrix]

    @classmethod
    def join(cls, folds: Sequence["CandidateScores"]) -> "CandidateScores":
        """Returns the users of all the `folds`, one fold below the other."""
        counts, picks, terms = zip(*folds, strict=True)
        joined = {name: np.concatenate([each[name] for each in terms], axis=1) for name in terms[0]}
        return cls(np.concatenate(counts), np.concatenate(picks), joined)

    def of(self, users: Mask) -> "CandidateScores":
        """Returns only these `users`."""
        terms = {name: scores[:, users] for name, scores in self.terms.items()}
        return CandidateScores(self.counts[users], self.picks[users], terms)


class CandidateGenerator:
    """Lists each user's likeliest items once, so that any fit can be laid against the same lists.

    Args:
        model: Chooses the candidates, under default weights.
        test: The users. Those who liked nothing are left out.
    """

    def __init__(self, model: Model, test: TestSet) -> None:
        self._test = test = test.of(np.flatnonzero(test.liked.sizes))
        self._blend, commonest = model.blend, np.zeros(model.size, bool)
        commonest[model.ranker.index.order[:_CATALOGUE]] = True
        users = replace(model, predictor=None).encode(test.ratings, len(test))
        self._items = items = model.top(users, min(_LENGTH, model.size), commonest)[0]
        weights = (items != NO_ITEM) * (np.arange(items.shape[1], dtype=np.float32) + 10) ** _DEPTH_POWER
        self._shares, self._roots = weights / np.maximum(weights.sum(1, keepdims=True), 1), np.sqrt(weights)
        disliked = test.truth.where(model.feedback[model.target].disliked(test.truth))
        worths = np.where(hits(test.liked, items), 1, _LUKEWARM_WORTH * hits(test.truth, items))
        picks = np.where(hits(disliked, items), -_DISLIKE_COST, worths)
        (self.picks,) = self._centred([picks / test.liked.sizes[:, None] ** _PICKS_POWER])

    def scores(self, fitted: FittedTerms) -> CandidateScores:
        """Returns the scores that the `fitted` terms give the candidates."""
        users, terms = EncodedUsers.of(self._test.ratings, len(self._test), fitted.encoders, self._blend), {}
        for name, fit in fitted.terms.items():
            if fit.term.domain is None or fit.term.domain in users.entries:
                terms[name] = self._centred(fit.variant_scores(fit.term.encode(users), self._items))
            else:
                terms[name] = np.zeros((len(fit.default_weights), *self._items.shape), np.float32)
        return CandidateScores(users.counts, self.picks, terms)

    def of_model(self, model: Model) -> Matrix:
        """Returns the whole scores that a `model` gives the candidates, centred as `picks` is."""
        users = replace(model, predictor=None).encode(self._test.ratings, len(self._test))
        return self._centred([np.nan_to_num(model.scores(users, self._items))])[0]  # type: ignore[no-any-return]

    def users_with_dislikes(self, model: Model, domain: str) -> int:
        """Returns how many of the users are known to have what the `model` takes for a
        dislike in the `domain`.
        """
        known = self._test.ratings.get(domain, Rows.empty(0))
        return len(np.unique(known.owners[model.feedback[domain].disliked(known)]))

    def _centred(self, variants: Sequence[Matrix]) -> Matrix:
        stacked: Matrix = np.stack(variants, dtype=np.float32)
        stacked -= np.einsum("cui,ui->cu", stacked, self._shares)[..., None]
        stacked *= self._roots
        return stacked
