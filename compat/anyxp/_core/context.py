"""The context of a device: its dtypes, its call plans, and the entrance to its backend."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeAlias, TypeVar, cast

from anyxp_devices import (
    DEFAULT_DEVICE,
    NUMPY_CPU,
    Device,
    DeviceMismatchError,
    DeviceSpec,
    Once,
    fork_safe_lock,
    get_default_device,
    get_device,
    is_tracing,
    notify_watchers,
    read_thread_variable,
    resolved,
    untraced,
)

from .._backends.base import Ops, kernel_of, offered
from .._backends.engines import Engine
from .._backends.loading import ops_for
from .._rules import dtypes as dt
from .._rules.declaring import PRIMITIVES, Handle, Kernel, Primitive, row_of
from .._rules.dtypes import DType, DTypeLike, as_dtype
from .._rules.primitives import Primitives
from .._rules.promotion import Defaults
from .._rules.unsupported import unsupported
from .listeners import LISTENER, Listener

P = ParamSpec("P")
R = TypeVar("R")

Plans: TypeAlias = dict[Any, Any]
"""Call plans in nested dicts: by function, and then by the native dtype or the class of each operand."""


_SUBSTITUTE = Primitive("substitute")


class _Entered:
    """Holds every primitive of one context as an attribute."""


class Following:
    """Stands for the values that a view has whenever it is used, where the library could only hold a copy."""

    def current(self) -> Handle:
        """Return those values."""
        raise NotImplementedError


def current(x: Any) -> Any:
    """Return a kernel's argument with its present values for each view in it."""
    if type(x) is list or type(x) is tuple:
        return type(x)([part.current() if isinstance(part, Following) else part for part in x])
    return x.current() if isinstance(x, Following) else x


_MAY_HOLD_VIEWS = (Following, list, tuple)


def _reading_afresh(kernel: Kernel) -> Kernel:
    def call(*args: Any, **options: Any) -> Any:
        for x in (*args, *options.values()) if options else args:
            if isinstance(x, _MAY_HOLD_VIEWS):
                return kernel(*map(current, args), **{name: current(one) for name, one in options.items()})
        return kernel(*args, **options)

    return call


class _Lease:
    """As long as one is alive, the kernels of its context look for a `Following` among their arguments."""


