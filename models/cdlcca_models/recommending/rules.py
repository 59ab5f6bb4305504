"""The `where` and `max_per` rules. A rule is parsed into data, and no part of it is ever evaluated."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cdlcca_models.kernels.arrays import Codes, Mask
from cdlcca_models.recommending.catalogue import Catalogue
from cdlcca_models.recommending.columns import AttributeColumn, keys_of

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_WHERE = re.compile(r"([^<>=]*?)(!=|<=|>=|==?|<|>)(.*)", re.DOTALL)
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.ASCII)  # 007 is a code
_LARGEST_EXACT = 2**53
_NAMES_SHOWN = 20


class OptionError(ValueError):
    """An option of a list does not suit the target. The text is a sentence for the user."""


class Condition(NamedTuple):
    """A `where` rule. Each of its values has a hash in `keys`, and may also be among the `numbers`."""

    attribute: str
    comparison: str
    keys: tuple[int, ...]
    numbers: tuple[float, ...]

    def holds(self, column: AttributeColumn, size: int) -> Mask:
        """Returns a mask that says which of `size` items pass, given the attribute's `column`."""
        passing = np.zeros(size, bool)
        if compare := _ORDERINGS.get(self.comparison):
            passing[column.items[compare(column.numbers, self.numbers[0])]] = True
            return passing
        passing[column.holders(self.keys)] = True
        if self.numbers:  # so that 4.50 finds 4.5
            passing[column.items[np.isin(column.numbers, self.numbers)]] = True
        return ~passing if self.comparison == "!=" else passing


@lru_cache(256)
def parse_where(rule: str) -> Condition:
    """Reads a `rule` such as `stock>0` or `region=EU|UK`. A ValueError says what is wrong with it."""
    found = _WHERE.fullmatch(rule.casefold())
    if not found or not found[1].strip() or found[3].startswith(("<", ">", "=")):
        raise ValueError("write an attribute, one of = != < <= > >=, and a value, as in stock>0")
    values = [value.strip() for value in found[3].split("|")]
    if not all(values):
        raise ValueError("a value is empty")
    numbers = [float(value) for value in values if _NUMBER.fullmatch(value)]
    if found[2] not in _ORDERINGS:
        numbers = [number for number in numbers if abs(number) < _LARGEST_EXACT]
    elif len(values) > 1 or not numbers:
        raise ValueError(f"{found[2]} takes one number")
    return Condition(found[1].strip(), found[2], tuple(keys_of(values).tolist()), tuple(numbers))


@lru_cache(256)
def parse_max_per(rule: str) -> tuple[str, int]:
    """Returns the attribute and the limit in a `rule` such as `brand:2`.

    A ValueError says what is wrong with it.
    """
    attribute, _, limit = (part.strip() for part in rule.casefold().rpartition(":"))
    if not attribute or not re.fullmatch("[0-9]{1,9}", limit) or not int(limit):
        raise ValueError("write an attribute, a colon and a count of at least 1, as in brand:2")
    return attribute, int(limit)


def check_rules(where: Iterable[str], max_per: Iterable[str], catalogues: Sequence[Catalogue]) -> None:
    """Raises an OptionError for a rule in `where` or `max_per` that suits no item of the `catalogues`."""
    rules = [parse_where(rule)[:2] for rule in where] + [(parse_max_per(rule)[0], "=") for rule in max_per]
    for name, comparison in rules:
        if not (columns := [column for each in catalogues if (column := each.column(name))]):
            known = sorted({each for catalogue in catalogues for each in catalogue.attributes})
            listing = ", ".join(known[:_NAMES_SHOWN]) + ", …" * (len(known) > _NAMES_SHOWN)
            hint = f"The attributes are {listing}." if known else "The items have no attributes yet."
            raise OptionError(f"No item has the attribute {name[:60]!r}. {hint}")
        if comparison in _ORDERINGS and not any(column.has_numbers for column in columns):
            raise OptionError(f"No item's {name!r} is a number, so a rule on it takes only = or !=.")


class Quota:
    """Counts the values in one list from its top, and turns away an item that would pass a limit.

    Args:
        max_per: The rules. One that a catalogue has no attribute for does not apply to its items.
    """

    def __init__(self, max_per: Iterable[str]) -> None:
        self._limits = dict(sorted(map(parse_max_per, max_per), reverse=True))  # the lowest of each is kept
        self._counts: dict[str, dict[int, int]] = {name: {} for name in self._limits}

    def clear(self) -> None:
        """Starts another list."""
        for counts in self._counts.values():
            counts.clear()

    def admitter(self, catalogue: Catalogue) -> Callable[[int], bool]:
        """Returns a function that counts the values of a `catalogue`'s item if all have
        room, and says if so.
        """
        rules = [
            (column.indptr.data, column.keys.data, self._counts[name], limit)
            for name, limit in self._limits.items()
            if (column := catalogue.column(name))
        ]

        def admit(item: int) -> bool:
            values = []
            for ends, keys, counts, limit in rules:
                for entry in range(ends[item], ends[item + 1]) if item + 1 < len(ends) else ():
                    if (count := counts.get(key := keys[entry], 0)) == limit:
                        return False
                    values.append((counts, key, count + 1))
            for counts, key, count in values:
                counts[key] = count
            return True

        return admit

    def barred(self, catalogue: Catalogue) -> Iterator[Codes]:
        """Groups of a `catalogue`'s items that can no longer be admitted."""
        for name, counts in self._counts.items():
            if column := catalogue.column(name):
                yield column.holders([key for key, count in counts.items() if count == self._limits[name]])
