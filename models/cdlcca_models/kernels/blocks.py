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
        """The results stay with their blocks."""

    @abstractmethod
    def change(self, function: Callable[Concatenate[Part, ...], object], *arguments: Any) -> None:
        """For a function that alters its part in place."""

    @abstractmethod
    def sum(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> Result:
        """Of numbers, arrays, or tuples of those."""

    @abstractmethod
    def collect(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> list[Result]:
        """For results whose size does not grow with the number of users."""

    @abstractmethod
    def together(self, function: Callable[Concatenate[list[Part], ...], Result], *arguments: Any) -> Result:
        """One call on all the parts, for the little work that is no sum."""

    @abstractmethod
    def spans(self) -> "Blocks[range]":
        """The numbers that each part's rows have in the whole."""


class Here(Blocks[Part]):
    """One block, in this process."""

    def __init__(self, part: Part) -> None:
        self.part = part

    def map(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> "Here[Result]":
        return Here(self.sum(function, *arguments))

    def change(self, function: Callable[Concatenate[Part, ...], object], *arguments: Any) -> None:
        self.sum(function, *arguments)

    def sum(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> Result:
        return function(self.part, *(each.part if isinstance(each, Here) else each for each in arguments))

    def collect(self, function: Callable[Concatenate[Part, ...], Result], *arguments: Any) -> list[Result]:
        return [self.sum(function, *arguments)]

    def together(self, function: Callable[Concatenate[list[Part], ...], Result], *arguments: Any) -> Result:
        return function([self.part], *arguments)

    def spans(self) -> "Here[range]":
        return Here(range(len(self.part)))  # type: ignore[arg-type]


def within(span: range, numbers: Positions) -> Positions:
    """Those of the sorted `numbers` that fall in a block, counted from its start."""
    return numbers[slice(*np.searchsorted(numbers, [span.start, span.stop]))] - span.start


def pick(rows: Blocks[Rows], numbers: Positions) -> Blocks[Rows]:
    """The rows that have these sorted numbers in the whole."""
    return rows.map(Rows.take, rows.spans().map(within, numbers))
