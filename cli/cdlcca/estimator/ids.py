"""Inside, an id is text, as in the store. Callers give and get it in its own type."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa

from cdlcca_models import NO_ITEM
from cdlcca_models.kernels.arrays import Codes
from cdlcca_store.files.cells import cell_text, check_exact_ids
from cdlcca_store.files.roles import ITEM
from cdlcca_store.words import Scale, clean_id

Kind = Literal["text", "integer", "uuid"]
Items: TypeAlias = Hashable | Iterable[Hashable]
"""Some items' ids, or one."""


@dataclass(frozen=True)
class Catalogue:
    """What the estimator knows of a domain that its model does not."""

    names: list[str]  # at the index of their codes
    kind: Kind
    scale: Scale | None
    width: int | None  # of the matrix that it was fitted on; None for a frame

    @cached_property
    def labels(self) -> "pd.Index[Any]":
        return labelled(self.names, self.kind, "item")

    def codes(self, names: Iterable[str]) -> Codes:
        return np.array([self._code_of.get(name, NO_ITEM) for name in names], np.int32)

    @cached_property
    def _code_of(self) -> dict[str, int]:
        return {name: code for code, name in enumerate(self.names)}


def kind_of(column: pa.DataType) -> Kind:
    if pa.types.is_dictionary(column):
        return kind_of(column.value_type)
    if pa.types.is_integer(column) or pa.types.is_floating(column) or pa.types.is_decimal(column):
        return "integer"  # the reader has refused any that is not whole
    return "uuid" if column == pa.uuid() else "text"


def labelled(names: Sequence[str], kind: Kind, title: str) -> "pd.Index[Any]":
    labels: list[Any] = list(names if kind == "text" else map(int if kind == "integer" else UUID, names))
    index: pd.Index[Any] = pd.Index(labels, name=title)
    return index


def as_list(items: Items) -> list[Any]:
    """One id stands for a list of one."""
    if isinstance(items, pd.DataFrame):  # which would yield its columns' names
        raise TypeError("Give the items as a list or a column, and not as a whole data frame.")
    check_exact(items)
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str | bytes) else [items]


def item_name(item: object) -> str:
    if isinstance(item, np.generic):
        check_exact(item)
        item = item.item()
    return str(item) if isinstance(item, UUID) else clean_id(cell_text(item, ITEM) or "", "item id")


def check_exact(items: Any) -> None:
    """Refuses `items` that are merged narrow floats. A loop over a pandas column would hide their type."""
    if hasattr(items, "dtype") and (numbers := np.asarray(items).ravel()).dtype.kind == "f":
        check_exact_ids(pa.array(numbers), ITEM)
