"""One list across the targets of several estimators."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import pandas as pd

from cdlcca.arguments import ListArguments, Names
from cdlcca.estimator.estimator import CDLCCA
from cdlcca.estimator.people import GivenProfile, one_user
from cdlcca.estimator.reading import check_domains
from cdlcca.options import as_list, checked_options
from cdlcca_models.recommending.mixing import Target, recommend_across
from cdlcca_store import InvalidError


def recommend_mixed(
    estimators: Sequence[CDLCCA],
    ratings: Mapping[str, GivenProfile],
    k: int = 10,
    *,
    source: Names = (),
    personal: bool = True,
    **arguments: Unpack[ListArguments],
) -> pd.DataFrame:
    """Lists one user's top items across several domains, as `GET /recommend` does for several targets.

    Args:
        estimators: One for each target. They must have been fitted with the same names for the domains.
        ratings: The user's, by domain.
        k: How many items to list.
        source: The domains whose ratings count. By default all do.
        personal: False mixes the popular lists.
        **arguments: The options of the list. `exclude` and `candidates` may map domains to their items.

    Returns:
        The columns `domain`, `item`, `score` and `rating`, best first.
    """
    fits = [each._learnt for each in estimators]
    names = [learnt.target for learnt in fits]
    if not names or len(set(names)) < len(names):
        raise InvalidError(
            "Give one estimator for each target. Name a target as in fit(..., {'music': music})."
        )
    check_domains(
        [*ratings, *as_list(source)],
        {name: None for each in fits for name in each.vocabularies},
        "A key of ratings, or source=,",
    )
    only = (set(as_list(source)) or None) if personal else set()
    size, targets = sum(learnt.recommender.catalogue.size for learnt in fits), []
    for learnt in fits:
        given: dict[str, Any] = {"k": k, **arguments}
        for name, by_domain in given.items():
            if isinstance(by_domain, Mapping):
                check_domains(by_domain, names, f"{name}=")
                given[name] = by_domain.get(learnt.target, ())
        options = checked_options(given).within(size)
        known = {domain: each for domain, each in ratings.items() if domain in learnt.vocabularies}
        rows = one_user(known, learnt.vocabularies, {})
        user = learnt.fitted.model.encode(rows, 1, only, options.include_seen)
        history = rows.get(learnt.target) if only is None or learnt.target in only else None
        targets.append(Target(learnt.recommender, user, options, history))
    page = recommend_across(targets)
    entries = [
        (names[domain], fits[domain].vocabularies[names[domain]].labels[item], score, rating)
        for item, score, rating, domain in zip(*(column[0] for column in page), strict=True)
        if item >= 0
    ]
    return pd.DataFrame(entries, columns=["domain", "item", "score", "rating"])
