"""Who may call what. It goes by the path alone, so a new route is closed until it is listed here."""

from collections.abc import Iterable
from hashlib import blake2s

from fastapi import Response

from cdlcca_service.web.problems import problem
from cdlcca_store import Keys

DOCS_FILES = "/docs/static"
CONSOLE_FILES = "/console"
OPEN_PATHS = frozenset({"/", "/healthz", "/readyz", "/docs", "/openapi.json"})
ADMIN_PREFIX = "/admin/"


class Access:
    """Checks a request's key against the deployment's `keys`."""

    def __init__(self, keys: Keys) -> None:
        self._admin = _digests(keys.admin)
        self._any = self._admin | _digests(keys.api)

    def refusal(self, path: str, authorization: bytes) -> Response | None:
        """Returns the 401 or 403 for a `path` with this `authorization` header, or None if it is allowed."""
        scheme, _, key = authorization.partition(b" ")
        digest = blake2s(key.strip()).digest()
        if scheme.lower() == b"bearer" and digest in self._any:
            if path.startswith(ADMIN_PREFIX) and digest not in self._admin:
                return problem(403, "This route needs the admin key, and the API key was sent.")
            return None
        if path in OPEN_PATHS or path.startswith((f"{DOCS_FILES}/", f"{CONSOLE_FILES}/")):
            return None
        sentence = (
            "Send a valid key in the header Authorization: Bearer KEY. "
            "`cdlcca keys` prints the keys, if run with the service's settings."
        )
        return problem(401, sentence, {"WWW-Authenticate": "Bearer"})


def _digests(keys: Iterable[str]) -> frozenset[bytes]:
    """Digests are compared, so that the time a comparison takes says nothing about a key."""
    return frozenset(blake2s(key.encode()).digest() for key in keys)
