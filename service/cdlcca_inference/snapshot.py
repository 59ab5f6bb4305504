"""What a process holds in memory to answer from, and how that follows the store."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from cdlcca_inference.catalogues import updated
from cdlcca_inference.loading import LoadedModel
from cdlcca_inference.served import ServedRecommender
from cdlcca_models import NO_ITEM
from cdlcca_models.recommending import Catalogue
from cdlcca_store import ConflictError, Domain, ModelRecord, Revision, Store, UnavailableError
from cdlcca_store.domains import pick
from cdlcca_store.registry import succession

_LONGEST_RETRY_SECONDS = 30


@dataclass(frozen=True)
class ServingSnapshot:
    """Once in use it is replaced whole and never changed, so a request sees one model from start to end."""

    domains: dict[str, Domain] = field(default_factory=dict)
    catalogues: dict[str, Catalogue] = field(default_factory=dict)
    recommenders: dict[str, ServedRecommender] = field(default_factory=dict)
    troubles: dict[str, str] = field(default_factory=dict)
    """By target, why its active model is not the one that answers."""

    def domain(self, name: str) -> Domain:
        return pick(self.domains, name)

    def title(self, domain: str, item: str) -> str | None:
        catalogue = self.catalogues.get(domain)
        return catalogue.titles.get(catalogue.code_of.get(item, NO_ITEM)) if catalogue else None

    def sources(self, names: Sequence[str], personal: bool = True) -> set[str] | None:
        """The domains whose ratings may count, or None for all, from a request's `source` and `personal`."""
        named = {self.domain(name).name for name in names}
        return (named or None) if personal else set()

    def models(self) -> dict[str, str]:
        """By target, the name of the model that answers."""
        return {target: recommender.model.name for target, recommender in self.recommenders.items()}

    def recommender(self, target: str) -> ServedRecommender:
        if found := self.recommenders.get(target):
            return found
        if trouble := self.troubles.get(self.domain(target).name):
            raise UnavailableError(trouble)
        raise ConflictError(
            f"The domain {target} has no model yet: run cdlcca train, or POST /admin/retrain."
        )


class SnapshotReader:
    """Reads every domain, or only one target. For one thread at a time."""

    def __init__(self, store: Store, target: str | None = None) -> None:
        self._store, self._target = store, target
        self._loaded: dict[str, LoadedModel] = {}
        self._retries, self._revision = 0, store.revision()
        self.snapshot = ServingSnapshot()
        self._read(self._revision)

    def refresh(self) -> None:
        """One cheap query, unless something has changed."""
        revision = self._store.revision()
        self._loaded = {name: loaded for name, loaded in self._loaded.items() if loaded.intact()}
        retry = self.snapshot.troubles and time.monotonic() >= self._retry_at
        if revision != self._revision or retry or len(self._loaded) != len(self.snapshot.recommenders):
            self._read(revision)

    def _read(self, revision: Revision) -> None:
        # Items are read after models, so that there is a name for every code of every model.
        records, snapshot, loaded = self._store.registry.all(), ServingSnapshot(self._store.domains.all()), {}
        held = {self.snapshot.domains[name].id: each for name, each in self.snapshot.catalogues.items()}
        for name, domain in snapshot.domains.items():
            if self._target not in (None, name):
                continue
            since = self._revision.items if domain.id in held else 0
            catalogue = updated(held.get(domain.id, Catalogue()), self._store, domain, since)
            snapshot.catalogues[name] = catalogue
            good = self._last_good([record for record in records if record.target == name], snapshot.troubles)
            if good and good.model.domains[name] == domain.id:  # or the domain was made anew just now
                loaded[good.model.name], snapshot.recommenders[name] = (
                    good,
                    ServedRecommender(good.model, catalogue),
                )
        self._store.registry.files.keep_copies({record.name for record in records if not record.damage})
        self.snapshot, self._loaded, self._revision = snapshot, loaded, revision
        self._retries = self._retries + 1 if snapshot.troubles else 0
        self._retry_at = time.monotonic() + min(self._retries, _LONGEST_RETRY_SECONDS)

    def _last_good(self, versions: list[ModelRecord], troubles: dict[str, str]) -> LoadedModel | None:
        for record in succession(versions):
            try:
                return self._loaded.get(record.name) or LoadedModel(self._store, record)
            except ConflictError as error:
                troubles.setdefault(record.target, str(error))
        return None
