"""An `Array` on Dask is a Dask collection. On any other device it has no graph, and Dask passes it by."""

from __future__ import annotations

from typing import Any

import dask
import dask.array as da
import numpy as np

from ..base import Kernel


def _finish(results: Any, rewrap: Kernel, device: str, inner: Kernel, *args: Any) -> Any:
    native = inner(results, *args)
    return rewrap([np.asarray(native)], device)


def _rebuild(graph: Any, rewrap: Kernel, device: str, inner: Kernel, *args: Any, **kwargs: Any) -> Any:
    return rewrap([inner(graph, *args, **kwargs)], device)


def register(cls: type, unwrap: Kernel, rewrap: Kernel) -> None:
    """Give the wrapper Dask's protocol. Computing it gives a wrapper of a NumPy array."""

    def native(x: Any) -> Any:
        return unwrap(x)[0][0]

    def around(outer: Kernel, x: Any, own: tuple[Kernel, Any]) -> tuple[Kernel, Any]:
        return outer, (rewrap, str(x.device), own[0], *own[1])

    def token(x: Any) -> Any:
        is_lazy = isinstance(native(x), da.Array)
        return str(x.device), dask.base.normalize_token(native(x) if is_lazy else x.__reduce__()[1])

    protocol = {
        "__dask_graph__": lambda x: native(x).dask if isinstance(native(x), da.Array) else None,
        "__dask_layers__": lambda x: native(x).__dask_layers__(),
        "__dask_keys__": lambda x: native(x).__dask_keys__(),
        "__dask_tokenize__": token,
        "__dask_optimize__": vars(da.Array)["__dask_optimize__"],
        "__dask_scheduler__": staticmethod(da.Array.__dask_scheduler__),
        "__dask_postcompute__": lambda x: around(_finish, x, native(x).__dask_postcompute__()),
        "__dask_postpersist__": lambda x: around(_rebuild, x, native(x).__dask_postpersist__()),
        "compute": lambda x, **options: dask.compute(x, traverse=False, **options)[0],
        "persist": lambda x, **options: dask.persist(x, traverse=False, **options)[0],
    }
    for name, member in protocol.items():
        setattr(cls, name, member)
