"""A domain's ratings, out to a file that `import` reads back exactly."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cdlcca_store.domains import Domain
from cdlcca_store.files.writing import write_table
from cdlcca_store.store import Store
from cdlcca_store.times import UNDATED

_SCHEMA = pa.schema(
    {"user": pa.string(), "item": pa.string(), "rating": pa.float64(), "timestamp": pa.timestamp("us", "UTC")}
)


def export_ratings(
    store: Store, domain: str, out: Path | None, on_progress: Callable[[float], None] = lambda _: None
) -> int:
    """Writes the ratings sorted by user and item, as of one moment, and returns how many there were."""
    return write_table(_SCHEMA, _batches(store, store.domains.get(domain), on_progress), out)


def _batches(store: Store, domain: Domain, on_progress: Callable[[float], None]) -> Iterator[pa.RecordBatch]:
    with store.ratings.scan(domain) as scan:
        items = pa.array(scan.items, pa.string())
        rank = pc.rank(items).to_numpy().astype(np.int64)
        done = 0
        for users, by_code in scan.runs:
            entries = by_code[np.argsort(by_code.users.astype(np.int64) << 32 | rank[by_code.items])]
            values = pa.array(entries.values, from_pandas=True).dictionary_encode()
            as_written = values.dictionary.cast(pa.string()).cast(pa.float64())  # 4.1, not 4.0999999
            columns = [
                pa.DictionaryArray.from_arrays(entries.users, pa.array(users, pa.string())),
                pa.DictionaryArray.from_arrays(entries.items, items),
                pa.DictionaryArray.from_arrays(values.indices, as_written),
                pa.array(entries.times, _SCHEMA.field("timestamp").type, mask=entries.times == UNDATED),
            ]
            yield pa.record_batch(columns, names=_SCHEMA.names)
            done += len(entries)
            on_progress(done / scan.size)
