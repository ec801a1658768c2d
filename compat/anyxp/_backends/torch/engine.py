"""`jit` on Torch: each run of large pointwise operations goes to `torch.compile`.

Writes, views and all that can raise stay outside, so compiled code never meets overlapping memory or a bad
index. The runs of a loop have one text, and are compiled once.
"""

from __future__ import annotations

import functools
import logging
import warnings
from collections.abc import Hashable
from typing import Any

import torch

from ..base import Kernel
from ..engines import Engine
from ..records import FusionGroup, Node, Value
from .compile_options import known

_DTYPES = (torch.bool, torch.int32, torch.int64, torch.float32, torch.float64)
_EXACT = frozenset(
    """abs add bitwise_and bitwise_invert bitwise_or bitwise_xor cast ceil clip copy equal floor greater
    greater_equal isfinite isinf isnan less less_equal logical_and logical_not logical_or logical_xor maximum
    minimum multiply negative not_equal square subtract trunc where""".split()
)
_FLOATING = frozenset(
    "acos asin atan atan2 cos divide exp log log1p pow reciprocal sin sqrt tan tanh".split()
)
"""Not `expm1` and `erf`, whose compiled forms lose their digits near 0."""
_WRAPPING = frozenset("abs add multiply negative square subtract".split())
"""A compiler assumes that these never overflow on integers, and so takes `abs(a) < 0` for false."""
_AS_WRITTEN: dict[str, Any] = {
    "cpp.enable_floating_point_contract_flag": "off",
    "cpp.enable_unsafe_math_opt_flag": False,
    "emulate_precision_casts": True,  # which is also what keeps Triton from fusing a multiply-add
    "eager_numerics.division_rounding": True,
    "eager_numerics.disable_ftz": True,
    "joint_graph_constant_folding": False,
    "pattern_matcher": False,
    "use_fast_math": False,
}
"""The options that keep a formula. They hold for our runs alone, whatever the user has set for theirs."""
_MOST_COMPILED = 16
"""Different runs in one record. Each takes seconds to compile."""


class _Compiled:
    """A function that is compiled at its first call, or runs as it is where that fails."""

    def __init__(self, plain: Kernel) -> None:
        self._plain = plain
        self._chosen: Kernel | None = None

    @property
    def has_failed(self) -> bool:
        return self._chosen is self._plain

    def __call__(self, *inputs: Any) -> Any:
        """Torch compiles again for other strides or settings, so any call may be the one that fails."""
        try:
            if self._chosen is not None:
                return self._chosen(*inputs)
            with warnings.catch_warnings(action="ignore"):
                options = known(_AS_WRITTEN)
                self._chosen = torch.compile(self._plain, fullgraph=True, dynamic=False, options=options)
                return self._chosen(*inputs)
        except (torch._dynamo.exc.TorchDynamoException, torch._dynamo.exc.FailOnRecompileLimitHit) as error:
            logging.getLogger("anyxp").info("a run is replayed, because torch.compile failed: %s", error)
            self._chosen = self._plain
            return self._plain(*inputs)


@functools.lru_cache(256)
def _compiled(source: str, kernels: tuple[Kernel, ...], key: Hashable) -> _Compiled:
    names: dict[str, Any] = {"__name__": __name__} | {f"k{i}": kernel for i, kernel in enumerate(kernels)}
    exec(source, names)
    return _Compiled(names["run"])


class CompilingEngine(Engine):
    name = "compiled by torch.compile"
    least_size, longest_group = 2**17, 300

    def __init__(self, ops: Any) -> None:
        super().__init__(ops)
        self._used: set[_Compiled] = set()

    def signature(self, x: Any) -> Any:
        is_plain = self.ops.has_values(x) and not self.ops.tracks_gradient(x)
        return (x.shape, x.dtype, x.stride()) if is_plain else None

    def takes(self, node: Node) -> bool:
        name, values = node.primitive.name, (*node.operands, *node.results)
        if node.writes or node.options or any(value.dtype not in _DTYPES for value in values):
            return False
        if name == "sqrt" and node.ctx.on_host and torch.backends.mkl.is_available():
            return False  # MKL's root, which a plain call takes, is rounded differently
        return name in _EXACT or (name in _FLOATING and node.results[0].dtype.is_floating_point)

    def fuse(self, group: FusionGroup) -> Kernel:
        """The source holds only names that are made here. All else is passed in."""
        if len(group.nodes) < 2:
            return group.plainly
        if not group.nodes[0].ctx.on_host and known(_AS_WRITTEN).keys() != _AS_WRITTEN.keys():
            return group.plainly  # an older Torch cannot be told to keep the formula on a GPU
        names = {value: f"v{i}" for i, value in enumerate([*group.inputs, *group.values()])}
        constants: list[Any] = []
        lines = []
        for i, node in enumerate(group.nodes):
            args = []
            for x in node.args:
                if type(x) is not Value:
                    if node.primitive.name == "divide":  # the compiler would multiply by its reciprocal
                        x = torch.tensor(x, dtype=node.results[0].dtype, device=node.ctx.place)
                    constants.append(x)
                args.append(names[x] if type(x) is Value else f"c{len(constants) - 1}")
            (result,) = node.results
            lines.append(f"    {names[result]} = k{i}({', '.join(args)})")
            if node.primitive.name in _WRAPPING and result.dtype in (torch.int32, torch.int64):
                # A zero that arrives at run time hides from the next operation how this value was made.
                constants.append(torch.zeros((), dtype=result.dtype, device=node.ctx.place))
                lines[-1] += f" ^ c{len(constants) - 1}"
        given = [*[f"c{i}" for i in range(len(constants))], *[names[x] for x in group.inputs]]
        returned = ", ".join([names[x] for x in group.outputs])
        source = "\n".join([f"def run({', '.join(given)}):", *lines, f"    return [{returned}]"])
        function = _compiled(source, tuple([one.kernel for one in group.nodes]), group.cache_key())
        if function not in self._used and len(self._used) >= _MOST_COMPILED:
            return group.plainly
        self._used.add(function)
        return functools.partial(function, *constants)

    def describe(self, fused: Kernel) -> str:
        function = getattr(fused, "func", None)
        return self.name if isinstance(function, _Compiled) and not function.has_failed else Engine.name
