"""A stand-in for CuPy that computes with NumPy. It has two GPUs and CuPy's documented restrictions.

- Results land on the current device, and an operand elsewhere is a ValueError.
- Functions refuse NumPy arrays, ufuncs refuse lists too, and nothing takes `device=`.
- A reduction or a single element is a 0-d array, and the element is a view.
- Solvers fail silently, `solve` does not broadcast, and a broadcast view can be written.
- Floor division, `clip` and shifts have CuPy's arithmetic.

With CUPY_STAND_IN_LOG set, it writes the calls that it got to that file at exit.
"""

import atexit
import json
import os
import sys
import threading
import types

import numpy as np

__version__ = "14.2.0"
_calls = set()


class _State(threading.local):
    device = 0
    linalg = "ignore"


_state = _State()


def _module(name, **names):
    sys.modules[name] = module = types.ModuleType(name)
    vars(module).update(names)
    return module


def _logged(name, function, skip=0):
    def call(*args, **kwargs):
        _calls.add((name, len(args) - skip, *sorted(kwargs)))
        return function(*args, **kwargs)

    call.__name__ = name.rpartition(".")[2]
    return call


class _Device:
    __hash__ = None

    def __init__(self, device=None):
        self.id = _state.device if device is None else int(device)

    def __int__(self):
        return self.id

    def __eq__(self, other):
        return isinstance(other, _Device) and other.id == self.id

    def __enter__(self):
        self._before, _state.device = _state.device, self.id
        return self

    def __exit__(self, *exception):
        _state.device = self._before

    def synchronize(self):
        _calls.add(("cuda.Device.synchronize", 0))

    @property
    def mem_info(self):
        return 2**30 * (1 + self.id), 2**33


class ndarray:
    __hash__ = None
    __array_priority__ = 100

    def __init__(self, values, device=None):
        self._values = np.asarray(values)
        self._id = _state.device if device is None else device

    device = property(lambda self: _Device(self._id))
    data = property(lambda self: types.SimpleNamespace(ptr=self._values.__array_interface__["data"][0]))
    T = property(lambda self: ndarray(self._values.T, self._id))
    real = property(lambda self: ndarray(self._values.real, self._id))

    @property
    def base(self):
        owner = base = self._values
        while (base := getattr(base, "base", None)) is not None:
            owner = base if isinstance(base, np.ndarray) else owner
        return None if owner is self._values else ndarray(owner, self._id)

    @property
    def imag(self):
        return ndarray(self._values.imag if self.dtype.kind == "c" else np.zeros_like(self._values), self._id)

    @imag.setter
    def imag(self, value):
        self._values.imag = _unwrap(value)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_ufunc__(self, *args, **kwargs):
        return NotImplemented

    def __len__(self):
        return len(self._values)

    def __getitem__(self, key):
        parts = key if isinstance(key, tuple) else (key,)
        if any(isinstance(part, ndarray) for part in parts):
            return ndarray(_unwrap(self)[_unwrap(key)])
        return ndarray(self._values[parts if any(part is ... for part in parts) else (*parts, ...)], self._id)

    def __setitem__(self, key, value):
        _unwrap(self)[_unwrap(key)] = _unwrap(value)

    def __dlpack_device__(self):
        return 2, self._id

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        if dl_device is None or dl_device[0] != 1 or copy is False:
            raise BufferError("the stand-in exports copies to the CPU only")
        return self._values.copy().__dlpack__(max_version=max_version)

    get = _logged("ndarray.get", lambda self: self._values.copy(), skip=1)
    copy = _logged("ndarray.copy", lambda self, order="C": ndarray(self._values.copy(order)), skip=1)


