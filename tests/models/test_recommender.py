"""Lists under rules and re-ranking, beside a reference that sorts and sifts the whole catalogue."""

from collections import Counter
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from cdlcca_inference.catalogues import item_changes
from cdlcca_models import Rows
from cdlcca_models.data.interactions import UNDATED, Interactions
from cdlcca_models.recommending import Catalogue, OptionError, Options, Recommender, retrieval
from cdlcca_models.recommending.audience import audience_scores, likeliest_users, narrowed
from cdlcca_models.recommending.mixing import domain_shares
from cdlcca_store import Item

USERS = 6
WHERE = {
    "stock>0": lambda has: has.get("Stock", 0) > 0,
    " STOCK <= 1.0 ": lambda has: has.get("Stock", 9) <= 1,
    "stock=2.0": lambda has: has.get("Stock") == 2,
    "brand!=acme": lambda has: has.get("brand") != "Acme",
    "brand=STRASSE|rare": lambda has: has.get("brand") in ("Straße", "rare"),
    "region=eu|FR": lambda has: "EU" in has.get("region", ()),
    "region!=UK": lambda has: "UK" not in has.get("region", ()),
    "size>=8": lambda has: has.get("size") in (8, "10"),
    "size=007": lambda has: has.get("size") == "007",
    "sale=True": lambda has: has.get("sale") is True,
}


def described(code):
    random = np.random.default_rng(code)
    choices = {
        "Stock": [0, 1, 2],
        "brand": ["rare"] if code % 37 == 0 else ["Acme", "Acme", "Acme", "Straße"],
        "region": [["EU"], ["EU", "UK"], ["US", "UK"]],
        "size": [7, 8, "10", "XL", "007"],
        "sale": [True, False],
    }
    attributes = {
        name: each[random.integers(len(each))] for name, each in choices.items() if random.random() < 0.9
    }
    return Item(code, f"i{code}", None, (f"Genre{code % 4}",), code % 11 == 5, None, attributes)


@pytest.fixture(scope="module")
def items(model):
    """The last few are newer than the model."""
    return [described(code) for code in range(model.size + 4)]


@pytest.fixture(scope="module")
def recommender(model, items):
    catalogue = Catalogue().extended([item.name for item in items])
    return Recommender(model, catalogue.described(item_changes([items[:20], items[20:]])))


@pytest.fixture(scope="module")
def users(model, domains):
    rows = {name: each.ratings.part.take(np.arange(USERS)) for name, each in domains.items()}
    return model.encode(rows, USERS)


def lists(recommender, users, **options):
    return [
        [item for item in row if item >= 0] for row in recommender.top(users, Options(**options))[0].tolist()
    ]


def sifted(ranked, items, limits):
    counts = Counter()
    for code in ranked:
        has = items[code].attributes | {"category": items[code].categories}
        values = [(name, each) for name in limits if name in has for each in np.atleast_1d(has[name])]
        if all(counts[value] < limits[value[0]] for value in values):
            counts.update(values)
            yield code


@settings(max_examples=60)
@given(
    where=st.lists(st.sampled_from(list(WHERE)), max_size=2),
    limits=st.dictionaries(st.sampled_from(["brand", "region", "category"]), st.integers(1, 4)),
    min_rating=st.sampled_from([None, 0.2, 0.6, 0.95]),
    k=st.integers(1, 12),
    offset=st.integers(0, 12),
    filter_all_after=st.sampled_from([1, 30, 1000]),
)
def test_a_page_is_a_cut_of_the_whole_list_sifted_by_the_rules(
    recommender, users, items, where, limits, min_rating, k, offset, filter_all_after
):
    whole = recommender.recommend(users, Options(k=len(items)))
    least = min_rating and float(np.quantile(whole.ratings, min_rating))
    max_per = [f"{name.upper()}:{limit}" for name, limit in limits.items()]
    with patch.object(retrieval, "_FILTER_ALL_AFTER", filter_all_after):
        found = lists(recommender, users, k=k, offset=offset, where=where, max_per=max_per, min_rating=least)
    for page, codes, ratings in zip(found, whole.items.tolist(), whole.ratings, strict=True):
        rated = [
            code for code, rating in zip(codes, ratings, strict=True) if code >= 0 and rating >= (least or 0)
        ]
        passing = [code for code in rated if all(WHERE[rule](items[code].attributes) for rule in where)]
        assert page == list(sifted(passing, items, limits))[offset : offset + k]


@pytest.mark.parametrize(
    "options",
    [{"diversity": 0.5}, {"novelty": 0.35}, {"diversity": 1, "novelty": 0.2, "max_per": ["brand:9"]}],
)
def test_reranked_pages_hold_together(recommender, users, items, options):
    plain, whole = (lists(recommender, users, k=len(items), **each) for each in ({}, options))
    pages = [lists(recommender, users, k=7, offset=offset, **options) for offset in (0, 7, 14)]
    for user in range(USERS):
        assert [item for page in pages for item in page[user]] == whole[user][:21] != plain[user][:21]
        assert lists(recommender, users.take([user]), k=21, **options) == [whole[user][:21]]
        assert "max_per" in options or sorted(whole[user]) == sorted(plain[user])


