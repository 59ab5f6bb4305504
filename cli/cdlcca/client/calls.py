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
    """One HTTP request that has not been sent yet, with the function that will `read` its answer."""

    method: str
    path: str
    read: Callable[[httpx.Response], T]
    """Raises a ValueError, KeyError or TypeError for an answer that is not this route's."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """The query of a GET or a DELETE, and otherwise the body."""


def whole(shape: type[T]) -> Callable[[httpx.Response], T]:
    """Returns a reader that parses a whole answer as the type `shape`."""
    return lambda reply: _adapter(shape).validate_json(reply.content)


def under(name: str, shape: type[T]) -> Callable[[httpx.Response], T]:
    """Returns a reader that parses only the field `name` of an answer, as the type `shape`."""
    return lambda reply: _adapter(shape).validate_python(reply.json()[name])


def nothing(reply: httpx.Response) -> None:
    """Reads a `reply` that should have no content, and raises `ValueError` if it has some."""
    if reply.status_code != httpx.codes.NO_CONTENT:
        raise ValueError("The answer has a body.")


_adapters: dict[object, TypeAdapter[Any]] = {}


def _adapter(shape: type[T]) -> TypeAdapter[T]:
    if shape not in _adapters:
        _adapters[shape] = TypeAdapter(shape)
    return _adapters[shape]


class Route(Generic[P, T]):
    """Turns a method that returns a `Call` into one that sends it and returns the answer.

    On a `Client` the method blocks, and on an `AsyncClient` it is awaited.
    """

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
