"""What a process holds in memory to answer from, and how that follows the store."""

import time
from dataclasses import dataclass, field

from cdlcca_models import NO_ITEM
from cdlcca_service.recommending.catalogue import Catalogue
from cdlcca_service.recommending.models import LoadedModel
from cdlcca_service.recommending.recommender import Recommender
from cdlcca_store import ConflictError, Domain, ModelRecord, Revision, Store, UnavailableError
from cdlcca_store.domains import pick
from cdlcca_store.registry import succession

_LONGEST_RETRY_SECONDS = 30


@dataclass(frozen=True)
class Lineup:
    """Once in use it is replaced whole and never changed, so a request sees one model from start to end."""

    domains: dict[str, Domain] = field(default_factory=dict)
    catalogues: dict[str, Catalogue] = field(default_factory=dict)
    recommenders: dict[str, Recommender] = field(default_factory=dict)
    troubles: dict[str, str] = field(default_factory=dict)
    """By target, why its active model is not the one that answers."""

    def domain(self, name: str) -> Domain:
        return pick(self.domains, name)

    def title(self, domain: str, item: str) -> str | None:
        catalogue = self.catalogues.get(domain)
        return catalogue.titles.get(catalogue.code_of.get(item, NO_ITEM)) if catalogue else None

    def models(self) -> dict[str, str]:
        """By target, the name of the model that answers."""
        return {target: recommender.model.name for target, recommender in self.recommenders.items()}

    def recommender(self, target: str) -> Recommender:
        if found := self.recommenders.get(target):
            return found
        if trouble := self.troubles.get(self.domain(target).name):
            raise UnavailableError(trouble)
        raise ConflictError(
            f"The domain {target} has no model yet: run cdlcca train, or POST /admin/retrain."
        )


class LineupReader:
    """Reads every domain, or only one target. For one thread at a time."""

    def __init__(self, store: Store, target: str | None = None) -> None:
        self._store, self._target = store, target
        self._loaded: dict[str, LoadedModel] = {}
        self._retries = 0
        self.lineup = Lineup()
        self._read(store.revision())

    def refresh(self) -> None:
        """One cheap query, unless something has changed."""
        revision = self._store.revision()
        self._loaded = {name: loaded for name, loaded in self._loaded.items() if loaded.intact()}
        retry = self.lineup.troubles and time.monotonic() >= self._retry_at
        if revision != self._revision or retry or len(self._loaded) != len(self.lineup.recommenders):
            self._read(revision)

    def _read(self, revision: Revision) -> None:
        # Items are read after models, so that there is a name for every code of every model.
        records, lineup, loaded = self._store.registry.all(), Lineup(self._store.domains.all()), {}
        held = {catalogue.domain.id: catalogue for catalogue in self.lineup.catalogues.values()}
        for name, domain in lineup.domains.items():
            if self._target not in (None, name):
                continue
            catalogue = held.get(domain.id, Catalogue(domain)).updated(self._store, revision.items)
            lineup.catalogues[name] = catalogue
            good = self._last_good([record for record in records if record.target == name], lineup.troubles)
            if good and good.model.domains[name] == domain.id:  # or the domain was made anew just now
                loaded[good.model.name], lineup.recommenders[name] = good, Recommender(good.model, catalogue)
        self._store.registry.files.keep_copies({record.name for record in records if not record.damage})
        self.lineup, self._loaded, self._revision = lineup, loaded, revision
        self._retries = self._retries + 1 if lineup.troubles else 0
        self._retry_at = time.monotonic() + min(self._retries, _LONGEST_RETRY_SECONDS)

    def _last_good(self, versions: list[ModelRecord], troubles: dict[str, str]) -> LoadedModel | None:
        for record in succession(versions):
            try:
                return self._loaded.get(record.name) or LoadedModel(self._store, record)
            except ConflictError as error:
                troubles.setdefault(record.target, str(error))
        return None
