"""JAX follows the standard closely. This is where it does not, or leaves a choice other than NumPy's."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from anyxp_devices import Device

from ..._rules import dtypes as dt
from ..._rules.dtypes import DType
from ..._rules.primitives import Primitives
from ..._rules.shapes import Axes, integers
from .. import complex_order
from ..base import Kernel, Native, Ops
from ..engines import Engine
from ..numpy_like import HostSeededGenerator
from ..shifts import net_shifts
from . import elementwise, factorizations, indexing, linalg, special, statistics
from .engine import TracingEngine
from .indexing import can_read, is_concrete

_ALL = dt.NUMPY | {dt.bfloat16: np.dtype(jnp.bfloat16)}
_NARROW = {
    d: native for d, native in _ALL.items() if d not in (dt.int64, dt.uint64, dt.float64, dt.complex128)
}
_ranks = jax.jit(functools.partial(complex_order.ranks, jnp))
_common_ranks = jax.jit(functools.partial(complex_order.common_ranks, jnp))
_position = jax.jit(functools.partial(complex_order.position, jnp), static_argnums=(0, 2, 3))
_SCATTERS = {"add": "add", "multiply": "multiply", "maximum": "max", "minimum": "min"}
_SUBSTITUTES: dict[str, Kernel] = {
    "gcd": elementwise.gcd,
    "sliding_products": linalg.sliding_products,
    **special.SUBSTITUTES,
}
_FEW_TO_COMPARE = 256  # elements
_ABOUT_SHAPES = re.compile("shape|dimension|broadcast|ndim")


def _raising(function: Kernel, problem: str) -> Kernel:
    """A solver that fails gives NaN or infinity. That can be seen only outside a trace."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Native:
        result = function(*args, **kwargs)
        failed = is_concrete(result) and not jnp.isfinite(result).all()
        if failed and all(jnp.isfinite(x).all() for x in args):
            raise np.linalg.LinAlgError(problem)
        return result

    return call


class _Draws:
    """NumPy's generator methods, from one key."""

    def __init__(self, host: Any, place: Any) -> None:
        words = jnp.asarray(host.integers(2**32, size=2, dtype="uint32"), device=place)
        self._key = jax.random.wrap_key_data(words, impl="threefry2x32")

    def random(self, size: tuple[int, ...], dtype: Any) -> Native:
        return jax.random.uniform(self._key, size, dtype)

    def standard_normal(self, size: tuple[int, ...], dtype: Any) -> Native:
        return jax.random.normal(self._key, size, dtype)

    def integers(self, low: int, high: int, size: tuple[int, ...]) -> Native:
        widest = jax.dtypes.canonicalize_dtype("int64" if low < 0 else "uint64")
        high = min(high, np.iinfo(widest).max)
        values = jax.random.randint(self._key, size, widest.type(low), widest.type(high), widest)
        return values.astype(int) if high <= np.iinfo(jax.dtypes.canonicalize_dtype(int)).max else values


