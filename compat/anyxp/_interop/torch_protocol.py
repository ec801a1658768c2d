"""How Torch sees an `Array`: an operator with a tensor on its left is anyxp's."""

from __future__ import annotations

from typing import Any

from anyxp_devices import backend_of_type

from .._core.adoption import adopt
from .._core.array import Array
from .._core.calls import binary
from .._core.elementwise import plan_elementwise
from .._core.plans import plan_promoted
from .._core.writes import in_place
from .._rules.primitives import Primitives

# By the name of the tensor's method that Torch reports for each operator.
_OPERATORS = {
    name: binary(getattr(Primitives, primitive), plan_promoted if primitive == "matmul" else plan_elementwise)
    for names, primitive in {
        **{"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide", "matmul": "matmul"},
        **{"__floordiv__": "floor_divide", "remainder": "remainder", "pow __pow__": "pow"},
        **{"__and__": "bitwise_and", "__or__": "bitwise_or", "__xor__": "bitwise_xor"},
        **{"__lshift__": "bitwise_left_shift", "__rshift__": "bitwise_right_shift"},
        **{"eq __eq__": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal"},
        **{"gt": "greater", "ge": "greater_equal"},
    }.items()
    for name in names.split()
}
_IN_PLACE_NAMES = {
    **{"add_": "add", "sub_": "subtract", "mul_": "multiply", "div_": "divide", "pow_": "pow"},
    **{"floor_divide_": "floor_divide", "remainder_": "remainder"},
    **{"__iand__": "bitwise_and", "__ior__": "bitwise_or", "__ixor__": "bitwise_xor"},
    **{"__ilshift__": "bitwise_left_shift", "__irshift__": "bitwise_right_shift"},
}
_IN_PLACE = {name: in_place(primitive) for name, primitive in _IN_PLACE_NAMES.items()}


def call_operator(cls: type, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    """Take over an operator between a tensor and an `Array`, and decline all else.

    Left to Python, `tensor += x` would rebind the name, and `tensor + x` take six times as long.
    """
    if kwargs or len(args) != 2 or type(args[1]) is not Array:
        return NotImplemented
    name = getattr(function, "__name__", "")
    if name in _OPERATORS and (type(args[0]) is args[1]._ctx.plain_type or backend_of_type(type(args[0]))):
        return _OPERATORS[name](*args)
    if name not in _IN_PLACE or (left := adopt(args[0])) is None:
        return NotImplemented
    try:
        _IN_PLACE[name](left, args[1])
    except TypeError as error:  # Torch would take it for "not implemented"
        raise RuntimeError(str(error)) from None
    return args[0]
