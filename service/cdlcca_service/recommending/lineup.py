"""What a process holds in memory to answer from, and how that follows the store."""

import time
from dataclasses import dataclass

from cdlcca_service.recommending.catalogue import Catalogue
from cdlcca_service.recommending.models import LoadedModel
from cdlcca_service.recommending.recommender import Recommender
from cdlcca_store import ConflictError, Domain, ModelRecord, Revision, Store, UnavailableError
from cdlcca_store.domains import pick
from cdlcca_store.registry import succession

_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 1.0, 30.0


@dataclass(frozen=True)
class Lineup:
    """It is replaced whole and never changed, so a request sees one model from start to end."""

    domains: dict[str, Domain]
    catalogues: dict[str, Catalogue]
    recommenders: dict[str, Recommender]
    troubles: dict[str, str]
    """By target, why its active model is not the one that answers."""

    def domain(self, name: str) -> Domain:
        return pick(self.domains, name)

    def models(self) -> dict[str, str]:
        """By target, the name of the model that answers."""
        return {target: recommender.model.name for target, recommender in self.recommenders.items()}

    def recommender(self, target: str) -> Recommender:
        if found := self.recommenders.get(target):
            return found
        if trouble := self.troubles.get(self.domain(target).name):
            raise UnavailableError(f"{trouble} Activate another model, or retrain.")
        raise ConflictError(
            f"The domain {target} has no model yet: run cdlcca train, or POST /admin/retrain."
        )


class LineupReader:
    """Reads every domain, or only one target. For one thread at a time."""

    def __init__(self, store: Store, target: str | None = None) -> None:
        self._store, self._target = store, target
        self._loaded: dict[str, LoadedModel] = {}
        self._retry_seconds, self._retry_at = _FIRST_RETRY_SECONDS, 0.0
        self._read(store.revision())

    def refresh(self) -> None:
        """One cheap query, unless something has changed."""
        revision = self._store.revision()
        self._loaded = {name: loaded for name, loaded in self._loaded.items() if loaded.intact()}
        retry = self.lineup.troubles and time.monotonic() >= self._retry_at
        if revision != self._revision or retry or len(self._loaded) != len(self.lineup.recommenders):
            self._read(revision)

    def _read(self, revision: Revision) -> None:
        # Each step sees all that the ones before it saw, so the names cover every code of every model.
        records, domains = self._store.registry.all(), self._store.domains.all()
        wanted = [domain for name, domain in domains.items() if self._target in (None, name)]
        catalogues = {
            domain.name: Catalogue(self._store.items.listed(domain), self._store.items.names(domain))
            for domain in wanted
        }
        troubles: dict[str, str] = {}
        chosen = {
            domain.name: loaded
            for domain in wanted
            if (loaded := self._last_good([each for each in records if each.target == domain.name], troubles))
            and loaded.model.domains[domain.name] == domain.id
        }
        recommenders = {
            target: Recommender(each.model, catalogues[target]) for target, each in chosen.items()
        }
        self._store.registry.files.keep_copies({record.name for record in records if not record.damage})
        self._loaded = {each.model.name: each for each in chosen.values()}
        self._revision, self._retry_at = revision, time.monotonic() + self._retry_seconds
        self._retry_seconds = (
            min(2 * self._retry_seconds, _LAST_RETRY_SECONDS) if troubles else _FIRST_RETRY_SECONDS
        )
        self.lineup = Lineup(domains, catalogues, recommenders, troubles)

    def _last_good(self, versions: list[ModelRecord], troubles: dict[str, str]) -> LoadedModel | None:
        for record in succession(versions):
            try:
                return self._loaded.get(record.name) or LoadedModel(self._store, record)
            except ConflictError as error:
                troubles.setdefault(record.target, str(error))
        return None