class Context:
    """One device's dtypes and functions. A device has one context of its own, so `is` compares devices."""

    def __init__(self, device: Device, below: Context | None = None) -> None:
        backend = self._backend = ops_for(device.backend)
        self.device = device
        self.below = below
        """The context that this one is laid over, if it is an `Overlay`."""
        self.place = backend.place(device)
        self.on_host = device.kind == "cpu"
        self.checks_values = self.on_host or backend.checks_on_device
        self.is_lazy = backend.is_lazy
        self.keeps_results = device is not NUMPY_CPU and not backend.is_lazy
        """Whether `anyxp.numpy` hands on a result with an axis as it is, in a proxy."""
        self.has_views = below is None and backend.has_views
        self.has_strides = backend.has_views
        """Whether its arrays lie in memory in some order, which they also do under an overlay."""
        self.copies_reversed = not (self.has_views and backend.has_negative_strides)
        self.is_heard, self.turns = False, 0
        """Whether its kernels look for a `Listener`, and how often they have been swapped."""
        self.follows = not self.has_views
        """Whether its kernels take a `Following`. With views of its own, only while one may exist."""
        self._lease: Callable[[], _Lease | None] = lambda: None
        self.ties_views, self.may_tie_views = not self.has_views, self.copies_reversed
        """Whether every view must be looked at for a tie, and whether some must."""
        self.ignores_read_only = not (self.has_views and backend.has_read_only_arrays)
        self.clips_by_any_scalar = backend.clips_by_any_scalar
        self.has_autograd = "tracks_gradient" in backend.overridden
        self.traced_loop = backend.traced_loop
        self.array_type: Any = backend.array_type
        self.box: Callable[[Any], Handle] = backend.box
        self.scalar_types = frozenset() if below else backend.scalar_types
        test = None if below else backend.membership_test(device)
        self.holds = test or bool
        self.plain_type: Any = backend.array_type if test else None
        """A native array of just this class, that the context `holds`, can be an operand as it is."""

        possible = backend.dtypes(None if backend.dtypes_vary else device)
        self.dtypes = {native: d for native, d in backend.by_native_dtype.items() if d in possible}
        self.full_precision = frozenset(
            n for d, n in possible.items() if d.kind in "fc" and d not in dt.HALVES
        )
        self._set_dtypes(possible)

        self._plans: Plans = {}
        self._set_plans(self._plans)
        ops = self._entered_primitives(self.entered)
        self._set_ops(ops)
        self._kernels = {(False, self.follows): (ops, self._plans)}
        """The primitives and the plans, by `is_heard` and `follows`."""

    def _entered_primitives(self, entered: Callable[[Primitive, Kernel], Kernel]) -> Primitives:
        ops, translates = _Entered(), _translates(self._backend)
        for name, row in PRIMITIVES.items():
            kernel = entered(row, getattr(self._backend, name))
            setattr(ops, name, _translating(kernel, self, row) if row.computes and translates else kernel)
        return cast(Primitives, ops)

    def set_heard(self, is_heard: bool) -> None:
        """Swap all kernels for ones that look for a listener, or back. So plain code pays nothing for it."""
        self._swap(is_heard, self.follows)

    def _swap(self, is_heard: bool, follows: bool) -> None:
        self.turns += 1
        self.is_heard, self.follows = is_heard, follows
        if (is_heard, follows) not in self._kernels:
            self._kernels[is_heard, follows] = self._entered_primitives(self.entered), {}
        ops, self._plans = self._kernels[is_heard, follows]
        self._set_ops(ops)
        self._set_plans(self._plans)
        self.ties_views, self.may_tie_views = is_heard or not self.has_views, is_heard or self.copies_reversed
        self.turns += 1

    def _box_afresh(self, x: Any) -> Handle:
        return x.current() if isinstance(x, Following) else self._backend.box(x)

    def lease(self) -> object:
        """Have the kernels take a `Following` for as long as the result lives. Other code pays nothing."""
        if is_tracing():  # the view may leave the compiled code, which cannot hand out a lease
            _lease_for_good(self.device.name)
            return None
        return self.take_lease()

    def take_lease(self) -> object:
        """Like `lease`, outside compiled code."""
        with _hearing:
            if (lease := self._lease()) is None:
                self._lease = weakref.ref(lease := _Lease())
            if not self.follows:
                self._swap(self.is_heard, True)
        return lease

    def _while_leased(self, kernel: Kernel) -> Kernel:
        afresh = _reading_afresh(kernel)

        def call(*args: Any, **options: Any) -> Any:
            if self._lease() is not None:
                return afresh(*args, **options)
            with _hearing:  # here and not in a finalizer, which could run in the middle of a swap
                if self.follows and self._lease() is None:
                    self._swap(self.is_heard, False)
            return afresh(*args, **options) if self.follows else kernel(*args, **options)

        return call

    def recorder(self) -> Listener | None:
        """Return what is recording this thread's operations to replay them, if anything is."""
        listener = LISTENER.get() if self.is_heard or self.below is not None else None
        return listener and listener.recorder

    def _set_dtypes(self, natives: dict[DType, Any]) -> None:
        self.natives, self.defaults = natives, Defaults.among(natives)
        self.by_name = {dtype.name: native for dtype, native in natives.items()}
        """`natives` for the hot paths, because hashing a dtype is a Python call."""

    def _set_plans(self, plans: Plans) -> None:
        self.plans = plans

    def _set_ops(self, ops: Primitives) -> None:
        self.ops = ops
        """Every primitive, through the entrance, raising NumPy's exception types."""
        self.box = self._box_afresh if self.follows and self.has_views else self._backend.box

    def enter(self, primitive: Primitive, kernel: Kernel) -> Kernel:
        """Return the function by which this context runs a backend's kernel.

        This is the one entrance: nothing is ever applied to an array's data but what this has returned.
        """
        kernel = self.guarded(primitive, kernel)
        if not self.is_heard:
            return kernel

        def call(*args: Any, **options: Any) -> Any:
            listener = LISTENER.get()
            return (
                listener.hear(self, primitive, kernel, args, options)
                if listener
                else kernel(*args, **options)
            )

        return call

    def guarded(self, primitive: Primitive, kernel: Kernel) -> Kernel:
        """Return a kernel that runs on this device, and that no listener hears."""
        return self._backend.guard(kernel, self.device) if primitive.computes else kernel

    def entered(self, primitive: Primitive, kernel: Kernel) -> Kernel:
        """Return a kernel behind the entrance, for the arrays of this context and their views."""
        kernel = self.enter(primitive, kernel)
        if not self.has_views or is_tracing():
            return _reading_afresh(kernel)
        return self._while_leased(kernel) if self.follows else kernel

    def on(self, device: Device) -> Context:
        """Return the context that takes this one's arrays when they move to another device."""
        return context_of(device)

    def lift(self, x: Handle) -> Handle:
        """Return an array of the context below as one of this context."""
        raise NotImplementedError

    def written(self, outcome: Handle, home: Context) -> tuple[Handle, Context]:
        """Return what an array of the context `home` holds after a write here, and its context."""
        return outcome, self

    # Kernels for plans. Whoever runs a plan hands any exception to `reraise`.

    def kernel(self, primitive: Callable[Concatenate[Primitives, P], R]) -> Callable[P, R]:
        """Return a primitive that is not elementwise."""
        return self.entered(row_of(primitive), getattr(self._backend, primitive.__name__))

    def array_kernel(self, row: Primitive, dtype: DType) -> Kernel:
        """Return an elementwise primitive for arrays of one dtype."""
        return self.entered(row, kernel_of(self._backend, row.name, dtype))

    def scalar_kernel(self, row: Primitive, dtype: DType) -> Kernel | None:
        """Return an elementwise primitive for an array and a Python scalar, if the backend has one."""
        return self._if_any(row, offered(self._backend.scalar_kernel, row.name, dtype))

    def direct_kernel(self, row: Primitive, kinds: Sequence[Any], dtype: DType) -> Kernel | None:
        """Return a primitive that takes its operands as they are, if any. An overlay sees each cast."""
        if self.below is not None or dtype not in self.natives:
            return None
        given = tuple([kind if type(kind) is DType else dt.PYTHON_TYPES[dtype.kind] for kind in kinds])
        return self._if_any(row, self._backend.direct_kernel(row.name, given, dtype))

    def in_place_kernel(self, row: Primitive, first: DType, second: DType, dtype: DType) -> Kernel | None:
        """Return an elementwise primitive that writes to its first operand, if the backend has one."""
        if first is second:
            return self._if_any(row, offered(self._backend.inplace_kernel, row.name, dtype))
        if self.below is not None:
            return None
        return self._if_any(row, self._backend.casting_inplace_kernel(row.name, first, second, dtype))

    def substitute(self, name: str) -> Kernel | None:
        """Return the backend's own function for a composite, if any. An overlay sees its steps."""
        return None if self.below is not None else self._if_any(_SUBSTITUTE, self._backend.substitute(name))

    def _if_any(self, row: Primitive, kernel: Kernel | None) -> Kernel | None:
        return None if kernel is None else self.entered(row, kernel)

    def reraise(self, error: Exception) -> NoReturn:
        """Raise a library's exception as the type that NumPy would raise."""
        translated = self._backend.translate(error)
        try:
            if translated is error:
                raise error
            raise translated from error
        finally:
            del error, translated  # the traceback holds this frame, and a cycle would keep arrays alive

    # Facts about the device

    def dtype_of(self, spec: DTypeLike) -> DType:
        """Return the dtype of a `dtype=` argument. Python's own types mean the widest that is here."""
        dtype = as_dtype(spec)
        if (spec is int or spec is float or spec is complex) and dtype not in self.natives:
            return {"i": dt.int32, "f": dt.float32, "c": dt.complex64}[dtype.kind]
        return dtype

    def native_dtype(self, spec: DTypeLike) -> Any:
        """Return the library's own dtype, or raise if this device lacks it."""
        dtype = spec if type(spec) is DType else self.dtype_of(spec)
        try:
            return self.by_name[dtype.name]
        except KeyError:
            raise unsupported(self.lacks(dtype)) from None

    def lacks(self, dtype: DType) -> str:
        """Return the sentences for a dtype that this device lacks."""
        return f"{self.device} has no {dtype}. {self._backend.dtype_remedy(dtype)}"

    def new_dtype(self, spec: DTypeLike) -> Any:
        """Return the library's own dtype for a `dtype=` argument, where None means the policy."""
        if spec is None:
            spec = self.defaults.floating()
        native = self.by_name.get(spec.name) if type(spec) is DType else None
        return self.native_dtype(spec) if native is None else native

    def cast(self, x: Handle, dtype: DType) -> Handle:
        """Return an array in this dtype: itself if it is already."""
        if self.dtypes[x.dtype] is dtype:
            return x
        return self.ops.cast(x if type(x) is self.array_type else self.box(x), self.native_dtype(dtype))

    def capabilities(self) -> dict[str, Any]:
        """Return the answer of the inspection API."""
        return self._backend.capabilities()

    def engine(self) -> Engine:
        """Return what runs this device's part of a record."""
        return self._backend.engine()

    def generator(self, host: Any) -> Any:
        """Return the device's own random generator, or None if it has none."""
        return self._backend.generator(host, self.place)


