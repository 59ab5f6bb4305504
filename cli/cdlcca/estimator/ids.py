"""Inside, an id is text, as in the store. Callers give and get it in its own type."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self
from uuid import UUID

import pandas as pd
import pyarrow as pa

from cdlcca_inference.catalogues import item_changes
from cdlcca_models.recommending import Catalogue
from cdlcca_store import InvalidError, Item
from cdlcca_store.scale import Scale

IdKind = Literal["text", "integer", "uuid"]

_TYPES = {"text": str, "integer": int, "uuid": UUID}


@dataclass(frozen=True)
class Vocabulary:
    """What the estimator knows of a domain that its model does not."""

    names: list[str]  # at the index of their codes
    kind: IdKind
    scale: Scale | None
    width: int | None  # of the matrix that it was fitted on; None for a frame
    fields: dict[str, dict[str, Any]] = field(default_factory=dict)  # of the described items, by name
    events: dict[str, float] = field(default_factory=dict)  # weights by name, in order of code from 1

    @cached_property
    def labels(self) -> "pd.Index[Any]":
        """The items' ids in the caller's own type, in order of code."""
        return labelled(self.names, self.kind, "item")

    @cached_property
    def catalogue(self) -> Catalogue:
        """The items as the recommender takes them, with what has been said of each."""
        found = ((code, name) for code, name in enumerate(self.names) if name in self.fields)
        items = [Item(code, name, **self.fields[name]) for code, name in found]
        return Catalogue().extended(self.names).described(item_changes([items]))

    def with_items(self, names: Iterable[str], domain: str) -> Self:
        """Returns the vocabulary of a `domain`, with new codes for those of the `names` that it lacks."""
        added = sorted(set(names).difference(self.names))
        if odd := [name for name in added if not self._can_label(name)]:
            raise InvalidError(
                f"In {domain}: The item {odd[0]!r} has another type of id than the rated ones."
            )
        return replace(self, names=self.names + added) if added else self

    def _can_label(self, name: str) -> bool:
        """Whether an id of that `name` has a form of this vocabulary's kind."""
        try:
            return str(_TYPES[self.kind](name)) == name
        except ValueError:
            return False


def kind_of(column: pa.DataType) -> IdKind:
    """Returns the kind of id that a `column` of this Arrow type holds."""
    if pa.types.is_dictionary(column):
        return kind_of(column.value_type)
    if pa.types.is_integer(column) or pa.types.is_floating(column) or pa.types.is_decimal(column):
        return "integer"  # the reader has refused any that is not whole
    return "uuid" if column == pa.uuid() else "text"


def labelled(names: Sequence[str], kind: IdKind, title: str) -> "pd.Index[Any]":
    """Returns the ids in `names`, converted to their `kind`, as an index that is named `title`."""
    labels: list[Any] = list(map(_TYPES[kind], names))
    index: pd.Index[Any] = pd.Index(labels, name=title)
    return index
