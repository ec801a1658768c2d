"""How Torch sees an `Array`: an operator with a tensor on its left is anyxp's."""

from __future__ import annotations

from typing import Any

from .._core.adoption import adopt
from .._core.calls import binary
from .._core.elementwise import plan_elementwise
from .._core.plans import plan_promoted
from .._core.writes import in_place
from .._rules.primitives import Primitives

# By the name of the tensor's method that Torch reports for each operator.
_OPERATORS = {
    name: (getattr(Primitives, primitive), plan_promoted if primitive == "matmul" else plan_elementwise)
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
_IN_PLACE = {
    **{"add_": "add", "sub_": "subtract", "mul_": "multiply", "div_": "divide", "pow_": "pow"},
    **{"floor_divide_": "floor_divide", "remainder_": "remainder"},
    **{"__iand__": "bitwise_and", "__ior__": "bitwise_or", "__ixor__": "bitwise_xor"},
    **{"__ilshift__": "bitwise_left_shift", "__irshift__": "bitwise_right_shift"},
}


def call_operator(cls: type, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
    """Take over an operator between a tensor and an `Array`, and decline all else.

    Left to Python, `tensor += x` would rebind the name, and `tensor + x` take six times as long.
    """
    name = getattr(function, "__name__", "")
    is_taken = (name in _OPERATORS or name in _IN_PLACE) and not kwargs and len(args) == 2
    left = adopt(args[0]) if is_taken else None
    if left is None:
        return NotImplemented
    if name in _OPERATORS:
        primitive, planner = _OPERATORS[name]
        return binary(primitive, left, args[1], False, planner)
    try:
        in_place(_IN_PLACE[name], left, args[1])
    except TypeError as error:  # Torch would take it for "not implemented"
        raise RuntimeError(str(error)) from None
    return args[0]
