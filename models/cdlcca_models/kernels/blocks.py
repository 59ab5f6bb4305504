"""Every pass over the ratings is a function of each block of users, and a sum of the results.

The fit is written against `Blocks` alone. In one process there is one block, whose kernels share the cores;
on a cluster, each worker keeps one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Concatenate, Generic, TypeVar

import numpy as np

from cdlcca_models.kernels.arrays import Positions
from cdlcca_models.kernels.rows import Rows

Part = TypeVar("Part", covariant=True)
Result = TypeVar("Result")


class Blocks(ABC, Generic[Part]):
    """Something that has a row for each user, cut into consecutive blocks that stay where they were made.

    Each method calls `function(part, *arguments)` on every block. For an argument that is `Blocks` too, it
    gets the same block's part. Functions may go to other processes, so they need names, as for pickle.
    """

    @abstractmethod
    def map(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> "Blocks[Result]":
        """Calls `function` with `arguments` on every block, and leaves each result with its block."""

    @abstractmethod
    def change(self, function: Callable[Concatenate[Part, ...], object], *arguments: Any) -> None:
        """Calls `function` with `arguments` on every block, to alter the block's part in place."""

    @abstractmethod
    def sum(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> Result:
        """Returns the sum over the blocks of `function`, which gives numbers, arrays or tuples of those."""

    @abstractmethod
    def collect(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> list[Result]:
        """Returns `function`'s result for each block. Use it for results that do not grow with users."""

    @abstractmethod
    def together(self, function: Callable[Concatenate[list[Part], ...], Result], *arguments: Any) -> Result:
        """Calls `function` once on the list of all the parts, for work that is not a sum over blocks."""

    @abstractmethod
    def spans(self) -> "Blocks[range]":
        """Returns, for each block, the range of numbers that its rows have in the whole."""


class LocalBlocks(Blocks[Part]):
    """A single block, whose `part` is in this process."""

    def __init__(self, part: Part) -> None:
        self.part = part

    def map(
        self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any
    ) -> "LocalBlocks[Result]":
        """Returns the result of `function` on the part, as a block."""
        return LocalBlocks(self.sum(function, *arguments))

    def change(self, function: Callable[Concatenate[Part, ...], object], *arguments: Any) -> None:
        """Calls `function` on the part, which it alters in place."""
        self.sum(function, *arguments)

    def sum(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> Result:
        """Returns the result of `function` on the part, since there is nothing to add to it."""
        return function(
            self.part, *(each.part if isinstance(each, LocalBlocks) else each for each in arguments)
        )

    def collect(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> list[Result]:
        """Returns the result of `function` on the part, as a list of one."""
        return [self.sum(function, *arguments)]

    def together(self, function: Callable[Concatenate[list[Part], ...], Result], *arguments: Any) -> Result:
        """Returns the result of `function` on a list that holds the one part."""
        return function([self.part], *arguments)

    def spans(self) -> "LocalBlocks[range]":
        """Returns the range of all the rows, as a block."""
        return LocalBlocks(range(len(self.part)))  # type: ignore[arg-type]


def within(span: range, numbers: Positions) -> Positions:
    """Returns those of the sorted `numbers` that fall in a block's `span`, counted from its start."""
    return numbers[slice(*np.searchsorted(numbers, [span.start, span.stop]))] - span.start


def pick(rows: Blocks[Rows], numbers: Positions) -> Blocks[Rows]:
    """Returns those `rows` that have these sorted `numbers` in the whole, each still in its block."""
    return rows.map(Rows.take, rows.spans().map(within, numbers))