def _hiding_plans(is_compiling: Callable[[], bool]) -> type[Context]:
    """For a library whose compiler reads Python. Each new plan or lease that it saw would restart it."""

    class Compiled(Context):
        def __init__(self, device: Device) -> None:
            self._traced_ops: dict[bool, Primitives] = {}
            super().__init__(device)

        def _set_ops(self, ops: Primitives) -> None:
            self._ops, self.box = ops, self._box_afresh
            if self.is_heard not in self._traced_ops:
                self._traced_ops[self.is_heard] = self._entered_primitives(
                    lambda row, kernel: _reading_afresh(self.enter(row, kernel))
                )

        @property
        def ops(self) -> Primitives:  # type: ignore[override]
            return self._traced_ops[self.is_heard] if is_compiling() else self._ops

        def _set_plans(self, plans: Plans) -> None:
            pass

        @property
        def plans(self) -> Plans:  # type: ignore[override]
            return {} if is_compiling() else self._plans

    return Compiled


class _VaryingContext(Context):
    """For a library whose dtypes depend on a setting, which may change at any time and per thread."""

    def _set_dtypes(self, natives: dict[DType, Any]) -> None:
        self._by_name: dict[int, dict[str, Any]] = {}

    def _set_plans(self, plans: Plans) -> None:
        pass

    @property
    def plans(self) -> Plans:  # type: ignore[override]
        return {} if is_tracing() else self._plans.setdefault(len(self.natives), {})

    @property
    def natives(self) -> dict[DType, Any]:  # type: ignore[override]
        return self._backend.dtypes(self.device)

    @property
    def by_name(self) -> dict[str, Any]:  # type: ignore[override]
        natives = self.natives
        if len(natives) not in self._by_name:
            self._by_name[len(natives)] = {dtype.name: native for dtype, native in natives.items()}
        return self._by_name[len(natives)]

    @property
    def defaults(self) -> Defaults:  # type: ignore[override]
        return Defaults.among(self.natives)