def test_diversity_makes_a_list_less_alike(model, users):
    def likeness(diversity):
        vectors = np.array(
            [
                model.item_vectors(row)
                for row in np.int32(lists(Recommender(model), users, diversity=diversity))
            ]
        )
        directions = vectors / np.linalg.norm(vectors, axis=2, keepdims=True)
        return (directions @ directions.transpose(0, 2, 1)).mean()

    assert likeness(0) > likeness(0.3) > likeness(1)


@pytest.mark.parametrize("personal", [True, False])
def test_novelty_gives_the_last_places_to_less_popular_items(model, users, personal):
    recommender, nobody = Recommender(model), model.encode({})
    (popular,) = lists(recommender, nobody, k=model.size)
    plain, some, most = (
        np.array(lists(recommender, users if personal else nobody, novelty=each)) for each in (0, 0.3, 1)
    )
    ranks = [np.mean([popular.index(item) for item in each.flat]) for each in (plain, some, most)]
    assert ranks[0] < ranks[1] < ranks[2]
    np.testing.assert_array_equal(some[:, :7], plain[:, :7])


@pytest.mark.parametrize("options", [{}, {"novelty": 0.5}, {"max_per": ["category:2"]}])
def test_each_users_own_exclusions_act_as_exclude_does(recommender, users, options):
    gone = [np.int32(row[: 9 * user]) for user, row in enumerate(lists(recommender, users, k=50))]
    excluded = Rows.stack([(each, np.zeros(len(each), np.float32)) for each in gone])
    found, _ = recommender.top(users, Options(k=4, **options), excluded=excluded)
    for user, codes in enumerate(gone):
        alone = lists(recommender, users.take([user]), k=4, exclude=[f"i{code}" for code in codes], **options)
        assert [found[user].tolist()] == alone


def test_categories_match_in_any_letter_case(recommender, users):
    (whole,) = lists(recommender, users.take([0]), k=500)
    expected = [[code for code in whole if code % 4 in (1, 2)][:10]]
    assert lists(recommender, users.take([0]), category=["GENRE1", "genre2"]) == expected
    assert lists(recommender, users.take([0]), where=["category=GENRE1|genre2"]) == expected


@pytest.mark.parametrize(
    "rule", ["stock", ">0", "stock>", "stock>low", "stock>1|2", "stock=>1", "stock<>1", "a=b|"]
)
def test_a_malformed_rule_is_refused(rule):
    with pytest.raises(ValidationError):
        Options(where=[rule])
    with pytest.raises(ValidationError):
        Options(max_per=[rule])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": ["stok>0"]}, "attribute 'stok'. The attributes are brand, region, sale, size, stock."),
        ({"max_per": ["maker:1"]}, "attribute 'maker'"),
        ({"where": ["brand>3"]}, "No item's 'brand' is a number"),
    ],
)
def test_a_rule_that_suits_no_item_is_refused(recommender, users, options, message):
    with pytest.raises(OptionError, match=message):
        lists(recommender, users, **options)


def test_min_rating_needs_a_scale(model, users):
    with pytest.raises(OptionError, match="none in music"):
        lists(Recommender(replace(model, predictor=None)), users, min_rating=3)


@pytest.mark.parametrize("k", [1, 2, 50])
def test_an_audience_is_the_best_scores_of_those_who_lack_the_item(model, users, k):
    codes = np.int32([users.seen.items[0], *np.setdiff1d([9, 3], users.seen.items[0])[::-1]])
    narrow = narrowed(model, codes)
    batches = (audience_scores(narrow, users.take(some), codes) for some in ([0], [1, 2, 3], [4, 5]))
    numbers, scores = likeliest_users(batches, len(codes), k)
    every = model.scores(users, np.tile(codes, (USERS, 1)))
    for column, code in enumerate(codes):
        lacking = [user for user in range(USERS) if code not in users.take([user]).seen.items]
        expected = sorted(lacking, key=lambda user: -every[user, column])[:k]
        assert numbers[column][np.isfinite(scores[column])].tolist() == expected
        assert scores[column][: len(expected)].tolist() == every[expected, column].tolist()


@given(st.integers(1, 12), st.integers(1, 9), st.integers(0, 99))
def test_the_likeliest_users_are_those_of_one_stable_sort(k, batches, seed):
    every = np.random.default_rng(seed).choice(np.float32([-np.inf, -1, 0, 1, 2]), (3, 40))
    numbers, scores = likeliest_users(np.array_split(every, batches, axis=1), 3, k)
    for row, found, values in zip(every, numbers, scores, strict=True):
        best = np.argsort(-row, kind="stable")[:k]
        assert found[np.isfinite(values)].tolist() == best[np.isfinite(row[best])].tolist()


def test_a_domains_share_follows_the_latest_picks_and_never_vanishes():
    def history(times):
        rows = Rows.single(np.arange(len(times), dtype=np.int32), np.ones(len(times), np.float32))
        return Interactions(rows.indptr, rows.items, rows.values, np.int64(times))

    earlier, later, unused = domain_shares([history(range(60)), history(range(60, 90)), None], 0)
    assert later > earlier > unused > 0.15
    more, fewer = domain_shares([history([UNDATED] * 60), history([UNDATED] * 30)], 0)
    assert (more > fewer, more + fewer) == (True, pytest.approx(1))
