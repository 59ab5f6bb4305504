"""Recommendations for many users at once, as Arrow batches."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cdlcca_inference.profiles import as_rows
from cdlcca_inference.served import ServedRecommender
from cdlcca_inference.stored_users import OnProgress, StoredUsers
from cdlcca_models import Rows
from cdlcca_models.recommending import OptionError, Options, Page
from cdlcca_models.recommending.recommender import check_options
from cdlcca_store import InvalidError, Store
from cdlcca_store.experiments import Experiment

SCHEMA = pa.schema(
    {
        "user": pa.string(),
        "rank": pa.int32(),
        "item": pa.string(),
        "score": pa.float32(),
        "rating": pa.float32(),
    }
)

_ROWS_PER_BATCH = 50_000


@dataclass(frozen=True)
class Control:
    """The control arm of an experiment.

    Attributes:
        experiment: Says who is in it.
        recommender: Answers them.
        only: The domains whose ratings count for them, or None for all.
    """

    experiment: Experiment
    recommender: ServedRecommender
    only: Collection[str] | None


@dataclass
class BatchRecommender:
    """Gives the answers of `GET /recommend` as rows of `schema`.

    Attributes:
        store: Where the users' ratings are.
        recommender: The target's.
        options: The page, the filters and the re-ranking.
        only: The domains whose ratings count, or None for all.
        excluded: By user, more items to leave out.
        control: Set while the target has an experiment.
    """

    store: Store
    recommender: ServedRecommender
    options: Options
    only: Collection[str] | None = None
    excluded: Mapping[str, Sequence[str]] = field(default_factory=dict)
    control: Control | None = None

    def __post_init__(self) -> None:
        try:
            check_options(self.options, self.recommender)  # before a header is written
        except OptionError as error:
            raise InvalidError(str(error)) from None
        catalogue = self.recommender.catalogue
        self._item_names = pa.array(catalogue.names.take(range(catalogue.size)), pa.string())
        self._needs_times = self.recommender.needs_times or bool(
            self.control and self.control.recommender.needs_times
        )
        self.schema = SCHEMA.append(pa.field("arm", pa.string())) if self.control else SCHEMA

    def for_users(self, users: Sequence[str]) -> Iterator[pa.RecordBatch]:
        """The lists of these `users`, in this order."""
        for user in users:
            profiles = self.store.ratings.profiles(user, times=self._needs_times)
            yield self._batch([user], as_rows(profiles))

    def for_everyone(self, on_progress: OnProgress = lambda done: None) -> Iterator[pa.RecordBatch]:
        """The list of each user with a rating, in order of id. `on_progress` gets the share that is done."""
        size = _ROWS_PER_BATCH // (self.options.offset + self.options.k)
        return StoredUsers(self.store, times=self._needs_times).map(self._batch, size, on_progress)

    def _batch(self, users: list[str], ratings: Mapping[int, Rows]) -> pa.RecordBatch:
        if self.control:
            in_control = np.array([self.control.experiment.arm(user) == "control" for user in users])
            page = self._split_page(self.control, in_control, users, ratings)
        else:
            page = self._page(self.recommender, self.only, users, ratings)
        filled = rows, places = np.nonzero(page.items >= 0)
        columns = [
            pa.DictionaryArray.from_arrays(rows.astype(np.int32), pa.array(users, pa.string())),
            (places + self.options.offset + 1).astype(np.int32),
            pa.DictionaryArray.from_arrays(page.items[filled], self._item_names),
            pa.array(page.scores[filled], from_pandas=True),  # so that NaN becomes null
            pa.array(page.ratings[filled], from_pandas=True),
        ]
        if self.control:
            columns.append(
                pa.DictionaryArray.from_arrays(in_control[rows].astype(np.int8), ["active", "control"])
            )
        return pa.record_batch(columns, self.schema.names)

    def _split_page(
        self, control: Control, in_control: NDArray[np.bool_], users: list[str], ratings: Mapping[int, Rows]
    ) -> Page:
        pages = []
        for arm, chosen in ((self, np.flatnonzero(~in_control)), (control, np.flatnonzero(in_control))):
            if len(chosen):
                theirs = {number: rows.take(chosen) for number, rows in ratings.items()}
                pages.append(self._page(arm.recommender, arm.only, [users[n] for n in chosen], theirs))
        places = np.argsort(np.argsort(in_control, kind="stable"))  # of each user, in the pages end to end
        return Page(*(np.concatenate(parts)[places] for parts in zip(*pages, strict=True)))

    def _page(
        self,
        recommender: ServedRecommender,
        only: Collection[str] | None,
        users: list[str],
        ratings: Mapping[int, Rows],
    ) -> Page:
        vectors, excluded = recommender.encode(ratings, len(users), only), None
        if self.excluded:
            codes = (recommender.catalogue.codes(self.excluded.get(user, ())) for user in users)
            excluded = Rows.stack([(each, np.zeros(len(each), np.float32)) for each in codes])
        return recommender.recommend(vectors, self.options, excluded)
