"""Ratings into a domain."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from cdlcca_store import times
from cdlcca_store.domains import IMPORT_LOCK
from cdlcca_store.errors import InvalidError
from cdlcca_store.ratings.loading import Loader, Tally
from cdlcca_store.ratings.merge import Entries
from cdlcca_store.ratings.table import RatingTable
from cdlcca_store.store import Store
from cdlcca_store.words import Scale, clean_id, on_scale


def import_columns(store: Store, domain: str, columns: Any, scale: Scale | None) -> Tally:
    """Merges `user`, `item` and, if present, `rating` and `timestamp`, from a dict or a table."""
    table = pa.table(columns)
    (users, user_of), (items, item_of) = _ids(table["user"]), _ids(table["item"])
    given = table["rating"].to_numpy() if "rating" in table.column_names else np.full(len(table), np.nan)
    values, off = on_scale(given, scale)
    if off.any():
        raise InvalidError(f"A rating is off the scale {scale}.")
    unix = table["timestamp"].to_numpy() if "timestamp" in table.column_names else np.full(len(table), np.nan)
    ratings = RatingTable(users, items, Entries(user_of, item_of, values, times.from_unix(unix)))
    with store.database.hold(IMPORT_LOCK):
        loader = Loader(store.database, store.domains.put(domain, scale), replacing=False, dry_run=False)
        return loader.run(ratings, lambda _: None)


def import_file(store: Store, domain: str, path: Path) -> Tally:
    as_text = pyarrow.csv.ConvertOptions(column_types={"user": pa.string(), "item": pa.string()})
    table = (
        pq.read_table(path) if path.suffix == ".parquet" else pyarrow.csv.read_csv(path, None, None, as_text)
    )
    return import_columns(store, domain, table, Scale(1, 5) if "rating" in table.column_names else None)


def _ids(column: pa.ChunkedArray) -> tuple[list[str], Any]:
    encoded = column.combine_chunks().dictionary_encode()
    cleaned = np.array([clean_id(value) for value in encoded.dictionary.to_pylist()], dtype=object)
    names, index = np.unique(cleaned, return_inverse=True)
    return names.tolist(), index.astype(np.int32)[encoded.indices.to_numpy()]
