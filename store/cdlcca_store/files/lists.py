"""Several values in one cell, such as an item's categories or its regions."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files.wording import Wording

_QUOTED = r"""'[^']*'|"[^"]*\""""
_PRINTED = rf"\[+(?:(?:{_QUOTED})[\], \[]*)*\]"
LIST = rf"(?:^|[^\\])\||^{_PRINTED}$"
"""Finds a list: a `|` with no backslash before it, or the brackets and quotes that pandas saves one in."""

_BAR = re.compile(r"(?<!\\)\|")
_JOINING_WORD = re.compile(r" (&|and|of|for|the) ", re.IGNORECASE)


def join_list(entries: Iterable[str]) -> str:
    """Returns the cell that `split_list` takes apart into these `entries` again."""
    return "|".join(escape_bars(entry) + " " * entry.endswith("\\") for entry in entries)


def split_list(cell: str, separator: str = "|") -> list[str]:
    """Returns the entries of a `cell`, which stand between the `separator` and any `|`."""
    if cell.startswith("[") and re.fullmatch(_PRINTED, cell):
        entries = [entry[1:-1] for entry in re.findall(_QUOTED, cell)]
    else:
        entries = list(map(unescape_bars, _BAR.split(cell.replace(separator, "|"))))
    return [text for entry in entries if (text := entry.strip())]


def escape_bars(text: str) -> str:
    """Returns the `text` with a backslash before each `|`, so that it is not taken for a list."""
    return text.replace("|", "\\|")


def unescape_bars(text: str) -> str:
    """Returns the `text` as it was before `escape_bars`."""
    return text.replace("\\|", "|")


def find_separator(cells: Collection[str], wording: Wording) -> str:
    """Tells what stands between categories, where a comma or a space may as well be part of a name.

    Args:
        cells: The distinct cells of the column.
        wording: How to name the option that settles it.

    Raises:
        InvalidError: If the cells could be read either way.
    """
    if any(map(re.compile(LIST).search, cells)):
        return "|"
    for separator in ";, ":
        lists = {cell: split_list(cell, separator) for cell in cells}
        several = {cell: entries for cell, entries in lists.items() if len(entries) > 1}
        is_usual = len(several) >= len(cells) / 2 > 0
        if separator == " ":
            is_unclear = is_usual and _words_move_about(lists)
        elif _entries_recur(lists.values(), several.values()):
            return separator
        else:
            is_unclear = is_usual
        if is_unclear:
            raise InvalidError(
                f"The categories could be lists or whole names, as in {quoted(next(iter(several)))}. "
                f"Give {wording.option('category-separator', repr(separator))} to split them, "
                f"or {wording.option('category-separator', repr('|'))} to keep them whole."
            )
    return "|"


def _entries_recur(every: Iterable[list[str]], several: Collection[list[str]]) -> bool:
    """Whether most cells of several entries share one with another cell, as true lists do."""
    counts = Counter(entry for entries in every for entry in set(entries))
    return sum(any(counts[entry] > 1 for entry in entries) for entries in several) > len(several) / 2


def _words_move_about(lists: dict[str, list[str]]) -> bool:
    """Whether most cells of several words have one that also stands alone, or first in another cell."""
    places = defaultdict(set)
    for words in lists.values():
        for place, word in enumerate(words):
            places[word].add("alone" if len(words) == 1 else "later" if place else "first")
    several = {cell: words for cell, words in lists.items() if len(words) > 1}
    moving = [cell for cell, words in several.items() if any(len(places[word]) > 1 for word in words)]
    return sum(not _JOINING_WORD.search(cell) for cell in moving) > len(several) / 2