class Overlay(Context):
    """A context laid over another, to see or change all that runs there. It reports the same device.

    A subclass defines `enter`, `lift` and `on`. Its arrays can hold any object with a dtype, a shape and an
    `ndim`. An operand from below is lifted when it meets one of them.
    """

    below: Context

    def __init__(self, below: Context) -> None:
        super().__init__(below.device, below)
        self._set_dtypes(below.natives)
        self.box = lambda x: x

    def on(self, device: Device) -> Context:
        raise NotImplementedError

    @contextmanager
    def taking_new_arrays(self) -> Iterator[None]:
        """Within a `with` block, have this thread or task make its new arrays here, and not below."""
        token = _taker.set(self)
        _takers.append(self)
        try:
            yield
        finally:
            _takers.remove(self)
            _taker.reset(token)


def common_context(name: str, first: Context, second: Context) -> Context:
    """Return the context in which operands from these two meet, for the function `name`."""
    if first.device is not second.device:
        target = first if second.device.backend == "numpy" else second
        raise DeviceMismatchError(
            f"{name}() got arrays on {first.device} and {second.device}. "
            f'Move one with x.to_device("{target.device}"), or a native one with xp.asarray(x, device=...).'
        )
    for top, other in ((first, second), (second, first)):
        ctx: Context | None = top
        while ctx is not None:
            if ctx is other:
                return top
            ctx = ctx.below
    raise ValueError(
        f"{name}() got arrays from two separate recordings. Pass results on, not what is inside."
    )


