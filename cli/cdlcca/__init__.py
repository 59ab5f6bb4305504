"""Recommend in one catalogue from what a person rated in another.

Each name is imported when it is first asked for, so that the command and the client start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["CDLCCA", "ApiError", "AsyncClient", "Client", "NotFittedError", "recommend_mixed"]

if TYPE_CHECKING:
    from cdlcca.client import ApiError, AsyncClient, Client
    from cdlcca.estimator import CDLCCA, NotFittedError, recommend_mixed
else:  # out of a type checker's sight, or it would accept any name

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        package = "client" if name in ("ApiError", "AsyncClient", "Client") else "estimator"
        return getattr(import_module(f"{__name__}.{package}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
