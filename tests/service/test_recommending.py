from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.tastes import items


def test_a_new_user_is_answered_from_another_domain_at_once(api):
    assert api("GET /recommend", user="fresh", target="music")["basis"] == "popular"
    api.rate("fresh", "book", items("book", 2)[:5])
    answer = api("GET /recommend", user=" fresh ", target="music")
    assert (answer["user"], answer["basis"], answer["sources"]) == ("fresh", "personal", ["book"])
    assert len({entry["item"] for entry in answer["items"]} & set(items("music", 2))) == 10


@pytest.mark.parametrize("user", ["user4", "stranger"])
def test_the_list_is_every_unrated_item_in_order_of_its_predicted_score(api, user):
    rated = {row["item"] for row in api("GET /ratings", user=user, domain="music")["ratings"]}
    unrated = [item for item in items("music") if item not in rated]
    predicted = api("POST /predict", {"user": user, "target": "music", "items": unrated})["items"]
    assert [entry["item"] for entry in predicted] == unrated
    listed = api("GET /recommend", user=user, target="music", k=1000)["items"]
    scores = [entry["score"] for entry in listed]
    assert scores == sorted(scores, reverse=True)
    for field in ("score", "rating"):
        expected = {entry["item"]: entry[field] for entry in predicted}
        assert {entry["item"]: entry[field] for entry in listed} == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("user", ["user4", "stranger"])
def test_pages_and_filters_are_cuts_of_one_list(api, user):
    whole = api.top(user, k=1000)
    assert [item for offset in range(0, 66, 11) for item in api.top(user, k=11, offset=offset)] == whole
    assert api.top(user, exclude=[*whole[:6:2], "unheard of"], k=4) == [whole[1], whole[3], *whole[5:7]]
    assert api.top(user, candidates=[whole[30], "unheard of", whole[2]]) == [whole[2], whole[30]]
    assert api.top(user, candidates=whole[5:9], exclude=whole[5], offset=1) == whole[7:9]
    assert api("POST /recommend", {"user": user, "target": "music", "candidates": []})["items"] == []


def test_requests_that_arrive_together_get_the_answers_that_they_get_alone(api):
    options = [{}, {"k": 3}, {"source": "book"}, {"personal": False}, {"target": "book"}, {"target": "musik"}]
    users = ["stranger", *(f"user{number}" for number in range(20, 27))]
    queries = [{"user": user, "target": "music"} | option for user in users for option in options]

    def answer(query):
        return api.get("/recommend", params=query).json()

    with ThreadPoolExecutor(24) as pool:
        together = list(pool.map(answer, queries * 3))
    assert together == [answer(query) for query in queries] * 3


@pytest.mark.parametrize("query", ["user=a+%26%C3%A9=&target=music", "target=music&us%65r=+a%20%26%C3%A9%3D"])
def test_a_user_id_is_read_however_it_is_encoded(api, query):
    assert api.get(f"/recommend?{query}").json()["user"] == "a &é="


def test_the_control_arm_is_the_popular_list_less_what_the_user_has(api):
    rated = {row["item"] for row in api("GET /ratings", user="user5", domain="music")["ratings"]}
    answer = api("GET /recommend", user="user5", target="music", personal=False, k=1000)
    assert (answer["basis"], answer["sources"]) == ("popular", [])
    popular = [item for item in api.top("stranger", k=1000) if item not in rated]
    assert [entry["item"] for entry in answer["items"]] == popular


def test_source_chooses_whose_ratings_count(api):
    api.rate("split", "book", items("book", 0)[:6])
    api.rate("split", "click", items("click", 1)[:6], rating=None)
    api.top("split")  # which, where there is a cache, fills it with both
    assert set(api.top("split", source="book")) < set(items("music", 0))
    assert set(api.top("split", source="click")) < set(items("music", 1))
    assert api("GET /recommend", user="split", target="music", source="music")["basis"] == "popular"


def test_ratings_in_a_request_act_as_if_they_were_stored(api):
    first, second, third = items("book", 0)[:3]
    for user in ("overlaid", "stored"):
        api.rate(user, "book", [first, second], rating=4)
    given = [
        {"domain": "book", "item": first, "rating": 1},
        {"domain": "book", "item": second, "rating": None},
        {"domain": "book", "item": third, "rating": 2},
        {"domain": "book", "item": third, "rating": 5},
        {"domain": "book", "item": "newer than the model", "rating": 5},
        {"domain": "music", "item": items("music", 0)[0], "rating": 3},
    ]
    api("POST /ratings", {"ratings": [{"user": "stored", **row} for row in given]})
    overlaid = api("POST /recommend", {"user": "overlaid", "target": "music", "ratings": given, "k": 1000})
    assert overlaid["items"] == api("GET /recommend", user="stored", target="music", k=1000)["items"]
    assert [row["rating"] for row in api("GET /ratings", user="overlaid")["ratings"]] == [4, 4]