def _translates(backend: Ops) -> bool:
    return type(backend).translate is not Ops.translate


def _translating(function: Kernel, ctx: Context, row: Primitive) -> Kernel:
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs) if kwargs else function(*args)
        except Exception as error:
            ctx.reraise(error)

    def call_with_two(x: Any, y: Any) -> Any:  # which takes a third of the time
        try:
            return function(x, y)
        except Exception as error:
            ctx.reraise(error)

    return call_with_two if row.name in ("getitem", "cast") else call


on_first_use: list[Callable[[Ops], None]] = []
"""Each of these is called once for every backend, when its first context is made."""


def _build(name: str) -> Context:
    read_thread_variable()
    device = get_device(name)
    backend = ops_for(device.backend)  # outside the lock, because it imports
    fixed = _hiding_plans(backend.is_compiling) if backend.is_compiling else Context
    ctx = (_VaryingContext if backend.dtypes_vary else fixed)(device)
    with _lock:
        if device.backend not in backends_in_use:
            for callback in on_first_use:
                callback(backend)
            backends_in_use.add(device.backend)
    return ctx


_lock = fork_safe_lock()
backends_in_use: set[str] = set()
_built = Once(_build)
_contexts: dict[str, Context] = {}
"""A quicker way to what `_built` holds."""
plain_homes: dict[type, Context] = {}
"""For each library's class of array, the context to try first."""
_taker: ContextVar[Overlay | None] = ContextVar("overlay", default=None)
_takers: list[Overlay] = []
"""The values of `_taker` in all threads. It is read only while there are any, so that code compiles."""


_heard: list[Context] = []
listeners: list[Listener | None] = []
"""Every device's own context, and the listeners of all threads."""
_hearing = fork_safe_lock()


@untraced
def _admit(name: str) -> None:
    ctx = _built.get(name)
    with _hearing:
        if ctx not in _heard:
            _heard.append(ctx)
            if listeners:
                ctx.set_heard(True)
    notify_watchers()


_endless_leases: dict[str, object] = {}


@untraced
def _lease_for_good(name: str) -> None:
    _endless_leases[name] = _built.get(name).take_lease()


def is_numpy_alone() -> bool:
    """Return whether no other device than NumPy's has had an array so far, and no transform is running."""
    return not listeners and all(ctx.device is NUMPY_CPU for ctx in _heard)


def listened(listener: Listener | None, function: Callable[..., R], /, *args: Any, **options: Any) -> R:
    """Call a function while a listener, or none, hears all that this thread does in the devices' contexts."""
    token = LISTENER.set(listener)
    try:
        listeners.append(listener)
        _keep_up()
        notify_watchers()
        return function(*args, **options)
    finally:
        LISTENER.reset(token)
        listeners.remove(listener)
        _keep_up()


def _keep_up() -> None:
    with _hearing:
        is_wanted = bool(listeners)
        for ctx in _heard:
            if ctx.is_heard is not is_wanted:
                ctx.set_heard(is_wanted)


def context_of(device: Device) -> Context:
    """Return the own context of a device that exists."""
    ctx = _contexts.get(device.name)
    if ctx is None:
        ctx = _built.get(device.name)
        _admit(device.name)
        _contexts[device.name] = ctx
        if ctx.plain_type is not None and ctx.plain_type not in plain_homes:
            plain_homes[ctx.plain_type] = ctx
    return ctx


def context_for(spec: DeviceSpec) -> Context:
    """Return the context of a new array for a `device=` argument, where None means the default device."""
    if spec is None:
        is_set = DEFAULT_DEVICE.may_be_set or DEFAULT_DEVICE.open_blocks
        spec = (not is_set and resolved.devices.get("cpu")) or get_default_device()
    ctx = (type(spec) is Device and _contexts.get(spec.name)) or context_of(get_device(spec))
    if _takers and (overlay := _taker.get()) is not None:
        return overlay.on(ctx.device)
    return ctx
