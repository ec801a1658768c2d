"""`jit` on NumPy: ufuncs with nothing between them, and large runs block by block."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ..base import Kernel, Native
from ..engines import Engine
from ..records import FusionGroup, Node, Value
from . import grouping
from .blocks import BlockPlan, as_ufunc
from .contractions import contraction
from .expansions import RULES
from .windows import window

_transposed = operator.attrgetter("mT")
_sum: Any = np.add.reduce
_COPIED_UP_TO = 1024
"""Elements. A copy of so few is quicker than the test for an overlap."""
_WHOLE = {"axis": None, "keepdims": False}
_REDUCING: dict[str, Any] = {"sum": np.add, "max": np.maximum, "min": np.minimum, "prod": np.multiply}


def _is_dense(x: Value) -> bool:
    size = x.dtype.itemsize
    return x.strides in ((x.shape[1] * size, size), (size, x.shape[0] * size))


def _needs_no_copy(target: Value, key: Any, value: Any) -> bool:
    """NumPy minds an overlap in an assignment, but not with a cast or with unequal steps along one axis."""
    if type(value) is not Value or not value.shape or value.memory is not target.memory:
        return True
    part = window(target.shape, target.strides, key)
    if part is None or value.dtype != target.dtype:
        return False
    return len(part.shape) > 1 or part.strides == value.strides


def _assign_copy(x: Native, key: Any, value: Native) -> None:
    x[key] = value.copy()


class BlockEngine(Engine):
    name = "fused, block by block"
    least_size, least_product = 2**16, 2**12
    signature: Any = staticmethod(operator.attrgetter("shape", "dtype", "strides"))
    extent: Any = staticmethod(grouping.extent)
    admit: Any = staticmethod(grouping.admit)

    def takes(self, node: Node) -> bool:
        return not node.may_raise

    def fuse(self, group: FusionGroup) -> Kernel:
        return BlockPlan(group, self.ops)

    def expand(self, node: Node) -> list[Node] | None:
        rule = RULES.get(node.primitive.name)
        return None if rule is None else rule(node, self.ops, self.least_size)

    def contract(self, product: Node, total: Node) -> Kernel | None:
        return contraction(product, total) if product.results[0].size >= self.least_product else None

    def lower(self, node: Node, donated: Value | None) -> Node:
        name, args, options = node.primitive.name, node.args, node.options
        if node.primitive.arity:
            target = args[0] if node.writes else node.results[0]
            found = as_ufunc(node, self.ops) if target.shape else None
            if found is None:
                return node
            ufunc, args, with_out = found
            out = target if node.writes else donated
            return node.calling(ufunc, args) if out is None else node.calling(with_out, [*args, out])
        if name == "setitem" and Value not in map(type, args[1]):
            if _needs_no_copy(*args):
                return node.calling(operator.setitem, args)
            if args[2].size <= _COPIED_UP_TO:
                return node.calling(_assign_copy, args)
        elif name == "getitem" and len(node.operands) == 2:
            at = next(i for i, part in enumerate(args[1]) if type(part) is Value)
            kernel, before, after = node.kernel, args[1][:at], args[1][at + 1 :]
            return node.calling(lambda x, i: kernel(x, (*before, i, *after)), [args[0], args[1][at]])
        elif name == "flip" and len(args[0].shape) == 1 and options["axis"] != ():
            return node.calling(operator.getitem, [args[0], slice(None, None, -1)], {})
        elif name == "matmul" and args[0].dtype == args[1].dtype and args[0].dtype.char in "fdFD":
            are_vectors = len(args[0].shape) == len(args[1].shape) == 1
            is_small = all(
                len(x.shape) == 2 and min(x.shape) > 1 and x.size <= 4096 and _is_dense(x) for x in args
            )
            return node.calling(np.ndarray.dot if are_vectors or is_small else np.matmul, args)  # one routine
        elif name == "mean" and args[0].dtype.char in "fd" and options == _WHOLE and args[0].size:
            count = args[0].size
            return node.calling(lambda x: _sum(x, None) / count, args, {})
        elif name in _REDUCING and not options.get("dtype") and not options["keepdims"]:
            return node.calling(_REDUCING[name].reduce, [args[0], options["axis"]], {})
        elif name == "matrix_transpose":
            return node.calling(_transposed, args)
        return node