def test_a_visitor_needs_no_user_id(api):
    given = [{"domain": "book", "item": item, "rating": 5} for item in items("book", 1)[:4]]
    answer = api("POST /recommend", {"target": "click", "ratings": given})
    assert (answer["user"], answer["sources"]) == (None, ["book"])
    assert {(entry["item"][:6], entry["rating"]) for entry in answer["items"]} == {("click1", None)}


def test_an_unknown_item_is_predicted_as_unknown(api):
    asked = {"user": "user0", "target": "music", "items": ["unheard of", items("music", 0)[0]]}
    unknown, known = api("POST /predict", asked)["items"]
    assert (unknown["known"], unknown["score"], known["known"]) == (False, None, True)
    assert 1 <= unknown["rating"] <= 5
    assert api("POST /predict", asked | {"items": []})["items"] == []


@pytest.mark.parametrize("target", [{}, {"target": "music"}], ids=["own domain", "another"])
def test_similar_items_share_a_taste(api, target):
    item, domain = items("book", 2)[3], target.get("target", "book")
    answer = api("GET /similar", domain="book", item=item, k=1000, **target)
    found = [entry["item"] for entry in answer["items"]]
    assert (answer["basis"], item in found) == ("similar", False)
    assert set(found[:10]) < set(items(domain, 2))
    filtered = api("GET /similar", domain="book", item=item, exclude=found[0], k=2, **target)
    assert [entry["item"] for entry in filtered["items"]] == found[1:3]


def test_an_item_newer_than_the_model_is_like_the_popular_ones_and_has_no_explanation(api):
    api.rate("early", "book", ["just out"])
    answer = api("GET /similar", domain="book", item="just out", target="music")
    assert (answer["basis"], [entry["item"] for entry in answer["items"]]) == ("popular", api.top("stranger"))
    assert "lacks" in api.refusal(404, "GET /explain", user="user0", target="book", item="just out")
    assert "never out" in api.refusal(404, "GET /similar", domain="book", item="never out")


@pytest.mark.parametrize(
    "asked", [{"user": "user7"}, {"user": "user7", "source": "book"}, {"user": "stranger"}]
)
def test_an_explanation_is_the_score_split_among_the_users_own_ratings(api, asked):
    best = api("GET /recommend", target="music", **asked)["items"][0]
    why = api("GET /explain", target="music", item=best["item"], **asked)
    parts = [reason["contribution"] for reason in why["because"]]
    assert parts == sorted(parts, reverse=True)
    assert [why["score"], why["baseline"] + sum(parts)] == pytest.approx([best["score"]] * 2, abs=1e-5)
    stored = api("GET /ratings", user=asked["user"])["ratings"]
    reasons = {(each["domain"], each["item"], each["rating"]) for each in why["because"]}
    assert reasons <= {(each["domain"], each["item"], each["rating"]) for each in stored}
    assert bool(reasons) == bool(stored)


@pytest.mark.parametrize("user", [None, "user8"])
def test_ratings_in_a_request_are_explained_too(api, user):
    given = [{"domain": "book", "item": item, "rating": 5} for item in items("book", 2)[:3]]
    asked = {"user": user, "target": "music", "ratings": given, "source": ["book"]}
    best = api("POST /recommend", asked)["items"][0]
    why = api("POST /explain", asked | {"item": best["item"]})
    parts = {reason["item"]: reason["contribution"] for reason in why["because"]}
    assert (why["user"], parts.keys() >= {row["item"] for row in given}) == (user, True)
    assert why["baseline"] + sum(parts.values()) == pytest.approx(best["score"], abs=1e-5)


def test_the_command_gives_the_services_answers(api):
    def as_rows(user):
        entries = api("GET /recommend", user=user, target="music", k=3)["items"]
        return [
            (user, rank, each["item"], each["score"], each["rating"]) for rank, each in enumerate(entries, 1)
        ]

    def parsed(*words):
        rows = api.cdlcca.rows("recommend", "--target", "music", "-k", 3, *words)
        return [(r["user"], int(r["rank"]), r["item"], float(r["score"]), float(r["rating"])) for r in rows]

    assert parsed("--user", "user9", "--user", "stranger") == as_rows("user9") + as_rows("stranger")
    everyone = parsed("--all")
    assert {f"user{number}" for number in range(300)} <= {row[0] for row in everyone}
    expected = [pytest.approx(row, abs=1e-5) for row in as_rows("user299")]
    assert [row for row in everyone if row[0] == "user299"] == expected
