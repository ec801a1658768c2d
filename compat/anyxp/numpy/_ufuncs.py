"""NumPy's ufuncs on `Array`s. NumPy chooses the loop, and anyxp computes in that loop's dtypes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _standard as xp
from .._core.array import SCALAR, Array, wrap
from .._core.context import Context
from .._core.elementwise import plan_elementwise
from .._core.interpreters import is_recording
from .._core.operands import as_result, gather
from .._core.plans import Kind, cast_step, joined, plan_for, plan_promoted, run
from .._core.value_checks import must_wait
from .._numpy.checks import require
from .._numpy.operands import cast
from .._rules import dtypes as dt
from .._rules.declaring import PRIMITIVES, Kernel
from .._rules.dtypes import NUMPY, SCALAR_TYPES, DType
from .._rules.primitives import Primitives
from .._rules.promotion import Defaults
from .._rules.unsupported import unsupported
from .._standard.outputs import deliver_pair, with_options
from ._conversion import as_data
from ._operands import NUMERIC
from ._strict import strict_function

_OPTIONS = frozenset(("where", "dtype", "casting", "order", "subok"))
_WEAK = (int, float, complex)
_STANDARD_NAMES = {
    "absolute": "abs", "conjugate": "conj", "invert": "bitwise_invert", "power": "pow",
    "left_shift": "bitwise_left_shift", "right_shift": "bitwise_right_shift",
}  # fmt: skip


def standard_name(ufunc: np.ufunc) -> str:
    """Return the name that the standard has for a ufunc."""
    return _STANDARD_NAMES.get(ufunc.__name__) or ufunc.__name__.replace("arc", "a")


@functools.cache
def loop_of(
    ufunc: np.ufunc, kinds: tuple[Kind, ...], dtype: np.dtype[Any] | None = None, casting: Any = "same_kind"
) -> tuple[DType, ...]:
    """Return the dtypes of the operands and results of NumPy's loop, or raise NumPy's error."""
    given = [
        NUMPY[kind] if type(kind) is DType else kind if kind in _WEAK else np.dtype(kind) for kind in kinds
    ]
    chosen: Any = {} if dtype is None else {"signature": (None,) * ufunc.nin + (dtype,) * ufunc.nout}
    loop = ufunc.resolve_dtypes((*given, *[None] * ufunc.nout), casting=casting, **chosen)
    if not all(native in NUMERIC for native in loop):
        raise unsupported(f"no device has dtype {loop[0]}.")
    return tuple([NUMERIC[native] for native in loop])


def _is_among(kind: Kind, kinds: tuple[Kind, ...]) -> bool:
    """`in` would take a dtype for the class that it equals."""
    return any(kind is one for one in kinds)


def plan_ufunc(ctx: Context, defaults: Defaults, ufunc: np.ufunc, *kinds: Kind) -> Kernel:
    """Plan a ufunc that is a primitive. An array is cast only where anyxp would promote in another way."""
    loop, name = loop_of(ufunc, kinds), standard_name(ufunc)
    for dtype in loop:
        ctx.native_dtype(dtype)
    is_reached = loop[0] is loop[ufunc.nin - 1] and _is_among(loop[0], kinds)
    seen = [kind if is_reached or type(kind) is not DType else loop[i] for i, kind in enumerate(kinds)]
    planner = plan_promoted if name == "matmul" else plan_elementwise
    plan = planner(ctx, defaults.under(None), getattr(Primitives, name), *seen)
    if name == "pow" and loop[0].kind == "f" and SCALAR_TYPES.get(kinds[1]) is float:
        plan = _with_roots(plan, plan_elementwise(ctx, defaults, Primitives.sqrt, loop[0]))
    return joined(
        plan,
        *[None if old is new else cast_step(ctx, old, new) for old, new in zip(kinds, seen, strict=True)],
    )


def _with_roots(power: Kernel, root: Kernel) -> Kernel:
    """NumPy takes the root for the exponent 0.5, which differs from the power at -0 and at -inf."""
    return lambda x, exponent: root(x) if exponent == 0.5 else power(x, exponent)


def _floor_divide(x1: Array, x2: Array) -> Array:
    """NumPy has Python's answers for the infinities."""
    quotient = xp.where(xp.isinf(x1) & (x2 != 0), np.nan, x1 // x2)
    is_below = xp.isinf(x2) & xp.isfinite(x1) & (xp.sign(x1) == -xp.sign(x2))
    return as_result(xp.where(is_below, -1.0, quotient))


def _of_finite_numbers(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """For a complex function whose special cases in NumPy are those of its C library."""

    def call(z: Array) -> Array:
        result = function(z)
        if not z._ctx.is_traced and not is_recording() and not xp.all(xp.isfinite(z) & xp.isfinite(result)):
            raise unsupported("NumPy has its own answers for complex infinities and NaN.")
        return result

    return call


def _checked_power(x1: Array, x2: Array) -> Array:
    return x1 ** require(x2, lambda n: n >= 0, "Integers to negative integer powers are not allowed.")


_CORRECTED: dict[tuple[np.ufunc, str], Callable[..., Array]] = {
    (np.floor_divide, "f"): _floor_divide,
    (np.expm1, "c"): _of_finite_numbers(xp.expm1),
    (np.tanh, "c"): _of_finite_numbers(xp.tanh),
    (np.sign, "c"): _of_finite_numbers(xp.sign),
    (np.absolute, "b"): lambda x: as_result(x.copy("K")),
}
"""By the ufunc and the kind of its loop, where the standard's answer is not NumPy's."""


def is_plain(ufunc: np.ufunc, loop: Sequence[DType]) -> bool:
    """Return whether a loop is just one of anyxp's primitives."""
    row = PRIMITIVES.get(standard_name(ufunc))
    return (
        row is not None and bool(row.arity or ufunc is np.matmul) and (ufunc, loop[0].kind) not in _CORRECTED
    )


def _operands(name: str, given: Sequence[Any], out: Sequence[Any] = ()) -> tuple[list[Any], Context]:
    """Return arrays of one context, and scalars. NumPy's scalars stay as they are, because they promote."""
    near = gather(name, [x for x in (*given, *out) if type(x) is Array])[1]
    operands = [x if type(x) is Array or type(x) in SCALAR_TYPES else as_data(x, near) for x in given]
    if not any(type(x) is Array for x in operands):
        operands[0] = as_data(operands[0], near)
    arrays, ctx = gather(name, [x for x in operands if type(x) is Array])
    rest = iter(arrays)
    return [next(rest) if type(x) is Array else x for x in operands], ctx


def _kinds(operands: Sequence[Any]) -> tuple[Kind, ...]:
    return tuple([x.dtype if type(x) is Array else type(x) for x in operands])


def _in_loop(operands: Sequence[Any], loop: Sequence[DType], ctx: Context) -> list[Array]:
    for dtype in loop:
        ctx.native_dtype(dtype)
    return [
        cast(x, dtype) if type(x) is Array else as_result(xp.full((), x, dtype, device=ctx.device))
        for x, dtype in zip(operands, loop, strict=False)
    ]


def _computed(ufunc: np.ufunc, operands: Sequence[Any], ctx: Context) -> Any:
    loop = loop_of(ufunc, _kinds(operands))
    function = _CORRECTED.get((ufunc, loop[0].kind))
    if ufunc is np.power and loop[1].kind == "i" and type(operands[1]) is Array and not ctx.checks_values:
        function = _checked_power if must_wait(ctx) else xp.pow
    elif is_plain(ufunc, loop):
        values = [x._native if type(x) is Array else x for x in operands]
        key = [x._native.dtype if type(x) is Array else type(x) for x in operands]
        return wrap(run(ctx, plan_for(ctx, (ufunc, *key), plan_ufunc), *values), ctx, SCALAR)
    arrays = _in_loop(operands, loop, ctx)
    if function is _floor_divide and type(operands[1]) is not Array and 0 < abs(operands[1]) < np.inf:
        return arrays[0] // arrays[1] - (arrays[0] - arrays[0])  # which is NaN for an infinity
    if ufunc is np.divmod and loop[0].kind == "f":
        return _floor_divide(*arrays), arrays[0] % arrays[1]
    return (function or strict_function(ufunc.__name__))(*arrays)


def call(ufunc: np.ufunc, *args: Any, out: Any = None, **options: Any) -> Any:
    """Call a ufunc."""
    name, count = ufunc.__name__, ufunc.nin
    if not count <= len(args) <= ufunc.nargs or (out is not None and len(args) > count):
        raise TypeError(f"{name}() takes {count} operands and at most {ufunc.nout} outputs, each given once.")
    outs = args[count:] or (() if out is None else out if type(out) is tuple else (out,))
    operands, ctx = _operands(name, args[:count], (*outs, options.get("where")))
    if not (outs or options):
        return _computed(ufunc, operands, ctx)
    if ufunc is np.vecdot and not outs and options.keys() == {"axis"}:
        return xp.vecdot(*_in_loop(operands, loop_of(ufunc, _kinds(operands)), ctx), **options)
    takes = (
        _OPTIONS if ufunc.nout == 1 and ufunc.signature is None else {"where"} if ufunc.nout == 2 else set()
    )
    if options.keys() - takes:
        raise unsupported(f"anyxp has no {', '.join(sorted(options.keys() - takes))}= here.")
    if ufunc.nout == 2:
        return deliver_pair(name, _computed(ufunc, operands, ctx), *outs, **options)
    dtype, casting = options.pop("dtype", None), options.get("casting", "same_kind")
    loop = loop_of(ufunc, _kinds(operands), None if dtype is None else np.dtype(dtype), casting)
    kinds = _kinds(operands)
    is_kept = dtype is None and ufunc.signature is None and all(_is_among(x, _WEAK + loop) for x in kinds)
    if not (is_kept and _is_among(loop[0], kinds)):
        operands = _in_loop(operands, loop, ctx)

    def plain(*operands: Any) -> Any:
        return _computed(ufunc, *_operands(name, operands))

    return with_options(standard_name(ufunc), plain, operands, outs or None, **options)


def method(ufunc: np.ufunc, name: str) -> Callable[..., Any] | None:
    """Return one of a ufunc's methods for `Array`s, if anyxp has it."""
    if name == "outer":
        return functools.partial(_outer, ufunc)
    function = getattr(strict_function(ufunc.__name__), name, None)
    if function is None:
        return None
    if name == "at":
        return functools.partial(_at, ufunc, function)

    def fold(array: Any, *args: Any, **options: Any) -> Any:
        (x,), _ = _operands(name, [array], list(options.values()))
        dtype = (
            args[1 + (name == "reduceat")] if len(args) > 1 + (name == "reduceat") else options.get("dtype")
        )
        if dtype is None and ufunc not in (np.add, np.multiply):
            loop = loop_of(ufunc, (x.dtype, x.dtype))
            if loop[0] is not loop[2] and not ufunc.__name__.startswith("logical"):
                raise unsupported("the results have another dtype than the operands.")
            x = cast(x, loop[0])
        if (ufunc, x.dtype.kind) in _CORRECTED or not x.ndim:
            raise unsupported("NumPy's special cases are not anyxp's.")
        return function(x, *args, **options)

    return fold


def _outer(ufunc: np.ufunc, a: Any, b: Any, /, **options: Any) -> Any:
    ctx = _operands("outer", (a, b))[1]
    x1, x2 = (x if type(x) is Array else as_data(x, ctx) for x in (a, b))
    return call(ufunc, x1[(..., *[None] * x2.ndim)], x2, **options)


def _at(ufunc: np.ufunc, function: Callable[..., None], a: Array, indices: Any, b: Any, /) -> None:
    values = b if type(b) is Array else as_data(b, a._ctx)
    loop = loop_of(ufunc, (a.dtype, values.dtype))
    if (ufunc, loop[0].kind) in _CORRECTED or dt.lowers_kind(loop[2], a.dtype):
        raise unsupported("NumPy's casts and special cases are not anyxp's.")
    function(a, indices, values)


@functools.cache
def is_same_in_place(ufunc: np.ufunc, own: DType, kind: Kind) -> bool:
    """Return whether anyxp's in-place operator does what NumPy's does."""
    try:
        loop = loop_of(ufunc, (own, kind))
    except TypeError:
        return False
    if ufunc in (np.power, np.matmul) or not is_plain(ufunc, loop):
        return False
    return loop[2] is own or (type(kind) is DType and own.kind == kind.kind == "f")
