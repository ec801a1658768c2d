"""The context of a device: its dtypes, its call plans, and the entrance to its backend."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeAlias, TypeVar, cast

from anyxp_devices import (
    NUMPY_CPU,
    Device,
    DeviceMismatchError,
    Once,
    fork_safe_lock,
    get_device,
    is_tracing,
    untraced,
)

from .._backends.base import Ops, kernel_of, offered
from .._backends.loading import ops_for
from .._rules import dtypes as dt
from .._rules.declaring import PRIMITIVES, Handle, Kernel, Primitive, primitive_of
from .._rules.dtypes import DType, DTypeLike, as_dtype
from .._rules.primitives import Primitives
from .._rules.promotion import Defaults
from .._rules.traits import OPAQUE, Argument, Options, sized_by_values
from .._rules.unsupported import unsupported
from .binding import bind_plain, bind_traced
from .emulated import EmulatedView, with_fresh_views
from .interpreters import Operation, Tracer, running, stack

P = ParamSpec("P")
R = TypeVar("R")

Plans: TypeAlias = dict[Any, Any]
"""Call plans in nested dicts: by function, and then by the native dtype or the class of each operand."""

_SUBSTITUTE = Primitive("substitute", sized_by_values(OPAQUE))
_lock = fork_safe_lock()


class _PlainOps:
    """Holds every primitive of one context as an attribute."""


class _BoundOps:
    """The same for a thread that has interpreters. Each is made at its first use."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def __getattr__(self, name: str) -> Kernel:
        if name not in PRIMITIVES:
            raise AttributeError(name)
        return vars(self).setdefault(name, self._ctx.public(name, self._ctx.bound))  # type: ignore[no-any-return]


class _Lease:
    """As long as one is alive, the kernels of its context look for emulated views among their arguments."""


