"""`jit` on CuPy: one kernel for each run of pointwise operations on bools, integers, float32 and float64."""

from __future__ import annotations

import functools
import logging
from typing import Any

import cupy
import numpy as np

from ..base import Kernel
from ..engines import Engine
from ..records import FusionGroup, Node, Value
from .kernels import SOURCE
from .splitting import parameter_limit, split

_TYPES = {"?": "bool", "i": "int", "l": "long long", "f": "float", "d": "double"}
_ANY = {
    "add": "{} + {}", "multiply": "{} * {}", "subtract": "{} - {}", "negative": "-{}", "square": "{0} * {0}",
    "equal": "{} == {}", "not_equal": "{} != {}", "less": "{} < {}", "less_equal": "{} <= {}",
    "greater": "{} > {}", "greater_equal": "{} >= {}", "logical_and": "{} && {}", "logical_or": "{} || {}",
    "logical_xor": "{} != {}", "logical_not": "!{}", "bitwise_and": "{} & {}", "bitwise_or": "{} | {}",
    "bitwise_xor": "{} ^ {}", "copy": "{}", "positive": "{}", "where": "{} ? {} : {}",
    "maximum": "{0} != {0} || {0} > {1} ? {0} : {1}", "minimum": "{0} != {0} || {0} < {1} ? {0} : {1}",
}  # fmt: skip
_IN_C = """acos acosh asin asinh atan atanh ceil cos cosh erf erfc exp expm1 floor isfinite isinf isnan
log log10 log1p log2 sin sinh sqrt tan tanh trunc""".split()
_FLOATING = {
    **{name: name + "({})" for name in _IN_C},
    **{name: name + "({}, {})" for name in ("atan2", "copysign", "hypot", "pow")},
    **{name: f"anyxp::{name}_of" + "({}, {})" for name in ("floor_divide", "remainder")},
    "abs": "fabs({})", "divide": "{} / {}", "reciprocal": "1 / {}", "round": "rint({})",
    "sign": "anyxp::sign_of({})", "clip": "anyxp::clip_of({}, {}, {})",
}  # fmt: skip
_WRAPPING = ("add", "multiply", "negative", "square", "subtract")
"""On integers these are done unsigned. A compiler assumes that signed ones never overflow."""
_MOST_OPERATIONS = 200
"""A longer kernel is slow to compile, and saves little more."""


def _work(node: Node) -> np.dtype[Any]:
    """Return the dtype in which an operation computes."""
    return node.operands[-1].dtype  # type: ignore[no-any-return]


def _expression(node: Node) -> str | None:
    name, work = node.primitive.name, _work(node)
    if name == "cast":
        return "{}" if work.kind != "f" or node.results[0].dtype.kind != "i" else None
    if name == "bitwise_invert":
        return "!{}" if work.kind == "b" else "~{}"
    return _ANY.get(name) or (_FLOATING.get(name) if work.kind == "f" else None)


@functools.lru_cache(256)
def _kernel(inputs: str, outputs: str, body: str) -> Kernel:
    """Products and sums are not contracted, so that each is rounded as it is in a kernel of its own."""
    launch: Kernel = cupy.ElementwiseKernel(
        inputs, outputs, body, "anyxp_fused", preamble=SOURCE, options=("--fmad=false",)
    )
    return launch


def _lowered(group: FusionGroup) -> tuple[Kernel, list[Any]]:
    """Return the kernel for a run, and the scalars that it takes after the inputs.

    The source holds only names that are made here.
    """
    names = {value: f"v{i}" for i, value in enumerate([*group.inputs, *group.values()])}
    inputs, lines = [f"{x.dtype.name} {names[x]}" for x in group.inputs], []
    scalars: list[Any] = []
    for node in group.nodes:
        args = []
        for x in node.args[: 1 if node.primitive.name == "cast" else None]:
            if type(x) is not Value:
                scalars.append(_work(node).type(x))
                inputs.append(f"{_work(node).name} c{len(scalars)}")
            args.append(names[x] if type(x) is Value else f"c{len(scalars)}")
        (result,) = node.results
        if node.primitive.name in _WRAPPING and result.dtype.kind == "i":
            args = [f"(unsigned {_TYPES[result.dtype.char]}){arg}" for arg in args]
        text = str(_expression(node)).format(*args)
        lines.append(f"const {_TYPES[result.dtype.char]} {names[result]} = {text};")
    lines += [f"out{i} = {names[x]};" for i, x in enumerate(group.outputs)]
    outputs = [f"{x.dtype.name} out{i}" for i, x in enumerate(group.outputs)]
    return _kernel(", ".join(inputs), ", ".join(outputs), "\n".join(lines)), scalars


class _Launch:
    """One kernel, or the same operations one by one if it does not compile."""

    def __init__(self, group: FusionGroup, ops: Any) -> None:
        self.group, self.is_fused = group, len(group.nodes) > 1
        if self.is_fused:
            kernel, self._scalars = _lowered(group)
            self._kernel = ops.guard(kernel, group.nodes[0].ctx.device)

    def __call__(self, *arrays: Any) -> Any:
        """CuPy compiles again for other strides, so any call may be the one that fails."""
        if self.is_fused:
            try:
                results = self._kernel(*arrays, *self._scalars)
                return results if type(results) is tuple else [results]
            except (cupy.cuda.compiler.CompileException, cupy.cuda.driver.CUDADriverError) as error:
                logging.getLogger("anyxp").info("a run is replayed, because its kernel failed: %s", error)
                self.is_fused = False
        return self.group.plainly(*arrays)


class _Launches:
    """A run that is too wide for one kernel, part by part."""

    def __init__(self, group: FusionGroup, parts: list[_Launch]) -> None:
        self.group, self.parts = group, parts

    def __call__(self, *arrays: Any) -> Any:
        found = dict(zip(self.group.inputs, arrays, strict=True))
        for part in self.parts:
            found.update(zip(part.group.outputs, part(*[found[x] for x in part.group.inputs]), strict=True))
        return [found[x] for x in self.group.outputs]


class KernelEngine(Engine):
    name = "compiled to one kernel"
    least_size, longest_group = 1, _MOST_OPERATIONS

    def takes(self, node: Node) -> bool:
        if not node.operands or node.writes or node.options or None in node.args:
            return False
        values = (*node.operands, *node.results)
        is_uniform = all(x.dtype == _work(node) for x in node.operands[node.primitive.name == "where" :])
        return is_uniform and all(x.dtype.char in _TYPES for x in values) and _expression(node) is not None

    def fuse(self, group: FusionGroup) -> Kernel:
        limit = parameter_limit(group.nodes[0].ctx.device.index)
        parts = [_Launch(part, self.ops) for part in split(group, limit)]
        return parts[0] if len(parts) == 1 else _Launches(group, parts)

    def describe(self, fused: Kernel) -> str:
        parts = fused.parts if isinstance(fused, _Launches) else [fused]
        count = sum(isinstance(part, _Launch) and part.is_fused for part in parts)
        if not count:
            return Engine.name
        if count < len(parts):
            return f"split in {len(parts)} parts, {count} of them compiled to a kernel"
        return self.name if count == 1 else f"compiled to {count} kernels"
