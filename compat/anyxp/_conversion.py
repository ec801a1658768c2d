"""From a user's object to an `Array`: native arrays, Python data, buffers."""

from __future__ import annotations

from itertools import chain
from typing import Any

import numpy as np

from anyxp_devices import NUMPY_CPU, backend_of_type

from . import _dtypes as dt
from . import _moves
from ._array import Array, wrap
from ._context import Context, context_for, context_of
from ._dtypes import DType, as_dtype
from ._promotion import promote

_SCALARS = {bool: False, int: 0, float: 0.0, complex: 0j}  # each with an example
_SEQUENCES = (list, tuple, range)
_DATA = (*_SEQUENCES, *_SCALARS, np.generic)
_NUMBERS = frozenset(_SCALARS)
_RAGGED = "the nested sequences have different lengths. Pad them to one shape, or convert each by itself."
_MAX_DEPTH = 64


def adopt(obj: Any) -> Array | None:
    """Wrap a native array without copying. Return None for anything else."""
    backend = backend_of_type(type(obj))
    if backend is None:
        return None
    ctx = context_of(backend.device_of(obj))
    native = ctx.library.adopt(obj)
    if native.dtype not in ctx.dtypes:
        ctx.native_dtype(native.dtype)  # says what is wrong with it
    out = wrap(native, ctx)
    out._native = native  # an accepted subclass stays what it is
    return out


def python_scalar(value: Any) -> Any:
    """Return a NumPy scalar, or an instance of a subclass such as an `IntEnum`, as a plain number."""
    if isinstance(value, np.generic):
        as_dtype(value.dtype)  # refuses long doubles and time spans
        return value.item()
    return next(cls for cls in _SCALARS if isinstance(value, cls))(value)


def from_data(
    obj: Any, dtype: DType | None, ctx: Context | None, copy: bool | None = None, near: Context | None = None
) -> Array:
    """Convert what is not an array of a backend.

    It goes to `ctx`, else to the device of the arrays inside it, else to `near`, else to the default.
    """
    if not isinstance(obj, _DATA):
        return _moves.convert(_host_array(obj, copy), dtype, ctx or near or context_for(None), copy)
    if copy is False:
        raise ValueError(
            f"a {type(obj).__name__} cannot become an array without a copy. Leave out copy=False."
        )
    types = set(map(type, obj)) if type(obj) is list else {type(obj)}
    if not types <= _NUMBERS:
        types = leaf_types(obj)
    if types <= _NUMBERS:
        ctx = ctx or near or context_for(None)
        highest = (
            0j if complex in types else 0.0 if float in types or not types else 0 if int in types else False
        )
        return _from_numbers(obj, dtype or ctx.defaults.of_scalar(highest), ctx)
    dtypes, scalars = [], []
    for cls in types:
        if issubclass(cls, np.generic):
            dtypes.append(as_dtype(cls))
        elif issubclass(cls, tuple(_SCALARS)):
            scalars.append(next(example for base, example in _SCALARS.items() if issubclass(cls, base)))
        elif cls is Array or backend_of_type(cls) is not None:
            return _from_arrays(obj, dtype, ctx)
        else:
            raise TypeError(
                f"cannot make an array of {cls.__name__} objects: arrays hold bools and numbers only. "
                "Convert the values first, as with float(value)."
            )
    ctx = ctx or near or context_for(None)
    return _from_numbers(obj, dtype or promote(dtypes, scalars, ctx.defaults)[1], ctx)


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
    if dtype not in ctx.natives:
        ctx.native_dtype(dtype)  # says so
    try:
        host = np.array(obj, dt.NUMPY.get(dtype, float))
    except OverflowError as error:
        raise OverflowError(f"a value does not fit {dtype} ({error}). Pass a dtype that holds it.") from None
    except ValueError as error:
        if "inhomogeneous" not in str(error):
            raise
        raise ValueError(_RAGGED) from None
    if dtype in dt.NUMPY:
        return wrap(host, ctx) if ctx.device is NUMPY_CPU else _moves.upload(host, ctx)
    return wrap(ctx.cast(_moves.upload(host.astype(np.float32), ctx)._native, dtype), ctx)


def _from_arrays(obj: Any, dtype: DType | None, ctx: Context | None) -> Array:
    """Stack nested sequences that hold arrays, on their device and in their autograd graph."""
    from ._operands import as_native, gather, promoted_dtypes

    def leaves(item: Any) -> list[Any]:
        return [leaf for part in item for leaf in leaves(part)] if isinstance(item, _SEQUENCES) else [item]

    flat = leaves(obj)
    if ctx is not None:
        arrays = [x if type(x) is Array else adopt(x) for x in flat]
        flat = [
            x if a is None else _moves.convert(a, dtype, ctx, None) for x, a in zip(flat, arrays, strict=True)
        ]
    found, home = gather("asarray", flat)
    dtype = dtype or promoted_dtypes(found, home)[1]
    natives = iter(
        [
            _moves.convert(x, dtype, home, None)._native if type(x) is Array else as_native(x, dtype, home)
            for x in found
        ]
    )

    def build(item: Any) -> Any:
        if not isinstance(item, _SEQUENCES):
            return next(natives)
        if not item:
            return home.ops.empty((0,), dtype=home.native_dtype(dtype), device=home.place)
        parts = [build(part) for part in item]
        if any(part.shape != parts[0].shape for part in parts):
            raise ValueError(_RAGGED)
        return home.ops.stack(parts)

    return wrap(build(obj), home)


def _host_array(obj: Any, copy: bool | None) -> Array:
    """Read a buffer, or an object that offers itself to NumPy, such as a pandas column."""
    if hasattr(obj, "toarray") or hasattr(obj, "todense"):
        raise TypeError(f"a {type(obj).__name__} is sparse. Pass its dense form, such as x.toarray().")
    if isinstance(obj, str):
        raise TypeError(f"cannot make an array of the string {obj!r}. Convert it first, as with float(text).")
    host = np.asarray(
        memoryview(obj) if isinstance(obj, bytes) else obj, copy=False if copy is False else None
    )
    if host.dtype == object and host.ndim == 0:
        raise TypeError(
            f"cannot make an array of a {type(obj).__name__} object. Pass numbers, nested lists or an array."
        )
    as_dtype(host.dtype)
    return wrap(host, context_of(NUMPY_CPU))
