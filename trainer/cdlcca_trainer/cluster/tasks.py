"""What runs on the workers."""

import pickle
from collections.abc import Callable
from copy import deepcopy
from functools import reduce
from operator import add
from typing import Any, NamedTuple

from dask.sizeof import sizeof
from distributed import get_worker

from cdlcca_models import Rows
from cdlcca_models.threads import own_threads


class Slot(NamedTuple):
    """Stands among a call's arguments for one of the block's parts."""

    place: int


def run(call: bytes, *parts: Any) -> Any:
    function, arguments = pickle.loads(call)
    with own_threads(get_worker().state.nthreads):
        return function(*(parts[each.place] if isinstance(each, Slot) else each for each in arguments))


def changed(part: Any, function: Callable[..., object], *arguments: Any) -> Any:
    """On a copy, since Dask may run a task again from the same input."""
    copy = deepcopy(part)
    function(copy, *arguments)
    return copy


def listed(*parts: Any) -> list[Any]:
    return list(parts)


def total(*results: Any) -> Any:
    if isinstance(results[0], tuple):
        return tuple(total(*terms) for terms in zip(*results, strict=True))
    return reduce(add, results)


def _bytes_in(rows: Rows) -> int:
    """So that Dask knows what is dear to move, and what to spill."""
    return rows.indptr.nbytes + rows.items.nbytes + rows.values.nbytes


sizeof.register(Rows, _bytes_in)
