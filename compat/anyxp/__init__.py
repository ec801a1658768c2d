"""One Array API namespace (standard 2025.12) over NumPy, CuPy and PyTorch."""

import contextlib as _contextlib
import importlib as _importlib
import typing as _typing
from math import e, inf, nan, pi

from anyxp_devices import (
    Backend,
    Device,
    DeviceError,
    DeviceMismatchError,
    DeviceUnavailableError,
    available_devices,
    backends,
    cpu_count,
    empty_cache,
    get_default_device,
    get_device,
    get_device_from_array,
    get_num_threads,
    memory_info,
    register_backend,
    set_default_device,
    set_num_threads,
    set_preferred_backend,
    synchronize,
    using_device,
    using_threads,
)
from anyxp_devices import publish as _publish
from anyxp_devices import read_thread_variable as _read_thread_variable

from . import _methods, fft, linalg, native
from ._backends import builtin as _builtin
from ._backends.base import Ops
from ._core.array import Array
from ._interop import pytrees as _pytrees
from ._interop.dlpack import from_dlpack
from ._interop.namespace import array_namespace
from ._interop.numpy_protocols import to_numpy
from ._numpy.assignment import copyto, put_along_axis
from ._numpy.linear_algebra import einsum
from ._numpy.statistics import bincount, median, quantile
from ._rules import spellings as _spellings
from ._rules.dtypes import (
    DType,
    bfloat16,
    bool,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from ._rules.policy import get_default_dtype, set_default_dtype, using_dtype
from ._rules.shapes import broadcast_shapes
from ._runtime import old_paths as _old_paths
from ._runtime.constant import Constant
from ._runtime.containers import device_agnostic, send, to_native
from ._runtime.files import load, save, savez
from ._runtime.layout import ascontiguous, estimate_nbytes, layout
from ._standard.creation import (
    arange,
    asarray,
    empty,
    empty_like,
    eye,
    full,
    full_like,
    linspace,
    meshgrid,
    ones,
    ones_like,
    tril,
    triu,
    zeros,
    zeros_like,
)
from ._standard.data_types import asfloat, astype, can_cast, finfo, iinfo, isdtype, result_type
from ._standard.elementwise import (
    abs,
    acos,
    acosh,
    add,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    bitwise_and,
    bitwise_invert,
    bitwise_left_shift,
    bitwise_or,
    bitwise_right_shift,
    bitwise_xor,
    ceil,
    clip,
    conj,
    copysign,
    cos,
    cosh,
    divide,
    equal,
    exp,
    expm1,
    floor,
    floor_divide,
    greater,
    greater_equal,
    hypot,
    imag,
    isfinite,
    isinf,
    isnan,
    less,
    less_equal,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    multiply,
    negative,
    nextafter,
    not_equal,
    positive,
    pow,
    real,
    reciprocal,
    remainder,
    round,
    sign,
    signbit,
    sin,
    sinh,
    sqrt,
    square,
    subtract,
    tan,
    tanh,
    trunc,
)
from ._standard.indexing import take, take_along_axis
from ._standard.inspection import __array_namespace_info__
from ._standard.linear_algebra import matmul, matrix_transpose, tensordot, vecdot
from ._standard.manipulation import (
    broadcast_arrays,
    broadcast_to,
    concat,
    expand_dims,
    flip,
    moveaxis,
    permute_dims,
    repeat,
    reshape,
    roll,
    squeeze,
    stack,
    tile,
    unstack,
)
from ._standard.searching import argmax, argmin, count_nonzero, nonzero, searchsorted, where
from ._standard.sets import isin, unique_all, unique_counts, unique_inverse, unique_values
from ._standard.sorting import argsort, sort
from ._standard.statistics import cumulative_prod, cumulative_sum, max, mean, min, prod, std, sum, var
from ._standard.utility import all, any, diff
from ._transforms.gradients import stop_gradient

# isort: split
# Not for `import *`, but pickles and `help` name them here.
from ._interop.namespace import namespace_on as namespace_on
from ._rules.primitives import Primitives as Primitives
from ._rules.results import FloatInfo as FloatInfo
from ._rules.results import IntegerInfo as IntegerInfo
from ._rules.results import UniqueAllResult as UniqueAllResult
from ._rules.results import UniqueCountsResult as UniqueCountsResult
from ._rules.results import UniqueInverseResult as UniqueInverseResult
from ._runtime.layout import Layout as Layout
from ._runtime.pickling import rebuild_array as rebuild_array
from ._standard.inspection import Info as Info

__version__ = "0.1.0"
__array_api_version__ = "2025.12"

newaxis = None

_methods.attach()
_builtin.register()
_pytrees.register()
_old_paths.serve()

with _contextlib.suppress(ValueError):  # a bad value is reported at first use, like the other variables
    _read_thread_variable()

__all__ = [
    "Array",
    "Ops",
    "fft",
    "linalg",
    "native",
    "e",
    "inf",
    "nan",
    "newaxis",
    "pi",
    "__array_api_version__",
    # Devices
    "Backend",
    "Device",
    "DeviceError",
    "DeviceMismatchError",
    "DeviceUnavailableError",
    "available_devices",
    "backends",
    "get_default_device",
    "get_device",
    "get_device_from_array",
    "register_backend",
    "set_default_device",
    "set_preferred_backend",
    "using_device",
    # Creation
    "asarray",
    "empty",
    "zeros",
    "ones",
    "empty_like",
    "zeros_like",
    "ones_like",
    "full",
    "full_like",
    "eye",
    "arange",
    "linspace",
    "meshgrid",
    "tril",
    "triu",
    "from_dlpack",
    # Data types
    "astype",
    "asfloat",
    "can_cast",
    "finfo",
    "iinfo",
    "isdtype",
    "result_type",
    "DType",
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "bfloat16",
    "float32",
    "float64",
    "complex64",
    "complex128",
    "get_default_dtype",
    "set_default_dtype",
    "using_dtype",
    # Elementwise
    "abs",
    "acos",
    "acosh",
    "add",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "ceil",
    "clip",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "divide",
    "equal",
    "exp",
    "expm1",
    "floor",
    "floor_divide",
    "greater",
    "greater_equal",
    "hypot",
    "imag",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "log",
    "log10",
    "log1p",
    "log2",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "real",
    "reciprocal",
    "remainder",
    "round",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "trunc",
    # Indexing, manipulation and products
    "take",
    "take_along_axis",
    "put_along_axis",
    "broadcast_arrays",
    "broadcast_to",
    "concat",
    "stack",
    "unstack",
    "expand_dims",
    "squeeze",
    "flip",
    "moveaxis",
    "permute_dims",
    "repeat",
    "reshape",
    "roll",
    "tile",
    "broadcast_shapes",
    "matmul",
    "matrix_transpose",
    "tensordot",
    "vecdot",
    # Searching, sorting, sets and statistics
    "argmax",
    "argmin",
    "count_nonzero",
    "nonzero",
    "searchsorted",
    "where",
    "argsort",
    "sort",
    "isin",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
    "sum",
    "prod",
    "cumulative_sum",
    "cumulative_prod",
    "max",
    "min",
    "mean",
    "std",
    "var",
    "all",
    "any",
    "diff",
    # Namespaces and exchange
    "array_namespace",
    "__array_namespace_info__",
    "to_numpy",
    "to_native",
    "send",
    "copyto",
    "stop_gradient",
    "device_agnostic",
    # Runtime
    "cpu_count",
    "get_num_threads",
    "set_num_threads",
    "using_threads",
    "memory_info",
    "empty_cache",
    "synchronize",
    "Constant",
    "ascontiguous",
    "estimate_nbytes",
    "layout",
    "load",
    "random",
    "save",
    "savez",
    # Beyond the standard
    "bincount",
    "einsum",
    "median",
    "quantile",
    "testing",
    # array-api-compat's helpers
    "device",
    "get_namespace",
    "size",
    "to_device",
    "is_array_api_obj",
    "is_lazy_array",
    "is_writeable_array",
    "is_cupy_array",
    "is_dask_array",
    "is_dpnp_array",
    "is_dpnp_namespace",
    "is_mparray_array",
    "is_mparray_namespace",
    "is_jax_array",
    "is_ndonnx_array",
    "is_numpy_array",
    "is_pydata_sparse_array",
    "is_torch_array",
    "is_array_api_strict_namespace",
    "is_cupy_namespace",
    "is_dask_namespace",
    "is_jax_namespace",
    "is_ndonnx_namespace",
    "is_numpy_namespace",
    "is_pydata_sparse_namespace",
    "is_torch_namespace",
]

_publish(__name__, *[thing for name, thing in globals().items() if name[0] != "_" or name in __all__])

if _typing.TYPE_CHECKING:
    from . import random, testing
    from ._interop.compat_helpers import (
        device,
        get_namespace,
        is_array_api_obj,
        is_array_api_strict_namespace,
        is_cupy_array,
        is_cupy_namespace,
        is_dask_array,
        is_dask_namespace,
        is_dpnp_array,
        is_dpnp_namespace,
        is_jax_array,
        is_jax_namespace,
        is_lazy_array,
        is_mparray_array,
        is_mparray_namespace,
        is_ndonnx_array,
        is_ndonnx_namespace,
        is_numpy_array,
        is_numpy_namespace,
        is_pydata_sparse_array,
        is_pydata_sparse_namespace,
        is_torch_array,
        is_torch_namespace,
        is_writeable_array,
        size,
        to_device,
    )
else:

    def __getattr__(name: str) -> object:
        """Load the rest at first use: two submodules, and the helpers that need array-api-compat."""
        if name in ("random", "testing"):
            return _importlib.import_module(f"anyxp.{name}")
        if name not in __all__:
            _spellings.missing("module 'anyxp'", name)
        helper = globals()[name] = getattr(_importlib.import_module("anyxp._interop.compat_helpers"), name)
        return helper

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
