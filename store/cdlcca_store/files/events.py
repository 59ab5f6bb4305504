"""Reads a log of events, such as views and purchases, into a table for each of its domains."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files.cells import BadCells, Distinct, cell_text, tidy
from cdlcca_store.files.checking import Checker, Labels, ScaleChoice
from cdlcca_store.files.layout import Layout
from cdlcca_store.files.mistakes import KnownIds
from cdlcca_store.files.opening import ReadOptions, Understanding, name_of, open_table
from cdlcca_store.files.pieces import Piece, drop_values, join_pieces
from cdlcca_store.files.ratings import checked_pieces, settle_scale
from cdlcca_store.files.roles import DOMAIN, EVENT, EVENT_ROLES, RATING
from cdlcca_store.files.table import Chunk
from cdlcca_store.ids import DOMAIN_NAME
from cdlcca_store.progress import Progress
from cdlcca_store.ratings.table import RatingTable
from cdlcca_store.scale import Scale

MAX_DOMAINS = 100


@dataclass(frozen=True)
class EventsRead:
    """A log, by domain.

    Attributes:
        tables: By domain name, the rows in order of arrival, with all their repeats. An entry's event is
            its name's place among the weights, from 1, or 0 for a row of an export that has no event.
        scale: The scale of the ratings that some rows may have, or None.
        files: How each source was read.
        dropped: How many rows were left out because their event has the weight 0.
    """

    tables: dict[str, RatingTable]
    scale: Scale | None
    files: list[Understanding]
    dropped: int


def read_events(
    sources: Sequence[Path | Any],
    weights: Mapping[str, float],
    domain: str | None = None,
    scale: ScaleChoice = None,
    options: ReadOptions | None = None,
    known: KnownIds | None = None,
    on_progress: Progress = lambda stage, fraction: None,
    export_scale: ScaleChoice = None,
) -> EventsRead:
    """Reads a log of events and checks every row.

    Args:
        sources: Files, folders, or anything that `pyarrow.table` takes.
        weights: The events by name, at most 255. Any other event makes a bad row, and with no column of
            events every row is the first.
        domain: The domain of every row. With None, a column says, and `Home & Garden` is `home-garden`.
        scale: The scale that a column of ratings must fit. None leaves the ratings out.
        options: How to read the sources.
        known: The ids that the store holds, by which some mistakes are noticed.
        on_progress: Called with the current stage and the share of it that is done.
        export_scale: With no `scale`, the scale of an export's ratings. An export has the columns that
            `export` writes, in any order, and some rows with no event.

    Returns:
        The good rows by domain, and how each source was read.
    """
    options = options or ReadOptions()
    labeller = _Labeller(weights, domain, options)
    roles = [role for role in EVENT_ROLES if role is not DOMAIN or domain is None]
    by_domain: dict[str, list[Piece]] = defaultdict(list)
    files, oddity, dropped = [], None, 0
    for source in sources:
        name = name_of(source)
        with open_table(source, roles, options) as table:
            labeller.check_columns(table.layout)
            is_export = _has_an_exports_columns(table.layout)
            label = partial(labeller.label, may_lack=is_export)
            checker = Checker(table, (scale or export_scale) if is_export else scale, options, label)
            pieces = checked_pieces(checker, known, partial(on_progress, f"Reading {name}"))
        for piece in pieces:
            by_domain[piece.domain].append(piece)
        files.append(Understanding(name, table, checker.rows, checker.bad))
        oddity = oddity or (checker.oddity and f"{checker.oddity} of {name}")
        dropped += checker.rows - sum(len(piece.entries) for piece in pieces)
        del pieces  # Each domain's pieces are let go as soon as they are joined.
    everything = [piece for each in by_domain.values() for piece in each]
    if scale is None and export_scale is not None:
        if all(piece.entries.event_codes().all() for piece in everything):
            drop_values(everything)
        else:
            scale = export_scale
    scale = settle_scale(everything, scale, oddity, options)
    del everything
    tables = {name: join_pieces(by_domain.pop(name)) for name in sorted(by_domain)}
    return EventsRead(
        {name: each for name, each in tables.items() if len(each.entries)}, scale, files, dropped
    )


def _has_an_exports_columns(layout: Layout) -> bool:
    """Whether there are ratings and events, in any order, and no column of domains or of anything unknown."""
    roles = layout.positions.keys()
    return {RATING, EVENT} <= roles and DOMAIN not in roles and not layout.unused()


class _Labeller:
    """Reads rows' events and domains. Several threads share it."""

    def __init__(self, weights: Mapping[str, float], domain: str | None, options: ReadOptions) -> None:
        self._names, self._domain, self._option = list(weights), domain, options.wording.option
        self._codes = {tidy(name): code for code, name in enumerate(weights, 1)}
        self._codes |= {name: code for code, name in enumerate(weights, 1)}
        self._is_kept = np.array([True, *(weight != 0 for weight in weights.values())])
        self._spellings: dict[str, str] = {}

    def check_columns(self, layout: Layout) -> None:
        """Refuses a layout with no domain, or one whose events stand in a column that would be dropped."""
        roles = layout.positions.keys() | layout.fixed.keys()
        if self._domain is None and DOMAIN not in roles:
            raise InvalidError(
                "No column is known to hold the domain. "
                f"Name it with {self._option('columns', 'domain=NAME')}, "
                f"or put every row in one domain with {self._option('domain', 'NAME')}."
            )
        for position in layout.unused() if EVENT not in roles | layout.given else ():
            if any(tidy(cell) in self._codes and not cell.isdigit() for cell in layout.cells(position)):
                name = layout.label(position)
                raise InvalidError(
                    f"No column is known to hold the event, but {name} looks as if it might. "
                    f"Give {self._option('columns', f'event={name}')} if it does, or event=- if not."
                )

    def label(self, chunk: Chunk, *, may_lack: bool) -> Labels:
        """The labels of a `chunk`, in which a row `may_lack` an event if it is from an export."""
        events: NDArray[np.uint8] = np.ones(len(chunk), np.uint8)
        domains, domain_of = [self._domain or ""], np.zeros(len(chunk), np.uint8)
        problems: list[BadCells] = []
        if EVENT in chunk.columns:
            cells = Distinct(chunk.columns[EVENT])
            codes = cells.convert(range(len(cells.values)), partial(self._code, may_lack), 0)
            events = np.array(codes, np.uint8)[cells.index]
            problems.append(cells.problem())
        if DOMAIN in chunk.columns:
            cells = Distinct(chunk.columns[DOMAIN])
            names = cells.convert(range(len(cells.values)), _domain_name, ("", ""))
            domains = sorted({self._checked(*each) for each in names})
            domain_of = np.array([domains.index(name) for name, _ in names], np.uint8)[cells.index]
            problems.append(cells.problem())
        return Labels(events, self._is_kept[events], domains, domain_of, problems)

    def _code(self, may_lack: bool, cell: object) -> int:
        name = (cell_text(cell, EVENT) or "").strip()
        if code := self._codes.get(name) or self._codes.get(tidy(name)):
            return code
        if name:
            raise InvalidError(
                f"The event {quoted(name)} has no weight. Add it to {self._option('events')}, where the "
                "weight 0 drops it."
            )
        if not may_lack:
            raise InvalidError("The event is empty.")
        return 0

    def _checked(self, name: str, spelling: str) -> str:
        if name and (other := self._spellings.setdefault(name, spelling)) != spelling:
            raise InvalidError(f"Both {quoted(other)} and {quoted(spelling)} would be the domain {name}.")
        if len(self._spellings) > MAX_DOMAINS:
            raise InvalidError(
                f"The log has more than {MAX_DOMAINS} domains, which is the limit. "
                f"If that is the wrong column, name another with {self._option('columns', 'domain=NAME')}."
            )
        return name


def _domain_name(cell: object) -> tuple[str, str]:
    """The domain that a cell names, and the cell's own spelling in lower case."""
    spelling = " ".join((cell_text(cell, DOMAIN) or "").casefold().split())
    letters = "".join(
        each for each in unicodedata.normalize("NFKD", spelling) if not unicodedata.combining(each)
    )
    name = spelling if DOMAIN_NAME.fullmatch(spelling) else re.sub(r"\W+", "-", letters).strip("-")
    if not DOMAIN_NAME.fullmatch(name):
        raise InvalidError(f"{quoted(spelling)} cannot name a domain: use 1 to 64 of a-z, 0-9, _ and -.")
    return name, spelling