def _unwrap(x):
    if isinstance(x, ndarray):
        if x._id != _state.device:
            raise ValueError(f"The device where the array resides ({x._id}) is not the current one.")
        return x._values
    if isinstance(x, np.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    return type(x)(map(_unwrap, x)) if type(x) in (list, tuple) else x


def _wrap(x):
    if isinstance(x, np.ndarray | np.generic):
        return ndarray(x)
    return tuple(map(_wrap, x)) if isinstance(x, list | tuple) else x


def _lift(name, function, skip=0):
    def call(*args, **kwargs):
        if "device" in kwargs or (isinstance(function, np.ufunc) and any(type(a) is list for a in args)):
            raise TypeError(f"{name}() takes neither device= nor lists")
        with np.errstate(all="ignore"):
            return _wrap(function(*_unwrap(args), **{key: _unwrap(value) for key, value in kwargs.items()}))

    return _logged(name, call, skip)


def _floor_divide(a, b):
    return np.floor(np.divide(a, b)) if np.result_type(a, b).kind == "f" else np.floor_divide(a, b)


def _remainder(a, b):
    return a - _floor_divide(a, b) * b if np.result_type(a, b).kind == "f" else np.remainder(a, b)


def _shift(function):
    return lambda a, b: function(a, b % (8 * np.result_type(a, b).itemsize))


def _with_out(function):
    def call(a, b, out=None):
        if out is None:
            return function(a, b)
        out[...] = function(a, b)
        return out

    return call


def _broadcast_to(x, shape):
    view = np.broadcast_to(x, shape)
    return np.lib.stride_tricks.as_strided(x, view.shape, view.strides, writeable=True)


def _solver(function):
    def call(a, *args, **kwargs):
        try:
            return function(a, *args, **kwargs)
        except np.linalg.LinAlgError:
            if _state.linalg == "raise":
                raise
            return np.full_like(a, np.nan)

    return call


def _solve(a, b):
    if b.ndim == 0 or (b.ndim > 1 and a.shape[:-1] != b.shape[:-1]):
        raise ValueError("a must have (..., M, M) shape and b must have (..., M, K)")
    return np.linalg.solve(a, b)


_OWN = {
    "floor_divide": _with_out(_floor_divide),
    "remainder": _with_out(_remainder),
    "left_shift": _shift(np.left_shift),
    "right_shift": _shift(np.right_shift),
    "broadcast_to": _broadcast_to,
    "count_nonzero": lambda a, axis=None: np.asarray(np.count_nonzero(a, axis)),
    "sort": lambda a, axis=-1, kind=None: np.sort(a, axis, "stable"),
    "argsort": lambda a, axis=-1, kind=None: np.argsort(a, axis, "stable"),
    "take_along_axis": lambda a, indices, axis: np.take_along_axis(a, indices, axis),
    "clip": lambda a, low, high: (
        np.where(a > high, high, np.where(a < low, low, a)) if not low > high else a * 0 + high
    ),
}
_MISSING = {"vecdot", "unstack", "test", "show_config"}
_ON_THE_HOST = ("result_type", "may_share_memory")

_public = {}
for _name in dir(np):
    _value = getattr(np, _name) if not _name.startswith("_") and _name not in _MISSING else np
    if isinstance(_value, types.ModuleType) or _name == "ndarray":
        continue
    if callable(_value) and not isinstance(_value, type):
        _value = _lift(_name, _OWN.get(_name, _value))
    _public[_name] = _value


def _array(obj, dtype=None, copy=True):
    if not isinstance(obj, ndarray):
        return ndarray(np.array(obj, dtype))
    if not copy and obj._id == _state.device and dtype in (None, obj.dtype):
        return obj
    return ndarray(np.array(obj._values, dtype))


def _from_dlpack(x):
    if not isinstance(x, ndarray):
        raise TypeError("CPU arrays cannot be directly imported to CuPy.")
    return ndarray(_unwrap(x))


def _on_the_host(function):
    return lambda *args: function(*[a._values if isinstance(a, ndarray) else a for a in args])


_public |= {name: _logged(name, _on_the_host(getattr(np, name))) for name in _ON_THE_HOST}
_public |= {
    "array": _logged("array", _array),
    "asarray": _logged("asarray", lambda a, dtype=None: _array(a, dtype, False)),
    "from_dlpack": _logged("from_dlpack", _from_dlpack),
}

for _name in ("shape", "dtype", "ndim", "size", "strides", "itemsize", "flags"):
    setattr(ndarray, _name, property(lambda self, name=_name: getattr(self._values, name)))
for _name in ("item", "__bool__", "__int__", "__float__", "__complex__"):
    setattr(ndarray, _name, lambda self, name=_name: getattr(self._values, name)())
for _name in """
    all any argmax argmin astype cumprod cumsum max mean min prod ravel reshape squeeze sum swapaxes take
    transpose
""".split():
    setattr(ndarray, _name, _lift(f"ndarray.{_name}", getattr(np.ndarray, _name), skip=1))
ndarray.clip = _lift("ndarray.clip", _OWN["clip"], skip=1)
for _name in "abs neg invert eq ne lt le gt ge imul".split():
    setattr(
        ndarray, f"__{_name}__", _lift(f"ndarray.__{_name}__", getattr(np.ndarray, f"__{_name}__"), skip=1)
    )
for _name in "add sub mul truediv pow matmul and or xor".split():
    for _method in (f"__{_name}__", f"__r{_name}__"):
        setattr(ndarray, _method, _lift(f"ndarray.{_method}", getattr(np.ndarray, _method), skip=1))

_SOLVERS = {
    **{
        name: getattr(np.linalg, name)
        for name in "det eig eigh eigvals eigvalsh inv lstsq matrix_power".split()
    },
    **{name: getattr(np.linalg, name) for name in ("norm", "qr", "slogdet", "svd")},
    "cholesky": lambda a: np.linalg.cholesky(a),
    "pinv": lambda a, rcond=1e-15: np.linalg.pinv(a, rcond),
    "solve": _solve,
}
linalg = _module(
    "cupy.linalg",
    LinAlgError=np.linalg.LinAlgError,
    **{name: _lift(f"linalg.{name}", _solver(function)) for name, function in _SOLVERS.items()},
)
fft = _module("cupy.fft", **{name: _lift(f"fft.{name}", getattr(np.fft, name)) for name in np.fft.__all__})


class _Generator:
    def __init__(self, bits):
        self._own = np.random.Generator(bits)
        self._id = _state.device

    def __getattr__(self, name):
        if name not in ("random", "standard_normal", "integers") or self._id != _state.device:
            raise AttributeError(name)
        return _lift(f"random.Generator.{name}", getattr(self._own, name))


random = _module(
    "cupy.random",
    Generator=_logged("random.Generator", _Generator),
    Philox4x3210=_logged("random.Philox4x3210", np.random.Philox),
)
_pool = types.SimpleNamespace(free_all_blocks=_logged("cuda.MemoryPool.free_all_blocks", lambda: None))
_public["get_default_memory_pool"] = _logged("get_default_memory_pool", lambda: _pool)
_runtime = types.SimpleNamespace(
    getDevice=_logged("cuda.runtime.getDevice", lambda: _state.device),
    getDeviceCount=_logged("cuda.runtime.getDeviceCount", lambda: 2),
)
cuda = _module(
    "cupy.cuda", Device=_Device, runtime=_runtime, is_available=_logged("cuda.is_available", lambda: True)
)
cuda.device = _module("cupy.cuda.device", Device=_Device)

__all__ = [*_public, "ndarray", "linalg", "fft", "cuda", "random"]


def __getattr__(name):
    """Serve NumPy's names from a table, so that they do not hide Python's `any` and `abs` in this file."""
    if name not in _public:
        raise AttributeError(f"module 'cupy' has no attribute {name!r}")
    return _public[name]


@atexit.register
def _write_log():
    if "CUPY_STAND_IN_LOG" in os.environ:
        with open(os.environ["CUPY_STAND_IN_LOG"], "a") as file:
            file.writelines(json.dumps(call) + "\n" for call in _calls)
