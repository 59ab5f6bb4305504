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

from cdlcca_models import Model, UserVectors
from cdlcca_service import metrics
from cdlcca_store import InvalidError

EXPIRY_SECONDS = 3600

_TIMEOUT_SECONDS = 0.05
_PAUSE_SECONDS = 2.0
_DIGEST_SIZE = 16
_log = structlog.get_logger()


class VectorCache:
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
        self._paused_until = 0.0

    def get(self, user: str, model: Model, tokens: Mapping[int, int]) -> UserVectors | None:
        entry = self._ask(self._redis.get, self._key(user, model.target)) or b""
        signature, vectors = entry[:_DIGEST_SIZE], entry[_DIGEST_SIZE:]
        if entry and signature == self._signature(model, tokens, vectors):
            metrics.CACHE_HITS.inc()
            return UserVectors.from_bytes(vectors)
        metrics.CACHE_MISSES.inc()
        return None

    def put(self, user: str, model: Model, tokens: Mapping[int, int], vectors: UserVectors) -> None:
        """The tokens must come from the same read as the ratings behind the vectors."""
        packed = vectors.to_bytes()
        entry = self._signature(model, tokens, packed) + packed
        self._ask(self._redis.set, self._key(user, model.target), entry, EXPIRY_SECONDS)

    def forget(self, user: str, targets: Iterable[str]) -> None:
        """For privacy alone. If Redis is away, the entries expire."""
        for target in targets:
            self._ask(self._redis.delete, self._key(user, target))

    def close(self) -> None:
        self._redis.close()

    def _ask(self, command: Callable[..., Any], *words: object) -> Any:
        """None if Redis fails. One call then tries it now and again, so few requests pay the time-out."""
        if was_away := self._paused_until:
            if time.monotonic() < self._paused_until:
                return None
            self._pause()
        try:
            reply = command(*words)
        except ResponseError:  # a refusal, as when it is full, takes no time
            metrics.CACHE_ERRORS.inc()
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

    def _pause(self) -> None:
        self._paused_until = time.monotonic() + _PAUSE_SECONDS

    def _key(self, user: str, target: str) -> str:
        return f"cdlcca:{self._digest(f'{target} {user}'.encode()).hex()}"

    def _signature(self, model: Model, tokens: Mapping[int, int], vectors: bytes) -> bytes:
        return self._digest(f"{model.name} {sorted(tokens.items())}".encode() + vectors)

    def _digest(self, message: bytes) -> bytes:
        return blake2b(message, digest_size=_DIGEST_SIZE, key=self._secret).digest()
