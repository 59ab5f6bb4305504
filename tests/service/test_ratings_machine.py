"""Holds the service to a plain dictionary of ratings, through any run of writes and deletions."""

import itertools

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support.tastes import items

LONG_AGO = 1_500_000_000  # times count from here; "now" is after all of them
users = st.sampled_from(["007", "7"])
things = st.sampled_from(
    [("book", items("book", 1)[0]), ("book", "a/b?é"), *(("music", i) for i in items("music")[:2])]
)
rows = st.tuples(users, things, st.sampled_from([None, 0, 1, 4.5]), st.sampled_from([None, 0, 1]))


class Ratings(RuleBasedStateMachine):
    runs = itertools.count()

    def __init__(self, api):
        super().__init__()
        self.api, self.prefix = api, f"run {next(self.runs)} "
        self.expected = {}  # (user, domain, item): (value, time)
        self.deleted = set()  # of users, and of (user, domain, item)
        self.now = itertools.count(2)

    @rule(batch=st.lists(rows, max_size=4), spoiled=st.sampled_from([False, False, False, True]))
    def write(self, batch, spoiled):
        sent = [
            {"user": self.prefix + user, "domain": domain, "item": item, "rating": value}
            | ({} if time is None else {"timestamp": LONG_AGO + time})
            for user, (domain, item), value, time in batch
        ]
        if spoiled:
            off_scale = {"user": "x", "domain": "music", "item": "x", "rating": 6}
            self.api.refusal(422, "POST /ratings", {"ratings": [*sent, off_scale]})
            return
        answer = self.api("POST /ratings", {"ratings": sent})
        assert answer["stored"] + answer["ignored"] == len(sent)
        for user, thing, value, time in batch:
            key = (user, *thing)
            if time is None or not {user, key} & self.deleted:
                new = (value or None, next(self.now) if time is None else time)
                self.expected[key] = max(new, self.expected.get(key, new), key=lambda r: (bool(r[0]), r[1]))

    @rule(user=users, thing=things)
    def delete_rating(self, user, thing):
        self.api("DELETE /ratings", user=self.prefix + user, domain=thing[0], item=thing[1])
        self.expected.pop((user, *thing), None)
        self.deleted.add((user, *thing))

    @rule(user=users)
    def delete_user(self, user):
        self.api("DELETE /users", user=self.prefix + user)
        self.expected = {key: rating for key, rating in self.expected.items() if key[0] != user}
        self.deleted.add(user)

    @invariant()
    def answers_follow_the_dictionary(self):
        for user in ("007", "7"):
            expected = [
                {"domain": domain, "item": item, "rating": value}
                for (owner, domain, item), (value, _) in sorted(self.expected.items())
                if owner == user
            ]
            stored = self.api("GET /ratings", user=self.prefix + user)["ratings"]
            assert [{key: row[key] for key in ("domain", "item", "rating")} for row in stored] == expected
            # With the ratings in the request, neither the database nor the cache has a say.
            from_scratch = self.api("POST /recommend", {"target": "music", "ratings": expected})
            assert (
                self.api("GET /recommend", user=self.prefix + user, target="music")["items"]
                == from_scratch["items"]
            )


def test_the_service_behaves_as_a_dictionary(api):
    run_state_machine_as_test(
        lambda: Ratings(api), settings=settings(max_examples=15, stateful_step_count=15)
    )
