"""The keys that guard HTTP. They are never off: one that is not set is generated, and kept until retired."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from pydantic import SecretStr
from sqlalchemy import select, update

from cdlcca_store.database import Database, schema
from cdlcca_store.errors import ConflictError, UnavailableError
from cdlcca_store.settings import Settings

KeyRole = Literal["api", "admin"]
ROLES: tuple[KeyRole, ...] = ("api", "admin")

_RETIRED = ""  # stands in the place of a generated key that was replaced
_keys = schema.keys


@dataclass(frozen=True)
class Keys:
    """The accepted keys of each role. A role can have several, so that one can be replaced with no gap."""

    api: tuple[str, ...] = field(repr=False)
    admin: tuple[str, ...] = field(repr=False)
    cache: str = field(repr=False)
    """Signs what goes to Redis, if it is used, so that it learns no user ids and can forge no entry."""


def load_keys(database: Database, settings: Settings) -> Keys:
    """Returns the keys in `settings`, and the database's generated ones for the roles that have none there.

    Raises:
        ConflictError: A role has no key in the settings, and its generated one was retired.
    """
    api, admin = (given_keys(settings, role) or (_generated(database, role),) for role in ROLES)
    return Keys(api, admin, _generated(database, "cache") if settings.redis_url else "")


def keys_for_serving(database: Database, settings: Settings) -> Settings:
    """Retires each generated key that `settings` replaces.

    Returns:
        The settings with every key spelt out, so that all of a server's workers take the same ones,
        whatever is retired or issued while it runs.
    """
    keys = load_keys(database, settings)
    for role in ROLES:
        kept = _kept(database, role)
        if kept and kept not in getattr(keys, role):
            # A database that takes no writes still serves reads, and the next start tries again.
            with suppress(UnavailableError), database.write("keys") as connection:
                connection.execute(update(_keys).where(_keys.c.secret == kept).values(secret=_RETIRED))
    return settings.model_copy(
        update={f"{role}_key": SecretStr(",".join(getattr(keys, role))) for role in ROLES}
    )


def is_retired(database: Database, role: KeyRole) -> bool:
    """Returns whether the role's generated key was retired, and no other has been issued since."""
    return _kept(database, role) == _RETIRED


def issue_key(database: Database, role: KeyRole) -> None:
    """Replaces the role's generated key. A running server keeps the old one until it stops."""
    _generate(database, role, "UPDATE SET secret = excluded.secret")


def given_keys(settings: Settings, role: KeyRole) -> tuple[str, ...]:
    """Returns the role's keys in the settings, of which there may be none."""
    setting: SecretStr | None = getattr(settings, f"{role}_key")
    keys = setting.get_secret_value().split(",") if setting else []
    return tuple(key.strip() for key in keys if key.strip())


def _generated(database: Database, role: str) -> str:
    if _kept(database, role) is None:
        _generate(database, role, "NOTHING")
    if not (secret := _kept(database, role)):
        raise ConflictError(
            f"CDLCCA_{role.upper()}_KEY is not set, and the generated key that it replaced is retired. "
            "Set it again, or run `cdlcca keys` to be issued a new key."
        )
    return secret


def _generate(database: Database, role: str, on_conflict: str) -> None:
    row = (role, f"{role}-{secrets.token_urlsafe(24)}")
    with database.write("keys") as connection:
        database.insert(connection, "api_keys (role, secret)", [row], f"ON CONFLICT (role) DO {on_conflict}")


def _kept(database: Database, role: str) -> str | None:
    with database.read() as connection:
        secret: str | None = connection.scalar(select(_keys.c.secret).where(_keys.c.role == role))
    return secret