class Context:
    """One device's dtypes and functions. A device has two: one for plain arrays, and one for traced ones.

    The arrays of the second may hold a `Tracer`, and its views are all emulated.
    """

    def __init__(self, device: Device, plain: Context | None = None) -> None:
        backend = self.backend = ops_for(device.backend)
        self.device, self.plain, self.is_traced = device, plain or self, plain is not None
        self.place = backend.place(device)
        self.on_host = device.kind == "cpu"
        self.checks_values = self.on_host or backend.checks_on_device
        self.is_lazy = backend.is_lazy
        self.keeps_results = device is not NUMPY_CPU and not backend.is_lazy
        """Whether `anyxp.numpy` hands on a result with an axis as it is, in a proxy."""
        self.has_views = backend.has_views and not self.is_traced
        self.has_strides = backend.has_views
        """Whether its arrays lie in memory in some order, which traced ones also do."""
        self.copies_reversed = not (self.has_views and backend.has_negative_strides)
        self.takes_emulated_views = not self.has_views
        """With views of its own, its kernels do so only while such a view may exist."""
        self.version = 0
        """It is odd while that changes."""
        self._lease: Callable[[], _Lease | None] = lambda: None
        self.ignores_read_only = not (self.has_views and backend.has_read_only_arrays)
        self.clips_by_any_scalar = backend.clips_by_any_scalar
        self.has_autograd = "tracks_gradient" in backend.overridden and not self.is_traced
        self.array_type: Any = Tracer if self.is_traced else backend.array_type
        self.box: Callable[[Argument], Handle] = self._box_traced if self.is_traced else backend.box
        self.scalar_types = frozenset() if self.is_traced else backend.scalar_types
        test = None if self.is_traced else backend.membership_test(device)
        self.holds = test or bool
        self.plain_type: Any = backend.array_type if test else None
        """A native array of just this class, that the context `holds`, can be an operand as it is."""

        possible = backend.dtypes(None if backend.dtypes_vary else device)
        self.dtypes = {native: d for native, d in backend.by_native_dtype.items() if d in possible}
        self.full_precision = frozenset(
            n for d, n in possible.items() if d.kind in "fc" and d not in dt.HALVES
        )
        self._set_dtypes(possible)

        self.bound_ops = cast(Primitives, _BoundOps(self))
        self._bound_plans: Plans = {}
        self._tables: dict[bool, tuple[Primitives, Plans]] = {}
        """The plain primitives and plans, by `takes_emulated_views`."""
        if self.is_traced:
            self._tables[True] = self.bound_ops, self._bound_plans
        self._choose_tables()
        self.traced: Context = (
            self if plain else (type(self) if backend.dtypes_vary else Context)(device, self)
        )

    @property
    def ops(self) -> Primitives:
        """Every primitive, raising NumPy's exception types. The hottest functions repeat this choice."""
        return self.bound_ops if running and stack.top else self.plain_ops

    @property
    def plans(self) -> Plans:
        """The call plans whose kernels are those of `ops`."""
        return self.bound_plans if running and stack.top else self.plain_plans

    def _choose_tables(self) -> None:
        if self.takes_emulated_views not in self._tables:
            self._tables[self.takes_emulated_views] = self._all_primitives(self._plain_kernel), {}
        self._ops, self._plans = self._tables[self.takes_emulated_views]
        self._publish_tables()
        if self.has_views:
            self.box = self._box_afresh if self.takes_emulated_views else self.backend.box

    def _publish_tables(self) -> None:
        self.plain_ops, self.plain_plans, self.bound_plans = self._ops, self._plans, self._bound_plans

    def _set_dtypes(self, natives: dict[DType, Any]) -> None:
        self.natives, self.defaults = natives, Defaults.among(natives)
        self.by_name = {dtype.name: native for dtype, native in natives.items()}
        """`natives` for the hot paths, because hashing a dtype is a Python call."""

    def _box_afresh(self, x: Argument) -> Handle:
        return x.current() if isinstance(x, EmulatedView) else self.backend.box(x)

    def _box_traced(self, x: Argument) -> Handle:
        return cast(Handle, x) if isinstance(x, (Tracer, EmulatedView)) else self.backend.box(x)

    # The entrance

    def wrap_kernel(self, primitive: Primitive, kernel: Kernel) -> Kernel:
        """Return the function by which this thread now runs a backend's kernel.

        Nothing else is ever applied to an array's data.
        """
        is_bound = self.is_traced or (running and stack.top)
        return self.bound(primitive, kernel) if is_bound else self._plain_kernel(primitive, kernel)

    def bound(self, primitive: Primitive, kernel: Kernel) -> Kernel:
        """Return the function that hands a kernel to the interpreters."""
        op = Operation(primitive, self.on_device(primitive, kernel), self.plain)
        return bind_traced(op) if self.is_traced else bind_plain(op)

    def _plain_kernel(self, primitive: Primitive, kernel: Kernel) -> Kernel:
        kernel = self.on_device(primitive, kernel)
        if not self.has_views or is_tracing():
            return with_fresh_views(kernel)
        return self._while_leased(kernel) if self.takes_emulated_views else kernel

    def on_device(self, primitive: Primitive, kernel: Kernel) -> Kernel:
        """Return a kernel that runs on this device, and that no interpreter sees."""
        return self.backend.guard(kernel, self.device) if primitive.computes else kernel

    def public(self, name: str, wrap_kernel: Callable[[Primitive, Kernel], Kernel]) -> Kernel:
        """Return a primitive as `ops` has it."""
        kernel = wrap_kernel(primitive := PRIMITIVES[name], getattr(self.backend, name))
        translates = primitive.computes and type(self.backend).translate is not Ops.translate
        return _translating(kernel, self, primitive) if translates else kernel

    def _all_primitives(self, wrap_kernel: Callable[[Primitive, Kernel], Kernel]) -> Primitives:
        ops = _PlainOps()
        for name in PRIMITIVES:
            setattr(ops, name, self.public(name, wrap_kernel))
        return cast(Primitives, ops)

    # Emulated views, on a library that has most views itself

    def lease(self) -> object:
        """Have the kernels take emulated views for as long as the result lives. Other code pays nothing."""
        if is_tracing():  # the view may leave the compiled code, which cannot hand out a lease
            _lease_for_good(self.device.name)
            return None
        return self.take_lease()

    def take_lease(self) -> object:
        """Like `lease`, outside compiled code."""
        with _lock:
            if (lease := self._lease()) is None:
                self._lease = weakref.ref(lease := _Lease())
            if not self.takes_emulated_views:
                self._switch(True)
        return lease

    def _switch(self, takes_emulated_views: bool) -> None:
        self.version += 1
        self.takes_emulated_views = takes_emulated_views
        self._choose_tables()
        self.version += 1

    def _while_leased(self, kernel: Kernel) -> Kernel:
        afresh = with_fresh_views(kernel)

        def call(*args: Argument, **options: Argument) -> Argument:
            if self._lease() is not None:
                return afresh(*args, **options)
            with _lock:  # here and not in a finalizer, which could run in the middle of a switch
                if self.takes_emulated_views and self._lease() is None:
                    self._switch(False)
            return afresh(*args, **options) if self.takes_emulated_views else kernel(*args, **options)

        return call

    # Kernels for plans. Whoever runs a plan hands any exception to `reraise`.

    def kernel(self, primitive: Callable[Concatenate[Primitives, P], R]) -> Callable[P, R]:
        """Return a primitive that is not elementwise."""
        return self.wrap_kernel(primitive_of(primitive), getattr(self.backend, primitive.__name__))

    def array_kernel(self, primitive: Primitive, dtype: DType) -> Kernel:
        """Return an elementwise primitive for arrays of one dtype."""
        return self.wrap_kernel(primitive, kernel_of(self.backend, primitive.name, dtype))

    def scalar_kernel(self, primitive: Primitive, dtype: DType) -> Kernel | None:
        """Return an elementwise primitive for an array and a Python scalar, if the backend has one."""
        return self._if_any(primitive, offered(self.backend.scalar_kernel, primitive.name, dtype))

    def direct_kernel(self, primitive: Primitive, kinds: Sequence[Any], dtype: DType) -> Kernel | None:
        """Return a primitive that takes its operands as they are, if any. A tracer needs each cast."""
        if self.is_traced or dtype not in self.natives:
            return None
        given = tuple([kind if type(kind) is DType else dt.PYTHON_TYPES[dtype.kind] for kind in kinds])
        kernel = self.backend.direct_kernel(primitive.name, given, dtype)
        if kernel is not None and running and stack.top and primitive.parameters[1]:
            kernel = partial(_without_defaults, kernel, primitive.parameters[1])
        return self._if_any(primitive, kernel)

    def in_place_kernel(
        self, primitive: Primitive, first: DType, second: DType, dtype: DType
    ) -> Kernel | None:
        """Return an elementwise primitive that writes to its first operand, if the backend has one."""
        if self.is_traced:  # where the result is computed, and then assigned
            return None
        if first is second:
            return self._if_any(primitive, offered(self.backend.inplace_kernel, primitive.name, dtype))
        return self._if_any(
            primitive, self.backend.casting_inplace_kernel(primitive.name, first, second, dtype)
        )

    def substitute(self, name: str) -> Kernel | None:
        """Return the backend's own function for a composite, if any. A tracer needs its steps."""
        return None if self.is_traced else self._if_any(_SUBSTITUTE, self.backend.substitute(name))

    def _if_any(self, primitive: Primitive, kernel: Kernel | None) -> Kernel | None:
        return None if kernel is None else self.wrap_kernel(primitive, kernel)

    def reraise(self, error: Exception) -> NoReturn:
        """Raise a library's exception as the type that NumPy would raise."""
        translated = self.backend.translate(error)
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
        return f"{self.device} has no {dtype}. {self.backend.dtype_remedy(dtype)}"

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
        return self.backend.capabilities()

    def generator(self, host: Any) -> Any:
        """Return the device's own random generator, or None if it has none."""
        return self.backend.generator(host, self.place)


