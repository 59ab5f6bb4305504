"""What a process holds in memory to answer from, and how that follows the store."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cdlcca_inference.catalogue_files import CatalogueFiles
from cdlcca_inference.catalogues import CurrentCatalogue
from cdlcca_inference.kept_models import KeptModels
from cdlcca_inference.loading import LoadedModel
from cdlcca_inference.served import ServedRecommender
from cdlcca_models.recommending import Catalogue
from cdlcca_store import ConflictError, Domain, ModelRecord, Revision, Store, UnavailableError
from cdlcca_store.domains import pick
from cdlcca_store.experiments import POPULAR, Arm, Experiment
from cdlcca_store.registry import succession

_LONGEST_RETRY_SECONDS = 30


@dataclass(frozen=True)
class ServingSnapshot:
    """The models, catalogues and experiments that requests are answered from.

    Once in use it is replaced whole and never changed, so a request sees one model from start to end.
    """

    kept: KeptModels
    domains: dict[str, Domain] = field(default_factory=dict)
    catalogues: dict[str, Catalogue] = field(default_factory=dict)
    recommenders: dict[str, ServedRecommender] = field(default_factory=dict)
    troubles: dict[str, str] = field(default_factory=dict)
    """By target, why its active model is not the one that answers."""
    lags: dict[str, str] = field(default_factory=dict)
    """By target, why an earlier revision answers in place of the latest."""
    experiments: dict[str, Experiment] = field(default_factory=dict)
    controls: dict[str, ServedRecommender] = field(default_factory=dict)
    """By target, what answers the control arm of an experiment whose control is a model."""
    control_troubles: dict[str, str] = field(default_factory=dict)
    """By target, why the active model answers the control arm too."""

    def domain(self, name: str) -> Domain:
        """Returns the domain of that `name`.

        It raises a NotFoundError that lists the others if there is none.
        """
        return pick(self.domains, name)

    def title(self, domain: str, item: str) -> str | None:
        """Returns the title of an `item` of a `domain`, if it has one."""
        catalogue = self.catalogues.get(domain)
        return (catalogue and catalogue.titles.take(catalogue.codes([item]).tolist())[0]) or None

    def sources(self, names: Sequence[str], personal: bool = True) -> set[str] | None:
        """Returns the domains whose ratings may count, or None for all, from a request's
        `source` and `personal`.
        """
        named = {self.domain(name).name for name in names}
        return (named or None) if personal else set()

    def models(self) -> dict[str, str]:
        """Returns, by target, the name of the model that answers."""
        return {target: recommender.model.name for target, recommender in self.recommenders.items()}

    def for_arm(
        self, target: str, arm: Arm | None, model: str | None = None, personal: bool = True
    ) -> tuple[ServedRecommender, bool]:
        """Returns what answers a request for a list.

        Args:
            target: The list's domain.
            arm: The user's arm in that domain's experiment, or None if there is none.
            model: The model that the request names, which it gets in either arm.
            personal: False if the request is for the popular list, which it also gets in either arm.

        Returns:
            The recommender, and whether its list is to be personal.
        """
        recommender = self.recommender(target, model)
        if arm != "control" or model is not None or not personal:
            return recommender, personal
        return self.controls.get(target, recommender), self.experiments[target].control != POPULAR

    def recommender(self, target: str, model: str | None = None) -> ServedRecommender:
        """Answers for a `target` from its active model, or from the kept `model` of that name."""
        found = self.recommenders.get(target)
        if found and model in (None, found.model.name):
            return found
        if model is not None:
            return self.kept.recommender(
                model, target, self.catalogues[self.domain(target).name], self.domains
            )
        if trouble := self.troubles.get(self.domain(target).name):
            raise UnavailableError(trouble)
        raise ConflictError(
            f"The domain {target} has no model yet: run cdlcca train, or POST /admin/retrain."
        )


class SnapshotReader:
    """Keeps `snapshot` current. It is for one thread at a time.

    Args:
        store: What to follow.
        targets: The only domains whose models and items to read, or None for all.
        shared: A folder in which the workers of one server share their large catalogues.
        attributes: Whether to read items' attributes, which is slow, and which only rules need.
    """

    def __init__(
        self,
        store: Store,
        targets: Collection[str] | None = None,
        shared: Path | None = None,
        *,
        attributes: bool = True,
    ) -> None:
        self._store, self._targets, self._files = store, targets, CatalogueFiles(shared) if shared else None
        self._unread = CurrentCatalogue(with_attributes=attributes or bool(shared))
        self._loaded: dict[str, LoadedModel] = {}
        self._catalogues: dict[int, CurrentCatalogue] = {}  # by domain id
        self._retries, self._is_harmed = 0, False
        self.snapshot = ServingSnapshot(KeptModels(store))
        self._read(store.revision())

    def refresh(self) -> None:
        """Brings `snapshot` up to date. It costs one cheap query unless something has changed."""
        revision = self._store.revision()
        count = len(self._loaded)
        self._loaded = {name: loaded for name, loaded in self._loaded.items() if loaded.intact()}
        self._is_harmed |= len(self._loaded) < count
        self.snapshot.kept.drop_stale()
        retry = self._retries and time.monotonic() >= self._retry_at
        if revision != self._revision or retry or self._is_harmed:
            self._read(revision)

    def _read(self, revision: Revision) -> None:
        # Items are read after models, so that there is a name for every code of every model.
        experiments = self._store.experiments.all()
        records, domains = self._store.registry.all(), self._store.domains.all()
        snapshot, loaded, catalogues = ServingSnapshot(self.snapshot.kept, domains), {}, {}
        for name, domain in domains.items():
            if self._targets is not None and name not in self._targets:
                continue
            held = self._catalogues.get(domain.id, self._unread)
            catalogues[domain.id] = held.updated(self._store, domain, revision.items, self._files)
            snapshot.catalogues[name] = catalogues[domain.id].catalogue
            good = self._last_good([record for record in records if record.target == name], snapshot.troubles)
            if good and good.model.domains[name] == domain.id:  # or the domain was made anew just now
                loaded[good.model.name] = good
                if good.trouble:
                    snapshot.lags[name] = good.trouble
                snapshot.recommenders[name] = ServedRecommender(good, snapshot.catalogues[name], domains)
                if name in experiments:
                    loaded |= self._add_experiment(snapshot, experiments[name], records)
        self._store.registry.keep_copies(records)
        if self._files and self._catalogues.keys() - catalogues.keys():
            self._files.keep(catalogues)
        self.snapshot, self._loaded, self._catalogues, self._revision = snapshot, loaded, catalogues, revision
        is_troubled = snapshot.troubles or snapshot.lags or snapshot.control_troubles
        self._retries, self._is_harmed = self._retries + 1 if is_troubled else 0, False
        self._retry_at = time.monotonic() + min(self._retries, _LONGEST_RETRY_SECONDS)

    def _add_experiment(
        self, snapshot: ServingSnapshot, experiment: Experiment, records: list[ModelRecord]
    ) -> dict[str, LoadedModel]:
        """Returns the control by its name, if it is a model that loads."""
        target = experiment.target
        snapshot.experiments[target] = experiment
        if record := next((each for each in records if each.name == experiment.control), None):
            try:
                control = self._load(record)
            except ConflictError as error:
                snapshot.control_troubles[target] = str(error)
            else:
                snapshot.controls[target] = ServedRecommender(
                    control, snapshot.catalogues[target], snapshot.domains
                )
                return {record.name: control}
        return {}

    def _load(self, record: ModelRecord) -> LoadedModel:
        held = self._loaded.get(record.name)
        return held.revised(record) if held else LoadedModel(self._store, record)

    def _last_good(self, versions: list[ModelRecord], troubles: dict[str, str]) -> LoadedModel | None:
        for record in succession(versions):
            try:
                return self._load(record)
            except ConflictError as error:
                troubles.setdefault(record.target, str(error))
        return None
