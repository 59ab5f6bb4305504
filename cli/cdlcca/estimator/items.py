"""What the estimator is told of items: their text and attributes."""

from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from cdlcca.estimator.ids import Vocabulary
from cdlcca.estimator.reading import Keywords, within
from cdlcca.estimator.tables import frame_columns
from cdlcca_store import InvalidError
from cdlcca_store.attributes import merge_attributes
from cdlcca_store.files.catalogue import read_catalogue
from cdlcca_store.files.opening import ReadOptions


def described(vocabulary: Vocabulary, domain: str, frame: pd.DataFrame, options: ReadOptions) -> Vocabulary:
    """Adds what a frame says of some items to their domain's vocabulary.

    Args:
        vocabulary: What is known of the domain so far.
        domain: The domain's name, for messages.
        frame: The items, read as `cdlcca import-items` reads a file.
        options: How to read it.

    Returns:
        The new vocabulary.
    """
    with within(domain):
        if not isinstance(frame, pd.DataFrame):
            raise InvalidError(f"The items must be a pandas data frame, and not {type(frame).__name__}.")
        names, cells = zip(*frame_columns(frame), strict=True)
        updates, _ = read_catalogue(
            pa.table(list(map(_array, cells)), names=names),
            domain,
            replace(options, wording=Keywords(domain)),
        )
        fields = dict(vocabulary.fields)
        for update in updates:
            old: dict[str, Any] = fields.get(update["item"], {})
            attributes = merge_attributes(old.get("attributes", {}), update.get("attributes", {}))
            given = {name: value for name, value in update.items() if name not in ("domain", "item")}
            fields[update["item"]] = old | given | {"attributes": attributes}
    return replace(vocabulary.with_items(fields, domain), fields=fields)


def _array(cells: Any) -> pa.Array:
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # numbers among words, which a file would hold as text
        return pa.array(pd.Series(cells).astype("string"), from_pandas=True)
