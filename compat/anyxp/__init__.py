"""NumPy's functions and the Array API (standard 2025.12) over NumPy, CuPy, PyTorch, Dask and JAX."""

import contextlib as _contextlib
import importlib as _importlib
import typing as _typing
from math import e, inf, nan, pi

from numpy import (
    False_,
    True_,
    errstate,
    euler_gamma,
    exceptions,
    get_printoptions,
    geterr,
    index_exp,
    ndindex,
    printoptions,
    s_,
    set_printoptions,
    seterr,
)

from anyxp_devices import (
    Backend,
    Device,
    DeviceError,
    DeviceMismatchError,
    DeviceSpec,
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

from . import _methods, _names
from ._backends import builtin as _builtin
from ._backends.base import Ops
from ._core.array import Array, ArrayLike
from ._interop import old_compilers as _old_compilers
from ._interop import pytrees as _pytrees
from ._interop.namespace import array_namespace
from ._rules import spellings as _spellings
from ._rules.dtypes import (
    DType,
    DTypeLike,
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
from ._standard.inspection import __array_namespace_info__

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
_old_compilers.register()
_old_paths.serve()

with _contextlib.suppress(ValueError):  # a bad value is reported at first use, like the other variables
    _read_thread_variable()

__all__ = [
    "Array", "Ops", "array_namespace", "broadcast_shapes",
    "__array_api_version__", "__array_namespace_info__",
    "e", "euler_gamma", "inf", "nan", "newaxis", "pi", "False_", "True_",
    "ArrayLike", "DTypeLike", "DeviceSpec",
    # NumPy's own
    "errstate", "exceptions", "get_printoptions", "geterr", "index_exp", "ndindex", "printoptions", "s_",
    "set_printoptions", "seterr",
    # Devices
    "Backend", "Device", "DeviceError", "DeviceMismatchError", "DeviceUnavailableError", "available_devices",
    "backends", "get_default_device", "get_device", "get_device_from_array", "register_backend",
    "set_default_device", "set_preferred_backend", "using_device",
    # Data types
    "DType", "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16",
    "bfloat16", "float32", "float64", "complex64", "complex128", "get_default_dtype", "set_default_dtype",
    "using_dtype",
    # Runtime
    "cpu_count", "get_num_threads", "set_num_threads", "using_threads", "memory_info", "empty_cache",
    "synchronize",
]  # fmt: skip

_publish(__name__, *[thing for name, thing in globals().items() if name[0] != "_" or name in __all__])

if _typing.TYPE_CHECKING:
    from . import fft as fft
    from . import linalg as linalg
    from . import native as native
    from . import numpy as numpy
    from . import random as random
    from . import special as special
    from . import testing as testing
    from ._interop.compat_helpers import *
    from ._interop.dlpack import *
    from ._interop.numpy_protocols import *
    from ._numpy.aliases import *
    from ._numpy.assignment import *
    from ._numpy.beyond import *
    from ._numpy.bits import *
    from ._numpy.calculus import *
    from ._numpy.convolution import *
    from ._numpy.creation import *
    from ._numpy.data_types import *
    from ._numpy.einstein import *
    from ._numpy.floating_point import *
    from ._numpy.functional import *
    from ._numpy.histograms import *
    from ._numpy.index_arrays import *
    from ._numpy.index_tricks import *
    from ._numpy.iteration import *
    from ._numpy.joining import *
    from ._numpy.logic import *
    from ._numpy.mathematics import *
    from ._numpy.nan_functions import *
    from ._numpy.padding import *
    from ._numpy.polynomials import *
    from ._numpy.products import *
    from ._numpy.quantiles import *
    from ._numpy.selection import *
    from ._numpy.sets import *
    from ._numpy.shapes import *
    from ._numpy.sorting import *
    from ._numpy.statistics import *
    from ._numpy.ufuncs import *
    from ._numpy.windows import *
    from ._runtime.constant import *
    from ._runtime.containers import *
    from ._runtime.files import *
    from ._runtime.layout import *
    from ._runtime.text_files import *
    from ._standard.creation import *
    from ._standard.data_types import *
    from ._standard.elementwise import *
    from ._standard.indexing import *
    from ._standard.linear_algebra import *
    from ._standard.manipulation import *
    from ._standard.ranges import *
    from ._standard.searching import *
    from ._standard.sets import *
    from ._standard.sorting import *
    from ._standard.statistics import *
    from ._standard.utility import *
    from ._transforms.autodiff.checkpoints import *
    from ._transforms.autodiff.forward import *
    from ._transforms.autodiff.gradients import *
    from ._transforms.batching.function import *
    from ._transforms.custom_rules import *
    from ._transforms.jacobians import *
    from ._transforms.jit.function import *
    from ._transforms.jit.loops import *
else:
    __all__ += [*_names.SUBMODULES, *_names.HOMES]

    def __getattr__(name: str) -> object:
        """Load a name with its neighbours. From then on they are found without this function."""
        if name in _names.SUBMODULES or name == "numpy":  # which `import *` must not give
            return _importlib.import_module(f"anyxp.{name}")
        if name in ("load_ipython_extension", "unload_ipython_extension"):
            return getattr(_importlib.import_module("anyxp.numpy._ipython"), name)
        if name not in _names.HOMES:
            _spellings.missing(name)
        home = _names.HOMES[name]
        module = _importlib.import_module(f"anyxp.{home}")
        found = {one: getattr(module, one) for one in _names.MODULES[home].split()}
        _publish(__name__, *found.values())
        for one, thing in found.items():
            globals().setdefault(one, thing)
        return found[name]

    def __dir__() -> list[str]:
        return [*{*globals(), *__all__}]
