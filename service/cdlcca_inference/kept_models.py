"""Models that are kept but not active, loaded when a request names one."""

import threading
from collections.abc import Mapping

from cdlcca_inference.loading import LoadedModel
from cdlcca_inference.served import ServedRecommender
from cdlcca_models.recommending import Catalogue
from cdlcca_store import Domain, InvalidError, ModelRecord, Store

_MOST_LOADED = 16


class KeptModels:
    """Loads models of a `store` on demand, and holds those that were used most recently.

    It is safe to share between threads.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._loading = store, threading.Lock()
        self._held: dict[str, tuple[LoadedModel, ServedRecommender]] = {}

    def record(self, name: str) -> ModelRecord:
        """Returns what the registry says of the model of that `name`.

        It raises a NotFoundError if there is none.
        """
        held = self._held.get(name)
        return held[0].record if held else self._store.registry.get(name)

    def recommender(
        self, name: str, target: str, catalogue: Catalogue, domains: Mapping[str, Domain]
    ) -> ServedRecommender:
        """Returns a recommender for a kept model, and loads the model if it is not held.

        Args:
            name: The model's name.
            target: The domain that the model must predict.
            catalogue: That domain's items.
            domains: The store's domains as they are now.
        """
        if (record := self.record(name)).target != target:
            raise InvalidError(f"The model {name} predicts {record.target}, and not {target}.")
        held = self._held.get(name)
        if held is None or held[1].catalogue is not catalogue or held[1].domains is not domains:
            with self._loading:  # so that requests that arrive together load it once
                loaded = held[0] if (held := self._held.get(name)) else LoadedModel(self._store, record)
                held = loaded, ServedRecommender(loaded, catalogue, domains)
                others = [each for each in self._held.items() if each[0] != name]
                self._held = dict([*others[1 - _MOST_LOADED :], (name, held)])
        return held[1]

    def drop_stale(self) -> None:
        """Lets go of models that were pruned or written to, and brings the rest to their latest revision."""
        if not self._held:
            return
        records, held = {record.name: record for record in self._store.registry.all()}, {}
        for name, (loaded, served) in self._held.items():
            if name in records and loaded.intact():
                later = loaded.revised(records[name])
                same = later.model is loaded.model
                held[name] = (
                    later,
                    served if same else ServedRecommender(later, served.catalogue, served.domains),
                )
        self._held = held
