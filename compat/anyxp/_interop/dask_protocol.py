"""An `Array` on Dask is a Dask collection. On any other device it has no graph, and Dask passes it by."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.array import Array
from .pytrees import rewrap


def _finish(results: Any, device: str, inner: Callable[..., Any], *args: Any) -> Array:
    return rewrap([np.asarray(inner(results, *args))], device)


def _rebuild(graph: Any, device: str, inner: Callable[..., Any], *args: Any, **kwargs: Any) -> Array:
    return rewrap([inner(graph, *args, **kwargs)], device)


def _is_collection(x: Any) -> bool:
    return bool(x._ctx.is_lazy and hasattr(x.native, "__dask_graph__"))


class Collection:
    """The members that `Array` gets. Each hands on to the native array's."""

    def compute(self: Any, **options: Any) -> Any:
        """On Dask, compute the values and return them as an `Array` on NumPy. Elsewhere return the array."""
        return (
            rewrap([np.asarray(self.native.compute(**options))], str(self.device))
            if _is_collection(self)
            else self
        )

    def persist(self: Any, **options: Any) -> Any:
        """On Dask, compute the blocks and keep them where they are. Elsewhere return the array."""
        return rewrap([self.native.persist(**options)], str(self.device)) if _is_collection(self) else self

    def __dask_graph__(self: Any) -> Any:
        return self.native.__dask_graph__() if _is_collection(self) else None

    def __dask_layers__(self: Any) -> Any:
        return self.native.__dask_layers__()

    def __dask_keys__(self: Any) -> Any:
        return self.native.__dask_keys__()

    @property
    def __dask_optimize__(self: Any) -> Any:
        return self.native.__dask_optimize__ if _is_collection(self) else None

    @property
    def __dask_scheduler__(self: Any) -> Any:
        return self.native.__dask_scheduler__ if _is_collection(self) else None

    def __dask_postcompute__(self: Any) -> Any:
        inner, args = self.native.__dask_postcompute__()
        return _finish, (str(self.device), inner, *args)

    def __dask_postpersist__(self: Any) -> Any:
        inner, args = self.native.__dask_postpersist__()
        return _rebuild, (str(self.device), inner, *args)

    def __dask_tokenize__(self: Any) -> Any:
        from dask.base import normalize_token  # only Dask calls this

        return str(self.device), normalize_token(
            self.native if _is_collection(self) else self.__reduce__()[1]
        )
