"""`jit` on NumPy: ufuncs with nothing between them, and large runs block by block. Nothing is compiled."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base import Kernel, Native
from ..engines import Batched, Engine, Operation, Run, Value
from .batching.batches import batched
from .batching.windows import indexed, quick_view, strides_of
from .blocks import BlockPlan, as_ufunc
from .contractions import contraction
from .expansions import RULES

_METHODS: dict[str, Kernel] = {"matrix_transpose": operator.attrgetter("mT"), "item": operator.index}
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
    window = indexed(target.shape, key)
    if window is None or value.dtype != target.dtype:
        return False
    return len(window.shape) > 1 or strides_of(window, target.strides) == value.strides


def _assign_copy(x: Native, key: Any, value: Native) -> None:
    x[key] = value.copy()


class BlockEngine(Engine):
    name = "fused, block by block"
    least_size, works_by_rows = 2**16, True
    least_product = 2**12
    signature: Any = staticmethod(operator.attrgetter("shape", "dtype", "strides"))

    def __init__(self, ops: Any) -> None:
        super().__init__(ops)
        self._plans: dict[Any, BlockPlan] = {}

    def takes(self, operation: Operation) -> bool:
        return not operation.may_raise

    def fused(self, run: Run) -> Kernel:
        """The turns of a loop share one plan, which then stays in the cache."""
        key = run.outline()
        return self._plans.get(key) or self._plans.setdefault(key, BlockPlan(run, self.ops))

    def expanded(self, operation: Operation) -> list[Operation] | None:
        rule = RULES.get(operation.row.name)
        return None if rule is None else rule(operation, self.ops, self.least_size)

    def batched(
        self, operations: list[Operation], inputs: Sequence[Value], results: Sequence[Value]
    ) -> Batched | None:
        return batched(operations, inputs, results, self.ops)

    def contraction(self, product: Operation, total: Operation) -> Kernel | None:
        return contraction(product, total) if product.results[0].size >= self.least_product else None

    def quick(self, operation: Operation, spare: Value | None) -> tuple[Kernel, list[Any]]:
        name, args = operation.row.name, operation.args
        if operation.row.arity:
            target = args[0] if operation.writes else operation.results[0]
            found = as_ufunc(operation, self.ops) if target.shape else None
            if found is None:
                return operation.kernel, args
            ufunc, args, with_out = found
            out = target if operation.writes else spare
            return (ufunc, args) if out is None else (with_out, [*args, out])
        if name == "window":
            kernel, key = quick_view(args[1])
            return kernel, [args[0], key]
        if name == "setitem" and not operation.has_index_arrays:
            if _needs_no_copy(*args):
                return operator.setitem, args
            if args[2].size <= _COPIED_UP_TO:
                return _assign_copy, args
        elif name == "getitem" and len(operation.operands) == 2 and type(args[1]) is tuple:
            at = next(i for i, part in enumerate(args[1]) if type(part) is Value)
            kernel, before, after = operation.kernel, args[1][:at], args[1][at + 1 :]
            return lambda x, i: kernel(x, (*before, i, *after)), [args[0], args[1][at]]
        elif name == "flip" and len(args[0].shape) == 1 and operation.options.get("axis") != ():
            operation.options = {}
            return operator.getitem, [args[0], slice(None, None, -1)]
        elif name == "matmul" and args[0].dtype == args[1].dtype and args[0].dtype.char in "fdFD":
            if len(args[0].shape) == len(args[1].shape) == 1:
                return np.ndarray.dot, args
            is_small = all(
                len(x.shape) == 2 and min(x.shape) > 1 and x.size <= 4096 and _is_dense(x) for x in args
            )
            return np.ndarray.dot if is_small else np.matmul, args  # which call the same routine
        elif name == "mean" and args[0].dtype.char in "fd" and operation.options == _WHOLE and args[0].size:
            operation.options, count = {}, args[0].size
            return lambda x: _sum(x, None) / count, args
        elif name in _REDUCING and not operation.options.get("dtype") and not operation.options["keepdims"]:
            axis, operation.options = operation.options["axis"], {}
            return _REDUCING[name].reduce, [args[0], axis]
        return _METHODS.get(name, operation.kernel), args