def _hiding_plans(is_compiling: Callable[[], bool]) -> type[Context]:
    """For a library whose compiler reads Python. Each new plan or lease that it saw would restart it."""

    class Compiled(Context):
        def __init__(self, device: Device) -> None:
            super().__init__(device)
            self._compiled_ops = self._all_primitives(
                lambda *primitive: with_fresh_views(self.on_device(*primitive))
            )

        def _choose_tables(self) -> None:
            super()._choose_tables()
            self.box = self._box_afresh

        def _publish_tables(self) -> None:
            self.bound_plans = self._bound_plans

        @property
        def ops(self) -> Primitives:
            if is_compiling():
                return self._compiled_ops
            return self.bound_ops if running and stack.top else self._ops

        @property
        def plain_ops(self) -> Primitives:  # type: ignore[override]
            return self._compiled_ops if is_compiling() else self._ops

        @property
        def plain_plans(self) -> Plans:  # type: ignore[override]
            return {} if is_compiling() else self._plans

    return Compiled


class _VaryingContext(Context):
    """For a library whose dtypes depend on a setting, which may change at any time and per thread."""

    def _set_dtypes(self, natives: dict[DType, Any]) -> None:
        self._by_name: dict[int, dict[str, Any]] = {}

    def _publish_tables(self) -> None:
        self.plain_ops = self._ops

    @property
    def bound_plans(self) -> Plans:  # type: ignore[override]
        return self._bound_plans.setdefault(len(self.natives), {})  # type: ignore[no-any-return]

    @property
    def plain_plans(self) -> Plans:  # type: ignore[override]
        return {} if is_tracing() else self._plans.setdefault(len(self.natives), {})

    @property
    def natives(self) -> dict[DType, Any]:  # type: ignore[override]
        return self.backend.dtypes(self.device)

    @property
    def by_name(self) -> dict[str, Any]:  # type: ignore[override]
        natives = self.natives
        if len(natives) not in self._by_name:
            self._by_name[len(natives)] = {dtype.name: native for dtype, native in natives.items()}
        return self._by_name[len(natives)]

    @property
    def defaults(self) -> Defaults:  # type: ignore[override]
        return Defaults.among(self.natives)


