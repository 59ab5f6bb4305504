"""From the store's catalogues to a model's text, at a training and at a refresh."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from threading import Lock
from typing import TYPE_CHECKING

from cdlcca_models import Model
from cdlcca_models.text import Texts
from cdlcca_models.text.describing import redescribe
from cdlcca_store import Domain, Store

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_KEPT = 10_000_000  # bytes of one domain


class StoredTexts:
    """The texts of some domains. It notes their revisions first, so that no later change is missed.

    Args:
        store: Where they are.
        domains: The domains.
    """

    def __init__(self, store: Store, domains: Iterable[Domain]) -> None:
        self._store, self._domains = store, {domain.name: domain for domain in domains}
        self.revisions = {name: store.items.text_revision(domain) for name, domain in self._domains.items()}
        self._kept: dict[str, list[Texts] | None] = {}
        self._lock = Lock()

    def read(self, domain: str, since: int = 0) -> Iterator[Texts]:
        """Yields the texts of the `domain` that have changed after the revision `since`, some at a time."""
        if self.revisions.get(domain, 0) <= since:
            return
        if not since and (kept := self._whole(domain)) is not None:
            yield from kept
        else:
            yield from map(_texts, self._store.items.texts(self._domains[domain], since))

    def noted_in(self, model: Model) -> Model:
        """Returns the `model` with these revisions as those of its text, if it has any."""
        revisions = {domain: self.revisions.get(domain, 0) for domain in model.domains}
        return replace(model, text=model.text and replace(model.text, revisions=revisions))

    def _whole(self, domain: str) -> list[Texts] | None:
        """All the texts of the `domain`, if they are few enough to keep. A fit reads them often."""
        with self._lock:
            if domain not in self._kept:
                batches, size = [], 0
                for batch in self._store.items.texts(self._domains[domain]):
                    if (size := size + batch.nbytes) > _MOST_KEPT:
                        break
                    batches.append(batch)
                self._kept[domain] = None if size > _MOST_KEPT else list(map(_texts, batches))
            return self._kept[domain]


def _texts(batch: "pa.RecordBatch") -> Texts:
    columns = batch.to_pydict()
    labels = list(map(list.__add__, columns["categories"], columns["attributes"]))
    return Texts(batch["code"].to_numpy(), columns["title"], labels, columns["description"])


def refresh_text(store: Store, model: Model) -> Model:
    """Returns the `model` with the text that the `store` has now.

    It is the same object if nothing has changed.
    """
    # A domain that was deleted and made anew has other items under the same codes, and is passed over.
    domains = (each for each in store.domains.all().values() if model.domains.get(each.name) == each.id)
    stored, read = StoredTexts(store, domains), model.text.revisions if model.text else {}
    changed = any(revision > read.get(name, 0) for name, revision in stored.revisions.items())
    if model.raters is None or not stored.revisions.get(model.target) or not changed:
        return model
    return stored.noted_in(redescribe(model, stored.read, lambda name: stored.read(name, read.get(name, 0))))
