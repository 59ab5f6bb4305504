"""Work that no request waits for. Each training does it first, and whatever runs jobs does it when due."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from sqlalchemy import select, update

from cdlcca_store import times
from cdlcca_store.counts import look_like_counts, may_be_counts
from cdlcca_store.database import Database, schema
from cdlcca_store.database.base import BusyError, give_way
from cdlcca_store.domain import Domain
from cdlcca_store.domains import read_domains
from cdlcca_store.orphans import remove_orphans
from cdlcca_store.ratings.admission import expired
from cdlcca_store.ratings.removal import remove_entries
from cdlcca_store.ratings.rows import VALUE
from cdlcca_store.recovery import whole_domains
from cdlcca_store.revision import announce

_AGEING_STEP = 0.01  # of `keep_days`; a pass reads the whole domain, so it waits until it is worth that
_SAMPLED_USERS = 5000
_domains, _ratings = schema.domains, schema.ratings


class Upkeep:
    """Finishes killed commands, ages events out, removes orphaned items and detects counts."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def run(self, on_wait: Callable[[], None] | None = None) -> None:
        """Does all the upkeep, as a training needs. Calls `on_wait` if it must wait for an import."""
        self._run(on_wait, ageing_step=0)

    def run_if_due(self) -> None:
        """Does what is due, which mostly takes a few small queries. It does nothing during an import."""
        with suppress(BusyError):
            self._run(give_way, _AGEING_STEP)

    def recover(self) -> None:
        """Only finishes what a killed command left half done. It does nothing during an import."""
        with suppress(BusyError), whole_domains(self._database, give_way):
            pass

    def age_out(self, domain: Domain) -> None:
        """Removes the events that are older than the `domain` keeps."""
        if domain.keep_days is not None:
            now = times.now()
            remove_entries(self._database, domain.id, partial(expired, domain=domain, now=now))
            with self._database.write_in_turn() as connection:
                connection.execute(update(_domains).filter_by(id=domain.id).values(aged=now))

    def detect_counts(self, domain: Domain) -> Domain:
        """Returns the `domain` after detecting whether it holds counts, unless a user has said."""
        if domain.counts_given or not (domain.counts or may_be_counts(domain.scale)):
            return domain
        query = select(_ratings.c.item_values).filter_by(domain_id=domain.id).order_by(_ratings.c.user_id)
        with self._database.read() as connection:
            values = np.frombuffer(b"".join(connection.scalars(query.limit(_SAMPLED_USERS))), VALUE)
        if (counts := look_like_counts(values, domain.scale)) != domain.counts:
            with self._database.write("domains") as connection:
                announce(connection, "domains")
                undecided = update(_domains).filter_by(id=domain.id, counts_given=False)
                connection.execute(undecided.values(counts=counts))
        return replace(domain, counts=counts)

    def _run(self, on_wait: Callable[[], None] | None, ageing_step: float) -> None:
        with whole_domains(self._database, on_wait):
            remove_orphans(self._database)
        with self._database.read() as connection:
            domains = read_domains(connection)
            aged = {row.id: row.aged for row in connection.execute(select(*_domains.c["id", "aged"]))}
        for domain in domains.values():
            if (
                domain.keep_days
                and times.now() - aged[domain.id] >= ageing_step * domain.keep_days * times.DAY
            ):
                self.age_out(domain)
            self.detect_counts(domain)