class JaxOps(Ops):
    is_lazy = dtypes_vary = traces_arrays = True

    getitem: Any = staticmethod(indexing.getitem)
    setitem: Any = staticmethod(indexing.setitem)
    take = staticmethod(indexing.take)
    take_along_axis = staticmethod(indexing.take_along_axis)
    has_values: Any = staticmethod(is_concrete)
    stop_gradient: Any = staticmethod(jax.lax.stop_gradient)

    einsum = staticmethod(linalg.einsum)
    matmul = staticmethod(linalg.matmul)
    matrix_norm = staticmethod(linalg.matrix_norm)
    matrix_power = staticmethod(linalg.matrix_power)
    svdvals = staticmethod(linalg.svdvals)
    tensordot = staticmethod(linalg.tensordot)
    vecdot = staticmethod(linalg.vecdot)
    vector_norm = staticmethod(linalg.vector_norm)

    mean = staticmethod(statistics.mean)
    std = staticmethod(statistics.std)
    var = staticmethod(statistics.var)

    unique_all = Primitives.unique_all
    unique_counts = Primitives.unique_counts
    unique_inverse = Primitives.unique_inverse
    unique_values = Primitives.unique_values

    def __init__(self) -> None:
        super().__init__(jnp)
        for name, dtypes, kernel in elementwise.corrections():
            self.correct(name, dtypes, kernel)

    def place(self, device: Device) -> Any:
        """An operand may be on other devices. An array follows it only if it was given no place."""
        has_others = len(jax.local_devices(backend=device.kind)) > 1
        return None if has_others and device.native == jax.local_devices()[0] else device.native

    def dtypes(self, device: Device | None = None) -> dict[DType, Any]:
        return _ALL if device is None or jax.config.jax_enable_x64 else _NARROW

    def dtype_remedy(self, dtype: DType) -> str:
        return (
            "Use a 32-bit dtype, or switch on JAX's 64-bit mode with JAX_ENABLE_X64=1 "
            'or jax.config.update("jax_enable_x64", True).'
        )

    def lacks_float64(self, place: Any) -> bool:
        return not jax.config.jax_enable_x64

    def translate(self, error: Exception) -> Exception:
        return (
            ValueError(*error.args)
            if type(error) is TypeError and _ABOUT_SHAPES.search(str(error))
            else error
        )

    def capabilities(self) -> dict[str, Any]:
        """Both work, but not under `jit`, so portable code cannot count on them. JAX says the same."""
        return super().capabilities() | {"boolean indexing": False, "data-dependent shapes": False}

    def scalar_kernel(self, name: str, dtype: DType) -> Kernel:
        return elementwise.with_scalars(name, self.kernel(name, dtype))

    def substitute(self, name: str) -> Kernel | None:
        return _SUBSTITUTES.get(name)

    def special_kernel(self, name: str, dtype: DType) -> Kernel | None:
        return special.kernel(name, dtype)

    def solve_triangular(self, a: Native, b: Native, /, *, lower: bool) -> Native:
        return factorizations.solve_triangular(a, b, lower=lower)

    def lu(self, a: Native, /) -> Any:
        return factorizations.lu(a)

    def expm(self, a: Native, /) -> Native:
        return special.expm(a)

    def combine_at(self, x: Native, indices: Sequence[Native], values: Native, how: str, /) -> Native:
        if how not in _SCATTERS or x.dtype.kind == "b" or (x.dtype.kind == "c" and how != "add"):
            return super().combine_at(x, indices, values, how)
        for i, length in zip(indices, x.shape, strict=False):
            indexing.check_bounds(i, length)
        return getattr(x.at[tuple(indices)], _SCATTERS[how])(values)

    def engine(self) -> Engine:
        return TracingEngine(self)

    def is_plain(self, x: object) -> bool:
        return isinstance(x, jax.Array)

    def promoted(self, operands: Sequence[Any]) -> Sequence[Native]:
        dtype = jnp.result_type(*operands)
        return [jnp.asarray(x, dtype) for x in operands]

    def knows_device(self, spec: object) -> bool:
        return isinstance(spec, (jax.Device, jax.sharding.Sharding))

    def copy(self, x: Native) -> Native:
        return x.copy()

    def scalar(self, value: Any, dtype: Any, place: Any) -> Native:
        return jnp.asarray(np.asarray(value, dtype))

    def from_parts(self, real: Native, imag: Native, dtype: Any) -> Native:
        return jax.lax.complex(real, imag)

    def item(self, x: Native) -> Any:
        return x.item()

    # Nothing may write to JAX's memory, so it is not shared with a library that could.

    def to_numpy(self, x: Native) -> Any:
        return np.array(x)

    def from_numpy(self, x: Any, place: Any) -> Native:
        return jax.device_put(np.array(x, x.dtype.newbyteorder("=")), place)

    def can_share(self, x: Any) -> bool:
        return False

    can_share_with_numpy = can_share

    def move(self, x: Native, place: Any) -> Native:
        return jax.device_put(x, place or jax.local_devices()[0])

    def export(self, x: Native, /, **options: Any) -> Any:
        options.pop("max_version", None)  # JAX has one kind of capsule, and the consumer must check it
        return x.__dlpack__(**options)

    def generator(self, host: Any, place: Any) -> Any:
        return HostSeededGenerator(lambda: _Draws(host, place))

    def register_wrapper(self, cls: type, unwrap: Kernel, rewrap: Kernel) -> None:
        jax.tree_util.register_pytree_node(cls, unwrap, lambda device, leaves: rewrap(leaves, device))

    # Functions

    def clip(self, x: Native, /, min: Any = None, max: Any = None) -> Native:
        """Limit values to a range, keeping the dtype of `x`."""
        result = x if min is None else jnp.maximum(x, min)
        return (result if max is None else jnp.minimum(result, max)).astype(x.dtype)

    def reshape(self, x: Native, /, shape: tuple[int, ...], *, copy: bool | None = None) -> Native:
        """Give the elements another shape."""
        return jnp.reshape(x, np.empty(x.shape, []).reshape(shape).shape)

    def repeat(self, x: Native, repeats: Any, /, *, axis: int | None = None) -> Native:
        """Repeat each element."""
        if can_read(repeats) and np.any(np.asarray(repeats) < 0):
            raise ValueError("repeat() got a negative count. Use counts of 0 or more.")
        return jnp.repeat(x, repeats, axis)

    def roll(self, x: Native, /, shift: Any, *, axis: Axes = None) -> Native:
        """Shift elements cyclically. JAX's own overflows on a vast shift, and moves the array for each."""
        if axis is None:
            return jnp.roll(x, sum(integers(shift)) % max(x.size, 1))
        totals = net_shifts(shift, axis, x.shape)
        return jnp.roll(x, tuple(totals.values()), tuple(totals)) if totals else x.copy()

    def sort(self, x: Native, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Native:
        """Sort an axis. Descending, JAX's own reverses the order of -0 and +0."""
        if x.dtype.kind == "c":
            return jnp.take_along_axis(x, self.argsort(x, axis=axis, descending=descending), axis)
        return jnp.flip(jnp.sort(jnp.flip(x, axis), axis), axis) if descending else jnp.sort(x, axis)

    def argsort(
        self, x: Native, /, *, axis: int = -1, descending: bool = False, stable: bool = True
    ) -> Native:
        """Return the indices that sort an axis."""
        return jnp.argsort(
            _ranks(x) if x.dtype.kind == "c" else x, axis, descending=descending, stable=stable
        )

    def searchsorted(self, x1: Native, x2: Any, /, *, side: str = "left", sorter: Any = None) -> Native:
        """Return where values would go in a sorted array. JAX's own answer is always int32."""
        if x1.dtype.kind == "c":
            x1, x2 = _common_ranks(x1, jnp.asarray(x2, x1.dtype))
        return jnp.searchsorted(x1, x2, side, sorter).astype(int)

    def isin(self, x1: Any, x2: Any, /, *, invert: bool = False) -> Native:
        """Return whether each element of `x1` is in `x2`. JAX's own compares every pair."""
        if np.size(x2) <= _FEW_TO_COMPARE or np.size(x1) <= _FEW_TO_COMPARE:
            return jnp.isin(x1, x2, invert=invert)
        x1, x2 = self.promoted((x1, x2))
        table = self.sort(x2.ravel())
        nearest = table[jnp.minimum(self.searchsorted(table, x1), table.size - 1)]
        return nearest != x1 if invert else nearest == x1

    def meshgrid(self, *arrays: Native, indexing: str = "xy") -> tuple[Native, ...]:
        """Return coordinate grids."""
        return tuple(jnp.meshgrid(*[x.ravel() for x in arrays], indexing=indexing))

    def all(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return whether all elements are true. JAX's own ignores an imaginary part."""
        return jnp.all(x != 0 if x.dtype.kind == "c" else x, axis, keepdims=keepdims)

    def any(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return whether some element is true."""
        return jnp.any(x != 0 if x.dtype.kind == "c" else x, axis, keepdims=keepdims)

    def argmax(self, x: Native, /, *, axis: int | None = None, keepdims: bool = False) -> Native:
        """Return the positions of the first maxima."""
        if x.dtype.kind == "c":
            return _position(jnp.max, x, axis, keepdims)
        return jnp.argmax(x, axis, keepdims=keepdims)

    def argmin(self, x: Native, /, *, axis: int | None = None, keepdims: bool = False) -> Native:
        """Return the positions of the first minima."""
        if x.dtype.kind == "c":
            return _position(jnp.min, x, axis, keepdims)
        return jnp.argmin(x, axis, keepdims=keepdims)

    def max(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return the maximum, or the first NaN."""
        if x.dtype.kind == "c":
            return complex_order.value(jnp, jnp.max, x, axis, keepdims)
        return jnp.max(x, axis, keepdims=keepdims)

    def min(self, x: Native, /, *, axis: Axes = None, keepdims: bool = False) -> Native:
        """Return the minimum, or the first NaN."""
        if x.dtype.kind == "c":
            return complex_order.value(jnp, jnp.min, x, axis, keepdims)
        return jnp.min(x, axis, keepdims=keepdims)

    def bincount(self, x: Native, weights: Native = None, minlength: int = 0) -> Native:
        if x.size and can_read(x) and np.asarray(x).min() < 0:
            raise ValueError("bincount() counts integers from 0 up, but got a negative one.")
        return jnp.bincount(x, weights, minlength)

    def order_statistics(self, x: Native, ranks: list[int], /) -> Native:
        return jnp.moveaxis(jnp.sort(x)[..., np.array(ranks)], -1, 0)

    def det(self, x: Native, /) -> Native:
        """Return the determinant."""
        return factorizations.det(x)

    def slogdet(self, x: Native, /) -> Any:
        """Return the sign of the determinant, and the logarithm of its magnitude."""
        return factorizations.slogdet(x)

    def inv(self, x: Native, /) -> Native:
        """Return the inverse of square matrices."""
        return _raising(factorizations.inv, "Singular matrix")(x)

    def solve(self, x1: Native, x2: Native, /) -> Native:
        """Solve linear systems."""
        return _raising(factorizations.solve, "Singular matrix")(x1, x2)

    # NumPy reads one triangle of a Hermitian matrix, and JAX the mean of both.

    def cholesky(self, x: Native, /, *, upper: bool = False) -> Native:
        """Return a Cholesky factor."""
        factor = _raising(jax.lax.linalg.cholesky, "Matrix is not positive definite")
        return factor(x.mT, symmetrize_input=False).mT if upper else factor(x, symmetrize_input=False)

    def eigh(self, x: Native, /) -> Any:
        """Return the eigenvalues and eigenvectors of Hermitian matrices."""
        return jnp.linalg.eigh(x, symmetrize_input=False)

    def eigvalsh(self, x: Native, /) -> Native:
        """Return the eigenvalues of Hermitian matrices."""
        return self.eigh(x)[0]

    def pinv(self, x: Native, /, *, rtol: Any = None) -> Native:
        """Return the pseudo-inverse, by default with the standard's tolerance."""
        return jnp.linalg.pinv(x, max(x.shape[-2:]) * jnp.finfo(x.dtype).eps if rtol is None else rtol)
