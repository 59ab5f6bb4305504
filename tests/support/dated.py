"""A small store whose music rises and fades, and the means to refresh it and look at the result."""

from dataclasses import dataclass, field

import numpy as np

from cdlcca_inference.loading import LoadedModel
from cdlcca_inference.profiles import as_rows
from cdlcca_inference.served import ServedRecommender
from cdlcca_inference.snapshot import SnapshotReader
from cdlcca_models import Interactions, Model, trends
from cdlcca_models.recommending import Options
from cdlcca_store import Rating, Store, times
from cdlcca_store.backup import restore
from cdlcca_trainer.demo.synthetic import Population, store_sample
from cdlcca_trainer.refreshing.refresher import Refresher

USERS = 600


def fill(store):
    population = Population(USERS)
    for seed, domain in enumerate(("book", "music")):
        store_sample(store, domain, population.rate(domain, 200, 20 * USERS, 1.0).dated(seed))


@dataclass
class Shop:
    store: Store
    reader: SnapshotReader = field(init=False)

    def __post_init__(self):
        self.reader = SnapshotReader(self.store)
        self.now = max(self.store.ratings.latest_users(self.store.domains.get("music")).values(), default=0)

    @classmethod
    def restored(cls, store, backup):
        restore(store, backup, lambda *_: None)
        return cls(store)

    @property
    def record(self):
        return self.store.registry.active()["music"]

    def served(self, model=None):
        """As a worker that has been running all along has it."""
        self.reader.refresh()
        return self.reader.snapshot.recommender("music", model)

    def rate(self, users, item, rating=5, domain="music"):
        """Each rating comes a minute after the one before."""
        ratings = []
        for user in users:
            self.now += 60 * times.SECOND
            ratings.append(Rating(user, domain, item, rating, times.to_datetime(self.now)))
        self.store.ratings.write(ratings)

    def hit(self, item="hit", first=0, count=150):
        users = [f"user-{number}" for number in range(first, first + count)]
        self.rate(users, item)
        return users

    def refresh(self):
        outcomes = Refresher(self.store).run()
        assert [each.failure for each in outcomes if each.failure] == []
        return outcomes

    def top(self, user="nobody", k=5, model=None):
        served = self.served(model)
        page = served.recommend(self.vectors(served, [user]), Options(k=k))
        return served.catalogue.names.take(page.items[0].tolist())

    def scores(self, served=None):
        """Of every item, for a stranger and some users. An item with no score has NaN."""
        served, users = (
            served or self.served(),
            ["nobody", *(f"user-{number}" for number in range(0, USERS, 60))],
        )
        items = np.tile(np.arange(served.catalogue.size, dtype=np.int32), (len(users), 1))
        return served.model.scores(self.vectors(served, users), items)

    def scores_afresh(self):
        """From a window that is built from the whole store, with nothing that a refresh has kept."""
        record, snapshot, now = self.record, self.store.ratings.snapshot(), self.served()
        loaded = LoadedModel(self.store, record)
        trained = Model.load(self.store.registry.folder(record.name))
        ratings = {
            each.domain.id: Interactions(each.indptr, each.items, each.values, each.times, each.events)
            for each in snapshot.domains.values()
        }
        raters = np.arange(len(snapshot.users), dtype=np.uint64)
        window = trends.update(trained, trends.Window.empty(), raters, now.readable(ratings))
        loaded.model = trends.refresh(trained, window)
        return self.scores(ServedRecommender(loaded, now.catalogue, now.domains))

    def assert_fresh(self):
        found, wanted = self.scores(), self.scores_afresh()
        np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-3 * np.nanmax(np.abs(wanted)))

    def folders(self):
        """Those that are not a model's."""
        models = {record.name for record in self.store.registry.all()}
        return {path.name for path in self.store.registry.files.root.iterdir()} - models

    def vectors(self, served, users):
        profiles = self.store.ratings.profiles_of(users, times=True)
        return served.encode(as_rows(*(profiles[user] for user in users)), len(users))
