"""Whatever Redis holds or does, the answers are those of a service without it."""

import signal
from contextlib import closing

import pytest
from redis import Redis

from tests.support.servers import RedisServer, wait_for
from tests.support.service import serving
from tests.support.tastes import items


@pytest.fixture(scope="module")
def api(deploy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cached")
    with RedisServer(folder) as server, serving(deploy(folder, redis_url=server.url), "--no-trainer") as api:
        api.redis_server = server
        yield api


@pytest.fixture
def redis(api):
    with closing(Redis.from_url(api.redis_server.url)) as client:
        client.flushall()
        yield client


def cached_key(api, redis, user):
    before = set(redis.keys())
    (key,) = wait_for(lambda: api.top(user) and set(redis.keys()) - before)
    return key


def uncached(api, user):
    """Naming every source changes nothing, but passes the cache by."""
    return api("GET /recommend", user=user, target="music", source=["book", "click", "music"])


def test_a_hit_gives_the_same_answer_and_redis_learns_no_user_id(api, redis):
    key, hits = cached_key(api, redis, "user1"), api.metric("cdlcca_cache_hits_total")

    def hit():
        assert api("GET /recommend", user="user1", target="music") == uncached(api, "user1")
        return api.metric("cdlcca_cache_hits_total") > hits

    wait_for(hit)
    assert b"user1" not in key + redis.get(key)
    assert 0 < redis.ttl(key) <= 3600


@pytest.mark.parametrize("harm", ["old", "another user's", "one bit", "cut short", "garbage", "a list"])
def test_a_wrong_entry_is_never_believed(api, redis, harm):
    user = f"victim of {harm}"
    api.rate(user, "book", items("book", 0)[:5])
    key = cached_key(api, redis, user)
    old = redis.get(key)
    api.rate(user, "music", api.top(user)[:1])
    current = wait_for(lambda: api.top(user) and redis.get(key) != old and redis.get(key))
    wrong = {
        "old": old,
        "another user's": redis.get(cached_key(api, redis, "user2")),
        "one bit": current[:-1] + bytes([current[-1] ^ 64]),
        "cut short": current[:-4],
        "garbage": b"\xff",
    }
    redis.delete(key)
    redis.set(key, wrong[harm]) if harm in wrong else redis.lpush(key, "x")
    assert api("GET /recommend", user=user, target="music") == uncached(api, user)
    wait_for(lambda: api.top(user) and redis.get(key) == current)


def test_a_deleted_user_leaves_the_cache(api, redis):
    key = cached_key(api, redis, "user4")
    wait_for(lambda: api("DELETE /users", user="user4") or not redis.exists(key))
    assert api("GET /recommend", user="user4", target="music")["basis"] == "popular"
    assert redis.keys() == []


def test_a_frozen_redis_is_left_alone_and_then_used_again(api, redis):
    cached_key(api, redis, "user5")
    expected, errors = api.top("user5"), api.metric("cdlcca_cache_errors_total")
    api.redis_server.process.send_signal(signal.SIGSTOP)
    try:
        assert [api.top("user5") for _ in range(40)] == [expected] * 40
        api("GET /readyz")
    finally:
        api.redis_server.process.send_signal(signal.SIGCONT)
    assert 1 <= api.metric("cdlcca_cache_errors_total") - errors < 20
    cached_key(api, redis, "user6")


def test_refusals_are_logged_though_not_each_one(api, redis):
    redis.config_set("maxmemory", 1)
    try:
        wait_for(lambda: api.top("user1") and api.process.events("Redis refuses"))
        api.top("user2")
    finally:
        redis.config_set("maxmemory", 0)
    (refusal,) = api.process.events("Redis refuses")
    assert refusal["reason"].startswith("command not allowed when used memory")
