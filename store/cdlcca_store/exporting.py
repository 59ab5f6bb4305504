"""A domain's ratings, out to a file that `import` reads back exactly."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cdlcca_store.files.writing import write_table
from cdlcca_store.ratings.bulk import Scan
from cdlcca_store.ratings.entries import Entries
from cdlcca_store.store import Store
from cdlcca_store.threads import map_ahead
from cdlcca_store.times import UNDATED

_SCHEMA = pa.schema(
    {"user": pa.string(), "item": pa.string(), "rating": pa.float64(), "timestamp": pa.timestamp("us", "UTC")}
)


def export_ratings(
    store: Store, domain: str, out: Path | None, on_progress: Callable[[float], None] = lambda _: None
) -> int:
    """Writes a domain's ratings as of one moment, sorted by user, item and time.

    Args:
        store: The store.
        domain: The domain's name. One that has had events gets an `event` column.
        out: The file, or None for standard output.
        on_progress: Told the share that is done.

    Returns:
        How many rows were written.
    """
    with store.ratings.scan(store.domains.get(domain)) as scan:
        schema = _SCHEMA.append(pa.field("event", pa.string())) if scan.domain.event_names else _SCHEMA
        return write_table(schema, _batches(scan, schema.names, on_progress), out)


def _batches(scan: Scan, names: list[str], on_progress: Callable[[float], None]) -> Iterator[pa.RecordBatch]:
    items, events = pa.array(scan.items, pa.string()), pa.array(["", *scan.domain.event_names], pa.string())
    rank = pc.rank(items).to_numpy().astype(np.int64)

    def batch_of(run: tuple[list[str], Entries]) -> pa.RecordBatch:
        users, by_code = run
        keys = by_code.users.astype(np.int64) << 32 | rank[by_code.items]
        entries = by_code  # An import gives its codes in order of name, so there is often nothing to sort.
        if (keys[1:] < keys[:-1]).any():
            entries = by_code[np.argsort(keys, kind=None if by_code.events is None else "stable")]
        values = pa.array(entries.values, from_pandas=True).dictionary_encode()
        as_written = values.dictionary.cast(pa.string()).cast(pa.float64())  # 4.1, not 4.0999999
        columns = [
            pa.DictionaryArray.from_arrays(entries.users, pa.array(users, pa.string())),
            pa.DictionaryArray.from_arrays(entries.items, items),
            pa.DictionaryArray.from_arrays(values.indices, as_written),
            pa.array(entries.times, _SCHEMA.field("timestamp").type, mask=entries.times == UNDATED),
        ]
        if scan.domain.event_names:
            codes = entries.event_codes().astype(np.int32)
            columns.append(pa.DictionaryArray.from_arrays(codes, events, mask=codes == 0))
        return pa.record_batch(columns, names=names)

    done = 0
    with map_ahead(batch_of, scan.runs, threads=1) as batches:
        for batch in batches:
            yield batch
            done += len(batch)
            on_progress(done / scan.size)
