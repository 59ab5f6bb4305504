"""Settings, each read from the environment variable `CDLCCA_<NAME>`."""

from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from cdlcca_store.errors import InvalidError


class Settings(BaseSettings):
    """A deployment's settings: where its data is, its keys, and its schedules."""

    model_config = SettingsConfigDict(
        env_prefix="CDLCCA_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    home: Path = Field(default=Path(".cdlcca"), validate_default=True)
    # URLs can hold passwords, so they stay out of the repr.
    database_url: str | None = Field(default=None, repr=False)
    models_url: str | None = Field(default=None, repr=False)
    redis_url: str | None = Field(default=None, repr=False)
    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    retrain_cron: str | None = None
    refresh_seconds: float = Field(default=20, ge=0, allow_inf_nan=False)
    scheduler: str | None = None
    max_posted_items: int = Field(default=500_000, ge=0)

    @classmethod
    def from_environment(cls) -> Self:
        """Returns the environment's settings, or raises an `InvalidError` that names the bad one."""
        try:
            return cls()
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ")
            raise InvalidError(f"CDLCCA_{str(first['loc'][0]).upper()} is not valid: {reason}.") from None

    def private_home(self) -> Path:
        """Returns the home, made on first need, so that a stateless replica needs no writable disk."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.home

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: str | None) -> str | None:
        if url and not url.startswith(
            ("postgresql://", "postgres://", "postgresql+psycopg://", "sqlite:///")
        ):
            raise ValueError("it must start with postgresql:// or sqlite:///, or be left unset")
        return url

    @field_validator("redis_url")
    @classmethod
    def _known_cache(cls, url: str | None) -> str | None:
        if url and not url.startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("it must start with redis://, rediss:// or unix://, or be left unset")
        return url
