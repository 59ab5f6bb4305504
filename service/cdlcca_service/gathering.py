"""Answers together the requests that arrive together, so that they share a query, a call and a thread."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

Question = TypeVar("Question")
Answer = TypeVar("Answer")

_LARGEST_GROUP = 32


class Gatherer(Generic[Question, Answer]):
    """A group is what one turn of the event loop brings, so nobody waits for company.

    Its work starts after its last question came, and so sees every write that any of its askers knew of.
    """

    def __init__(self, answer_all: Callable[[list[Question]], Awaitable[list[Answer]]]) -> None:
        self._answer_all = answer_all
        self._open: dict[Hashable, tuple[list[Question], asyncio.Task[list[Answer]]]] = {}

    async def ask(self, kind: Hashable, question: Question) -> Answer:
        """Questions of one kind share their failure too."""
        if kind not in self._open:
            group: list[Question] = []
            self._open[kind] = group, asyncio.create_task(self._answer(kind, group))
        group, answers = self._open[kind]
        place = len(group)
        group.append(question)
        if len(group) == _LARGEST_GROUP:
            del self._open[kind]
        return (await answers)[place]

    async def _answer(self, kind: Hashable, group: list[Question]) -> list[Answer]:
        self._open.pop(kind, None)
        return await self._answer_all(group)
