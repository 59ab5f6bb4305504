"""Everything that is kept, behind one object."""

from typing import Self

from cdlcca_store.database import open_database
from cdlcca_store.domains import Domains
from cdlcca_store.experiments import Experiments
from cdlcca_store.items import Items
from cdlcca_store.jobs import Jobs
from cdlcca_store.keys import Keys, load_keys
from cdlcca_store.ratings.bulk import Ratings
from cdlcca_store.registry import Registry
from cdlcca_store.revision import Revision, current_revision
from cdlcca_store.settings import Settings
from cdlcca_store.upkeep import Upkeep


class Store:
    """A deployment's domains, items, ratings, models and jobs.

    It is safe to share between threads, and each process opens its own. With no `settings`, it reads them
    from the environment.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings.from_environment()
        self.database = open_database(self.settings)
        self.domains = Domains(self.database)
        self.items = Items(self.database)
        self.ratings = Ratings(self.database, self.settings.max_posted_items)
        self.registry = Registry(self.database, self.settings)
        self.upkeep = Upkeep(self.database)
        self.experiments = Experiments(self.database)
        self.jobs = Jobs(self.database)

    def keys(self) -> Keys:
        """Returns the keys that guard HTTP, and generates any that is missing."""
        return load_keys(self.database, self.settings)

    def revision(self) -> Revision:
        """Returns the counters that rise when domains, items or models change."""
        return current_revision(self.database)

    def close(self) -> None:
        """Closes the connections to the database."""
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