def common_context(name: str, first: Context, second: Context) -> Context:
    """Return the context in which operands from these two meet, for the function `name`."""
    if first.device is not second.device:
        target = first if second.device.backend == "numpy" else second
        raise DeviceMismatchError(
            f"{name}() got arrays on {first.device} and {second.device}. "
            f'Move one with x.to_device("{target.device}"), or a native one with xp.asarray(x, device=...).'
        )
    return second if second.is_traced else first


def _without_defaults(kernel: Kernel, defaults: Options, *args: Argument, **options: Argument) -> Argument:
    """A direct kernel need not take the options that the normal form adds."""
    return kernel(*args, **{name: x for name, x in options.items() if x != defaults[name]})


def _translating(function: Kernel, ctx: Context, primitive: Primitive) -> Kernel:
    def call(*args: Argument, **kwargs: Argument) -> Argument:
        try:
            return function(*args, **kwargs) if kwargs else function(*args)
        except Exception as error:
            ctx.reraise(error)

    def call_with_two(x: Argument, y: Argument) -> Argument:  # which takes a third of the time
        try:
            return function(x, y)
        except Exception as error:
            ctx.reraise(error)

    return call_with_two if primitive.takes_just_two else call


def _build(name: str) -> Context:
    backend = ops_for((device := get_device(name)).backend)
    fixed = _hiding_plans(backend.is_compiling) if backend.is_compiling else Context
    return (_VaryingContext if backend.dtypes_vary else fixed)(device)


CONTEXTS = Once(_build)
"""The plain context of each device, by its name."""
_endless_leases: dict[str, object] = {}


@untraced
def _lease_for_good(name: str) -> None:
    _endless_leases[name] = CONTEXTS.get(name).take_lease()
