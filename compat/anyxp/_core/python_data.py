"""Arrays from Python's numbers, nested sequences and buffers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial, reduce
from itertools import chain
from typing import Any

import numpy as np

from anyxp_devices import NUMPY_CPU, backend_of_type, is_tracing

from .._backends.cuda_interface import from_cuda_interface
from .._rules import dtypes as dt
from .._rules.declaring import Handle
from .._rules.dtypes import DType, as_dtype, cast_scalar
from .._rules.promotion import promote
from .._rules.unsupported import unsupported
from .adoption import adopt
from .array import Array, lifted, wrap
from .context import Context, common_context
from .interpreters import cannot_replay
from .moves import convert, upload
from .placement import context_for, context_of
from .proxies import Proxy

_SCALARS = {bool: False, int: 0, float: 0.0, complex: 0j}  # each with an example
_SEQUENCES = (list, tuple, range)
_DATA = (*_SEQUENCES, *_SCALARS, np.generic)
NUMBER_CLASSES = (*_SCALARS, np.number, np.bool)
_NUMBERS = frozenset(_SCALARS)
_RAGGED = "the nested sequences have different lengths. Pad them to one shape, or convert each by itself."
_MAX_DEPTH = 64
_HOST_DTYPES = {dtype.name: dt.NUMPY.get(dtype, float) for dtype in dt.ALL}
_LABELLED = ("pandas", "xarray", "cudf")


def python_scalar(value: Any) -> Any:
    """Return a NumPy scalar, or an instance of a subclass such as an `IntEnum`, as a plain number."""
    if isinstance(value, np.generic):
        as_dtype(value.dtype)  # refuses long doubles and time spans
        return value.item()
    return next(cls for cls in _SCALARS if isinstance(value, cls))(value)


def from_data(
    obj: Any,
    dtype: DType | None,
    ctx: Context | None,
    copy: bool | None = None,
    near: Context | None = None,
    drops_labels: bool = False,
) -> Array:
    """Convert what is not an array of a backend.

    It goes to `ctx`, else to the device of the arrays inside it, else to `near`, else to the default.
    """
    if not isinstance(obj, _DATA) and not (dtype and isinstance(obj, str)):
        if not drops_labels:
            check_unlabelled(obj)
        found = from_cuda_interface(obj, ctx.device if ctx else None, copy)
        if found and (shared := adopt(found[0])) is not None:
            cannot_replay("it takes an array from another library")
            return convert(shared, dtype, ctx or shared._ctx, found[1] or copy)
        return convert(_host_array(obj, copy), dtype, ctx or near or context_for(None), copy)
    if copy is False:
        raise ValueError(
            f"a {type(obj).__name__} cannot become an array without a copy. Leave out copy=False."
        )
    if type(obj) in _NUMBERS:
        ctx = ctx or near or context_for(None)
        return _from_numbers(obj, dtype or ctx.defaults.of_scalar(obj), ctx)
    types = set(map(type, obj)) if type(obj) is list else {type(obj)}
    if not types <= _NUMBERS:
        types = leaf_types(obj)
    if types <= _NUMBERS:
        ctx = ctx or near or context_for(None)
        highest = (
            0j if complex in types else 0.0 if float in types or not types else 0 if int in types else False
        )
        return _from_numbers(obj, dtype or ctx.defaults.of_scalar(highest), ctx)
    if dtype and dtype is not dt.bool and all(cls in _NUMBERS or issubclass(cls, str) for cls in types):
        return _from_numbers(obj, dtype, ctx or near or context_for(None))  # NumPy reads the text
    dtypes, scalars = [], []
    for cls in types:
        if issubclass(cls, np.generic):
            dtypes.append(as_dtype(cls))
        elif issubclass(cls, tuple(_SCALARS)):
            scalars.append(next(example for base, example in _SCALARS.items() if issubclass(cls, base)))
        elif issubclass(cls, (Array, Proxy)) or backend_of_type(cls) is not None:
            return _from_arrays(obj, dtype, ctx)
        else:
            raise unsupported(
                f"cannot make an array of {cls.__name__} objects: arrays hold bools and numbers only. "
                "Convert the values first, as with float(value)."
            )
    ctx = ctx or near or context_for(None)
    return _from_numbers(obj, dtype or promote(dtypes, scalars, ctx.defaults)[1], ctx)


def check_unlabelled(obj: object) -> None:
    """Refuse labelled data, whose own functions align by label and skip missing values."""
    if type(obj) is Array or isinstance(obj, _DATA):
        return
    if any(cls.__module__.partition(".")[0] in _LABELLED for cls in type(obj).__mro__):
        raise unsupported(
            f"a {type(obj).__name__} has labels and rules for missing values, which an array lacks. "
            "Use its own methods, or take its bare values with xp.asarray."
        )


def leaf_types(obj: Any) -> set[type]:
    """Return the types at the bottom of nested sequences, a whole level at a time."""
    if not isinstance(obj, _SEQUENCES):
        return {type(obj)}
    leaves: set[type] = set()
    level: Any = obj
    for _ in range(_MAX_DEPTH):
        types = set(map(type, level))
        if types <= _NUMBERS:
            return leaves | types if leaves else types
        nested = {cls for cls in types if issubclass(cls, _SEQUENCES)}
        leaves |= types - nested
        if not nested:
            return leaves
        level = list(
            chain.from_iterable(level if nested == types else [x for x in level if type(x) in nested])
        )
    raise ValueError(f"the sequences are nested more than {_MAX_DEPTH} deep. Does one contain itself?")


def _from_numbers(obj: Any, dtype: DType, ctx: Context) -> Array:
    if dtype.name not in ctx.by_name:
        ctx.native_dtype(dtype)  # says so
    if not ctx.is_lazy and is_tracing():  # the compiler cannot follow NumPy's way
        return wrap(ctx.ops.asarray(obj, dtype=ctx.natives[dtype], device=ctx.place), ctx)
    try:
        host = np.array(obj, _HOST_DTYPES[dtype.name])
    except OverflowError as error:
        problem = f"a value does not fit {dtype} ({error}). Pass a dtype that holds it."
        raise unsupported(problem, OverflowError) from None
    except ValueError as error:
        if "inhomogeneous" not in str(error):
            raise
        raise ValueError(_RAGGED) from None
    if dtype is not dt.bfloat16:
        return upload(host, ctx)
    return wrap(ctx.cast(upload(host.astype(np.float32), ctx)._native, dtype), ctx)


def _leaves(item: Any) -> list[Any]:
    return [leaf for part in item for leaf in _leaves(part)] if isinstance(item, _SEQUENCES) else [item]


def _adopted(x: Any) -> Any:
    array = x if type(x) is Array else adopt(x)
    return x if array is None else array


def _from_arrays(obj: Any, dtype: DType | None, ctx: Context | None) -> Array:
    """Stack nested sequences that hold arrays, on their device and in their autograd graph."""
    flat = [_adopted(x) for x in _leaves(obj)]
    if ctx is not None:
        flat = [convert(x, dtype, ctx, None) if type(x) is Array else x for x in flat]
    home = reduce(partial(common_context, "asarray"), [x._ctx for x in flat if type(x) is Array])
    for i, x in enumerate(flat):
        if type(x) is not Array:
            flat[i] = python_scalar(x) if isinstance(x, NUMBER_CLASSES) else from_data(x, None, home)
    if dtype is None:
        scalars = [x for x in flat if type(x) is not Array]
        dtype = promote([x.dtype for x in flat if type(x) is Array], scalars, home.defaults)[1]
    natives = [
        convert(lifted(x, home), dtype, home, None)._native if type(x) is Array else as_native(x, dtype, home)
        for x in flat
    ]
    return wrap(_stacked(obj, iter(natives), dtype, home), home)


def _stacked(item: Any, natives: Iterator[Handle], dtype: DType, ctx: Context) -> Handle:
    if not isinstance(item, _SEQUENCES):
        return next(natives)
    if not item:
        return ctx.ops.empty((0,), dtype=ctx.native_dtype(dtype), device=ctx.place)
    parts = [_stacked(part, natives, dtype, ctx) for part in item]
    if any(part.shape != parts[0].shape for part in parts):
        raise ValueError(_RAGGED)
    return ctx.ops.stack(parts)


def as_native(x: Any, dtype: DType, ctx: Context) -> Handle:
    """Return an `Array` of this context, or a Python scalar, as a backend's array of this dtype."""
    if type(x) is Array:
        return ctx.cast(x._native, dtype)
    return ctx.ops.scalar(cast_scalar(x, dtype), ctx.native_dtype(dtype), ctx.place)


def _host_array(obj: Any, copy: bool | None) -> Array:
    """Read a buffer, or an object that offers itself to NumPy, such as a pandas column."""
    if hasattr(obj, "toarray") or hasattr(obj, "todense"):
        raise unsupported(f"a {type(obj).__name__} is sparse. Pass its dense form, such as x.toarray().")
    if isinstance(obj, str):
        raise unsupported(
            f"cannot make an array of the string {obj!r}. Convert it first, as with float(text)."
        )
    host = np.asarray(
        memoryview(obj) if isinstance(obj, bytes) else obj, copy=False if copy is False else None
    )
    if host.dtype == object and host.ndim == 0:
        raise unsupported(
            f"cannot make an array of a {type(obj).__name__} object. Pass numbers, nested lists or an array."
        )
    as_dtype(host.dtype)
    cannot_replay(f"it reads a {type(obj).__name__}, which may change")
    return upload(host, context_of(NUMPY_CPU))
