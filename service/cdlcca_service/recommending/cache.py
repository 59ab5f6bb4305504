"""Users' vectors in Redis. The database decides whether an entry is current, so none is ever stale.

An entry is signed together with the model's name and the tokens of the user's rows. Whatever else Redis
returns (an old entry, a restored one, another deployment's, garbage) fails that signature, and is a miss.
"""

import time
from collections.abc import Callable, Iterable, Mapping
from hashlib import blake2b
from importlib.metadata import version
from typing import Any

import structlog
from redis import Redis, RedisError, ResponseError

from cdlcca_inference.served import ServedRecommender
from cdlcca_service import metrics
from cdlcca_store import InvalidError

EXPIRY_SECONDS = 3600

Tokens = Mapping[int, int]  # of one user's rows, by domain id

_TIMEOUT_SECONDS = 0.05
_PAUSE_SECONDS = 2.0
_REFUSAL_LOG_SECONDS = 60
_DIGEST_SIZE = 16
_log = structlog.get_logger()


class VectorCache:
    """Caches users' vectors in the Redis at `url`, and signs its keys and entries with `secret`."""

    def __init__(self, url: str, secret: str) -> None:
        try:
            self._redis = Redis.from_url(
                url, socket_timeout=_TIMEOUT_SECONDS, socket_connect_timeout=_TIMEOUT_SECONDS
            )
            self._redis.connection_pool.connection_kwargs["decode_responses"] = False
            self._redis.connection_pool.make_connection()  # opens nothing, but tries the URL's options
        except (ValueError, TypeError):
            raise InvalidError("CDLCCA_REDIS_URL is not valid: write redis://HOST:PORT/0.") from None
        # Another release may lay its vectors out otherwise, and runs beside this one during an upgrade.
        self._secret = blake2b(f"{secret} {version('cdlcca')}".encode()).digest()
        self._paused_until = self._quiet_until = 0.0

    def get(self, recommender: ServedRecommender, tokens: Mapping[str, Tokens]) -> dict[str, bytes]:
        """Returns the packed vectors of users whose entries match their `tokens` and the `recommender`."""
        keys, found = [self._key(user, recommender.model.target) for user in tokens], {}
        entries = self._ask(self._redis.mget, keys) if keys else None
        for user, entry in zip(tokens, entries or (), strict=False):
            if entry and entry == self._signed(recommender, tokens[user], entry[_DIGEST_SIZE:]):
                found[user] = entry[_DIGEST_SIZE:]
        metrics.CACHE_HITS.inc(len(found))
        metrics.CACHE_MISSES.inc(len(tokens) - len(found))
        return found

    def put(
        self, recommender: ServedRecommender, tokens: Mapping[str, Tokens], vectors: Mapping[str, bytes]
    ) -> None:
        """Caches some users' vectors.

        Args:
            recommender: The recommender that encoded them.
            tokens: Each user's tokens, which must come from the same read as the ratings that were encoded.
            vectors: Each user's packed vectors.
        """
        with self._redis.pipeline(transaction=False) as writes:
            for user, theirs in tokens.items():
                entry = self._signed(recommender, theirs, vectors[user])
                writes.set(self._key(user, recommender.model.target), entry, ex=EXPIRY_SECONDS)
            if tokens:
                self._ask(writes.execute)

    def forget(self, user: str, targets: Iterable[str]) -> None:
        """Deletes a `user`'s entries for the `targets`, for privacy. If Redis is away, they expire later."""
        for target in targets:
            self._ask(self._redis.delete, self._key(user, target))

    def close(self) -> None:
        """Closes the connections to Redis."""
        self._redis.close()

    def _ask(self, command: Callable[..., Any], *words: object) -> Any:
        """None if Redis fails. One call then tries it now and again, so few requests pay the time-out."""
        if was_away := self._paused_until:
            if time.monotonic() < self._paused_until:
                return None
            self._pause()
        try:
            reply = command(*words)
        except ResponseError as error:  # a refusal, as when it is full, takes no time
            metrics.CACHE_ERRORS.inc()
            self._log_refusal(error)
            reply = None
        except RedisError as error:
            metrics.CACHE_ERRORS.inc()
            self._pause()
            if not was_away:
                _log.warning("going on without Redis", reason=str(error))
            return None
        if was_away:
            self._paused_until = 0.0
            _log.info("Redis is back")
        return reply

    def _log_refusal(self, error: ResponseError) -> None:
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _REFUSAL_LOG_SECONDS
            # A pipeline's error starts by quoting the command, which holds a user's vectors.
            _log.warning("Redis refuses", reason=str(error).rpartition("caused error: ")[2])

    def _pause(self) -> None:
        self._paused_until = time.monotonic() + _PAUSE_SECONDS

    def _key(self, user: str, target: str) -> str:
        return f"cdlcca:{self._digest(f'{target} {user}'.encode()).hex()}"

    def _signed(self, recommender: ServedRecommender, tokens: Tokens, vectors: bytes) -> bytes:
        return self._digest(f"{recommender.encoding} {sorted(tokens.items())}".encode() + vectors) + vectors

    def _digest(self, message: bytes) -> bytes:
        return blake2b(message, digest_size=_DIGEST_SIZE, key=self._secret).digest()
