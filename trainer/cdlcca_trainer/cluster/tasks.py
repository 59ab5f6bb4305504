"""What runs on the workers. The scheduler imports this too, so the mathematics waits until a task runs."""

import pickle
from collections.abc import Callable
from copy import deepcopy
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof
from distributed import get_worker


class Slot(NamedTuple):
    """Stands among a call's arguments for one of the block's parts."""

    place: int


class RemoteCall:
    """A function with its arguments as they are now: the caller may change them, and a lost task runs again.

    Arrays stay apart from the pickle, because Dask moves those several times as fast as bytes.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        self._pickled = pickle.dumps((function, arguments), protocol=5, buffer_callback=buffers.append)
        self._arrays = [np.array(buffer.raw()) for buffer in buffers]
        self.size = sum(map(len, self._arrays))

    def run(self, *parts: Any) -> Any:
        """Calls the function on a worker, with the block's `parts` in place of its `Slot` arguments."""
        from cdlcca_models.kernels.memory import aligned_copy
        from cdlcca_models.kernels.threads import own_threads

        function, arguments = pickle.loads(self._pickled, buffers=map(aligned_copy, self._arrays))
        with own_threads(get_worker().state.nthreads):
            return function(*(parts[each.place] if isinstance(each, Slot) else each for each in arguments))


def itself(call: RemoteCall) -> RemoteCall:
    """Returns the `call`. As a task, this puts a large call on the cluster only once."""
    return call


def changed(part: Any, function: Callable[..., object], *arguments: Any) -> Any:
    """Returns a copy of `part` after `function` has altered it. Dask may need the original again."""
    copy = deepcopy(part)
    function(copy, *arguments)
    return copy


def listed(*parts: Any) -> list[Any]:
    """Returns the `parts` as a list. As a task, this gathers them on one worker."""
    return list(parts)


def total(*results: Any) -> Any:
    """Returns the sum of the `results`. Tuples are added up place by place."""
    if isinstance(results[0], tuple):
        return tuple(total(*terms) for terms in zip(*results, strict=True))
    return reduce(add, results)


def _register_rows() -> None:
    from cdlcca_models import Rows

    sizeof.register(Rows, lambda rows: rows.indptr.nbytes + rows.items.nbytes + rows.values.nbytes)


# So that Dask knows what is dear to move, and what to spill.
sizeof.register(RemoteCall, lambda call: call.size)
sizeof.register_lazy("cdlcca_models", _register_rows)
