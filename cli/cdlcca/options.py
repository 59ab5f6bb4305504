"""Checks the options of a list, as the command's flags and the estimator's arguments give them."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any
from uuid import UUID

import numpy as np
import pyarrow as pa
from pydantic import PlainValidator, ValidationError

from cdlcca_models.recommending import ListOptions, Options
from cdlcca_models.recommending.options import list_fields
from cdlcca_store import InvalidError
from cdlcca_store.errors import quoted
from cdlcca_store.files.cells import cell_text, check_exact_ids
from cdlcca_store.files.roles import ITEM
from cdlcca_store.ids import clean_id


def as_list(values: object) -> list[Any]:
    """Returns the `values` as a list. One value stands for a list of one."""
    if hasattr(values, "columns"):  # a frame would yield its columns' names
        raise TypeError("Give the items as a list or a column, and not as a whole data frame.")
    check_exact(values)
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str | bytes) else [values]


def item_name(item: object) -> str:
    """Returns an `item`'s id, of any type that a frame may hold, as the store spells it."""
    if isinstance(item, np.generic):
        check_exact(item)
        item = item.item()
    return str(item) if isinstance(item, UUID) else clean_id(cell_text(item, ITEM) or "", "item id")


def check_exact(items: Any) -> None:
    """Refuses `items` that are merged narrow floats. A loop over a pandas column would hide their type."""
    if hasattr(items, "dtype") and (numbers := np.asarray(items).ravel()).dtype.kind == "f":
        check_exact_ids(pa.array(numbers), ITEM)


_Checked = ListOptions[list[Annotated[str, PlainValidator(item_name)]]]


def checked_options(given: Mapping[str, Any]) -> Options:
    """Returns the options that are `given` by name, less those that are None.

    A bad one is an InvalidError.
    """
    if unknown := given.keys() - Options.model_fields.keys():
        raise TypeError(f"There is no argument {quoted(min(unknown))}.")
    lists = list_fields(Options)
    fields = {
        name: as_list(each) if name in lists else each for name, each in given.items() if each is not None
    }
    try:
        return _Checked.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
        reason = reason.replace("greater than or equal to", "at least").replace("Input", "it")
        raise InvalidError(f"{fault['loc'][0]}={quoted(fault['input'])} is not valid: {reason}.") from None
