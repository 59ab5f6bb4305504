"""A request as a value, and the decorator that lets one definition of a route serve both clients."""

from collections.abc import Callable, Coroutine, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass, field
from functools import wraps
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

import httpx
from pydantic import TypeAdapter

T = TypeVar("T")
P = ParamSpec("P")


@dataclass(frozen=True)
class Call(Generic[T]):
    method: str
    path: str
    read: Callable[[httpx.Response], T]
    """Raises a ValueError, KeyError or TypeError for an answer that is not this route's."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """The query of a GET or a DELETE, and otherwise the body."""


def whole(shape: type[T]) -> Callable[[httpx.Response], T]:
    return lambda reply: _adapter(shape).validate_json(reply.content)


def under(name: str, shape: type[T]) -> Callable[[httpx.Response], T]:
    """For an answer that only wraps one field."""
    return lambda reply: _adapter(shape).validate_python(reply.json()[name])


def nothing(reply: httpx.Response) -> None:
    if reply.status_code != httpx.codes.NO_CONTENT:
        raise ValueError("The answer has a body.")


_adapters: dict[object, TypeAdapter[Any]] = {}


def _adapter(shape: type[T]) -> TypeAdapter[T]:
    if shape not in _adapters:
        _adapters[shape] = TypeAdapter(shape)
    return _adapters[shape]


class Route(Generic[P, T]):
    """Makes a method that describes a call send it: at once on a `Client`, awaited on an `AsyncClient`."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Call[T]]) -> None:
        @wraps(describe)
        def send(client: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
            return client._send(describe(client, *args, **kwargs))

        self._send = send

    @overload
    def __get__(self, client: None, owner: type) -> Callable[..., Any]: ...
    @overload
    def __get__(self, client: AbstractContextManager[Any], owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(
        self, client: AbstractAsyncContextManager[Any], owner: type
    ) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: object, owner: type) -> Callable[..., Any]:
        return self._send if client is None else MethodType(self._send, client)
