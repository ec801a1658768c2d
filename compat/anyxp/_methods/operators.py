"""The operators of `Array`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias, TypeVar

from .. import _numpy
from .._core.array import Array, ArrayLike
from .._core.calls import binary, unary
from .._core.elementwise import plan_elementwise
from .._core.plans import Planner, plan_promoted
from .._core.writes import in_place, in_place_matmul
from .._rules.declaring import Kernel
from .._rules.primitives import Primitives

F = TypeVar("F")
Operator: TypeAlias = Callable[[Array, ArrayLike], Array]


def _described(method: F, text: str) -> F:
    method.__doc__ = text
    return method


def _unary(primitive: Kernel, text: str) -> Callable[[Array], Array]:
    return _described(unary(primitive), f"Return `{text}`.")


def _binary(
    primitive: Kernel, symbol: str, planner: Planner = plan_elementwise, reflected: bool = False
) -> Operator:
    text = f"other {symbol} self" if reflected else f"self {symbol} other"
    return _described(binary(primitive, planner, is_operator=True, reflected=reflected), f"Return `{text}`.")


def _arithmetic(primitive: Kernel, symbol: str) -> tuple[Operator, Operator, Operator]:
    """Return an operator's plain, reflected and in-place methods."""
    writing = _described(in_place(primitive.__name__), f"Compute `self {symbol}= other` in place.")
    return _binary(primitive, symbol), _binary(primitive, symbol, reflected=True), writing


class Operators(Array):
    __slots__ = ()

    def __divmod__(self, other: ArrayLike, /) -> tuple[Array, Array]:
        """Return `self // other` and `self % other`."""
        return _numpy.mathematics.divmod(self, other)

    def __rdivmod__(self, other: ArrayLike, /) -> tuple[Array, Array]:
        """Return `other // self` and `other % self`."""
        return _numpy.mathematics.divmod(other, self)

    __abs__ = _unary(Primitives.abs, "abs(self)")
    __neg__ = _unary(Primitives.negative, "-self")
    __pos__ = _unary(Primitives.positive, "+self")
    __invert__ = _unary(Primitives.bitwise_invert, "~self")

    __eq__ = _binary(Primitives.equal, "==")  # type: ignore[assignment]
    __ne__ = _binary(Primitives.not_equal, "!=")  # type: ignore[assignment]
    __lt__ = _binary(Primitives.less, "<")
    __le__ = _binary(Primitives.less_equal, "<=")
    __gt__ = _binary(Primitives.greater, ">")
    __ge__ = _binary(Primitives.greater_equal, ">=")

    __add__, __radd__, __iadd__ = _arithmetic(Primitives.add, "+")
    __sub__, __rsub__, __isub__ = _arithmetic(Primitives.subtract, "-")
    __mul__, __rmul__, __imul__ = _arithmetic(Primitives.multiply, "*")
    __truediv__, __rtruediv__, __itruediv__ = _arithmetic(Primitives.divide, "/")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _arithmetic(Primitives.floor_divide, "//")
    __mod__, __rmod__, __imod__ = _arithmetic(Primitives.remainder, "%")
    __pow__, __rpow__, __ipow__ = _arithmetic(Primitives.pow, "**")
    __and__, __rand__, __iand__ = _arithmetic(Primitives.bitwise_and, "&")
    __or__, __ror__, __ior__ = _arithmetic(Primitives.bitwise_or, "|")
    __xor__, __rxor__, __ixor__ = _arithmetic(Primitives.bitwise_xor, "^")
    __lshift__, __rlshift__, __ilshift__ = _arithmetic(Primitives.bitwise_left_shift, "<<")
    __rshift__, __rrshift__, __irshift__ = _arithmetic(Primitives.bitwise_right_shift, ">>")

    __matmul__ = _binary(Primitives.matmul, "@", plan_promoted)
    __rmatmul__ = _binary(Primitives.matmul, "@", plan_promoted, reflected=True)
    __imatmul__ = in_place_matmul
